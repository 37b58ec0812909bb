"""Fisher's linear discriminant."""

from typing import Literal

import numpy as np

from tagscan.arrays import Array, Table
from tagscan.reconstruct.candidates import Candidates
from tagscan.train.taggers.base import Lesson, Tagger, fit_scaling, scaled


class Fisher(Tagger):
    score_name = "discriminant"

    kind: Literal["fisher"] = "fisher"

    def fit(self, lesson: Lesson) -> Table:
        """The direction is the inverse within-class covariance times the difference of means."""
        features = lesson.candidates.matrix(self.features)
        state = fit_scaling(features)
        features, weight = scaled(state, features), lesson.two_class_weight()
        classes = (lesson.target == 0, lesson.target != 0)
        signal, background = (np.average(features[c], 0, weight[c]) for c in classes)
        within = sum(np.cov(features[c].T, aweights=weight[c]) for c in classes)
        inverse = np.linalg.pinv(np.atleast_2d(within), hermitian=True)
        return state | {"direction": inverse @ (signal - background)}

    def score(self, state: Table, candidates: Candidates) -> Array:
        return np.asarray(scaled(state, candidates.matrix(self.features)) @ state["direction"])
