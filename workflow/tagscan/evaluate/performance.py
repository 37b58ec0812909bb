"""The metrics of one column of scores, on the test sample and on its resamples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tagscan import dilution, roc
from tagscan.arrays import Array, Table
from tagscan.evaluate.estimates import Estimate, purity, rejection, share
from tagscan.evaluate.histograms import SIGNAL, Histogram

Measured = Iterator[tuple[str, float | None, Estimate]]


@dataclass(frozen=True)
class Mixture:
    """What a purity assumes: each background's candidates for one of the signal, by resample."""

    backgrounds: Table

    def shares(self, histogram: Histogram) -> Array:
        """The mixed background's share in each bin, [bin, resample]."""
        parts = (ratio * histogram.shares(name) for name, ratio in self.backgrounds.items())
        return np.asarray(sum(parts) / sum(self.backgrounds.values()))

    def purity(self, efficiency: float, passed: Array, histogram: Histogram) -> Estimate:
        """For a limit, the class counts in which one survivor would weigh most."""
        total = np.sum(list(self.backgrounds.values()), axis=0)
        count = min(
            histogram.effective_count(n) * total[0] / r[0] for n, r in self.backgrounds.items()
        )
        return purity(rejection(passed * total / total[0], count), efficiency, 1 / (1 + total[0]))


def at_efficiencies(
    histogram: Histogram, efficiencies: Sequence[float], mixture: Mixture | None = None
) -> Measured:
    """Rejections, or a mixture's purities, with the threshold found anew in each resample.

    Then the area under the curve, against the first background or the mixture.
    """
    tagged, wanted = histogram.shares(SIGNAL), np.array(efficiencies)
    if mixture:
        curves = [roc.Curve(tagged, mixture.shares(histogram))]
        for at, passed in zip(efficiencies, curves[0].passing(wanted), strict=True):
            yield "purity", at, mixture.purity(at, passed, histogram)
    else:
        curves = [roc.Curve(tagged, histogram.shares(name)) for name in histogram.backgrounds]
        for name, curve in zip(histogram.backgrounds, curves, strict=True):
            count = histogram.effective_count(name)
            for at, passed in zip(efficiencies, curve.passing(wanted), strict=True):
                yield f"{name}_rejection", at, rejection(passed, count)
    yield "auc", None, share(curves[0].area())


def at_thresholds(
    histogram: Histogram, cuts: dict[float, float], mixture: Mixture | None = None
) -> Measured:
    """Efficiency, and rejections or purity, at thresholds named by their nominal efficiency."""
    signal = histogram.shares(SIGNAL)
    tagged = {at: histogram.passing(signal, cut) for at, cut in cuts.items()}
    for at in cuts:
        yield "fixed_cut_efficiency", at, share(tagged[at])
    if mixture:
        mixed = mixture.shares(histogram)
        for at, cut in cuts.items():
            # Purity depends on the ratio of the two efficiencies, so one can carry both errors.
            factor = np.divide(
                tagged[at][0], tagged[at], np.ones(len(tagged[at])), where=tagged[at] > 0
            )
            passed = histogram.passing(mixed, cut) * factor
            yield "fixed_cut_purity", at, mixture.purity(tagged[at][0], passed, histogram)
        return
    for name in histogram.backgrounds:
        shares, count = histogram.shares(name), histogram.effective_count(name)
        for at, cut in cuts.items():
            yield (
                f"fixed_cut_{name}_rejection",
                at,
                rejection(histogram.passing(shares, cut), count),
            )


def tagging_power(histogram: Histogram) -> Measured:
    """From a histogram in the bins of qr."""
    found = dilution.effective_efficiency(*map(histogram.shares, (SIGNAL, *histogram.backgrounds)))
    yield "effective_efficiency", None, share(found)
