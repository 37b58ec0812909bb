"""Events: an awkward array with a record for each, and its stored form. Units: GeV, mm.

| field | holds |
|---|---|
| `particles` | its own: a `vector` momentum, a `vertex`, `pdg`, `charge`, `origin`, `index` |
| `shared` | likewise, those of its production event, which other events may have too |
| `production`, `weight`, `weights` | that event's number, its weight, and any named weights |
| `number` | its place among all that its source made or read |
| `jets` | if the source finds them: `pt`, `eta`, `phi`, and the label `hadron` |

Its `attrs` are the file's header, with the `shard` that it is.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import awkward as ak
import numpy as np
import vector

from tagscan.arrays import Awkward, Table, concatenate, offsets
from tagscan.data.lists import lists, records
from tagscan.data.samples import ShardId
from tagscan.data.storage import Format, Header, TreeReader, read_trees, write_trees

vector.register_awkward()

EVENTS = Format("events", 2, formerly=("shard", "pool"))
PARTICLE_TYPES = {
    **dict.fromkeys(("pt", "eta", "phi", "x", "y", "z"), "f4"),
    **{"pdg": "i4", "charge": "i1", "origin": "i1", "index": "i4"},
}
_BLOCKS_PER_BASKET = 10


@dataclass(frozen=True)
class Block:
    """Some events as they are stored: flat trees, whose links count from the first of them."""

    trees: dict[str, Table]
    generated: int  # events, those that are not kept included
    history: dict[str, Table]  # its trees of `data.history`


def write_events(path: Path, blocks: Iterable[Block], header: Header) -> None:
    """Write the blocks in turn, and then the header, which they may still add to."""
    events = productions = generated = 0
    remaining = iter(blocks)
    with write_trees(path, EVENTS) as file:
        while basket := list(islice(remaining, _BLOCKS_PER_BASKET)):
            for block in basket:
                if "jets" in block.trees:
                    block.trees["jets"]["event"] += events
                block.trees["events"]["production"] += productions
                events += len(block.trees["events"]["production"])
                productions += len(block.trees["productions"]["weight"])
                generated += block.generated
            for tree in basket[0].trees:
                file.extend(tree, concatenate([block.trees[tree] for block in basket]))
        file.header = header | {"events_generated": generated}


def read_events(path: Path) -> Awkward:
    """The events of a file, in any version."""
    with read_trees(path, EVENTS) as file:
        return events_of(_trees(file), file.header)


def read_header(path: Path) -> Header:
    """The header of a file of events."""
    with read_trees(path, EVENTS) as file:
        return file.header


def _trees(file: TreeReader) -> dict[str, Table]:
    trees = {name: file.read(name) for name in file.trees()}
    if "particles" not in trees:
        return trees
    # Version 1 of `events` and of `pool` had only each event's own particles, and no weights.
    events, particles = trees.get("collisions") or trees["events"], trees["particles"]
    count = len(events["n_particles"])
    return {
        "events": events | dict.fromkeys(("production", "number"), np.arange(count, dtype="i4")),
        "productions": {"n_particles": np.zeros(count, "i4"), "weight": np.ones(count)},
        "own_particles": particles,
        "shared_particles": {name: column[:0] for name, column in particles.items()},
    }


def events_of(trees: dict[str, Table], header: Header) -> Awkward:
    """The events that stored trees hold. Shared particles are not copied."""
    fields: dict[str, Awkward] = dict(trees["events"])
    production, productions = fields["production"], trees["productions"]
    fields["particles"] = lists(_particles(trees["own_particles"]), fields.pop("n_particles"))
    ends = offsets(productions["n_particles"])
    bounds = (ak.index.Index64(ends[production + side]) for side in (0, 1))
    shared = _particles(trees["shared_particles"]).layout
    fields["shared"] = ak.Array(ak.contents.ListArray(*bounds, shared))
    fields["weight"] = productions["weight"][production]
    if names := header.get("weights"):
        keys = [f"ratio_{n}" for n in range(len(names))]
        ratios = [fields.pop(k) if k in fields else productions[k][production] for k in keys]
        fields["weights"] = records(
            {n: fields["weight"] * r for n, r in zip(names, ratios, strict=True)}
        )
    if jets := dict(trees.get("jets", {})):
        counts = np.bincount(jets.pop("event"), minlength=len(production))
        fields["jets"] = lists(records(jets, "Momentum3D"), counts)
    identity = {"shard": ShardId(**header["shard"])} if "shard" in header else {}
    return ak.Array(records(fields), attrs=header | identity)


def _particles(stored: Table) -> Awkward:
    own = {name: column for name, column in stored.items() if name not in "xyz"}
    vertex = records({name: stored[name] for name in "xyz"}, "Vector3D")
    return records(own | {"vertex": vertex}, "Momentum3D")
