"""Estimates with their 68% intervals, and paired ratios of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from tagscan import roc
from tagscan.arrays import Array

_TAIL = 0.158655  # on each side of a 68.27% interval
_UPPER_LIMIT_ON_ZERO = -np.log(_TAIL)  # 1.84 events


@dataclass(frozen=True)
class Estimate:
    """`high` is NaN for a lower limit, which `value` and `low` then both hold."""

    value: float
    low: float
    high: float
    deviations: Array  # relative, one for each resample
    replicas: Array = field(default_factory=lambda: np.empty(0))  # NaN for a limit
    mean_deviations: Array = field(default_factory=lambda: np.empty(0))  # over the replicas

    @property
    def is_limit(self) -> bool:
        """Whether it is only a lower limit."""
        return bool(np.isnan(self.high))

    def with_replica(self, replica: "Estimate") -> "Estimate":
        """This estimate with one more training. Its deviations count if it has all resamples."""
        count, mean = len(self.replicas), self.mean_deviations
        if len(replica.deviations) == len(self.deviations):
            mean = (
                (count * mean + replica.deviations) / (count + 1) if count else replica.deviations
            )
        replicas = np.append(self.replicas, np.nan if replica.is_limit else replica.value)
        return replace(self, replicas=replicas, mean_deviations=mean)


def share(resampled: Array) -> Estimate:
    """A number between 0 and 1, from its value and its resamples."""
    value, spread = float(resampled[0]), float(resampled[1:].std(ddof=1))
    deviations = resampled[1:] / value - 1 if value else np.zeros(len(resampled) - 1)
    return Estimate(value, max(value - spread, 0), min(value + spread, 1), deviations)


def rejection(efficiency: Array, effective_jets: float) -> Estimate:
    """One over a background efficiency, given with its resamples.

    The bootstrap's variance says how many independent jets the survivors are worth. The interval
    is Jeffreys's for that count: it stays finite, and skewed as it should be, down to one jet.
    """
    passed, shifts = float(efficiency[0]), efficiency[1:] - efficiency[0]
    if passed * effective_jets < 1e-6:
        # Survivors whose weights cancel allow more than no survivor would.
        limit = max(1 / max(_UPPER_LIMIT_ON_ZERO / effective_jets, float(shifts.std())), 1.0)
        return Estimate(limit, limit, np.nan, np.zeros(len(efficiency) - 1))
    # Each side has its own variance, since tied scores can put a kink in the curve.
    squares = np.square((np.minimum(shifts, 0), np.maximum(shifts, 0))).sum(axis=1)
    variances = 2 * (squares / len(shifts))
    count = passed**2 / np.maximum(variances, 1e-30)
    fewest, most = special.gammaincinv(count + 0.5, [_TAIL, 1 - _TAIL]) / count * passed
    value = 1 / passed
    low, high = min(max(1 / most, 1.0), value), max(1 / fewest, value)
    return Estimate(value, low, high, 1 - efficiency[1:] / passed)


def purity(found: Estimate, efficiency: float, signal_share: float) -> Estimate:
    """From the rejection of all backgrounds together, whose interval it keeps."""
    interval = roc.purity(efficiency, np.array([found.value, found.low, found.high]), signal_share)
    value, low, high = interval.tolist()
    return Estimate(value, low, high, (1 - value) * found.deviations)


@dataclass(frozen=True)
class Ratio:
    value: float
    low: float
    high: float  # NaN for a lower limit
    p_value: float  # two-sided, of a true ratio of 1; NaN where that cannot be tested
    with_training: bool
    upper_limit: float = np.nan  # one-sided, at 95%

    @property
    def is_identity(self) -> bool:
        """Whether the two sides agree in every resample: then nothing was varied that matters."""
        return abs(self.low - 1) < 1e-9 and abs(self.high - 1) < 1e-9  # It allows for rounding.

    @property
    def errors(self) -> str:
        """What its interval covers, as the tables name it."""
        return "test+training" if self.with_training else "test"


@dataclass(frozen=True)
class Scatter:
    """The variance that training gives the logarithm of a ratio, and its degrees of freedom."""

    variance: float
    freedom: float


def log_replicas(estimate: Estimate) -> Array | None:
    """None without replicas, or if one of them is only a limit or zero."""
    usable = len(estimate.replicas) > 1 and (estimate.replicas > 0).all()
    return np.log(estimate.replicas) if usable else None


def paired_scatter(above: Array | None, below: Array | None) -> Scatter | None:
    """From the `log_replicas` of two trainings on the same draws of events."""
    if above is None or below is None:
        return None
    count = min(len(above), len(below))
    return Scatter(float((above[:count] - below[:count]).var(ddof=1)), count - 1)


def independent_scatter(parts: Sequence[tuple[Array | None, float]]) -> Scatter | None:
    """From each training's stand-in `log_replicas`, and a factor on their variance."""
    known = [(logs, factor) for logs, factor in parts if logs is not None]
    if len(known) < len(parts):
        return None
    variance = sum(factor * float(logs.var(ddof=1)) for logs, factor in known)
    return Scatter(variance, min(len(logs) for logs, _ in known) - 1)


def ratio(above: Estimate, below: Estimate, scatter: Scatter | None = None) -> Ratio | None:
    """None where `below` is a limit or zero, so that nothing can be said.

    The variance of its logarithm is that over the shared resamples, plus the `scatter` of
    training: by default that of the estimates' own replicas.
    """
    if below.is_limit or not below.value:
        return None
    if above.is_limit or not above.value:
        bound = above.value / below.high
        return Ratio(bound, bound, np.nan, np.nan, False)
    scatter = scatter or paired_scatter(log_replicas(above), log_replicas(below))
    return _student(above.value / below.value, above.deviations - below.deviations, scatter)


def mean_ratio(above: Estimate, below: Estimate) -> Ratio | None:
    """The ratio of two methods: the geometric mean over their replicas, if both have any."""
    one, other = log_replicas(above), log_replicas(below)
    if one is None or other is None:
        return None
    differences = one[: len(other)] - other[: len(one)]
    count = len(differences)
    scatter = Scatter(float(differences.var(ddof=1)) / count, count - 1)
    deviations = above.mean_deviations - below.mean_deviations
    return _student(float(np.exp(differences.mean())), deviations, scatter)


def _student(value: float, deviations: Array, scatter: Scatter | None) -> Ratio:
    """A scatter rests on few values, so the degrees of freedom are Welch and Satterthwaite's."""
    test, training = float(deviations.var(ddof=1)), scatter.variance if scatter else 0.0
    freedom = scatter.freedom * (1 + test / training) ** 2 if scatter and training else np.inf
    spread = np.sqrt(test + training)
    width, limit = np.exp(spread * special.stdtrit(freedom, [1 - _TAIL, 0.95])).tolist()
    p_value = float(2 * special.stdtr(freedom, -abs(np.log(value)) / max(spread, 1e-9)))
    return Ratio(value, value / width, value * width, p_value, bool(scatter), value * limit)
