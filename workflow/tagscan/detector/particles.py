"""The true particles of events as flat columns, and the one that each track comes from."""

from collections.abc import Collection, Iterable
from zlib import crc32

import awkward as ak
import numpy as np

from tagscan.arrays import Array, Awkward, Table, offsets, owners
from tagscan.data.lists import columns, flat, lengths, with_fields
from tagscan.data.truth import Origin
from tagscan.detector.deviates import normal_and_uniform
from tagscan.physics.constants import SPECIES


def true_particles(events: Awkward) -> Table:
    """The stored columns with `event`, `p` in GeV and `theta`. An event's own ones go first."""
    return with_momenta(stored_particles(events, set(events.particles.fields) - {"vertex"}))


def stored_particles(events: Awkward, names: Collection[str]) -> Table:
    """These of the stored columns, with `event`."""
    nested = (events.particles, events.shared)
    own, shared = (columns(ak.flatten(each), {*names} & {*each.fields}) for each in nested)
    counts = np.stack([*map(lengths, nested)], axis=1)
    found = interleaved(own, shared, counts)[0] if counts[:, 1].any() else own
    return found | {"event": owners(counts.sum(axis=1))}


def with_momenta(particles: Table) -> Table:
    """Stored particles with their `p` and `theta`."""
    eta = particles["eta"].astype("f8")
    return particles | {"p": particles["pt"] * np.cosh(eta), "theta": 2 * np.arctan(np.exp(-eta))}


def interleaved(one: Table, other: Table, counts: Array) -> tuple[Table, Array]:
    """Each event's rows of one table and then of the other, by their counts [event, table]; and
    whether each row is of the first."""
    is_first = np.repeat(np.tile([True, False], len(counts)), counts.ravel())
    rows, found = (np.flatnonzero(is_first), np.flatnonzero(~is_first)), {}
    for name, column in one.items():
        found[name] = np.empty(len(is_first), column.dtype)
        found[name][rows[0]], found[name][rows[1]] = column, other[name]
    return found, is_first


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
    names, items = [f"{species}_chi2" for species in SPECIES], ak.flatten(tracks)
    before = [np.asarray(items[name]) if name in items.fields else 0 for name in names]
    chi2 = {name: own + pull**2 for name, own, pull in zip(names, before, pulls, strict=True)}
    return with_fields(tracks, chi2 | measured)


def track_columns(tracks: Awkward, names: Iterable[str], part: str) -> Table:
    """For each track in turn, in single precision: these fields, its momentum `p`, and the
    `deviate` and the `chance` that it has in this part, whatever else the detector finds."""
    items = ak.flatten(tracks)
    found = {n: own.astype("f4") for n, own in columns(items, {*names, "pt", "cot"}).items()}
    deviate, chance = normal_and_uniform(np.ascontiguousarray(items["key"]), crc32(part.encode()))
    p = found["pt"] * np.sqrt(1 + found["cot"] ** 2)
    return found | {"p": p, "deviate": deviate, "chance": chance}
