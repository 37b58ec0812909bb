"""From a table's rows, of jets or of events, to a row for each jet of the classes in use."""

import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tagscan.arrays import Array, Awkward, Table, offsets, owners
from tagscan.errors import UserError
from tagscan.ntuples.base import Ntuple, Stretch
from tagscan.ntuples.expressions import Expression, item_of, parse
from tagscan.ntuples.formats import opened
from tagscan.ntuples.layout import LIST_OPTIONS, Layout, blamed_on, label_key
from tagscan.ntuples.sentinel import Sentinels

_ROWS_A_FILE = 10**12  # Without event numbers, a row's number is its place, after its file's.
_LABELS_LISTED = 1000
_MARKS = 1000


@dataclass(frozen=True)
class Wanted:
    """What is read beside the label, group, weight, pt and eta."""

    columns: Mapping[str, str] = field(default_factory=dict)  # expressions, by name
    lists: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of the layout's
    are_scores: bool = False  # whether the columns are scores, and not a tagger's inputs


@dataclass(frozen=True)
class Jets:
    """The jets of one stretch of a file."""

    file: int
    known: Table  # label, group, weight, pt, eta, and the `event`'s row in its file
    columns: Table
    lists: dict[str, tuple[Array, Table]]  # each one's lengths, and its items in turn


@dataclass
class Tally:
    """What a reading found, and what it left out."""

    rows: list[int] = field(default_factory=list)  # of each file
    jets: Counter[int] = field(default_factory=Counter)  # by label
    outside: Counter[str] = field(default_factory=Counter)  # the classes, by label
    unselected: int = 0
    negative: int = 0  # weights
    marks: Array = field(default_factory=lambda: np.empty(0, "u8"))  # the events' lowest hashes

    def add(self, known: Table) -> None:
        """Count the jets that were kept."""
        hashes = scrambled(known["group"])
        if len(self.marks) == _MARKS:
            hashes = hashes[hashes < self.marks[-1]]
        self.marks = distinct(np.concatenate([self.marks, hashes]))[:_MARKS].copy()
        self.negative += int(np.count_nonzero(known["weight"] < 0))

    def dump(self) -> dict[str, Any]:
        """Itself as JSON can hold it."""
        return vars(self) | {"jets": list(self.jets.items()), "marks": self.marks.tolist()}

    @classmethod
    def of(cls, dump: dict[str, Any]) -> "Tally":
        """The tally that was dumped."""
        dump = dump | {name: Counter(dict(dump[name])) for name in ("jets", "outside")}
        return cls(**(dump | {"marks": np.array(dump["marks"], "u8")}))  # type: ignore[arg-type]

    def share_in(self, other: "Tally") -> float:
        """About what share of its events the other has too."""
        full = [own.marks[-1] for own in (self, other) if len(own.marks) == _MARKS]
        marks = self.marks[self.marks <= min(full)] if full else self.marks
        return float(np.isin(marks, other.marks).mean()) if len(marks) else 0.0


def distinct(numbers: Array) -> Array:
    """Each number once, in rising order. Sorting is ten times faster than `np.unique`'s hashing."""
    ordered = np.sort(numbers)
    return ordered[np.r_[True, ordered[1:] != ordered[:-1]]] if len(ordered) else ordered


def scrambled(numbers: Array, seed: int = 0) -> Array:
    """Whole numbers as well-mixed ones of 64 bits, by the last step of SplitMix64."""
    mixed = numbers.astype("u8") + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return np.asarray(mixed ^ mixed >> np.uint64(31))


def read_jets(
    layout: Layout, wanted: Wanted, rows: int, tally: Tally, files: Collection[int] | None = None
) -> Iterator[Jets]:
    """The jets of a layout's files, or of those at these places, from so many rows at a time."""
    for place in range(len(layout.files)) if files is None else files:
        with opened(Path(layout.files[place]), layout.tree) as table:
            yield from jets_in(table, layout, wanted, rows, tally, place)


def jets_in(
    table: Ntuple, layout: Layout, wanted: Wanted, rows: int, tally: Tally, place: int = 0
) -> Iterator[Jets]:
    """Likewise those of one open table, which is at this place among the files."""
    reader = _Reader(layout, wanted, table, place, tally)
    for stretch in table.stretches(reader.names, rows):
        yield reader.jets(stretch)
    tally.rows.append(reader.done)


def require_columns(layout: Layout, wanted: Wanted) -> None:
    """Raise a KeyFault unless every file has the columns, before any is read."""
    for name in layout.files:
        with blamed_on("files"), opened(Path(name), layout.tree) as table:
            _Reader(layout, wanted, table, 0, Tally())


