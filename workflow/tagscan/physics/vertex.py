"""The fast vertex fit of Billoir and Qian, NIM A 311 (1992) 139. Lengths in mm.

Each track is carried to its perigee at the current vertex. There its (d0, z0) is linear in a
shift of the vertex, and is weighted by the inverse of that 2x2 block of its covariance; the
momenta stay as measured. N tracks leave 2N - 3 degrees of freedom.
"""

import math
from typing import Any

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import inlined, inner
from tagscan.physics.covariance import Vector, dot
from tagscan.physics.helix import Helix, turn_towards

Position = tuple[float, float, float]
Row = tuple[float, float, float, float]  # a residual, and how it falls with the vertex's x, y, z
Symmetric = tuple[float, float, float, float, float, float]  # xx, xy, xz, yy, yz, zz

VERTEX = np.dtype([(name, "f8") for name in ("x", "y", "z", "xx", "xy", "xz", "yy", "yz", "zz")])
"""A position and its covariance."""
AXIS = np.dtype([("event", "i8"), ("eta", "f8"), ("phi", "f8")])
"""A jet's direction."""
_MAX_ITERATIONS = 10
_CONVERGED = 0.01  # the fall in chi-square that a last step may bring
_MAX_DISTANCE = 5000.0


@inner
def unpacked(vertex: Any) -> tuple[Position, Symmetric]:
    """The position and the covariance in a VERTEX."""
    v = vertex
    return (v.x, v.y, v.z), (v.xx, v.xy, v.xz, v.yy, v.yz, v.zz)


@inlined
def carried_to(
    track: Helix, bend: float, vertex: Position
) -> tuple[float, float, float, float, float, float, float, float]:
    """A track at its perigee to the vertex.

    Returns d0 and z0; their variances and covariance; cos phi and sin phi; and dz0/ds.
    """
    d0, cot, curvature = track.d0, track.cot, bend * track.q_over_pt
    cos, sin = track.cos_phi, track.sin_phi
    x, y, z = vertex
    new_d0, path, cos_turn, sin_turn, rho = turn_towards(d0, cos, sin, curvature, x, y)
    new_cos, new_sin = cos * cos_turn - sin * sin_turn, sin * cos_turn + cos * sin_turn

    # The derivatives of the new d0 and z0 by the old d0, phi and curvature, times their widths.
    s_d0, s_phi = track.d0_error, track.phi_error
    s_curvature = bend * track.q_over_pt_error
    slope = cot / rho
    d_d0, z_d0 = cos_turn * s_d0, -slope * sin_turn * s_d0
    d_phi = (x * new_cos + y * new_sin) * s_phi
    z_phi = slope * (y * new_cos - x * new_sin) * s_phi
    if abs(sin_turn) < 1e-3 and cos_turn > 0:
        d_curvature = path**2 / 2 * s_curvature
        z_curvature = -cot * path * (new_d0 + path**2 * curvature / 6) * s_curvature
    else:
        d_curvature = (1 - cos_turn) / curvature**2 * s_curvature
        z_curvature = cot * (sin_turn / rho - path * curvature) / curvature**2 * s_curvature
    var_d = d_d0**2 + d_phi**2 + d_curvature**2
    var_z = z_d0**2 + z_phi**2 + z_curvature**2
    var_z += track.z0_error**2 + (path * track.cot_error) ** 2
    covariance = d_d0 * z_d0 + d_phi * z_phi + d_curvature * z_curvature
    if track.is_correlated:
        across = (d_d0, 0.0, d_phi, 0.0, d_curvature)
        along = (z_d0, track.z0_error, z_phi, path * track.cot_error, z_curvature)
        with_across, with_along = _correlated(track, across), _correlated(track, along)
        var_d += dot(across, with_across)
        var_z += dot(along, with_along)
        covariance += dot(along, with_across)
    return new_d0, track.z0 + path * cot - z, var_d, var_z, covariance, new_cos, new_sin, slope


