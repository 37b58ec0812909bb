"""Elementary functions for the loops over tracks, good to about 1e-15.

The C library's take twice as long or more, to get their last bit right for any argument.
"""

import math

from tagscan.physics.compiled import inlined

_SINE = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(8))
_COSINE = tuple((-1) ** n / math.factorial(2 * n) for n in range(1, 9))


@inlined
def wrapped(phi: float) -> float:
    """An angle, brought into [-pi, pi)."""
    return phi - 2 * math.pi * math.floor(phi / (2 * math.pi) + 0.5)


@inlined
def cos_sin(angle: float) -> tuple[float, float]:
    """The cosine and the sine: by Taylor's series at a quarter of the angle, doubled twice."""
    x = wrapped(angle) / 4
    cos, sin = 1 + x * x * _series(_COSINE, x * x), x * _series(_SINE, x * x)
    for _ in range(2):
        cos, sin = 1 - 2 * sin * sin, 2 * sin * cos
    return cos, sin


@inlined
def _series(c: tuple[float, ...], x: float) -> float:
    """A polynomial of eight terms, in pairs that need not wait for one another."""
    low = (c[0] + c[1] * x) + (c[2] + c[3] * x) * (x * x)
    high = (c[4] + c[5] * x) + (c[6] + c[7] * x) * (x * x)
    return low + high * ((x * x) * (x * x))


@inlined
def cosh_sinh(eta: float) -> tuple[float, float]:
    """For a pseudorapidity, 1 / sin(theta) and cot(theta)."""
    rising = math.exp(eta) / 2
    return rising + 0.25 / rising, rising - 0.25 / rising


@inlined
def asinh(cot: float) -> float:
    """For a cot(theta), the pseudorapidity."""
    return math.copysign(math.log(abs(cot) + hypot(1.0, cot)), cot)


@inlined
def hypot(x: float, y: float) -> float:
    """The length of (x, y), whose squares must not overflow."""
    return math.sqrt(x * x + y * y)
