"""A user's trained model, as an ONNX file. Nothing is fitted: it is frozen through every scan."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tagscan.arrays import Array, Awkward, Table
from tagscan.data.traits import LIKELIHOODS, Traits
from tagscan.errors import UserError
from tagscan.fields import Distinct, KeyFault
from tagscan.taggers.base import Tagger, TrainingSet
from tagscan.taggers.transformer import Transformer

MAX_BYTES = 10**9


class Onnx(Tagger):
    """The model gets its `features` and the columns of its `tokens` unscaled, in their order."""

    libraries = ("onnxruntime",)
    score_name = "score"

    kind: str = "onnx"
    file: str
    tokens: dict[str, Distinct[str]] = {}
    feeds: dict[str, str] = {}  # by the model's input: features, a feature, LIST or LIST_mask
    output: str | None = None  # an expression of the model's outputs
    scans: Literal["retrain", "frozen", "none"] = "frozen"

    @classmethod
    def inputs_in(cls, traits: Traits, given: dict[str, Any]) -> dict[str, Any]:
        if "features" not in given and "tokens" not in given:
            raise KeyFault("features", "is required: name the model's inputs, in its order")
        found = Transformer.inputs_in(traits, {"tokens": {}} | given)
        return {key: found[key] for key in ("features", "tokens")}

    @property
    def lists(self) -> Mapping[str, Sequence[str]]:
        return self.tokens

    @property
    def learns(self) -> bool:
        return any(name in LIKELIHOODS for name in self.features)

    def fingerprint(self) -> str:
        """A hash of the model, once a made-up candidate has scored alike alone and in company."""
        import awkward as ak

        from tagscan.taggers.onnx_runtime import Runner

        model = self._model()
        made_up: dict[str, Any] = dict.fromkeys(self.features, np.array([1, 1, 2], "f4"))
        items = np.array([-1, -2, 1, 2, 3, 4, 5, 6, 7, 8, 9], "f4")
        for name, columns in self.tokens.items():
            made_up[name] = ak.unflatten(ak.zip(dict.fromkeys(columns, items)), [2, 2, 7])
        runner, three = Runner(self, model), ak.zip(made_up, depth_limit=1)
        # Items of one sign show a maximum or a minimum that takes the padding in.
        if not np.allclose(runner.scores(three)[:2], runner.scores(three[:2]), 1e-2, 1e-5, True):
            raise KeyFault(
                "file",
                "a candidate's score changes with its padding or with the others in its batch. "
                "Export the model with a mask, or with a fixed number of slots.",
            )
        return hashlib.sha256(model).hexdigest()

    def _model(self) -> bytes:
        """With any weights that lie in files beside it."""
        import onnx

        if not Path(self.file).is_file():
            raise KeyFault("file", f"no file '{self.file}' (paths start at the working folder)")
        try:
            model = onnx.load(self.file, format="protobuf")
        except Exception as error:  # protobuf's own, or that of a missing file of weights
            raise KeyFault("file", f"{self.file} is no whole ONNX model: {error}") from error
        if model.ByteSize() > MAX_BYTES:
            raise KeyFault("file", f"{self.file}: a model may have up to {MAX_BYTES} bytes")
        return bytes(model.SerializeToString(deterministic=True))

    def fit(self, training_set: TrainingSet) -> Table:
        """The model itself is the state, so that results keep what they were made with."""
        return {"onnx": np.frombuffer(self._model(), np.uint8)}

    def score(self, state: Table, candidates: Awkward) -> Array:
        from tagscan.taggers.onnx_runtime import Runner

        try:
            return Runner(self, state["onnx"].tobytes()).scores(candidates)
        except KeyFault as fault:
            raise UserError(f"{self.file}: {fault}") from fault

    def seconds_per_million(self, classes: int) -> float:
        return 1000.0 if self.tokens else 20.0

    def kilobytes_per_jet(self) -> float:
        return 4.0 if self.tokens else super().kilobytes_per_jet()
