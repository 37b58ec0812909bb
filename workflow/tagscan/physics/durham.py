"""Exclusive jets by the Durham algorithm (Catani et al., Phys. Lett. B 269 (1991) 432).

It joins the pair of the least min(E_i, E_j)^2 (1 - cos theta_ij), by adding four-momenta. The
softer one has no nearer neighbour in angle, so only nearest neighbours are followed. FastJet gives
the same jets, in four times as long.
"""

import math
from typing import Any

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import inlined, kernel

_PSEUDOJET = np.dtype(
    [
        *((name, "f8") for name in ("x", "y", "z")),  # its direction
        ("gap", "f8"),  # 1 - cos, to the `nearest`
        ("nearest", "u8"),
        ("particle", "u8"),  # one of its own, which stands for all
        *((name, "f8") for name in ("px", "py", "pz", "e")),
    ]
)


@kernel
def exclusive_durham(momenta: Array, first: Array, count: int) -> tuple[Array, Array]:
    """`count` jets in each event that has as many particles, the most energetic first.

    `momenta` are [px py pz e, particle], and `first` delimits their events. Returns the jets
    likewise, and each particle's jet among them, or -1.
    """
    sizes, done = np.diff(first), 0
    jets, jet_of = np.empty((4, count * (sizes >= count).sum())), np.full(momenta.shape[1], -1)
    room = sizes.max() if len(sizes) else 0
    open_, joins = np.empty(room, _PSEUDOJET), np.empty((room, 2), np.int64)
    for event in np.flatnonzero(sizes >= count):
        _start(open_[: sizes[event]], momenta, first[event])
        for n in range(sizes[event], count, -1):
            joins[n - 1, 0], joins[n - 1, 1] = _join_closest(open_[:n])
        for i, jet in enumerate(open_[:count]):
            k = done
            for j, other in enumerate(open_[:count]):
                k += (other.e, i) > (jet.e, j)
            jets[0, k], jets[1, k], jets[2, k], jets[3, k] = jet.px, jet.py, jet.pz, jet.e
            jet_of[jet.particle] = k
        for n in range(count, sizes[event]):  # from the last join to the first
            jet_of[joins[n, 1]] = jet_of[joins[n, 0]]
        done += count
    return jets, jet_of


@inlined
def _point(one: Any) -> None:
    unit = 1 / max(math.sqrt(one.px**2 + one.py**2 + one.pz**2), 1e-30)
    one.x, one.y, one.z = unit * one.px, unit * one.py, unit * one.pz


@inlined
def _gap(one: Any, other: Any) -> float:
    return float(1 - one.x * other.x - (one.y * other.y + one.z * other.z))


@inlined
def _start(open_: Array, momenta: Array, first: int) -> None:
    for i, one in enumerate(open_):
        k = one.particle = first + i
        one.px, one.py, one.pz, one.e = momenta[0, k], momenta[1, k], momenta[2, k], momenta[3, k]
        _point(one)
        _introduce(open_[: i + 1], i)


@inlined
def _introduce(open_: Array, new: int) -> None:
    """Find a pseudojet's nearest, and make it the nearest of those that have none nearer."""
    one, least, best = open_[new], np.inf, new
    for i, other in enumerate(open_):
        gap = _gap(one, other) if i != new else np.inf
        least, best = min(gap, least), i if gap < least else best
        other.nearest = np.uint64(new) if gap < other.gap else other.nearest
        other.gap = min(gap, other.gap)
    one.gap, one.nearest = least, best


@inlined
def _join_closest(open_: Array) -> tuple[int, int]:
    """Join two pseudojets, which frees the last place. Returns the particle that stands for both,
    and the one that stood for the other."""
    least, best, last = np.inf, 0, len(open_) - 1
    for i, one in enumerate(open_):
        distance = one.e**2 * one.gap
        least, best = min(distance, least), i if distance < least else best
    partner: Any = np.int64(open_[best].nearest)
    kept, gone = min(best, partner), max(best, partner)
    one, other = open_[kept], open_[gone]
    one.px, one.py = one.px + other.px, one.py + other.py
    one.pz, one.e = one.pz + other.pz, one.e + other.e
    particles, open_[gone] = (one.particle, other.particle), open_[last]
    _point(one)
    for i, other in enumerate(open_[:last]):
        nearest = np.int64(other.nearest)
        other.nearest = gone if nearest == last else nearest
        if i == kept or nearest in (kept, gone):
            _introduce(open_[:last], i)
    return particles
