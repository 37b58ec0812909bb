from support import Builder
from tagscan.export.jets import export_jets
from toy_tables import load, read, toy_jets, toy_tracks, write_hdf5


def test_a_tables_export_is_a_table_with_the_same_jets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    jets = toy_jets(2000).rename(columns={"good": "weight_d0", "poor": "sv_mass"})
    write_hdf5("jets.h5", jets, tracks := toy_tracks(jets))
    (tmp_path / "exported_feature.py").write_text(
        "def n(jets):\n    return jets.tracks.d0[:, :0].to_numpy().sum(1)"
    )
    study = load(
        tmp_path,
        source={"files": "jets.h5", "label": "flavour"},
        trainings="single",
        features={"n": "exported_feature.n"},
        taggers={"fisher": {"features": ["weight_d0", "sv_mass", "n"]}},
    )
    builder = Builder(study, tmp_path)
    params = builder.plan.export_jets("nominal", "test", "h5").params
    export_jets(params, tmp_path / "test.h5", [], [], [builder.model("fisher")])
    frame, lists, _ = read("test.h5", ["event", "sv_mass", "weight_d0"])
    assert len(frame) == sum(study.counts("test").values())
    for name in ("sv_mass", "weight_d0", "pt"):
        assert abs(frame[name] - jets[name].to_numpy()[frame.event]).max() < 1e-4
    assert lists["tracks"].tolist() == tracks[frame.event.to_numpy()].tolist()
