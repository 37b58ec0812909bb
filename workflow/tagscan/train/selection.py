"""Rank features by the first-layer weights of a network, as the LEP paper does."""

import numpy as np

from tagscan.taggers.ann import Ann
from tagscan.taggers.base import TrainingSet

# The decay draws the weights of an idle input to zero; without it they stay as they were drawn.
_NETWORK = {"epochs": 60, "learning_rate": 0.01, "weight_decay": 1e-4}


def ranking(features: tuple[str, ...], training_set: TrainingSet) -> dict[str, float]:
    """Each feature's share of the summed absolute weights of an N-N-1 network, largest first."""
    network = Ann.model_validate(_NETWORK | {"features": features, "hidden": len(features)})
    sums = np.abs(network.fit(training_set)["hidden_weights"]).sum(axis=1, dtype="f8")
    return {features[i]: float(sums[i] / sums.sum()) for i in np.argsort(-sums, kind="stable")}
