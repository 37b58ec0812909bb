"""One number from each list. An empty one gives zero."""

import awkward as ak
import numpy as np

from tagscan.arrays import Array, Awkward, offsets
from tagscan.data.lists import flat, lengths
from tagscan.physics.compiled import kernel


def summed(values: Awkward) -> Array:
    """The sum."""
    return np.asarray(ak.sum(values, axis=1))


def share(part: Awkward, whole: Awkward) -> Array:
    """The sum of `part` over that of `whole`."""
    total = summed(whole)
    return np.asarray(summed(part) / np.where(total > 0, total, 1))


def largest(values: Awkward) -> Array:
    """The largest value."""
    return at_largest(values, values)


def ranked(values: Awkward, count: int) -> Array:
    """[rank][list]: the `count` largest values."""
    return _at_ranks(values, values, count)


def at_largest(key: Awkward, values: Awkward) -> Array:
    """The value of the item with the largest key."""
    return np.asarray(_at_ranks(key, values, 1)[0])


def _at_ranks(key: Awkward, values: Awkward, count: int) -> Array:
    keys = np.ascontiguousarray(flat(key), "f8")
    rows = _largest_rows(keys, offsets(lengths(key)), count)
    return np.asarray(np.append(keys if values is key else flat(values), 0)[rows])


@kernel
def _largest_rows(keys: Array, first: Array, count: int) -> Array:
    """[rank, list]: the rows of each list's largest keys, or -1. Of equal ones the first leads."""
    rows = np.full((count, len(first) - 1), -1)
    for k in range(len(first) - 1):
        for i in range(first[k], first[k + 1]):
            rank = min(count, i - first[k])
            while rank and keys[i] > keys[rows[rank - 1, k]]:
                if rank < count:
                    rows[rank, k] = rows[rank - 1, k]
                rank -= 1
            if rank < count:
                rows[rank, k] = i
    return rows
