"""What each release stored still opens, and gives the numbers that it gave.

Each archive holds a release's own results, and its `tagscan score` of events.lhe.
"""

import zipfile

import awkward as ak
import numpy as np
import pytest
import uproot

from event_files import Z_TO_QUARKS, hepmc_events, write_hepmc
from support import ROOT
from tagscan.data.events import read_events
from tagscan.errors import UserError
from tagscan.evaluate.records import PointEvaluation
from tagscan.results import Results
from tagscan.taggers import TAGGERS

STUDIES = {
    "version_1/results/stored": ("bdt ann adaboost fisher sv_mass", 450),
    "version_2/results/stored": ("bdt ann adaboost fisher svm transformer sv_mass forest", 300),
    "version_2/results/files": ("fisher", 20),
    "version_2/results/hemispheres": ("ann transformer", 180),
    "version_2/results/muons": ("svm_exact bdt", 80),
    "version_2/results/b_mesons": ("bdt transformer", 120),
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    for path in (ROOT / "tests/stored").glob("*.zip"):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder / path.stem)
    return folder


@pytest.mark.parametrize("study", STUDIES)
def test_models_give_their_stored_scores(stored, study):
    results, (taggers, in_c) = Results(stored / study), STUDIES[study]
    assert results.taggers() == taggers.split()
    role = "A" if study.endswith("muons") else "C"
    assert len(results.candidates(role)) == in_c
    assert results.provenance()["study"] == results.folder.name
    for tagger in results.taggers():
        for training, scores in results.apply(tagger, results.candidates()).items():
            np.testing.assert_allclose(
                scores, results.scores(tagger)[training], rtol=1e-4, atol=1e-5
            )


def test_every_kind_of_tagger_is_stored(stored):
    models = Results(stored / "version_2/results/stored").nominal_models()
    unreleased = {"module", "onnx"}
    assert {model.params.tagger.kind for model in models} == set(TAGGERS.paths) - unreleased
    assert Results(stored / "version_1/results/stored").model("bdt").cut_trials[0]["merit"] == []


def test_samples_and_evaluations_open(stored):
    assert ak.count(read_events(stored / "version_1/shard.root").jets.pt) >= 150
    folder = stored / "version_2"
    assert ak.count(read_events(folder / "shard.root").jets.pt) >= 100
    assert len(read_events(folder / "file.root").number) == 90
    assert len(read_events(folder / "pool.root").elastic) == 100
    assert np.count_nonzero(ak.num(read_events(folder / "events.root").particles)) == 100
    estimates = PointEvaluation.load(folder / "results/muons/points/nominal/evaluation.npz").metrics
    listed = Results(folder / "results/muons").metrics("nominal")
    assert [e.value for e in estimates.values()] == pytest.approx(listed.value.tolist(), rel=1e-5)
    assert {len(estimate.replicas) for estimate in estimates.values()} == {2}


@pytest.mark.parametrize("version", ["version_1", "version_2"])
def test_event_files_score_with_advice_to_retrain(stored, version, caplog):
    found = Results(stored / version / "results/stored").score_files(
        [stored / version / "events.lhe"]
    )
    with uproot.open(stored / version / "scored.root") as file:
        expected = file["candidates"].arrays(library="np")
    assert len(found) > 20
    assert "earlier reconstruction" in caplog.text
    assert "tagscan run --cores all stored" in caplog.text
    for name in ("event", "label", "pt", "eta", "weight"):
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-3, atol=1e-4, err_msg=name)
    # The tracks are the same, so a jet whose vetoes and vertex stay as they were scores as it did.
    same = np.isclose(found.sv_mass, expected["sv_mass"], rtol=1e-3)
    same &= (found.n_tracks == expected["n_tracks"]).to_numpy()
    assert same.mean() > 0.6
    for name in (name for name in expected if name.startswith(("bdt_", "ann_", "fisher_"))):
        np.testing.assert_allclose(found[name][same], expected[name][same], rtol=1e-3, atol=1e-4)


def test_event_files_feed_every_channel_that_they_can(stored, tmp_path):
    path, folder = tmp_path / "z.hepmc", stored / "version_2/results"
    write_hepmc(path, hepmc_events(150))
    found = Results(folder / "hemispheres").score_files([path])
    assert 100 < len(found) <= 300
    assert found.groupby("label").n_displaced.mean().is_monotonic_increasing
    assert found.filter(like="transformer_").std().min() > 0
    with pytest.raises(UserError, match=r"z.hepmc: has the beams .* 91.* is for .* 189 GeV"):
        Results(folder / "muons").score_files([path])
    with pytest.raises(UserError, match="event files cannot feed it"):
        Results(folder / "b_mesons").score_files([path])
    lines = [line for line in Z_TO_QUARKS if "eCM" not in line] + ["Beams:eCM = 189"]
    write_hepmc(path, hepmc_events(400, lines=lines))
    found = Results(folder / "muons").score_files([path])
    assert set(found.label) == {0, 13}
    assert found.event.is_unique
    assert found.groupby("label").match_position.median().is_monotonic_decreasing
