"""Any classifier with scikit-learn's interface, named by its import path."""

import inspect
import random
import re
import sys
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from tagscan import seeds
from tagscan.arrays import Array, Awkward, Table, matrix
from tagscan.errors import UserError, suggest
from tagscan.fields import KeyFault, Several
from tagscan.fingerprints import digest, own_code, own_files
from tagscan.registry import imported
from tagscan.taggers.base import Tagger, TrainingSet
from tagscan.taggers.tensors import holds_tensors, with_tensors, without_tensors

_FLOOR = 1e-12  # Forests give probabilities of exactly 0.
_OF_TORCH = ("torch.nn.modules.", "torch.nn.functional.", "torch._C._nn.")


class Estimator(Tagger):
    libraries = ("scikit-learn", "skops")

    kind: str = "estimator"
    path: str
    options: dict[str, Any] = {}
    files: Several[str] = ()  # of data that it reads

    @model_validator(mode="after")
    def _has_a_module(self) -> Self:
        if not re.fullmatch(r"\w+(\.\w+)+", self.path):
            raise KeyFault("path", "expected the form sklearn.ensemble.RandomForestClassifier")
        return self

    def build(self) -> Any:
        """The unfitted estimator. Modules in the working folder are found too."""
        kind, name = imported(self.path, "path"), self.path.rpartition(".")[2]
        try:
            estimator = kind(**{key: _numbered(value) for key, value in self.options.items()})
            if self.path.startswith("sklearn.") and self.options:
                _check_options(estimator)
        except Exception as error:
            known = inspect.signature(kind).parameters
            unknown = [suggest(key, known) for key in self.options if key not in known]
            raise KeyFault("options", " ".join([f"{error}.", *unknown])) from error
        if not hasattr(estimator, "predict_proba") and not hasattr(estimator, "decision_function"):
            raise KeyFault("path", f"{name} has neither predict_proba nor decision_function")
        return estimator

    def fingerprint(self) -> str:
        """An installed package's version; or the text of the user's module and all it imports."""
        self.build()
        code = own_code(self.path)
        return digest(code, own_files(self.files)) if self.files else code

    def fit(self, training_set: TrainingSet) -> Table:
        estimator = self.build()
        self._seed(estimator, training_set.seed)
        if training_set.classes > 2 and hasattr(estimator, "predict_proba"):
            target, weight = training_set.target, training_set.weight
        else:
            target, weight = (training_set.target == 0).astype(int), training_set.two_class_weight()
        weights = {} if np.all(weight == 1) else {"sample_weight": weight}
        accepted = inspect.signature(estimator.fit).parameters
        if weights and "sample_weight" not in accepted:
            # Drawing by weight teaches the same as the weights would.
            rng = np.random.default_rng(training_set.seed)
            rows = rng.choice(len(weight), len(weight), p=weight / weight.sum())
            estimator.fit(matrix(training_set.candidates, self.features)[rows], target[rows])
        else:
            estimator.fit(matrix(training_set.candidates, self.features), target, **weights)
        return self._stored(estimator)

    def _stored(self, estimator: Any) -> Table:
        """Without a pickle. It is read back at once, so that a fault shows before further fits."""
        import skops.io

        held = {}
        try:
            if holds_tensors(estimator):
                estimator, held = without_tensors(estimator), {"has_tensors": np.array(True)}
            state = {"skops": np.frombuffer(skops.io.dumps(estimator), np.uint8)} | held
            self._load(state)
        except UserError:
            raise
        except Exception as error:  # whatever the parts of a user's object raise
            raise UserError(
                f"{self.path} holds something that cannot be stored ({error}). After `fit`, keep "
                "only numbers, arrays, estimators and PyTorch's layers in it."
            ) from error
        return state

    def _seed(self, estimator: Any, seed: int) -> None:
        """Seed the estimator, those inside it, and the global generators that any may draw on."""
        if hasattr(estimator, "random_state") and "random_state" not in self.options:
            estimator.random_state = seed
        parameters = estimator.get_params() if hasattr(estimator, "set_params") else {}
        for name, value in parameters.items():
            if name.endswith("__random_state") and value is None:
                estimator.set_params(**{name: seeds.integer(seed, name, bits=31)})
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            torch.manual_seed(seed)

    def score(self, state: Table, candidates: Awkward) -> Array:
        estimator, features = self._load(state), matrix(candidates, self.features)
        if not hasattr(estimator, "predict_proba"):
            return np.asarray(estimator.decision_function(features))
        logits = np.log(np.maximum(estimator.predict_proba(features), _FLOOR))
        return np.asarray(logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits)

    def _load(self, state: Table) -> Any:
        """Trust the types of the package that the study names, and scikit-learn's own."""
        import skops.io

        self.build()
        data = state["skops"].tobytes()
        packages = (self.path.partition(".")[0], "sklearn", "numpy", "scipy", "collections")
        types = skops.io.get_untrusted_types(data=data)
        allowed = ("builtins.bytearray", *(f"{package}." for package in packages))
        allowed += _OF_TORCH * ("has_tensors" in state)
        if foreign := [name for name in types if not name.startswith(allowed)]:
            raise UserError(f"{self.path} stores objects from other packages: {', '.join(foreign)}")
        loaded = skops.io.loads(data, trusted=types)
        return with_tensors(loaded) if "has_tensors" in state else loaded

    def seconds_per_million(self, classes: int) -> float:
        return 3000.0


def _numbered(option: Any) -> Any:
    """A study's keys are all text, but those of a `class_weight` must be numbers."""
    if not isinstance(option, dict):
        return option
    return {int(key) if str(key).isdecimal() else key: value for key, value in option.items()}


def _check_options(estimator: Any) -> None:
    """scikit-learn checks its options as a fit begins, before it finds that there are no data."""
    try:
        estimator.fit(np.empty((0, 1)), np.empty(0))
    except ValueError as error:
        if isinstance(error, TypeError):  # Only the error for an option is both.
            raise
