"""Join a sample's parts as they are read, so that a training never holds its candidates twice."""

import mmap
from collections.abc import Iterable

import numpy as np

from tagscan.arrays import Array, Awkward
from tagscan.data.lists import flat, lengths, lists, records


class _Column:
    """It grows in pages of its own. Those that it outgrows go back to the system, as the heap's
    would not, and those that it has not filled take no memory."""

    def __init__(self) -> None:
        self._room: Array = np.empty(0, bool)
        self.values = self._room

    def extend(self, values: Array) -> None:
        kind, start = np.result_type(self._room, values), len(self.values)
        if kind != self._room.dtype or start + len(values) > len(self._room):
            size = 2 * (start + len(values) + 1) * kind.itemsize
            self._room = np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), kind)
            self._room[:start] = self.values
        self.values = self._room[: start + len(values)]
        self.values[start:] = values


def joined(parts: Iterable[Awkward]) -> Awkward:
    """All candidates of these parts, whose fields are numbers or lists of records of numbers."""
    own: dict[str, _Column] = {}  # for a list, its lengths
    items: dict[str, dict[str, _Column]] = {}
    for part in parts:
        for name in part.fields:
            field = part[name]
            own.setdefault(name, _Column()).extend(
                lengths(field) if field.fields else np.asarray(field)
            )
            for key in field.fields:
                items.setdefault(name, {}).setdefault(key, _Column()).extend(flat(field[key]))
    found = {name: column.values for name, column in own.items()}
    for name, columns in items.items():
        found[name] = lists(records({k: c.values for k, c in columns.items()}), found[name])
    return records(found)
