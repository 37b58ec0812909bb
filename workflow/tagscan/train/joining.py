"""Join a sample's parts as they are read, so that a training never holds its candidates twice."""

from collections.abc import Iterable

import numpy as np

from tagscan.arrays import Array, Awkward
from tagscan.data.lists import flat, lengths, lists, records


class _Column:
    """A large bytearray grows in place, where joining arrays would need room for a copy."""

    def __init__(self) -> None:
        self._bytes, self._type = bytearray(), np.dtype(bool)

    def extend(self, values: Array) -> None:
        if (common := np.result_type(self._type, values)) != self._type:
            self._bytes, self._type = bytearray(self.values.astype(common).data), common
        self._bytes += np.ascontiguousarray(values, common).tobytes()

    @property
    def values(self) -> Array:
        return np.frombuffer(self._bytes, self._type)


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
