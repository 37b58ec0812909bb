"""The true particles of events as flat columns, and the one that each track comes from."""

import awkward as ak
import numpy as np

from tagscan.arrays import Array, Awkward, Table, offsets, owners
from tagscan.data.lists import columns, flat, lengths, with_fields
from tagscan.data.truth import Origin
from tagscan.physics.constants import MASSES, SPECIES


def true_particles(events: Awkward) -> Table:
    """The stored columns with `event`, `p` in GeV and `theta`. An event's own ones go first."""
    nested = events.particles
    if lengths(events.shared).any():
        nested = ak.concatenate([nested, events.shared], axis=1)
    found = columns(ak.flatten(nested), set(nested.fields) - {"vertex"})
    eta = found["eta"].astype("f8")
    derived = {"p": found["pt"] * np.cosh(eta), "theta": 2 * np.arctan(np.exp(-eta))}
    return found | derived | {"event": owners(lengths(nested))}


def particle_rows(tracks: Awkward, particles: Table) -> Array:
    """For each track in turn, the row of its particle; for pile-up, of any other."""
    first = offsets(np.bincount(particles["event"], minlength=len(tracks)))
    return np.asarray(first[owners(lengths(tracks))] + flat(tracks.particle))


def true_species(tracks: Awkward, particles: Table) -> tuple[Array, Array]:
    """For each track in turn: its place in SPECIES, and whether it is its particle's own track.

    Fakes, pile-up, the products of interactions and rare long-lived hadrons all pass for pions.
    """
    pdg, origin = np.abs(particles["pdg"][particle_rows(tracks, particles)]), flat(tracks.origin)
    own = (origin < Origin.PILEUP) & np.isin(pdg, list(SPECIES.values()))
    pdg = np.where(own, pdg, np.where((pdg == 22) & (origin == Origin.MATERIAL), 11, 211))
    return np.searchsorted(list(SPECIES.values()), pdg), own


def with_evidence(tracks: Awkward, pulls: Array, measured: Table) -> Awkward:
    """The tracks with these measured fields, and with the pulls [species, track] of one more
    measurement added to their `electron_chi2` to `proton_chi2`."""
    names = [f"{species}_chi2" for species in SPECIES]
    before = [flat(tracks[name]) if name in tracks.fields else 0 for name in names]
    chi2 = {name: own + pull**2 for name, own, pull in zip(names, before, pulls, strict=True)}
    return with_fields(tracks, chi2 | measured)


def track_deviates(tracks: Awkward, particles: Table, rng: np.random.Generator) -> Array:
    """A unit deviate for each track in turn. Those of one particle take theirs by charge."""
    deviates = rng.standard_normal((len(particles["p"]), 2), "f4")
    return np.asarray(deviates[particle_rows(tracks, particles), 1 * flat(tracks.charge > 0)])


def true_momenta(tracks: Awkward, particles: Table) -> tuple[Array, Array]:
    """For each track in turn, the mass and momentum that decide its speed, in GeV."""
    species, own = true_species(tracks, particles)
    p = np.where(own, particles["p"][particle_rows(tracks, particles)], flat(tracks.p))
    return np.take(MASSES, species), p
