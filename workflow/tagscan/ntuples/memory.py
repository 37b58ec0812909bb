"""Arrays in memory, as a table."""

from collections.abc import Collection, Iterator
from pathlib import Path

from tagscan.arrays import Table, take
from tagscan.errors import UserError
from tagscan.ntuples.base import Chunk, Ntuple


class Arrays(Ntuple):
    """Its columns, of which one is `labels`, must all have one value for each jet."""

    def __init__(self, columns: Table) -> None:
        self.path, self.names, self._columns = Path("the arrays"), list(columns), columns
        shape = columns["labels"].shape[:1]
        for name, column in columns.items():
            if column.ndim != 1 or column.shape != shape:
                raise UserError(
                    f"{name} has the shape {column.shape}, but every array needs one value for "
                    f"each of the {columns['labels'].size} labels"
                )

    def chunks(self, names: Collection[str], rows: int) -> Iterator[Chunk]:
        for start in range(0, len(self._columns["labels"]), rows):
            yield take({name: self._columns[name] for name in names}, slice(start, start + rows))
