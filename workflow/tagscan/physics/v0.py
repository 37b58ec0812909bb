"""K0S, Lambdas and conversions among all tracks of an event. Units: mm, GeV."""

import math
from typing import Any, NamedTuple

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import inner, kernel
from tagscan.physics.constants import ELECTRON, K0_SHORT, LAMBDA, PION, PROTON
from tagscan.physics.decays import DECAY, describe, fit_pair, precedes_hits
from tagscan.physics.elementary import asinh
from tagscan.physics.helix import Helix
from tagscan.physics.vertex import Position, carried_to, momentum_at, pair_mass

V0 = np.dtype(
    [
        *DECAY.descr,
        *((name, "i8") for name in ("harder", "softer")),
        *((name, "?") for name in ("is_kaon", "is_lambda", "is_photon")),
    ],
    align=True,
)
"""A DECAY of two tracks, with their rows, and what it looks like. Its `mass` is as that."""
_CIRCLE = np.dtype([("row", "i8"), *((n, "f8") for n in ("x", "y", "radius", "pt", "pz", "eta"))])
_SLACK = 0.01  # GeV: how far a mass may move between the circles' crossing and the fitted vertex
_PHOTON_ERROR = 5.0  # mm: tracks that only touch say little of where they started


class Windows(NamedTuple):
    """The half-widths in mass of the three kinds of V0, and the largest chi-square of a pair."""

    kaon: float
    lambda_: float
    photon: float
    max_chi2: float


@kernel
def find_v0s(
    tracks: Array,
    first: Array,
    primaries: Array,
    roles: tuple[Array, Array, Array],
    bend: float,
    windows: Windows,
) -> Array:
    """Every V0 in each event, whose tracks `first` delimits.

    `roles` say whether each track may be the softer one; the harder one of a K0S or Lambda; and
    the harder one of a conversion, which at a high pT hardly misses the beam.
    """
    found, n, circles = np.zeros(64, V0), 0, np.empty(len(tracks), _CIRCLE)
    rows, chi2, (soft, hadron, lepton) = np.empty(2, np.int64), np.empty(2), roles
    for event in range(len(first) - 1):
        count = 0
        for row in range(first[event], first[event + 1]):
            if soft[row] or hadron[row] or lepton[row]:
                _set_circle(circles[count], row, tracks[row], bend)
                count += 1
        for softer in circles[:count]:
            for harder in circles[: count if soft[softer.row] else 0]:
                is_harder = harder.pt > softer.pt or (harder.pt == softer.pt and harder.radius > 0)
                if not is_harder or harder.radius * softer.radius > 0:
                    continue
                rows[0], rows[1], v0, primary = harder.row, softer.row, found[n], primaries[event]
                touch = lepton[harder.row] and _might_convert(harder, softer, windows.photon)
                if touch and _conversion(
                    v0, tracks, rows, (harder, softer), bend, windows, primary
                ):
                    v0.is_photon = True
                elif not (
                    hadron[harder.row]
                    and _might_decay(harder, softer, windows)
                    and _decay(v0, tracks, rows, chi2, bend, windows, primary)
                ):
                    continue
                v0.group, v0.harder, v0.softer = event, harder.row, softer.row
                n += 1
                if n == len(found):
                    found, full = np.zeros(2 * n, V0), found
                    for k in range(n):
                        found[k] = full[k]
    return found[:n]


@inner
def _set_circle(circle: Any, row: int, track: Helix, bend: float) -> None:
    circle.row, circle.pt, circle.pz, circle.eta = row, track.pt, track.pz, asinh(track.cot)
    circle.radius = 1 / (bend * track.q_over_pt)
    centre = track.d0 + circle.radius
    circle.x, circle.y = -centre * track.sin_phi, centre * track.cos_phi


@inner
def _might_decay(harder: Any, softer: Any, windows: Windows) -> bool:
    """The angle at which two circles cross follows from their centres, and the mass from that."""
    a, b = harder.radius, softer.radius
    apart = (harder.x - softer.x) ** 2 + (harder.y - softer.y) ** 2
    cos = min(max((a * a + b * b - apart) / (2 * a * b), -1.0), 1.0)
    p = (harder.pt, 0.0, harder.pz)
    q = (softer.pt * cos, softer.pt * math.sqrt(1 - cos**2), softer.pz)
    if abs(pair_mass(p, PION, q, PION) - K0_SHORT) < windows.kaon + _SLACK:
        return True
    return abs(pair_mass(p, PROTON, q, PION) - LAMBDA) < windows.lambda_ + _SLACK


@inner
def _decay(
    v0: Any, tracks: Array, rows: Array, chi2: Array, bend: float, windows: Windows, primary: Any
) -> bool:
    harder, softer = tracks[rows[0]], tracks[rows[1]]
    at, covariance, fit = fit_pair(tracks, rows, bend, chi2)
    if fit > windows.max_chi2 or not (precedes_hits(harder, at) and precedes_hits(softer, at)):
        return False
    p, q = momentum_at(harder, bend, at), momentum_at(softer, bend, at)
    as_kaon, as_lambda = pair_mass(p, PION, q, PION), pair_mass(p, PROTON, q, PION)
    v0.is_kaon = abs(as_kaon - K0_SHORT) < windows.kaon
    v0.is_lambda = abs(as_lambda - LAMBDA) < windows.lambda_  # Its proton is the harder track.
    describe(v0, tracks, rows, bend, (at, covariance), primary)
    v0.mass = as_kaon if v0.is_kaon else as_lambda
    return bool(v0.is_kaon or v0.is_lambda)


@inner
def _might_convert(harder: Any, softer: Any, max_mass: float) -> bool:
    return bool(harder.pt * softer.pt * (harder.eta - softer.eta) ** 2 < max_mass**2)


@inner
def _conversion(
    v0: Any,
    tracks: Array,
    rows: Array,
    circles: tuple[Any, Any],
    bend: float,
    windows: Windows,
    primary: Any,
) -> bool:
    """Its tracks start parallel, which leaves a fit no hold. They must meet where they are so."""
    (one, other), (harder, softer) = circles, (tracks[rows[0]], tracks[rows[1]])
    share = one.radius / (one.radius - other.radius)
    x, y = one.x + share * (other.x - one.x), one.y + share * (other.y - one.y)
    d, z, var_d, var_z = carried_to(harder, bend, (x, y, 0.0))[:4]
    e, w, var_e, var_w = carried_to(softer, bend, (x, y, 0.0))[:4]
    at: Position = (x, y, z)
    if not (d - e) ** 2 / (var_d + var_e) + (z - w) ** 2 / (var_z + var_w) < windows.max_chi2:
        return False
    earliest = max(1 - 2 * _PHOTON_ERROR / math.hypot(x, y), 0.0)
    inside = (earliest * x, earliest * y, z)
    if not (precedes_hits(harder, inside) and precedes_hits(softer, inside)):
        return False
    variance = _PHOTON_ERROR**2
    describe(v0, tracks, rows, bend, (at, (variance, 0.0, 0.0, variance, 0.0, variance)), primary)
    p, q = momentum_at(harder, bend, at), momentum_at(softer, bend, at)
    v0.mass, v0.is_kaon, v0.is_lambda = pair_mass(p, ELECTRON, q, ELECTRON), False, False
    return True
