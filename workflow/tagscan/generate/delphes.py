"""Read the generator's record in a Delphes file."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np

from tagscan.arrays import Array, Awkward, Table, offsets, owners
from tagscan.data.lists import flat, lengths
from tagscan.data.productions import CrossSection
from tagscan.errors import UserError
from tagscan.generate.chunks import FINAL, Chunk
from tagscan.generate.event_files import require_usable_count
from tagscan.ntuples.base import Ntuple
from tagscan.ntuples.formats import opened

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
    """The number of a file's events. Raises a UserError if it has none, or too many."""
    with _record_in(path) as table:
        count = sum(len(rows["Event.Number"]) for rows in table.chunks(["Event.Number"], 10**6))
    require_usable_count(path, count)
    return count


def delphes_content(path: Path) -> str:
    """Tells files apart by their first events."""
    with _record_in(path) as table:
        first = islice(table.chunks(["Particle.Px"], _EVENTS_TO_IDENTIFY), 1)
        return hashlib.sha256(b"".join(flat(r["Particle.Px"]).tobytes() for r in first)).hexdigest()


def read_delphes(path: Path, size: int) -> Iterator[Chunk]:
    """The file in chunks of up to `size` events. Its further weights are named 1, 2 and so on."""
    done = 0
    with _record_in(path) as table:
        names = [n for n in (*_PARTICLES, *_OF_EVENTS, "Weight.Weight") if n in table.names]
        for rows in table.chunks(names, size):
            numbers, counts, named = rows["Event.Number"], lengths(rows["Particle.PID"]), {}
            weights = rows.get("Event.Weight", np.ones(len(numbers))).astype("f8")
            if (every := rows.get("Weight.Weight")) is not None:
                named = {str(n): np.asarray(every[:, n]) for n in range(1, lengths(every).min())}
            particles, stated = _particles(rows, counts), _cross_section(rows)
            chunk = Chunk(particles, counts, weights, named, numbers, done, 1, stated)
            if not chunk.is_finite:
                raise UserError(f"an event from number {numbers[0]} on holds a NaN or inf")
            yield chunk
            done += len(numbers)


def _cross_section(rows: dict[str, Awkward]) -> CrossSection | None:
    """DelphesPythia8 leaves these two as it finds them in memory."""
    value, error = (float(rows.get(name, [0])[-1]) for name in _OF_EVENTS[2:])
    return CrossSection(value, error) if 1e-15 < value < 1e15 and 0 <= error < value else None


def _particles(rows: dict[str, Awkward], counts: Array) -> Table:
    own = {member: flat(rows[f"Particle.{member}"]) for member in _MEMBERS}
    event, final = owners(counts), own["Status"] == FINAL
    first = offsets(counts)[event]
    if (own["M1"] >= counts[event]).any() or (final.any() and (own["M1"][final] < 0).all()):
        raise UserError(
            "its branch Particle lacks the particles' mothers. Write Delphes/allParticles to it."
        )
    mother = np.where(own["M1"] >= 0, first + own["M1"], -1)
    position = np.stack([own[axis] for axis in "XYZ"], axis=1).astype("f8")
    position[final] -= _moved(position, mother, final, event, len(counts))[event[final]]
    momenta = {name.lower(): own[name].astype("f8") for name in ("Px", "Py", "Pz", "E")}
    links = {"id": own["PID"].astype(int), "status": own["Status"], "mother": mother}
    links["fused"] = (own["M2"] >= 0) & (own["M2"] != own["M1"])
    return links | momenta | dict(zip("xyz", position.T, strict=True))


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
