"""Tag-side B mesons. Pythia has no Upsilon(4S), so it is only given the mesons to decay."""

import math
from typing import Any

import awkward as ak
import numpy as np
import vector

from tagscan import seeds
from tagscan.arrays import Array, Table, take
from tagscan.data.samples import ShardId
from tagscan.data.truth import Origin, Signature
from tagscan.generate import pythia
from tagscan.generate.batch import Batch
from tagscan.generate.record import first_ancestors, from_pythia, long_lived, with_direction
from tagscan.sources.base import Batches, Beams
from tagscan.sources.upsilon import B_MASS, Upsilon

_PDG = {"B0": 511, "B0bar": -511}
_TOGETHER = 250  # mesons in one of Pythia's records: reading a record costs as much as 20 decays


def momenta(beams: Beams, count: int, rng: np.random.Generator) -> Array:
    """Rows of px, py, pz and e. Two scalars from a vector go as sin^2(theta) to the beam."""
    p = math.sqrt((beams.energy / 2) ** 2 - B_MASS**2)
    cos = 2 * np.sin(np.arcsin(rng.uniform(-1, 1, count)) / 3)
    phi, energy = rng.uniform(-math.pi, math.pi, count), np.full(count, beams.energy / 2)
    meson = vector.array({"pt": p * np.sqrt(1 - cos**2), "phi": phi, "pz": p * cos, "e": energy})
    meson = meson.boostZ(beta=math.tanh(beams.rapidity))
    return np.stack([meson.px, meson.py, meson.pz, meson.e], axis=1)


def mesons(source: Upsilon, shard: ShardId, seed: int) -> Batches:
    """The visible particles of a shard's mesons, one event a meson."""
    # Without mixing, the label is the flavour at the decay, which is what a tagger can tell.
    lines = [*source.pythia, "ProcessLevel:all = off", "ParticleDecays:mixB = off"]
    generator = pythia.start(lines, seed, "upsilon", shard.name)
    rng, record = seeds.generator(seed, "upsilon", shard.name), generator.event
    for done in range(0, source.events_per_shard, _TOGETHER):
        record.reset()
        for momentum in momenta(source.collisions, _TOGETHER, rng).tolist():
            record.append(_PDG[shard.flavour], 1, 0, 0, *momentum, B_MASS)
        batch = pythia.next_batch(generator, 1)
        found = from_pythia(batch, generator)
        visible, heavy = with_direction(found.visible), with_direction(found.heavy)
        mother, pdg = (ak.to_numpy(batch["prt", name][0]) for name in ("mother1", "id"))
        for table in (visible, heavy):
            table["event"] = first_ancestors(mother)[table["index"]] - 1
        visible["signature"] = _signatures(visible, mother, np.abs(pdg), generator.particleData)
        visible = take(visible, np.argsort(visible["event"], kind="stable"))
        count = min(_TOGETHER, source.events_per_shard - done)
        heavy = take(heavy, heavy["event"] < count)
        yield Batch(np.arange(count), np.ones(count), take(visible, slice(0)), visible, heavy=heavy)
    return None


def _signatures(visible: Table, mother: Array, species: Array, particle_data: Any) -> Array:
    kinds, which = np.unique(species, return_inverse=True)
    flies = np.array([long_lived(int(kind), particle_data) for kind in kinds])[which]
    rows, own = visible["index"], np.abs(visible["pdg"])
    parent = flies[first_ancestors(np.where(flies > 0, 0, mother))[mother[rows]]]
    lepton, primary = (own == 11) | (own == 13), parent == Origin.BOTTOM
    cases = {
        Signature.PRIMARY_LEPTON: lepton & primary,
        Signature.SECONDARY_LEPTON: lepton,
        Signature.KAON: own == 321,
        Signature.PROTON: own == 2212,
        Signature.SLOW_PION: (own == 211) & (species[mother[rows]] == 413),
        Signature.PRIMARY_PION: (own == 211) & primary,
        Signature.CHARM_PION: (own == 211) & (parent == Origin.CHARM),
    }
    return np.select(list(cases.values()), list(cases), Signature.OTHER).astype("i1")
