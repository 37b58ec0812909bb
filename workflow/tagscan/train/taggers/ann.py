"""A network with one layer of sigmoid nodes, trained by scikit-learn."""

import warnings
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from tagscan.arrays import Array, Table
from tagscan.fields import Integer, Number
from tagscan.reconstruct.candidates import Candidates
from tagscan.train.taggers.base import Lesson, Tagger, fit_scaling, scaled

_Nodes = Annotated[Integer, Field(ge=1, le=4096)]
# The last epochs run at a tenth of the rate, so that the fit ends near its minimum rather than
# wherever the last batches threw it.
_SETTLING_SHARE = 0.2
_BATCHES_PER_EPOCH = 64
_BATCH_LIMITS = (64, 4096)


class Ann(Tagger):
    libraries = ("scikit-learn",)

    kind: Literal["ann"] = "ann"
    hidden: _Nodes = 14
    hidden_stage2: _Nodes = 15
    epochs: Annotated[Integer, Field(ge=2, le=100_000)] = 100
    learning_rate: Annotated[Number, Field(gt=0, le=1)] = 0.05

    def for_stage2(self) -> "Ann":
        return self.model_copy(update={"hidden": self.hidden_stage2})

    def fit(self, lesson: Lesson) -> Table:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier

        features = lesson.candidates.matrix(self.features)
        state = fit_scaling(features)
        features = scaled(state, features)
        target = lesson.target == 0 if lesson.classes == 2 else lesson.target
        weight = None if np.all(lesson.weight == 1) else lesson.weight
        batch = np.clip(len(target) // _BATCHES_PER_EPOCH, *_BATCH_LIMITS)
        network = MLPClassifier(
            (self.hidden,),
            activation="logistic",
            batch_size=int(min(batch, len(target))),
            n_iter_no_change=self.epochs,
            random_state=np.random.RandomState(lesson.seed),
            warm_start=True,
        )
        settling = max(1, round(_SETTLING_SHARE * self.epochs))
        for epochs, factor in ((self.epochs - settling, 1), (settling, 0.1)):
            network.set_params(max_iter=epochs, learning_rate_init=factor * self.learning_rate)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)  # The epochs are a setting.
                network.fit(features, target, sample_weight=weight)
        names = ("hidden_weights", "output_weights", "hidden_biases", "output_biases")
        return state | dict(zip(names, [*network.coefs_, *network.intercepts_], strict=True))

    def score(self, state: Table, candidates: Candidates) -> Array:
        features = scaled(state, candidates.matrix(self.features))
        sums = features @ state["hidden_weights"] + state["hidden_biases"]
        sigmoid = (1 + np.tanh(sums / 2)) / 2
        logits = sigmoid @ state["output_weights"] + state["output_biases"]
        return np.asarray(logits[:, 0] if logits.shape[1] == 1 else logits)

    def seconds_per_million(self) -> float:
        return self.epochs * (self.hidden + len(self.features)) / 50
