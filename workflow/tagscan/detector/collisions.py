"""The loop over events: each one's own collision, and those of its pile-up. Units: mm, GeV."""

import math
from typing import NamedTuple

import numpy as np

from tagscan.arrays import Array
from tagscan.data.events import PARTICLE_TYPES
from tagscan.data.truth import Origin
from tagscan.detector.deviates import Key, child, exponential, normals, uniform
from tagscan.detector.geometry import Geometry
from tagscan.detector.response import MAX_TRACKS_PER_PARTICLE, respond
from tagscan.detector.smearing import Particle
from tagscan.detector.tracker import Tracker
from tagscan.physics.compiled import inner, kernel
from tagscan.physics.elementary import cosh_sinh, hypot, wrapped
from tagscan.physics.helix import perigee

PARTICLE = np.dtype(list(PARTICLE_TYPES.items()), align=True)
_PILEUP_ORIGIN = float(Origin.PILEUP)
_OWN, _SHARED, _PILEUP, _SPOT = range(4)  # the parts of an event's key


class Particles(NamedTuple):
    """Lists of PARTICLE, by their bounds."""

    rows: Array
    starts: Array
    stops: Array


class Windows(NamedTuple):
    """How far from the hard collision, in z sin(theta), a particle can still matter."""

    vertex: float  # if it is prompt, to the primary vertex
    jets: float  # if it is prompt and within a cone
    displaced: float


OPEN = Windows(np.inf, np.inf, np.inf)


class Overlay(NamedTuple):
    """The collisions that pile-up is drawn from, their mean number, and the beam spot."""

    particles: Particles
    mean: float
    spot_xy: float
    spot_z: float
    windows: Windows


class Cones(NamedTuple):
    """A prompt particle matters to its event's jets only within `reach` of one."""

    jets: Array  # AXIS
    first: Array  # for each event
    reach: float


class _Placement(NamedTuple):
    x: float
    y: float
    z: float
    rotation: float
    windows: Windows
    first: int  # the number in its event of the collision's first particle; -1 for pile-up


@kernel
def measure_events(
    tracker: Tracker,
    geometry: Geometry | None,
    key: Key,
    events: Array,
    own: Particles,
    shared: Particles,
    overlay: Overlay,
    cones: Cones,
    tracks: Array,
) -> tuple[Array, Array]:
    """Fill `tracks` for as many of these events as it has room for.

    Returns each one's first track, with one more, and the beam's position [event, xyz].
    """
    first_track, beam = np.zeros(len(events) + 1, np.int64), np.zeros((len(events), 3))
    for i, number in enumerate(events):
        event = child(key, number)
        near = (cones.jets[cones.first[number] : cones.first[number + 1]], cones.reach)
        (a, b), (c, _) = normals(child(event, _SPOT), 0), normals(child(event, _SPOT), 1)
        x, y, z = a * overlay.spot_xy, b * overlay.spot_xy, c * overlay.spot_z
        if geometry is not None:
            geometry.centre[0] = z
        n, here = first_track[i], _Placement(0.0, 0.0, 0.0, 0.0, overlay.windows, 0)
        n = _collision(tracker, geometry, child(event, _OWN), own, number, here, near, tracks, n)
        here = _Placement(
            0.0, 0.0, 0.0, 0.0, overlay.windows, own.stops[number] - own.starts[number]
        )
        n = _collision(
            tracker, geometry, child(event, _SHARED), shared, number, here, near, tracks, n
        )
        # Collisions arrive as a Poisson process in the mean, so a higher one contains the lower.
        drawn, pool = 0, overlay.particles
        collision = child(child(event, _PILEUP), drawn)
        arrival = exponential(collision, 0)
        while arrival < overlay.mean:
            which = int(uniform(collision, 1) * len(pool.starts))
            (a, b), (c, _) = normals(collision, 2), normals(collision, 3)
            a, b, c = a * overlay.spot_xy, b * overlay.spot_xy, c * overlay.spot_z
            rotation = 2 * math.pi * uniform(collision, 4)
            there = _Placement(x + a, y + b, z + c, rotation, overlay.windows, -1)
            n = _collision(
                tracker, geometry, child(collision, 5), pool, which, there, near, tracks, n
            )
            drawn += 1
            collision = child(child(event, _PILEUP), drawn)
            arrival += exponential(collision, 0)
        if n < 0:
            return first_track[: i + 1], beam[:i]
        first_track[i + 1], beam[i, 0], beam[i, 1], beam[i, 2] = n, x, y, z
    return first_track, beam


@inner
def _collision(
    tracker: Tracker,
    geometry: Geometry | None,
    key: Key,
    particles: Particles,
    which: int,
    at: _Placement,
    near: tuple[Array, float],
    tracks: Array,
    n: int,
) -> int:
    """Measure one collision, moved and rotated. A count of -1 means that `tracks` is full."""
    start, stop, (jets, reach) = particles.starts[which], particles.stops[which], near
    if n < 0 or n + (stop - start) * MAX_TRACKS_PER_PARTICLE > len(tracks):
        return -1
    cos, sin = math.cos(at.rotation), math.sin(at.rotation)
    for j in range(start, stop):
        p = particles.rows[j]
        pt, eta, charge = np.float64(p.pt), np.float64(p.eta), np.float64(p.charge)
        if not (charge or len(tracker.material) or geometry is not None):
            continue
        x, y, z = at.x + cos * p.x - sin * p.y, at.y + sin * p.x + cos * p.y, at.z + p.z
        phi = p.phi + at.rotation
        if p.x == 0 and p.y == 0:
            across = abs(z) / cosh_sinh(eta)[0] if z else 0.0
            if across >= at.windows.vertex and not (
                across < at.windows.jets and _near(jets, eta, phi, reach)
            ):
                continue
        elif at.first < 0:
            cosecant, cot = cosh_sinh(eta)
            z0 = perigee(x, y, z, phi, cot, tracker.bend * charge / pt)[1]
            if abs(z0) > at.windows.displaced * cosecant:
                continue
        origin = _PILEUP_ORIGIN if at.first < 0 else np.float64(p.origin)
        particle = Particle(pt, eta, phi, x, y, z, charge, np.float64(p.pdg), origin)
        before, n = n, respond(tracker, geometry, particle, child(key, p["index"]), tracks, n)
        for made in range(before, n):
            tracks[made].particle = -1 if at.first < 0 else at.first + j - start
    return n


@inner
def _near(jets: Array, eta: float, phi: float, reach: float) -> bool:
    for jet in jets:
        if abs(eta - jet.eta) < reach and hypot(eta - jet.eta, wrapped(phi - jet.phi)) < reach:
            return True
    return reach == np.inf
