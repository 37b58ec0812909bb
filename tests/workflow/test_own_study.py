"""A user's files, detector and estimator, with three flavours; and the ways out to other tools."""

import re
import zipfile

import awkward as ak
import h5py
import numpy as np
import pytest
import uproot
from sklearn.metrics import roc_curve

from event_files import hepmc_events, lhe_text, run_card, write_hepmc
from support import Project, onnx_difference
from tagscan.results import Results

STUDY = """\
source: {files: events/*.hepmc, split: {A: 0.25, C: 0.25, validation: 0.2}}
detector: {extends: lhc, pileup: {mean: 0}}
flavours: [b, c, light]
reweight: true
replicas: 0
sizes: {A: 100, C: 100, validation: 80, test: {b: 150, c: 100, light: 500}}
trainings: [pooled]
taggers:
  bdt_wide: {features: wide, trees: 20}
  ann: {epochs: 20}
  mine: {kind: estimator, path: mine.Forest, options: {n_estimators: 10}}
evaluation: {working_points: [0.7, 0.85], headline: 0.7, resamples: 50}
"""
ESTIMATOR = """\
from helper import Base

class Forest(Base):
    pass
"""
HELPER = "from sklearn.ensemble import ExtraTreesClassifier as Base\n"
EXPORTS = ("nominal/test.root", "nominal/test.h5", "bdt_wide.pooled.onnx", "ann.pooled.onnx")


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("own") / "project")
    project.write("config/studies/own.yaml", STUDY)
    project.write("mine.py", ESTIMATOR)
    project.write("helper.py", HELPER)
    (project.folder / "events").mkdir()
    for seed in (1, 2):
        events = hepmc_events(1000, seed, weights=(1.0, 2.0, 1.0, 1.5, -0.5))
        write_hepmc(project.folder / f"events/{seed}.hepmc", events)
    project.results = project.folder / "results/own"
    project.run("own", *(f"results/own/exports/{name}" for name in EXPORTS))
    return project


@pytest.fixture
def results(own, monkeypatch):
    monkeypatch.syspath_prepend(own.folder)
    return Results(own.results)


def test_signed_weights_enter_the_charm_rejection(results):
    scores = results.scores("bdt_wide")
    assert set(scores.weight) == {1.0, 2.0, 1.5, -0.5}
    b, c = (
        scores[scores.label == label].sort_values("pooled", ascending=False) for label in (5, 4)
    )
    cut = b.pooled[b.weight.cumsum() >= 0.7 * b.weight.sum()].iloc[0]
    row = results.metrics().query(
        "tagger == 'bdt_wide' and metric == 'charm_rejection' and at == 0.7"
    )
    assert row.value.item() == pytest.approx(
        c.weight.sum() / c.weight[c.pooled > cut].sum(), rel=1e-5
    )
    assert not set(scores.group) & set(results.candidates("A").group.tolist())


