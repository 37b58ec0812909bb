"""Candidates: an awkward array with a record for each, and its stored form.

A record has features, lists such as `tracks` with their lengths `n_tracks`, a `label`, the `group`
of its production event, a `weight`, and any named `weights`. `traits.TRUTH` marks what is no input.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import awkward as ak
import numpy as np

from tagscan.arrays import Array, Awkward, ratio_or_zero
from tagscan.data.lists import columns, flat, lengths, list_names, lists, plain_columns, records
from tagscan.data.productions import FileFacts, Share, shares_of
from tagscan.data.samples import MIN_JETS, Sample
from tagscan.data.storage import Format, Header, TreeReader, read_trees, write_trees
from tagscan.errors import UserError

log = logging.getLogger(__name__)

CANDIDATES = Format("candidates", 2)
ROUNDED_OFF = 13
"""So many of the last bits of a `rounded` float are zero."""
_ROWS = "jets"  # the tree with a row for each candidate, in every channel
Reweighting = Callable[[str, Sequence[str], Callable[[str], Array]], Array]
"""Gives a shard's candidates new weights, from its name, the names of its further weights (the
n-th is stored as weight_n), and a reader of its stored columns."""


def join(parts: Iterable[Awkward]) -> Awkward:
    """All candidates of these parts, laid out afresh."""
    packed = [ak.to_packed(part) for part in parts]
    return ak.concatenate(packed) if len(packed) != 1 else packed[0]


def rounded(values: Array) -> Array:
    """Floats to 11 significant bits: far finer than any use, and lists then compress."""
    if values.dtype.kind != "f":
        return values
    bits = values.astype("f4").view("u4") + 2 ** (ROUNDED_OFF - 1)
    return np.asarray(bits >> ROUNDED_OFF << ROUNDED_OFF).view("f4")


def stored_list(fields: Mapping[str, Awkward]) -> Awkward:
    """Lists of records with these fields, rounded for storage."""
    items = records({name: rounded(flat(nested)) for name, nested in fields.items()})
    return lists(items, lengths(next(iter(fields.values()))))


def write_candidates(path: Path, header: Header, shards: Iterable[tuple[str, Awkward]]) -> None:
    """Write each shard's candidates, and note in the header where they lie."""
    extents: dict[str, Header] = {}
    written: Counter[str] = Counter()
    with write_trees(path, CANDIDATES) as file:
        for shard, candidates in shards:
            labels, counts = np.unique(np.asarray(candidates.label), return_counts=True)
            extents[shard] = {"labels": dict(zip(map(str, labels), counts.tolist(), strict=True))}
            trees = {_ROWS: plain_columns(candidates)}
            for name in list_names(candidates):
                trees[name] = columns(ak.flatten(candidates[name]))
                trees[_ROWS][f"n_{name}"] = lengths(candidates[name]).astype("i4")
            for n, name in enumerate(header.get("weights", ())):  # Names may be any text.
                trees[_ROWS][f"weight_{n}"] = np.asarray(candidates.weights[name])
            for tree, table in trees.items():
                file.extend(tree, table)
                rows = len(next(iter(table.values())))
                extents[shard][tree] = [written[tree], written[tree] + rows]
                written[tree] += rows
            log.info("%s: %d candidates", shard, len(candidates))
        file.header = header | {"shards": extents}


def copy_reweighted(path: Path, copy: Path, weigh: Reweighting) -> None:
    """Write the candidates again with new weights. Their named weights change in proportion."""
    with read_trees(path, CANDIDATES) as file, write_trees(copy, CANDIDATES) as written:
        names = file.header.get("weights", ())
        for shard, extent in file.header["shards"].items():
            trees = {tree: file.read(tree, *extent[tree]) for tree in extent if tree != "labels"}
            rows = trees[_ROWS]
            old, rows["weight"] = rows["weight"], weigh(shard, names, rows.__getitem__)
            for key in (f"weight_{n}" for n in range(len(names))):
                rows[key] = rows[key] * ratio_or_zero(rows["weight"], old)
            for tree, table in trees.items():
                written.extend(tree, table)
        written.header = file.header


def read_header(path: Path) -> Header:
    """The header of a file of candidates."""
    with read_trees(path, CANDIDATES) as file:
        return file.header


def stored_fields(path: Path) -> list[str]:
    """The names of the plain fields in a file of candidates."""
    with read_trees(path, CANDIDATES) as file:
        return file.columns(_ROWS) if file.header["shards"] else []


def short_names(paths: Sequence[Path]) -> list[str]:
    """POINT/candidates/FILE, which still leads to the file after the study's folder has moved."""
    return ["/".join(path.parts[-3:]) for path in paths]


