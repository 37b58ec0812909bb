from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

from support import gaussian_jets
from tagscan.taggers import svm
from tagscan.taggers.base import TrainingSet, Validation

FEATURES = ("sv_mass", "sv_fraction")


def rings(seed, count):
    """Signal in a ring around the background: no straight cut helps."""
    jets = gaussian_jets(np.random.default_rng(seed), count, {5: (0, 0), 0: (0, 0)})
    for name in FEATURES:
        jets[name] = jets[name] * np.repeat([3, 1], count).astype("f4")
    return jets


def training_set(jets):
    weight = np.random.default_rng(1).uniform(0.5, 1.5, len(jets))
    return TrainingSet(jets, np.asarray(jets.label == 0).astype(int), weight, (1.0,), 1)


@pytest.mark.parametrize(("width", "c", "background"), [(0.5, 1, 1), (1, 10, 4), (2, 0.1, 1)])
def test_the_approximation_gives_the_exact_solvers_scores(width, c, background):
    settings = {"features": FEATURES, "width": width, "c": c, "background_weight": background}
    taught, tested = training_set(rings(1, 600)), rings(2, 1000)
    exact, approximate = (
        (tagger := svm.Svm(**settings, solver=solver)).score(tagger.fit(taught), tested)
        for solver in ("exact", "nystroem")
    )
    assert np.quantile(np.abs(exact - approximate), 0.95) < 0.02 * exact.std()
    assert roc_auc_score(tested.label == 5, exact) == pytest.approx(0.9, abs=0.02)


def test_newtons_method_finds_liblinears_minimum():
    rng = np.random.default_rng(3)
    x, cost = rng.standard_normal((500, 6)), rng.uniform(0.1, 3, 500)
    y = np.sign(x[:, 0] + x[:, 1] + 0.5 + rng.standard_normal(500))
    theirs = LinearSVC(intercept_scaling=1000, tol=1e-9).fit(x, y, sample_weight=cost)
    ours = svm._newton(np.column_stack([x, np.ones(500)]).astype("f4"), y, cost, np.zeros(7))
    np.testing.assert_allclose(ours, [*theirs.coef_[0], *theirs.intercept_], atol=1e-3)


def test_the_settings_with_the_best_merit_are_taken(monkeypatch):
    monkeypatch.setattr(svm, "_SEARCHED", 500)
    held_out, merits = rings(4, 1000), []

    def merit(scores):
        merits.append(roc_auc_score(held_out.label == 5, scores))
        return merits[-1]

    taught = replace(training_set(rings(5, 500)), validation=Validation(held_out, merit, None))
    tagger = svm.Svm(features=FEATURES, centres=60, width=(0.01, 1, 1000), c=(0.1, 1))
    state = tagger.fit(taught)
    assert (len(merits), state["chosen"][0]) == (3 * 2 * 3, 1)
    assert min(merits) < 0.6 < max(merits) - 0.01 < merit(tagger.score(state, held_out))
