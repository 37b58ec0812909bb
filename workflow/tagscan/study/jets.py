"""The study of jets in proton collisions."""

from typing import Literal, Self, cast

from pydantic import field_validator, model_validator

from tagscan.fields import Distinct, KeyFault, Probability, keys_under
from tagscan.generate.settings import PROTONS, Flavour, Labelling, Pool, Role, Source
from tagscan.generate.sources import common_beams, completed, with_checked_lines
from tagscan.reconstruct.settings import FURTHER, Pipeline, Reconstruction, ReconstructOrder
from tagscan.study.schema import Classes, Study

_WIDTHS = 5  # A stored envelope must exceed a cut by this many widths of the smearing.


class JetStudy(Study):
    channel: Literal["jets"] = "jets"
    source: Source = Source()
    pileup_pool: Pool = Pool()
    reconstruction: Reconstruction = Reconstruction()
    label: Labelling = "hadron"
    flavours: Distinct[Flavour] = ("b", "light")
    charm_fraction: Probability = 0.2

    @property
    def classes(self) -> Classes:
        if "c" in self.flavours:
            return Classes("b", {"light": 1 - self.charm_fraction, "c": self.charm_fraction})
        return Classes("b", {"light": 1.0})

    @property
    def energy(self) -> float:
        return self.source.energy

    @property
    def mixed_shards(self) -> bool:
        return not self.source.is_higgs

    def completed(self) -> Self:
        with keys_under("source"):
            source, beams = completed(self.source)
            found = common_beams(beams)
        with keys_under("pileup_pool"):
            pool = with_checked_lines(self.pileup_pool, source.decay_long_lived)
        if found:
            taken = {"beams": found.ids, "energy": float(f"{found.energy:.6g}")}
            source = source.model_copy(update=taken)
        return self.model_validate(dict(self) | {"source": source, "pileup_pool": pool})

    @property
    def idle(self) -> dict[str, str]:
        idle, detector = super().idle, self.detector
        features = {name for tagger in self.taggers.values() for name in tagger.features}
        if "c" not in self.flavours:
            idle["charm_fraction"] = "`flavours` has no c"
        if not (detector.pileup.present or detector.primary_vertex.fitted):
            idle["detector.beam_spot"] = "there is neither pile-up nor a fitted vertex"
        if not (self.takes_tokens or any(name.startswith("lepton_") for name in features)):
            idle["detector.leptons"] = "no tagger uses leptons"
        return idle

    def recipe(self, role: Role, everything: bool = False) -> ReconstructOrder:
        features = {name for tagger in self.taggers.values() for name in tagger.features}
        pipeline = Pipeline(
            seed=self.seed,
            source=self.events,
            pileup_pool=self.pileup_pool if self.detector.pileup.present else None,
            detector=self.detector,
            reconstruction=self.reconstruction,
            further_features=everything or bool(features & set(FURTHER)),
            all_track_columns=everything,
            tokens=self.takes_tokens,
        )
        flavours = tuple(cast(Flavour, name) for name in self.labels)
        return ReconstructOrder(pipeline=pipeline, role=role, label=self.label, flavours=flavours)

    def per_shard(self, name: str) -> int:
        if (jets := self.source.jets_per_shard[name]) < 100:
            raise KeyFault("source.jets_per_shard", f"needs at least 100 {name} jets")
        return jets

    @property
    def events(self) -> Source:
        """The source, less a card's quota of charm jets if the study has no use for them."""
        quota = self.source.jets_per_shard
        if self.source.card and "c" not in self.flavours:
            quota = quota.model_copy(update={"c": 0})
        return self.source.model_copy(update={"jets_per_shard": quota})

    @field_validator("flavours")
    @classmethod
    def _b_and_light(cls, flavours: tuple[Flavour, ...]) -> tuple[Flavour, ...]:
        if not {"b", "light"} <= set(flavours):
            raise ValueError("must be [b, light] or [b, c, light]")
        return flavours

    @model_validator(mode="after")
    def _fits_the_source(self) -> Self:
        if self.label == "parton" and not self.source.is_higgs:
            raise KeyFault("label", "only Higgs samples have a parton label: use hadron")
        if self.detector.pileup.present and self.source.beams != PROTONS:
            cause = f"is of protons, but the files have the beams {self.source.beams}"
            raise KeyFault("detector.pileup", cause)
        generated, selected = self.source.jets, self.reconstruction.jets
        if 0 < selected.min_pt < generated.min_pt:
            cause = f"only jets above source.jets.min_pt, {generated.min_pt:g}, are generated"
            raise KeyFault("reconstruction.jets.min_pt", cause)
        return self

    @model_validator(mode="after")
    def _inside_the_envelope(self) -> Self:
        """Particles outside `source.keep` are not stored, so no cut may let them through."""
        keep, detector = self.source.keep, self.detector
        if detector.material and not keep.photons:
            raise KeyFault("source.keep.photons", "the detector has material, so they are needed")
        for key, tracks in self.reconstruction.selections.items():
            margin = _WIDTHS * detector.worst_width("inverse_pt", tracks.min_pt)
            if (lowest := 1 / (1 / tracks.min_pt + margin)) < keep.min_pt:
                raise KeyFault(
                    f"reconstruction.{key}.min_pt",
                    f"with this detector, particles down to {lowest:.3g} GeV could pass it, but "
                    f"only those above {keep.min_pt} are stored. Lower source.keep.min_pt.",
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
