"""Helices in a solenoid along z, by their perigee to a reference point.

A track is at (-d0 sin phi, d0 cos phi, z0) there, in mm, and heads along phi and cot theta.
Its curvature, d phi / d s in 1/mm, is negative for a positive charge.
"""

import math
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import inner
from tagscan.physics.elementary import cos_sin

PARAMETERS = ("d0", "z0", "phi", "cot", "q_over_pt")
CORRELATIONS = tuple(map("_".join, combinations(PARAMETERS, 2)))
HELIX = np.dtype(
    [
        *((n, "f8") for n in (*PARAMETERS, *(f"{n}_error" for n in PARAMETERS), "pt", "pz")),
        *((n, "f8") for n in ("cos_phi", "sin_phi")),
        *((n, "f4") for n in (*CORRELATIONS, "first_hit_radius")),
        ("is_correlated", "?"),
    ]
)
"""A measured track as kernels take it, with its momentum in GeV.

Its correlations count only if it `is_correlated`. Without hits, `first_hit_radius` is infinite.
"""
Helix: TypeAlias = Any  # one such record


@inner
def turn_towards(
    d0: float, cos_phi: float, sin_phi: float, curvature: float, x: float, y: float
) -> tuple[float, float, float, float, float]:
    """Follow a helix to where it is nearest to (x, y).

    Returns d0 there, the transverse path to it, the cosine and sine of the angle turned, and the
    distance from (x, y) to the helix's axis in units of its radius.
    """
    ahead = x * cos_phi + y * sin_phi
    aside = y * cos_phi - x * sin_phi - d0
    cos_turn, sin_turn = 1 - curvature * aside, curvature * ahead
    rho = math.sqrt(cos_turn**2 + sin_turn**2)
    new_d0 = (curvature * (ahead**2 + aside**2) - 2 * aside) / (1 + rho)
    if abs(sin_turn) < 0.01 * cos_turn:
        tangent = sin_turn / cos_turn
        path = ahead / cos_turn * (1 - tangent**2 / 3 + tangent**4 / 5)
    else:
        path = math.atan2(sin_turn, cos_turn) / curvature
    return new_d0, path, cos_turn / rho, sin_turn / rho, rho


@inner
def perigee(
    x: float, y: float, z: float, phi: float, cot: float, curvature: float
) -> tuple[float, float, float, float]:
    """d0, z0 and phi, to the origin, of a particle that starts at (x, y, z); and the transverse
    path from the perigee to there."""
    if x == 0 and y == 0:
        return 0.0, z, phi, 0.0
    cos, sin = cos_sin(phi)
    d0, path, _, _, _ = turn_towards(0.0, cos, sin, curvature, -x, -y)
    return d0, z + path * cot, phi + path * curvature, -path


def within_pi(phi: Array) -> Array:
    """Angles, each brought into [-pi, pi)."""
    return np.asarray((phi + np.pi) % (2 * np.pi) - np.pi)
