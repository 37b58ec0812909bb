"""One number from each list. An empty one gives zero."""

import awkward as ak
import numpy as np

from tagscan.arrays import Awkward


def summed(values: Awkward) -> Awkward:
    """The sum."""
    return ak.sum(values, axis=1)


def share(part: Awkward, whole: Awkward) -> Awkward:
    """The sum of `part` over that of `whole`."""
    total = np.asarray(summed(whole))
    return summed(part) / np.where(total > 0, total, 1)


def largest(values: Awkward) -> Awkward:
    """The largest value."""
    return ak.fill_none(ak.max(values, axis=1), 0)


def ranked(values: Awkward, count: int) -> Awkward:
    """[rank][list]: the `count` largest values."""
    falling = ak.pad_none(ak.sort(values, ascending=False), count, clip=True)
    return np.asarray(ak.fill_none(falling, 0)).T


def at_largest(key: Awkward, values: Awkward) -> Awkward:
    """The value of the item with the largest key."""
    return ak.fill_none(ak.firsts(values[ak.argmax(key, axis=1, keepdims=True)]), 0)