@inner
def _correlated(t: Helix, v: Vector) -> Vector:
    """A track's matrix of correlations, without its diagonal, times a vector."""
    return (
        t.d0_z0 * v[1] + t.d0_phi * v[2] + t.d0_cot * v[3] + t.d0_q_over_pt * v[4],
        t.d0_z0 * v[0] + t.z0_phi * v[2] + t.z0_cot * v[3] + t.z0_q_over_pt * v[4],
        t.d0_phi * v[0] + t.z0_phi * v[1] + t.phi_cot * v[3] + t.phi_q_over_pt * v[4],
        t.d0_cot * v[0] + t.z0_cot * v[1] + t.phi_cot * v[2] + t.cot_q_over_pt * v[4],
        dot((t.d0_q_over_pt, t.z0_q_over_pt, t.phi_q_over_pt, t.cot_q_over_pt, 0.0), v),
    )


@inner
def _inverse(m: Symmetric) -> Symmetric:
    xx, xy, xz, yy, yz, zz = m
    a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
    k = 1 / (xx * a + xy * b + xz * c)
    return (
        a * k,
        b * k,
        c * k,
        (xx * zz - xz * xz) * k,
        (xy * xz - xx * yz) * k,
        (xx * yy - xy * xy) * k,
    )


@inner
def _times(m: Symmetric, x: float, y: float, z: float) -> Position:
    return (
        m[0] * x + m[1] * y + m[2] * z,
        m[1] * x + m[3] * y + m[4] * z,
        m[2] * x + m[4] * y + m[5] * z,
    )


@inner
def variance_along(m: Symmetric, x: float, y: float, z: float) -> float:
    """The quadratic form of a covariance with a vector."""
    a, b, c = _times(m, x, y, z)
    return a * x + b * y + c * z


@inlined
def _whitened(track: Helix, bend: float, vertex: Position) -> tuple[Row, Row]:
    """Two independent residuals of unit variance: d0, and z0 less what d0 predicts of it."""
    d, z, var_d, var_z, covariance, cos, sin, slope = carried_to(track, bend, vertex)
    lean = covariance / var_d
    a, b = 1 / math.sqrt(var_d), 1 / math.sqrt(var_z - lean * covariance)
    across = (a * d, -a * sin, a * cos, 0.0)
    return across, (
        b * (z - lean * d),
        b * (lean * sin - slope * cos),
        -b * (lean * cos + slope * sin),
        b,
    )


@inner
def billoir_qian_step(
    tracks: Array, members: Array, bend: float, vertex: Position, beam: Position, chi2: Array
) -> tuple[Position, Symmetric, float]:
    """One linearised fit: the new vertex, its covariance, and the fall in chi-square.

    Fills each member's chi-square to the old vertex. `beam` is x, y and a weight in 1/mm^2.
    """
    xx, xy, xz, yy, yz, zz = beam[2], 0.0, 0.0, beam[2], 0.0, 0.0
    gx, gy, gz = beam[2] * (beam[0] - vertex[0]), beam[2] * (beam[1] - vertex[1]), 0.0
    for k in range(len(members)):
        chi2[k] = 0
        for r, x, y, z in _whitened(tracks[members[k]], bend, vertex):
            xx, xy, xz, yy, yz, zz = (
                xx + x * x,
                xy + x * y,
                xz + x * z,
                yy + y * y,
                yz + y * z,
                zz + z * z,
            )
            gx, gy, gz = gx + x * r, gy + y * r, gz + z * r
            chi2[k] += r * r
    c = _inverse((xx, xy, xz, yy, yz, zz))
    dx, dy, dz = _times(c, gx, gy, gz)
    return (vertex[0] + dx, vertex[1] + dy, vertex[2] + dz), c, dx * gx + dy * gy + dz * gz


