"""One particle's fate in the tracker: material, efficiency, smearing, fakes and lepton flags."""

import math
from typing import NamedTuple

import numpy as np

from tagscan.arrays import Array
from tagscan.data.truth import Origin
from tagscan.detector.deviates import Key, child, exponential, normals, uniform
from tagscan.detector.geometry import Course, Geometry, cross, sinc
from tagscan.detector.hits import (
    beta_p,
    decay_path,
    interaction,
    leave_hits,
    mass_of,
    set_covariance,
    surely_passes,
)
from tagscan.detector.settings import Cylinder, Dependence, Detector, Resolution
from tagscan.physics.compiled import inner
from tagscan.physics.constants import CURVATURE_PER_TESLA, PION
from tagscan.physics.covariance import (
    ZERO,
    Shape,
    Vector,
    correlated,
    fit_covariance,
    is_determined,
    plus,
)
from tagscan.physics.helix import HELIX, Helix, perigee, wrapped

_TRUTH = [
    *(("origin", "i1"), ("start", "u1"), ("particle", "i4")),
    *(("end", "f4"), ("beta_gamma", "f4"), ("key", "u8")),
]
_HITS = [("gas_path", "f4"), ("wires", "i2"), ("hits", "u1"), ("missing_inner_hits", "u1")]
TRACK = np.dtype([*HELIX.descr, ("lepton", "i1"), *_TRUTH, *_HITS], align=True)
"""A helix, a lepton flag and its hits; as truth, its particle, a mark of where that started,
the transverse path from the perigee after which it decayed or interacted, its momentum over its
mass, and the key of the deviates that the detector's parts take for it."""
_MAX_SECONDARIES = 8
MAX_TRACKS_PER_PARTICLE = 2 * (1 + _MAX_SECONDARIES)  # each with a fake
_SECONDARY_KICK = 0.3  # GeV, in each direction across the parent
_KICK_IN_ETA = 0.3  # A secondary that turns further misses the collision by centimetres.
_FAKE_SPREAD = 0.02  # in phi and eta, around the real track
_EFFICIENCY = 5  # its place in the table, after the five widths
_MATERIAL, _FAKE = int(Origin.MATERIAL), int(Origin.FAKE)

# What each of a particle's deviates is for.
_FOUND, _IMPACT, _ANGLES, _MOMENTUM, _TAIL, _LEPTON, _FAKED, _GHOST, _DEPTH, _SHOWER = range(10)
_DECAY, _LAYERS, _PARTS = 10, 11, 12


class Tracker(NamedTuple):
    """A detector's settings in the form that kernels take."""

    bend: float  # curvature per q/pT
    pt_edges: Array
    eta_edges: Array
    table: Array  # [eta bin, pT bin, five widths and the efficiency]
    scattering: Array
    scale: float
    mismodel: float
    tail_fraction: float
    tail_scale: float
    min_pt: float  # Softer particles are of no use to the channel.
    max_eta: float
    max_radius: float
    fake_rate: float
    fake_d0: float
    fake_z0: float
    material: Array  # records with the fields of `Cylinder`
    lepton_min_pt: float
    electron: tuple[float, float]  # efficiency and fake rate
    muon: tuple[float, float]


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


