"""A jet's displaced vertices: pairs, up to two fitted vertices, and the chain. Units: mm, GeV."""

import math
from typing import Any

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import inner, kernel
from tagscan.physics.decays import DECAY, describe, fit_pair, precedes_hits
from tagscan.physics.elementary import cos_sin, cosh_sinh
from tagscan.physics.helix import Helix
from tagscan.physics.vertex import (
    Position,
    carried_to,
    chi2_of_leaving,
    crossing,
    fit_vertex,
    unpacked,
)

PAIR = np.dtype([*DECAY.descr, ("one", "i8"), ("other", "i8")])
"""A DECAY of two tracks, with their rows."""
FIRST, SECOND, ALONE = 1, 2, 3
"""Where on a jet's decay chain a track is: in a vertex, or by itself on the line of flight."""
_JET_BLUR, _DECAY_BLUR = 0.04, 0.01  # rad: a B's flight around the jet, and a D's around the B's
_ON_LINE_CHI2, _ON_LINE_SIGNIFICANCE = 6.0, 2.0


@kernel
def find_pairs(
    tracks: Array, first: Array, primaries: Array, jets: Array, bend: float, max_chi2: float
) -> Array:
    """Every PAIR with a vertex ahead of the collision. `first` delimits each jet's tracks."""
    sizes, n = np.diff(first), 0
    found = np.empty((sizes * (sizes - 1)).sum() // 2 + 1, PAIR)
    rows, chi2 = np.empty(2, np.int64), np.empty(2)
    for number, jet in enumerate(jets):
        for i in range(first[number], first[number + 1]):
            for j in range(first[number], i):
                rows[0], rows[1], pair = i, j, found[n]
                if _good_pair(pair, tracks, rows, chi2, bend, max_chi2, primaries[jet.event], jet):
                    pair.group, pair.one, pair.other = number, i, j
                    n += 1
    return found[:n]


@inner
def _good_pair(
    pair: Any,
    tracks: Array,
    rows: Array,
    chi2: Array,
    bend: float,
    max_chi2: float,
    primary: Any,
    jet: Any,
) -> bool:
    at, covariance, fit = fit_pair(tracks, rows, bend, chi2)
    possible = precedes_hits(tracks[rows[0]], at) and precedes_hits(tracks[rows[1]], at)
    if fit > max_chi2 or not possible:
        return False
    describe(pair, tracks, rows, bend, (at, covariance), primary)
    return _is_ahead(pair, jet)


@inner
def _is_ahead(decay: Any, jet: Any) -> bool:
    (cos, sin), cot = cos_sin(jet.phi), cosh_sinh(jet.eta)[1]
    return bool(decay.flight_x * cos + decay.flight_y * sin + decay.flight_z * cot > 0)


@kernel
def fit_decay_chains(
    tracks: Array,
    first: Array,
    paired: Array,
    primaries: Array,
    jets: Array,
    bend: float,
    max_chi2: float,
) -> tuple[Array, Array]:
    """Each jet's two DECAYs, zero where there is none; and each track's place on the chain, or 0.

    The first vertex takes all it can of the `paired` tracks, and the second all it can of the
    rest: a B meson's and a D meson's, in either order, once the tracks tell them apart.
    """
    found, place = np.zeros((len(jets), 2), DECAY), np.zeros(len(tracks), np.int8)
    members, chi2, rows = np.empty(len(tracks), np.int64), np.empty(len(tracks)), np.empty(2, "i8")
    spare = np.zeros(2, DECAY)
    trial, nothing = spare[0], spare[1]
    for number, jet in enumerate(jets):
        primary = primaries[jet.event]
        for which in range(2):
            n, decay = 0, found[number, which]
            for i in range(first[number], first[number + 1]):
                members[n] = i
                n += paired[i] and not place[i]
            taken = _without_outliers(decay, tracks, members[:n], chi2, bend, max_chi2, primary)
            if taken and (which == 0 or _is_ahead(decay, jet)):
                for i in members[:taken]:
                    place[i] = FIRST + which
                continue
            # Dropping outliers can end with one track of each vertex. The best pair then stands in.
            found[number, which], best = nothing, (0, 0)
            for i in range(n if n > 2 else 0):
                for j in range(i):
                    rows[0], rows[1] = members[i], members[j]
                    good = _good_pair(trial, tracks, rows, chi2, bend, max_chi2, primary, jet)
                    if good and (not decay.tracks or trial.mass > decay.mass):
                        found[number, which], best = trial, (rows[0], rows[1])
            if decay.tracks:
                place[best[0]] = place[best[1]] = FIRST + which
        direction, blur = _line_of_flight(found[number, 0], jet)
        for i in range(first[number], first[number + 1]):
            if not place[i] and _starts_on(tracks[i], bend, unpacked(primary)[0], direction, blur):
                place[i] = ALONE
    return found, place


@inner
def _without_outliers(
    decay: Any, tracks: Array, members: Array, chi2: Array, bend: float, cut: float, primary: Any
) -> int:
    """Fit one vertex, dropping the worst track while any is an outlier.

    Returns how many stay, which then lead `members`.
    """
    for n in range(len(members), 1, -1):
        one, other = tracks[members[0]], tracks[members[1]]
        seed = crossing(one, other, bend) if n == 2 else unpacked(primary)[0]
        vertex, covariance, converged = fit_vertex(tracks, members[:n], bend, seed, chi2)
        worst = 0
        for k in range(n):
            if converged and n > 2:
                chi2[k] = chi2_of_leaving(tracks[members[k]], bend, vertex, covariance)
            worst = k if chi2[k] > chi2[worst] else worst
        if converged and chi2[worst] < cut:
            describe(decay, tracks, members[:n], bend, (vertex, covariance), primary)
            return n
        members[worst], members[n - 1] = members[n - 1], members[worst]
    return 0


@inner
def _line_of_flight(decay: Any, jet: Any) -> tuple[Position, float]:
    """A unit vector, and its width in rad: to the vertex, or along the jet if that is surer."""
    if decay.tracks and _is_ahead(decay, jet) and decay.blur < _JET_BLUR * decay.distance:
        k = 1 / decay.distance
        blur = math.hypot(k * decay.blur, _DECAY_BLUR)
        return (k * decay.flight_x, k * decay.flight_y, k * decay.flight_z), blur
    (cos, sin), (cosecant, cot) = cos_sin(jet.phi), cosh_sinh(jet.eta)
    return (cos / cosecant, sin / cosecant, cot / cosecant), _JET_BLUR


@inner
def _starts_on(track: Helix, bend: float, origin: Position, line: Position, blur: float) -> bool:
    """Whether the track crosses the line, significantly ahead of its origin."""
    d, z, var_d, var_z, _, cos, sin, slope = carried_to(track, bend, origin)
    # How its two impact parameters fall along the line, on which its bending is of no account.
    a, b = line[1] * cos - line[0] * sin, line[2] - slope * (line[0] * cos + line[1] * sin)
    weight = a * a / var_d + b * b / var_z
    length = (a * d / var_d + b * z / var_z) / weight
    if length * math.sqrt(weight) < _ON_LINE_SIGNIFICANCE:
        return False
    var_d, var_z = var_d + (blur * length) ** 2, var_z + (blur * length) ** 2 * (1 + slope**2)
    chi2 = (b * d - a * z) ** 2 / (b * b * var_d + a * a * var_z)
    return chi2 < _ON_LINE_CHI2 and precedes_hits(track, (length * line[0], length * line[1], 0.0))
