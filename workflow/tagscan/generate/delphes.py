"""The generator's record in a Delphes file, as the reader of HepMC gives its own."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np

from tagscan.arrays import Array, Table, offsets, owners
from tagscan.data.lists import flat, lengths
from tagscan.data.productions import CrossSection
from tagscan.errors import UserError
from tagscan.generate.hepmc import Chunk
from tagscan.ntuples.base import Ntuple, Stretch
from tagscan.ntuples.formats import opened
from tagscan.sources.base import Beams

_FINAL, _BEAM = 1, 4
_MEMBERS = ("PID", "Status", "M1", "M2", "Px", "Py", "Pz", "E", "X", "Y", "Z")
_PARTICLES = tuple(f"Particle.{member}" for member in _MEMBERS)
_OF_EVENTS = ("Event.Number", "Event.Weight", "Event.CrossSection", "Event.CrossSectionError")
_EVENTS_TO_IDENTIFY = 3


@contextmanager
def _record_in(path: Path) -> Iterator[Ntuple]:
    with opened(path) as table:
        if not {*_PARTICLES, "Event.Number"} <= {*table.names}:
            raise UserError(
                "is a ROOT file without Delphes's generator record, the branch Particle. For a "
                "table of jets, set `channel: table`, or use tagscan evaluate."
            )
        yield table


def count_delphes(path: Path) -> int:
    """The number of its events."""
    with _record_in(path) as table:
        return sum(len(rows["Event.Number"]) for rows in table.stretches(["Event.Number"], 10**6))


def delphes_content(path: Path) -> str:
    """Tells files apart by their first events."""
    with _record_in(path) as table:
        first = islice(table.stretches(["Particle.Px"], _EVENTS_TO_IDENTIFY), 1)
        return hashlib.sha256(b"".join(flat(r["Particle.Px"]).tobytes() for r in first)).hexdigest()


def delphes_beams(path: Path) -> Beams | None:
    """Those of the first event, if its record has any."""
    with _record_in(path) as table:
        for rows in table.stretches(_PARTICLES, 1):
            status, pdg, e, pz = (flat(rows[f"Particle.{n}"]) for n in ("Status", "PID", "E", "Pz"))
            beams = sorted(np.flatnonzero(status == _BEAM), key=lambda row: -pz[row])
            if len(beams) == 2 and pz[beams[0]] > 0 > pz[beams[1]]:
                energy = math.sqrt(e[beams].sum(dtype="f8") ** 2 - pz[beams].sum(dtype="f8") ** 2)
                return Beams((int(pdg[beams[0]]), int(pdg[beams[1]])), energy)
            break
    return None


def read_delphes(path: Path, size: int) -> Iterator[Chunk]:
    """The file in chunks of up to `size` events. Its further weights are named 1, 2 and so on."""
    with _record_in(path) as table:
        names = [n for n in (*_PARTICLES, *_OF_EVENTS, "Weight.Weight") if n in table.names]
        for rows in table.stretches(names, size):
            numbers = rows["Event.Number"]
            weights = rows.get("Event.Weight", np.ones(len(numbers))).astype("f8")
            record, named = _record(rows), {}
            if (every := rows.get("Weight.Weight")) is not None:
                named = {str(n): np.asarray(every[:, n]) for n in range(1, lengths(every).min())}
            if not all(np.isfinite(column).all() for column in (weights, *record.values())):
                raise UserError(f"an event from number {numbers[0]} on holds a NaN or inf")
            counts = lengths(rows["Particle.PID"]) + 1
            yield Chunk(record, counts, weights, named, numbers, 1, _cross_section(rows))


def _cross_section(rows: Stretch) -> CrossSection | None:
    """DelphesPythia8 leaves these two as it finds them in memory."""
    value, error = (float(rows.get(name, [0])[-1]) for name in _OF_EVENTS[2:])
    return CrossSection(value, error) if 1e-15 < value < 1e15 and 0 <= error < value else None


def _record(rows: Stretch) -> Table:
    """In Pythia's columns, with the collision at the origin and an empty row 0 in each event."""
    own = {member: flat(rows[f"Particle.{member}"]) for member in _MEMBERS}
    counts = lengths(rows["Particle.PID"])
    event, final = owners(counts), own["Status"] == _FINAL
    first = offsets(counts)[event]
    if (own["M1"] >= counts[event]).any() or (final.any() and (own["M1"][final] < 0).all()):
        raise UserError(
            "its branch Particle lacks the particles' mothers. Write Delphes/allParticles to it."
        )
    mother = np.where(own["M1"] >= 0, first + own["M1"], -1)
    position = np.stack([own[axis] for axis in "XYZ"], axis=1).astype("f8")
    position[final] -= _moved(position, mother, final, event, len(counts))[event[final]]
    born = np.flatnonzero(mother >= 0)
    collision = np.zeros((len(counts), 3))
    collision[event[born[::-1]]] = position[born[::-1]]  # The first that has a mother counts.
    flight = np.where(mother[:, None] >= 0, position - collision[event], 0)
    record = {name.lower(): own[name].astype("f8") for name in ("Px", "Py", "Pz", "E")}
    record |= dict(zip("xyz", flight.T, strict=True)) | {
        "t": np.linalg.norm(flight, axis=1),
        "id": own["PID"].astype(int),
        "status": np.where(final, 1, -1),
        "mother1": own["M1"].astype(int) + 1,
        "fused": (own["M2"] >= 0) & (own["M2"] != own["M1"]),
    }
    starts = offsets(counts)[:-1]
    return {n: np.insert(c, starts, -1 if n == "status" else 0) for n, c in record.items()}


def _moved(position: Array, mother: Array, final: Array, event: Array, events: int) -> Array:
    """[event, axis]: how far Delphes's PileUpMerger has moved the final particles, and only them.

    Sisters start at one point, so it shows between a final particle and a sister that decayed.
    """
    decayed = np.flatnonzero(~final & (mother >= 0))
    sister = np.full(len(mother), -1)
    sister[mother[decayed]] = decayed
    rows = np.flatnonzero(final & (mother >= 0) & (sister[mother] >= 0))
    moved = np.zeros((events, 3))
    moved[event[rows]] = position[rows] - position[sister[mother[rows]]]
    return moved
