"""Hemispheres of quark pairs from electrons and positrons."""

from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from tagscan.arrays import Awkward
from tagscan.channels.base import AT_LEPTON_COLLIDERS, EXPORT, Mixture, Work
from tagscan.channels.further_tokens import ConeChannel, ConeTraits
from tagscan.data.traits import Classes, Plot
from tagscan.data.truth import FLAVOURS, Origin
from tagscan.detector.settings import Detector
from tagscan.features.selections import (
    CAUSES,
    CHAIN,
    TOKEN_COLUMNS,
    VERTEX_COLUMNS,
    TracksAndVertices,
)
from tagscan.fields import Fraction, Integer, KeyFault, Number, Probability, Settings
from tagscan.sources.base import Source

SHAPES = (
    *("thrust", "fox_wolfram_2", "fox_wolfram_3", "fox_wolfram_4"),
    *("largest_eigenvalue", "smallest_eigenvalue", "hemisphere_mass"),
    *("jet_energy", "jet_mass", "jet_broadening", "n_tracks", "n_clusters", "charged_fraction"),
    *("leading_track_fraction", "second_track_fraction", "leading_tracks_mass", "slow_pion_pt"),
)
LIFETIME = (
    *("max_d0_significance", "second_d0_significance", "third_d0_significance"),
    *("max_z0_significance", "n_displaced"),
    *("decay_length", "sv_significance", "sv_mass", "sv_fraction", "sv_tracks"),
)
_AT_THE_Z = {"b": 0.2158, "c": 0.1722, "light": 0.6120}


class Preselection(Settings):
    min_tracks: Annotated[Integer, Field(ge=2, le=100)] = 7
    min_energy: Probability = 0.5  # as a share of the collision's
    max_cos_thrust: Fraction = 0.8


class Selection(TracksAndVertices):
    min_track_pt: ClassVar[float] = 0.15  # GeV, to count in shapes and jets

    events: Preselection = Preselection()
    y_cut: Annotated[Number, Field(ge=1e-4, le=0.3)] = 0.02


class Hemispheres(ConeChannel):
    """An event gives up to two candidates, on either side of its thrust axis."""

    traits = ConeTraits(
        noun="hemisphere",
        labels=FLAVOURS,
        metric="purity",
        feature_sets={
            "all": (*SHAPES, *LIFETIME),
            "shapes": SHAPES,
            "lifetime": LIFETIME,
            "chain": CHAIN,
        },
        own_token=SHAPES,
        tokens={
            "tokens": tuple(c for c in TOKEN_COLUMNS if c not in ("electron", "muon")),
            "vertices": VERTEX_COLUMNS,
        },
        causes={name: codes for name, codes in CAUSES.items() if name != "pile-up"},
        plots={
            "decay_length": Plot({"decay_length": "Decay length (mm)"}, None, "decay_length", 0.03)
        },
    )
    source_defaults = {"kind": "annihilation", "min_momentum": 0.05, "beams": (11, -11)}
    detector_defaults = AT_LEPTON_COLLIDERS
    parts = ("photons", "neutral_hadrons")
    revision = 2
    after_reconstruction = ("signal", "mixture")

    kind: str = "hemispheres"
    reconstruction: Selection = Selection()
    signal: Literal["c", "b"] = "c"
    mixture: Mixture = _AT_THE_Z

    @property
    def classes(self) -> Classes:
        return self._in_mixture(self.signal, self.mixture, c="charm")

    def selection_label(self, source: Source) -> str:
        cuts = self.reconstruction.events
        return f"≥ {cuts.min_tracks} tracks, thrust |cos θ| < {cuts.max_cos_thrust:g}"

    def seen_through(self, inputs: Collection[str]) -> object:
        return self.reconstruction.seen_through(inputs)

    def extras(self, inputs: Collection[str]) -> set[str]:
        return {"tokens" for name in inputs if name in self.traits.tokens}

    def candidates(self, work: Work) -> Iterator[Mapping[str, Awkward]]:
        import awkward as ak

        from tagscan.features.hemispheres import hemisphere_features

        simulation, energy = work.simulation, work.source.collisions.energy
        measured = simulation.measure(work.events)
        found, jets = hemisphere_features(
            measured, simulation.detector, self.reconstruction, energy
        )
        found |= self._tokens(jets) if {"tokens", EXPORT} & {*work.extras} else {}
        label = np.full(
            len(measured), FLAVOURS.get(flavour := work.events.attrs["shard"].flavour, 0)
        )
        if flavour not in FLAVOURS:  # A file's event goes by its heaviest hadron.
            origin = work.events.particles.origin
            for name, heavy in (("c", Origin.CHARM), ("b", Origin.BOTTOM)):
                label[np.asarray(ak.any(origin == heavy.value, axis=1))] = FLAVOURS[name]
        kept = (*self.traits.features, "pt", "eta", "phi", "event", "cause", *self.traits.tokens)
        yield {name: found[name] for name in kept if name in found} | {
            "label": label[found["event"]]
        }

    def idle(self, detector: Detector, inputs: Collection[str]) -> dict[str, str]:
        keys = ("detector.leptons", "detector.jet_resolution")
        return dict.fromkeys(keys, "no feature depends on it") | self._idle_parts(detector, inputs)

    def check(self, source: Source, detector: Detector) -> None:
        cuts = self.reconstruction
        cuts.check(detector)
        self._require_below_cuts(
            source, detector, {"the thrust": cuts.min_track_pt, **cuts.min_pts}
        )
        if abs((energy := source.collisions.energy) - 91.2) > 3 and self.mixture == _AT_THE_Z:
            raise KeyFault("mixture", f"holds at the Z. Give the shares at {energy:g} GeV.")
        if source.flavours and source.pythia:
            from tagscan.generate.checks import adds_a_process

            if adds_a_process(source.pythia):
                raise KeyFault(
                    "source.pythia", "another process would have no flavour as its label"
                )
