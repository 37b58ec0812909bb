"""Relative shifts of one number under several sources, and their total."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from tagscan.arrays import Array

_FEW = 10  # effective candidates, under which their own spread understates an error
_LIMIT = 0.95


@dataclass(frozen=True)
class Shift:
    """A varied number over the nominal one, less 1. Both noises are by resample."""

    value: float
    noise: Array
    null_noise: Array  # that which it would have if the source had no effect

    @property
    def error(self) -> float:
        """Its standard deviation."""
        return float(self.noise.std(ddof=1))

    @property
    def wider_noise(self) -> Array:
        """Of its two noises, the one that allows less to be claimed."""
        return self.noise if self.noise.var() > self.null_noise.var() else self.null_noise

    def is_resolved(self, p_value: float) -> bool:
        """Whether it differs from zero at this two-sided level, or is zero in every resample."""
        error = self.wider_noise.std(ddof=1)
        return bool(abs(self.value) >= -special.ndtri(p_value / 2) * error)


def shift(varied: Array, nominal: Array) -> Shift | None:
    """From each number followed by its resamples. None where nominal's is zero or either lacks."""
    varied, nominal = varied.astype("f8"), nominal.astype("f8")
    if not (nominal[0] > 0 and np.isfinite(varied[0])):
        return None
    # A resample may leave a sparse bin empty.
    own, base = (np.nan_to_num(x[1:] - x[0]) / nominal[0] for x in (varied, nominal))
    own, base, ratio = own - own.mean(), base - base.mean(), varied[0] / nominal[0]
    few = ratio**2 <= _FEW * own.var() or _FEW * base.var() >= 1
    return Shift(float(ratio - 1), own - base * (1 if few else ratio), own - base)


@dataclass(frozen=True)
class Total:
    """Relative, and the same up and down."""

    value: float  # of the resolved sources
    error: float
    resolved: tuple[bool, ...]  # for each source
    rest: float  # the 95% upper limit on the others together

    @property
    def at_most(self) -> float:
        """The 95% upper limit on all sources together."""
        return float(np.hypot(self.value + special.ndtri(_LIMIT) * self.error, self.rest))


def size(sides: Sequence[Shift]) -> float:
    """A source's part in a total: the root mean square of its shifts, less that of their noise."""
    square = sum(side.value**2 - side.error**2 for side in sides) / len(sides)
    return float(np.sqrt(max(square, 0.0)))


def total(sources: Sequence[Sequence[Shift]], p_value: float) -> Total:
    """The sum in quadrature of sources, each with its shifts down and up or with one of them.

    Noise adds to every square, so only the resolved sources are summed. The others get a limit.
    """
    resolved = tuple(any(side.is_resolved(p_value) for side in sides) for sides in sources)
    seen = [sides for sides, is_seen in zip(sources, resolved, strict=True) if is_seen]
    unseen = [sides for sides, is_seen in zip(sources, resolved, strict=True) if not is_seen]
    value = float(np.linalg.norm([size(sides) for sides in seen]))
    parts = [side.value * side.noise / len(sides) for sides in seen for side in sides]
    error = float(np.sum(parts, axis=0).std(ddof=1)) / value if value else 0.0
    return Total(value, error, resolved, _upper_limit(unseen) if unseen else 0.0)


def _upper_limit(sources: Sequence[Sequence[Shift]]) -> float:
    """Neyman's, for a true effect that lies where the noise is largest and would hide it best.

    A sum that is smaller than noise alone usually gives counts as that usual one, so that a lucky
    fluctuation cannot claim more than the sample can show.
    """
    from scipy import optimize

    scaled = [(side, len(sides) ** -0.5) for sides in sources for side in sides]
    noise = np.array([k * side.wider_noise for side, k in scaled])  # [shift, resample]
    squares = (noise**2).sum(axis=0)
    observed = float(sum((k * side.value) ** 2 for side, k in scaled))
    observed = max(observed, float(np.median(squares)))
    along = np.linalg.eigh(noise @ noise.T)[1][:, -1] @ noise
    along, squares = np.r_[along, -along], np.r_[squares, squares]

    def excess(true: float) -> float:
        return float(np.quantile(true**2 + 2 * true * along + squares, 1 - _LIMIT)) - observed

    beyond = np.sqrt(observed) + np.abs(along).max()
    return float(optimize.brentq(excess, 0, 2 * beyond, rtol=1e-4))
