"""An event record, cut down to flat tables of what later stages use.

A particle table has `event`, a momentum `px, py, pz, e` in GeV and a production vertex
`x, y, z, t` in mm, and is sorted by event.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import awkward as ak
import numpy as np
import vector

from tagscan.arrays import Array, Table, offsets, owners, ratio_or_zero, take
from tagscan.data.truth import Origin
from tagscan.generate import pythia
from tagscan.generate.history import decays_of, marks_of, origins_of
from tagscan.physics.compiled import kernel

_HIGGS = 25
_COMMON_CODES = 10_000
_MIN_LIFETIME = 1e-3  # mm; under that of any weakly decaying hadron, far over all others
MOMENTUM = ("px", "py", "pz", "e")
_VERTEX = ("x", "y", "z", "t")


@dataclass(frozen=True)
class Record:
    """What is kept of some events."""

    weight: Array
    visible: Table
    heavy: Table  # weakly decaying b and c hadrons, with what `decays_of` finds
    marks: Table  # what a history counts
    higgs: Table  # undecayed Higgs bosons
    quarks: Table  # the daughters of decayed ones, before their shower
    ratios: Table = field(default_factory=dict)  # of each named weight to `weight`

    @property
    def count(self) -> int:
        """The number of events."""
        return len(self.weight)


def next_events(generator: Any, count: int) -> Record:
    """The next events of an initialised Pythia."""
    return from_pythia(pythia.next_batch(generator, count), generator)


def from_pythia(batch: Any, generator: Any) -> Record:
    """The events of a batch from `nextBatch`."""
    counts, weights = ak.to_numpy(ak.num(batch["prt"])), ak.to_numpy(batch["info", "weights"])
    record = from_record(flat_record(batch), counts, weights[:, 0], generator.particleData)
    names = generator.infoPython().weightNameVector()[1:]
    return replace(record, ratios=ratios_to(record.weight, zip(names, weights.T[1:], strict=False)))


def ratios_to(nominal: Array, named: Iterable[tuple[str, Array]]) -> Table:
    """Each named weight over the nominal one; zero where that is zero."""
    return {name: ratio_or_zero(own, nominal) for name, own in named}


def flat_record(batch: Any) -> Table:
    """One row for each particle of a batch from `nextBatch`."""
    flat = ak.flatten(batch["prt"]).layout
    record: Table = {name: np.asarray(flat[name].data) for name in ("id", "status", "mother1")}
    # The vertex comes under the momentum's field names, and is None at the origin.
    vertices = flat["vProd"].to_IndexedOptionArray64()
    for p, x in zip(MOMENTUM, _VERTEX, strict=True):
        record[p] = np.asarray(flat["p"][p].data)
        record[x] = np.append(vertices.content[p].data, 0.0).take(vertices.index.data)
    return record


def first_ancestors(mother: Array) -> Array:
    """For each row of one event's record, the row of its first ancestor."""
    rows = np.where(mother > 0, mother, np.arange(len(mother)))
    while not np.array_equal(rows, further := rows[rows]):
        rows = further
    return rows


def from_record(record: Table, counts: Array, weight: Array, particle_data: Any) -> Record:
    """Read a flat record with Pythia's columns: a positive `status` marks the final state."""
    event = owners(counts)
    first = offsets(counts)[event]
    pdg, status, mother = record["id"], record["status"], first + record["mother1"]
    species, which = _species(pdg)
    kind = np.array([long_lived(one, particle_data) for one in species], np.int8).take(which)
    charge = np.array([particle_data.charge(one) for one in species], np.int8).take(which)
    seen = np.array([particle_data.isVisible(one) for one in species], bool).take(which)
    table = {name: record[name] for name in (*MOMENTUM, *_VERTEX)}
    table |= {"event": event, "index": np.arange(len(pdg)) - first, "pdg": pdg}

    final = status > 0
    visible = np.flatnonzero(final & seen)
    linked = record | {"mother": mother, "kind": kind, "species": np.abs(pdg)}
    linked["displaced"] = table["t"] > 1e-7
    origin = origins_of(visible, linked)
    heavy = np.flatnonzero(kind >= Origin.CHARM)
    charged = visible[(origin >= Origin.CHARM) & (charge[visible] != 0)]
    decays = decays_of(
        heavy, linked, charged, lambda n: particle_data.tau0(n) / particle_data.m0(n)
    )
    marked, marks = marks_of(linked)
    return Record(
        weight=weight,
        visible=take(table, visible) | {"charge": charge[visible], "origin": origin},
        heavy=take(table, heavy) | {"origin": kind[heavy]} | decays,
        marks=take(table, marked) | marks,
        higgs=take(table, np.flatnonzero(final & (pdg == _HIGGS))),
        quarks=take(table, np.flatnonzero((pdg[mother] == _HIGGS) & (np.abs(status) == 23))),
    )


