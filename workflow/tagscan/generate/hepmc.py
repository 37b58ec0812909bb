"""HepMC2 and HepMC3 files, read by pyhepmc."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyhepmc
import pythia8mc

from tagscan.arrays import Array, Table, concatenate
from tagscan.errors import UserError
from tagscan.generate.batch import BATCH_EVENTS
from tagscan.generate.event_files import END, READABLE, START, lines_of
from tagscan.generate.record import Events, from_record

_FINAL, _BEAM = 1, 4
_MAX_GENERATIONS = 200


def read_hepmc(path: Path) -> Iterator[Events]:
    pythia = pythia8mc.Pythia("", False)  # for its table of charges and lifetimes
    done = 0
    for form, text, count in _chunks(path):
        with pyhepmc.open(io.BytesIO(text), "r", format=form) as file:
            events = list(file)
        if len(events) < count:
            raise UserError(f"{path}: event {done + len(events) + 1} is damaged and cannot be read")
        records = list(map(_record, events))
        record = concatenate(records)
        weights = np.array([event.weights[0] if len(event.weights) else 1.0 for event in events])
        if not all(np.isfinite(column).all() for column in (weights, *record.values())):
            raise UserError(
                f"{path}: an event from {done + 1} to {done + count} holds a NaN or inf"
            )
        counts = np.array([len(one["id"]) for one in records])
        yield from_record(record, counts, weights, pythia.particleData)
        done += count


def _chunks(path: Path) -> Iterator[tuple[str, bytes, int]]:
    """Runs of events, each as a file of its own: pyhepmc stops at the end of the first listing."""
    head: list[bytes] = []
    body: list[bytes] = []
    count, name = 0, b""
    for line in lines_of(path):
        if line.startswith((b"P ", b"V ")):
            body.append(line)
            continue
        text = line.strip()
        if count and (text.endswith(END) or (count == BATCH_EVENTS and text.startswith(b"E "))):
            whole = b"".join([*head, *body, name + END + b"\n"]).replace(b"\r", b"")
            yield "hepmc3" if name == READABLE[0] else "hepmc2", whole, count
            body, count = [], 0
        if text.endswith(START):
            name = text[text.index(b"HepMC::") :].removesuffix(START)
            head, body = [name + START + b"\n"], []
        elif text and not text.startswith(b"HepMC::"):
            count += text.startswith(b"E ")
            (body if count else head).append(line)


def _record(event: Any) -> Table:
    """In Pythia's columns and units, with the collision at the origin and an empty row 0."""
    event.set_units(pyhepmc.Units.GEV, pyhepmc.Units.MM)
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
    position = _inherited(position, born_at[parent_of])
    beams = np.flatnonzero(particles["status"][parent_of[1:] - 1] == _BEAM)
    collision = position[beams[0] + 1 if len(beams) else min(len(vertices), 1)]
    flight = np.where(born_at[:, None] > 0, position[born_at] - collision, 0)

    record = {name: np.r_[0.0, particles[name]] for name in ("px", "py", "pz", "e")}
    record |= dict(zip("xyz", flight.T, strict=True))
    return record | {
        "t": np.linalg.norm(flight, axis=1),  # Not every generator fills in the time.
        "id": np.r_[0, particles["pid"]],
        "status": np.r_[-1, np.where(particles["status"] == _FINAL, 1, -1)],
        "mother1": parent_of[born_at],
    }


def _inherited(position: Array, earlier: Array) -> Array:
    """In HepMC a vertex at zero has no position of its own, but that of the vertex before it."""
    source = np.where(position.any(axis=1), np.arange(len(position)), earlier)
    for _ in range(_MAX_GENERATIONS.bit_length()):
        source = source[source]
    return position[np.where(position[source].any(axis=1), source, 0)]
