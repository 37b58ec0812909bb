"""ROOT's TTree and RNTuple, read by uproot."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot

from tagscan.arrays import Awkward
from tagscan.errors import UserError
from tagscan.ntuples.base import Chunk, Ntuple, chosen_tree

_USUAL = ("Events", "Delphes", "nominal", "jets", "candidates")


@contextmanager
def open_root(path: Path, tree: str | None) -> Iterator[Ntuple]:
    """One tree of a ROOT file."""
    from tagscan.ntuples.delphes import Delphes

    with path.open("rb") as source, uproot.open(source, array_cache=None) as file:
        kinds = file.classnames(cycle=False)
        trees = [name for name, kind in kinds.items() if re.search("TTree|Ntuple|NTuple", kind)]
        name = chosen_tree(tree, trees, _USUAL)
        reader = Fields if "RNTuple" in kinds[name] else Delphes if name == "Delphes" else Branches
        yield reader(path, file[name])


def plain(values: Awkward) -> Awkward:
    """A NumPy array where each row holds one value. A missing value is NaN."""
    if values.fields:
        raise UserError(f"a column holds objects, with the fields {', '.join(values.fields)}")
    if re.search(r"\?|option", str(values.type)):
        values = ak.fill_none(values, "" if "string" in str(values.type) else np.nan, axis=-1)
        for axis in range(values.ndim - 1):
            values = ak.fill_none(values, [], axis=axis)
    return ak.to_numpy(values) if values.ndim == 1 else ak.from_regular(values, axis=None)


class Branches(Ntuple):
    """A TTree. A split object's members go by their own names, such as Jet.PT; or by their
    paths, where two have one name."""

    def __init__(self, path: Path, tree: Any) -> None:
        self.path, self.tree = path, tree
        leaves = {path: own for path, own in tree.iteritems(recursive=True) if not own.branches}
        uses, self.branches = Counter(branch.name for branch in leaves.values()), {}
        for place, branch in leaves.items():
            name = branch.name if uses[branch.name] == 1 else place.replace("/", ".")
            self.branches[name.partition("[")[0]] = branch
        self.names = list(self.branches)

    def chunks(self, names: Collection[str], rows: int) -> Iterator[Chunk]:
        for start in range(0, self.tree.num_entries, rows):
            yield self.read(names, start, start + rows)

    def read(self, names: Collection[str], start: int, stop: int) -> Chunk:
        """These columns, in the entries from `start` up to `stop`."""
        return {name: plain(self.column(name, start, stop)) for name in names}

    def column(self, name: str, start: int, stop: int) -> Awkward:
        """One column as uproot gives it."""
        return self.branches[name].array(entry_start=start, entry_stop=stop)


class Fields(Branches):
    """An RNTuple. A record's members go by their paths, such as jets.pt."""

    def __init__(self, path: Path, tree: Any) -> None:
        self.path, self.tree = path, tree
        self.names = tree.arrays(entry_stop=0).layout.form.columns()

    def column(self, name: str, start: int, stop: int) -> Awkward:
        found = self.tree.arrays(filter_name=name, entry_start=start, entry_stop=stop)
        return found[name] if name in found.fields else found[tuple(name.split("."))]
