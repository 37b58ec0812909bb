"""The track that a charged particle leaves, if any: its errors, hits and lepton flag. mm, GeV."""

import math
from typing import NamedTuple

import numpy as np

from tagscan.arrays import Array
from tagscan.detector.deviates import Key, child, normals, uniform
from tagscan.detector.geometry import Course, Geometry
from tagscan.detector.hits import (
    beta_p,
    leave_hits,
    mass_of,
    set_covariance,
)
from tagscan.detector.tracker import Tracker, efficiency, set_widths
from tagscan.physics.compiled import inlined, inner
from tagscan.physics.constants import PION
from tagscan.physics.covariance import (
    ZERO,
    Shape,
    Vector,
    correlated,
    fit_covariance,
    is_determined,
    plus,
)
from tagscan.physics.elementary import cos_sin, wrapped
from tagscan.physics.helix import HELIX, Helix

_TRUTH = [
    *(("origin", "i1"), ("start", "u1"), ("particle", "i4")),
    *(("end", "f4"), ("beta_gamma", "f4"), ("key", "u8")),
]
_HITS = [("gas_path", "f4"), ("wires", "i2"), ("hits", "u1"), ("missing_inner_hits", "u1")]
TRACK = np.dtype([*HELIX.descr, ("lepton", "i1"), *_TRUTH, *_HITS], align=True)
"""A helix, a lepton flag and its hits; as truth, its particle, a mark of where that started,
the transverse path from the perigee after which it decayed or interacted, its momentum over its
mass, and the key of the deviates that the detector's parts take for it."""

# What each of a particle's deviates is for. `response` has the numbers between.
_FOUND, _IMPACT, _ANGLES, _MOMENTUM, _TAIL, _LEPTON = range(6)
_LAYERS, _PARTS = 11, 12


class Particle(NamedTuple):
    pt: float
    eta: float
    phi: float
    x: float
    y: float
    z: float
    charge: float
    pdg: float
    origin: float


class Fate(NamedTuple):
    course: Course
    crossings: int  # those of the geometry that it gets through
    interacts: float  # after this transverse path from its start; 0 if it does not


@inner
def _set_parameters(track: Helix, course: Course, q_over_pt: float, error: Vector) -> None:
    track.d0, track.z0 = course.d0 + error[0], course.z0 + error[1]
    track.phi, track.cot = wrapped(course.phi + error[2]), course.cot + error[3]
    track.q_over_pt = q_over_pt + error[4]
    track.pt = 1 / abs(track.q_over_pt)
    track.pz = track.pt * track.cot
    track.cos_phi, track.sin_phi = cos_sin(track.phi)


@inlined
def _by_widths(tracker: Tracker, p: Particle, course: Course, key: Key, track: Helix) -> None:
    set_widths(tracker, p.pt, course.cot, track)
    (a, b, c, d, e), scale, tail = _deviates(key), tracker.mismodel, _tail(tracker, key)
    error = (
        a * scale * tail * track.d0_error,
        b * scale * tail * track.z0_error,
        c * scale * track.phi_error,
        d * scale * track.cot_error,
        e * scale * track.q_over_pt_error,
    )
    _set_parameters(track, course, p.charge / p.pt, error)
    # Reconstruction knows the widths only as a function of what it measured.
    set_widths(tracker, track.pt, track.cot, track)
    track.is_correlated, track.first_hit_radius = False, np.inf
    track.hits = track.missing_inner_hits = track.wires = track.gas_path = 0


@inner
def _by_hits(
    geometry: Geometry,
    bend: float,
    scales: tuple[float, float],
    p: Particle,
    fate: Fate,
    key: Key,
    track: Helix,
) -> bool:
    """Returns whether the hits make a track. Of the `scales`, reconstruction knows the first."""
    course = fate.course
    hits = leave_hits(geometry, fate.crossings, course, child(key, _LAYERS))
    if hits.solid < geometry.min_hits and hits.wires < geometry.min_wires:
        return False
    crossings = geometry.crossings[: hits.crossings]
    shape = Shape(course.d0, course.cot, course.curvature, bend)
    true, kicks = fit_covariance(
        crossings, shape, beta_p(p.pt, course.cot, mass_of(abs(p.pdg))), False
    )
    if not is_determined(true):
        return False
    scale = scales[0] * scales[1]
    error = plus(ZERO, scale, plus(kicks, 1.0, correlated(true, _deviates(key))))
    _set_parameters(track, course, p.charge / p.pt, error)
    # Reconstruction knows the hits and what it measured, and takes a pion that left the beam.
    assumed, _ = fit_covariance(crossings, shape, beta_p(track.pt, track.cot, PION), True)
    set_covariance(track, assumed, scales[0])
    track.hits, track.wires, track.gas_path = min(hits.solid, 255), round(hits.wires), hits.gas_path
    track.missing_inner_hits, track.first_hit_radius = hits.missing_inner, hits.first_radius
    return True


@inner
def _deviates(key: Key) -> Vector:
    (a, b), (c, d), (e, _) = normals(key, _IMPACT), normals(key, _ANGLES), normals(key, _MOMENTUM)
    return a, b, c, d, e


@inlined
def _tail(tracker: Tracker, key: Key) -> float:
    return tracker.tail_scale if uniform(key, _TAIL) < tracker.tail_fraction else 1.0


@inlined
def measure(
    tracker: Tracker,
    geometry: Geometry | None,
    p: Particle,
    fate: Fate,
    key: Key,
    tracks: Array,
    n: int,
) -> int:
    """Append the track, if it is found, and return the new count."""
    if abs(p.eta) > tracker.max_eta or p.x**2 + p.y**2 > tracker.max_radius**2:
        return n
    if uniform(key, _FOUND) >= efficiency(tracker, p.pt, fate.course.cot):
        return n
    track, scales = tracks[n], (tracker.scale, tracker.mismodel * _tail(tracker, key))
    if geometry is None:
        _by_widths(tracker, p, fate.course, key, track)
    elif not _by_hits(geometry, tracker.bend, scales, p, fate, key, track):
        return n
    if not tracker.acceptance[0] < track.cot < tracker.acceptance[1]:
        return n
    track.lepton = _lepton(tracker, abs(p.pdg), key) if track.pt > tracker.lepton_min_pt else 0
    track.end = fate.course.start + fate.interacts if fate.interacts else fate.course.stop
    track.beta_gamma = p.pt * math.sqrt(1 + fate.course.cot**2) / mass_of(abs(p.pdg))
    track.key = child(key, _PARTS)
    # The last bits of where it started are as good as a hash.
    track.origin, track.start = p.origin, np.float32(p.x + p.y + p.z).view(np.uint32) & 255
    return n + 1


@inlined
def _lepton(tracker: Tracker, pdg: float, key: Key) -> int:
    chance = uniform(key, _LEPTON)
    (electrons, fake_electrons), (muons, fake_muons) = tracker.electron, tracker.muon
    if pdg == 11:
        return 11 if chance < electrons else 0
    if pdg == 13:
        return 13 if chance < muons else 0
    return 11 if chance < fake_electrons else 13 if chance < fake_electrons + fake_muons else 0
