"""HepMC2 and HepMC3 files, read by pyhepmc."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyhepmc

from tagscan.arrays import Array, Table, concatenate
from tagscan.data.productions import CrossSection
from tagscan.errors import UserError, suggest
from tagscan.generate.event_files import END, READABLE, START, lines_of
from tagscan.sources.base import Beams

_FINAL, _BEAM = 1, 4
_MAX_GENERATIONS = 200
_UNITS = [[momentum, length] for momentum in (b"GEV", b"MEV") for length in (b"MM", b"CM")]
_NOMINAL = ("nominal", "default", "weight", "central", "baseline", "0", "")
"""What generators call the nominal weight."""


@dataclass(frozen=True)
class Chunk:
    """Consecutive events of one listing."""

    record: Table  # flat, in Pythia's columns and units
    counts: Array  # of each event's rows
    weights: Array
    named: Table  # its other weights
    numbers: Array  # as the file gives them
    listing: int
    cross_section: CrossSection | None  # the generator's estimate at the last of them


def read_hepmc(path: Path, weight: str | None, size: int) -> Iterator[Chunk]:
    """The file in chunks of up to `size` events, with the weight of this name or the nominal."""
    done = 0
    for listing, events in _events(path, size):
        records = list(map(_record, events))
        record = concatenate(records)
        which = _weight_index(path, events[0], weight)
        if any(len(event.weights) != len(events[0].weights) for event in events):
            raise UserError(f"{path}: an event from {done + 1} on lacks some of its weights")
        every = np.array([list(event.weights) or [1.0] for event in events]).T
        weights, names = every[which], events[0].run_info.weight_names
        named = {
            name: own for n, (name, own) in enumerate(zip(names, every, strict=False)) if n != which
        }
        if not all(np.isfinite(column).all() for column in (weights, *record.values())):
            span = f"{done + 1} to {done + len(events)}"
            raise UserError(f"{path}: an event from {span} holds a NaN or inf")
        counts = np.array([len(one["id"]) for one in records])
        numbers = np.array([event.event_number for event in events])
        stated = _cross_section(events[-1], which)
        yield Chunk(record, counts, weights, named, numbers, listing, stated)
        done += len(events)


def read_beams(path: Path, weight: str | None = None) -> Beams | None:
    """Those of the first event, if it has any. Raises a UserError if it lacks the weight."""
    for _, (event,) in _events(path, 1):
        _weight_index(path, event, weight)
        event.set_units(pyhepmc.Units.GEV, pyhepmc.Units.MM)
        along = [p for p in event.beams if p.status == _BEAM or not p.momentum.pt()]
        beams = sorted(along, key=lambda p: -p.momentum.pz)
        if len(beams) > 1 and beams[0].momentum.pz > 0 > beams[-1].momentum.pz:
            energy = (beams[0].momentum + beams[-1].momentum).m()
            return Beams((beams[0].pid, beams[-1].pid), energy)
        break
    return None


def read_weight_names(path: Path) -> list[str]:
    """The names of the first event's weights."""
    _, (event,) = next(_events(path, 1))
    return list(event.run_info.weight_names) if event.run_info else []


def _weight_index(path: Path, event: Any, wanted: str | None) -> int:
    names: Sequence[str] = event.run_info.weight_names if event.run_info else ()
    if wanted is not None:
        if wanted not in names:
            raise UserError(f"{path}: has no weight '{wanted}'. {suggest(wanted, names)}")
        return names.index(wanted)
    known = [name.strip('" ').lower() for name in names]
    for name in _NOMINAL:
        if name in known:
            return known.index(name)
    if len(names) > 1:
        raise UserError(
            f"{path}: none of its weights is named as a nominal one. Name it in source.weight, or "
            f"with --weight. The first are: {', '.join(names[:20])}."
        )
    return 0


def _cross_section(event: Any, which: int) -> CrossSection | None:
    if (stated := event.cross_section) is None:
        return None
    which = min(which, len(event.weights) - 1) if len(event.weights) else 0
    value, error = stated.xsec(which), stated.xsec_err(which)
    return CrossSection(value, abs(error)) if value > 0 and math.isfinite(value + error) else None


