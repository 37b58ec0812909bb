"""A cut on one variable: the baseline that any combination has to beat."""

from typing import Self

from pydantic import model_validator

from tagscan.arrays import Array, Awkward, Table, matrix
from tagscan.data.traits import LIKELIHOODS
from tagscan.fields import KeyFault
from tagscan.taggers.base import Tagger, TrainingSet


class Variable(Tagger):
    score_name = "value"

    kind: str = "variable"

    @model_validator(mode="after")
    def _one_feature(self) -> Self:
        if len(self.features) != 1:
            raise KeyFault("features", "a `variable` tagger takes exactly one")
        return self

    @property
    def learns(self) -> bool:
        return self.features[0] in LIKELIHOODS

    def fit(self, training_set: TrainingSet) -> Table:
        return {}

    def score(self, state: Table, candidates: Awkward) -> Array:
        return matrix(candidates, self.features)[:, 0]
