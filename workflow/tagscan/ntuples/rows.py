"""Evaluate expressions for each jet, in a table whose rows are jets or whole events."""

from collections.abc import Mapping, Sequence

import numpy as np

from tagscan.arrays import Array, Awkward, Table, offsets, owners
from tagscan.errors import UserError
from tagscan.ntuples.base import Chunk
from tagscan.ntuples.expressions import Expression
from tagscan.ntuples.sentinel import Sentinels


def item_at(values: Awkward, place: int | None, name: str) -> Awkward:
    """The item at one place of a column's innermost lists, or NaN. None takes the column whole."""
    if place is None:
        return values
    if values.ndim == 1:
        raise UserError(f"'{name}' asks for an item, but that column holds no lists")
    import awkward as ak

    from tagscan.ntuples.root import plain

    return plain(ak.pad_none(values, place + 1, axis=-1)[..., place])


def _unlisted(values: Awkward) -> tuple[Array, Awkward]:
    """The lengths of lists, and their items in turn."""
    import awkward as ak

    items = ak.flatten(values)
    return np.asarray(ak.num(values)), ak.to_numpy(items) if items.ndim == 1 else items


class Rows:
    """Some rows of a table, seen jet by jet. The rows are events if the label is a list."""

    def __init__(self, columns: Chunk, own: Mapping[str, Expression]) -> None:
        self._columns, self.count = columns, len(next(iter(columns.values())))
        nested = sorted(name for name in own["label"].names if columns[name].ndim > 1)
        self._counts = _unlisted(columns[nested[0]])[0] if nested else None
        self._jets = self.count if self._counts is None else int(self._counts.sum())
        self._flat: dict[str, Awkward] = {}

    def spread(self, values: Array) -> Array:
        """From a value for each row to one for each jet."""
        return values if self._counts is None else np.repeat(values, self._counts)

    def values(self, expression: Expression) -> Array:
        """An expression's value for each jet: a number or a text."""
        columns = {name: self._by_jet(name) for name in expression.names}
        for name in (name for name, column in columns.items() if column.ndim > 1):
            raise UserError(
                f"the column '{name}' holds a list for each jet. Take one item, as in {name}[0], "
                "or name it in source.lists."
            )
        return expression(columns, self._jets)

    def numbers(self, expression: Expression) -> Array:
        """Likewise, where only a number will do."""
        return _numeric(self.values(expression), expression)

    def scores(self, expression: Expression, sentinels: Sentinels) -> Array:
        """A formula computes nothing from a -1 that means no value, unless it tests for it."""
        values = self.numbers(expression)
        if not expression.computes:
            return values
        given = {name: self._by_jet(name) for name in expression.names}
        masked = {n: sentinels.masked(n, given[n]) for n in given.keys() - expression.guarded}
        if all(column is given[name] for name, column in masked.items()):
            return values
        return expression(given | masked, self._jets)

    def _by_jet(self, name: str) -> Awkward:
        if name not in self._flat:
            column = self._columns[name]
            if column.ndim == 1:
                column = self.spread(column)
            elif self._counts is not None:
                counts, column = _unlisted(column)
                if not np.array_equal(counts, self._counts):
                    raise UserError(
                        f"the lists of '{name}' are not as long as the label's, so they are not of "
                        "the same jets"
                    )
            self._flat[name] = column
        return self._flat[name]

    def items(self, own: Mapping[str, Expression], kept: Array) -> tuple[Array, Table]:
        """A list's lengths and items, for the jets that are kept."""
        names = sorted({name for expression in own.values() for name in expression.names})
        owner, columns = self._pointed(own["jet"], names) if "jet" in own else self._nested(names)
        # Whatever else a list's expressions name belongs to the jet, or to the event.
        columns |= {name: self._by_jet(name)[owner] for name in names if name not in columns}
        found = {key: _numeric(e(columns, len(owner)), e) for key, e in own.items() if key != "jet"}
        rows = np.flatnonzero(kept[owner] & (np.nan_to_num(found.pop("select", True)) != 0))
        counts = np.bincount(owner[rows], minlength=self._jets)[kept]
        return counts, {key: values[rows] for key, values in found.items()}

    def _nested(self, names: Sequence[str]) -> tuple[Array, Table]:
        """Each item's jet, and the columns that have a list for each jet."""
        unlisted = {n: _unlisted(c) for n in names if (c := self._by_jet(n)).ndim > 1}
        if not unlisted:
            raise UserError(f"none of {', '.join(names)} holds a list for each jet")
        first, (counts, _) = next(iter(unlisted.items()))
        for name, (others, items) in unlisted.items():
            if items.ndim > 1 or not np.array_equal(others, counts):
                raise UserError(f"the lists of '{first}' and '{name}' differ in length")
        return owners(counts), {name: items for name, (_, items) in unlisted.items()}

    def _pointed(self, jet: Expression, names: Sequence[str]) -> tuple[Array, Table]:
        """Likewise from lists of the event, whose items give their jet's place in it."""
        unlisted = {n: _unlisted(c) for n in names if (c := self._columns[n]).ndim == 2}
        if self._counts is None or not jet.names or not jet.names <= unlisted.keys():
            raise UserError(f"`jet: {jet.text}` needs a row for each event, with a list of items")
        counts = unlisted[min(jet.names)][0]
        columns = {n: items for n, (own, items) in unlisted.items() if np.array_equal(own, counts)}
        event, place = (
            owners(counts),
            np.nan_to_num(jet(columns, counts.sum()), nan=-1).astype("i8"),
        )
        rows = np.flatnonzero((place >= 0) & (place < self._counts[event]))
        owner = (offsets(self._counts)[event] + place)[rows]
        order = np.argsort(owner, kind="stable")
        return owner[order], {name: items[rows[order]] for name, items in columns.items()}


def _numeric(values: Array, expression: Expression) -> Array:
    if len(values) and values.dtype.kind not in "biuf":
        raise UserError(f"'{expression.text}' holds text, such as '{values[0]}', and not numbers")
    return values
