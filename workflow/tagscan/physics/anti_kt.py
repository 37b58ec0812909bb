"""Anti-kt jets of many small events, as FastJet finds them and in its order. Units: GeV.

Cacciari, Salam and Soyez (2008), with the E scheme. For a hundred particles, plain loops take
under half the time of FastJet's tiles, and they can stop once no jet is left to find.
"""

import math

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import inlined, kernel

_PX, _PY, _PZ, _E, _RAPIDITY, _PHI, _PT, _INVERSE_PT2, _GAP = range(9)
"""The rows of a state of pseudo-jets. A gap is delta R squared to the nearest, up to R squared."""
_NONE, _FAR, _BLOCK = -1, 1e100, 16
_PLACES = 2**10


@kernel
def small_events_jets(
    momenta: Array, first: Array, radius: float, min_pt: float
) -> tuple[Array, Array]:
    """The jets above `min_pt` and the event of each.

    Momenta are [(px, py, pz, e), particle or jet]. `first` delimits the events, which have at most
    1024 particles, all with some pT.
    """
    # Rows of a power of two would all fall on the same lines of the processor's cache.
    state, nearest = np.empty((_GAP + 1, _PLACES + 24)), np.empty(_PLACES, np.int64)
    jets, events, found = np.empty_like(momenta), np.empty(momenta.shape[1], np.int64), 0
    for event in range(len(first) - 1):
        count, start = first[event + 1] - first[event], found
        unclustered = _fill(state, momenta, first[event], count)  # No further jet is harder.
        for i in range(count):
            _find_nearest(state, nearest, count, i, radius**2)
        while count and unclustered > 0.999 * min_pt:
            i = _next(state, count)
            if nearest[i] != _NONE:
                unclustered -= state[_PT, i] + state[_PT, nearest[i]]
                unclustered += state[_PT, _merge(state, nearest, count, i, radius**2)]
            else:
                unclustered -= state[_PT, i]
                if state[_PX, i] ** 2 + state[_PY, i] ** 2 >= min_pt**2:
                    for k in range(4):
                        jets[k, found] = state[k, i]
                    events[found], found = event, found + 1
                _remove(state, nearest, count, i, i, radius**2)
            count -= 1
        _reverse(jets, start, found - 1)
    return jets[:, :found], events[:found]


@inlined
def _fill(state: Array, momenta: Array, start: int, count: int) -> float:
    """Begin with one event's particles, and return the sum of their pT."""
    total = 0.0
    for i in range(count):
        for k in range(4):
            state[k, i] = momenta[k, start + i]
        _set_place(state, i)
        total += state[_PT, i]
    for i in range(count, _padded(count)):
        _vacate(state, i)
    return total


@inlined
def _vacate(state: Array, i: int) -> None:
    state[_RAPIDITY, i] = state[_PHI, i] = state[_INVERSE_PT2, i] = state[_GAP, i] = _FAR


@inlined
def _reverse(jets: Array, low: int, high: int) -> None:
    for i in range((high - low + 1) // 2):
        for k in range(4):
            jets[k, low + i], jets[k, high - i] = jets[k, high - i], jets[k, low + i]


@inlined
def _set_place(state: Array, i: int) -> None:
    px, py, pz, e = state[_PX, i], state[_PY, i], state[_PZ, i], state[_E, i]
    pt2, phi = px * px + py * py, math.atan2(py, px)
    mass2 = max((e + pz) * (e - pz) - pt2, 0.0)
    backward = 0.5 * math.log((pt2 + mass2) / (e + abs(pz)) ** 2)
    state[_RAPIDITY, i] = -backward if pz > 0 else backward
    state[_PHI, i] = phi + 2 * math.pi if phi < 0 else phi
    state[_PT, i], state[_INVERSE_PT2, i] = math.sqrt(pt2), 1 / pt2


@inlined
def _ranked(value: float, place: int) -> int:
    """An integer that ranks as this positive value does, to twelve digits, and ends in its place.

    So one loop, which takes several at a time, finds both the least value and where it is.
    """
    return int(np.float64(value).view(np.int64)) & -_PLACES | place


@inlined
def _padded(count: int) -> int:
    """Loops of whole blocks are faster, so some empty places follow the last pseudo-jet."""
    return (count + _BLOCK - 1) & -_BLOCK


@inlined
def _gap(state: Array, j: int, rapidity: float, phi: float) -> float:
    around, along = abs(state[_PHI, j] - phi), state[_RAPIDITY, j] - rapidity
    around = 2 * math.pi - around if around > math.pi else around
    return float(around * around + along * along)


@inlined
def _find_nearest(state: Array, nearest: Array, count: int, i: int, reach: float) -> None:
    rapidity, phi, least = state[_RAPIDITY, i], state[_PHI, i], _ranked(np.inf, 0)
    state[_RAPIDITY, i] = _FAR
    for j in range(_padded(count)):
        least = min(least, _ranked(_gap(state, j, rapidity, phi), j))
    gap = _gap(state, least % _PLACES, rapidity, phi)
    state[_GAP, i], nearest[i] = (gap, least % _PLACES) if gap < reach else (reach, _NONE)
    state[_RAPIDITY, i] = rapidity


@inlined
def _next(state: Array, count: int) -> int:
    """The harder of the pair with the least distance, or the one with the least to the beam."""
    least = _ranked(np.inf, 0)
    for j in range(_padded(count)):
        least = min(least, _ranked(state[_GAP, j] * state[_INVERSE_PT2, j], j))
    return least % _PLACES


@inlined
def _merge(state: Array, nearest: Array, count: int, i: int, reach: float) -> int:
    """Put the sum of the i-th and its nearest in the earlier one's place, and return that."""
    kept, gone = min(i, nearest[i]), max(i, nearest[i])
    for k in range(4):
        state[k, kept] += state[k, gone]
    _set_place(state, kept)
    nearest[kept] = _NONE
    _remove(state, nearest, count, gone, kept, reach)
    _find_nearest(state, nearest, count - 1, kept, reach)
    rapidity, phi = state[_RAPIDITY, kept], state[_PHI, kept]
    for j in range(count - 1):
        gap = _gap(state, j, rapidity, phi)
        if gap < state[_GAP, j] and j != kept:
            state[_GAP, j], nearest[j] = gap, kept
    return int(kept)


@inlined
def _remove(state: Array, nearest: Array, count: int, gone: int, moved: int, reach: float) -> None:
    """The last takes the place of one that is `gone`. Its neighbours and `moved`'s look afresh."""
    last = count - 1
    for k in range(_GAP + 1):
        state[k, gone] = state[k, last]
    nearest[gone] = nearest[last]
    _vacate(state, last)
    for j in range(last):
        if nearest[j] == gone or nearest[j] == moved:
            _find_nearest(state, nearest, last, j, reach)
        elif nearest[j] == last:
            nearest[j] = gone
