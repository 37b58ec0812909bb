"""A cut on one variable: the baseline that any combination has to beat."""

from typing import Literal, Self

from pydantic import model_validator

from tagscan.arrays import Array, Table
from tagscan.fields import KeyFault
from tagscan.reconstruct.candidates import Candidates
from tagscan.reconstruct.settings import LIKELIHOODS
from tagscan.train.taggers.base import Lesson, Tagger


class Variable(Tagger):
    score_name = "value"

    kind: Literal["variable"] = "variable"

    @model_validator(mode="after")
    def _one_feature(self) -> Self:
        if len(self.features) != 1:
            raise KeyFault("features", "a `variable` tagger takes exactly one")
        return self

    @property
    def learns(self) -> bool:
        return self.features[0] in LIKELIHOODS

    def fit(self, lesson: Lesson) -> Table:
        return {}

    def score(self, state: Table, candidates: Candidates) -> Array:
        return candidates.columns[self.features[0]]
