"""Histograms of the test sample's scores, with their resamples.

They add up over chunks of the sample, so that no job holds all of it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from tagscan import dilution, roc
from tagscan.arrays import Array, Table, take
from tagscan.errors import UserError
from tagscan.evaluate.bootstrap import resampled_sums, units_of

SIGNAL = "signal"
_STEPS = np.arange(1, 1001) / 1000
"""The ROC curve is exact at these signal efficiencies and at those asked for; linear between."""


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of the test sample."""

    span: slice
    classes: dict[str, Table]  # each one's columns, with their `row` in the chunk and `unit`

    @classmethod
    def of(cls, columns: Table, labels: dict[str, int], start: int = 0) -> "Chunk":
        """These columns by class, as the rows from `start` on."""
        rows = len(columns["label"])
        columns = columns | {"row": np.arange(rows), "unit": units_of(columns["group"])}
        classes = {
            n: take(columns, np.flatnonzero(columns["label"] == k)) for n, k in labels.items()
        }
        return cls(slice(start, start + rows), classes)

    def split(self, scores: Array) -> Iterator[tuple[str, Table, Array]]:
        """Each class's name, columns and scores."""
        for name, members in self.classes.items():
            yield name, members, scores[members["row"]]


def roc_edges(
    signal: Iterable[tuple[Array, Array]], efficiencies: Sequence[float], cuts: Iterable[float] = ()
) -> Array:
    """From pieces of the signal's scores and weights."""
    scores, weights = map(np.concatenate, zip(*signal, strict=True))
    steps = roc.thresholds(scores, weights, np.concatenate([_STEPS, efficiencies]))
    return np.unique(np.concatenate([steps, np.fromiter(cuts, steps.dtype)]))


@dataclass
class Histogram:
    """One column of scores: in the bins of `roc.bins_of`, or without edges in those of qr."""

    draws: Array
    edges: Array | None
    sums: Table = field(default_factory=dict)  # by class, [bin, resample]
    squares: dict[str, float] = field(default_factory=dict)  # of the weights
    _shares: Table = field(default_factory=dict, init=False)

    def add(self, chunk: Chunk, scores: Array) -> None:
        """Count one chunk, given a score for each of its rows."""
        for name, members, own in chunk.split(scores):
            if self.edges is None:
                bins, count = dilution.bins_of(own), 2 * dilution.R_BINS
            else:
                bins, count = roc.bins_of(own, self.edges), 2 * len(self.edges) + 1
            found = resampled_sums(bins, count, members["unit"], members["weight"], self.draws)
            self.include(name, found, (members["weight"] ** 2).sum())

    def include(self, name: str, sums: Array, squares: float) -> None:
        """Add to a class's sums, [bin, resample], and to the sum of its squared weights."""
        if name in self.sums:
            self.sums[name] += sums
        self.sums.setdefault(name, sums)
        self._shares.clear()
        self.squares[name] = self.squares.get(name, 0) + float(squares)

    @property
    def backgrounds(self) -> list[str]:
        """The names of the background classes."""
        return [name for name in self.sums if name != SIGNAL]

    def shares(self, name: str) -> Array:
        """[bin, resample], each resample of unit sum."""
        if name in self._shares:
            return self._shares[name]
        total = self.sums[name].sum(axis=0)
        if not (total > 0).all():
            raise UserError(
                f"sizes.test: its {name} candidates come from too few events, or their weights "
                "nearly cancel, to give errors. Enlarge it."
            )
        return self._shares.setdefault(name, self.sums[name] / total)

    def effective_count(self, name: str) -> float:
        """The number of unweighted candidates that would be as precise as this class's."""
        return float(self.sums[name][:, 0].sum() ** 2 / self.squares[name])

    def passing(self, shares: Array, cut: float) -> Array:
        """The share at or above one of the edges, for each resample."""
        assert self.edges is not None
        return np.asarray(
            shares[: roc.bins_of(np.array([cut], self.edges.dtype), self.edges)[0] + 1].sum(axis=0)
        )
