"""A study: the settings that all channels have, and the checks that span their stages."""

import re
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from tagscan.detect.settings import Detector
from tagscan.errors import suggest
from tagscan.evaluate.settings import NOMINAL, Evaluation, Verdicts
from tagscan.fields import (
    Distinct,
    Fraction,
    Integer,
    KeyFault,
    Number,
    Settings,
    Several,
    Text,
    keys_under,
)
from tagscan.generate.settings import MAX_SHARDS, ROLES, Role
from tagscan.reconstruct.channels import CHANNELS, Channel
from tagscan.reconstruct.ee.settings import EeOrder
from tagscan.reconstruct.settings import ReconstructOrder
from tagscan.train.settings import TWO_STAGE, Cascade
from tagscan.train.taggers import KINDS, AnyTagger
from tagscan.train.taggers.base import Replicas, Training

TAGGER_NAME = r"[A-Za-z][A-Za-z0-9_]*"
SCAN_NAME = r"[a-z][a-z0-9]*"
SYSTEMATICS = "systematics"
MEAN_RATIOS = "mean_ratios"
NOMINAL_REPLICAS = 5
MIN_JETS = 10
MAX_TRAINING_JETS = 10**8
_TRAINING_CONTRASTS: tuple[tuple[Training, Training], ...] = (
    ("cascade", "single"),
    ("cascade", "pooled"),
    ("gated", "pooled"),
    ("pooled", "single"),
)

_Counts = dict[str, Annotated[Integer, Field(ge=0, le=10**9)]]


class Sizes(Settings):
    """The candidates of each class."""

    A: _Counts
    C: _Counts
    validation: _Counts
    test: _Counts

    def __getitem__(self, role: Role) -> dict[str, int]:
        return dict(getattr(self, role))


@dataclass(frozen=True)
class Classes:
    signal: str
    shares: dict[str, float]  # of the backgrounds in training, the main one first
    mixture: dict[str, float] = field(default_factory=dict)  # of all, that purity assumes

    @property
    def backgrounds(self) -> dict[str, str]:
        """By the name that metrics call them."""
        return {"charm" if name == "c" else name: name for name in self.shares}


class Scan(Settings):
    """Each value gives one number to each of the settings."""

    setting: Distinct[str]
    values: Annotated[Distinct[Several[Number]], Field(max_length=100)]
    retrain: bool = True
    label: Text = ""

    @model_validator(mode="after")
    def _a_number_a_setting(self) -> Self:
        if any(len(value) != len(self.setting) for value in self.values):
            raise KeyFault("values", f"each needs {len(self.setting)} number(s), one a setting")
        return self


class Published(Settings):
    """A number from the literature, shown beside ours."""

    point: str
    tagger: str
    training: str
    metric: str
    at: Fraction
    value: Number
    error: Annotated[Number, Field(ge=0)]

    @property
    def measure(self) -> tuple[str, str, str, str, float]:
        return self.point, self.tagger, self.training, self.metric, self.at


def _for_all_classes(role: str, given: Any, channel: Channel) -> Any:
    if not isinstance(given, dict):
        return given if given is None else dict.fromkeys(channel.labels, given)
    for name in given.keys() - channel.labels.keys():
        raise KeyFault(f"sizes.{role}.{name}", f"unknown key. {suggest(name, channel.labels)}")
    return {name: given.get(name) or 0 for name in channel.labels}


def _in_channel(name: str, given: Any, channel: Channel) -> Any:
    """`bdt` and `bdt_wide` need not say that they are of the kind `bdt`."""
    if not isinstance(given, dict):
        return given
    kind = str(given.get("kind") or name.partition("_")[0])
    if kind not in KINDS:
        return given
    stated = {key: value for key, value in given.items() if value is not None}
    with keys_under(f"taggers.{name}"):
        return given | {"kind": kind} | KINDS[kind].inputs_in(channel, stated)


