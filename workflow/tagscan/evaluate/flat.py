"""Mistag rates against pT, with a threshold in each bin that keeps the signal efficiency flat."""

from collections.abc import Sequence

import numpy as np

from tagscan import roc
from tagscan.arrays import Array, Table, take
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
        for name, members in chunk.classes.items():
            places = np.searchsorted(self._inner_edges, members["pt"], side="right")
            needed = {column: members[column] for column in ("row", "unit", "weight")}
            for place, histogram in enumerate(self._bins):
                histogram.edges = edges
                own = take(needed, np.flatnonzero(places == place))
                histogram.add(Chunk(chunk.span, {name: own}), scores)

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
        passing = roc.passing(signal[:, filled], background[:, filled], self._efficiencies)
        for row, passed in zip(rates, passing, strict=True):
            found = rejection(passed, histogram.effective_count(name))
            inverse = np.reciprocal([found.value, found.high, found.low])
            row[:] = (0, 0, inverse[2]) if found.is_limit else inverse
        return rates
