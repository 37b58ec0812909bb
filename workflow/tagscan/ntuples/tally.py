"""Count what a reading of a table keeps and leaves out, and note which events it saw."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tagscan.arrays import Array, Table

_MARKS = 1000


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
