"""Candidates: the table that every later stage works on, and its stored form."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tagscan.arrays import Array, Table, concatenate, offsets, owners, take
from tagscan.errors import UserError
from tagscan.generate.settings import LABELS
from tagscan.reconstruct.settings import Sample
from tagscan.storage import Format, Header, TreeReader, read_trees

CANDIDATES = Format("candidates", 1)


@dataclass(frozen=True)
class Candidates:
    """One row a candidate, with `label`, `group` and `weight`; tracks follow by `n_tracks`."""

    columns: Table
    tracks: Table = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.columns["label"])

    def matrix(self, features: Sequence[str]) -> Array:
        return np.stack([self.columns[name] for name in features], axis=1, dtype="f4")

    def rows(self, chosen: Array) -> "Candidates":
        """Select by mask, or by row numbers, which may repeat."""
        columns = take(self.columns, chosen)
        if not self.tracks:
            return Candidates(columns)
        counts = columns["n_tracks"]
        shift = offsets(self.columns["n_tracks"])[:-1][chosen] - offsets(counts)[:-1]
        return Candidates(
            columns, take(self.tracks, np.arange(counts.sum()) + shift[owners(counts)])
        )


def join(parts: Sequence[Candidates]) -> Candidates:
    columns, tracks = [part.columns for part in parts], [part.tracks for part in parts]
    return Candidates(concatenate(columns), concatenate(tracks))


def read_header(path: Path) -> Header:
    with read_trees(path, CANDIDATES) as file:
        return file.header


def short_names(paths: Sequence[Path]) -> list[str]:
    """POINT/candidates/FILE, which still leads to the file after the study's folder has moved."""
    return ["/".join(path.parts[-3:]) for path in paths]


def read_sample(paths: Sequence[Path], sample: Sample, tracks: bool = True) -> Iterator[Candidates]:
    """A sample's selected candidates, shard by shard."""
    with ExitStack() as stack:
        files = [stack.enter_context(read_trees(path, CANDIDATES)) for path in paths]
        holder = {shard: file for file in files for shard in file.header["shards"]}
        extents = [holder[shard].header["shards"][shard] for shard in sample.shards]
        for shard, wanted in zip(sample.shards, _allotment(sample, extents), strict=True):
            if not any(wanted):
                continue
            candidates = read_part(holder[shard], shard, tracks)
            chosen = np.zeros(len(candidates), bool)
            for label, jets in zip(sample.jets, wanted, strict=True):
                chosen[np.flatnonzero(candidates.columns["label"] == label)[:jets]] = True
            chosen &= candidates.columns.pop("selected")
            if chosen.any():
                yield candidates if chosen.all() else candidates.rows(chosen)


def read_part(file: TreeReader, shard: str, tracks: bool = True) -> Candidates:
    extent = file.header["shards"][shard]
    columns = file.read("jets", *extent["jets"])
    return Candidates(columns, file.read("tracks", *extent["tracks"]) if tracks else {})


def _allotment(sample: Sample, extents: Sequence[Header]) -> Array:
    """How many jets to take, by [shard, label].

    Generated shards are all alike, and are taken in turn. Files may be slices of a spectrum or
    different processes, so each gives the same share of its jets.
    """
    held = np.array([[e["labels"].get(str(label), 0) for label in sample.jets] for e in extents])
    wanted, running = np.array(list(sample.jets.values())), np.cumsum(held, axis=0)
    if (running[-1] < wanted).any():
        names = {label: flavour for flavour, label in LABELS.items()}
        have, want = (
            ", ".join(f"{n} {names[label]}" for label, n in zip(sample.jets, counts, strict=True))
            for counts in (running[-1], wanted)
        )
        raise UserError(
            f"sizes.{sample.role}: the study asks for {want} jets, but the source's {sample.role} "
            f"share has {have}. Lower the size, add files or change source.split."
        )
    from_files = sample.shards[0].startswith("file_")
    taken = running * wanted // running[-1] if from_files else np.minimum(running, wanted)
    return np.asarray(np.diff(taken, axis=0, prepend=0))
