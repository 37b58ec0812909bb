import awkward as ak
import numpy as np
import pytest
from pydantic import TypeAdapter
from scipy import special, stats
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

from support import gaussian_jets
from tagscan.arrays import matrix
from tagscan.taggers import AnyTagger
from tagscan.taggers.backpropagation import Descent
from tagscan.taggers.base import TrainingSet, scaled
from tagscan.taggers.bdt import load_booster
from tagscan.train.model import discriminant

FEATURES = ["sv_mass", "sv_fraction"]
TAGGERS = [
    {"kind": "bdt", "trees": 100, "depth": 3, "learning_rate": 0.1},
    {"kind": "ann", "epochs": 15},
    {"kind": "adaboost", "trees": 60, "min_leaf": 1000},
    {"kind": "fisher"},
    {"kind": "svm", "centres": 50, "width": 1, "c": 1, "background_weight": 1},
    {
        "kind": "estimator",
        "path": "sklearn.linear_model.LogisticRegression",
        "options": {"C": 1e3},
    },
    {"kind": "estimator", "path": "sklearn.discriminant_analysis.LinearDiscriminantAnalysis"},
    {"kind": "estimator", "path": "sklearn.svm.LinearSVC", "options": {"dual": False}},
]


def tagger_of(settings):
    return TypeAdapter(AnyTagger).validate_python(settings | {"features": FEATURES})


def training_set(jets, labels, shares=(1.0,), weight=None, seed=1):
    target = np.argmax(np.asarray(jets.label)[:, None] == labels, axis=1)
    return TrainingSet(jets, target, np.ones(len(jets)) if weight is None else weight, shares, seed)


@pytest.mark.parametrize("settings", TAGGERS, ids=lambda s: s.get("path", s["kind"]))
def test_taggers_come_near_the_best_possible_and_heed_weights(settings):
    rng, tagger = np.random.default_rng(1), tagger_of(settings)
    means = {5: (1, 0.5), 0: (-0.5, -0.5)}
    taught, tested = gaussian_jets(rng, 5000, means), gaussian_jets(rng, 20_000, means)
    # Half of the sample is mislabelled, with next to no weight.
    wrong = rng.random(len(taught)) < 0.5
    taught["label"] = np.where(wrong, 5 - taught.label, taught.label)
    state = tagger.fit(training_set(taught, [5, 0], weight=np.where(wrong, 1e-4, 2.0)))
    best = stats.norm.cdf(np.hypot(1.5, 1) / np.sqrt(2))
    found = roc_auc_score(tested.label == 5, tagger.score(state, tested))
    assert found == pytest.approx(best, abs=0.015)
    assert all(isinstance(part, np.ndarray) and part.dtype != object for part in state.values())


@pytest.mark.parametrize("settings", [TAGGERS[0], TAGGERS[1], TAGGERS[5]], ids=lambda s: s["kind"])
def test_three_classes_give_the_likelihood_ratio_discriminant(settings):
    rng, tagger, shares = np.random.default_rng(2), tagger_of(settings), (0.8, 0.2)
    means = {5: (1, 0), 0: (-1, 0), 4: (0, 1)}
    taught, tested = gaussian_jets(rng, 8000, means), gaussian_jets(rng, 500, means)
    state = tagger.fit(training_set(taught, [5, 0, 4], shares))
    b, light, c = (
        stats.multivariate_normal(m).pdf(matrix(tested, FEATURES)) for m in means.values()
    )
    found = discriminant(tagger.score(state, tested), shares)
    assert np.median(np.abs(found - np.log(b / (0.2 * c + 0.8 * light)))) < 0.12


def test_adaboost_is_scikit_learns_where_binning_loses_nothing():
    jets = gaussian_jets(np.random.default_rng(3), 2000, {5: (0.6, 0.3), 0: (0, 0)})
    for name in FEATURES:
        jets[name] = np.round(2 * np.clip(np.asarray(jets[name]), -2, 2))
    tagger = tagger_of({"kind": "adaboost", "trees": 12, "min_leaf": 600})
    state = tagger.fit(training_set(jets, [5, 0]))
    theirs = AdaBoostClassifier(DecisionTreeClassifier(min_samples_leaf=600), n_estimators=12)
    theirs.fit(matrix(jets, FEATURES), jets.label == 5)
    np.testing.assert_allclose(state["votes"], theirs.estimator_weights_, rtol=1e-6)
    expected = theirs.decision_function(matrix(jets, FEATURES)) / 2
    np.testing.assert_allclose(tagger.score(state, jets), expected, atol=1e-6)


def test_the_network_is_the_papers_and_follows_its_seed():
    jets = gaussian_jets(np.random.default_rng(4), 300, {5: (1, 1), 0: (0, 0)})
    tagger = tagger_of({"kind": "ann", "epochs": 3})
    one, again, other = (
        tagger.fit(training_set(jets, [5, 0], seed=s))["hidden_weights"] for s in (1, 1, 2)
    )
    assert one.shape == (2, 14)
    assert tagger.for_stage2().fit(training_set(jets, [5, 0]))["hidden_weights"].shape == (2, 15)
    assert np.array_equal(one, again)
    assert not np.array_equal(one, other)


