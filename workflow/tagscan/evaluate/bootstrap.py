"""The Poisson bootstrap by production event, with the same resamples wherever it is used."""

import numpy as np
from scipy import sparse

from tagscan import seeds
from tagscan.arrays import Array

_UNITS = 2**14
"""Events are dealt at random into this many units, which are what is resampled. Sums of
independent events are independent too, so the errors are the same, and the cost is bounded."""


def resampling_weights(seed: int, resamples: int) -> Array:
    """[unit, resample]. The first column is the sample itself."""
    weights = seeds.generator(seed, "bootstrap").poisson(1, (_UNITS, resamples + 1)).astype("f4")
    weights[:, 0] = 1
    return weights


def units_of(groups: Array) -> Array:
    """A hash of the event's number alone, so that any two samples are paired."""
    mixed = groups.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> np.uint64(64 - _UNITS.bit_length() + 1)).astype(np.int32)


def resampled_sums(bins: Array, count: int, units: Array, weights: Array, draws: Array) -> Array:
    """[bin, resample]: the weight in each bin, for the sample itself in full precision."""
    by_unit = sparse.csr_array((weights.astype("f4"), (bins, units)), shape=(count, len(draws)))
    sums = np.asarray(by_unit @ draws, "f8")
    sums[:, 0] = np.bincount(bins, weights, minlength=count)
    return sums
