"""What every tagger has: settings, `fit` and `score`. Its fitted state is plain arrays."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from tagscan.arrays import Array, Awkward, Table
from tagscan.data.traits import Traits
from tagscan.errors import suggest
from tagscan.fields import Distinct, Integer, KeyFault, Settings, Text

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

    candidates: Awkward
    merit: Callable[[Array], float]  # of scores for these candidates; the higher, the better
    as_trained: Callable[[], "TrainingSet"]  # the same, cut and weighted as the training set is


@dataclass(frozen=True)
class TrainingSet:
    """What one fit learns from."""

    candidates: Awkward  # only the tagger's inputs
    target: Array  # the class's number; 0 is the signal
    weight: Array
    shares: tuple[float, ...]  # of the background classes in the discriminant
    seed: int
    validation: Validation | None = None
    checkpoint: Path | None = None  # a file that outlives a killed job
    start: Table | None = None  # a fitted state to go on from
    auxiliary: Awkward = None  # truth, as further targets of a tagger that asks for some

    @property
    def classes(self) -> int:
        """The number of classes."""
        return 1 + len(self.shares)

    def rows(self, chosen: Array) -> "TrainingSet":
        """The same with only these candidates."""
        names = ("candidates", "target", "weight", *["auxiliary"] * (self.auxiliary is not None))
        return replace(self, **{name: getattr(self, name)[chosen] for name in names})

    def two_class_weight(self) -> Array:
        """Weights under which signal against all the rest estimates the discriminant."""
        return np.asarray(self.weight * np.array([1.0, *self.shares])[self.target])

    def two_classes(self) -> "TrainingSet":
        """The same as signal against all the rest."""
        target = np.minimum(self.target, 1)
        return replace(self, target=target, weight=self.two_class_weight(), shares=(1.0,))


class Tagger(Settings):
    """A new one needs `fit` and `score`."""

    libraries: ClassVar[tuple[str, ...]] = ()
    """Distributions whose version decides the numbers."""
    longest_job: ClassVar[float] = math.inf
    """In seconds. A fit that resumes from checkpoints need not fit in one job."""
    library_megabytes: ClassVar[float] = 400
    score_name: ClassVar[str] = "log-odds"
    chooses: ClassVar[bool] = False
    """Whether its fit asks for the validation sample's merit, and so for the working points."""

    kind: str
    label: Text = ""
    features: Distinct[str]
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
    def lists(self) -> Mapping[str, Sequence[str]]:
        """The lists that `fit` and `score` take, with their columns."""
        return {}

    def inputs(self, candidates: Awkward) -> Awkward:
        """All that `fit` and `score` get to see of the candidates."""
        seen = candidates[list(self.features)]
        for name, columns in self.lists.items():
            seen[name] = candidates[name][list(columns)]
        return seen

    def auxiliary(self, candidates: Awkward) -> Awkward:
        """Any truth that its fit learns to predict beside the class."""
        return None

    @property
    def learns(self) -> bool:
        """Whether other training jets or another seed would give other scores."""
        return True

    @property
    def cores(self) -> int:
        """The cores that one fit uses."""
        return 1

    @property
    def gpus(self) -> int:
        """The GPUs that one fit could use."""
        return 0

    @classmethod
    def inputs_in(cls, traits: Traits, given: dict[str, Any]) -> dict[str, Any]:
        """The settings that depend on the traits, from what a study gives."""
        names = given.get("features", next(iter(traits.feature_sets)))
        return {"features": known_names("features", names, traits.features, traits.feature_sets)}

    def check_sizes(self, smallest: int, largest: int) -> None:
        """Raise a KeyFault if it cannot be fitted on samples of these sizes."""

    def require_libraries(self) -> None:
        """Raise a UserError if an optional one is missing."""

    @abstractmethod
    def fit(self, training_set: TrainingSet) -> Table:
        """The fitted state, as arrays by name."""

    @abstractmethod
    def score(self, state: Table, candidates: Awkward) -> Array:
        """One score a candidate, high for signal; or one row, of a logit for each class."""

    def stages(self) -> tuple["Tagger", "Tagger"] | None:
        """With a warm start, the settings of the fit from nothing and of the one that follows."""
        return None

    @property
    def shares_start(self) -> bool:
        """Whether its replicas repeat only the further training of a warm start."""
        return False

    def for_stage2(self) -> "Tagger":
        """The settings for the cascade's second fit."""
        return self

    def seconds_per_million(self, classes: int) -> float:
        """The time that one fit takes on a million candidates, to size its job."""
        return 1.0

    def scoring_seconds_per_million(self) -> float:
        """The time that scoring a million candidates takes."""
        return self.seconds_per_million(2) / 12

    def kilobytes_per_jet(self) -> float:
        """The memory that a training job takes for each candidate that it reads."""
        return 0.15 + 0.025 * len(self.features)

    def fingerprint(self) -> str:
        """Whatever else, outside tagscan and `libraries`, decides the numbers."""
        return ""


def known_names(
    key: str, given: Any, known: Sequence[str], sets: Mapping[str, Sequence[str]]
) -> list[str]:
    """The names, with sets expanded. Truth is never among the known ones."""
    names = list(map(str, given if isinstance(given, list | tuple) else [given]))
    for name in names:
        if name not in sets and name not in known:
            raise KeyFault(key, f"unknown feature '{name}'. {suggest(name, [*sets, *known])}")
    return list(dict.fromkeys(found for name in names for found in sets.get(name, [name])))


def compress(features: Array) -> Array:
    """Draw in the tails, which span decades, before a smooth model sees them."""
    return np.asarray(np.arcsinh(features))


def fit_scaling(features: Array) -> Table:
    """The centre and spread of each column of [candidate, feature], once compressed."""
    compressed = compress(features)
    spread = compressed.std(axis=0, dtype="f8")
    centre = compressed.mean(axis=0, dtype="f8")
    return {"centre": centre.astype("f4"), "spread": np.where(spread > 0, spread, 1).astype("f4")}


def scaled(state: Table, features: Array) -> Array:
    """[candidate, feature], compressed and standardised."""
    return np.asarray((compress(features) - state["centre"]) / state["spread"])
