"""Working points: the threshold for a signal efficiency, and the background that passes it.

A candidate passes if its score is at or above the threshold. Where several tie at the threshold,
all of them pass with the one probability that makes the signal efficiency exact.
"""

import numpy as np

from tagscan.arrays import Array


def thresholds(scores: Array, weights: Array, efficiencies: Array) -> Array:
    """The highest score at or above which each share of the weight lies."""
    order = np.argsort(-scores, kind="stable")
    # With negative weights the share may fall again; the first crossing counts.
    share = np.maximum.accumulate(np.cumsum(weights[order], dtype="f8")) / weights.sum(dtype="f8")
    rank = np.searchsorted(share, np.asarray(efficiencies) - 1e-12)
    return np.asarray(scores[order][np.minimum(rank, len(order) - 1)])


def bins_of(scores: Array, edges: Array) -> Array:
    """Number the stretches from the highest score down: above the top edge, at it, below it ...

    `edges` rise strictly, and give 2 len(edges) + 1 bins.
    """
    below = np.searchsorted(edges, scores)
    tied = edges[np.minimum(below, len(edges) - 1)] == scores
    return np.asarray(2 * (len(edges) - below) - tied)


def passing(signal: Array, background: Array, efficiencies: Array) -> Array:
    """The background's efficiency at each of the signal's, from their weights in `bins_of`.

    The inputs are [bin, resample], the result is [efficiency, resample].
    """
    signal, background = (_cumulative_share(weights) for weights in (signal, background))
    reached = np.maximum.accumulate(signal, axis=0)
    targets = np.asarray(efficiencies, float)[:, None]
    upper = np.stack(
        [np.searchsorted(column, targets[:, 0] - 1e-12) for column in reached.T], axis=1
    )
    (s0, s1), (b0, b1) = (
        [np.take_along_axis(curve, row, axis=0) for row in (upper - 1, upper)]
        for curve in (signal, background)
    )
    return np.asarray(b0 + np.clip((targets - s0) / (s1 - s0), 0, 1) * (b1 - b0))


def area(signal: Array, background: Array) -> Array:
    """The chance that a signal candidate outscores a background one; a tie counts half."""
    return np.asarray(
        np.trapezoid(_cumulative_share(signal), _cumulative_share(background), axis=0)
    )


def _cumulative_share(weights: Array) -> Array:
    total = np.cumsum(weights, axis=0, dtype="f8")
    return np.concatenate([np.zeros_like(total[:1]), total / total[-1]])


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