def read_sample(
    paths: Sequence[Path],
    sample: Sample,
    fields: Collection[str] | None = None,
    weigh: Reweighting | None = None,
) -> Iterator[Awkward]:
    """A sample's selected candidates, shard by shard: with those of these fields that are stored,
    or with all."""
    with ExitStack() as stack:
        files = [stack.enter_context(read_trees(path, CANDIDATES)) for path in paths]
        # An event file's shard has one name in all samples, so the name alone does not find it.
        files = [file for file in files if file.header.get("role") in (None, sample.role)]
        holder = {shard: file for file in files for shard in file.header["shards"]}
        pieces = defaultdict(list)  # A large shard is stored as SHARD:0, SHARD:1 and so on.
        for name in holder:
            pieces[name.partition(":")[0]].append(name)
        shards = [name for shard in sample.shards for name in pieces[shard]]
        extents = [holder[shard].header["shards"][shard] for shard in shards]
        named = [
            file.header.get("weights", ()) for file in files if not fields or "weights" in fields
        ]
        weights = [name for name in next(iter(named), ()) if all(name in own for own in named)]
        shares, selected = file_shares([file.header for file in files]), set[int]()
        for shard, wanted in zip(shards, _allotment(sample, extents), strict=True):
            if not any(wanted):
                continue
            factor = shares[shard][1].factor if shard in shares else 1.0
            part = _read_part(holder[shard], shard, fields, factor, weights, weigh)
            labels, chosen = np.asarray(part.label), np.zeros(len(part), bool)
            for label, count in zip(sample.jets, wanted, strict=True):
                chosen[np.flatnonzero(labels == label)[:count]] = True
            chosen &= np.asarray(part.selected)
            if chosen.any():
                selected.update(label for label in sample.jets if (labels[chosen] == label).any())
                part = ak.without_field(part, "selected")
                yield part if chosen.all() else ak.to_packed(part[chosen])
    for label in sample.jets.keys() - selected:
        raise UserError(
            f"reconstruction.jets: these cuts leave no {sample.name(label)} {sample.noun} in "
            f"sample {sample.role}. Loosen them, or enlarge sizes.{sample.role}."
        )


def read_shards(
    paths: Sequence[Path], fields: Collection[str], weigh: Reweighting | None = None
) -> Iterator[Awkward]:
    """These fields of every shard's candidates, whether a sample takes them or not."""
    shares = file_shares(map(read_header, paths))
    for path in paths:
        with read_trees(path, CANDIDATES) as file:
            for shard in file.header["shards"]:
                factor = shares[shard][1].factor if shares else 1.0
                yield _read_part(file, shard, fields, factor, weigh=weigh)


def file_shares(headers: Iterable[Header]) -> dict[str, tuple[FileFacts, Share]]:
    """By shard, each event file's part in the sample whose candidates have these headers."""
    facts = {s: FileFacts(**f) for header in headers for s, f in header.get("files", {}).items()}
    shares = shares_of(list(facts.values())) if facts else []
    return dict(zip(facts, zip(facts.values(), shares, strict=True), strict=True))


def _read_part(
    file: TreeReader,
    shard: str,
    fields: Collection[str] | None,
    factor: float,
    weights: Sequence[str] = (),
    weigh: Reweighting | None = None,
) -> Awkward:
    extent = file.header["shards"][shard]
    nested = [n for n in extent if n not in (_ROWS, "labels") and (fields is None or n in fields)]
    named = {f"weight_{n}": name for n, name in enumerate(file.header.get("weights", ()))}
    plain = [name for name in file.columns(_ROWS) if name not in named]
    wanted = {"label", "selected", "weight", *(fields or plain), *(f"n_{name}" for name in nested)}

    def column(name: str) -> Array:
        return file.column(_ROWS, name, *extent[_ROWS])

    found: dict[str, Awkward] = {name: column(name) for name in plain if name in wanted}
    own = weigh(shard, list(named.values()), column) if weigh else found["weight"]
    scale = factor * ratio_or_zero(own, found["weight"]) if weigh and weights else factor
    found["weight"] = factor * own
    if weights:
        found["weights"] = records(
            {n: scale * column(key) for key, n in named.items() if n in weights}
        )
    for name in nested:
        found[name] = lists(records(file.read(name, *extent[name])), found[f"n_{name}"])
    return records(found)


def _allotment(sample: Sample, extents: Sequence[Header]) -> Array:
    """How many candidates to take, by [shard, label].

    Generated shards are all alike, and are taken in turn. Files may be slices of a spectrum or
    different processes, so each gives the same share of its candidates.
    """
    held = [[e["labels"].get(str(label), 0) for label in sample.jets] for e in extents]
    running = np.cumsum(held or [[0] * len(sample.jets)], axis=0)
    whole, asked = np.isin(list(sample.jets), sample.whole), list(sample.jets.values())
    wanted = np.where(whole, np.maximum(running[-1], MIN_JETS), asked).clip(0, sample.most)
    if (running[-1] < wanted).any():
        have, want = (
            ", ".join(f"{n} {sample.name(k)}" for k, n in zip(sample.jets, counts, strict=True))
            for counts in (running[-1], wanted)
        )
        advice = "Lower source.candidates_per_event, which adds shards"
        if sample.from_files:
            advice = "Add files or change source.split"
            advice += "; or lower the size, or give it as `all`" * (not whole.all())
        raise UserError(
            f"sizes.{sample.role}: the study asks for {want} {sample.noun}s, but the source's "
            f"{sample.role} share has {have}. {advice}."
        )
    taken = running * wanted // running[-1] if sample.from_files else np.minimum(running, wanted)
    return np.asarray(np.diff(taken, axis=0, prepend=0))
