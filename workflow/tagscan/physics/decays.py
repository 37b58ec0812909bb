"""What the finders of displaced vertices share. Units: mm, GeV."""

import math
from typing import Any

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import inner
from tagscan.physics.constants import PION
from tagscan.physics.vertex import (
    Position,
    Symmetric,
    crossing,
    fit_vertex,
    momentum_at,
    unpacked,
    variance_along,
)

DECAY = np.dtype(
    [
        *((name, "i8") for name in ("group", "tracks")),
        *((name, "f8") for name in ("x", "y", "z", "px", "py", "pz", "mass")),
        *((name, "f8") for name in ("flight_x", "flight_y", "flight_z", "distance", "error")),
        ("blur", "f8"),
    ]
)
"""A vertex in a group of tracks, their momentum there, and the flight from the primary vertex.

`error` is that of its `distance`, and `blur` its width across the flight.
"""


@inner
def fit_pair(
    tracks: Array, rows: Array, bend: float, chi2: Array
) -> tuple[Position, Symmetric, float]:
    """The vertex of two tracks, its covariance and its chi-square: infinite if the fit fails."""
    seed = crossing(tracks[rows[0]], tracks[rows[1]], bend)
    vertex, covariance, converged = fit_vertex(tracks, rows, bend, seed, chi2)
    return vertex, covariance, chi2[0] + chi2[1] if converged else np.inf


@inner
def describe(
    decay: Any,
    tracks: Array,
    members: Array,
    bend: float,
    fit: tuple[Position, Symmetric],
    primary: Any,
) -> None:
    """Fill in a DECAY from its tracks, which are taken for pions, and from the primary VERTEX."""
    (vertex, covariance), (origin, spread) = fit, unpacked(primary)
    x, y, z = vertex[0] - origin[0], vertex[1] - origin[1], vertex[2] - origin[2]
    decay.x, decay.y, decay.z = vertex
    decay.flight_x, decay.flight_y, decay.flight_z = x, y, z
    decay.distance, decay.tracks = max(math.sqrt(x * x + y * y + z * z), 1e-9), len(members)
    along = variance_along(covariance, x, y, z) + variance_along(spread, x, y, z)
    decay.error = math.sqrt(max(along, 1e-30)) / decay.distance
    trace = covariance[0] + covariance[3] + covariance[5] + spread[0] + spread[3] + spread[5]
    decay.blur = math.sqrt(max(trace - decay.error**2, 0.0) / 2)
    px, py, pz, energy = 0.0, 0.0, 0.0, 0.0
    for i in members:
        p = momentum_at(tracks[i], bend, vertex)
        px, py, pz = px + p[0], py + p[1], pz + p[2]
        energy += math.sqrt(p[0] ** 2 + p[1] ** 2 + p[2] ** 2 + PION**2)
    decay.px, decay.py, decay.pz = px, py, pz
    decay.mass = math.sqrt(max(energy**2 - px**2 - py**2 - pz**2, 0.0))


@inner
def precedes_hits(track: Any, vertex: Position) -> bool:
    """Whether a track can have started there: it has no hit well inside."""
    return bool(vertex[0] ** 2 + vertex[1] ** 2 < (1.1 * track.first_hit_radius + 1) ** 2)
