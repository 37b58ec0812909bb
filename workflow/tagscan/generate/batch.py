"""Events as every source hands them on, and what is stored of them."""

from dataclasses import dataclass, field

import numpy as np

from tagscan.arrays import Array, Table, take
from tagscan.data.events import PARTICLE_TYPES, Block
from tagscan.generate.record import Record, with_direction
from tagscan.generate.truth_jets import cluster, hadron_label, without_prompt_leptons
from tagscan.sources.base import Jets, Stored

BATCH_EVENTS = 100
_MAX_ETA = 4  # No detector tracks or measures nearer to the beam.


@dataclass(frozen=True)
class Batch:
    """Events, each the particles of its production event and any of its own."""

    production_of: Array  # for each event
    weight: Array  # for each production event
    shared: Table  # here `event` counts production events
    own: Table
    jets: Table | None = None
    ratios: Table = field(default_factory=dict)  # of each named weight to `weight`
    columns: Table = field(default_factory=dict)  # more for each event, such as its own `number`


def whole(record: Record, jets: Table | None = None) -> Batch:
    """Events that were generated in one piece, with their jets or without."""
    visible, events = with_direction(record.visible), np.arange(record.count)
    none = take(visible, slice(0))
    if jets is None:
        return Batch(events, record.weight, none, visible, None, record.ratios)
    jets = jets | {"hadron": hadron_label(jets, with_direction(record.heavy))}
    return Batch(events, record.weight, visible, none, jets, record.ratios)


def inclusive(record: Record, settings: Jets) -> Batch:
    """Events with every jet in acceptance that is not a prompt lepton."""
    jets = cluster(record.visible, settings)
    return whole(record, without_prompt_leptons(jets, record.visible, settings.radius))


def block_of(batch: Batch, stored: Stored, first_number: int) -> Block:
    """The batch as it is stored. Where a source finds jets, events without one are dropped."""
    events, trees = np.arange(len(batch.production_of)), {}
    if batch.jets is not None:
        events, event_of_jet = np.unique(batch.jets["event"], return_inverse=True)
        trees["jets"] = {name: batch.jets[name].astype("f4") for name in ("pt", "eta", "phi")}
        trees["jets"] |= {"event": event_of_jet.astype("i4"), "hadron": batch.jets["hadron"]}
    productions, production_of = np.unique(batch.production_of[events], return_inverse=True)
    trees["own_particles"], own = _particles(batch.own, events, stored)
    trees["shared_particles"], shared = _particles(batch.shared, productions, stored)
    links = {
        "production": production_of.astype("i4"),
        "number": (first_number + events).astype("i4"),
    }
    trees["events"] = {"n_particles": own, **links, **take(batch.columns, events)}
    ratios = {
        f"ratio_{n}": r[productions].astype("f4") for n, r in enumerate(batch.ratios.values())
    }
    trees["productions"] = {"n_particles": shared, "weight": batch.weight[productions], **ratios}
    return Block(trees, len(batch.production_of))


def _particles(particles: Table, events: Array, stored: Stored) -> tuple[Table, Array]:
    """The stored columns of the particles that these events keep, and how many each has."""
    pt, eta = particles["pt"], np.abs(particles["eta"])
    if keep := stored.keep:
        wanted = (particles["charge"] != 0) | (keep.photons & (particles["pdg"] == 22))
        wanted &= (pt > keep.min_pt) & (eta < keep.max_eta)
    else:
        wanted = (eta < _MAX_ETA) & (pt * np.cosh(np.minimum(eta, _MAX_ETA)) > stored.min_momentum)
    rows = np.flatnonzero(wanted & np.isin(particles["event"], events))
    types = PARTICLE_TYPES | dict.fromkeys(particles.keys() & {"signature"}, "i1")
    kept = {name: particles[name][rows].astype(kind) for name, kind in types.items()}
    # Flights of nuclear size would only cost disk, as would a neutral pion's for its photons.
    negligible = np.where(kept["charge"] == 0, 1e-2, 1e-7)
    for name in "xyz":
        kept[name][np.abs(kept[name]) < negligible] = 0
    event = np.searchsorted(events, particles["event"][rows])
    return kept, np.bincount(event, minlength=len(events)).astype("i4")
