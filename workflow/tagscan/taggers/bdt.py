"""Gradient-boosted trees, by xgboost."""

import json
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from tagscan.arrays import Array, Awkward, Table, matrix, offsets
from tagscan.fields import Integer, Number
from tagscan.taggers.base import Tagger, TrainingSet

_SHALLOW = 7
"""Up to this depth, forest.py scores several times faster than xgboost, with the same sums."""


class Bdt(Tagger):
    libraries = ("xgboost-cpu", "xgboost", "numba")

    kind: str = "bdt"
    trees: Annotated[Integer, Field(ge=1, le=100_000)] = 500
    depth: Annotated[Integer, Field(ge=1, le=16)] = 4
    learning_rate: Annotated[Number, Field(gt=0, le=1)] = 0.05
    min_child_weight: Annotated[Number, Field(ge=0)] = 5
    subsample: Annotated[Number, Field(gt=0, le=1)] = 1

    def fit(self, training_set: TrainingSet) -> Table:
        import xgboost

        options: dict[str, Any] = {
            "max_depth": self.depth,
            "eta": self.learning_rate,
            "min_child_weight": self.min_child_weight,
            "subsample": self.subsample,
            "seed": training_set.seed,
        }
        if training_set.classes == 2:
            target, options["objective"] = training_set.target == 0, "binary:logistic"
        else:
            target = training_set.target
            options |= {"objective": "multi:softprob", "num_class": training_set.classes}
        features = matrix(training_set.candidates, self.features)
        data = xgboost.QuantileDMatrix(features, target, weight=training_set.weight)
        if self.subsample == 1:  # The order of the rows then changes nothing but the time.
            rows = _alike_together(features)
            weight = training_set.weight[rows]
            data = xgboost.QuantileDMatrix(features[rows], target[rows], weight=weight, ref=data)
        booster = xgboost.train(options, data, self.trees)
        state = {"booster": np.frombuffer(booster.save_raw("ubj"), np.uint8)}
        return (
            state | _on_bins(flattened(booster), len(self.features))
            if self.depth <= _SHALLOW
            else state
        )

    def score(self, state: Table, candidates: Awkward) -> Array:
        features = matrix(candidates, self.features)
        if "nodes" not in state or np.isnan(features).any():  # Only xgboost knows where NaNs go.
            return np.asarray(load_booster(state).inplace_predict(features, predict_type="margin"))
        from tagscan.taggers.forest import binned, leaf_sums

        forest = (state[name] for name in ("nodes", "roots", "values", "starts"))
        margins = leaf_sums(binned(features, state["edges"]), *forest)
        return np.asarray(margins[0] if len(margins) == 1 else margins.T)

    def seconds_per_million(self, classes: int) -> float:
        trees = self.trees * (classes if classes > 2 else 1)
        return trees * self.depth * (len(self.features) + 9) / 1850


def _alike_together(features: Array) -> Array:
    """An order in which neighbours mostly go the same way at a cut. The processor foresees that,
    which spares xgboost a sixth of its time."""
    octiles = np.quantile(features[:: 1 + len(features) // 10_000], np.arange(1, 8) / 8, axis=0)
    return np.asarray(np.lexsort(np.sum([features > edge for edge in octiles], 0, "u1").T))


def load_booster(state: Table) -> Any:
    """The xgboost model in a fitted state."""
    import xgboost

    return xgboost.Booster(model_file=bytearray(state["booster"].tobytes()))


def flattened(booster: Any) -> Table:
    """All trees' nodes: `left` child in its tree, or -1; `feature`; and a cut or leaf `value`."""
    import xgboost

    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    names = {"left": "left_children", "feature": "split_indices", "values": "split_conditions"}
    forest = {ours: np.concatenate([tree[key] for tree in trees]) for ours, key in names.items()}
    # The intercept, in margin units whatever the objective, is what the leaves leave unexplained.
    first, probe = booster[:1], np.zeros((1, booster.num_features()), "f4")
    whole = first.predict(xgboost.DMatrix(probe), output_margin=True).reshape(1, -1)
    leaves = first.predict(xgboost.DMatrix(probe, base_margin=0 * whole), output_margin=True)
    roots = offsets(np.array([len(tree["left_children"]) for tree in trees]))[:-1]
    return forest | {
        "values": forest["values"].astype("f4"),
        "roots": roots,
        "starts": (whole - leaves)[0],
    }


def _on_bins(forest: Table, features: int) -> Table:
    """As forest.py takes it. xgboost's 256 bins have at most 255 cuts between them."""
    left, values, roots = forest["left"], forest["values"], forest["roots"]
    child = left + np.repeat(roots, np.diff(roots, append=len(left)))
    nodes = np.stack([np.where(left < 0, -1, forest["feature"]), 0 * left, child], axis=1)
    edges = np.full((features, 255), np.inf, "f4")
    for feature, own in enumerate(edges):
        cuts, nodes[nodes[:, 0] == feature, 1] = np.unique(
            values[nodes[:, 0] == feature], return_inverse=True
        )
        own[: len(cuts)] = np.nextafter(cuts, -np.inf)  # A value at a cut goes to the right.
    return {"nodes": nodes, "edges": edges} | {n: forest[n] for n in ("roots", "values", "starts")}
