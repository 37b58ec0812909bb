"""Where -1 in a column means that a jet has no value."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from tagscan.arrays import Array
from tagscan.errors import UserError

MAX_PROBABILITY = 1.01  # with room for rounding
_SPIKE = 10  # times as common as any value near it


@dataclass
class MinusOne:
    """Whether -1 stands for no score in one column, by all its chunks so far that held any: it does
    if nothing else is negative, or if -1 is a spike among real numbers."""

    _count: int = 0
    _rivals: int = 0  # at most so many of any one value near it
    _has_negatives: bool = False
    _has_fractions: bool = False
    _is_spike: bool = False

    def is_none(self, name: str, values: Array) -> bool:
        """With one more chunk. Raises a UserError if that refutes what earlier ones had shown."""
        exactly, before = values == -1, self._count and self._says_none
        others = values[(values < 0) & ~exactly]
        self._count += int(np.count_nonzero(exactly))
        self._rivals += int(np.unique(others[others > -2], return_counts=True)[1].max(initial=0))
        self._has_negatives |= bool(len(others))
        self._has_fractions |= bool((others % 1 > 0).any())
        self._is_spike |= self._has_fractions and self._count > max(_SPIKE * self._rivals, 4)
        if before and not self._has_fractions and not self._says_none:
            raise UserError(
                f"in '{name}', -1 first seems to mean no score, and later to be one. If it is a "
                f"score, measure '{name} + 0.5'."
            )
        return self._says_none

    @property
    def _says_none(self) -> bool:
        return self._is_spike or not self._has_negatives


class Sentinels:
    """The columns of one file as a formula gets them: with NaN where -1 means no value.

    That is so among probabilities, and `in_scores` among any real numbers. Until -1 stands beside
    another value, it counts as none.
    """

    def __init__(self, in_scores: bool) -> None:
        self._in_scores = in_scores
        self._decided: dict[str, bool] = {}
        self._scores: dict[str, MinusOne] = defaultdict(MinusOne)

    def masked(self, name: str, values: Array) -> Array:
        """One chunk of a column."""
        if values.dtype.kind != "f" or not (exactly := values == -1).any():
            return values
        undecided = self._in_scores or name not in self._decided
        if undecided and len(rest := values[~exactly & np.isfinite(values)]):
            is_real = name in self._scores or bool((rest % 1).any())
            if self._in_scores:
                self._decided[name] = is_real and self._scores[name].is_none(name, values)
            else:
                self._decided[name] = is_real and 0 <= rest.min() <= rest.max() <= MAX_PROBABILITY
        return np.where(exactly, np.nan, values) if self._decided.get(name, True) else values
