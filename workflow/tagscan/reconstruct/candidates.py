"""Candidates: the table that every later stage works on, and its stored form."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tagscan.arrays import Array, Table, concatenate, offsets, rows_of, take
from tagscan.errors import UserError
from tagscan.generate.productions import FileFacts, Share, shares_of
from tagscan.reconstruct.channels import CHANNELS, Channel
from tagscan.reconstruct.settings import Sample
from tagscan.storage import Format, Header, TreeReader, read_trees, write_trees

log = logging.getLogger(__name__)

CANDIDATES = Format("candidates", 2)
_ROWS = "jets"  # the tree with a row for each candidate, in every channel


@dataclass(frozen=True)
class Candidates:
    """One row a candidate, with `label`, `group` and `weight`. A list NAME follows by `n_NAME`."""

    columns: Table
    lists: dict[str, Table] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.columns["label"])

    def counts(self, name: str) -> Array:
        return self.columns[f"n_{name}"]

    def matrix(self, features: Sequence[str]) -> Array:
        return np.stack([self.columns[name] for name in features], axis=1, dtype="f4")

    def rows(self, chosen: Array) -> "Candidates":
        """Select by mask, or by row numbers, which may repeat."""
        lists = {}
        for name, table in self.lists.items():
            counts = self.counts(name)
            lists[name] = take(table, rows_of(offsets(counts)[:-1][chosen], counts[chosen]))
        return Candidates(take(self.columns, chosen), lists)


def join(parts: Sequence[Candidates]) -> Candidates:
    lists = {name: concatenate([part.lists[name] for part in parts]) for name in parts[0].lists}
    return Candidates(concatenate([part.columns for part in parts]), lists)


def rounded(table: Table, names: Iterable[str]) -> Table:
    """These columns, to 11 significant bits: far finer than any use, and lists then compress."""
    return {
        name: ((column.astype("f4").view("u4") + 0x1000) & 0xFFFFE000).view("f4")
        if (column := table[name]).dtype.kind == "f"
        else column
        for name in names
    }


def write_candidates(path: Path, header: Header, shards: Iterable[tuple[str, Candidates]]) -> None:
    extents: dict[str, Header] = {}
    written: Counter[str] = Counter()
    with write_trees(path, CANDIDATES) as file:
        for shard, candidates in shards:
            labels, counts = np.unique(candidates.columns["label"], return_counts=True)
            extents[shard] = {"labels": dict(zip(map(str, labels), counts.tolist(), strict=True))}
            for tree, table in {_ROWS: candidates.columns, **candidates.lists}.items():
                file.extend(tree, table)
                rows = len(next(iter(table.values())))
                extents[shard][tree] = [written[tree], written[tree] + rows]
                written[tree] += rows
            log.info("%s: %d candidates", shard, len(candidates))
        file.header = header | {"shards": extents}


def read_header(path: Path) -> Header:
    with read_trees(path, CANDIDATES) as file:
        return file.header


def short_names(paths: Sequence[Path]) -> list[str]:
    """POINT/candidates/FILE, which still leads to the file after the study's folder has moved."""
    return ["/".join(path.parts[-3:]) for path in paths]


def read_sample(
    paths: Sequence[Path], sample: Sample, lists: Collection[str] | None = None
) -> Iterator[Candidates]:
    """A sample's selected candidates, shard by shard, with these lists or with all."""
    with ExitStack() as stack:
        files = [stack.enter_context(read_trees(path, CANDIDATES)) for path in paths]
        # An event file's shard has one name in all samples, so the name alone does not find it.
        files = [file for file in files if file.header.get("role") in (None, sample.role)]
        holder = {shard: file for file in files for shard in file.header["shards"]}
        extents = [holder[shard].header["shards"][shard] for shard in sample.shards]
        channel = CHANNELS[files[0].header["pipeline"].get("channel", "jets")]
        shares, selected = file_shares([file.header for file in files]), set[int]()
        for shard, wanted in zip(sample.shards, _allotment(sample, extents, channel), strict=True):
            if not any(wanted):
                continue
            candidates = _read_part(holder[shard], shard, lists)
            chosen = np.zeros(len(candidates), bool)
            for label, jets in zip(sample.jets, wanted, strict=True):
                chosen[np.flatnonzero(candidates.columns["label"] == label)[:jets]] = True
            chosen &= candidates.columns.pop("selected")
            if shard in shares:
                candidates.columns["weight"] = (
                    candidates.columns["weight"] * shares[shard][1].factor
                )
            if chosen.any():
                if len(selected) < len(sample.jets):
                    selected.update(np.unique(candidates.columns["label"][chosen]).tolist())
                yield candidates if chosen.all() else candidates.rows(chosen)
    for label in sample.jets.keys() - selected:
        raise UserError(
            f"reconstruction.jets: these cuts leave no {channel.names[label]} {channel.noun} in "
            f"sample {sample.role}. Loosen them, or enlarge sizes.{sample.role}."
        )


def file_shares(headers: Iterable[Header]) -> dict[str, tuple[FileFacts, Share]]:
    """By shard, each event file's part in the sample whose candidates have these headers."""
    facts = {s: FileFacts(**f) for header in headers for s, f in header.get("files", {}).items()}
    shares = shares_of(list(facts.values())) if facts else []
    return dict(zip(facts, zip(facts.values(), shares, strict=True), strict=True))


def read_shards(paths: Sequence[Path]) -> Iterator[Table]:
    """The columns of every shard, whole."""
    for path in paths:
        with read_trees(path, CANDIDATES) as file:
            for shard in file.header["shards"]:
                yield _read_part(file, shard, ()).columns


def _read_part(file: TreeReader, shard: str, lists: Collection[str] | None) -> Candidates:
    extent = file.header["shards"][shard]
    names = [name for name in extent if name not in (_ROWS, "labels")] if lists is None else lists
    columns = file.read(_ROWS, *extent[_ROWS])
    return Candidates(columns, {name: file.read(name, *extent[name]) for name in names})


def _allotment(sample: Sample, extents: Sequence[Header], channel: Channel) -> Array:
    """How many jets to take, by [shard, label].

    Generated shards are all alike, and are taken in turn. Files may be slices of a spectrum or
    different processes, so each gives the same share of its jets.
    """
    held = np.array([[e["labels"].get(str(label), 0) for label in sample.jets] for e in extents])
    wanted, running = np.array(list(sample.jets.values())), np.cumsum(held, axis=0)
    if (running[-1] < wanted).any():
        have, want = (
            ", ".join(f"{n} {channel.names[k]}" for k, n in zip(sample.jets, counts, strict=True))
            for counts in (running[-1], wanted)
        )
        advice = "Lower source.candidates_per_event, which adds shards"
        if sample.from_files:
            advice = "Lower the size, add files or change source.split"
        raise UserError(
            f"sizes.{sample.role}: the study asks for {want} {channel.noun}s, but the source's "
            f"{sample.role} share has {have}. {advice}."
        )
    taken = running * wanted // running[-1] if sample.from_files else np.minimum(running, wanted)
    return np.asarray(np.diff(taken, axis=0, prepend=0))
