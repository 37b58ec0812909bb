"""A network with one layer of sigmoid nodes, trained by Adam.

For a network this small, scikit-learn's MLPClassifier spends most of its time on shuffling, checks
and a scalar sigmoid.
"""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from tagscan.arrays import Array, Awkward, Table, matrix
from tagscan.fields import Integer, Number
from tagscan.taggers.base import Tagger, TrainingSet, fit_scaling, scaled

_Nodes = Annotated[Integer, Field(ge=1, le=4096)]
# The last epochs run at a tenth of the rate, so that the fit ends near its minimum rather than
# wherever the last batches threw it.
_SETTLING_SHARE = 0.2
_BATCHES_PER_EPOCH = 64
_BATCH_LIMITS = (64, 4096)
_BLOCK = 8192  # jets scored at a time, to stay in the processor's cache


class Ann(Tagger):
    kind: str = "ann"
    hidden: _Nodes = 14
    hidden_stage2: _Nodes = 15
    epochs: Annotated[Integer, Field(ge=2, le=100_000)] = 100
    learning_rate: Annotated[Number, Field(gt=0, le=1)] = 0.05
    weight_decay: Annotated[Number, Field(ge=0, le=1)] = 1e-5  # It steadies the fit at no loss.

    def for_stage2(self) -> "Ann":
        return self.model_copy(update={"hidden": self.hidden_stage2})

    def fit(self, training_set: TrainingSet) -> Table:
        from tagscan.taggers.backpropagation import Descent

        features, rng = (
            matrix(training_set.candidates, self.features),
            np.random.default_rng(training_set.seed),
        )
        state, inputs = fit_scaling(features), len(self.features) + 1
        outputs = 1 if training_set.classes == 2 else training_set.classes
        wanted = training_set.target == np.arange(outputs)[:, None]
        rows = [scaled(state, features).T, np.ones(len(features)), wanted, training_set.weight]
        table = np.ascontiguousarray(np.vstack(rows, dtype="f4"))
        table[-1] /= table[-1].mean()
        size = np.clip(len(features) // _BATCHES_PER_EPOCH, *_BATCH_LIMITS)
        parts = np.array_split(rng.permutation(len(features)), -(-len(features) // size))
        taken = (table.take(part, axis=1) for part in parts)
        batches = [(own[:inputs], own[inputs:-1], own[-1]) for own in taken]

        # Each layer's last column is its biases. Glorot's initial range is for sigmoid nodes.
        shapes = ((self.hidden, inputs), (outputs, self.hidden + 1))
        first, second = (rng.uniform(-1, 1, s) * math.sqrt(2 / sum(s)) for s in shapes)
        descent = Descent(first, second, float(self.weight_decay))
        settling = max(1, round(_SETTLING_SHARE * self.epochs))
        for epoch in range(self.epochs):
            rate = self.learning_rate * (0.1 if epoch >= self.epochs - settling else 1)
            for number in rng.permutation(len(batches)).tolist():
                descent.find_slopes(*batches[number])
                descent.step(rate)
        for name, layer in zip(("hidden", "output"), descent.layers, strict=True):
            state |= {f"{name}_weights": layer[:, :-1].T.copy(), f"{name}_biases": layer[:, -1]}
        return state

    def score(self, state: Table, candidates: Awkward) -> Array:
        features, parts = scaled(state, matrix(candidates, self.features)), []
        for block in np.split(features, range(_BLOCK, len(features), _BLOCK)):
            sums = state["hidden_weights"].T @ block.T + state["hidden_biases"][:, None]
            sums /= 2  # The sigmoid, in place.
            np.tanh(sums, out=sums)
            sums += 1
            sums /= 2
            parts.append(state["output_weights"].T @ sums)
        logits = np.concatenate(parts, axis=1).T + state["output_biases"]
        return np.asarray(logits[:, 0] if logits.shape[1] == 1 else logits)

    def seconds_per_million(self, classes: int) -> float:
        return self.epochs * (self.hidden + len(self.features)) * (classes - 1) / 540
