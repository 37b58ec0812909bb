"""What every tagger has: settings, `fit` and `score`. Its fitted state is plain arrays."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BeforeValidator

from tagscan.arrays import Array, Table
from tagscan.errors import suggest
from tagscan.fields import Distinct, Integer, Settings, Text
from tagscan.reconstruct.candidates import Candidates
from tagscan.reconstruct.settings import FEATURE_SETS

Training = Literal["single", "cascade", "gated", "pooled"]


@dataclass(frozen=True)
class Lesson:
    """What one fit learns from."""

    candidates: Candidates
    target: Array  # the class's number; 0 is the signal
    weight: Array
    shares: tuple[float, ...]  # of the background classes in the discriminant
    seed: int

    @property
    def classes(self) -> int:
        return 1 + len(self.shares)

    def rows(self, chosen: Array) -> "Lesson":
        target, weight = self.target[chosen], self.weight[chosen]
        return replace(self, candidates=self.candidates.rows(chosen), target=target, weight=weight)

    def two_class_weight(self) -> Array:
        """Weights under which signal against all the rest estimates the discriminant."""
        return np.asarray(self.weight * np.array([1.0, *self.shares])[self.target])


def _expand_sets(given: Any) -> Any:
    names = given if isinstance(given, list | tuple) else [given]
    for name in map(str, names):
        if name not in FEATURE_SETS and name not in FEATURE_SETS["wide"]:
            known = [*FEATURE_SETS, *FEATURE_SETS["wide"]]
            raise ValueError(f"unknown feature '{name}'. {suggest(name, known)}")
    return list(dict.fromkeys(f for name in names for f in FEATURE_SETS.get(name, [name])))


class Tagger(Settings):
    libraries: ClassVar[tuple[str, ...]] = ()
    """Distributions whose version decides the numbers."""
    score_name: ClassVar[str] = "log-odds"

    kind: str
    label: Text = ""
    features: Annotated[Distinct[str], BeforeValidator(_expand_sets)] = FEATURE_SETS["paper"]
    seed: Integer = 0
    trainings: Distinct[Training] | None = None
    scans: Literal["retrain", "frozen", "none"] = "retrain"

    @abstractmethod
    def fit(self, lesson: Lesson) -> Table: ...

    @abstractmethod
    def score(self, state: Table, candidates: Candidates) -> Array:
        """One score a candidate, high for signal; or one row, of a logit for each class."""

    def for_stage2(self) -> "Tagger":
        """The settings for the cascade's second fit."""
        return self

    def seconds_per_million(self) -> float:
        """The time that one fit takes on a million candidates, to size its job."""
        return 10.0

    def kilobytes_per_jet(self) -> float:
        """The memory that a training job takes for each candidate that it reads."""
        return 0.15 + 0.025 * len(self.features)

    def fingerprint(self) -> str:
        """Whatever else, outside tagscan and `libraries`, decides the numbers."""
        return ""


def compress(features: Array) -> Array:
    """Draw in the tails, which span decades, before a smooth model sees them."""
    return np.asarray(np.arcsinh(features))


def fit_scaling(features: Array) -> Table:
    compressed = compress(features)
    spread = compressed.std(axis=0, dtype="f8")
    centre = compressed.mean(axis=0, dtype="f8")
    return {"centre": centre.astype("f4"), "spread": np.where(spread > 0, spread, 1).astype("f4")}


def scaled(state: Table, features: Array) -> Array:
    return np.asarray((compress(features) - state["centre"]) / state["spread"])
