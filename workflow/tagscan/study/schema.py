"""A study: every stage's settings, and the checks that span stages."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from tagscan.detect.settings import Detector
from tagscan.errors import suggest
from tagscan.evaluate.settings import NOMINAL, Evaluation, Verdicts
from tagscan.fields import Distinct, Integer, KeyFault, Number, Probability, Settings, Several, Text
from tagscan.generate.settings import (
    MAX_SHARDS,
    ROLES,
    Counts,
    Flavour,
    Labelling,
    Pool,
    Role,
    Source,
)
from tagscan.reconstruct.settings import Reconstruction
from tagscan.train.settings import TWO_STAGE, Cascade
from tagscan.train.taggers import KINDS, AnyTagger
from tagscan.train.taggers.adaboost import AdaBoost
from tagscan.train.taggers.base import Training

TAGGER_NAME = r"[A-Za-z][A-Za-z0-9_]*"
SCAN_NAME = r"[a-z][a-z0-9]*"
SYSTEMATICS = "systematics"
MIN_JETS = 10
MAX_TRAINING_JETS = 10**8
_WIDTHS = 5  # A stored envelope must exceed a cut by this many widths of the smearing.


class Sizes(Settings):
    A: Counts
    C: Counts
    validation: Counts
    test: Counts

    def __getitem__(self, role: Role) -> Counts:
        counts: Counts = getattr(self, role)
        return counts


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
    at: Number
    value: Number
    error: Number


def _kind_from_name(given: Any) -> Any:
    """`bdt` and `bdt_wide` need not say that they are of the kind `bdt`."""
    if not isinstance(given, dict):
        return given
    named = {}
    for name, tagger in given.items():
        kind = str(name).partition("_")[0]
        implied = isinstance(tagger, dict) and kind in KINDS and not tagger.get("kind")
        named[name] = tagger | {"kind": kind} if implied else tagger
    return named


class Study(Settings):
    title: Text = ""
    seed: Annotated[Integer, Field(ge=0, le=2**63)] = 1
    source: Source = Source()
    pileup_pool: Pool = Pool()
    detector: Detector = Detector()
    reconstruction: Reconstruction = Reconstruction()
    label: Labelling = "hadron"
    flavours: Distinct[Flavour] = ("b", "light")
    sizes: Sizes
    taggers: Annotated[dict[str, AnyTagger], BeforeValidator(_kind_from_name), Field(min_length=1)]
    trainings: Distinct[Training] = ("single", "cascade", "gated", "pooled")
    cascade: Cascade = Cascade(keep=(0.9,))
    replicas: Annotated[Integer, Field(ge=0, le=100)] = 0
    charm_fraction: Probability = 0.2
    reweight: bool = False
    negative_weights: Literal["drop", "absolute"] = "drop"
    scans: dict[str, Scan] = {}  # noqa: RUF012
    grids: dict[str, tuple[str, str]] = {}  # noqa: RUF012
    evaluation: Evaluation = Evaluation()
    verdicts: Verdicts = Verdicts()
    published: tuple[Published, ...] = ()

    def trainings_of(self, tagger: str) -> tuple[Training, ...]:
        return self.taggers[tagger].trainings or self.trainings

    @property
    def reference(self) -> str:
        """The tagger that the others are compared with."""
        default = "bdt" if "bdt" in self.taggers else next(iter(self.taggers))
        return self.verdicts.reference or default

    @property
    def backgrounds(self) -> dict[str, Flavour]:
        """The background flavours, by the name that metrics call them."""
        return {"light": "light", "charm": "c"} if "c" in self.flavours else {"light": "light"}

    @property
    def events(self) -> Source:
        """The source, less a card's quota of charm jets if the study has no use for them."""
        quota = self.source.jets_per_shard
        if self.source.card and "c" not in self.flavours:
            quota = quota.model_copy(update={"c": 0})
        return self.source.model_copy(update={"jets_per_shard": quota})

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
        if not {"b", "light"} <= set(self.flavours):
            raise KeyFault("flavours", "must be [b, light] or [b, c, light]")
        if self.label == "parton" and not self.source.is_higgs:
            raise KeyFault("label", "only Higgs samples have a parton label: use hadron")
        if self.replicas == 1:
            raise KeyFault("replicas", "a spread needs at least 2, and is rough under 5")
        for flavour in self.flavours:
            per_shard = self.source.jets_per_shard[flavour]
            if per_shard < 100:
                raise KeyFault("source.jets_per_shard", f"needs at least 100 {flavour} jets")
            for role in ROLES:
                jets = self.sizes[role][flavour]
                limit = MAX_SHARDS * per_shard if role == "test" else MAX_TRAINING_JETS
                limit = min(limit, MAX_SHARDS * per_shard)
                if not MIN_JETS <= jets <= limit:
                    raise KeyFault(
                        f"sizes.{role}",
                        f"has {jets} {flavour} jets; allowed: {MIN_JETS} to {limit}",
                    )
        return self

    @model_validator(mode="after")
    def _cuts_apply(self) -> Self:
        generated, selected = self.source.jets, self.reconstruction.jets
        if 0 < selected.min_pt < generated.min_pt:
            cause = f"only jets above source.jets.min_pt, {generated.min_pt:g}, are generated"
            raise KeyFault("reconstruction.jets.min_pt", cause)
        jets = sum(self.sizes.A[flavour] for flavour in self.flavours)
        for name, tagger in self.taggers.items():
            if isinstance(tagger, AdaBoost) and jets < 2 * tagger.min_leaf:
                cause = f"{tagger.min_leaf} allows no split of sample A's {jets} jets"
                raise KeyFault(f"taggers.{name}.min_leaf", cause)
        return self

    @model_validator(mode="after")
    def _cascade_cut(self) -> Self:
        if not any(TWO_STAGE & set(self.trainings_of(name)) for name in self.taggers):
            return self
        loosest, keep = max(self.evaluation.working_points), min(self.cascade.keep or [1])
        if keep <= loosest:
            raise KeyFault(
                "cascade.keep",
                f"{keep} must lie above every working point, and the loosest is {loosest}: "
                "stage 2 cannot rank jets that it never saw",
            )
        for flavour in self.flavours:
            if (most := int(self.sizes.C[flavour] * keep)) < self.cascade.min_jets:
                raise KeyFault(
                    "sizes.C",
                    f"the cascade cut leaves at most {most} {flavour} jets, too few for stage 2 "
                    f"(cascade.min_jets is {self.cascade.min_jets})",
                )
        return self

    @model_validator(mode="after")
    def _inside_the_envelope(self) -> Self:
        """Particles outside `source.keep` are not stored, so no cut may let them through."""
        keep, tracks, detector = self.source.keep, self.reconstruction.tracks, self.detector
        if detector.material and not keep.photons:
            raise KeyFault("source.keep.photons", "the detector has material, so they are needed")
        margin = _WIDTHS * detector.worst_width("inverse_pt", tracks.min_pt)
        if (lowest := 1 / (1 / tracks.min_pt + margin)) < keep.min_pt:
            raise KeyFault(
                "reconstruction.tracks.min_pt",
                f"with this detector, particles down to {lowest:.3g} GeV could pass it, but only "
                f"those above {keep.min_pt} are stored. Lower source.keep.min_pt.",
            )
        reach = self.source.jets.max_eta + tracks.cone + _WIDTHS * detector.jet_resolution.axis
        if detector.primary_vertex.fitted:
            reach = detector.max_eta or keep.max_eta
        if (reach := min(reach, detector.max_eta or reach)) > keep.max_eta:
            raise KeyFault(
                "source.keep.max_eta",
                f"tracks out to |eta| = {reach:.3g} are used, but only those within "
                f"{keep.max_eta} are stored. Raise it, or narrow the jets or their cone.",
            )
        return self
