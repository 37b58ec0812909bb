"""Mistag rates against pT, with a threshold in each bin that keeps the signal efficiency flat."""

from collections.abc import Sequence

import numpy as np

from tagscan import roc
from tagscan.arrays import Array, Table, bin_numbers
from tagscan.evaluate.bootstrap import resampled_sums
from tagscan.evaluate.estimates import rejection
from tagscan.evaluate.histograms import SIGNAL, Chunk, Histogram

_THINNING = 5  # A bin of pT has fewer candidates than the sample, so its curve needs fewer steps.
_MIN_SIGNAL = 50  # effective candidates, to set a bin's threshold


class FlatEfficiency:
    """The bins of scores are those of the whole sample's histogram, once it has them."""

    def __init__(
        self, whole: Histogram, efficiencies: Sequence[float], pt_bins: Sequence[float]
    ) -> None:
        self._whole, self._efficiencies = whole, np.array(efficiencies)
        self._inner_edges = pt_bins[1:-1]
        self._bins = [Histogram(whole.draws, None) for _ in pt_bins[1:]]

    def add(self, chunk: Chunk, scores: Array) -> None:
        """Count one chunk, given a score for each of its rows."""
        edges = self._whole.edges
        assert edges is not None
        edges = edges[::_THINNING] if len(edges) > 100 * _THINNING else edges
        count, shape = 2 * len(edges) + 1, (len(self._bins), -1, self._whole.draws.shape[1])
        for name, members, own in chunk.split(scores):
            places = bin_numbers(members["pt"], self._inner_edges).astype(np.intp)
            cells, weight = places * count + roc.bins_of(own, edges), members["weight"]
            sums = resampled_sums(
                cells, len(self._bins) * count, members["unit"], weight, self._whole.draws
            )
            squares = np.bincount(places, weight**2, len(self._bins))
            for histogram, found, square in zip(
                self._bins, sums.reshape(shape), squares, strict=True
            ):
                histogram.include(name, found, square)

    def found(self) -> Table:
        """By BACKGROUND/flat: [working point, bin, (value, low, high)]; NaN in a thin bin."""
        return {
            f"{name}/flat": np.stack([self._rates(own, name) for own in self._bins], axis=1)
            for name in self._whole.backgrounds
        }

    def _rates(self, histogram: Histogram, name: str) -> Array:
        rates = np.full((len(self._efficiencies), 3), np.nan)
        signal, background = histogram.sums[SIGNAL], histogram.sums[name]
        filled = (signal.sum(axis=0) > 0) & (background.sum(axis=0) > 0)
        if not filled[0] or histogram.effective_count(SIGNAL) < _MIN_SIGNAL:
            return rates
        used = signal.any(axis=1) | background.any(axis=1)
        kept = (own[used].compress(filled, axis=1) for own in (signal, background))
        passing = roc.passing(next(kept), next(kept), self._efficiencies)
        for row, passed in zip(rates, passing, strict=True):
            found = rejection(passed, histogram.effective_count(name))
            inverse = np.reciprocal([found.value, found.high, found.low])
            row[:] = (0, 0, inverse[2]) if found.is_limit else inverse
        return rates
