"""Jets, by the flavour of the hadrons in them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, field_validator

from tagscan.arrays import Array, Awkward, owners
from tagscan.channels.base import EXPORT, Work
from tagscan.channels.further_tokens import ConeChannel, ConeTraits
from tagscan.cost import Cost
from tagscan.data.samples import MIXED
from tagscan.data.traits import LIKELIHOODS, Classes, Plot
from tagscan.data.truth import FLAVOURS
from tagscan.detector.settings import Detector
from tagscan.features.selections import (
    CAUSES,
    CHAIN,
    TOKEN_COLUMNS,
    VERTEX_COLUMNS,
    TracksAndVertices,
)
from tagscan.fields import Distinct, KeyFault, Number, Positive, Probability, Settings
from tagscan.sources.base import Source

_WIDTHS = 5  # A stored envelope must exceed a cut by this many widths of the smearing.
_PLOTS = {
    "track_significances": Plot(
        {f"{n}0_significance": rf"Signed ${n}_0/\sigma_{{{n}_0}}$" for n in "dz"},
        "tracks",
        tail=0.005,
    ),
    "jet_weights": Plot({f"weight_{n}0": f"Jet weight from ${n}_0$" for n in "dz"}),
    "secondary_vertex": Plot(
        {
            "sv_significance": "Decay-length significance",
            "sv_mass": "Vertex mass (GeV)",
            "sv_fraction": "Momentum fraction",
        },
        where="sv_mass",
    ),
    "maximal_significances": Plot(
        {f"max_{n}0_significance": rf"Largest ${n}_0/\sigma_{{{n}_0}}$" for n in "dz"}
    ),
}
PAPER = tuple(name for plot in _PLOTS.values() if not plot.of for name in plot.axes)
FURTHER = (
    *("n_displaced", "second_d0_significance", "third_d0_significance", "second_z0_significance"),
    *("leading_track_fraction", "leading_track_d0_significance"),
    *("sv_pairs", "sv_tracks", "sv_distance", "sv_radius", "sv_delta_r"),
    *("lepton_pt_rel", "lepton_fraction", "lepton_d0_significance"),
    *CHAIN,
)
EXPORTED_TRACKS = (
    *("d0_significance", "z0_significance", "d0", "z0_sin_theta", "d0_error", "z0_error", "pt"),
    *("delta_eta", "delta_phi", "charge", "lepton", "in_vertex", "origin"),
    *("hits", "missing_inner_hits"),
)


class JetSelection(Settings):
    """Cuts on top of the source's, made after a sample's jets are counted."""

    min_pt: Annotated[Number, Field(ge=0)] = 0
    max_eta: Positive = 10


class Reconstruction(TracksAndVertices):
    jets: JetSelection = JetSelection()


class Jets(ConeChannel):
    """The candidates are the source's jets, with the tracks around them."""

    traits = ConeTraits(
        noun="jet",
        labels=FLAVOURS,
        metric="rejection",
        feature_sets={"paper": PAPER, "wide": (*PAPER, *FURTHER, "n_tracks", "pt", "eta")},
        own_token=("pt", "eta"),
        tokens={"tokens": TOKEN_COLUMNS, "vertices": VERTEX_COLUMNS},
        causes=CAUSES,
        plots=_PLOTS,
        figure_names={"features": "further_features"},
    )
    revision = 2
    after_reconstruction = ("charm_fraction",)

    kind: str = "jets"
    reconstruction: Reconstruction = Reconstruction()
    label: Literal["hadron", "parton"] = "hadron"
    flavours: Distinct[Literal["b", "c", "light"]] = ("b", "light")
    charm_fraction: Probability = 0.2

    @field_validator("flavours")
    @classmethod
    def _b_and_light(cls, flavours: tuple[str, ...]) -> tuple[str, ...]:
        if not {"b", "light"} <= set(flavours):
            raise ValueError("must be [b, light] or [b, c, light]")
        return flavours

    @property
    def classes(self) -> Classes:
        if "c" not in self.flavours:
            return Classes("b", {"light": 1.0})
        shares = {"light": 1 - self.charm_fraction, "c": self.charm_fraction}
        return Classes("b", shares, spelt={"c": "charm"})

    @property
    def labelling(self) -> str:
        return self.label

    def selection_label(self, source: Source) -> str:
        found, cuts = source.stored.jets, self.reconstruction.jets
        assert found is not None
        pt, eta = max(found.min_pt, cuts.min_pt), min(found.max_eta, cuts.max_eta)
        return f"R = {found.radius:g} jets, pT > {pt:g} GeV, |η| < {eta:g}"

    def seen_through(self, inputs: Collection[str]) -> object:
        return self.reconstruction.seen_through(inputs)

    def extras(self, inputs: Collection[str]) -> set[str]:
        needs = {"wide": FURTHER, "tokens": self.traits.tokens}
        return {extra for extra, names in needs.items() if {*names} & {*inputs}}

    def with_all_classes(self) -> Self:
        return self.model_copy(update={"label": "hadron", "flavours": tuple(FLAVOURS)})

    def candidates(self, work: Work) -> Iterator[Mapping[str, Awkward]]:
        from tagscan.data.candidates import stored_list
        from tagscan.data.lists import flat, lengths
        from tagscan.detector.measure import Region
        from tagscan.features import jets as features
        from tagscan.features.tracks import JetTracks

        cuts, jets, exported = self.reconstruction, work.events.jets, EXPORT in work.extras
        simulation, keep = work.simulation, work.source.stored.keep
        if "tokens" not in work.extras:
            simulation = replace(simulation, detector=simulation.detector.with_only(()))
        # A charged particle that the tracker skipped would pass for a neutral one.
        softest = keep.min_pt if keep and "neutrals" in self.further_tokens else np.inf
        region = Region(
            self._chosen(work, flat(jets.hadron), work.wanted[owners(lengths(jets))]),
            cone=cuts.loosest.cone,
            min_pt=min(cuts.loosest.min_pt, cuts.vertex.min_v0_pt, softest),
            max_d0=cuts.loosest.max_d0,
            max_z0_sin_theta=cuts.loosest.max_z0_sin_theta,
            max_v0_z0_sin_theta=cuts.vertex.max_v0_z0_sin_theta,
        )
        for measured in simulation.around_jets(work.events, region):
            found = JetTracks(measured, simulation.detector, cuts)
            jets, columns = found.jets, EXPORTED_TRACKS if exported else LIKELIHOODS.values()
            fields = {name: jets[name] for name in ("pt", "eta", "phi")}
            fields |= features.paper_features(jets)
            if exported or "wide" in work.extras:
                fields |= features.further_features(jets) | features.chain_features(jets)
            if "tokens" in work.extras:
                fields |= self._tokens(found)
            yield fields | {
                "tracks": stored_list({name: jets.tracks[name] for name in columns}),
                "label": self._labels(work, np.asarray(jets.hadron)),
                "event": jets.event,
                "cause": features.cause(jets),
                "selected": (jets.pt > cuts.jets.min_pt) & (abs(jets.eta) < cuts.jets.max_eta),
            }

    def _labels(self, work: Work, hadron: Array) -> Array:
        flavour = work.events.attrs["shard"].flavour
        by_parton = self.label == "parton" and flavour != MIXED
        return np.full_like(hadron, FLAVOURS[flavour]) if by_parton else hadron

    def _chosen(self, work: Work, hadron: Array, eligible: Array) -> Array:
        """Whether each jet counts: it is of a flavour in use, and within its shard's quota."""
        labels, chosen = self._labels(work, hadron), np.zeros(len(hadron), bool)
        quota = work.source.quota(work.events.attrs["shard"])
        for flavour in self.flavours:
            rows = np.flatnonzero(eligible & (labels == FLAVOURS[flavour]))
            chosen[rows[: quota.get(flavour, 0)] if quota else rows] = True
        return chosen

    def idle(self, detector: Detector, inputs: Collection[str]) -> dict[str, str]:
        idle = self._idle_parts(detector, inputs)
        if "c" not in self.flavours:
            idle["charm_fraction"] = "`flavours` has no c"
        if not (detector.pileup.present or detector.primary_vertex.fitted):
            idle["detector.beam_spot"] = "there is neither pile-up nor a fitted vertex"
        if not any(name.startswith(("tokens", "lepton_")) for name in inputs):
            idle["detector.leptons"] = "no tagger uses leptons"
        return idle

    def cost(self, source: Source, detector: Detector, sizes: Collection[int]) -> Cost:
        collisions = detector.pileup.mean + 100 * detector.pileup.luminosity
        each = (6e-5 if detector.primary_vertex.fitted else 1.4e-5) + 1e-6 * collisions
        each *= 2.4 if detector.layers else 1
        megabytes = 450 + max(sizes) * source.kilobytes_per_jet / 1000
        return Cost(0.3 + each * sum(sizes), megabytes, disk=6e-5 * sum(sizes))

    def check(self, source: Source, detector: Detector) -> None:
        generated, keep = source.stored.jets, source.stored.keep
        if not (generated and keep):
            raise KeyFault("source", "finds no jets, which this channel needs")
        self.reconstruction.check(detector)
        if self.label == "parton" and not source.flavours:
            raise KeyFault("label", "only Higgs samples have a parton label: use hadron")
        if 0 < self.reconstruction.jets.min_pt < generated.min_pt:
            cause = f"only jets above source.jets.min_pt, {generated.min_pt:g}, are generated"
            raise KeyFault("reconstruction.jets.min_pt", cause)
        # Particles outside `source.keep` are not stored, so no cut may let them through.
        calorimeters = sorted(detector.parts.keys() & {"photons", "neutral_hadrons"})
        if "neutrals" in self.further_tokens and not calorimeters:
            raise KeyFault("further_tokens", "neutrals need detector.photons or neutral_hadrons")
        for key in calorimeters if "neutrals" in self.further_tokens else ():
            if not getattr(keep, key):
                raise KeyFault(f"source.keep.{key}", f"must be true for detector.{key} to see them")
        if detector.has_material and not keep.photons:
            raise KeyFault("source.keep.photons", "the detector has material, so they are needed")
        for key, tracks in self.reconstruction.selections.items():
            if (lowest := detector.softest_passing(tracks.min_pt)) < keep.min_pt:
                raise KeyFault(
                    f"reconstruction.{key}.min_pt",
                    f"with this detector, particles down to {lowest:.3g} GeV could pass it, but "
                    f"only those above {keep.min_pt} are stored. Lower source.keep.min_pt.",
                )
            reach = generated.max_eta + tracks.cone + _WIDTHS * detector.jet_resolution.axis
            if detector.primary_vertex.fitted:
                reach = detector.max_eta or keep.max_eta
            if (reach := min(reach, detector.max_eta or reach)) > keep.max_eta:
                raise KeyFault(
                    "source.keep.max_eta",
                    f"tracks out to |eta| = {reach:.3g} are used, but only those within "
                    f"{keep.max_eta} are stored. Raise it, or narrow the jets or their cone.",
                )
