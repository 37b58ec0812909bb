"""What each release stored still opens, and gives the numbers that it gave.

Each archive holds a release's own results, and its `tagscan score` of events.lhe.
"""

import zipfile

import numpy as np
import pytest
import uproot

from support import ROOT
from tagscan.evaluate.records import PointEvaluation
from tagscan.generate.ee.shards import read_events
from tagscan.generate.truth import read_pool, read_shard
from tagscan.results import Results
from tagscan.train.taggers import KINDS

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
    assert {model.order.tagger.kind for model in models} == set(KINDS)
    assert Results(stored / "version_1/results/stored").model("bdt").cut_trials[0]["merit"] == []


def test_samples_and_evaluations_open(stored):
    assert len(read_shard(stored / "version_1/shard.root").jets["pt"]) >= 150
    folder = stored / "version_2"
    assert len(read_shard(folder / "shard.root").jets["pt"]) >= 100
    assert len(read_shard(folder / "file.root").events["number"]) == 90
    assert len(read_pool(folder / "pool.root").collisions["elastic"]) == 100
    assert len(read_events(folder / "events.root").counts) == 100
    estimates = PointEvaluation.load(folder / "results/muons/points/nominal/evaluation.npz").metrics
    listed = Results(folder / "results/muons").metrics("nominal")
    assert [e.value for e in estimates.values()] == pytest.approx(listed.value.tolist(), rel=1e-5)
    assert {len(estimate.replicas) for estimate in estimates.values()} == {2}


@pytest.mark.parametrize("version", ["version_1", "version_2"])
def test_event_files_score_as_they_did(stored, version):
    found = Results(stored / version / "results/stored").score_files(
        [stored / version / "events.lhe"]
    )
    with uproot.open(stored / version / "scored.root") as file:
        expected = file["candidates"].arrays(library="np")
    assert len(found) > 20
    for name, column in expected.items():
        np.testing.assert_allclose(found[name], column, rtol=1e-3, atol=1e-4, err_msg=name)
