"""Reweighted ratios and totals, on toys whose answer is known."""

import numpy as np
import pytest

from tagscan.errors import UserError
from tagscan.evaluate import bootstrap
from tagscan.evaluate.details import FixedCuts
from tagscan.evaluate.estimates import ratio
from tagscan.evaluate.histograms import Chunk, Histogram
from tagscan.evaluate.performance import at_thresholds
from tagscan.evaluate.settings import Evaluation
from tagscan.evaluate.shifts import Shift, shift, total
from tagscan.evaluate.spectrum import matched
from tagscan.modelling.weights import lifetime_weights

TOYS = 1000  # A true coverage of 68% is then seen within 1.5%.
DRAWS = bootstrap.resampling_weights(1, 100)
ONE_BIN = Evaluation(pt_bins=(0, 100), eta_bins=(0, 1))
CUT = 0.5


def chunk_of(label, weight, group=None):
    columns = {"label": label, "weight": weight, "pt": 0 * weight, "eta": 0 * weight}
    group = np.arange(len(label)) if group is None else group
    return Chunk.of(columns | {"group": group}, {"signal": 5, "light": 0})


def test_reweighted_ratios_of_the_metrics_cover():
    """A b jet passes if it lives long enough, a light one if its event has a splitting."""
    rng, label, covered = np.random.default_rng(1), np.repeat([5, 0], [600, 1500]), np.zeros(2)
    group = np.r_[np.arange(600), 600 + np.arange(1500) // 2]
    truth = (
        np.exp(CUT - CUT / 1.3),
        (0.02 + 0.5 * -np.expm1(-0.1)) / (0.02 + 0.5 * -np.expm1(-0.15)),
    )
    for _ in range(TOYS):
        times, splittings = rng.exponential(size=600), np.repeat(rng.poisson(0.1, 750), 2)
        scores = np.r_[times, rng.random(1500) < 0.02 + 0.5 * (splittings > 0)].astype("f4")
        found = []
        for weight in (np.r_[lifetime_weights(times, 1.3), 1.5**splittings], np.ones(len(label))):
            histogram = Histogram(DRAWS, np.array([CUT], "f4"))
            histogram.add(chunk_of(label, weight, group), scores)
            found.append([estimate for _, _, estimate in at_thresholds(histogram, {0.6: CUT})])
        ratios = map(ratio, *found)
        covered += [own.low < true < own.high for own, true in zip(ratios, truth, strict=True)]
    print(f"reweighted efficiency and rejection: {covered / TOYS}")
    assert covered / TOYS == pytest.approx([0.68, 0.68], abs=0.05)


def test_the_tables_shifts_cover_with_weights_and_with_other_events():
    rng, label, covered = np.random.default_rng(2), np.repeat([5, 0], [600, 1]), np.zeros(2)

    def passing(times, weight):
        cuts = FixedCuts([CUT], ONE_BIN, DRAWS)
        cuts.add(chunk_of(label, weight), times.astype("f4"))
        return cuts.found()["signal/resampled"][0, 0]

    for _ in range(TOYS):
        times, ones = rng.exponential(size=len(label)), np.ones(len(label))
        nominal = passing(times, ones)
        others = rng.exponential(1.3, len(label))  # They have the same numbers, as shards do.
        for n, varied in enumerate([(times, lifetime_weights(times, 1.3)), (others, ones)]):
            found = shift(passing(*varied), nominal)
            covered[n] += abs(1 + found.value - np.exp(CUT - CUT / 1.3)) < found.error
    print(f"shifts by weights and by other events: {covered / TOYS}")
    assert covered / TOYS == pytest.approx([0.68, 0.68], abs=0.05)


def sources_of(rng, true, errors):
    noise = rng.standard_normal((len(true), 201)) * np.array(errors)[:, None]
    return [[Shift(mean + own[0], own[1:], own[1:])] for mean, own in zip(true, noise, strict=True)]


def test_noise_is_not_counted_and_hides_no_precise_source():
    rng, true, errors = np.random.default_rng(3), [0.03, 0.04] + [0] * 10, [1e-3] * 2 + [0.03] * 10
    found = [total(sources_of(rng, true, errors), 0.01) for _ in range(200)]
    # The plain sum in quadrature would be 0.107.
    assert np.median([own.value for own in found]) == pytest.approx(0.05, abs=1e-3)
    assert min(own.rest for own in found) > 0.05


@pytest.mark.parametrize("true", [[1.5] * 8, [3] + [0] * 7, [0.5, 6] + [1] * 6])
def test_the_limit_covers_what_is_unresolved(true):
    rng = np.random.default_rng(4)
    limits = [total(sources_of(rng, true, np.ones(8)), 0.01).at_most for _ in range(200)]
    assert np.mean(np.array(limits) > np.linalg.norm(true)) > 0.92
    assert np.median(limits) < np.linalg.norm(true) + 4


def test_one_lost_survivor_is_no_resolved_shift():
    nominal = np.r_[1, np.random.default_rng(5).poisson(1, 200)] / 1000
    assert not shift(0 * nominal, nominal).is_resolved(0.01)
    assert shift(nominal, 0 * nominal) is None


def sample_of(rng, mean_pt, least=20):
    pt = least + rng.exponential(mean_pt, 40_000)
    columns = {"pt": pt, "eta": rng.uniform(-2, 2, len(pt)), "weight": np.ones(len(pt))}
    columns["label"] = rng.choice([5, 0], len(pt))
    return lambda: [{name: own[half] for name, own in columns.items()} for half in np.s_[::2, 1::2]]


def test_a_matched_spectrum_removes_what_only_pt_does_to_an_efficiency():
    rng = np.random.default_rng(6)
    nominal, harder = sample_of(rng, 40), sample_of(rng, 60)

    def efficiency(parts):
        pt, weight = (np.concatenate([part[name] for part in parts()]) for name in ("pt", "weight"))
        return np.average(np.tanh(pt / 60), weights=weight)

    assert efficiency(harder) > efficiency(nominal) + 0.05
    again = matched(harder, nominal, {5: "b", 0: "light"})
    assert efficiency(again) == pytest.approx(efficiency(nominal), abs=0.001)
    with pytest.raises(UserError, match="where this point has none"):
        matched(sample_of(rng, 40, least=30), nominal, {5: "b"})
