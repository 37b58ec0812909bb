"""NumPy types, tables of flat columns, and the indices of lists within them."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Table = dict[str, Array]
Awkward: TypeAlias = Any
"""An awkward array. The library has no types to check."""


def take(table: Mapping[str, Array], rows: Array | slice) -> Table:
    """These rows of every column."""
    if isinstance(rows, np.ndarray) and rows.dtype == bool:  # Numbers pick rows faster than a mask.
        rows = np.flatnonzero(rows)
    return {name: values[rows] for name, values in table.items()}


def concatenate(tables: Sequence[Mapping[str, Array]]) -> Table:
    """The rows of all tables in turn, in the columns of the first."""
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def offsets(counts: Array) -> Array:
    """Where each list starts in the flat array, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def owners(counts: Array) -> Array:
    """For each row of the flat array, the number of its list."""
    return np.repeat(np.arange(len(counts)), counts)


def rows_of(first: Array, counts: Array) -> Array:
    """The rows of the flat array that make up lists with these starts and lengths."""
    ends = np.cumsum(counts)
    return np.asarray(np.arange(counts.sum()) + np.repeat(first - (ends - counts), counts))


def pairs(events: Array, members: Array) -> tuple[Array, Array]:
    """Row numbers that pair each of `events` with each of the sorted `members` equal to it."""
    first = np.searchsorted(members, events)
    counts = np.searchsorted(members, events, side="right") - first
    return owners(counts), rows_of(first, counts)


def column(array: Awkward, name: str) -> Array:
    """One field of flat records. Where it is held as it is, awkward's slow indexing is spared."""
    layout = getattr(array, "layout", None)
    if layout is not None and layout.is_record and (field := layout.content(name)).is_numpy:
        return np.asarray(field.data)
    return np.asarray(array[name])


def matrix(array: Awkward, names: Sequence[str]) -> Array:
    """These fields of flat records, as [record, field] in single precision."""
    return np.stack([column(array, name) for name in names], axis=1, dtype="f4")


def bin_numbers(values: Array, inner_edges: Sequence[float]) -> Array:
    """How many of a few edges each value reaches. Comparing with each is faster than a search."""
    found = np.zeros(len(values), np.int8)
    for edge in inner_edges:
        found += (values >= np.float64(edge)).view(np.int8)
    return found


def ratio_or_zero(above: Array, below: Array) -> Array:
    """One array over the other, and zero where that is zero."""
    return np.asarray(above / np.where(below, below, np.inf))
