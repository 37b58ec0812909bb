"""The metrics of one column of scores, on the test sample and on its resamples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tagscan import roc
from tagscan.arrays import Array, Table
from tagscan.errors import UserError
from tagscan.evaluate.bootstrap import resampled_sums, units_of
from tagscan.evaluate.estimates import Estimate, rejection, share

_STEPS = np.arange(1, 1001) / 1000
"""The ROC curve is exact at these signal efficiencies and at those asked for; linear between."""


@dataclass(frozen=True)
class JetClass:
    """The test jets of one label."""

    rows: Array
    units: Array
    weights: Array
    draws: Array
    total: Array  # for each resample

    @classmethod
    def of(cls, jets: Table, label: int, draws: Array) -> "JetClass":
        rows = np.flatnonzero(jets["label"] == label)
        units, weights = units_of(jets["group"][rows]), jets["weight"][rows].astype("f8")
        total = resampled_sums(np.zeros(len(rows), np.intp), 1, units, weights, draws)[0]
        if not (total > 0).all():
            raise UserError(
                f"sizes.test: its {len(rows)} jets of label {label} come from too few events, or "
                "their weights nearly cancel, to give errors. Enlarge it."
            )
        return cls(rows, units, weights, draws, total)

    @property
    def effective_jets(self) -> float:
        return float(self.weights.sum() ** 2 / (self.weights**2).sum())

    def sums(self, bins: Array, count: int, chosen: Array) -> Array:
        """[bin, resample], of the chosen jets."""
        return resampled_sums(
            bins[chosen], count, self.units[chosen], self.weights[chosen], self.draws
        )

    def histogram(self, scores: Array, edges: Array) -> Array:
        """[bin, resample], in the bins of `roc.bins_of`."""
        bins = roc.bins_of(scores[self.rows], edges)
        return resampled_sums(bins, 2 * len(edges) + 1, self.units, self.weights, self.draws)

    def passing(self, scores: Array, threshold: float) -> Array:
        """The share at or above a fixed threshold, for each resample."""
        passed = scores[self.rows] >= threshold
        return np.asarray(self.sums(np.zeros(len(passed), np.intp), 1, passed)[0] / self.total)


Measured = Iterator[tuple[str, float | None, Estimate]]


def at_efficiencies(
    scores: Array, signal: JetClass, backgrounds: dict[str, JetClass], efficiencies: Sequence[float]
) -> Measured:
    """Rejections, with the threshold found anew in each resample; and the area under the curve."""
    steps = np.concatenate([_STEPS, efficiencies])
    edges = np.unique(roc.thresholds(scores[signal.rows], signal.weights, steps))
    tagged = signal.histogram(scores, edges)
    mistagged = {name: jets.histogram(scores, edges) for name, jets in backgrounds.items()}
    for name, jets in backgrounds.items():
        passed = roc.passing(tagged, mistagged[name], np.array(efficiencies))
        for at, efficiency in zip(efficiencies, passed, strict=True):
            yield f"{name}_rejection", at, rejection(efficiency, jets.effective_jets)
    yield "auc", None, share(roc.area(tagged, mistagged["light"]))


def at_thresholds(
    scores: Array, signal: JetClass, backgrounds: dict[str, JetClass], cuts: dict[float, float]
) -> Measured:
    """Efficiency and rejections at fixed thresholds, given by their nominal efficiency."""
    for at, cut in cuts.items():
        yield "fixed_cut_efficiency", at, share(signal.passing(scores, cut))
    for name, jets in backgrounds.items():
        for at, cut in cuts.items():
            estimate = rejection(jets.passing(scores, cut), jets.effective_jets)
            yield f"fixed_cut_{name}_rejection", at, estimate
