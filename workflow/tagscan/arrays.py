"""Array types, and flat arrays that stand for lists of lists."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Table = dict[str, Array]


def take(table: Mapping[str, Array], rows: Array | slice) -> Table:
    return {name: column[rows] for name, column in table.items()}


def concatenate(tables: Sequence[Mapping[str, Array]]) -> Table:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def offsets(counts: Array) -> Array:
    """Where each list starts in the flat array, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def owners(counts: Array) -> Array:
    """For each row of the flat array, the number of its list."""
    return np.repeat(np.arange(len(counts)), counts)
