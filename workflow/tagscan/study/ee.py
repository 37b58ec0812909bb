"""The studies at electron-positron colliders."""

import math
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from tagscan.detect.ee.settings import BFactoryDetector, LepDetector
from tagscan.errors import suggest
from tagscan.evaluate.settings import Evaluation
from tagscan.fields import KeyFault, Number, keys_under
from tagscan.generate.ee.settings import Annihilation, Upsilon
from tagscan.generate.settings import Role
from tagscan.generate.sources import with_checked_lines
from tagscan.reconstruct.ee.settings import (
    MIN_TRACK_PT,
    NEIGHBOUR_SHARE,
    EeOrder,
    HemispherePipeline,
    Hemispheres,
    MesonPipeline,
    MuonPipeline,
    Muons,
    RestOfEvent,
)
from tagscan.study.schema import Classes, Study

_LEP2 = {
    "energy": 189,
    "min_momentum": 1,
    "events_per_shard": 50_000,
    "candidates_per_event": 0.055,
}
_AT_THE_Z = {"b": 0.2158, "c": 0.1722, "light": 0.6120}
_Mixture = dict[str, Annotated[Number, Field(gt=0)]]


class _EeStudy(Study):
    source: Annihilation | Upsilon

    def completed(self) -> Self:
        source = self.source
        with keys_under("source"):
            source = with_checked_lines(source, source.decay_long_lived, reserved=source.reserved)
        return self.model_copy(update={"source": source})


class _LepStudy(_EeStudy):
    margin: ClassVar[float]
    """Particles this far under a cut on momentum, as a share of it, must still be stored."""

    source: Annihilation = Annihilation()
    detector: LepDetector = LepDetector()
    mixture: _Mixture

    @property
    def energy(self) -> float:
        return self.source.energy

    def per_shard(self, name: str) -> int:
        return math.floor(self.source.events_per_shard * self.source.candidates_per_event)

    def _classes(self, signal: str) -> Classes:
        """As in the LEP paper, the backgrounds count alike in training."""
        for name in self.mixture.keys() - self.traits.labels.keys():
            raise KeyFault(f"mixture.{name}", f"unknown key. {suggest(name, self.traits.labels)}")
        for name in self.traits.labels.keys() - self.mixture.keys():
            raise KeyFault(f"mixture.{name}", "is required: give a share for every class")
        others = [name for name in reversed(self.traits.labels) if name != signal]
        mixture = {name: share / sum(self.mixture.values()) for name, share in self.mixture.items()}
        return Classes(signal, dict.fromkeys(others, 1 / len(others)), mixture)

    def _require_stored(self, key: str, cut: float) -> None:
        if self.source.min_momentum > (needed := cut * (1 - self.margin)):
            cause = (
                f"{key} needs particles down to {needed:.3g} GeV, and only harder ones are stored"
            )
            raise KeyFault("source.min_momentum", cause)


class HemisphereStudy(_LepStudy):
    margin = 0.3

    channel: Literal["hemispheres"] = "hemispheres"
    reconstruction: Hemispheres = Hemispheres()
    signal: Literal["c", "b"] = "c"
    mixture: _Mixture = _AT_THE_Z

    @property
    def classes(self) -> Classes:
        return self._classes(self.signal)

    @property
    def idle(self) -> dict[str, str]:
        parts = ("detector.ionisation", "detector.muon_system")
        return super().idle | dict.fromkeys(parts, "no feature identifies particles")

    def completed(self) -> Self:
        study = super().completed()
        if study.source.pythia:
            from tagscan.generate.checks import adds_a_process

            if adds_a_process(study.source.pythia):
                cause = "another process would have no flavour as its label"
                raise KeyFault("source.pythia", cause)
        return study

    def recipe(self, role: Role, everything: bool = False) -> EeOrder:
        pipeline = HemispherePipeline(
            seed=self.seed,
            energy=self.energy,
            detector=self.detector,
            reconstruction=self.reconstruction,
            tokens=everything or self.takes_tokens,
        )
        return EeOrder(pipeline=pipeline)

    @model_validator(mode="after")
    def _mixture_holds(self) -> Self:
        if abs(self.energy - 91.2) > 3 and self.mixture == _AT_THE_Z:
            raise KeyFault("mixture", f"holds at the Z. Give the shares at {self.energy:g} GeV.")
        return self

    @model_validator(mode="after")
    def _inside_the_envelope(self) -> Self:
        self._require_stored("the thrust", MIN_TRACK_PT)
        self._require_stored("detector.photons.min_energy", self.detector.photons.min_energy)
        for key, cuts in self.reconstruction.selections.items():
            self._require_stored(f"reconstruction.{key}.min_pt", cuts.min_pt)
        return self


class _Lep2(Annihilation):
    @model_validator(mode="before")
    @classmethod
    def _own_defaults(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return given | {key: value for key, value in _LEP2.items() if given.get(key) is None}


class MuonStudy(_LepStudy):
    margin = 1 - NEIGHBOUR_SHARE

    channel: Literal["muons"] = "muons"
    source: _Lep2 = _Lep2()
    reconstruction: Muons = Muons()
    mixture: _Mixture = {"muon": 0.5, "fake": 0.5}  # noqa: RUF012

    @property
    def classes(self) -> Classes:
        return self._classes("muon")

    @property
    def idle(self) -> dict[str, str]:
        keys = (
            "photons",
            "neutral_hadrons",
            "beam_spot",
            "tails",
            "resolution.d0",
            "resolution.z0",
        )
        return super().idle | {f"detector.{key}": "no feature depends on it" for key in keys}

    @property
    def mixed_shards(self) -> bool:
        return True

    def recipe(self, role: Role, everything: bool = False) -> EeOrder:
        settings = {"detector": self.detector, "reconstruction": self.reconstruction}
        return EeOrder(pipeline=MuonPipeline.model_validate(settings | {"seed": self.seed}))

    @model_validator(mode="after")
    def _inside_the_envelope(self) -> Self:
        self._require_stored("reconstruction.min_momentum", self.reconstruction.min_momentum)
        if self.source.min_momentum > self.detector.muon_system.energy_loss:
            cause = "particles that are not stored could cross detector.muon_system.energy_loss"
            raise KeyFault("source.min_momentum", cause)
        return self


class MesonStudy(_EeStudy):
    channel: Literal["b_mesons"] = "b_mesons"
    source: Upsilon = Upsilon()
    detector: BFactoryDetector = BFactoryDetector()
    reconstruction: RestOfEvent = RestOfEvent()

    @property
    def classes(self) -> Classes:
        return Classes("B0", {"B0bar": 1.0})

    @property
    def energy(self) -> float:
        return self.source.energy

    def per_shard(self, name: str) -> int:
        return self.source.events_per_shard

    def recipe(self, role: Role, everything: bool = False) -> EeOrder:
        pipeline = MesonPipeline(
            seed=self.seed,
            source=self.source,
            detector=self.detector,
            reconstruction=self.reconstruction,
        )
        return EeOrder(pipeline=pipeline)

    @model_validator(mode="after")
    def _no_working_points(self) -> Self:
        for key, value in self.evaluation:
            if key != "resamples" and value != getattr(Evaluation(), key):
                raise KeyFault(f"evaluation.{key}", "the effective efficiency has no threshold")
        return self
