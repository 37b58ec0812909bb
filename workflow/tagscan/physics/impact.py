"""The tracks around a jet, with their signed impact parameters. Units: mm, GeV."""

import math

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import kernel
from tagscan.physics.helix import wrapped
from tagscan.physics.vertex import carried_to, unpacked, variance_along

_ERRORS = ("d0_error", "z0_error", "d0_full_error", "z0_full_error")
IMPACT = np.dtype(
    [("row", "i8"), *((n, "f8") for n in ("d0", "z0", *_ERRORS, "delta_eta", "delta_phi"))]
)
"""A track to the primary vertex, whose error the full ones include; its angles less the jet's."""


@kernel
def impact_parameters(
    tracks: Array, first: Array, primaries: Array, jets: Array, bend: float, cuts: tuple[float, ...]
) -> tuple[Array, Array]:
    """For each jet's AXIS, how many of its event's tracks pass the cuts; and their IMPACT.

    The cuts are the cone, the least pT, and the largest |d0| and |z0 sin(theta)|.
    d0 and z0 are positive where the track crosses the axis in front of the primary vertex.
    """
    cone, min_pt, max_d0, max_z0_sin_theta = cuts
    counts, room, n = np.zeros(len(jets), np.int64), 0, 0
    for jet in jets:
        room += first[jet.event + 1] - first[jet.event]
    found = np.empty(room, IMPACT)
    for number, jet in enumerate(jets):
        vertex, spread = unpacked(primaries[jet.event])
        for row in range(first[jet.event], first[jet.event + 1]):
            delta_phi = wrapped(tracks[row].phi - jet.phi)
            if abs(delta_phi) >= cone or tracks[row].pt <= min_pt:
                continue
            delta_eta = math.asinh(tracks[row].cot) - jet.eta
            if delta_eta**2 + delta_phi**2 >= cone**2:
                continue
            d0, z0, var_d, var_z, _, cos, sin, slope = carried_to(tracks[row], bend, vertex)
            if abs(d0) >= max_d0 or abs(z0) >= max_z0_sin_theta * math.hypot(1, tracks[row].cot):
                continue
            out = found[n]
            out.row, out.delta_eta, out.delta_phi = row, delta_eta, delta_phi
            out.d0, out.z0 = math.copysign(d0, -d0 * delta_phi), math.copysign(z0, -z0 * delta_eta)
            out.d0_error, out.z0_error = math.sqrt(var_d), math.sqrt(var_z)
            var_d += variance_along(spread, -sin, cos, 0.0)
            var_z += variance_along(spread, slope * cos, slope * sin, -1.0)
            out.d0_full_error, out.z0_full_error = math.sqrt(var_d), math.sqrt(var_z)
            n += 1
            counts[number] += 1
    return counts, found[:n]


@kernel
def displacements(
    tracks: Array, first: Array, primaries: Array, bend: float
) -> tuple[Array, Array]:
    """Every track's |d0| over its full error, and |z0 sin(theta)|, to its event's VERTEX."""
    significance, z0_sin_theta = np.empty(len(tracks)), np.empty(len(tracks))
    for event, primary in enumerate(primaries):
        vertex, spread = unpacked(primary)
        for row in range(first[event], first[event + 1]):
            d0, z0, var_d, _, _, cos, sin, _ = carried_to(tracks[row], bend, vertex)
            significance[row] = abs(d0) / math.sqrt(var_d + variance_along(spread, -sin, cos, 0.0))
            z0_sin_theta[row] = abs(z0) / math.sqrt(1 + tracks[row].cot ** 2)
    return significance, z0_sin_theta
