"""Exclusive jets by the Durham algorithm (Catani et al., Phys. Lett. B 269 (1991) 432).

It joins the pair of the least min(E_i, E_j)^2 (1 - cos theta_ij), by adding four-momenta. The
softer one has no nearer neighbour in angle, so only nearest neighbours are followed. FastJet gives
the same jets, in three times as long.
"""

import math

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import inlined, kernel

_X, _Y, _Z, _E, _GAP = range(5)  # a pseudojet's direction, energy, and 1 - cos to its nearest


@kernel
def exclusive_durham(momenta: Array, first: Array, count: int) -> tuple[Array, Array]:
    """`count` jets in each event that has as many particles, the most energetic first.

    `momenta` are [particle, px py pz e], and `first` delimits their events. Returns the jets
    likewise, and each particle's jet among them, or -1.
    """
    sizes = np.diff(first)
    jets, jet_of = np.empty((count * (sizes >= count).sum(), 4)), np.full(len(momenta), -1)
    room, done = sizes.max() if len(sizes) else 0, 0
    sums, state, nearest = np.empty((room, 4)), np.empty((5, room)), np.empty(room, np.int64)
    for event in np.flatnonzero(sizes >= count):
        own, n = jet_of[first[event] : first[event + 1]], sizes[event]
        for i in range(n):
            own[i] = i
            for k in range(4):
                sums[i, k] = momenta[first[event] + i, k]
            _point(state, sums, i)
        for i in range(n):
            _find_nearest(state, nearest, i, n)
        while n > count:
            _join_closest(sums, state, nearest, own, n)
            n -= 1
        for i in range(count):
            nearest[i] = done
            for j in range(count):
                nearest[i] += (sums[j, 3], i) > (sums[i, 3], j)
            for k in range(4):
                jets[nearest[i], k] = sums[i, k]
        for i in range(len(own)):
            own[i] = nearest[own[i]]
        done += count
    return jets, jet_of


@inlined
def _point(state: Array, sums: Array, i: int) -> None:
    x, y, z = sums[i, 0], sums[i, 1], sums[i, 2]
    unit = 1 / max(math.sqrt(x * x + y * y + z * z), 1e-30)
    state[_X, i], state[_Y, i], state[_Z, i], state[_E, i] = (
        unit * x,
        unit * y,
        unit * z,
        sums[i, 3],
    )


@inlined
def _gap(state: Array, i: int, j: int) -> float:
    along = state[_X, i] * state[_X, j] + state[_Y, i] * state[_Y, j]
    return float(1 - along - state[_Z, i] * state[_Z, j])


@inlined
def _find_nearest(state: Array, nearest: Array, i: int, n: int) -> None:
    least, best = np.inf, i
    for j in range(n):
        gap = _gap(state, i, j) if j != i else np.inf
        least, best = min(gap, least), j if gap < least else best
    state[_GAP, i], nearest[i] = least, best


@inlined
def _join_closest(sums: Array, state: Array, nearest: Array, members: Array, n: int) -> None:
    """Of n pseudojets, leave n - 1 in the first places. `members` has each particle's place."""
    least, best = np.inf, 0
    for i in range(n):
        distance = state[_E, i] ** 2 * state[_GAP, i]
        least, best = min(distance, least), i if distance < least else best
    kept, gone, last = min(best, nearest[best]), max(best, nearest[best]), n - 1
    for k in range(4):
        sums[kept, k] += sums[gone, k]
        sums[gone, k] = sums[last, k]
    for k in range(5):
        state[k, gone] = state[k, last]
    nearest[gone] = nearest[last]
    _point(state, sums, kept)
    for i in range(len(members)):
        place = kept if members[i] == gone else members[i]
        members[i] = gone if place == last else place
    for i in range(last):
        if i == kept or nearest[i] == kept or nearest[i] == gone:
            _find_nearest(state, nearest, i, last)
        else:
            gap, before = _gap(state, i, kept), gone if nearest[i] == last else nearest[i]
            nearest[i] = kept if gap < state[_GAP, i] else before
            state[_GAP, i] = min(gap, state[_GAP, i])