@pytest.mark.parametrize("outputs", [1, 3])
def test_the_networks_gradient_is_autograds(outputs):
    import torch

    rng = np.random.default_rng(6)
    layers = [rng.standard_normal(shape) for shape in ((5, 4), (outputs, 6))]
    inputs, weight, target = rng.standard_normal((4, 30)), rng.random(30), rng.integers(3, size=30)
    descent, wanted = Descent(*layers, decay=0), target == np.arange(outputs)[:, None]
    descent.find_slopes(*(given.astype("f4") for given in (inputs, wanted, weight)))
    first, second = (torch.tensor(layer, requires_grad=True) for layer in layers)
    logits = second[:, :-1] @ torch.sigmoid(first @ torch.tensor(inputs)) + second[:, -1:]
    if outputs == 1:
        logits, target = torch.cat([logits, 0 * logits]), np.minimum(target, 1)
    losses = torch.nn.functional.cross_entropy(logits.T, torch.tensor(target), reduction="none")
    (losses * torch.tensor(weight)).mean().backward()
    for slope, layer in zip(descent.slopes, (first, second), strict=True):
        np.testing.assert_allclose(slope, layer.grad, atol=1e-6)


@pytest.mark.parametrize(("depth", "labels"), [(1, [5, 0]), (4, [5, 0, 4]), (7, [5, 0])])
def test_our_scoring_of_trees_is_xgboosts(depth, labels):
    rng = np.random.default_rng(7)
    jets = gaussian_jets(rng, 3000, {label: rng.random(2) for label in labels})
    jets["sv_mass"] = np.round(np.asarray(jets.sv_mass), 1)  # Many then lie on a cut.
    tagger = tagger_of({"kind": "bdt", "trees": 150, "depth": depth, "min_child_weight": 0})
    weight = np.where(np.asarray(jets.label) == 5, 3.0, 1.0)
    state = tagger.fit(training_set(jets, labels, (0.5,) * (len(labels) - 1), weight))
    assert "nodes" in state
    assert_scores_as_xgboost(tagger, state, jets)
    assert_scores_as_xgboost(tagger, {"booster": state["booster"]}, jets)
    assert_scores_as_xgboost(tagger, state, with_gaps(jets))


@pytest.mark.parametrize("labels", [[5, 0], [5, 0, 4]])
def test_trees_that_learnt_from_missing_values_score_as_xgboost(labels):
    jets = gaussian_jets(np.random.default_rng(8), 1000, {k: (k / 4, k % 2) for k in labels})
    tagger = tagger_of({"kind": "bdt", "trees": 30, "learning_rate": 0.3})
    state = tagger.fit(training_set(with_gaps(jets), labels, (0.5,) * (len(labels) - 1)))
    for tested in (jets, with_gaps(jets)):
        assert_scores_as_xgboost(tagger, state, tested)


def with_gaps(jets):
    """NaNs, mostly in the signal, so that the side which they take matters."""
    gaps = np.random.default_rng(9).random(len(jets)) < np.where(np.asarray(jets.label), 0.3, 0.05)
    return ak.with_field(jets, np.where(gaps, np.nan, np.asarray(jets.sv_mass)), "sv_mass")


def assert_scores_as_xgboost(tagger, state, jets):
    import xgboost

    theirs = load_booster(state).predict(
        xgboost.DMatrix(matrix(jets, FEATURES)), output_margin=True
    )
    np.testing.assert_allclose(tagger.score(state, jets), theirs, atol=3e-6, equal_nan=False)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("labels", [[5, 0], [5, 0, 4]])
def test_the_network_learns_what_scikit_learns_does(labels):
    rng = np.random.default_rng(10)
    means = dict(zip(labels, [(0, 0), (0, 0), (2, 0)], strict=False))
    taught, tested = (gaussian_jets(rng, 2000, means) for _ in range(2))
    for jets in (taught, tested):  # The signal lies around the rest, so no straight cut will do.
        for name in FEATURES:
            jets[name] = jets[name] * np.where(np.asarray(jets.label) == 5, 3, 1)
    tagger, shares = tagger_of({"kind": "ann", "epochs": 40}), (0.5,) * (len(labels) - 1)
    learnt, held_out = (training_set(jets, labels, shares) for jets in (taught, tested))
    state = tagger.fit(learnt)
    library = MLPClassifier(
        (14,),
        "logistic",
        learning_rate_init=0.02,
        max_iter=100,
        n_iter_no_change=100,
        random_state=1,
    ).fit(scaled(state, matrix(taught, FEATURES)), learnt.target)
    theirs = library.predict_proba(scaled(state, matrix(tested, FEATURES)))
    logits = tagger.score(state, tested)
    ours = special.softmax(logits if logits.ndim == 2 else np.c_[logits, 0 * logits], axis=1)
    loss, expected = (log_loss(held_out.target, p) for p in (ours, theirs))
    assert loss == pytest.approx(expected, rel=0.015)
    assert np.abs(ours - theirs).mean() < 0.025


def test_a_forest_is_stored_as_skops():
    jets = gaussian_jets(np.random.default_rng(5), 300, {5: (2, 2), 0: (0, 0)})
    path = "sklearn.ensemble.RandomForestClassifier"
    tagger = tagger_of({"kind": "estimator", "path": path, "options": {"n_estimators": 5}})
    state = tagger.fit(training_set(jets, [5, 0]))
    assert state["skops"].tobytes().startswith(b"PK")
    assert roc_auc_score(jets.label == 5, tagger.score(state, jets)) > 0.97
