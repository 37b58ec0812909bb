"""The primary vertex, fitted from an event's measured tracks. Lengths in mm."""

import math

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import inner, kernel
from tagscan.physics.vertex import billoir_qian_step, carried_to

# The cut on a track's chi-square tightens step by step, as the vertex settles.
_CUTS = (100.0, 25.0, 9.0, 9.0)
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


@kernel
def fit_primary_vertices(
    tracks: Array, first_track: Array, beams: Array, bend: float, min_pt: float
) -> Array:
    """Each event's VERTEX, from its tracks and the VERTEX of its beam spot.

    The spot constrains it across the beam, and stands in where no two tracks are compatible.
    """
    vertices = beams.copy()
    members, chi2 = np.empty(len(tracks), np.int64), np.empty(len(tracks))
    for event, found in enumerate(vertices):
        start, stop = first_track[event], first_track[event + 1]
        width = max(math.sqrt(found.xx), _MIN_BEAM_WIDTH)
        vertex = (found.x, found.y, _hardest_z(tracks, start, stop))
        covariance = (width**2, 0.0, 0.0, width**2, 0.0, found.zz)
        constraint = (vertex[0], vertex[1], width**-2)
        for cut in _CUTS:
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
