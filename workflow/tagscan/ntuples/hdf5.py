"""HDF5: datasets of records, as ATLAS writes them, or a dataset for each column.

The main table's columns go by their own names, and all others as DATASET.COLUMN. A second axis is a
list, from which a column `valid` removes the padding.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from tagscan.arrays import Array, Awkward, Table
from tagscan.errors import UserError
from tagscan.ntuples.base import Chunk, Ntuple, chosen_tree

_VALID = "valid"
_BYTES_AT_ONCE = 2**22  # of whole records, from which the columns are copied: it stays in cache


@contextmanager
def open_hdf5(path: Path, tree: str | None) -> Iterator[Ntuple]:
    """The tables of an HDF5 file that have a row for each of its main table's."""
    with h5py.File(path, "r") as file:
        yield _Hdf5(path, file, tree)


class _Hdf5(Ntuple):
    def __init__(self, path: Path, file: h5py.File, tree: str | None) -> None:
        tables: dict[str, dict[str, tuple[Any, str | None]]] = defaultdict(dict)

        def visit(name: str, item: Any) -> None:
            if "pandas_type" in item.attrs:
                raise UserError("is in the format of pandas.to_hdf. Save it with to_parquet.")
            if isinstance(item, h5py.Dataset) and item.ndim in (1, 2):
                if item.dtype.names:
                    tables[name] |= {field: (item, field) for field in item.dtype.names}
                else:
                    group, _, own = name.rpartition("/")
                    tables[group or "/"][own] = item, None

        file.visititems(visit)
        main = chosen_tree(tree, tables, ("jets", "/"))
        self.path, self._rows = path, max(len(dataset) for dataset, _ in tables[main].values())
        self._places: dict[str, tuple[Any, str | None]] = {}
        self._masks: dict[str, str] = {}
        self._lists: dict[str, dict[str, str]] = defaultdict(dict)
        for table, columns in ({main: tables[main]} | tables).items():
            prefix = "" if table in (main, "/") else f"{table.replace('/', '.')}."
            for name, (dataset, field) in columns.items():
                if len(dataset) != self._rows or prefix + name in self._places:
                    continue
                self._places[prefix + name] = dataset, field
                if dataset.ndim == 2 and _VALID in columns and name != _VALID:
                    self._masks[prefix + name] = prefix + _VALID
                    if prefix and "/" not in table:
                        self._lists[table][name] = f"`{prefix}{name}`"
        self.names = list(self._places)

    def lists(self, label: str) -> dict[str, dict[str, str]]:
        return {} if label in self._masks else dict(self._lists)

    def chunks(self, names: Collection[str], rows: int) -> Iterator[Chunk]:
        fields: dict[Any, dict[str, str | None]] = defaultdict(dict)
        for name in {*names, *(self._masks[name] for name in names if name in self._masks)}:
            dataset, field = self._places[name]
            fields[dataset][name] = field
        for start in range(0, self._rows, rows):
            found: Table = {}
            for dataset, own in fields.items():
                found |= _read(dataset, own, start, min(start + rows, self._rows))
            yield {n: _unpadded(found[n], found.get(self._masks.get(n, ""))) for n in names}


def _read(dataset: Any, fields: dict[str, str | None], start: int, stop: int) -> Table:
    """HDF5 stores whole records, and picks fields from them several times slower than NumPy."""
    if not dataset.dtype.names:
        text = h5py.check_string_dtype(dataset.dtype)
        return dict.fromkeys(fields, (dataset.asstr() if text else dataset)[start:stop])
    shape, kind = dataset.shape[1:], dataset.dtype
    step = max(_BYTES_AT_ONCE // (kind.itemsize * int(np.prod(shape))), 1)
    step += -step % (dataset.chunks[0] if dataset.chunks else 1)
    found = {name: np.empty((stop - start, *shape), kind[field]) for name, field in fields.items()}
    for first in range(start, stop, step):
        records = dataset[first : min(first + step, stop)]
        for name, field in fields.items():
            found[name][first - start :][:step] = records[field]
    return found


def _unpadded(values: Array, valid: Array | None) -> Awkward:
    if values.dtype.kind == "S" or (values.dtype == object and isinstance(values.flat[0], bytes)):
        values = values.astype("S").astype(str)
    if values.dtype.kind in "iuf":  # ATLAS stores half precision, too coarse to compute in.
        values = values.astype(values.dtype.newbyteorder("="), copy=False)
        values = values.astype("f4") if values.dtype == "f2" else values
    if values.ndim == 1 and not isinstance(values[0], np.ndarray):
        return values
    from tagscan.data.lists import lists

    if values.dtype == object:  # lists of variable length
        return lists(np.concatenate(values), np.array(list(map(len, values))))
    valid = np.ones(values.shape, bool) if valid is None else valid.astype(bool)
    return lists(values[valid], valid.sum(axis=1))
