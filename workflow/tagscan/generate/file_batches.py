"""What is kept of some events of a file, whichever format it has."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tagscan.arrays import Array
from tagscan.data.truth import Origin
from tagscan.errors import UserError
from tagscan.generate.batch import Batch, inclusive, whole
from tagscan.generate.higgs_decay import higgs_decays
from tagscan.generate.record import Record
from tagscan.sources.base import Stored

_MARKS = 256  # Two files that share 2% of their events then share a mark, 99 times in 100.


@dataclass(frozen=True)
class FileBatch:
    """A batch, with the counts that tell whether its file has anything to tag."""

    batch: Batch
    heavy_hadrons: int
    displaced: int  # visible particles from those


def file_batch(record: Record, stored: Stored, places: Array, numbers: Array) -> FileBatch:
    """These events, each with its place in the file and the number that the file gives it."""
    batch = inclusive(record, stored.jets) if stored.jets else whole(record)
    columns = {"number": places.astype("i4"), "own_number": numbers}
    if not stored.jets:
        columns["higgs_decay"] = higgs_decays(record)
    displaced = int(np.count_nonzero(record.visible["origin"] >= Origin.CHARM))
    return FileBatch(replace(batch, columns=columns), len(record.heavy["event"]), displaced)


def distinct_marks(path: Path, marks: Array) -> tuple[int, ...]:
    """Of its events' hashes, those that stand for a file. Raises a UserError on repeats."""
    distinct = np.unique(marks)
    if repeats := len(marks) - len(distinct):
        raise UserError(f"{path}: {repeats} of its events are repeats")
    return tuple(distinct[:_MARKS].tolist())
