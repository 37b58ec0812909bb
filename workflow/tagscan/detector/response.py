"""One particle's fate in the tracker: its interactions, their secondaries, and fakes. mm, GeV."""

import math

import numpy as np

from tagscan.arrays import Array
from tagscan.data.truth import Origin
from tagscan.detector.deviates import Key, child, exponential, normals, uniform
from tagscan.detector.geometry import Course, Geometry, cross, sinc
from tagscan.detector.hits import (
    decay_path,
    interaction,
    surely_passes,
)
from tagscan.detector.smearing import Fate, Particle, measure
from tagscan.detector.tracker import Tracker
from tagscan.physics.compiled import inlined, inner
from tagscan.physics.elementary import cosh_sinh
from tagscan.physics.helix import perigee

_MAX_SECONDARIES = 8
MAX_TRACKS_PER_PARTICLE = 2 * (1 + _MAX_SECONDARIES)  # each with a fake
_SECONDARY_KICK = 0.3  # GeV, in each direction across the parent
_KICK_IN_ETA = 0.3  # A secondary that turns further misses the collision by centimetres.
_FAKE_SPREAD = 0.02  # in phi and eta, around the real track
_MATERIAL, _FAKE = int(Origin.MATERIAL), int(Origin.FAKE)

# What each of a particle's deviates is for. `smearing` has the other numbers.
_FAKED, _GHOST, _DEPTH, _SHOWER, _DECAY = range(6, 11)


@inlined
def _track_and_fake(
    tracker: Tracker,
    geometry: Geometry | None,
    p: Particle,
    fate: Fate,
    key: Key,
    tracks: Array,
    n: int,
) -> int:
    n = measure(tracker, geometry, p, fate, key, tracks, n)
    return (
        _fake(tracker, geometry, p, child(key, _GHOST), tracks, n) if _is_faked(tracker, key) else n
    )


@inlined
def _is_faked(tracker: Tracker, key: Key) -> bool:
    return tracker.fake_rate > 0 and uniform(key, _FAKED) < tracker.fake_rate


@inner
def _fake(
    tracker: Tracker, geometry: Geometry | None, p: Particle, key: Key, tracks: Array, n: int
) -> int:
    (d_phi, d_eta), (d0, dz), (log_factor, sign) = (
        normals(key, 20),
        normals(key, 21),
        normals(key, 22),
    )
    phi, d0 = p.phi + _FAKE_SPREAD * d_phi, d0 * tracker.fake_d0
    fake = Particle(
        p.pt * math.exp(log_factor / 2),
        p.eta + _FAKE_SPREAD * d_eta,
        phi,
        p.x - d0 * math.sin(phi),
        p.y + d0 * math.cos(phi),
        p.z + dz * tracker.fake_z0,
        math.copysign(1.0, sign),
        0.0,
        float(_FAKE),
    )
    return measure(tracker, geometry, fake, _fate(tracker, geometry, fake, key), key, tracks, n)


@inlined
def _way_to_cylinder(tracker: Tracker, p: Particle, depth: float) -> float:
    """The path to the parametric material in which `depth` is used up, or 0.

    The way is short against any radius of curvature, so a straight line will do.
    """
    depth /= math.cosh(p.eta)
    for layer in tracker.material:
        if layer.radius**2 > p.x**2 + p.y**2:
            depth -= 7 / 9 * layer.radiation_lengths if p.pdg == 22 else layer.interaction_lengths
            if depth < 0:
                along = p.x * math.cos(p.phi) + p.y * math.sin(p.phi)
                return math.sqrt(along**2 + layer.radius**2 - p.x**2 - p.y**2) - along
    return 0.0


@inlined
def _fate(tracker: Tracker, geometry: Geometry | None, p: Particle, key: Key) -> Fate:
    """How far the particle gets. With a geometry, this fills in its crossings."""
    cot, curvature = cosh_sinh(p.eta)[1], tracker.bend * (p.charge / p.pt)
    d0, z0, phi, start = perigee(p.x, p.y, p.z, p.phi, cot, curvature)
    interacts = abs(p.pdg) != 11 and abs(p.pdg) != 13 and p.origin != _FAKE
    if geometry is None:
        meets = interacts and len(tracker.material)
        way = _way_to_cylinder(tracker, p, exponential(key, _DEPTH)) if meets else 0.0
        return Fate(Course(d0, z0, phi, cot, curvature, start, np.inf), 0, way)
    stop = start + decay_path(abs(p.pdg), p.pt, child(key, _DECAY))
    course = Course(d0, z0, phi, cot, curvature, start, stop)
    depth = exponential(key, _DEPTH) if interacts else np.inf
    if not p.charge and surely_passes(geometry, course, p.pdg == 22, depth):
        return Fate(course, 0, 0.0)
    count = cross(geometry, course)
    end = interaction(geometry, count, p.pdg == 22, depth)
    return Fate(course, end, geometry.crossings[end].path - start if end < count else 0.0)


@inlined
def _matters(tracker: Tracker, p: Particle, key: Key) -> bool:
    """Whether the particle, or the fake beside it, could give a track that is of use."""
    within = p.pt > tracker.min_pt and abs(p.eta) < tracker.max_eta + _KICK_IN_ETA
    return within or _is_faked(tracker, key)


@inlined
def respond(
    tracker: Tracker, geometry: Geometry | None, p: Particle, key: Key, tracks: Array, n: int
) -> int:
    """Append whatever tracks this particle gives, and return the new count."""
    if not _matters(tracker, p, key):
        return n
    fate = _fate(tracker, geometry, p, key)
    if p.charge and (geometry is not None or not fate.interacts):
        n = _track_and_fake(tracker, geometry, p, fate, key, tracks, n)
    return _secondaries(tracker, geometry, p, fate, key, tracks, n) if fate.interacts else n


@inner
def _secondaries(
    tracker: Tracker,
    geometry: Geometry | None,
    p: Particle,
    fate: Fate,
    key: Key,
    tracks: Array,
    n: int,
) -> int:
    """Append the tracks of a conversion or a nuclear interaction."""
    turn = fate.interacts * fate.course.curvature
    chord = fate.interacts * sinc(turn / 2)
    x, y = p.x + chord * math.cos(p.phi + turn / 2), p.y + chord * math.sin(p.phi + turn / 2)
    z = p.z + fate.interacts * fate.course.cot

    key = child(key, _SHOWER)
    converts = p.pdg == 22
    # A conversion gives two leptons. A hadron gives 2 + Poisson(2) pions, a third of them neutral.
    count, arrival = 2, exponential(key, 0)
    while not converts and arrival < 2 and count < _MAX_SECONDARIES:
        count += 1
        arrival += exponential(key, count)
    total = 0.0
    for i in range(count):
        total += exponential(child(key, 100 + i), 30)
    for i in range(count):
        own = child(key, 100 + i)
        pt = p.pt * exponential(own, 30) / total
        charge = 1.0 - 2 * i if converts else math.floor(3 * uniform(own, 31)) - 1.0
        across, upward = normals(own, 32)
        kick = 0.0 if converts else min(_SECONDARY_KICK / pt, 1.0)
        eta, phi = p.eta + kick * upward, p.phi + turn + kick * across
        pdg = 11.0 if converts else 211.0
        secondary = Particle(pt, eta, phi, x, y, z, charge, pdg, float(_MATERIAL))
        if charge and _matters(tracker, secondary, own):
            fate = _fate(tracker, geometry, secondary, own)
            n = _track_and_fake(tracker, geometry, secondary, fate, own, tracks, n)
    return n
