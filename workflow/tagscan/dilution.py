"""Flavour tagging of neutral B mesons: the calibrated output qr, and its effective efficiency."""

import numpy as np

from tagscan.arrays import Array

R_EDGES = np.array([0, 0.1, 0.25, 0.45, 0.6, 0.725, 0.875, 1])
R_BINS = len(R_EDGES) - 1


def fit_calibration(scores: Array, is_signal: Array, weights: Array) -> Array:
    """Rows of rising scores, and of the mean flavour, +1 or -1, at each: it only rises or falls.

    Both flavours count alike, however many of each there are.
    """
    from scipy.optimize import isotonic_regression

    weights = weights / np.bincount(is_signal, weights)[is_signal.astype(int)]
    # With more knots, their errors would rival their distances and make the slope ragged.
    knots = max(round(len(scores) ** (1 / 3) / 2), 2)
    edges = np.quantile(scores, np.arange(1, knots) / knots)
    bins = np.unique(np.searchsorted(edges, scores), return_inverse=True)[1]
    total = np.bincount(bins, weights)
    score, flavour = (np.bincount(bins, weights * x) / total for x in (scores, 2.0 * is_signal - 1))
    fits = (isotonic_regression(flavour, weights=total, increasing=way) for way in (True, False))
    # One knot for each run of equal flavour, so that no two scores between knots tie.
    starts = max(fits, key=lambda fit: total @ fit.x**2).blocks[:-1]
    sums = np.add.reduceat(np.array([score, flavour]) * total, starts, axis=1)
    return np.asarray(sums / np.add.reduceat(total, starts))


def calibrated(scores: Array, calibration: Array) -> Array:
    """Each score as qr, in [-1, 1]."""
    return np.asarray(np.interp(scores, calibration[0], calibration[1]), "f4")


def bins_of(qr: Array) -> Array:
    """Twice the number of the bin in r = |qr|, plus one for a tag as signal."""
    return np.asarray(2 * np.searchsorted(R_EDGES[1:-1], np.abs(qr), side="right") + (qr > 0))


def shares_and_dilutions(signal: Array, background: Array) -> tuple[Array, Array]:
    """Each r bin's share and its 1 - 2w, from the two flavours' weights in `bins_of`."""
    signal, background = signal / signal.sum(axis=0), background / background.sum(axis=0)
    right, wrong = (signal[1::2] + background[::2]) / 2, (signal[::2] + background[1::2]) / 2
    share = right + wrong
    return share, (right - wrong) / np.where(share > 0, share, 1)


def effective_efficiency(signal: Array, background: Array) -> Array:
    """The sum over r bins of eps (1 - 2w)^2."""
    share, dilution = shares_and_dilutions(signal, background)
    return np.asarray((share * dilution**2).sum(axis=0))
