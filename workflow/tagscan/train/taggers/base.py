"""What every tagger has: settings, `fit` and `score`. Its fitted state is plain arrays."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from tagscan.arrays import Array, Table
from tagscan.errors import suggest
from tagscan.fields import Distinct, Integer, KeyFault, Settings, Text
from tagscan.reconstruct.candidates import Candidates
from tagscan.reconstruct.channels import Channel
from tagscan.reconstruct.settings import FEATURE_SETS

Training = Literal["single", "cascade", "gated", "pooled"]


def _not_one(replicas: int) -> int:
    if replicas == 1:
        raise ValueError("a spread needs at least 2, and is rough under 5")
    return replicas


MAX_REPLICAS = 100
Replicas = Annotated[Integer, Field(ge=0, le=MAX_REPLICAS), AfterValidator(_not_one)]


@dataclass(frozen=True)
class Validation:
    """For a fit that chooses among settings, or stops early."""

    candidates: Candidates
    merit: Callable[[Array], float]  # of scores for these candidates; the higher, the better
    lesson: Callable[[], "Lesson"]  # the same, cut and weighted as the lesson is


@dataclass(frozen=True)
class Lesson:
    """What one fit learns from."""

    candidates: Candidates
    target: Array  # the class's number; 0 is the signal
    weight: Array
    shares: tuple[float, ...]  # of the background classes in the discriminant
    seed: int
    validation: Validation | None = None
    checkpoint: Path | None = None  # a file that outlives a killed job

    @property
    def classes(self) -> int:
        return 1 + len(self.shares)

    def rows(self, chosen: Array) -> "Lesson":
        target, weight = self.target[chosen], self.weight[chosen]
        return replace(self, candidates=self.candidates.rows(chosen), target=target, weight=weight)

    def two_class_weight(self) -> Array:
        """Weights under which signal against all the rest estimates the discriminant."""
        return np.asarray(self.weight * np.array([1.0, *self.shares])[self.target])

    def two_classes(self) -> "Lesson":
        target = np.minimum(self.target, 1)
        return replace(self, target=target, weight=self.two_class_weight(), shares=(1.0,))


class Tagger(Settings):
    libraries: ClassVar[tuple[str, ...]] = ()
    """Distributions whose version decides the numbers."""
    has_kernels: ClassVar[bool] = False
    idle_imports: ClassVar[tuple[str, ...]] = ()
    """What its library would import if it could, and never use. A job hides them."""
    longest_job: ClassVar[float] = math.inf
    """In seconds. A fit that resumes from checkpoints need not fit in one job."""
    library_megabytes: ClassVar[float] = 400
    score_name: ClassVar[str] = "log-odds"
    chooses: ClassVar[bool] = False
    """Whether its fit asks for the validation sample's merit, and so for the working points."""

    kind: str
    label: Text = ""
    features: Distinct[str] = FEATURE_SETS["paper"]
    select: Annotated[Integer, Field(ge=1)] | None = None
    seed: Integer = 0
    trainings: Distinct[Training] | None = None
    scans: Literal["retrain", "frozen", "none"] = "retrain"
    replicas: Replicas | None = None

    @model_validator(mode="after")
    def _enough_to_select(self) -> Self:
        if self.select and self.select > len(self.features):
            raise KeyFault("select", f"it has only {len(self.features)} features")
        return self

    @property
    def lists(self) -> tuple[str, ...]:
        """Those of a candidate's lists that `fit` and `score` take."""
        return ()

    @property
    def learns(self) -> bool:
        """Whether other training jets or another seed would give other scores."""
        return True

    @property
    def cores(self) -> int:
        """That one fit uses."""
        return 1

    @property
    def gpus(self) -> int:
        """That one fit could use."""
        return 0

    @classmethod
    def inputs_in(cls, channel: Channel, given: dict[str, Any]) -> dict[str, Any]:
        """The settings that depend on the channel, from what a study gives."""
        names = given.get("features", next(iter(channel.feature_sets)))
        return {"features": known_names("features", names, channel.features, channel.feature_sets)}

    def check_sizes(self, smallest: int, largest: int) -> None:
        """Raise a KeyFault if it cannot be fitted on samples of these sizes."""

    def require_libraries(self) -> None:
        """Raise a UserError if an optional one is missing."""

    @abstractmethod
    def fit(self, lesson: Lesson) -> Table: ...

    @abstractmethod
    def score(self, state: Table, candidates: Candidates) -> Array:
        """One score a candidate, high for signal; or one row, of a logit for each class."""

    def for_stage2(self) -> "Tagger":
        """The settings for the cascade's second fit."""
        return self

    def seconds_per_million(self, classes: int) -> float:
        """The time that one fit takes on a million candidates, to size its job."""
        return 10.0

    def scoring_seconds_per_million(self) -> float:
        return self.seconds_per_million(2)

    def kilobytes_per_jet(self) -> float:
        """The memory that a training job takes for each candidate that it reads."""
        return 0.15 + 0.025 * len(self.features)

    def fingerprint(self) -> str:
        """Whatever else, outside tagscan and `libraries`, decides the numbers."""
        return ""


def known_names(
    key: str, given: Any, known: Sequence[str], sets: Mapping[str, Sequence[str]]
) -> list[str]:
    """With sets expanded. Truth is never among the known ones, so it reaches no tagger."""
    names = list(map(str, given if isinstance(given, list | tuple) else [given]))
    for name in names:
        if name not in sets and name not in known:
            raise KeyFault(key, f"unknown feature '{name}'. {suggest(name, [*sets, *known])}")
    return list(dict.fromkeys(found for name in names for found in sets.get(name, [name])))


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
