"""Where -1 in a column means that a jet has no value."""

import numpy as np

from tagscan.arrays import Array

MAX_PROBABILITY = 1.01  # with room for rounding
_SPIKE = 10  # times as common as any value near it


def minus_one_is_none(values: Array) -> bool:
    """Whether nothing else is negative, or -1 is a spike among real numbers."""
    exactly = values == -1
    others = values[(values < 0) & ~exactly]
    rivals = np.unique(others[others > -2], return_counts=True)[1].max(initial=0)
    is_spike = (others % 1 > 0).any() and np.count_nonzero(exactly) > max(_SPIKE * rivals, 4)
    return bool(is_spike or not len(others))


class Sentinels:
    """The columns of one file as a formula gets them: with NaN where -1 means no value.

    That is so among probabilities, and `in_scores` among any real numbers. It is decided for each
    column where -1 first stands beside another value.
    """

    def __init__(self, in_scores: bool) -> None:
        self._in_scores = in_scores
        self._decided: dict[str, bool] = {}

    def masked(self, name: str, values: Array) -> Array:
        """One chunk of a column."""
        if values.dtype.kind != "f" or not (exactly := values == -1).any():
            return values
        if name not in self._decided and len(rest := values[~exactly & np.isfinite(values)]):
            probable = rest.min() >= 0 and rest.max() <= MAX_PROBABILITY
            fits = minus_one_is_none(values) if self._in_scores else probable
            self._decided[name] = bool(fits and (rest % 1).any())
        return np.where(exactly, np.nan, values) if self._decided.get(name, True) else values
