"""Common random numbers: each deviate is a hash of whose it is and what it is for.

So a track gets the same deviates at every point, whatever else is kept, skipped or overlaid.
The hash is the output function of SplitMix64 (Steele, Lea and Flood, 2014).
"""

import math

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import inlined, inner, kernel
from tagscan.physics.elementary import cos_sin

Key = np.uint64
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@inner
def child(key: Key, number: int) -> Key:
    """The key of this key's n-th part, or of its n-th deviate."""
    z = np.uint64(key) + np.uint64(number + 1) * _GOLDEN
    z = (z ^ (z >> np.uint64(30))) * _FIRST
    z = (z ^ (z >> np.uint64(27))) * _SECOND
    return z ^ (z >> np.uint64(31))


@inner
def uniform(key: Key, number: int) -> float:
    """Strictly between 0 and 1."""
    return (float(np.int64(child(key, number) >> np.uint64(12))) + 0.5) * 2.0**-52


@inner
def exponential(key: Key, number: int) -> float:
    """An exponential deviate of mean 1."""
    return -math.log(uniform(key, number))


@inlined
def normals(key: Key, number: int) -> tuple[float, float]:
    """Two independent ones, by Box and Muller."""
    pair = child(key, number)
    radius, (cos, sin) = (
        math.sqrt(2 * exponential(pair, 0)),
        cos_sin(2 * math.pi * uniform(pair, 1)),
    )
    return radius * cos, radius * sin


@kernel
def normal_and_uniform(keys: Array, number: int) -> Array:
    """[2, key]: each key's n-th normal deviate, and its n-th uniform one."""
    found = np.empty((2, len(keys)), np.float32)
    for i, key in enumerate(keys):
        own = child(key, number)
        found[0, i], found[1, i] = normals(own, 0)[0], min(uniform(own, 1), 1 - 2.0**-24)
    return found
