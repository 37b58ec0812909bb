"""The tracks around a jet, with their signed impact parameters. Units: mm, GeV."""

import math

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import kernel
from tagscan.physics.elementary import asinh, hypot, wrapped
from tagscan.physics.vertex import carried_to, unpacked, variance_along

_ERRORS = ("d0_error", "z0_error", "d0_full_error", "z0_full_error")
IMPACT = np.dtype(
    [("row", "i8"), *((n, "f8") for n in ("d0", "z0", *_ERRORS, "delta_eta", "delta_phi"))]
)
"""A track to the primary vertex, whose error the full ones include; its angles less the jet's."""


@kernel
def impact_parameters(
    tracks: Array,
    first: Array,
    primaries: Array,
    jets: Array,
    bend: float,
    cuts: tuple[float, ...],
    jet_of: Array | None,
) -> tuple[Array, Array, Array]:
    """For each jet's AXIS, how many of its event's tracks pass the cuts; their IMPACT; and the
    order of its rows.

    The cuts are the cone, the least pT, and the largest |d0| and |z0 sin(theta)|.
    If each track's jet is given, no other takes it. In that order a jet's tracks fall in the
    significance of d0: the generator's own order would tell which are pile-up.
    d0 and z0 are positive where the track crosses the axis in front of the primary vertex.
    """
    cone, min_pt, max_d0, max_z0_sin_theta = cuts
    counts, room, n = np.zeros(len(jets), np.int64), 0, 0
    for jet in jets:
        room += first[jet.event + 1] - first[jet.event]
    found, order = np.empty(room, IMPACT), np.empty(room, np.int64)
    keys = np.empty(room)
    for number, jet in enumerate(jets):
        vertex, spread = unpacked(primaries[jet.event])
        for row in range(first[jet.event], first[jet.event + 1]):
            if jet_of is not None and jet_of[row] != number:
                continue
            delta_phi = wrapped(tracks[row].phi - jet.phi)
            if abs(delta_phi) >= cone or tracks[row].pt <= min_pt:
                continue
            delta_eta = asinh(tracks[row].cot) - jet.eta
            if delta_eta**2 + delta_phi**2 >= cone**2:
                continue
            d0, z0, var_d, var_z, _, cos, sin, slope = carried_to(tracks[row], bend, vertex)
            far = abs(z0) >= max_z0_sin_theta  # unless the angle makes up for it
            if abs(d0) >= max_d0 or (
                far and abs(z0) >= max_z0_sin_theta * hypot(1.0, tracks[row].cot)
            ):
                continue
            out = found[n]
            out.row, out.delta_eta, out.delta_phi = row, delta_eta, delta_phi
            out.d0, out.z0 = math.copysign(d0, -d0 * delta_phi), math.copysign(z0, -z0 * delta_eta)
            out.d0_error, out.z0_error = math.sqrt(var_d), math.sqrt(var_z)
            var_d += variance_along(spread, -sin, cos, 0.0)
            var_z += variance_along(spread, slope * cos, slope * sin, -1.0)
            out.d0_full_error, out.z0_full_error = math.sqrt(var_d), math.sqrt(var_z)
            key, place = number + 1 / (2 + abs(d0) / out.d0_full_error), n
            while place > n - counts[number] and keys[place - 1] > key:
                keys[place], order[place] = keys[place - 1], order[place - 1]
                place -= 1
            keys[place], order[place] = key, n
            n += 1
            counts[number] += 1
    return counts, found[:n], order[:n]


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
