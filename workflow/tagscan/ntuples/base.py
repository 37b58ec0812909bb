"""What a table of any format offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from pathlib import Path

from tagscan.arrays import Awkward
from tagscan.errors import UserError, suggest

Chunk = dict[str, Awkward]
"""Consecutive rows by column: a NumPy array, or an awkward one where each row holds a list."""


class Ntuple(ABC):
    """An open table. Its rows are jets or events."""

    path: Path
    names: Collection[str]  # of its columns

    @abstractmethod
    def chunks(self, names: Collection[str], rows: int) -> Iterator[Chunk]:
        """These columns, up to so many rows at a time. Where it cuts depends on `rows` alone."""

    def lists(self, label: str) -> dict[str, dict[str, str]]:
        """The lists that its format marks as belonging to the jets that have this label."""
        return {}


def chosen_tree(given: str | None, present: Collection[str], usual: Collection[str]) -> str:
    """The table of a file that holds several: the one asked for, the only one, or a usual one."""
    if given is not None:
        if given not in present:
            raise UserError(f"has no tree '{given}'. {suggest(given, present)}")
        return given
    if not present:
        raise UserError("holds no table")
    if found := [*present] if len(present) == 1 else [name for name in usual if name in present]:
        return found[0]
    raise UserError(
        f"holds the trees {', '.join(present)}. Name one in source.tree, or with --tree."
    )
