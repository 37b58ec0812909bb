"""Events as every source hands them on, and what is stored of them."""

from dataclasses import dataclass, field

import numpy as np

from tagscan.arrays import Array, Table, take
from tagscan.data.candidates import rounded
from tagscan.data.events import PARTICLE_TYPES, Block
from tagscan.data.history import OWN_WEIGHT, Mark
from tagscan.generate.record import Record, with_direction
from tagscan.generate.truth_jets import cluster, hadron_label, nearby, without_prompt_leptons
from tagscan.sources.base import Jets, Stored

BATCH_EVENTS = 100
_MAX_ETA = 4  # No detector tracks or measures nearer to the beam.
_BEYOND_A_JET = 0.5  # in delta R: what lies further out is not counted, as it would only add noise
_COMPONENTS = ("fsr.", "isr.", "frag.")  # Pythia lists the parts of each variation too.
_HADRON_TYPES = {"pdg": "i4", "lifetimes": "f4", "charged": "u1", "prompt": "?"}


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
    heavy: Table = field(default_factory=dict)  # for the history: a Record's, with directions
    marks: Table = field(default_factory=dict)  # likewise
    own_ratios: Table = field(default_factory=dict)  # in place of `ratios`, for each event

    @property
    def named(self) -> list[str]:
        """The names of the weights that go with the events; the others go to their history."""
        names = [*self.ratios, *self.own_ratios]
        ours = (OWN_WEIGHT, *_COMPONENTS) if any(OWN_WEIGHT in name for name in names) else ()
        return [name for name in names if not name.startswith(ours)]


def whole(record: Record, jets: Table | None = None) -> Batch:
    """Events that were generated in one piece, with their jets or without."""
    visible, events = with_direction(record.visible), np.arange(record.count)
    none = take(visible, slice(0))
    heavy, marks = with_direction(record.heavy), with_direction(record.marks)
    if jets is None:
        return Batch(events, record.weight, none, visible, None, record.ratios, {}, heavy, marks)
    jets = jets | {"hadron": hadron_label(jets, heavy)}
    return Batch(events, record.weight, visible, none, jets, record.ratios, {}, heavy, marks)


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
    trees["productions"] = {"n_particles": shared, "weight": batch.weight[productions]}
    for n, name in enumerate(batch.named):
        if name in batch.ratios:
            trees["productions"][f"ratio_{n}"] = batch.ratios[name][productions].astype("f4")
        else:
            trees["events"][f"ratio_{n}"] = batch.own_ratios[name][events].astype("f4")
    history = _history(batch, events, stored)
    history["events"]["number"] = trees["events"]["number"]
    return Block(trees, len(batch.production_of), history)


def _history(batch: Batch, events: Array, stored: Stored) -> dict[str, Table]:
    """The trees of `data.history` for these of a batch's events."""
    count = len(batch.production_of)
    ratios = {name: r[batch.production_of] for name, r in batch.ratios.items()} | batch.own_ratios
    found = {name: rounded(r) for name, r in ratios.items() if name.startswith(OWN_WEIGHT)}
    if marks := batch.marks:
        if batch.jets is not None and stored.jets:
            near = nearby(batch.jets, marks, stored.jets.radius + _BEYOND_A_JET)[1]
            marks = take(marks, near)
        once = np.unique(marks["event"].astype("i8") << 32 | marks["key"], return_index=True)[1]
        cells = marks["event"][once] * (1 + len(Mark)) + marks["mark"][once]
        counts = np.bincount(cells, minlength=count * (1 + len(Mark))).reshape(count, -1)
        found |= {mark.column: counts[:, mark].astype("u1") for mark in Mark}
    heavy = batch.heavy or dict.fromkeys(("event", "eta", *_HADRON_TYPES), np.empty(0, int))
    kept = np.isfinite(heavy["lifetimes"]) & (np.abs(heavy["eta"]) < _MAX_ETA + 1)
    rows = np.flatnonzero(kept & np.isin(heavy["event"], events))
    heavy = take(heavy, rows[np.argsort(heavy["event"][rows], kind="stable")])
    found["n_hadrons"] = np.bincount(heavy["event"], minlength=count).astype("u1")
    hadrons = {name: rounded(heavy[name].astype(kind)) for name, kind in _HADRON_TYPES.items()}
    return {"events": take(found, events), "hadrons": hadrons}


def _particles(particles: Table, events: Array, stored: Stored) -> tuple[Table, Array]:
    """The stored columns of the particles that these events keep, and how many each has."""
    pt, eta = particles["pt"], np.abs(particles["eta"])
    if keep := stored.keep:
        is_photon = particles["pdg"] == 22
        wanted = (particles["charge"] != 0) | np.where(
            is_photon, keep.photons, keep.neutral_hadrons
        )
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