def test_every_file_gives_its_share_of_each_flavour(results):
    scores = results.scores("ann")
    from_first = (scores.group // 10**9 == scores.group.min() // 10**9).groupby(scores.label).mean()
    assert from_first.between(0.35, 0.65).all()


def test_too_few_jets_are_counted(own, tmp_path):
    project = own.copy(tmp_path / "copy")
    output = project.run("own", "--config", "overrides={sizes: {test: 5k}}", ok=False).stdout
    assert "asks for 5000 b, 5000 c, 5000 light jets, but the source's test share has" in output
    project.write("helper.py", HELPER.replace("ExtraTrees", "RandomForest"))
    assert project.would_run("own")["train_tagger"] == 1


def test_exported_jets_are_the_test_sample_with_its_tracks(own, results):
    stored = results.scores("mine")
    with uproot.open(own.results / "exports/nominal/test.root") as file:
        jets = file["jets"].arrays()
    np.testing.assert_array_equal(jets.mine_pooled, stored.pooled)
    assert ak.all(ak.num(jets.track_d0) == jets.n_tracks)
    with h5py.File(own.results / "exports/nominal/test.h5") as file:
        flat, tracks = file["jets"][:], file["tracks"][:]
        assert list(file["jets"].attrs["flavour_label"]) == ["bjets", "cjets", "ujets"]
    # Tools that take the first jets must get all flavours, and from all files.
    for column in (flat["label"] == 5, flat["group"] < np.median(flat["group"])):
        assert np.mean(column[:200]) == pytest.approx(np.mean(column), abs=0.1)
    place = np.argsort(np.lexsort((jets.eta.to_numpy(), jets.group.to_numpy())))
    order = np.lexsort((flat["eta"], flat["group"]))[place]
    flat, tracks = flat[order], tracks[order]
    in_mev = [name for name in flat.dtype.names if "pt" in name or "mass" in name]
    assert {"pt", "sv_mass", "lepton_pt_rel", "chain_mass"} <= {*in_mev}
    for name in in_mev:
        np.testing.assert_allclose(flat[name], 1000 * jets[name], rtol=1e-6)
    np.testing.assert_array_equal(tracks["valid"].sum(axis=1), jets.n_tracks)
    np.testing.assert_allclose(
        np.nansum(tracks["pt"], axis=1), 1000 * ak.sum(jets.track_pt, axis=1), rtol=1e-5
    )
    b, c, u = (flat[f"ann_pooled_p{name}"] for name in "bcu")
    np.testing.assert_allclose(
        np.log(b / (0.2 * c + 0.8 * u)), results.scores("ann").pooled, atol=1e-4
    )
    mistag, efficiency, _ = roc_curve(flat["HadronConeExclTruthLabelID"] == 5, b)
    assert np.interp(0.5, efficiency, mistag) < 0.2


def test_onnx_gives_our_scores(own, results):
    assert onnx_difference(own.results, "bdt_wide", "pooled") < 1e-4
    assert onnx_difference(own.results, "ann", "pooled") < 1e-4


def test_score_applies_the_stored_settings_not_todays(own, results, tmp_path):
    project = own.copy(tmp_path / "copy")
    (project.folder / "config/studies/own.yaml").unlink()
    project.write("more.lhe", lhe_text([1.0] * 5))
    project.tagscan("score", "results/own", "events/2.hepmc", "more.lhe", "--output", "out.root")
    with uproot.open(project.folder / "out.root") as file:
        scored = file["candidates"].arrays(library="pd")
    assert {"event", "pt", "eta", "phi", "label", "weight_d0", "sv_mass", "lepton_pt_rel"} <= set(
        scored
    )
    assert set(scored.query("file == 1").event) == set(range(1000, 1005))
    first = scored.query("file == 0")
    assert (first.event_number == 7 + 3 * first.event).all()
    jets = results.candidates("test")
    known = results.scores("bdt_wide").assign(pt=jets.pt.to_numpy(), eta=jets.eta.to_numpy())
    shared = scored.merge(known, on=["pt", "eta"])
    assert len(shared) > 300
    np.testing.assert_array_equal(shared.bdt_wide_pooled, shared.pooled)

    project.write("cut.lhe", lhe_text([1.0] * 5)[:-40])
    before = (project.folder / "out.root").read_bytes()
    assert (
        "cut.lhe: is truncated"
        in project.tagscan("score", "results/own", "cut.lhe", "-o", "out.root", ok=False).stdout
    )
    assert (project.folder / "out.root").read_bytes() == before

    project.write("input.root", lhe_text([1.0] * 5))
    for name in ("input.root", "results/own/exports/nominal/test.root"):
        before = (project.folder / name).read_bytes()
        output = project.tagscan("score", "results/own", "input.root", "-o", name, ok=False).stdout
        assert "is not an output of tagscan score" in output
        assert (project.folder / name).read_bytes() == before

    project.write("mlm.lhe", lhe_text(range(1, 31), header=run_card(ickkw=1, xqcut=20)))
    command = ("score", "results/own", "mlm.lhe", "more.lhe", "-o", "out.root")
    assert "JetMatching:nJetMax" in project.tagscan(*command, ok=False).stdout
    project.tagscan(*command[:3], *command[4:], "--pythia", "JetMatching:nJetMax = 1")
    with uproot.open(project.folder / "out.root") as file:
        scored = file["candidates"].arrays(library="pd")
    assert scored.event.nunique() < 28
    assert (scored.weight == scored.event + 1).all() and (
        scored.event_number == scored.event + 1
    ).all()


def test_scored_files_have_the_weights_of_their_cross_sections(results, tmp_path):
    paths = [tmp_path / "low.lhe", tmp_path / "high.lhe"]
    for path, pb, count in zip(paths, (1000, 1), (4, 8), strict=True):
        path.write_text(lhe_text([1.0] * count, 50 + count, strategy=3, pb=[pb]))
    for by_hand, expected in ((None, 2000), ({str(paths[0]): 1}, 2)):
        low, high = (
            results.score_files(paths, cross_sections=by_hand).groupby("file").weight.first()
        )
        assert low / high == pytest.approx(expected)


def test_the_report_has_the_files_shares_and_their_energy(own):
    table = (own.results / "tables/nominal.md").read_text(encoding="utf-8")
    assert re.search(r"events/2.hepmc +\| +1,000 \| +1 \| +not stated \| +50%", table)
    with zipfile.ZipFile(own.results / "hepdata.zip") as archive:
        assert b"- 91.2" in archive.read("submission.yaml")


def test_thresholds_keep_their_share_of_test_jets(results):
    """A forest that had seen its validation jets would set them far too high."""
    rows = results.metrics().query("tagger == 'mine' and metric == 'fixed_cut_efficiency'")
    assert rows.value.tolist() == pytest.approx(rows["at"].tolist(), abs=0.15)
