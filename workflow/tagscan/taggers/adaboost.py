"""Discrete AdaBoost (Freund and Schapire) over Gini trees with large leaves, as in the paper."""

from typing import Annotated

import numpy as np
from pydantic import Field

from tagscan.arrays import Array, Awkward, Table, matrix
from tagscan.errors import UserError
from tagscan.fields import Integer, KeyFault
from tagscan.taggers.base import Tagger, TrainingSet

_BINS = 256


class AdaBoost(Tagger):
    libraries = ("numba",)
    score_name = "weighted vote"

    kind: str = "adaboost"
    trees: Annotated[Integer, Field(ge=1, le=100_000)] = 500
    min_leaf: Annotated[Integer, Field(ge=1)] = 7000

    def check_sizes(self, smallest: int, largest: int) -> None:
        if smallest < 2 * self.min_leaf:
            raise KeyFault("min_leaf", f"{self.min_leaf} allows no split of {smallest} candidates")

    def fit(self, training_set: TrainingSet) -> Table:
        from tagscan.taggers.forest import binned
        from tagscan.taggers.gini_trees import boost

        features = matrix(training_set.candidates, self.features)
        if len(features) < 2 * self.min_leaf:
            raise UserError(f"min_leaf: {self.min_leaf} allows no split of {len(features)} jets")
        edges = np.quantile(features, np.arange(1, _BINS) / _BINS, axis=0, method="lower").T
        bins = np.ascontiguousarray(binned(features, np.ascontiguousarray(edges)).T)
        is_signal = training_set.target == 0
        nodes, roots, votes = boost(
            bins, is_signal, training_set.two_class_weight(), self.trees, self.min_leaf
        )
        if not len(votes):
            raise UserError("no tree separates the classes: are the features constant?")
        return {"edges": edges, "nodes": nodes, "roots": roots, "votes": votes}

    def score(self, state: Table, candidates: Awkward) -> Array:
        from tagscan.taggers.forest import binned, leaf_sums

        nodes, roots, votes = state["nodes"], state["roots"], state["votes"]
        bins = binned(matrix(candidates, self.features), np.ascontiguousarray(state["edges"]))
        values = nodes[:, 3] * np.repeat(votes, np.diff(roots, append=len(nodes)))
        return np.asarray(leaf_sums(bins, nodes, roots, values, np.zeros(1))[0] / votes.sum())

    def seconds_per_million(self, classes: int) -> float:
        return self.trees * len(self.features) / 25
