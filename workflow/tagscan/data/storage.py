"""Versioned containers: ROOT files of flat trees, and NumPy archives. Neither holds a pickle."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tagscan.arrays import Array, Table
from tagscan.errors import UserError

Header = dict[str, Any]


@dataclass(frozen=True)
class Format:
    name: str
    version: int
    formerly: tuple[str, ...] = ()  # the names of formats that this one took in

    def stamp(self, header: Header) -> str:
        """The header as JSON, with this format's name and version."""
        return json.dumps({"format": self.name, "version": self.version, **header})

    def check(self, path: Path, text: str) -> Header:
        """The header in a file's stamp. Raises a UserError on another format or a later version."""
        header: Header = json.loads(text)
        if header["format"] not in (self.name, *self.formerly):
            raise UserError(f"{path}: holds {header['format']}, not {self.name}")
        if header["version"] > self.version:
            raise UserError(
                f"{path}: written in version {header['version']} of the {self.name} format, "
                f"but this tagscan reads up to {self.version}. Upgrade tagscan."
            )
        return header

    def describes(self, path: Path) -> bool:
        """Whether the file is a ROOT file of this format."""
        try:
            with read_trees(path, self):
                return True
        except Exception:  # It may hold anything.
            return False


class TreeWriter:
    """Appends rows to trees. What `header` holds at the end is stored beside them."""

    def __init__(self, file: Any) -> None:
        self._file = file
        self._trees: dict[str, Any] = {}
        self.header: Header = {}

    def extend(self, tree: str, table: Mapping[str, Any]) -> None:
        """Append rows. Columns are NumPy arrays, or awkward lists of records."""
        if tree not in self._trees:
            types = {
                n: c.dtype if isinstance(c, np.ndarray) else c.type.content
                for n, c in table.items()
            }
            self._trees[tree] = self._file.mktree(tree, types)
        if len(next(iter(table.values()))):
            self._trees[tree].extend(dict(table))


@dataclass(frozen=True)
class TreeReader:
    header: Header
    _file: Any

    def read(self, tree: str, start: int = 0, stop: int | None = None) -> Table:
        """These rows of all of a tree's columns."""
        return {name: self.column(tree, name, start, stop) for name in self.columns(tree)}

    def trees(self) -> list[str]:
        """The names of its trees."""
        return list(self._file.keys(filter_classname="TTree", cycle=False))

    def rows(self, tree: str) -> int:
        """The number of a tree's rows."""
        return int(self._file[tree].num_entries)

    def columns(self, tree: str) -> list[str]:
        """The names of a tree's columns."""
        return list(self._file[tree].keys())

    def column(self, tree: str, name: str, start: int = 0, stop: int | None = None) -> Array:
        """These rows of one column."""
        branch = self._file[tree][name]
        return np.asarray(branch.array(library="np", entry_start=start, entry_stop=stop))


@contextmanager
def write_trees(path: Path, form: Format) -> Iterator[TreeWriter]:
    """Open a new ROOT file. Its header is written as the block ends."""
    import uproot

    with path.open("w+b") as sink, uproot.recreate(sink, compression=uproot.ZSTD(1)) as file:
        writer = TreeWriter(file)
        yield writer
        file["header"] = form.stamp(writer.header)


@contextmanager
def read_trees(path: Path, form: Format) -> Iterator[TreeReader]:
    """Open a ROOT file, which must be of this format."""
    import uproot

    with (
        path.open("rb") as source,
        uproot.open(source, array_cache=None, use_threads=False) as file,
    ):
        yield TreeReader(form.check(path, str(file["header"])), file)


def write_arrays(
    path: Path, form: Format, header: Header, arrays: Mapping[str, Any], compressed: bool = True
) -> None:
    """Write a header and named arrays as a NumPy archive."""
    save = np.savez_compressed if compressed else np.savez
    with path.open("wb") as sink:
        save(sink, allow_pickle=False, header=form.stamp(header), **arrays)


def read_arrays(path: Path, form: Format) -> tuple[Header, Table]:
    """The header and the arrays of an archive, which must be of this format."""
    with np.load(path) as archive:
        arrays = dict(archive)
    return form.check(path, str(arrays.pop("header"))), arrays


def nest(prefix: str, arrays: Mapping[str, Array]) -> Table:
    """Put arrays under a prefix, so that several parts can share one archive."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Mapping[str, Array]) -> Table:
    """The arrays under a prefix, without it."""
    start = f"{prefix}/"
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}
