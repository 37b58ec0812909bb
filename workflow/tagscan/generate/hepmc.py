"""Read HepMC2 and HepMC3 text, many events at a time.

The tests hold the result against the HepMC library's, which builds an object for every particle
and so takes several times as long.
"""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from tagscan.arrays import Array, Table, offsets, owners
from tagscan.data.productions import CrossSection
from tagscan.errors import UserError, suggest
from tagscan.generate.chunks import Chunk
from tagscan.generate.history import MAX_GENERATIONS
from tagscan.generate.listings import HEPMC3, Run
from tagscan.generate.words import Lines

_NOMINAL = ("nominal", "default", "weight", "central", "baseline", "0", "")
"""What generators call the nominal weight."""
_XYZ = np.arange(3)[:, None]


def read_hepmc(run: Run, weight: str | None) -> Chunk:
    """A run's events, with the weight of this name or else the nominal one."""
    with suppress(ValueError):
        return _chunk(run, weight)
    for n, event in enumerate(run.events):
        try:
            _chunk(replace(run, events=[event]), weight)
        except ValueError as error:
            raise UserError(f"{run.path}: event {run.first + n + 1} is damaged: {error}") from error
    raise UserError(f"{run.path}: an event from {run.first + 1} on lacks some of its weights")


def weight_names(run: Run) -> list[str]:
    """The names of the weights: in the head for HepMC3, and in every event for HepMC2."""
    is_three = run.head.startswith(HEPMC3)
    line = re.search(rb"(?m)^\s*W (.*)", run.head) if is_three else None
    if line:
        text = line[1].decode(errors="replace").strip()
        return text.split("\\|") if "\\|" in text else text.split()
    line = None if is_three else re.search(rb"(?m)^\s*N (.*)", run.events[0])
    return re.findall(r'"([^"]*)"', line[1].decode(errors="replace")) if line else []


def _chunk(run: Run, weight: str | None) -> Chunk:
    """Raises a ValueError if the text is damaged."""
    lines, names = Lines(b"".join([*run.events, b"\n"])), weight_names(run)
    which, events = _weight_index(run, names, weight), lines.starting("E")
    _require(len(events) == len(run.events), "a line starts with a stray E")
    particles, event, every = (_three if run.head.startswith(HEPMC3) else _two)(lines, events)
    counts = np.bincount(event, minlength=len(events))
    if not len(every):
        every = np.ones((max(len(names), 1), len(events)))
    _require(len(names) in (0, len(every)), f"it has {len(every)} weights for {len(names)} names")
    for columns, factors in zip((("px", "py", "pz", "e"), "xyz"), _units(lines), strict=True):
        if (factors != 1).any():
            particles |= {name: particles[name] * factors[event] for name in columns}
    named = {name: every[n] for n, name in enumerate(names) if n != which}
    numbers, stated = lines.integers(events, 1), _cross_section(run.events[-1], which)
    chunk = Chunk(particles, counts, every[which], named, numbers, run.first, run.listing, stated)
    _require(chunk.is_finite, "it holds a NaN or inf")
    return chunk


def _three(lines: Lines, events: Array) -> tuple[Table, Array, Array]:
    """HepMC3's particles, the event of each, and the weights as [name, event]. Its lines are

    E number vertices particles [@ x y z t]
    W weights
    V -number status [mothers] [@ x y z t]
    P number (its mother, or minus its vertex) id px py pz e mass status
    """
    (rows, event), (vertices, vertex_event) = (_within(lines, key, events) for key in "PV")
    counts = lines.integers(events, 3)
    _require(np.bincount(event, minlength=len(events)) == counts, "it lacks some particles")
    first = offsets(counts)
    number, parent, pdg, status = lines.integers(rows, np.array([1, 2, 3, 9])[:, None])
    _require(number == np.arange(len(rows)) - first[event] + 1, "its particles are out of order")
    entering, many = lines.lists(vertices, 3)
    into = owners(many)
    known = (entering >= 0) & (entering <= counts[vertex_event[into]])
    _require(known.all() and (parent <= counts[event]).all(), "a mother is missing")
    entering = np.where(entering > 0, first[vertex_event[into]] + entering - 1, -1)

    # A vertex with one mother and no position has no line: its daughters name the mother.
    vertex = _find(vertex_event, lines.integers(vertices, 1), event, np.minimum(parent, 0))
    _require(vertex[parent < 0] >= 0, "a vertex is missing")
    ends_at = np.full(len(rows) + 1, -1)
    ends_at[entering] = np.where(entering >= 0, into, -1)
    mother = np.where(parent > 0, first[event] + parent - 1, -1)
    vertex = np.where(parent > 0, ends_at[mother], vertex)
    mother = np.where(vertex >= 0, np.r_[entering[offsets(many)[:-1]], -1][vertex], mother)
    position = np.c_[_after_at_sign(lines, vertices), np.zeros(3)][:, vertex]
    position = _inherited(position, mother, _after_at_sign(lines, events), event)

    weighted = lines.starting("W")
    _require(len(weighted) in (0, len(events)), "it lists its weights twice")
    every = _weights(lines, weighted, 1, lines.lengths[weighted] - 1)
    fused = np.r_[many > 1, False][vertex]
    links = {"id": pdg, "status": status, "mother": mother, "fused": fused}
    return links | _kinematics(lines, rows, 4, position), event, every


