"""Central values against scikit-learn, and coverage on toys whose answer is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

from tagscan.evaluate import bootstrap
from tagscan.evaluate.estimates import Estimate, ratio
from tagscan.evaluate.performance import JetClass, at_efficiencies, at_thresholds

TOYS = 1000  # A true coverage of 68% is then seen within 1.5%.
SIGNAL, LIGHT = 600, 3000


DRAWS = bootstrap.resampling_weights(1, 120)


def classes_of(label, group=None, weight=None):
    jets = {"label": label, "group": np.arange(len(label)) if group is None else group}
    jets["weight"] = np.ones(len(label)) if weight is None else weight
    return JetClass.of(jets, 5, DRAWS), {"light": JetClass.of(jets, 0, DRAWS)}


def rejection_at(scores, classes, at=0.6):
    return next(at_efficiencies(scores, *classes, [at]))[2]


@given(st.integers(0, 10**6), st.sampled_from([0, 1, 6]), st.booleans(), st.floats(0.3, 0.95))
def test_central_values_are_scikit_learns(seed, decimals, weighted, at):
    rng, label = np.random.default_rng(seed), np.repeat([5, 0], [701, 1500])
    scores = np.round(rng.standard_normal(len(label)) + 0.25 * label, decimals)
    weight = rng.exponential(size=len(label)) if weighted else None
    (_, _, found), (_, _, auc) = at_efficiencies(scores, *classes_of(label, weight=weight), [at])
    mistag, efficiency, _ = roc_curve(
        label == 5, scores, sample_weight=weight, drop_intermediate=False
    )
    assert found.value == pytest.approx(1 / np.interp(at - 1e-12, efficiency, mistag), rel=1e-6)
    assert auc.value == pytest.approx(
        roc_auc_score(label == 5, scores, sample_weight=weight), abs=1e-3
    )
    assert 1 <= found.low <= found.value <= found.high


def test_a_constant_score_is_a_coin_toss():
    assert rejection_at(
        np.zeros(400), classes_of(np.repeat([5, 0], 200)), 0.25
    ).value == pytest.approx(4)


def test_no_survivor_gives_a_lower_limit():
    label = np.repeat([5, 0], [100, 1841])
    found = rejection_at(label.astype(float), classes_of(label))
    assert found.is_limit
    assert found.value == found.low == pytest.approx(1000, rel=1e-3)
    measured = Estimate(50, 40, 62.5, np.zeros(120))
    assert ratio(measured, found) is None
    bound = ratio(found, measured)
    assert (bound.low, np.isnan(bound.high)) == (pytest.approx(16, rel=1e-3), True)


def toy(rng, kind, separation):
    """Scores of unit variance, a separation apart, and the rejection that they truly have."""
    label, group, weight = np.repeat([5, 0], [SIGNAL, LIGHT]), np.arange(SIGNAL + LIGHT), None
    noise = rng.standard_normal(len(label))
    if kind == "grouped":
        group //= 10
        noise = np.sqrt(0.5) * (noise + rng.standard_normal(len(label))[group])
    if kind == "signed weights":
        weight = rng.choice([1.0, 2.0, -1.0], len(label), p=[0.6, 0.25, 0.15])
    scores, truth = (
        noise + separation * (label == 5),
        1 / stats.norm.sf(separation - stats.norm.ppf(0.6)),
    )
    if kind == "tied":
        edges = np.arange(12, -12, -1) / 2
        scores = np.floor(2 * scores) / 2
        truth = 1 / np.interp(0.6, stats.norm.sf(edges - separation), stats.norm.sf(edges))
    return scores, classes_of(label, group + rng.integers(10**9), weight), truth


@pytest.mark.parametrize(
    ("kind", "separation"),
    [("plain", 2.2), ("plain", 3.0), ("grouped", 2.0), ("tied", 2.2), ("signed weights", 2.0)],
)
def test_intervals_cover_68_per_cent(kind, separation):
    rng, covered = np.random.default_rng(1), 0
    for _ in range(TOYS):
        scores, classes, truth = toy(rng, kind, separation)
        found = rejection_at(scores, classes)
        covered += found.low <= truth and not truth > found.high
    print(f"{kind}, rejection {truth:.0f}: {covered / TOYS:.3f}")
    assert 0.63 <= covered / TOYS <= 0.73


@pytest.mark.parametrize("kind", ["plain", "grouped"])
def test_paired_intervals_cover_and_are_narrower(kind):
    rng, covered, gains = np.random.default_rng(2), 0, []
    for _ in range(TOYS):
        scores, classes, truth = toy(rng, kind, 1.9)
        blurred = scores + 0.3 * rng.standard_normal(len(scores))
        blurred_truth = 1 / stats.norm.sf(1.9 / np.hypot(1, 0.3) - stats.norm.ppf(0.6))
        above, below = rejection_at(blurred, classes), rejection_at(scores, classes)
        found = ratio(above, below)
        covered += found.low <= blurred_truth / truth <= found.high
        unpaired = np.hypot(np.log(above.high / above.low), np.log(below.high / below.low))
        gains.append(unpaired / np.log(found.high / found.low))
    print(f"paired, {kind}: {covered / TOYS:.3f}")
    assert 0.63 <= covered / TOYS <= 0.73
    assert np.mean(gains) > 1.5


def test_a_fixed_threshold_has_binomial_errors():
    label = np.repeat([5, 0], [4000, 10_000])
    scores = np.r_[np.arange(4000) < 2400, np.arange(10_000) < 400].astype(float)
    (_, _, efficiency), (_, _, rejection) = at_thresholds(scores, *classes_of(label), {0.6: 1.0})
    assert (efficiency.value, rejection.value) == pytest.approx((0.6, 25))
    assert efficiency.high - 0.6 == pytest.approx(np.sqrt(0.6 * 0.4 / 4000), rel=0.2)
    assert rejection.high / 25 - 1 == pytest.approx(np.sqrt(0.96 / 400), rel=0.2)


def test_replicas_stop_training_noise_from_passing_for_a_discovery():
    rng, p_values, covered = np.random.default_rng(3), [], 0
    for _ in range(4000):
        # Two trainings of one tagger: 1% test-sample error each, and 5% noise from training.
        one, other = (
            Estimate(
                np.exp(rng.normal(0, np.hypot(0.05, 0.01))),
                0,
                9,
                rng.normal(0, 0.01, 100),
                np.exp(rng.normal(0, 0.05, 5)),
            )
            for _ in range(2)
        )
        judged, naive = ratio(one, other), ratio(replace(one, replicas=np.empty(0)), other)
        assert (judged.errors, naive.errors) == ("test+training", "test")
        p_values.append((judged.p_value, naive.p_value))
        covered += judged.low <= 1 <= judged.high
    with_replicas, without = np.mean(np.array(p_values) < 0.01, axis=0)
    assert with_replicas < 0.02
    assert without > 0.5
    assert 0.65 < covered / 4000 < 0.71
