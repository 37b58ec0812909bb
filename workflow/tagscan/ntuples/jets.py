"""From a table's rows, of jets or of events, to a row for each jet of the classes in use."""

import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tagscan.arrays import Array, Table
from tagscan.errors import UserError
from tagscan.ntuples.base import Chunk, Ntuple
from tagscan.ntuples.expressions import Expression, item_of, parse
from tagscan.ntuples.formats import opened
from tagscan.ntuples.layout import LIST_OPTIONS, Layout, blamed_on, label_key
from tagscan.ntuples.rows import Rows, item_at
from tagscan.ntuples.sentinel import Sentinels
from tagscan.ntuples.tally import Tally, scrambled

KINEMATICS = ("pt", "eta")
_ROWS_A_FILE = 10**12  # Without event numbers, a row's number is its place, after its file's.
_LABELS_LISTED = 1000


@dataclass(frozen=True)
class Wanted:
    """What is read beside the label, group, weight, pt and eta."""

    columns: Mapping[str, str] = field(default_factory=dict)  # expressions, by name
    lists: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of the layout's
    are_scores: bool = False  # whether the columns are scores, and not a tagger's inputs

    @classmethod
    def inputs(cls, features: Collection[str], lists: Mapping[str, Sequence[str]]) -> "Wanted":
        """What a tagger with these features and lists needs."""
        return cls({name: name for name in features if name not in KINEMATICS}, lists)


@dataclass(frozen=True)
class Jets:
    """The jets of one chunk of a file."""

    file: int
    known: Table  # label, group, weight, pt, eta, and the `event`'s row in its file
    columns: Table
    lists: dict[str, tuple[Array, Table]]  # each one's lengths, and its items in turn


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
    for chunk in table.chunks(reader.names, rows):
        yield reader.jets(chunk)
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

    def jets(self, chunk: Chunk) -> Jets:
        rows = Rows({n: item_at(chunk[c], i, n) for n, (c, i) in self.items.items()}, self.own)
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

    def _groups(self, rows: Rows, kept: Array | slice, event: Array) -> Array:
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
