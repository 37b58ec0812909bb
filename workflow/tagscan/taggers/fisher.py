"""Fisher's linear discriminant."""

import numpy as np

from tagscan.arrays import Array, Awkward, Table, matrix
from tagscan.taggers.base import Tagger, TrainingSet, fit_scaling, scaled


class Fisher(Tagger):
    score_name = "discriminant"

    kind: str = "fisher"

    def fit(self, training_set: TrainingSet) -> Table:
        """The direction is the inverse within-class covariance times the difference of means."""
        features = matrix(training_set.candidates, self.features)
        state = fit_scaling(features)
        features, weight = scaled(state, features), training_set.two_class_weight()
        classes = (training_set.target == 0, training_set.target != 0)
        signal, background = (np.average(features[c], 0, weight[c]) for c in classes)
        within = sum(np.cov(features[c].T, aweights=weight[c]) for c in classes)
        inverse = np.linalg.pinv(np.atleast_2d(within), hermitian=True)
        return state | {"direction": inverse @ (signal - background)}

    def score(self, state: Table, candidates: Awkward) -> Array:
        return np.asarray(scaled(state, matrix(candidates, self.features)) @ state["direction"])