@inner
def chi2_of_leaving(track: Helix, bend: float, vertex: Position, covariance: Symmetric) -> float:
    """How far the chi-square of a fit to three or more tracks would fall without this one.

    Its own term alone would spare an outlier that has pulled the vertex towards itself.
    """
    (r, ax, ay, az), (s, bx, by, bz) = _whitened(track, bend, vertex)
    x, y, z = _times(covariance, ax, ay, az)
    aa, ab = 1 - (ax * x + ay * y + az * z), -(bx * x + by * y + bz * z)
    bb = 1 - variance_along(covariance, bx, by, bz)
    return (bb * r * r - 2 * ab * r * s + aa * s * s) / max(aa * bb - ab * ab, 1e-9)


@inner
def fit_vertex(
    tracks: Array, members: Array, bend: float, seed: Position, chi2: Array
) -> tuple[Position, Symmetric, bool]:
    """Iterate from the seed: the vertex, its covariance, and whether it converged."""
    vertex, covariance = seed, (0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    for _ in range(_MAX_ITERATIONS):
        moved, covariance, fall = billoir_qian_step(
            tracks, members, bend, vertex, (0.0, 0.0, 0.0), chi2
        )
        if not abs(moved[0]) + abs(moved[1]) < _MAX_DISTANCE:
            break
        vertex = moved
        if abs(fall) < _CONVERGED:
            return vertex, covariance, True
    return vertex, covariance, False


@inner
def crossing(one: Helix, other: Helix, bend: float) -> Position:
    """A seed for two tracks: where their circles cross, or come nearest.

    Of two crossings, the one at which they agree better in z.
    """
    ri, rj = 1 / (bend * one.q_over_pt), 1 / (bend * other.q_over_pt)
    cos_i, sin_i, cos_j, sin_j = one.cos_phi, one.sin_phi, other.cos_phi, other.sin_phi
    x, y = -(one.d0 + ri) * sin_i, (one.d0 + ri) * cos_i
    ux, uy = -(other.d0 + rj) * sin_j - x, (other.d0 + rj) * cos_j - y
    apart = math.sqrt(ux**2 + uy**2)
    ux, uy = ux / apart, uy / apart
    along = min(max((apart**2 + ri**2 - rj**2) / (2 * apart), -abs(ri)), abs(ri))
    across = math.sqrt(max(ri**2 - along**2, 0.0))
    best, least = (0.0, 0.0, 0.0), np.inf
    for side in (across, -across):
        px, py = x + along * ux - side * uy, y + along * uy + side * ux
        path_i = turn_towards(one.d0, cos_i, sin_i, 1 / ri, px, py)[1]
        path_j = turn_towards(other.d0, cos_j, sin_j, 1 / rj, px, py)[1]
        zi, zj = one.z0 + path_i * one.cot, other.z0 + path_j * other.cot
        # Where z cannot tell them apart, the nearer is the likelier.
        width = one.z0_error + other.z0_error
        mismatch = abs(zi - zj) + width * math.log(1 + abs(path_i))
        if mismatch < least:
            best, least = (px, py, (zi + zj) / 2), mismatch
    return best


@inner
def momentum_at(track: Helix, bend: float, vertex: Position) -> Position:
    """A track's momentum where it passes the vertex, in GeV."""
    cos, sin, pt = track.cos_phi, track.sin_phi, track.pt
    turn = turn_towards(track.d0, cos, sin, bend * track.q_over_pt, vertex[0], vertex[1])
    return pt * (cos * turn[2] - sin * turn[3]), pt * (sin * turn[2] + cos * turn[3]), track.pz


@inner
def pair_mass(p: Position, m: float, q: Position, n: float) -> float:
    """The mass of two particles with the momenta p and q and the masses m and n."""
    pp, qq = p[0] ** 2 + p[1] ** 2 + p[2] ** 2, q[0] ** 2 + q[1] ** 2 + q[2] ** 2
    product = math.sqrt((pp + m * m) * (qq + n * n)) - p[0] * q[0] - p[1] * q[1] - p[2] * q[2]
    return math.sqrt(max(m * m + n * n + 2 * product, 0.0))
