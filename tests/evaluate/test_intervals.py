"""Central values against scikit-learn, and coverage on toys whose answer is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

from tagscan import dilution
from tagscan.evaluate import bootstrap
from tagscan.evaluate.estimates import Estimate, mean_ratio, ratio
from tagscan.evaluate.histograms import Chunk, Histogram, roc_edges
from tagscan.evaluate.performance import Mixture, at_efficiencies, at_thresholds, tagging_power

TOYS = 1000  # A true coverage of 68% is then seen within 1.5%.
SIGNAL, LIGHT = 600, 3000


DRAWS = bootstrap.resampling_weights(1, 120)


def classes_of(label, group=None, weight=None):
    jets = {"label": label, "group": np.arange(len(label)) if group is None else group}
    jets["weight"] = np.ones(len(label)) if weight is None else weight
    others = {name: k for name, k in (("light", 0), ("charm", 4)) if k in label}
    return Chunk.of(jets, {"signal": 5, **others})


def histogram_of(scores, classes, at=(), cuts=()):
    signal = classes.classes["signal"]
    histogram = Histogram(DRAWS, roc_edges([(scores[signal["row"]], signal["weight"])], at, cuts))
    histogram.add(classes, scores)
    return histogram


def rejection_at(scores, classes, at=0.6):
    return next(at_efficiencies(histogram_of(scores, classes, [at]), [at]))[2]


@given(st.integers(0, 10**6), st.sampled_from([0, 1, 6]), st.booleans(), st.floats(0.3, 0.95))
def test_central_values_are_scikit_learns(seed, decimals, weighted, at):
    rng, label = np.random.default_rng(seed), np.repeat([5, 0], [701, 1500])
    scores = np.round(rng.standard_normal(len(label)) + 0.25 * label, decimals)
    weight = rng.exponential(size=len(label)) if weighted else None
    (_, _, found), (_, _, auc) = at_efficiencies(
        histogram_of(scores, classes_of(label, weight=weight), [at]), [at]
    )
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


def test_purities_cover_their_closed_form():
    rng, covered, means = np.random.default_rng(4), np.zeros(2), {5: 0.0, 4: -1.0, 0: -2.0}
    mixture, label = (
        Mixture({"light": np.full(121, 3), "charm": np.ones(121)}),
        np.repeat(list(means), 800),
    )
    cut = stats.norm.isf(0.4)
    truth = 0.08 / (0.08 + 0.2 * stats.norm.sf(cut + 1) + 0.6 * stats.norm.sf(cut + 2))
    for _ in range(TOYS):
        scores = rng.standard_normal(len(label)) + np.repeat(list(means.values()), 800)
        classes = classes_of(label, np.arange(len(label)) + rng.integers(10**9))
        histogram = histogram_of(scores, classes, [0.4], [cut])
        (*_, moving), _ = at_efficiencies(histogram, [0.4], mixture)
        _, (*_, fixed) = at_thresholds(histogram, {0.4: cut}, mixture)
        covered += [found.low <= truth <= found.high for found in (moving, fixed)]
    print(f"purity {truth:.2f}, and at a fixed threshold: {covered / TOYS}")
    assert covered / TOYS == pytest.approx([0.68, 0.68], abs=0.05)


def test_a_purity_without_a_survivor_is_a_limit():
    label = np.repeat([5, 0], [100, 1841])
    histogram = histogram_of(label.astype(float), classes_of(label), [0.5])
    (*_, found), _ = at_efficiencies(histogram, [0.5], Mixture({"light": np.full(121, 9)}))
    assert found.is_limit
    assert found.value == pytest.approx(0.05 / (0.05 + 0.9 / 1000), rel=1e-4)


def test_the_effective_efficiency_covers_its_closed_form():
    # With scores of +-1 and unit noise, the true qr is tanh(score).
    edges = np.append(np.arctanh(dilution.R_EDGES[:-1]), np.inf)
    right, wrong = (np.diff(stats.norm.cdf(edges, mean)) for mean in (1, -1))
    truth = ((right - wrong) ** 2 / (right + wrong)).sum()
    rng, label, covered = np.random.default_rng(5), np.repeat([5, 0], [3000, 5000]), 0
    mean = np.where(label, 1, -1)
    for _ in range(TOYS):
        histogram, qr = Histogram(DRAWS, None), np.tanh(rng.normal(mean))
        histogram.add(classes_of(label, np.arange(len(label)) + rng.integers(10**9)), qr)
        ((*_, found),) = tagging_power(histogram)
        covered += found.low <= truth <= found.high
    print(f"effective efficiency {truth:.2f}: {covered / TOYS:.3f}")
    assert 0.63 <= covered / TOYS <= 0.73


@pytest.mark.parametrize("rate", [0.5, -0.5])
def test_calibration_finds_the_true_qr_of_a_rising_or_falling_score(rate):
    rng, is_signal = np.random.default_rng(6), np.arange(300_000) < 100_000
    raw = rng.normal(np.where(is_signal, 1, -1))
    knots = dilution.fit_calibration(np.exp(rate * raw), is_signal, np.ones(len(raw)))
    probes = np.linspace(-2, 2, 21)
    assert dilution.calibrated(np.exp(rate * probes), knots) == pytest.approx(
        np.tanh(probes), abs=0.04
    )


def test_a_fixed_threshold_has_binomial_errors():
    label = np.repeat([5, 0], [4000, 10_000])
    scores = np.r_[np.arange(4000) < 2400, np.arange(10_000) < 400].astype(float)
    (_, _, efficiency), (_, _, rejection) = at_thresholds(
        histogram_of(scores, classes_of(label), cuts=[1.0]), {0.6: 1.0}
    )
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


def test_the_mean_over_replicas_covers_and_its_upper_limit_holds():
    rng, covered, below_limit = np.random.default_rng(7), 0, 0
    for _ in range(4000):
        # A true gain of 3%, a shared 1% error from the test sample, and 4% noise in each training.
        test = rng.normal(0, 0.01)
        one, other = (
            Estimate(1, 1, 1, np.zeros(100), mean * np.exp(rng.normal(0, 0.04, 5)), deviations)
            for mean, deviations in (
                (1.03 * np.exp(test), rng.normal(0, 0.01, 100)),
                (1, np.zeros(100)),
            )
        )
        found = mean_ratio(one, other)
        covered += found.low <= 1.03 <= found.high
        below_limit += found.upper_limit > 1.03
    assert covered / 4000 == pytest.approx(0.68, abs=0.03)
    assert below_limit / 4000 == pytest.approx(0.95, abs=0.015)
