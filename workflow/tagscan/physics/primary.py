"""The primary vertex, fitted from an event's measured tracks. Lengths in mm."""

import math

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import inner, kernel
from tagscan.physics.vertex import Position, billoir_qian_step, carried_to

# The cut on a track's chi-square tightens step by step, as the vertex settles.
_CUTS = np.array([100.0, 25.0, 9.0, 9.0])
_SEED_WINDOW = 0.5
_MAX_SEED_PT = 20.0  # GeV, so that one mismeasured track cannot pick the vertex
_MIN_BEAM_WIDTH = 1e-4


@inner
def _hardest_z(tracks: Array, start: int, stop: int) -> float:
    """The z with the largest sum of pT squared nearby, among those of the harder tracks."""
    best, most = np.nan, 0.0
    for i in range(start, stop):
        if tracks[i].pt < 2 and most > 0:
            continue
        total, weights, weighted = 0.0, 0.0, 0.0
        for j in range(start, stop):
            if abs(tracks[j].z0 - tracks[i].z0) < _SEED_WINDOW and abs(tracks[j].d0) < 1:
                total += min(tracks[j].pt, _MAX_SEED_PT) ** 2
                weights += tracks[j].z0_error ** -2
                weighted += tracks[j].z0 * tracks[j].z0_error ** -2
        if total > most:
            best, most = weighted / weights, total
    return best


@inner
def _densest_z(tracks: Array, bend: float, beam: Position, width: float, passing: Array) -> float:
    """The z at which most tracks meet the beam, each within its own errors.

    Where those are far below a b hadron's flight, a mean over a window would fall between the
    vertices. `passing` is room for [track; its z, the inverse of its reach squared, its weight].
    """
    for i, track in enumerate(tracks):
        d, z, var_d, var_z = carried_to(track, bend, beam)[:4]
        passing[i, 0], passing[i, 1] = z, 1 / (_CUTS[-1] * (var_z + (track.cot * width) ** 2))
        passing[i, 2] = 1 - d * d / (_CUTS[-1] * (var_d + width**2))
    best, most = np.nan, 0.0
    for i in range(len(tracks)):
        total, weights, weighted = 0.0, 0.0, 0.0
        for j in range(len(tracks) if passing[i, 2] > 0 else 0):
            z, sharpness = passing[j, 0], passing[j, 1]
            share = max(passing[j, 2] - sharpness * (z - passing[i, 0]) ** 2, 0.0)
            total, weights = total + share, weights + share * sharpness
            weighted += share * sharpness * z
        if total > most:
            best, most = weighted / weights, total
    return best


@kernel
def fit_primary_vertices(
    tracks: Array, first_track: Array, beams: Array, bend: float, min_pt: float, alone: bool
) -> Array:
    """Each event's VERTEX, from its tracks and the VERTEX of its beam spot.

    The spot constrains it across the beam, and stands in where no two tracks are compatible.
    The fit starts at the hardest collision; or if there is one `alone`, where most tracks meet.
    """
    vertices = beams.copy()
    members, chi2 = np.empty(len(tracks), np.int64), np.empty(len(tracks))
    passing = np.empty((np.diff(first_track).max() if len(beams) else 0, 3))
    for event, found in enumerate(vertices):
        start, stop = first_track[event], first_track[event + 1]
        width = max(math.sqrt(found.xx), _MIN_BEAM_WIDTH)
        if alone:
            seed = _densest_z(tracks[start:stop], bend, (found.x, found.y, 0.0), width, passing)
        else:
            seed = _hardest_z(tracks, start, stop)
        vertex = (found.x, found.y, seed)
        covariance = (width**2, 0.0, 0.0, width**2, 0.0, found.zz)
        constraint = (vertex[0], vertex[1], width**-2)
        for cut in _CUTS[1:] if alone else _CUTS[0:]:
            n = 0
            for i in range(start, stop):
                slack = math.sqrt(cut) * tracks[i].z0_error + abs(tracks[i].cot) * 10 * width
                if abs(tracks[i].z0 - vertex[2]) < slack and tracks[i].pt > min_pt:
                    d, z, var_d, var_z = carried_to(tracks[i], bend, vertex)[:4]
                    if d * d / (var_d + covariance[0]) + z * z / var_z < cut:
                        members[n] = i
                        n += 1
            if n >= 2:
                vertex, covariance, _ = billoir_qian_step(
                    tracks, members[:n], bend, vertex, constraint, chi2
                )
                found.x, found.y, found.z = vertex
        found.xx, found.xy, found.xz, found.yy, found.yz, found.zz = covariance
    return vertices
