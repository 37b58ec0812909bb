"""Every random stream derives here, from the study's seed and from what the stream is for."""

import hashlib
import json

import numpy as np


def _entropy(seed: int, purpose: tuple[str | int, ...]) -> int:
    return int.from_bytes(hashlib.sha256(json.dumps([seed, *purpose]).encode()).digest())


def generator(seed: int, *purpose: str | int) -> np.random.Generator:
    """The random stream for this purpose."""
    return np.random.Generator(np.random.PCG64(_entropy(seed, purpose)))


def integer(seed: int, *purpose: str | int, bits: int) -> int:
    """A seed of that many bits, for a library or kernel with a generator of its own."""
    return _entropy(seed, purpose) % (1 << bits)