def _species(pdg: Array) -> tuple[list[int], Array]:
    """The distinct codes, and each particle's place among them. A table is faster than a sort."""
    species, table = np.unique(pdg), np.full(2 * _COMMON_CODES + 1, -1)
    common = np.flatnonzero(np.abs(species) < _COMMON_CODES)
    table[species[common]] = common
    which = table.take(pdg.clip(-_COMMON_CODES, _COMMON_CODES))
    rare = np.flatnonzero(which < 0)
    which[rare] = np.searchsorted(species, pdg[rare])
    return species.tolist(), which


def long_lived(pdg: int, particle_data: Any) -> Origin:
    """The origin that this species gives to its decay products."""
    if particle_data.tau0(pdg) < _MIN_LIFETIME:
        return Origin.PROMPT
    if not particle_data.isHadron(pdg):
        return Origin.TAU if abs(pdg) == 15 else Origin.PROMPT
    heaviest = max(abs(pdg) // 1000 % 10, abs(pdg) // 100 % 10)
    return {5: Origin.BOTTOM, 4: Origin.CHARM}.get(heaviest, Origin.STRANGE)


def four_vectors(particles: Table, fields: tuple[str, ...] = MOMENTUM) -> Any:
    """Four columns as one `vector` array."""
    return vector.array({a: particles[b] for a, b in zip(MOMENTUM, fields, strict=True)})


def boost(particles: Table, parents: Table) -> Table:
    """Take momenta and vertices from the rest frame of each event's parent to the laboratory."""
    velocities = np.stack([parents[p] / parents["e"] for p in MOMENTUM[:3]], axis=1)
    boosted = dict(particles)
    for fields in (MOMENTUM, _VERTEX):
        x, y, z, t = (np.ascontiguousarray(particles[name], "f8") for name in fields)
        boosted.update(
            zip(fields, _boosted(velocities, particles["event"], x, y, z, t), strict=True)
        )
    return boosted


@kernel
def _boosted(velocities: Array, event: Array, x: Array, y: Array, z: Array, t: Array) -> Array:
    """[component, particle]: the Lorentz matrix of each one's event, applied to its four-vector."""
    moved = np.empty((4, len(event)))
    for i in range(len(event)):
        bx, by, bz = velocities[event[i], 0], velocities[event[i], 1], velocities[event[i], 2]
        gamma = 1 / np.sqrt(1 - (bx * bx + by * by + bz * bz))
        k = gamma * gamma / (1 + gamma)
        xx, yy, zz = 1 + k * bx * bx, 1 + k * by * by, 1 + k * bz * bz
        xy, xz, yz = k * bx * by, k * bx * bz, k * by * bz
        xt, yt, zt = gamma * bx, gamma * by, gamma * bz
        moved[0, i] = xx * x[i] + xy * y[i] + xz * z[i] + xt * t[i]
        moved[1, i] = xy * x[i] + yy * y[i] + yz * z[i] + yt * t[i]
        moved[2, i] = xz * x[i] + yz * y[i] + zz * z[i] + zt * t[i]
        moved[3, i] = xt * x[i] + yt * y[i] + zt * z[i] + gamma * t[i]
    return moved


def with_direction(particles: Table) -> Table:
    """Add `pt`, `eta` and `phi`."""
    momentum = four_vectors(particles)
    return particles | {"pt": momentum.pt, "eta": momentum.eta, "phi": momentum.phi}