def _events(path: Path, size: int) -> Iterator[tuple[int, list[Any]]]:
    done = 0
    for listing, form, text, count in _texts(path, size):
        with pyhepmc.open(io.BytesIO(text), "r", format=form) as file:
            events = list(file)
        if len(events) < count:
            raise UserError(f"{path}: event {done + len(events) + 1} is damaged and cannot be read")
        yield listing, events
        done += count


def _texts(path: Path, size: int) -> Iterator[tuple[int, str, bytes, int]]:
    """Runs of events, each as a file of its own: pyhepmc stops at the end of the first listing."""
    head: list[bytes] = []
    body: list[bytes] = []
    count, listing, name = 0, 0, b""
    for line in lines_of(path):
        if line.startswith((b"P ", b"V ")):
            body.append(line)
            continue
        text = line.strip()
        if count and (text.endswith(END) or (count == size and text.startswith(b"E "))):
            whole = b"".join([*head, *body, name + END + b"\n"]).replace(b"\r", b"")
            yield listing, "hepmc3" if name == READABLE[0] else "hepmc2", whole, count
            body, count = [], 0
        if text.endswith(START):
            name = text[text.index(b"HepMC::") :].removesuffix(START)
            head, body, listing = [name + START + b"\n"], [], listing + 1
        elif text.startswith(b"U "):  # pyhepmc takes any other spelling for GeV and cm.
            if (units := text.upper().split()[1:]) not in _UNITS:
                line_shown = text.decode(errors="replace")
                raise UserError(f"{path}: '{line_shown}': units are GEV or MEV, then MM or CM")
            body.append(b"U %b %b\n" % tuple(units))
        elif text and not text.startswith(b"HepMC::"):
            count += text.startswith(b"E ")
            (body if count else head).append(text + b"\n")


def _record(event: Any) -> Table:
    """In Pythia's columns and units, with the collision at the origin and an empty row 0."""
    # pyhepmc's own conversion leaves the event's offset as it is.
    to_gev = 1e-3 if event.momentum_unit == pyhepmc.Units.MEV else 1.0
    to_mm = 10.0 if event.length_unit == pyhepmc.Units.CM else 1.0
    data = pyhepmc.GenEventData()
    event.write_data(data)
    particles, vertices = data.particles, data.vertices
    before, after = np.asarray(data.links1, int), np.asarray(data.links2, int)
    enters = before > 0  # Particles count from 1 and vertices from -1.
    born_at = np.zeros(len(particles) + 1, int)
    born_at[after[~enters]] = -before[~enters]
    parent_of = np.zeros(len(vertices) + 1, int)
    parent_of[-after[enters][::-1]] = before[enters][::-1]

    origin = data.event_pos
    position = np.stack([np.r_[getattr(origin, k), vertices[k]] for k in "xyz"], axis=1)
    position = _inherited(to_mm * position, born_at[parent_of])
    beams = np.flatnonzero(particles["status"][parent_of[1:] - 1] == _BEAM)
    collision = position[beams[0] + 1 if len(beams) else min(len(vertices), 1)]
    flight = np.where(born_at[:, None] > 0, position[born_at] - collision, 0)

    record = {name: np.r_[0.0, to_gev * particles[name]] for name in ("px", "py", "pz", "e")}
    record |= dict(zip("xyz", flight.T, strict=True))
    return record | {
        "t": np.linalg.norm(flight, axis=1),  # Not every generator fills in the time.
        "id": np.r_[0, particles["pid"]],
        "status": np.r_[-1, np.where(particles["status"] == _FINAL, 1, -1)],
        "mother1": parent_of[born_at],
        "fused": np.bincount(-after[enters], minlength=len(parent_of))[born_at] > 1,
    }


def _inherited(position: Array, earlier: Array) -> Array:
    """In HepMC a vertex at zero has no position of its own, but that of the vertex before it."""
    source = np.where(position.any(axis=1), np.arange(len(position)), earlier)
    for _ in range(_MAX_GENERATIONS.bit_length()):
        source = source[source]
    return position[np.where(position[source].any(axis=1), source, 0)]