def tracker_of(detector: Detector, min_pt: float = 0) -> Tracker:
    """The tracker's settings, with all tables on common bins."""
    widths: list[Dependence] = [getattr(detector.resolution, n) for n in Resolution.model_fields]
    curves = [*widths, detector.efficiency]
    pt, eta = (np.unique(np.concatenate([getattr(c, n) for c in curves])) for n in ("pt", "eta"))

    def on_common_bins(curve: Dependence) -> Array:
        row, column = (
            np.maximum(np.searchsorted(own, common, side="right") - 1, 0)
            for own, common in ((curve.eta, eta), (curve.pt, pt))
        )
        return np.array(curve.table, float)[row[:, None], column]

    scales = [detector.resolution_scale] * len(widths) + [detector.efficiency_scale]
    electron, muon, fakes = detector.leptons.electron, detector.leptons.muon, detector.fakes
    material = [tuple(dict(cylinder).values()) for cylinder in detector.material]
    return Tracker(
        bend=CURVATURE_PER_TESLA * detector.field,
        pt_edges=pt.astype(float),
        eta_edges=eta.astype(float),
        table=np.stack([on_common_bins(curve) for curve in curves], axis=2) * scales,
        scattering=np.array([w.scattering for w in widths], float) * detector.resolution_scale,
        scale=float(detector.resolution_scale),
        mismodel=float(detector.mismodel_scale),
        tail_fraction=float(detector.tails.fraction),
        tail_scale=float(detector.tails.scale),
        min_pt=float(min_pt),
        max_eta=float(detector.max_eta or np.inf),
        max_radius=float(detector.max_radius or np.inf),
        fake_rate=fakes.rate,
        fake_d0=fakes.d0,
        fake_z0=fakes.z0,
        material=np.array(material, [(name, "f8") for name in Cylinder.model_fields]),
        lepton_min_pt=detector.leptons.min_pt,
        electron=(electron.efficiency, electron.fake_rate),
        muon=(muon.efficiency, muon.fake_rate),
    )


@inner
def _bin(edges: Array, value: float) -> int:
    found = 0
    while found + 1 < len(edges) and edges[found + 1] <= value:
        found += 1
    return found


@inner
def _bins(tracker: Tracker, pt: float, cot: float) -> tuple[int, int]:
    row = _bin(tracker.eta_edges, abs(math.asinh(cot))) if len(tracker.eta_edges) > 1 else 0
    return row, _bin(tracker.pt_edges, pt)


@inner
def set_widths(tracker: Tracker, pt: float, cot: float, track: Helix) -> None:
    """Fill in a parametric tracker's widths at this pT and polar angle.

    Scattering goes as 1 / (pT sqrt(sin theta)) across the beam, with a further 1 / sin theta along.
    """
    (row, column), across = _bins(tracker, pt, cot), math.sqrt(1 + cot**2)

    def width(k: int, path: float) -> float:
        constant, scattering = float(tracker.table[row, column, k]), tracker.scattering[k]
        return math.sqrt(constant**2 + (scattering / pt) ** 2 * path) if scattering else constant

    track.d0_error, track.z0_error = width(0, across), width(1, across**3)
    track.phi_error, track.cot_error = width(2, across), width(3, across**3)
    track.q_over_pt_error = width(4, across)


@inner
def _set_parameters(track: Helix, course: Course, q_over_pt: float, error: Vector) -> None:
    track.d0, track.z0 = course.d0 + error[0], course.z0 + error[1]
    track.phi, track.cot = wrapped(course.phi + error[2]), course.cot + error[3]
    track.q_over_pt = q_over_pt + error[4]
    track.pt = 1 / abs(track.q_over_pt)
    track.pz = track.pt * track.cot
    track.cos_phi, track.sin_phi = math.cos(track.phi), math.sin(track.phi)


@inner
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
    tracker: Tracker, geometry: Geometry, p: Particle, fate: Fate, key: Key, track: Helix
) -> bool:
    """Returns whether the hits make a track."""
    course = fate.course
    hits = leave_hits(geometry, fate.crossings, course, child(key, _LAYERS))
    if hits.solid < geometry.min_hits and hits.wires < geometry.min_wires:
        return False
    crossings = geometry.crossings[: hits.crossings]
    shape = Shape(course.d0, course.cot, course.curvature, tracker.bend)
    true, kicks = fit_covariance(
        crossings, shape, beta_p(p.pt, course.cot, mass_of(abs(p.pdg))), False
    )
    if not is_determined(true):
        return False
    scale = tracker.scale * tracker.mismodel * _tail(tracker, key)
    error = plus(ZERO, scale, plus(kicks, 1.0, correlated(true, _deviates(key))))
    _set_parameters(track, course, p.charge / p.pt, error)
    # Reconstruction knows the hits and what it measured, and takes a pion that left the beam.
    assumed, _ = fit_covariance(crossings, shape, beta_p(track.pt, track.cot, PION), True)
    set_covariance(track, assumed, tracker.scale)
    track.hits, track.wires, track.gas_path = min(hits.solid, 255), round(hits.wires), hits.gas_path
    track.missing_inner_hits, track.first_hit_radius = hits.missing_inner, hits.first_radius
    return True


