"""Histories: what reweighting needs to know of how a shard's events came about.

They lie beside the events in a file of their own, so that reweighting reads no particle.

`events` has each one's `number`, a count of each `Mark`, `n_hadrons`, and the generator's weights.
`hadrons` has the weakly decayed b and c hadrons: `pdg`, `lifetimes` (the proper time over its
mean), `charged` (the multiplicity of the decay), and whether each is `prompt`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from tagscan.arrays import Table, concatenate, owners
from tagscan.data.storage import Format, read_trees, write_trees

HISTORY = Format("history", 1)
PREFIX = "history_"
"""A history's file is named as its shard's is, after this."""
OWN_WEIGHT = "tagscan_"
"""The generator's weights that are asked for by `modelling` have names that start so."""


class Mark(IntEnum):
    """What is counted in an event: near its jets, if its source finds any."""

    SPLITTING_BB = 1
    SPLITTING_CC = 2
    SPLITTING_LIGHT = 3
    KAON_SHORT = 4
    KAON_LONG = 5
    LAMBDA_CHARGED = 6  # to a proton and a pion
    LAMBDA_NEUTRAL = 7

    @property
    def column(self) -> str:
        """The name of its count."""
        return self.name.lower()


@dataclass(frozen=True)
class History:
    """One shard's. Each hadron has the row of its `event`."""

    events: Table
    hadrons: Table

    @property
    def count(self) -> int:
        """The number of events."""
        return len(self.events["number"])


def write_history(path: Path, blocks: Sequence[dict[str, Table]]) -> None:
    """Write the trees of a shard's blocks."""
    with write_trees(path, HISTORY) as file:
        for tree in blocks[0]:
            file.extend(tree, concatenate([block[tree] for block in blocks]))


def read_history(path: Path) -> History:
    """The history in a file."""
    with read_trees(path, HISTORY) as file:
        events, hadrons = file.read("events"), file.read("hadrons")
    return History(events, hadrons | {"event": owners(events["n_hadrons"])})
