"""Refuse samples that share a production event: a tagger would be judged on what it learnt."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from tagscan.arrays import Array
from tagscan.errors import UserError


def require_disjoint(samples: Mapping[str, Array]) -> None:
    """Raise a UserError if two samples, each given as its sorted groups, have one in common."""
    for (name, groups), (other, others) in combinations(samples.items(), 2):
        if not len(others):
            continue
        nearest = np.minimum(np.searchsorted(others, groups), len(others) - 1)
        if shared := np.count_nonzero(others[nearest] == groups):
            raise UserError(
                f"the samples {name} and {other} share {shared} production events, so their "
                "results would be biased. Delete this study's points/ folder and run it again."
            )
