"""Parquet, read by pyarrow. A record's members go by their paths, such as jets.pt."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tagscan.arrays import Awkward
from tagscan.ntuples.base import Chunk, Ntuple

_LIST_LEVEL = re.compile(r"\.list\.(item|element)(?=\.|$)")


@contextmanager
def open_parquet(path: Path, tree: str | None) -> Iterator[Ntuple]:
    """The table in a Parquet file."""
    with path.open("rb") as source, pq.ParquetFile(source) as file:
        yield _Parquet(path, file)


class _Parquet(Ntuple):
    def __init__(self, path: Path, file: Any) -> None:
        self.path, self._file = path, file
        self._leaves = {_LIST_LEVEL.sub("", leaf.path): leaf.path for leaf in file.schema}
        self.names = list(self._leaves)

    def chunks(self, names: Collection[str], rows: int) -> Iterator[Chunk]:
        leaves = [self._leaves[name] for name in names]
        for batch in self._file.iter_batches(rows, columns=leaves, use_threads=False):
            yield {name: _column(batch, name) for name in names}


def _column(batch: Any, name: str) -> Awkward:
    top, *members = [name] if name in batch.schema.names else name.split(".")
    column = batch[top]
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    if pa.types.is_primitive(column.type) and not column.null_count:
        return column.to_numpy(zero_copy_only=False)
    import awkward as ak

    from tagscan.ntuples.root import plain

    values = ak.from_arrow(column)
    return plain(values[tuple(members)] if members else values)
