"""Decay what an event file leaves to a detector simulation: K0S, hyperons, taus and the like."""

from typing import Any

import numpy as np

from tagscan.arrays import Array, Table, concatenate, offsets, owners, take
from tagscan.generate import pythia
from tagscan.generate.record import first_ancestors, flat_record

ONLY_DECAYS = ("ProcessLevel:all = off", "Check:event = off")
"""The settings of a Pythia that decays the particles which it is given."""


def unstable(pdg: int, particle_data: Any) -> bool:
    """Whether this is a hadron or tau that Pythia would decay."""
    decays = particle_data.mayDecay(pdg) and particle_data.canDecay(pdg)
    return bool(decays and (particle_data.isHadron(pdg) or abs(pdg) == 15))


def decayed(record: Table, counts: Array, generator: Any) -> tuple[Table, Array]:
    """A flat record with its unstable final particles decayed, and each event's new count."""
    data = generator.particleData
    species = [pdg for pdg in np.unique(record["id"]).tolist() if unstable(pdg, data)]
    parents = np.flatnonzero((record["status"] > 0) & np.isin(record["id"], species))
    if not len(parents):
        return record, counts
    generator.event.reset()
    columns = (record[name][parents].tolist() for name in ("id", "px", "py", "pz"))
    for pdg, *p in zip(*columns, strict=True):
        mass = data.m0(pdg)
        row = generator.event.append(pdg, 1, 0, 0, *p, np.sqrt(np.dot(p, p) + mass**2), mass)
        if abs(pdg) == 15:  # Pythia draws the missing lifetimes of hadrons alone.
            generator.event[row].tau(data.tau0(pdg) * generator.rndm.exp())
    made = flat_record(pythia.next_batch(generator, 1))

    # Pythia's record has the system in row 0, then the parents, then all their descendants.
    start, event = 1 + len(parents), owners(counts)
    parent = parents[first_ancestors(made["mother1"])[start:] - 1]
    products = take(made, slice(start, None))
    for name in "xyzt":
        products[name] = products[name] + record[name][parent]
    record = record | {"status": record["status"].copy()}
    record["status"][parents] = made["status"][1:start]

    rows = np.r_[0, parents, len(event) + np.arange(len(parent))]
    mother = np.r_[offsets(counts)[event] + record["mother1"], rows[products["mother1"]]]
    event = np.r_[event, event[parent]]
    order, counts = np.argsort(event, kind="stable"), np.bincount(event, minlength=len(counts))
    record = concatenate([record, products | {"fused": np.zeros(len(parent), bool)}])
    record["mother1"] = np.argsort(order)[mother] - offsets(counts)[event]
    return take(record, order), counts
