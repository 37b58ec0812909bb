"""One particle's fate in the tracker: material, efficiency, smearing, fakes and lepton flags."""

import math
from typing import NamedTuple

import numpy as np

from tagscan.arrays import Array
from tagscan.data.truth import Origin
from tagscan.detector.deviates import Key, child, exponential, normals, uniform
from tagscan.detector.settings import Dependence, Detector, Layer, Resolution
from tagscan.physics.compiled import inner
from tagscan.physics.constants import CURVATURE_PER_TESLA
from tagscan.physics.helix import HELIX, Helix, perigee, wrapped

_TRUTH = [("particle", "i4"), ("origin", "i1"), ("start", "u1")]
TRACK = np.dtype([*HELIX.descr, *_TRUTH, ("lepton", "i1")], align=True)
"""A helix and a lepton flag; and as truth, its particle and a mark of where that started."""
MAX_TRACKS_PER_PARTICLE = 16
_MAX_SECONDARIES = MAX_TRACKS_PER_PARTICLE // 2
_SECONDARY_KICK = 0.3  # GeV, in each direction across the parent
_FAKE_SPREAD = 0.02  # in phi and eta, around the real track
_EFFICIENCY = 5  # its place in the table, after the five widths
_MATERIAL, _FAKE = int(Origin.MATERIAL), int(Origin.FAKE)

# What each of a particle's deviates is for.
_FOUND, _IMPACT, _ANGLES, _MOMENTUM, _TAIL, _LEPTON, _FAKED, _GHOST, _DEPTH, _SHOWER = range(10)


class Tracker(NamedTuple):
    """A detector's settings in the form that kernels take."""

    bend: float  # curvature per q/pT
    pt_edges: Array
    eta_edges: Array
    table: Array  # [eta bin, pT bin, five widths and the efficiency]
    scattering: Array
    mismodel: float
    tail_fraction: float
    tail_scale: float
    max_eta: float
    max_radius: float
    fake_rate: float
    fake_d0: float
    fake_z0: float
    layers: Array  # records with the fields of `Layer`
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


def tracker_of(detector: Detector) -> Tracker:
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
    layers = [tuple(dict(layer).values()) for layer in detector.material]
    return Tracker(
        bend=CURVATURE_PER_TESLA * detector.field,
        pt_edges=pt.astype(float),
        eta_edges=eta.astype(float),
        table=np.stack([on_common_bins(curve) for curve in curves], axis=2) * scales,
        scattering=np.array([w.scattering for w in widths], float) * detector.resolution_scale,
        mismodel=float(detector.mismodel_scale),
        tail_fraction=float(detector.tails.fraction),
        tail_scale=float(detector.tails.scale),
        max_eta=float(detector.max_eta or np.inf),
        max_radius=float(detector.max_radius or np.inf),
        fake_rate=fakes.rate,
        fake_d0=fakes.d0,
        fake_z0=fakes.z0,
        layers=np.array(layers, [(name, "f8") for name in Layer.model_fields]),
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
def _set_widths(tracker: Tracker, pt: float, cot: float, track: Helix) -> float:
    """Fill in the widths at this pT and polar angle, and return the efficiency there.

    Scattering goes as 1 / (pT sqrt(sin theta)) across the beam, with a further 1 / sin theta along.
    """
    row = _bin(tracker.eta_edges, abs(math.asinh(cot))) if len(tracker.eta_edges) > 1 else 0
    column, across = _bin(tracker.pt_edges, pt), math.sqrt(1 + cot**2)

    def width(k: int, path: float) -> float:
        constant, scattering = float(tracker.table[row, column, k]), tracker.scattering[k]
        return math.sqrt(constant**2 + (scattering / pt) ** 2 * path) if scattering else constant

    track.d0_error, track.z0_error = width(0, across), width(1, across**3)
    track.phi_error, track.cot_error = width(2, across), width(3, across**3)
    track.q_over_pt_error = width(4, across)
    return float(tracker.table[row, column, _EFFICIENCY])


@inner
def _measure(tracker: Tracker, p: Particle, key: Key, tracks: Array, n: int) -> int:
    """Append the track, if it is found."""
    if abs(p.eta) > tracker.max_eta or p.x**2 + p.y**2 > tracker.max_radius**2:
        return n
    track, cot, q_over_pt = tracks[n], math.sinh(p.eta), p.charge / p.pt
    if uniform(key, _FOUND) >= _set_widths(tracker, p.pt, cot, track):
        return n
    d0, z0, phi = perigee(p.x, p.y, p.z, p.phi, cot, tracker.bend * q_over_pt)
    scale = tracker.mismodel
    tail = tracker.tail_scale if uniform(key, _TAIL) < tracker.tail_fraction else 1.0
    (a, b), (c, d), (e, _) = normals(key, _IMPACT), normals(key, _ANGLES), normals(key, _MOMENTUM)
    track.d0 = d0 + a * scale * tail * track.d0_error
    track.z0 = z0 + b * scale * tail * track.z0_error
    track.phi = wrapped(phi + c * scale * track.phi_error)
    track.cot = cot + d * scale * track.cot_error
    track.q_over_pt = q_over_pt + e * scale * track.q_over_pt_error
    track.pt = 1 / abs(track.q_over_pt)
    track.pz = track.pt * track.cot
    # Reconstruction knows the widths only as a function of what it measured.
    _set_widths(tracker, track.pt, track.cot, track)
    track.lepton = _lepton(tracker, abs(p.pdg), key) if track.pt > tracker.lepton_min_pt else 0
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
def _track_and_fake(tracker: Tracker, p: Particle, key: Key, tracks: Array, n: int) -> int:
    n = _measure(tracker, p, key, tracks, n)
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
    return _measure(tracker, fake, key, tracks, n)


@inner
def _interaction_radius(tracker: Tracker, p: Particle, key: Key) -> float:
    """The layer in which a photon converts or a hadron interacts, or 0."""
    if not len(tracker.layers) or abs(p.pdg) == 11 or abs(p.pdg) == 13:
        return 0.0
    depth = exponential(key, _DEPTH) / math.cosh(p.eta)
    for layer in tracker.layers:
        if layer.radius**2 > p.x**2 + p.y**2:
            depth -= 7 / 9 * layer.radiation_lengths if p.pdg == 22 else layer.interaction_lengths
            if depth < 0:
                return float(layer.radius)
    return 0.0


@inner
def respond(tracker: Tracker, p: Particle, key: Key, tracks: Array, n: int) -> int:
    """Append whatever tracks this particle gives, and return the new count."""
    radius = _interaction_radius(tracker, p, key)
    if not radius:
        return _track_and_fake(tracker, p, key, tracks, n) if p.charge else n

    # The way to the layer is short against any radius of curvature: a chord will do.
    along = p.x * math.cos(p.phi) + p.y * math.sin(p.phi)
    path = math.sqrt(along**2 + radius**2 - p.x**2 - p.y**2) - along
    turn = path * tracker.bend * p.charge / p.pt
    x, y = p.x + path * math.cos(p.phi + turn / 2), p.y + path * math.sin(p.phi + turn / 2)
    z = p.z + path * math.sinh(p.eta)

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
        if charge:
            secondary = Particle(pt, eta, phi, x, y, z, charge, pdg, float(_MATERIAL))
            n = _track_and_fake(tracker, secondary, own, tracks, n)
    return n
