"""One particle's way through the layers: where it ends, its hits, and their track. mm, GeV."""

import math
from typing import Any, NamedTuple

import numpy as np

from tagscan.detector.deviates import Key, child, exponential, uniform
from tagscan.detector.geometry import CHAMBER, DISKS, Course, Geometry, set_coordinates
from tagscan.physics.compiled import inlined, inner
from tagscan.physics.constants import ELECTRON, KAON, MUON, PION, PROTON, c_tau
from tagscan.physics.covariance import Matrix, highland

# Beyond the Gaussian core, single scatters follow Rutherford: the chance of an angle above t is
# (_RUTHERFORD / (beta p t))^2 for each radiation length, up to where the nucleus has a size.
# Both figures are silicon's, in GeV (Molière's chi_c, and hbar c over the nuclear radius).
_RUTHERFORD, _LARGEST_KICK = 0.0051, 0.054
_CORE = 3.0  # widths
_SQUARELY = 0.3  # the sine of an angle of incidence, across the beam
_PION_FLIGHT, _KAON_FLIGHT = c_tau(211) / PION, c_tau(321) / KAON  # mm for each GeV


class Hits(NamedTuple):
    """What a particle leaves in the layers."""

    crossings: int  # up to its last hit
    solid: int  # the hits outside drift chambers
    wires: float
    missing_inner: int  # measuring layers that its helix crosses before its first hit
    first_radius: float
    gas_path: float


@inner
def mass_of(pdg: float) -> float:
    """The mass of a tracked particle, by its PDG number without the sign. Rare ones are pions."""
    if pdg < 211:
        return ELECTRON if pdg == 11 else MUON if pdg == 13 else PION
    return KAON if pdg == 321 else PROTON if pdg == 2212 else PION


@inner
def beta_p(pt: float, cot: float, mass: float) -> float:
    """Velocity times momentum, by which scattering falls."""
    squared = pt**2 * (1 + cot**2)
    return squared / math.sqrt(squared + mass**2)


@inner
def decay_path(pdg: float, pt: float, key: Key) -> float:
    """The transverse path after which a charged pion or kaon decays. Others live."""
    if pdg != 211 and pdg != 321:
        return np.inf
    return pt * (_PION_FLIGHT if pdg == 211 else _KAON_FLIGHT) * exponential(key, 0)


@inlined
def _free_paths(surface: Any, is_photon: bool) -> float:
    return float(7 / 9 * surface.radiation_lengths if is_photon else surface.interaction_lengths)


@inner
def surely_passes(geometry: Geometry, line: Course, is_photon: bool, depth: float) -> bool:
    """Whether a neutral particle would not use up `depth` even if it met every layer.

    That spares most of them the search for their crossings.
    """
    across = along = 0.0
    for surface in geometry.surfaces:
        if surface.shape == DISKS:
            along += _free_paths(surface, is_photon)
        elif abs(line.d0) < _SQUARELY * surface.radius:
            across += _free_paths(surface, is_photon)
        else:
            return False
    slant = across / math.sqrt(1 - _SQUARELY**2) + along / abs(line.cot)
    return depth > slant * math.sqrt(1 + line.cot**2)


@inner
def interaction(geometry: Geometry, count: int, is_photon: bool, depth: float) -> int:
    """The crossing at which `depth` mean free paths are used up, or else `count`."""
    for k in range(count):
        at = geometry.crossings[k]
        if at.reached:
            depth -= _free_paths(geometry.surfaces[at.surface], is_photon) * at.share * at.thickness
            if depth < 0:
                return k
    return count


@inner
def leave_hits(geometry: Geometry, count: int, course: Course, key: Key) -> Hits:
    """Complete the first `count` crossings for the fit.

    A layer's deviates go by its name, so they stay as they are when others move or go.
    """
    last, hits, wires, missing, first_radius, gas_path = 0, 0, 0.0, 0, 0.0, 0.0
    for k in range(count):
        at = geometry.crossings[k]
        surface = geometry.surfaces[at.surface]
        own, thickness = child(key, surface.number), surface.radiation_lengths * at.thickness
        if surface.shape == CHAMBER:
            crossed = at.share * surface.wires
            own, at.hit = child(own, k), at.reached and surface.efficiency > 0
            at.scattering = crossed * highland(thickness / surface.wires)
            wires += at.hit * crossed * surface.efficiency
            gas_path += at.hit * at.share * at.thickness * (surface.outer_radius - surface.radius)
        else:
            at.hit = at.reached and surface.hits > 0 and _responds(surface, own)
            at.scattering = highland(thickness)
            hits += at.hit * surface.hits
            missing += surface.hits > 0 and not (at.hit or last)
        _set_kick(at, geometry.scattering_tail * at.reached * at.share * thickness, own)
        if at.hit:
            set_coordinates(surface, course.cot, at)
            first_radius = first_radius if last else _innermost(surface, at)
            last = k + 1
    return Hits(last, hits, wires, missing, first_radius, gas_path)


@inlined
def _responds(surface: Any, key: Key) -> bool:
    return bool(surface.efficiency == 1 or uniform(key, 0) < surface.efficiency)


@inlined
def _innermost(surface: Any, at: Any) -> float:
    """The radius of a crossing's first hit. In a chamber it stands for wires on either side."""
    if surface.shape != CHAMBER:
        return float(at.radius)
    return float(at.radius - 0.4 * at.share * (surface.outer_radius - surface.radius))


@inlined
def _set_kick(at: Any, radiation_lengths: float, key: Key) -> None:
    at.kick_phi = at.kick_theta = 0.0
    squared = _RUTHERFORD**2 * radiation_lengths / uniform(key, 1)
    if _CORE**2 * at.scattering < squared < _LARGEST_KICK**2:
        kick, direction = math.sqrt(squared), 2 * math.pi * uniform(key, 2)
        at.kick_phi, at.kick_theta = kick * math.cos(direction), kick * math.sin(direction)


@inner
def set_covariance(track: Any, c: Matrix, scale: float) -> None:
    """Give a track the widths and correlations of a covariance, with all widths scaled."""
    d, z, f = math.sqrt(c[0][0]), math.sqrt(c[1][1]), math.sqrt(c[2][2])
    t, q = math.sqrt(c[3][3]), math.sqrt(c[4][4])
    track.d0_error, track.z0_error, track.phi_error = scale * d, scale * z, scale * f
    track.cot_error, track.q_over_pt_error = scale * t, scale * q
    d, z, f, t, q = 1 / d, 1 / z, 1 / f, 1 / t, 1 / q
    track.d0_z0, track.d0_phi = c[0][1] * d * z, c[0][2] * d * f
    track.d0_cot, track.d0_q_over_pt = c[0][3] * d * t, c[0][4] * d * q
    track.z0_phi, track.z0_cot = c[1][2] * z * f, c[1][3] * z * t
    track.z0_q_over_pt, track.phi_cot = c[1][4] * z * q, c[2][3] * f * t
    track.phi_q_over_pt, track.cot_q_over_pt = c[2][4] * f * q, c[3][4] * t * q
    track.is_correlated = True
