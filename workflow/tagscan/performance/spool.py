"""A test sample that is read once from a user's files, and then waits on disk, chunk by chunk."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tagscan import roc
from tagscan.arrays import Array, Table, concatenate, offsets
from tagscan.evaluate.bootstrap import UNITS, units_of
from tagscan.evaluate.histograms import Chunk
from tagscan.ntuples.tally import distinct
from tagscan.train.model import SHARES

_CHUNK = 1_000_000  # jets
_RANGES = 256  # of the bootstrap's units, of which a chunk takes some whole ones


class Spool:
    """Jets are written in the order of their class and unit, and read back by ranges of units.

    So a chunk holds whole events of few units, which makes resampling them several times faster.
    """

    def __init__(self, folder: Path, labels: Iterable[int]) -> None:
        folder.mkdir()
        self._folder, self._labels = folder, list(labels)
        self._waiting: list[Table] = []
        self._starts: list[Array] = []  # in each file, of each class's ranges in turn
        self._keys: list[Hashable] = []
        self._types: dict[str, np.dtype[Any]] = {}  # by file
        self._chunks: dict[int, tuple[int, int]] = {}  # their ranges, by their first row

    def add(self, file: int, known: Table, scores: Mapping[Hashable, Array]) -> None:
        """Take some jets of a user's file, with their columns of scores."""
        self._keys = list(scores)
        own = {"unit": units_of(known["group"]), "event": known["group"] ^ file << 44}
        self._waiting.append(known | own | {str(n): c for n, c in enumerate(scores.values())})
        if sum(len(part["label"]) for part in self._waiting) >= _CHUNK:
            self._flush()

    def _flush(self) -> None:
        columns, self._waiting = concatenate(self._waiting), []
        place = (columns["unit"] // (UNITS // _RANGES)).astype("i2")
        for number, label in enumerate(self._labels):
            place += (columns["label"] == label) * np.int16(number * _RANGES)
        order = np.argsort(place, kind="stable")
        for name in columns.keys() - {"label", "group"}:
            self._types[file := f"{len(self._starts)}_{name}"] = columns[name].dtype
            columns.pop(name).take(order).tofile(self._folder / file)
        self._starts.append(offsets(np.bincount(place, minlength=len(self._labels) * _RANGES)))

    def finish(self) -> int:
        """Write what is left. Returns the number of events."""
        if self._waiting:
            self._flush()
        sizes = np.diff(self._starts or [np.zeros(1, int)]).reshape(-1, _RANGES).sum(axis=0)
        ends = offsets(sizes)
        cuts = np.unique(np.searchsorted(ends, np.arange(0, ends[-1], _CHUNK), "right") - 1)
        self._chunks = {int(ends[a]): (a, b) for a, b in pairwise([*cuts.tolist(), _RANGES])}
        return sum(len(distinct(self._read("event", *own))) for own in self._chunks.values())

    def _pieces(self, name: object, first: int, last: int, kind: int) -> Iterator[Array]:
        for number, starts in enumerate(self._starts):
            start, stop = starts[kind * _RANGES + first], starts[kind * _RANGES + last]
            form = self._types[file := f"{number}_{name}"]
            yield np.fromfile(self._folder / file, form, stop - start, offset=start * form.itemsize)

    def _read(self, name: object, first: int, last: int) -> Array:
        """A column in these ranges of units, class after class."""
        kinds = range(len(self._labels))
        return np.concatenate([p for k in kinds for p in self._pieces(name, first, last, k)])

    def chunks(self, labels: Mapping[str, int]) -> Iterator[Chunk]:
        """Its chunks, with the classes of these names and labels."""
        starts = np.sum(self._starts, axis=0)
        for start, (first, last) in self._chunks.items():
            ends = offsets(starts[last::_RANGES] - starts[first:-1:_RANGES])
            classes = {}
            for name, label in labels.items():
                kind = self._labels.index(label)
                classes[name] = _Members(partial(self._pieces, first=first, last=last, kind=kind))
                classes[name]["row"] = np.arange(ends[kind], ends[kind + 1])
            yield Chunk(slice(start, start + ends[-1]), classes)  # type: ignore[arg-type]

    def scores(self, key: Hashable, span: slice) -> Array:
        """One column of scores in the chunk that has this span."""
        return self._read(self._keys.index(key), *self._chunks[span.start])

    def profile(self, key: Hashable) -> Array:
        """The scores above which each share of the first class lies."""
        names = (self._keys.index(key), "weight")
        scores, weights = (np.concatenate([*self._pieces(n, 0, _RANGES, 0)]) for n in names)
        return roc.thresholds(scores, weights, SHARES)

    def effective_count(self, label: int) -> float:
        """The number of unweighted jets that would be as precise as a class's."""
        pieces = self._pieces("weight", 0, _RANGES, self._labels.index(label))
        total, squares = np.sum([(own.sum(), own @ own) for own in pieces], axis=0)
        return float(total**2 / (squares or 1))


class _Members(dict[str, Array]):
    """A class's columns in a chunk, each read once it is asked for."""

    def __init__(self, pieces: Callable[[str], Iterator[Array]]) -> None:
        self._pieces = pieces

    def __missing__(self, name: str) -> Array:
        self[name] = np.concatenate([*self._pieces(name)])
        return self[name]


@dataclass(frozen=True)
class SpooledSample:
    """What evaluation needs of a test sample."""

    spool: Spool
    labels: dict[str, int]
    signal_step: int
    fits_in_memory: bool = False

    def chunks(self) -> Iterator[Chunk]:
        """Its chunks in turn."""
        return self.spool.chunks(self.labels)


@dataclass(frozen=True)
class SpooledScores:
    """What evaluation needs of a column of scores."""

    spool: Spool
    key: Hashable
    thresholds: Array
    frozen: bool
    replica: int = 0
    training: str = "single"

    def read(self, span: slice) -> Array:
        """The scores of one chunk."""
        return self.spool.scores(self.key, span)

    def profile(self) -> Array:
        """Nominal's own signal sets the thresholds."""
        return self.thresholds