@inner
def _deviates(key: Key) -> Vector:
    (a, b), (c, d), (e, _) = normals(key, _IMPACT), normals(key, _ANGLES), normals(key, _MOMENTUM)
    return a, b, c, d, e


@inner
def _tail(tracker: Tracker, key: Key) -> float:
    return tracker.tail_scale if uniform(key, _TAIL) < tracker.tail_fraction else 1.0


@inner
def _measure(
    tracker: Tracker,
    geometry: Geometry | None,
    p: Particle,
    fate: Fate,
    key: Key,
    tracks: Array,
    n: int,
) -> int:
    """Append the track, if it is found."""
    if abs(p.eta) > tracker.max_eta or p.x**2 + p.y**2 > tracker.max_radius**2:
        return n
    track, (row, column) = tracks[n], _bins(tracker, p.pt, fate.course.cot)
    if uniform(key, _FOUND) >= tracker.table[row, column, _EFFICIENCY]:
        return n
    if geometry is None:
        _by_widths(tracker, p, fate.course, key, track)
    elif not _by_hits(tracker, geometry, p, fate, key, track):
        return n
    track.lepton = _lepton(tracker, abs(p.pdg), key) if track.pt > tracker.lepton_min_pt else 0
    track.end = fate.course.start + fate.interacts if fate.interacts else fate.course.stop
    track.beta_gamma = p.pt * math.sqrt(1 + fate.course.cot**2) / mass_of(abs(p.pdg))
    track.key = child(key, _PARTS)
    # The last bits of where it started are as good as a hash.
    track.origin, track.start = p.origin, np.float32(p.x + p.y + p.z).view(np.uint32) & 255
    return n + 1


@inner
def _lepton(tracker: Tracker, pdg: float, key: Key) -> int:
    chance = uniform(key, _LEPTON)
    (electrons, fake_electrons), (muons, fake_muons) = tracker.electron, tracker.muon
    if pdg == 11:
        return 11 if chance < electrons else 0
    if pdg == 13:
        return 13 if chance < muons else 0
    return 11 if chance < fake_electrons else 13 if chance < fake_electrons + fake_muons else 0


@inner
def _track_and_fake(
    tracker: Tracker,
    geometry: Geometry | None,
    p: Particle,
    fate: Fate,
    key: Key,
    tracks: Array,
    n: int,
) -> int:
    n = _measure(tracker, geometry, p, fate, key, tracks, n)
    if uniform(key, _FAKED) >= tracker.fake_rate:
        return n
    key = child(key, _GHOST)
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
    return _measure(tracker, geometry, fake, _fate(tracker, geometry, fake, key), key, tracks, n)


@inner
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


@inner
def _fate(tracker: Tracker, geometry: Geometry | None, p: Particle, key: Key) -> Fate:
    """How far the particle gets. With a geometry, this fills in its crossings."""
    cot, curvature = math.sinh(p.eta), tracker.bend * (p.charge / p.pt)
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


@inner
def _matters(tracker: Tracker, p: Particle, key: Key) -> bool:
    """Whether the particle, or the fake beside it, could give a track that is of use."""
    within = p.pt > tracker.min_pt and abs(p.eta) < tracker.max_eta + _KICK_IN_ETA
    return within or uniform(key, _FAKED) < tracker.fake_rate


@inner
def respond(
    tracker: Tracker, geometry: Geometry | None, p: Particle, key: Key, tracks: Array, n: int
) -> int:
    """Append whatever tracks this particle gives, and return the new count."""
    if not _matters(tracker, p, key):
        return n
    fate = _fate(tracker, geometry, p, key)
    if p.charge and (geometry is not None or not fate.interacts):
        n = _track_and_fake(tracker, geometry, p, fate, key, tracks, n)
    if not fate.interacts:
        return n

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