class _Reader:
    def __init__(
        self, layout: Layout, wanted: Wanted, table: Ntuple, place: int, tally: Tally
    ) -> None:
        self.layout, self.place, self.tally, self.done = layout, place, tally, 0
        self.own, self.sentinels = layout.formulas(table), Sentinels(wanted.are_scores)
        defined = {name: self.own[f"define.{name}"] for name in layout.define}
        self.columns: dict[str, Expression] = {}
        for name, text in wanted.columns.items():
            with blamed_on("columns", table.path):
                self.columns[name] = parse(text, table.names, defined)
        self.lists = {
            name: {
                key: self.own[f"lists.{name}.{key}"]
                for key in (*columns, *(k for k in LIST_OPTIONS if k in layout.lists[name]))
            }
            for name, columns in wanted.lists.items()
        }
        used = [own for key, own in self.own.items() if not key.startswith(("define.", "lists."))]
        used += [*self.columns.values(), *(e for own in self.lists.values() for e in own.values())]
        self.items = {
            name: (name, None) if name in table.names else item_of(name)
            for expression in used
            for name in expression.names
        }
        self.names = sorted({column for column, _ in self.items.values()})
        if not self.own["label"].names:
            raise UserError(f"the label '{layout.label}' names no column")

    def jets(self, stretch: Stretch) -> Jets:
        rows = _Rows({n: _item(stretch[c], i, n) for n, (c, i) in self.items.items()}, self.own)
        event = rows.spread(np.arange(self.done, self.done + rows.count))
        self.done += rows.count
        selected = rows.numbers(self.own["select"]) if "select" in self.own else np.array(True)
        selected = selected if selected.dtype == bool else np.nan_to_num(selected) != 0
        label, in_classes = self._labels(rows.values(self.own["label"]), selected)
        self.tally.unselected += int(np.count_nonzero(~selected))
        kept = slice(None) if in_classes.all() else np.flatnonzero(in_classes)
        known = {"label": label[kept], "event": event[kept]}
        for key, default, kind in (("weight", 1, "f8"), ("pt", 0, "f4"), ("eta", 0, "f4")):
            values = rows.numbers(self.own[key])[kept] if key in self.own else default
            known[key] = np.full(len(known["label"]), values, kind)
        self._require_finite(known["weight"], "weight", known["event"])
        known["group"] = self._groups(rows, kept, known["event"])
        self.tally.add(known)
        columns = {
            name: rows.scores(own, self.sentinels)[kept] for name, own in self.columns.items()
        }
        lists = {name: rows.items(own, in_classes) for name, own in self.lists.items()}
        return Jets(self.place, known, columns, lists)

    def _labels(self, values: Array, selected: Array) -> tuple[Array, Array]:
        """Each jet's number of its class, and whether it has one and is selected."""
        label, found, words = np.zeros(len(values), "i4"), np.zeros(len(values), bool), None
        if values.dtype.kind in "USO":
            words, values = np.unique(values.astype(str), return_inverse=True)
        for name, number in self.layout.labels.items():
            keys = list(map(label_key, self.layout.classes[name]))
            if words is not None:  # A class's name is a label of it too.
                keys = [
                    n for n, word in enumerate(words) if label_key(word) in (*keys, name.lower())
                ]
            members = np.zeros(len(values), bool)
            for key in (key for key in keys if not isinstance(key, str)):
                members |= values == key
            members &= selected & ~found
            label += members * np.int32(number)
            found |= members
            self.tally.jets[number] += int(np.count_nonzero(members))
        others, counts = np.unique(values[selected & ~found], return_counts=True)
        for other, count in zip(others.tolist(), counts.tolist(), strict=True):
            shown = f"{other:g}" if words is None else str(words[other]) or "empty"
            listed = shown in self.tally.outside or len(self.tally.outside) < _LABELS_LISTED
            self.tally.outside[shown if listed else "others"] += count
        return label, found

    def _groups(self, rows: "_Rows", kept: Array | slice, event: Array) -> Array:
        """An event's number alone, whatever its file: so its jets stay together even across
        files, and a varied file finds it. Other events of that number merely go with it."""
        group = None
        for key in (key for key in self.own if key.startswith("group.")):
            values = rows.values(self.own[key])[kept]
            if values.dtype.kind in "USO":
                words, which = np.unique(values.astype(str), return_inverse=True)
                values = np.array([zlib.crc32(word.encode()) for word in words], "i8")[which]
            elif values.dtype.kind == "f":
                self._require_finite(values := values.astype("f8"), key, event)
                values = np.where(values % 1 == 0, values.astype("i8"), values.view("i8"))
            values = values.astype("i8")
            group = values if group is None else scrambled(group).view("i8") + values
        return (self.place + 1) * _ROWS_A_FILE + event if group is None else group

    def _require_finite(self, values: Array, key: str, event: Array) -> None:
        if not (finite := np.isfinite(values)).all():
            row, value = event[finite.argmin()] + 1, values[finite.argmin()]
            raise UserError(
                f"the {key.partition('.')[0]} '{self.own[key].text}' is {value} in row {row} "
                "of the table. Mend it, or leave such rows out with a selection."
            )


def _item(values: Awkward, place: int | None, name: str) -> Awkward:
    """One place of the innermost lists; NaN where they are shorter."""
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


class _Rows:
    """A stretch by jet. Its rows are events if the label is a list."""

    def __init__(self, columns: Stretch, own: Mapping[str, Expression]) -> None:
        self._columns, self.count = columns, len(next(iter(columns.values())))
        nested = sorted(name for name in own["label"].names if columns[name].ndim > 1)
        self._counts = _unlisted(columns[nested[0]])[0] if nested else None
        self._jets = self.count if self._counts is None else int(self._counts.sum())
        self._flat: dict[str, Awkward] = {}

    def spread(self, values: Array) -> Array:
        return values if self._counts is None else np.repeat(values, self._counts)

    def values(self, expression: Expression) -> Array:
        columns = {name: self._by_jet(name) for name in expression.names}
        for name in (name for name, column in columns.items() if column.ndim > 1):
            raise UserError(
                f"the column '{name}' holds a list for each jet. Take one item, as in {name}[0], "
                "or name it in source.lists."
            )
        return expression(columns, self._jets)

    def numbers(self, expression: Expression) -> Array:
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
