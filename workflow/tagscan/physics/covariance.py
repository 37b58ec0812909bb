"""The covariance of a helix that is fitted to hits, with multiple scattering. Units: mm, GeV.

This is a Kalman filter from the outermost hit inwards (Frühwirth, NIM A 262 (1987) 444). Its state
is the five perigee parameters throughout, so nothing is transported: a hit and a scatter are each
a vector in that space. The order is that of `helix.PARAMETERS`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import inner, reordered

Vector = tuple[float, float, float, float, float]
Matrix = tuple[Vector, Vector, Vector, Vector, Vector]
ZERO = (0.0, 0.0, 0.0, 0.0, 0.0)

CROSSING = np.dtype(
    [
        ("surface", "i8"),
        ("share", "f8"),  # of the surface, where several crossings stand for one thick layer
        ("path", "f8"),  # across the beam, from the perigee
        ("radius", "f8"),
        ("ahead", "f8"),  # the place, along the direction at the perigee
        ("aside", "f8"),  # and to the left of it
        ("cos_turn", "f8"),
        ("sin_turn", "f8"),
        ("thickness", "f8"),  # the way through the layer, over the shortest one
        ("scattering", "f8"),  # the squared angle at a beta p of 1 GeV
        # Two coordinates: how each responds to a shift of the track sideways and along z.
        *((f"{n}_{part}", "f8") for n in "uv" for part in ("sideways", "lengthways", "variance")),
        ("kick_phi", "f8"),  # a scatter beyond the Gaussian core, at a beta p of 1 GeV
        ("kick_theta", "f8"),
        ("reached", "?"),  # Layers inside a particle's starting point are not.
        ("hit", "?"),
    ],
    align=True,
)
"""Where a helix meets a layer. A coordinate of variance 0 is not measured."""
_PRIOR = (300.0, 1000.0, 1.0, 3.0, 5.0)  # widths far above any that a usable track has
_DETERMINED = 0.1  # of those


class Shape(NamedTuple):
    """What the derivatives need of a helix."""

    d0: float
    cot: float
    curvature: float
    bend: float  # curvature per q/pT


@inner
def highland(radiation_lengths: float) -> float:
    """The squared width of the projected scattering angle, in rad, at a beta p of 1 GeV."""
    if radiation_lengths < 1e-9:
        return 0.0
    return (0.0136 * (1 + 0.038 * math.log(radiation_lengths))) ** 2 * radiation_lengths


@reordered
def dot(a: Vector, b: Vector) -> float:
    """The scalar product."""
    return (a[0] * b[0] + a[1] * b[1]) + (a[2] * b[2] + a[3] * b[3] + a[4] * b[4])


@reordered
def plus(a: Vector, k: float, b: Vector) -> Vector:
    """a + k b."""
    return a[0] + k * b[0], a[1] + k * b[1], a[2] + k * b[2], a[3] + k * b[3], a[4] + k * b[4]


@reordered
def _plus_outer(m: Matrix, k: float, v: Vector) -> Matrix:
    """m + k v v^T, from its upper half: rounding must not make it asymmetric."""
    a, b, c = plus(m[0], k * v[0], v), plus(m[1], k * v[1], v), plus(m[2], k * v[2], v)
    d, e = plus(m[3], k * v[3], v), plus(m[4], k * v[4], v)
    return (
        a,
        (a[1], b[1], b[2], b[3], b[4]),
        (a[2], b[2], c[2], c[3], c[4]),
        (a[3], b[3], c[3], d[3], d[4]),
        (a[4], b[4], c[4], d[4], e[4]),
    )


@reordered
def _shifts(at: Any, helix: Shape) -> tuple[Vector, Vector]:
    """How the parameters move the track there: to its left, and in z at a fixed place along it."""
    cos, sin, k, radius = at.cos_turn, at.sin_turn, helix.bend, 1 / helix.curvature
    sag, lag = (at.aside - helix.d0) * radius, (at.path - at.ahead) * radius
    sideways = (cos, 0.0, at.aside * sin + at.ahead * cos, 0.0, k * sag)
    along = at.ahead * sin - at.aside * cos
    return sideways, (-helix.cot * sin, 1.0, -helix.cot * along, at.path, -helix.cot * k * lag)


@reordered
def _kinks(at: Any, helix: Shape) -> tuple[Vector, Vector]:
    """How the parameters change with a unit scatter there: in azimuth, and in the polar angle."""
    d0, cot, curvature = helix.d0, helix.cot, helix.curvature
    cosecant2, slide = 1 + cot**2, 1 / (1 + curvature * d0)
    turn = math.sqrt(cosecant2)
    across = (
        -at.ahead * turn,
        -cot * at.aside * slide * turn,
        at.cos_turn * slide * turn,
        0.0,
        0.0,
    )
    # The momentum stays, so its transverse part and the curvature change with the polar angle.
    moved = cot * (at.path - at.ahead + curvature * d0 * at.path) * slide
    return across, (
        cot * (at.aside - d0),
        cot * moved - at.path * cosecant2,
        curvature * (moved - cot * at.path),
        cosecant2,
        cot * curvature / helix.bend,
    )


@reordered
def _times(c: Matrix, v: Vector) -> Vector:
    return dot(c[0], v), dot(c[1], v), dot(c[2], v), dot(c[3], v), dot(c[4], v)


@reordered
def _rows(at: Any, helix: Shape) -> tuple[Vector, Vector]:
    """How the parameters move the two coordinates that are measured there."""
    sideways, lengthways = _shifts(at, helix)
    u, v = plus(ZERO, at.u_sideways, sideways), plus(ZERO, at.v_sideways, sideways)
    return plus(u, at.u_lengthways, lengthways), plus(v, at.v_lengthways, lengthways)


@reordered
def fit_covariance(
    crossings: Array, helix: Shape, beta_p: float, from_beam: bool
) -> tuple[Matrix, Vector]:
    """The covariance at the perigee, and the error that the crossings' kicks leave in the fit.

    The crossings rise in path up to the last hit. With `from_beam` all scatter, reached or not:
    a reconstruction cannot know where the particle started. Nor does it know of the kicks.
    """
    d, z, f, t, q = _PRIOR
    c = (
        (d * d, 0.0, 0.0, 0.0, 0.0),
        (0.0, z * z, 0.0, 0.0, 0.0),
        (0.0, 0.0, f * f, 0.0, 0.0),
        (0.0, 0.0, 0.0, t * t, 0.0),
        (0.0, 0.0, 0.0, 0.0, q * q),
    )
    error, is_kicked = ZERO, False
    for k in range(len(crossings) - 1, -1, -1):
        at = crossings[k]
        if k < len(crossings) - 1 and (at.reached or from_beam):
            azimuthal, polar = _kinks(at, helix)
            variance = at.scattering * (1 / beta_p**2)
            c = _plus_outer(_plus_outer(c, variance, azimuthal), variance, polar)
            if at.kick_phi and not from_beam:
                error = plus(error, at.kick_phi / beta_p, azimuthal)
                error, is_kicked = plus(error, at.kick_theta / beta_p, polar), True
        if at.hit:
            # One coordinate after the other, but the second's gain need not wait for the first's.
            u, v = _rows(at, helix)
            u_gain, v_gain = _times(c, u), _times(c, v)
            u_weight = -1 / (at.u_variance + dot(u, u_gain))
            v_gain = plus(v_gain, u_weight * dot(v, u_gain), u_gain)
            v_weight = -1 / (at.v_variance + dot(v, v_gain)) if at.v_variance else 0.0
            c = _plus_outer(_plus_outer(c, u_weight, u_gain), v_weight, v_gain)
            if is_kicked:
                error = plus(error, u_weight * dot(u, error), u_gain)
                error = plus(error, v_weight * dot(v, error), v_gain)
    return c, error


@inner
def is_determined(c: Matrix) -> bool:
    """Whether the hits fix all five parameters."""
    variances = (c[0][0], c[1][1], c[2][2], c[3][3], c[4][4])
    for k in range(5):  # noqa: SIM110 (numba has no generators)
        if not 0 < variances[k] < (_DETERMINED * _PRIOR[k]) ** 2:
            return False
    return True


@reordered
def correlated(c: Matrix, normals: Vector) -> Vector:
    """Five independent unit deviates as a draw from this covariance, by Cholesky's columns.

    d0 follows the first deviate alone, which pairs it as closely as can be between detectors.
    """
    drawn = ZERO
    for k in range(5):
        column = c[k]
        if column[k] > 0:
            drawn = plus(drawn, normals[k] / math.sqrt(column[k]), column)
            c = _plus_outer(c, -1 / column[k], column)
    return drawn
