"""The Poisson bootstrap by production event, with the same resamples wherever it is used."""

import numpy as np
from scipy import sparse

from tagscan import seeds
from tagscan.arrays import Array

UNITS = 2**14
"""Events are dealt at random into this many units, which are what is resampled. Sums of
independent events are independent too, so the errors are the same, and the cost is bounded."""
_FULL = 0.06  # candidates for each unit, from which a dense product beats a sparse one


def resampling_weights(seed: int, resamples: int) -> Array:
    """[unit, resample]. The first column is the sample itself."""
    weights = seeds.generator(seed, "bootstrap").poisson(1, (UNITS, resamples + 1)).astype("f4")
    weights[:, 0] = 1
    return weights


def units_of(groups: Array) -> Array:
    """A hash of the event's number alone, so that any two samples are paired."""
    mixed = groups.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> np.uint64(64 - UNITS.bit_length() + 1)).astype(np.int32)


def resampled_sums(bins: Array, count: int, units: Array, weights: Array, draws: Array) -> Array:
    """[bin, resample]: the weight in each bin, for the sample itself in full precision.

    A full bin is first summed by unit. That is fastest where the units are a narrow range.
    """
    sums = np.zeros((count, draws.shape[1]))
    if not len(bins):
        return sums
    own, first = np.bincount(bins, weights, minlength=count), int(units.min())
    draws, units = draws[first : units.max() + 1], units - first
    entries = np.bincount(bins, minlength=count)
    is_full = entries > len(draws) * _FULL
    full, thin = np.flatnonzero(is_full), np.flatnonzero(~is_full & (entries > 0))
    row = np.empty(count, np.int32)
    row[full], row[thin] = np.arange(len(full)), np.arange(len(thin))
    if len(full):
        start = np.where(is_full, row, len(full)) * len(draws)  # The last row takes all others.
        by_unit = np.bincount(start.take(bins) + units, weights, (len(full) + 1) * len(draws))
        sums[full] = by_unit.reshape(-1, len(draws))[: len(full)].astype("f4") @ draws
    if len(thin):
        rest = np.flatnonzero(~is_full.take(bins)) if len(full) else slice(None)
        entry = weights[rest].astype("f4"), (row.take(bins[rest]), units[rest])
        sums[thin] = sparse.csr_array(entry, shape=(len(thin), len(draws))) @ draws
    sums[:, 0] = own
    return sums
