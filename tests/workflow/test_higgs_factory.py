"""The study `fcc_small`, made smaller still: pairs of classes, and retraining by a warm start."""

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from support import Project
from tagscan.results import Results
from tagscan.train.model import Model

STUDY = """\
extends: fcc_small
source: {events_per_shard: 400}
flavours: [b, c, s, ud, g]
sizes: {A: 700, C: 700, validation: 300, test: 700}
taggers:
  bdt: null
  transformer: {blocks: 1, batch_size: 64, epochs: 2}
scans:
  splitting: null
  radius: null
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("higgs_factory"))
    project.write("config/studies/zh.yaml", STUDY)
    project.run(*(f"results/zh/points/{p}/metrics.csv" for p in ("nominal", "counting_none")))
    return Results(project.folder / "results/zh")


def test_a_pairs_efficiency_follows_from_the_stored_scores(results):
    scores = results.scores("transformer").query("label in (4, 3, 1)")
    score = scores["pooled.c"] - np.logaddexp(scores["pooled.s"], scores["pooled.ud"])
    mistags, efficiency, _ = roc_curve(scores["label"] == 4, score)
    (found,) = (
        results.metrics("nominal").query("metric == 'c_vs_uds_efficiency' and at == 0.1").value
    )
    assert found == pytest.approx(np.interp(0.1, mistags, efficiency), abs=0.005)
    assert found > 0.6


def test_every_point_goes_on_from_nominals_first_network(results):
    first = Model.load(results.folder / "points/nominal/models/transformer.start.npz")
    assert not (results.folder / "points/counting_none/models/transformer.start.npz").exists()
    assert not list(results.folder.glob("points/counting_none/candidates/C_*"))
    weights = [first.fits["pooled"]["weights/output.weight"]]
    for point in ("nominal", "counting_none"):
        model = results.model("transformer", point)
        np.testing.assert_array_equal(model.groups, first.groups)  # It has seen sample C too.
        weights.append(model.fits["pooled"]["weights/output.weight"])
    correlations = np.corrcoef([own.ravel() for own in weights])[np.triu_indices(3, 1)]
    assert ((correlations > 0.98) & (correlations < 1 - 1e-6)).all()
    assert len(results.candidates("C")) == 5 * 700