class Study(Settings):
    """Each channel's study adds its `source`, `reconstruction` and whatever else it needs."""

    title: Text = ""
    seed: Annotated[Integer, Field(ge=0, le=2**63)] = 1
    channel: str
    detector: Detector = Detector()
    sizes: Sizes
    taggers: Annotated[dict[str, AnyTagger], Field(min_length=1)]
    trainings: Distinct[Training] = ("single", "cascade", "gated", "pooled")
    cascade: Cascade = Cascade(keep=(0.9,))
    replicas: Replicas | None = None
    reweight: bool = False
    negative_weights: Literal["drop", "absolute"] = "drop"
    scans: dict[str, Scan] = {}  # noqa: RUF012
    grids: dict[str, tuple[str, str]] = {}  # noqa: RUF012
    evaluation: Evaluation = Evaluation()
    verdicts: Verdicts = Verdicts()
    published: tuple[Published, ...] = ()

    @property
    @abstractmethod
    def classes(self) -> Classes: ...

    @property
    @abstractmethod
    def energy(self) -> float:
        """Of the collisions, in GeV."""

    @abstractmethod
    def completed(self) -> Self:
        """The study with its source checked by Pythia, and with what its event files say."""

    @property
    def idle(self) -> dict[str, str]:
        """The settings that change none of this study's numbers, each with the reason."""
        detector = self.detector
        staged = {name for name in self.taggers if TWO_STAGE & set(self.trainings_of(name))}
        cases = [
            (not self.takes_tokens, "no tagger takes tokens", ["reconstruction.token_tracks"]),
            (not detector.tails.fraction, "detector.tails.fraction is 0", ["detector.tails.scale"]),
            (detector.tails.scale == 1, "detector.tails.scale is 1", ["detector.tails.fraction"]),
            (
                not detector.fakes.rate,
                "detector.fakes.rate is 0",
                ["detector.fakes.d0", "detector.fakes.z0"],
            ),
            (
                not detector.material,
                "the detector has no material",
                ["reconstruction.vertex.material_window"],
            ),
            (not staged, "no tagger has a cascade or gated training", ["cascade"]),
            (not any(map(self.uses_c, self.taggers)), "all trainings are single", ["sizes.C"]),
            (
                True,
                "it only refuses a cascade cut",
                ["cascade.min_jets"] * (len(self.cascade.cuts) == 1),
            ),
            (
                True,
                "it has no second stage",
                [f"taggers.{n}.hidden_stage2" for n in self.taggers.keys() - staged],
            ),
            (True, "it only adds errors", [f"taggers.{name}.replicas" for name in self.taggers]),
        ]
        return {path: reason for holds, reason, paths in cases if holds for path in paths}

    @property
    def loosest_working_point(self) -> float:
        return max(self.evaluation.working_points) * (self.traits.metric != "effective_efficiency")

    @property
    def mixed_shards(self) -> bool:
        """Whether each shard holds all classes."""
        return False

    @abstractmethod
    def recipe(self, role: Role, everything: bool = False) -> ReconstructOrder | EeOrder:
        """How a sample is reconstructed: with what the taggers need, or with everything."""

    @abstractmethod
    def per_shard(self, name: str) -> int:
        """The candidates of this class that one shard can be counted on for."""

    @property
    def traits(self) -> Channel:
        return CHANNELS[self.channel]

    @property
    def labels(self) -> dict[str, int]:
        """Of the classes in use."""
        used = (self.classes.signal, *self.classes.shares)
        return {name: label for name, label in self.traits.labels.items() if name in used}

    @property
    def metrics(self) -> dict[str, str]:
        """The names of the metrics, each with its words; the main one first."""
        if (metric := self.traits.metric) != "rejection":
            return {metric: metric.replace("_", " ")}
        return {f"{n}_rejection": f"{n}-jet rejection" for n in self.classes.backgrounds}

    @property
    def takes_tokens(self) -> bool:
        return any("tokens" in tagger.lists for tagger in self.taggers.values())

    def trainings_of(self, tagger: str) -> tuple[Training, ...]:
        return self.taggers[tagger].trainings or self.trainings

    def uses_c(self, tagger: str) -> bool:
        """Whether this tagger learns from sample C."""
        return self.trainings_of(tagger) != ("single",) or bool(self.taggers[tagger].select)

    def replicas_of(self, tagger: str, at_nominal: bool = True) -> int:
        """How often a tagger's training is repeated, at nominal or at any other point."""
        settings = self.taggers[tagger]
        if not settings.learns or not (at_nominal or self.replicas):
            return 0
        given = (settings.replicas, self.replicas, NOMINAL_REPLICAS)
        return next(count for count in given if count is not None)

    @property
    def contrasts(self) -> list[tuple[tuple[str, Training], tuple[str, Training]]]:
        """The methods to compare, as (tagger, training): trainings first, and then taggers."""
        combined = [name for name, tagger in self.taggers.items() if tagger.kind != "variable"]
        pairs = [((name, a), (name, b)) for name in combined for a, b in _TRAINING_CONTRASTS]
        for name in (name for name in combined or self.taggers if name != self.reference):
            plain: dict[Training, None] = dict.fromkeys((self.trainings_of(name)[0], "pooled"))
            pairs += [((name, training), (self.reference, training)) for training in plain]
        return [pair for pair in pairs if all(t in self.trainings_of(name) for name, t in pair)]

    @property
    def reference(self) -> str:
        """The tagger that the others are compared with."""
        default = "bdt" if "bdt" in self.taggers else next(iter(self.taggers))
        return self.verdicts.reference or default

    @model_validator(mode="before")
    @classmethod
    def _shorthands(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        channel, given = CHANNELS[cls.model_fields["channel"].default], dict(given)
        for key, expand in (("sizes", _for_all_classes), ("taggers", _in_channel)):
            if isinstance(section := given.get(key), dict):
                given[key] = {k: expand(str(k), value, channel) for k, value in section.items()}
        return given

    @model_validator(mode="after")
    def _names(self) -> Self:
        for section, pattern in (
            ("taggers", TAGGER_NAME),
            ("scans", SCAN_NAME),
            ("grids", SCAN_NAME),
        ):
            names = list(getattr(self, section))
            for name in names:
                if not re.fullmatch(pattern, name) or len(name) > 40:
                    raise KeyFault(
                        f"{section}.{name}",
                        f"a name must match {pattern}, in up to 40 characters, since files are "
                        "named after it. Free text goes in `label`.",
                    )
                if sum(other.lower() == name.lower() for other in names) > 1:
                    raise KeyFault(f"{section}.{name}", "differs from another only in case")
        for section, taken in (("scans", set()), ("grids", set(self.scans))):
            for name in set(getattr(self, section)) & (taken | {NOMINAL, SYSTEMATICS}):
                raise KeyFault(f"{section}.{name}", "another table has this name")
        for name, pair in self.grids.items():
            for scan in set(pair) - set(self.scans):
                raise KeyFault(f"grids.{name}", f"no scan '{scan}'. {suggest(scan, self.scans)}")
            if set(self.scans[pair[0]].setting) & set(self.scans[pair[1]].setting):
                raise KeyFault(f"grids.{name}", "its two scans change the same setting")
        if self.reference not in self.taggers:
            advice = suggest(self.reference, self.taggers)
            raise KeyFault("verdicts.reference", f"no such tagger. {advice}")
        return self

    @model_validator(mode="after")
    def _samples(self) -> Self:
        noun = self.traits.noun
        for name in self.labels:
            if (per_shard := self.per_shard(name)) < 1:
                raise KeyFault("source", f"a shard would hold no {name} {noun}")
            for role in ROLES:
                count, limit = self.sizes[role][name], MAX_SHARDS * per_shard
                limit = limit if role == "test" else min(limit, MAX_TRAINING_JETS)
                if not MIN_JETS <= count <= limit:
                    cause = f"has {count} {name} {noun}s; allowed: {MIN_JETS} to {limit}"
                    raise KeyFault(f"sizes.{role}", cause)
        a, c = (
            sum(counts[name] for name in self.labels) for counts in (self.sizes.A, self.sizes.C)
        )
        for name, tagger in self.taggers.items():
            trainings = set(self.trainings_of(name))
            largest = a + c if "pooled" in trainings else max(a, c * bool(TWO_STAGE & trainings))
            with keys_under(f"taggers.{name}"):
                tagger.check_sizes(a + c if trainings == {"pooled"} else a, largest)
        return self

    @model_validator(mode="after")
    def _cascade_cut(self) -> Self:
        if not any(TWO_STAGE & set(self.trainings_of(name)) for name in self.taggers):
            return self
        loosest, keep = self.loosest_working_point, min(self.cascade.keep or [1])
        if keep <= loosest:
            raise KeyFault(
                "cascade.keep",
                f"{keep} must lie above every working point, and the loosest is {loosest}: "
                "stage 2 cannot rank jets that it never saw",
            )
        for flavour in self.labels:
            if (most := int(self.sizes.C[flavour] * keep)) < self.cascade.min_jets:
                raise KeyFault(
                    "sizes.C",
                    f"the cascade cut leaves at most {most} {flavour} {self.traits.noun}s, too few "
                    f"for stage 2 (cascade.min_jets is {self.cascade.min_jets})",
                )
        return self
