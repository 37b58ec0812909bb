"""The stored truth: shards of jets, and the minimum-bias pool."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tagscan.arrays import Table, take
from tagscan.generate.productions import FileFacts
from tagscan.generate.settings import Envelope, ShardId
from tagscan.storage import Format, read_trees

SHARD = Format("shard", 1)
POOL = Format("pool", 1)

PARTICLE_TYPES = {
    **dict.fromkeys(("pt", "eta", "phi", "x", "y", "z"), "f4"),
    **{"pdg": "i4", "charge": "i1", "origin": "i1", "index": "i4"},
}


@dataclass(frozen=True)
class Shard:
    id: ShardId
    jets: Table
    events: Table
    productions: Table
    own_particles: Table
    shared_particles: Table


@dataclass(frozen=True)
class PileupPool:
    cross_section: float  # mb, elastic and diffractive included
    collisions: Table
    particles: Table


def stored_particles(particles: Table, keep: Envelope, events: int) -> tuple[Table, Table]:
    """The particles inside the envelope, and how many of them each event has."""
    inside = (particles["pt"] > keep.min_pt) & (np.abs(particles["eta"]) < keep.max_eta)
    wanted = (particles["charge"] != 0) | (keep.photons & (particles["pdg"] == 22))
    return stored_columns(take(particles, np.flatnonzero(inside & wanted)), events)


def stored_columns(kept: Table, events: int) -> tuple[Table, Table]:
    counts = np.bincount(kept["event"], minlength=events).astype("i4")
    stored = {name: kept[name].astype(kind) for name, kind in PARTICLE_TYPES.items()}
    stored |= {name: kept[name] for name in kept.keys() & {"signature"}}
    # Flights of nuclear size would only cost disk, as would a neutral pion's for its photons.
    negligible = np.where(stored["charge"] == 0, 1e-2, 1e-7)
    for name in "xyz":
        stored[name][np.abs(stored[name]) < negligible] = 0
    return stored, {"n_particles": counts}


def read_shard(path: Path) -> Shard:
    with read_trees(path, SHARD) as file:
        trees = ("jets", "events", "productions", "own_particles", "shared_particles")
        return Shard(ShardId(**file.header["shard"]), *map(file.read, trees))


def read_facts(path: Path) -> tuple[ShardId, FileFacts]:
    """Which file a shard holds, and what reading that file found."""
    with read_trees(path, SHARD) as file:
        return ShardId(**file.header["shard"]), FileFacts(**file.header["file"])


def read_pool(path: Path) -> PileupPool:
    with read_trees(path, POOL) as file:
        cross_section = file.header["cross_section"]
        return PileupPool(cross_section, file.read("collisions"), file.read("particles"))
