"""One inclusive secondary vertex a jet, with outlier removal. Units: mm, GeV."""

import math

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import kernel
from tagscan.physics.constants import PION
from tagscan.physics.helix import wrapped
from tagscan.physics.vertex import (
    chi2_of_leaving,
    crossing,
    fit_vertex,
    momentum_at,
    unpacked,
    variance_along,
)

SECONDARY = np.dtype(
    [(f"sv_{n}", "f8") for n in ("significance", "mass", "distance", "radius", "delta_r")]
)
"""The features of a vertex, measured from the primary one."""


@kernel
def fit_secondary_vertices(
    tracks: Array, first: Array, primaries: Array, jets: Array, bend: float, max_track_chi2: float
) -> tuple[Array, Array]:
    """Each jet's SECONDARY, zero without a vertex; and whether each track is in one.

    `first` delimits the tracks that each jet offers. The worst is dropped while any is an outlier.
    """
    found, in_vertex = np.zeros(len(jets), SECONDARY), np.zeros(len(tracks), np.bool_)
    rows, chi2 = np.arange(len(tracks)), np.empty(len(tracks))
    for number, jet in enumerate(jets):
        members = rows[first[number] : first[number + 1]]
        (primary, primary_covariance), n = unpacked(primaries[jet.event]), len(members)
        while n >= 2:
            seed = crossing(tracks[members[0]], tracks[members[1]], bend) if n == 2 else primary
            vertex, covariance, converged = fit_vertex(tracks, members[:n], bend, seed, chi2)
            worst = 0
            for k in range(n):
                if converged and n > 2:
                    chi2[k] = chi2_of_leaving(tracks[members[k]], bend, vertex, covariance)
                worst = k if chi2[k] > chi2[worst] else worst
            if converged and chi2[worst] < max_track_chi2:
                break
            n -= 1
            members[worst] = members[n]
        if n < 2:
            continue

        x, y, z = vertex[0] - primary[0], vertex[1] - primary[1], vertex[2] - primary[2]
        variance = variance_along(covariance, x, y, z) + variance_along(primary_covariance, x, y, z)
        ahead = x * math.cos(jet.phi) + y * math.sin(jet.phi) + z * math.sinh(jet.eta)
        px, py, pz, energy = 0.0, 0.0, 0.0, 0.0
        for i in members[:n]:
            p = momentum_at(tracks[i], bend, vertex)
            px, py, pz = px + p[0], py + p[1], pz + p[2]
            energy += math.sqrt(p[0] ** 2 + p[1] ** 2 + p[2] ** 2 + PION**2)
            in_vertex[i] = True
        out = found[number]
        out.sv_distance, out.sv_radius = math.sqrt(x * x + y * y + z * z), math.sqrt(x * x + y * y)
        out.sv_significance = math.copysign(out.sv_distance**2 / math.sqrt(variance), ahead)
        out.sv_mass = math.sqrt(max(energy**2 - px**2 - py**2 - pz**2, 0.0))
        delta_eta = math.asinh(z / out.sv_radius) - jet.eta
        out.sv_delta_r = math.hypot(delta_eta, wrapped(math.atan2(y, x) - jet.phi))
    return found, in_vertex