def _two(lines: Lines, events: Array) -> tuple[Table, Array, Array]:
    """Likewise HepMC2's, where each vertex is followed by its particles. Its lines are

    E number (six more) vertices (two beams) count (random states) count weights
    V barcode status x y z t (mothers without a vertex) daughters ...
    P barcode id px py pz e mass status theta phi (its end vertex) ...
    """
    (rows, event), (vertices, vertex_event) = (_within(lines, key, events) for key in "PV")
    found = np.bincount(vertex_event, minlength=len(events))
    _require(found == lines.integers(events, 8), "it lacks some vertices")
    pdg, status, end = lines.integers(rows, np.array([2, 8, 11])[:, None])
    barcode, daughters = lines.integers(vertices, np.array([1, 8])[:, None])
    vertex = np.searchsorted(vertices, rows) - 1
    _require(np.r_[vertex_event, -1][vertex] == event, "a particle stands before any vertex")
    _require(np.bincount(vertex, minlength=len(vertices)) >= daughters, "it lacks some particles")

    ends_at = _find(vertex_event, barcode, event, end)
    entering = np.flatnonzero(ends_at >= 0)[::-1]
    first_mother = np.full(len(vertices), -1)
    first_mother[ends_at[entering]] = entering
    mother = np.where(ends_at == vertex, -1, first_mother[vertex])
    fused = (np.bincount(ends_at[entering], minlength=len(vertices))[vertex] > 1) & (mother >= 0)
    position = lines.floats(vertices, 3 + _XYZ)[:, vertex]
    position = _inherited(position, mother, np.zeros((3, len(events))), event)

    counted_at = 12 + lines.integers(events, 11)
    every = _weights(lines, events, counted_at + 1, lines.integers(events, counted_at))
    links = {"id": pdg, "status": status, "mother": mother, "fused": fused}
    return links | _kinematics(lines, rows, 3, position), event, every


def _require(holds: Array | bool | np.bool_, otherwise: str) -> None:
    if not np.all(holds):
        raise ValueError(otherwise)


def _within(lines: Lines, letter: str, events: Array) -> tuple[Array, Array]:
    """The lines that start with a letter, and the event of each."""
    rows = lines.starting(letter)
    return rows, owners(np.diff(np.r_[np.searchsorted(rows, events), len(rows)]))


def _find(vertex_event: Array, numbers: Array, event: Array, wanted: Array) -> Array:
    """The row of the vertex with each wanted number in that event, or -1."""
    keys, wanted = (vertex_event << 32) - numbers, (event << 32) - wanted
    order = np.argsort(keys, kind="stable")
    found = np.r_[order, -1][np.searchsorted(keys[order], wanted)]
    return np.where(np.r_[keys, -1][found] == wanted, found, -1)


def _after_at_sign(lines: Lines, rows: Array) -> Array:
    """[axis, line]: the position at the end of HepMC3's lines, or zero."""
    position, given = np.zeros((3, len(rows))), lines.lengths[rows] > 4
    position[:, given] = lines.floats(rows[given], 5 + _XYZ)
    return position


def _inherited(position: Array, mother: Array, origins: Array, event: Array) -> Array:
    """In HepMC a vertex at zero has the position of the one before it, or else its event's."""
    own = position.any(axis=0) & (mother >= 0)
    source = np.where(own | (mother < 0), np.arange(len(mother)), mother)
    for _ in range(MAX_GENERATIONS.bit_length()):
        source = source[source]
    return np.where(own[source], position.take(source, axis=1), origins.take(event, axis=1))


def _kinematics(lines: Lines, rows: Array, word: int, position: Array) -> Table:
    momentum = lines.floats(rows, word + np.arange(4)[:, None])
    return dict(zip(("px", "py", "pz", "e", *"xyz"), (*momentum, *position), strict=True))


def _weights(lines: Lines, rows: Array, word: Array | int, counts: Array) -> Array:
    """[name, event]: so many numbers from this word on."""
    _require((counts == counts[:1]) & (counts < lines.lengths[rows]), "it lacks some weights")
    return lines.floats(rows, word + np.arange(counts.max(initial=0))[:, None])


def _units(lines: Lines) -> Array:
    """Each event's factors to GeV and to mm, which are meant where it names no units."""
    events = lines.starting("E")
    (rows, event), factors = _within(lines, "U", events), np.ones((2, len(events)))
    for word, (usual, other, factor) in enumerate((("GEV", "MEV", 1e-3), ("MM", "CM", 10)), 1):
        is_other = lines.are(rows, word, other)
        _require(is_other | lines.are(rows, word, usual), "units are GEV or MEV, then MM or CM")
        factors[word - 1, event[is_other]] = factor
    return factors


def _weight_index(run: Run, names: Sequence[str], wanted: str | None) -> int:
    if wanted is not None:
        if wanted not in names:
            raise UserError(f"{run.path}: has no weight '{wanted}'. {suggest(wanted, names)}")
        return names.index(wanted)
    known = [name.strip('" ').lower() for name in names]
    for name in _NOMINAL:
        if name in known:
            return known.index(name)
    if len(names) > 1:
        raise UserError(
            f"{run.path}: none of its weights is named as a nominal one. Name it in source.weight, "
            f"or with --weight. The first are: {', '.join(names[:20])}."
        )
    return 0


def _cross_section(event: bytes, which: int) -> CrossSection | None:
    """The first value and error stand for every weight, unless more follow the two counts."""
    if not (line := re.search(rb"\n\s*(?:C|A 0 GenCrossSection) (.*)", event)):
        return None
    words = line[1].split()
    own = words[2 + 2 * which : 4 + 2 * which] if which else []
    value, error = map(float, own or words[:2])
    return CrossSection(value, abs(error)) if value > 0 and math.isfinite(value + error) else None
