"""Showered events as the readers of HepMC and Delphes files give them, and as Pythia's record."""

import math
from dataclasses import dataclass

import numpy as np

from tagscan.arrays import Array, Table, offsets, owners
from tagscan.data.productions import CrossSection
from tagscan.sources.base import Beams

FINAL, BEAM = 1, 4  # HepMC's statuses
_OUTGOING = 23  # Pythia's status for the daughters of a resonance
_PHOTON, _HIGGS = 22, 25
_MARKING_PARTICLES = 10


@dataclass(frozen=True)
class Chunk:
    """Consecutive events of one listing.

    A particle has an `id`, HepMC's `status`, `px, py, pz, e` in GeV and its production vertex
    `x, y, z` in mm. Its first `mother` is a row of the chunk, or -1; it is `fused` if it has more.
    """

    particles: Table
    counts: Array  # of each event's particles
    weights: Array
    named: Table  # its other weights
    numbers: Array  # as the file gives them
    first: int  # the place of its first event in the file, from 0
    listing: int
    cross_section: CrossSection | None  # the generator's estimate at the last of them

    @property
    def is_finite(self) -> bool:
        """Whether it holds no NaN and no inf."""
        return all(np.isfinite(c).all() for c in (self.weights, *self.particles.values()))

    def beams(self) -> Beams | None:
        """Those of the first event, if it has any."""
        own = {name: column[: self.counts[0]] for name, column in self.particles.items()}
        along = (own["mother"] < 0) & (own["px"] == 0) & (own["py"] == 0)
        rows = sorted(np.flatnonzero(along | (own["status"] == BEAM)), key=own["pz"].__getitem__)
        if not rows or not own["pz"][rows[0]] < 0 < own["pz"][rows[-1]]:
            return None
        pair = [rows[-1], rows[0]]
        e, *momentum = (own[name][pair].sum() for name in ("e", "px", "py", "pz"))
        one, other = own["id"][pair].tolist()
        return Beams((one, other), math.sqrt(max(e**2 - math.hypot(*momentum) ** 2, 0)))

    def record(self) -> tuple[Table, Array]:
        """A flat record in Pythia's columns, and each event's number of rows.

        Each event begins with an empty row, and has its collision at the origin.
        """
        own, event, starts = self.particles, owners(self.counts), offsets(self.counts)[:-1]
        mother, born = own["mother"], own["mother"] >= 0
        # The collision is where the first daughter of a beam starts, or else of any first ancestor.
        collision = np.zeros(len(self.counts), int)
        for parents in (born, ~born, own["status"] == BEAM):
            rows = np.flatnonzero(born & parents[mother])[::-1]
            collision[event[rows]] = rows
        record = {name: own[name] for name in ("id", "px", "py", "pz", "e", "fused")}
        record |= {x: np.where(born, own[x] - own[x][collision][event], 0) for x in "xyz"}
        # Not every generator fills in the time.
        record["t"] = np.sqrt(sum(record[x] ** 2 for x in "xyz"))
        record["status"] = np.where(own["status"] == FINAL, 1, -1)
        record["status"][self._from_higgs()] *= _OUTGOING
        record["mother1"] = np.where(born, mother - starts[event] + 1, 0)
        kept = np.insert(np.ones(len(event), bool), starts, False)
        for name, column in record.items():
            record[name] = np.full(len(kept), -1 if name == "status" else 0, column.dtype)
            record[name][kept] = column
        return record, self.counts + 1

    def _from_higgs(self) -> Array:
        """The rows of Higgs bosons' daughters, but for copies and radiated photons."""
        pdg, mother = self.particles["id"], self.particles["mother"]
        rows = np.flatnonzero((mother >= 0) & (pdg[mother] == _HIGGS) & (pdg != _HIGGS))
        in_pair = np.bincount(mother[rows])[mother[rows]] == 2
        return rows.compress((pdg[rows] != _PHOTON) | in_pair)

    def marks(self) -> Array:
        """A hash of each event's final momenta, unless it has too few to tell it from another."""
        px = self.particles["px"]
        final = (self.particles["status"] == FINAL) & (px != 0)
        event, marks = owners(self.counts)[final], np.zeros(len(self.counts), np.uint64)
        bits = px[final].astype("f4").view("u4").astype(np.uint64)
        mixed = (bits * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(17)) ** np.uint64(2)
        np.add.at(marks, event, mixed)
        enough = np.bincount(event, minlength=len(marks)) >= _MARKING_PARTICLES
        return np.asarray(marks[enough] >> np.uint64(11))
