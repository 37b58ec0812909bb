"""Scores: a column for each training of a tagger, and for each of its replicas."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from tagscan.arrays import Array, Table
from tagscan.data.storage import Format, TreeReader, read_trees

SCORES = Format("scores", 1)
FROZEN = "_frozen"


class Scores(Protocol):
    """What evaluation needs of a column of scores, wherever it is held."""

    @property
    def replica(self) -> int:
        """The number of its replica, or 0 for the training itself."""

    @property
    def training(self) -> str:
        """The name of its training."""

    @property
    def frozen(self) -> bool:
        """Whether the model was trained at nominal, and not at this point."""

    def read(self, span: slice) -> Array:
        """The scores of these rows of the test sample."""

    def profile(self) -> Array:
        """The profile of its validation signal, from which thresholds come."""


@dataclass(frozen=True)
class Column:
    """The scores of one training, or of one of its replicas."""

    name: str
    replica: int
    _file: TreeReader
    borrowed: bool = False  # from nominal, by a point that changes only the weights

    @property
    def training(self) -> str:
        """The name of its training."""
        return self.name.removesuffix(FROZEN)

    @property
    def frozen(self) -> bool:
        """Whether the model was trained at nominal, and not at this point."""
        return self.borrowed or self.name.endswith(FROZEN)

    def read(self, span: slice) -> Array:
        """The scores of these rows of the test sample."""
        return self._file.column(tree_of(self.replica), self.name, span.start, span.stop)

    def read_classes(self, names: Iterable[str], span: slice) -> Table:
        """Those rows of each class's log-probability; nothing if the training has only a score."""
        tree, suffix = tree_of(self.replica), self.name.removeprefix(self.training)
        columns, stored = (
            {n: f"{self.training}.{n}{suffix}" for n in names},
            self._file.columns(tree),
        )
        return {
            name: self._file.column(tree, column, span.start, span.stop)
            for name, column in columns.items()
            if column in stored
        }

    def profile(self) -> Array:
        """The profile of its validation signal, from which thresholds come."""
        return self._file.column(f"{tree_of(self.replica)}_profiles", self.name)


def borrowed(columns: list[Column], replicas: int) -> list[Column]:
    """Of another point's columns, those of the nominal models, with up to so many replicas."""
    frozen = [column for column in columns if column.frozen] or columns
    return [replace(column, borrowed=True) for column in frozen if column.replica <= replicas]


def tree_of(replica: int) -> str:
    """The name of the tree with a replica's scores."""
    return f"replica{replica}" if replica else "scores"


@contextmanager
def open_columns(path: Path) -> Iterator[list[Column]]:
    """All columns of a file of scores, each training before its replicas."""
    with read_trees(path, SCORES) as file:
        replicas = range(file.header["replicas"] + 1)
        yield [Column(name, n, file) for name in file.columns("scores_profiles") for n in replicas]
