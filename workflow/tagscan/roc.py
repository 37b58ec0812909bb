"""Working points: the threshold for a signal efficiency, and the background that passes it.

A candidate passes if its score is at or above the threshold. Where several tie at the threshold,
all of them pass with the one probability that makes the signal efficiency exact.
"""

import numpy as np

from tagscan.arrays import Array

_SLOPE_WIDTHS = 3.0  # The slope is taken over this many errors of the efficiency on either side.
_CELLS = 2**15
_WIDE = 150  # columns, from which adding row by row beats cumsum's walk down each column


def thresholds(scores: Array, weights: Array, efficiencies: Array) -> Array:
    """The highest score at or above which each share of the weight lies."""
    order = _falling(scores)
    # With negative weights the share may fall again; the first crossing counts.
    share = np.maximum.accumulate(np.cumsum(weights[order], dtype="f8")) / weights.sum(dtype="f8")
    rank = np.searchsorted(share, np.asarray(efficiencies) - 1e-12)
    return np.asarray(scores[order[np.minimum(rank, len(order) - 1)]])


def _falling(scores: Array) -> Array:
    """The stable order from the highest score down.

    A single-precision score and its row fit in one integer, and those sort ten times as fast.
    """
    if scores.dtype != "f4":
        return np.argsort(-scores, kind="stable")
    bits = (np.float32(0) - scores).view("i4")
    keys = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype("i8") << 32 | np.arange(len(scores))
    keys.sort()
    return np.asarray(keys & 0xFFFFFFFF)


def bins_of(scores: Array, edges: Array) -> Array:
    """Number the bins from the highest score down: above the top edge, at it, below it ...

    `edges` rise strictly, and give 2 len(edges) + 1 bins.
    """
    if len(scores) < 2 * _CELLS or not np.isfinite(edges).all():
        return _searched(scores, edges)
    # A grid of even cells is far faster than a search, and settles all cells without an edge.
    low, high = np.clip(np.quantile(edges, [0.02, 0.98]), -1e30, 1e30)
    low, scale = 2 * low - high, _CELLS / max(3 * float(high - low), 1e-30)

    def cells(values: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            places = (values - np.float32(low)) * np.float32(scale)
        return np.asarray(places.clip(0, _CELLS - 1).astype(np.int32))

    common = np.promote_types(scores.dtype, edges.dtype)
    held = np.bincount(cells(edges.astype(common)), minlength=_CELLS)
    grid = np.where(held, -1, 2 * (len(edges) - np.cumsum(held))).astype(np.int32)
    bins = grid.take(cells(scores.astype(common, copy=False))).astype(np.intp)
    unsettled = np.flatnonzero(bins < 0)
    bins[unsettled] = _searched(scores[unsettled], edges)
    return bins


def _searched(scores: Array, edges: Array) -> Array:
    below = np.searchsorted(edges, scores)
    tied = edges[np.minimum(below, len(edges) - 1)] == scores
    return np.asarray(2 * (len(edges) - below) - tied)


class Curve:
    """The ROC curve from two classes' weights in `bins_of`, each [bin, resample].

    The first column is the sample itself.
    """

    def __init__(self, signal: Array, background: Array) -> None:
        self._signal, self._background = _cumulative_share(signal), _cumulative_share(background)

    def passing(self, efficiencies: Array) -> Array:
        """[efficiency, resample]: the background's efficiency at each of the signal's.

        A resample's threshold moves along the local slope of the sample's curve: following every
        step of it would count its roughness twice, and make paired errors too wide. Only where
        ties make the steps real is the curve itself followed.
        """
        signal, background = self._signal, self._background
        row, part = self._locate(np.asarray(efficiencies, float))
        tagged, mistagged = (
            c[row - 1] + part[:, None] * (c[row] - c[row - 1]) for c in (signal, background)
        )
        centre, shift = tagged[:, :1], tagged[:, :1] - tagged
        error = np.sqrt(np.mean(shift**2, axis=1, keepdims=True)) + 1e-9
        low, high = (np.clip(centre + side * _SLOPE_WIDTHS * error, 0, 1) for side in (-1, 1))
        change = shift * (self._at(high) - self._at(low)) / (high - low)
        tied = np.flatnonzero((signal[row, :1] - signal[row - 1, :1]) > error)
        change[tied] = self._at(centre[tied] + shift[tied]) - mistagged[tied, :1]
        return np.asarray(mistagged + change)

    def area(self) -> Array:
        """The chance that a signal candidate outscores a background one; a tie counts half."""
        heights, widths = self._signal[1:] + self._signal[:-1], np.diff(self._background, axis=0)
        heights *= widths
        return np.asarray(heights.sum(axis=0) / 2)

    def _locate(self, targets: Array) -> tuple[Array, Array]:
        """The row that completes each share of the sample's signal, and how much of it passes."""
        signal = self._signal[:, 0]
        row = np.searchsorted(np.maximum.accumulate(signal), np.clip(targets, 2e-12, 1) - 1e-12)
        return row, np.clip((targets - signal[row - 1]) / np.diff(signal)[row - 1], 0, 1)

    def _at(self, targets: Array) -> Array:
        (row, part), background = self._locate(targets), self._background[:, 0]
        return np.asarray(background[row - 1] + part * np.diff(background)[row - 1])


def passing(signal: Array, background: Array, efficiencies: Array) -> Array:
    """`Curve.passing`, for a curve that is asked only once."""
    return Curve(signal, background).passing(efficiencies)


def _cumulative_share(weights: Array) -> Array:
    total = np.zeros((len(weights) + 1, *weights.shape[1:]))
    if total[0].size < _WIDE:
        np.cumsum(weights, axis=0, out=total[1:])
    else:
        for before, own, after in zip(total, weights, total[1:], strict=False):
            np.add(before, own, after)
    total /= total[-1].copy()
    return total


def background_efficiency(
    scores: Array, weights: Array, signal: Array, background: Array, efficiencies: Array
) -> Array:
    """`signal` and `background` are masks."""
    edges = np.unique(thresholds(scores[signal], weights[signal], efficiencies))
    bins = bins_of(scores, edges)
    counts = (
        np.bincount(bins[mask], weights[mask], minlength=2 * len(edges) + 1)[:, None]
        for mask in (signal, background)
    )
    return passing(next(counts), next(counts), efficiencies)[:, 0]


def purity(efficiency: Array | float, rejection: Array | float, signal_share: float) -> Array:
    """Of the tagged sample, where the signal is this share of all candidates."""
    tagged = signal_share * np.asarray(efficiency)
    return np.asarray(tagged / (tagged + (1 - signal_share) / np.asarray(rejection)))
