"""Any classifier with scikit-learn's interface, named by its import path."""

import hashlib
import importlib
import inspect
import random
import re
import sys
from contextlib import suppress
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from tagscan import seeds
from tagscan.arrays import Array, Table
from tagscan.errors import UserError, suggest
from tagscan.fields import KeyFault
from tagscan.reconstruct.candidates import Candidates
from tagscan.train.taggers.base import Lesson, Tagger

_FLOOR = 1e-12  # Forests give probabilities of exactly 0.


class Estimator(Tagger):
    libraries = ("scikit-learn", "skops")

    kind: Literal["estimator"] = "estimator"
    path: str
    options: dict[str, Any] = {}  # noqa: RUF012

    @model_validator(mode="after")
    def _has_a_module(self) -> Self:
        if not re.fullmatch(r"\w+(\.\w+)+", self.path):
            raise KeyFault("path", "expected the form sklearn.ensemble.RandomForestClassifier")
        return self

    def build(self) -> Any:
        """The unfitted estimator. Modules in the working folder are found too."""
        module, _, name = self.path.rpartition(".")
        if "" not in sys.path:
            sys.path.append("")
        try:
            kind = getattr(importlib.import_module(module), name)
        except Exception as error:  # whatever the user's module raises
            raise KeyFault("path", f"cannot import {self.path}: {error}") from error
        try:
            estimator = kind(**self.options)
            if hasattr(estimator, "_parameter_constraints"):
                estimator._validate_params()  # scikit-learn would wait until the fit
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
        module = self.path.rpartition(".")[0]
        package = sys.modules[module.partition(".")[0]]
        origin = Path(next(iter(getattr(package, "__path__", [package.__file__]))))
        version = getattr(package, "__version__", None)
        if version and origin.parent.name in ("site-packages", "dist-packages"):
            return str(version)
        finder = ModuleFinder([str(origin.parent)] if "-packages" not in origin.parent.name else [])
        files = set(origin.rglob("*.py")) if origin.is_dir() else {origin}
        for file in sorted(files):
            with suppress(ImportError, SyntaxError):
                finder.load_file(str(file))
        files |= {Path(m.__file__) for m in finder.modules.values() if m.__file__}  # type: ignore[attr-defined]
        texts = sorted(file.read_bytes() for file in files)
        return hashlib.sha256(b"".join(texts)).hexdigest()

    def fit(self, lesson: Lesson) -> Table:
        import skops.io

        estimator = self.build()
        self._seed(estimator, lesson.seed)
        if lesson.classes > 2 and hasattr(estimator, "predict_proba"):
            target, weight = lesson.target, lesson.weight
        else:
            target, weight = (lesson.target == 0).astype(int), lesson.two_class_weight()
        weights = {} if np.all(weight == 1) else {"sample_weight": weight}
        accepted = inspect.signature(estimator.fit).parameters
        if weights and "sample_weight" not in accepted:
            # Drawing by weight teaches the same as the weights would.
            rng = np.random.default_rng(lesson.seed)
            rows = rng.choice(len(weight), len(weight), p=weight / weight.sum())
            estimator.fit(lesson.candidates.matrix(self.features)[rows], target[rows])
        else:
            estimator.fit(lesson.candidates.matrix(self.features), target, **weights)
        return {"skops": np.frombuffer(skops.io.dumps(estimator), np.uint8)}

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

    def score(self, state: Table, candidates: Candidates) -> Array:
        estimator, features = self._load(state), candidates.matrix(self.features)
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
        if foreign := [name for name in types if not name.startswith(allowed)]:
            raise UserError(f"{self.path} stores objects from other packages: {', '.join(foreign)}")
        return skops.io.loads(data, trusted=types)

    def seconds_per_million(self, classes: int) -> float:
        return 3000.0
