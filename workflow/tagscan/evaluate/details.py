"""Behind the headline numbers: efficiencies in bins of pT and eta, mistags and calibration.

Like histograms, these add up over chunks of the test sample.
"""

import numpy as np

from tagscan import dilution
from tagscan.arrays import Array, Table, bin_numbers
from tagscan.evaluate.bootstrap import resampled_sums
from tagscan.evaluate.estimates import rejection
from tagscan.evaluate.histograms import SIGNAL, Chunk, Histogram
from tagscan.evaluate.settings import Evaluation


class Mistags:
    """The share of a background that passes a cut, for each cause."""

    def __init__(self, background: str, cut: float, causes: dict[str, tuple[int, ...]]) -> None:
        self._background, self._cut, self._causes = background, cut, causes
        self._passed, self._total = np.zeros(len(causes)), 0.0

    def add(self, chunk: Chunk, scores: Array) -> None:
        """Count one chunk, given a score for each of its rows."""
        if not self._causes:
            return
        members = chunk.classes[self._background]
        passed = scores[members["row"]] >= self._cut
        cause, weight = members["cause"][passed], members["weight"][passed]
        self._passed += [weight[np.isin(cause, codes)].sum() for codes in self._causes.values()]
        self._total += members["weight"].sum()

    def found(self) -> Table:
        """The share that passes, [cause]."""
        return {"causes": self._passed / (self._total or 1)}


class Calibration:
    def __init__(self, histogram: Histogram) -> None:
        self._histogram, self._sums = histogram, np.zeros((2, dilution.R_BINS))

    def add(self, chunk: Chunk, qr: Array) -> None:
        """Count one chunk, given a qr for each of its rows."""
        for _, members, own in chunk.split(qr):
            bins, weight = dilution.bins_of(own) // 2, members["weight"]
            self._sums += [
                np.bincount(bins, w, dilution.R_BINS) for w in (weight, weight * abs(own))
            ]

    def found(self) -> Table:
        """Rows over the r bins: their share, mean r, 1 - 2w and its error; NaN in an empty one."""
        flavours = map(self._histogram.shares, (SIGNAL, *self._histogram.backgrounds))
        (shares, dilutions), (counts, sums) = dilution.shares_and_dilutions(*flavours), self._sums
        rows = [
            sums / np.where(counts > 0, counts, 1),
            dilutions[:, 0],
            dilutions[:, 1:].std(axis=1, ddof=1),
        ]
        return {"calibration": np.vstack([shares[:, 0], np.where(counts > 0, rows, np.nan)])}


class FixedCuts:
    """Each class's efficiency at falling thresholds, in bins of pT and |eta|. The outer bins take
    what lies beyond them."""

    def __init__(self, cuts: list[float], settings: Evaluation, draws: Array) -> None:
        self._cuts, self._settings, self._draws = cuts, settings, draws
        self._shape = (len(cuts) + 1, len(settings.pt_bins) - 1, len(settings.eta_bins) - 1)
        self._sums: Table = {}
        self._squares: Table = {}

    def add(self, chunk: Chunk, scores: Array) -> None:
        """Count one chunk, given a score for each of its rows."""
        count = int(np.prod(self._shape))
        for name, members, own in chunk.split(scores):
            places = (
                len(self._cuts) - bin_numbers(own, self._cuts),  # the number of cuts that it fails
                bin_numbers(members["pt"], self._settings.pt_bins[1:-1]),
                bin_numbers(abs(members["eta"]), self._settings.eta_bins[1:-1]),
            )
            cell = (places[0].astype(np.int16) * self._shape[1] + places[1]) * self._shape[2]
            cell, weight = (cell + places[2]).astype(np.intp), members["weight"]
            sums = resampled_sums(cell, count, members["unit"], weight, self._draws)
            squares = np.bincount(cell, weight**2, count).reshape(self._shape).sum(axis=0)
            self._sums[name] = self._sums.get(name, 0) + sums.reshape(*self._shape, -1)
            self._squares[name] = self._squares.get(name, 0) + squares

    def found(self) -> Table:
        """By CLASS/resampled: [cut, all pT and then each bin, resample]. By CLASS/cells:
        [cut, pT bin, eta bin]. An empty bin holds NaN."""
        found = {}
        for name, sums in self._sums.items():
            passed = np.cumsum(sums, axis=0)
            by_pt = passed.sum(axis=2)
            by_pt = np.concatenate([by_pt.sum(axis=1, keepdims=True), by_pt], axis=1)
            for key, own in (("resampled", by_pt), ("cells", passed[..., 0])):
                rates = own[:-1] / np.where(own[-1] > 0, own[-1], np.nan)
                found[f"{name}/{key}"] = rates.astype("f4")
        return found


class Kinematics(FixedCuts):
    """The same, with an interval in every bin."""

    def found(self) -> Table:
        """Also by CLASS/pt, /eta and /map: [cut, bin ..., (value, low, high)]."""
        found = super().found()
        for name, sums in self._sums.items():
            *passed, total = np.cumsum(sums, axis=0)
            for axis, summed in (("map", ()), ("pt", (1,)), ("eta", (0,))):
                whole = total.sum(axis=summed), self._squares[name].sum(axis=summed)
                rates = [_efficiencies(above.sum(axis=summed), *whole) for above in passed]
                found[f"{name}/{axis}"] = np.stack(rates)
        return found


def _efficiencies(above: Array, total: Array, squares: Array) -> Array:
    found = np.full((*squares.shape, 3), np.nan)
    for cell in zip(*np.nonzero(total[..., 0] > 0), strict=True):
        filled = total[cell] > 0
        rates = above[cell][filled] / total[cell][filled]
        mostly = rates[0] > 0.5  # The interval is for the rarer outcome.
        one_over = rejection(1 - rates if mostly else rates, total[cell][0] ** 2 / squares[cell])
        inverse = (one_over.value, one_over.high, one_over.low)
        rare = np.array((0, 0, 1 / one_over.low)) if one_over.is_limit else np.reciprocal(inverse)
        found[cell] = 1 - rare[[0, 2, 1]] if mostly else rare
    return found
