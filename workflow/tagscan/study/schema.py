"""A study: its settings, and the checks that span their stages."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    WrapValidator,
    model_serializer,
    model_validator,
)

from tagscan.channels import CHANNELS, AnyChannel
from tagscan.channels.base import Channel
from tagscan.data.samples import ALL, MAX_SHARDS, MIN_JETS, ROLES, Role, Sample, ShardId
from tagscan.data.traits import TRUTH, Classes, Traits
from tagscan.detector.settings import Detector
from tagscan.errors import suggest
from tagscan.evaluate.settings import NOMINAL, Evaluation, Verdicts
from tagscan.features.own import Feature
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
    require_known,
    with_defaults,
)
from tagscan.modelling import generator
from tagscan.modelling.settings import Modelling
from tagscan.pipeline import Pipeline
from tagscan.sources import AnySource
from tagscan.sources.base import PROTONS, Source
from tagscan.sources.pileup import Pool
from tagscan.study.figures import Figures
from tagscan.study.inputs import Inputs
from tagscan.study.scans import Scan
from tagscan.study.shorthands import sizes_in, source_in, tagger_in
from tagscan.taggers import AnyTagger
from tagscan.taggers.base import Replicas, Training
from tagscan.train.settings import TWO_STAGE, Cascade

TAGGER_NAME = r"[A-Za-z][A-Za-z0-9_]*"
SCAN_NAME = r"[a-z][a-z0-9]*"
SYSTEMATICS = "systematics"
MEAN_RATIOS = "mean_ratios"
NOMINAL_REPLICAS = 5
MAX_TRAINING_JETS = 10**8
_TRAINING_CONTRASTS: tuple[tuple[Training, Training], ...] = (
    ("cascade", "single"),
    ("cascade", "pooled"),
    ("gated", "pooled"),
    ("pooled", "single"),
)

_Count = Annotated[Integer, Field(ge=0, le=10**9)]
_OR_ALL = WrapValidator(lambda given, number: ALL if str(given).lower() == ALL else number(given))
_Counts = dict[str, Annotated[_Count, _OR_ALL, PlainSerializer(lambda count: count)]]


class Sizes(Settings):
    """The candidates of each class, or `all`."""

    A: _Counts
    C: _Counts
    validation: _Counts
    test: _Counts

    def __getitem__(self, role: Role) -> dict[str, int | Literal["all"]]:
        return dict(getattr(self, role))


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
        """What it is a value of."""
        return self.point, self.tagger, self.training, self.metric, self.at


class Study(Settings):
    """In files and dumps, `channel` is a name, and its settings stand beside the others."""

    title: Text = ""
    notes: Annotated[Several[str], Field(max_length=20)] = ()
    seed: Annotated[Integer, Field(ge=0, le=2**63)] = 1
    channel: AnyChannel
    source: AnySource
    pileup_pool: Pool = Pool()
    modelling: Modelling = Modelling()
    detector: Detector
    sizes: Sizes
    features: dict[str, Feature] = {}
    taggers: Annotated[dict[str, AnyTagger], Field(min_length=1)]
    trainings: Distinct[Training] = ("single", "cascade", "gated", "pooled")
    cascade: Cascade = Cascade(keep=(0.9,))
    replicas: Replicas | None = None
    reweight: bool = False
    negative_weights: Literal["drop", "absolute"] = "drop"
    scans: dict[str, Scan] = {}
    grids: dict[str, tuple[str, str]] = {}
    evaluation: Evaluation = Evaluation()
    verdicts: Verdicts = Verdicts()
    figures: Figures = Figures()
    published: tuple[Published, ...] = ()

    @property
    def traits(self) -> Traits:
        """What its channel's candidates are."""
        return _with_own(self.channel.traits, self.features)

    @property
    def classes(self) -> Classes:
        """Its signal and backgrounds."""
        return self.channel.classes

    @property
    def pipeline(self) -> Pipeline:
        """All of it that decides the candidates, and nothing else."""
        channel, source = self.channel, self.source.for_classes(self.labels)
        later = {
            key: type(channel).model_fields[key].default for key in channel.after_reconstruction
        }
        return Pipeline(
            seed=self.seed,
            source=source,
            pileup=self.pileup_pool.source(source) if self.detector.pileup.present else None,
            detector=self.detector.with_only(channel.parts_in(self.detector)),
            channel=channel.model_copy(update=later),
        )

    def counts(self, role: Role) -> dict[str, int]:
        """A sample's candidates of each class. For `all` of some event files, it is an estimate."""
        sizes = {name: self.sizes[role][name] for name in self.labels}
        return {
            name: self.source.available(role, name) or 0 if size == ALL else size
            for name, size in sizes.items()
        }

    def shards(self, role: Role) -> list[ShardId]:
        """The shards that hold a sample."""
        return self.source.shards(role, self.counts(role))

    def sample(self, role: Role) -> Sample:
        """One of its four samples."""
        return Sample(
            role=role,
            shards=tuple(shard.name for shard in self.shards(role)),
            jets={self.labels[name]: count for name, count in self.counts(role).items()},
            whole=tuple(k for name, k in self.labels.items() if self.sizes[role][name] == ALL),
            names={label: name for name, label in self.labels.items()},
            noun=self.traits.noun,
        )

    def completed(self) -> Self:
        """The study with its sources checked by Pythia, and with what its event files say."""
        with keys_under("source"):
            self.source.with_decays()
            source, pool = self.source.completed().counted(self.seed), self.pileup_pool
        if source.has_events:
            with keys_under("pileup_pool"):
                pool = pool.model_copy(update={"pythia": pool.source(source).completed().pythia})
        features = {}
        for name, feature in self.features.items():
            offered = self.channel.offered(source)
            with keys_under(f"features.{name}"):
                features[name] = feature.completed(offered, partial(self._readable, source))
        study = self.model_copy(
            update={"source": source, "pileup_pool": pool, "features": features}
        )
        study.check_steps()
        study.check_sizes()
        taken = Inputs.of(study.taggers.values()).from_source(study)
        with keys_under("source"):
            source = source.with_remarks_on(taken.features, taken.lists)
        return study.model_copy(update={"source": source})

    def _readable(self, source: Source, field: str) -> bool:
        """A word in a feature's code may by chance be a table's column of text, or of lists."""
        try:
            self.channel.check_inputs(source, {field} - self.traits.tokens.keys(), {})
        except KeyFault:
            return False
        return True

    def check_steps(self) -> None:
        """Raise a KeyFault unless its source, detector and channel fit together."""
        if self.detector.pileup.present and (beams := self.source.collisions.ids) != PROTONS:
            raise KeyFault(
                "detector.pileup", f"is of protons, but the source has the beams {beams}"
            )
        self.channel.check(self.source, self.detector)
        lists = Inputs.of(self.taggers.values()).from_source(self).lists  # All are tested together.
        for name, tagger in self.taggers.items():
            inputs = Inputs.of([tagger]).from_source(self)
            with keys_under(f"taggers.{name}"):
                self.channel.check_inputs(self.source, inputs.features, lists)
        with keys_under("modelling"):
            generator.check(self.modelling, self.source)

    @property
    def idle(self) -> dict[str, str]:
        """The settings that change none of this study's numbers, each with the reason."""
        detector, channel = self.detector, self.channel
        staged = {name for name in self.taggers if TWO_STAGE & set(self.trainings_of(name))}
        cases = [
            (
                "tokens" not in self.inputs,
                "no tagger takes tokens",
                ["reconstruction.token_tracks"],
            ),
            (
                True,
                "the channel does not use it",
                [
                    f"detector.{part}"
                    for part in detector.parts
                    if part not in self.pipeline.detector.parts
                ],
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
        found = {path: reason for holds, reason, paths in cases if holds for path in paths}
        return detector.idle | found | channel.idle(detector, self.inputs)

    @property
    def loosest_working_point(self) -> float:
        """The highest signal efficiency that is measured, or 0 without thresholds."""
        return max(self.evaluation.working_points) * (self.traits.metric != "effective_efficiency")

    @property
    def labels(self) -> dict[str, int]:
        """The labels of the classes in use."""
        used = (self.classes.signal, *self.classes.shares)
        return {name: label for name, label in self.traits.labels.items() if name in used}

    @property
    def metrics(self) -> dict[str, str]:
        """The names of the metrics, each with its words; the main one first."""
        if (metric := self.traits.metric) != "rejection":
            return {metric: metric.replace("_", " ")}
        return {
            f"{n}_rejection": f"{n}-{self.traits.noun} rejection" for n in self.classes.backgrounds
        }

    @property
    def inputs(self) -> set[str]:
        """The features and lists that any tagger takes."""
        return {name for own in self.taggers.values() for name in (*own.features, *own.lists)}

    def trainings_of(self, tagger: str) -> tuple[Training, ...]:
        """A tagger's own trainings, or else the study's; of those one, for a finished tagger."""
        plain = tuple(training for training in self.trainings if training not in TWO_STAGE)
        usual = plain[:1] if plain and self.is_finished(tagger) else self.trainings
        return self.taggers[tagger].trainings or usual

    def is_finished(self, tagger: str) -> bool:
        """Whether it is a user's trained tagger: an ONNX model, or a column of their table."""
        kind = self.taggers[tagger].kind
        return kind == "onnx" or (kind == "variable" and not self.source.has_events)

    @property
    def combined_taggers(self) -> list[str]:
        """Those that are more than one of our variables."""
        return [
            n for n, own in self.taggers.items() if own.kind != "variable" or self.is_finished(n)
        ]

    def uses_c(self, tagger: str) -> bool:
        """Whether this tagger learns from sample C."""
        return self.trainings_of(tagger) != ("single",) or bool(self.taggers[tagger].select)

    def replicas_of(self, tagger: str) -> int:
        """How often a tagger's training is repeated, at a point that has replicas."""
        settings = self.taggers[tagger]
        if not settings.learns:
            return 0
        given = (settings.replicas, self.replicas, NOMINAL_REPLICAS)
        return next(count for count in given if count is not None)

    def whole_replicas_of(self, tagger: str) -> int:
        """Likewise, if the replicas repeat all of the training, as comparing methods needs."""
        return 0 if self.taggers[tagger].shares_start else self.replicas_of(tagger)

    @property
    def contrasts(self) -> list[tuple[tuple[str, Training], tuple[str, Training]]]:
        """The methods to compare, as (tagger, training): trainings first, and then taggers."""
        combined = self.combined_taggers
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
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict) or isinstance(given.get("channel"), Channel):
            return given
        channel = CHANNELS[kind := str(given.get("channel") or "jets")]
        own = channel.model_fields.keys() - {"kind"}
        require_known(given, [*cls.model_fields, *sorted(own)])
        given, traits = channel.prepared(given)
        traits = _with_own(traits, _own_features(given.get("features"), channel, traits))
        found = {key: value for key, value in given.items() if key not in own and value is not None}
        if isinstance(sizes := given.get("sizes"), str | int):
            found["sizes"] = dict.fromkeys(ROLES, sizes)
        found["channel"] = {key: given[key] for key in own & given.keys()} | {"kind": kind}
        with keys_under("source"):
            found["source"] = source_in(channel.source_defaults, given.get("source"))
        defaults: dict[str, Any] = {part: {} for part in channel.parts} | channel.detector_defaults
        found["detector"] = with_defaults(given.get("detector"), defaults)
        for key, expand in (("sizes", sizes_in), ("taggers", tagger_in)):
            if isinstance(section := found.get(key), dict):
                found[key] = {k: expand(traits, str(k), v) for k, v in section.items()}
        return found

    @model_serializer(mode="wrap")
    def _as_in_files(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        dump: dict[str, Any] = serialise(self)
        own = dump.get("channel", {})
        return dump | ({"channel": own.pop("kind"), **own} if own else {})

    @model_validator(mode="after")
    def _thresholds_apply(self) -> Self:
        for key, value in self.evaluation if not self.loosest_working_point else ():
            if key != "resamples" and value != getattr(Evaluation(), key):
                raise KeyFault(f"evaluation.{key}", "the effective efficiency has no threshold")
        return self

    @model_validator(mode="after")
    def _warm_starts(self) -> Self:
        for name, tagger in self.taggers.items():
            if tagger.stages() and TWO_STAGE & set(self.trainings_of(name)):
                cause = "is for single and pooled training. Give the tagger `trainings: pooled`."
                raise KeyFault(f"taggers.{name}.warm_start", cause)
        return self

    @model_validator(mode="after")
    def _pairs(self) -> Self:
        for name, pair in self.evaluation.pairs.items():
            key = f"evaluation.pairs.{name}"
            if not re.fullmatch(TAGGER_NAME, name) or len(name) > 40:
                raise KeyFault(key, f"a name must match {TAGGER_NAME}, in up to 40 characters")
            if name in (*self.classes.backgrounds, "effective") or name.startswith("fixed_cut"):
                raise KeyFault(key, "another metric is named after this; take one like b_vs_c")
            for part, own in (("signal", [pair.signal]), ("background", pair.background)):
                for missing in (one for one in own if one not in self.labels):
                    advice = suggest(missing, self.labels)
                    raise KeyFault(f"{key}.{part}", f"the study has no class '{missing}'. {advice}")
        return self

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
    def _sizes_fit(self) -> Self:
        self.check_sizes()
        return self

    def check_sizes(self) -> None:
        """Raise a KeyFault unless the source can fill the samples, and they suit the trainings."""
        self._check_samples()
        self._check_cascade_cut()

    def _check_samples(self) -> None:
        noun, counts = self.traits.noun, {role: self.counts(role) for role in ROLES}
        self.source.require_enough(counts)
        for name in self.labels:
            with keys_under("source"):
                per_shard = self.source.per_shard(name)
            if per_shard < 1:
                raise KeyFault("source", f"a shard would hold no {name} {noun}")
            for role in ROLES:
                if self.sizes[role][name] == ALL and self.source.available(role, name) is None:
                    cause = "`all` is for a table or event files; this source can generate any size"
                    raise KeyFault(f"sizes.{role}", cause)
                count, limit = counts[role][name], MAX_SHARDS * per_shard
                limit = limit if role == "test" else min(limit, MAX_TRAINING_JETS)
                if not MIN_JETS <= count <= limit:
                    cause = f"has {count} {name} {noun}s; allowed: {MIN_JETS} to {limit}"
                    raise KeyFault(f"sizes.{role}", cause)
        a, c = (sum(counts[role].values()) for role in ROLES[:2])
        for name, tagger in self.taggers.items():
            trainings = set(self.trainings_of(name))
            largest = a + c if "pooled" in trainings else max(a, c * bool(TWO_STAGE & trainings))
            with keys_under(f"taggers.{name}"):
                tagger.check_sizes(a + c if trainings == {"pooled"} else a, largest)

    def _check_cascade_cut(self) -> None:
        if not any(TWO_STAGE & set(self.trainings_of(name)) for name in self.taggers):
            return
        loosest, keep = self.loosest_working_point, min(self.cascade.keep or [1])
        if keep <= loosest:
            raise KeyFault(
                "cascade.keep",
                f"{keep} must lie above every working point, and the loosest is {loosest}: "
                "stage 2 cannot rank jets that it never saw",
            )
        for flavour in self.labels:
            if (most := int(self.counts("C")[flavour] * keep)) < self.cascade.min_jets:
                raise KeyFault(
                    "sizes.C",
                    f"the cascade cut leaves at most {most} {flavour} {self.traits.noun}s, too few "
                    f"for stage 2 (cascade.min_jets is {self.cascade.min_jets})",
                )


def _own_features(given: Any, channel: type[Channel], traits: Traits) -> list[str]:
    """The names of a user's features. A table's traits hold whatever its taggers name."""
    names = list(map(str, given)) if isinstance(given, dict) else []
    taken = {*TRUTH, *traits.tokens, "selected", "pt", "eta", "tracks", *traits.feature_sets}
    taken.update(traits.features if isinstance(channel.traits, Traits) else ())
    for name in names:
        if not re.fullmatch(TAGGER_NAME, name):
            raise KeyFault(f"features.{name}", f"a name must match {TAGGER_NAME}")
        if name in taken:
            raise KeyFault(f"features.{name}", "the candidates have a field of this name already")
    return names


def _with_own(traits: Traits, features: Iterable[str]) -> Traits:
    own = tuple(features)
    return replace(traits, feature_sets=traits.feature_sets | {"own": own}) if own else traits
