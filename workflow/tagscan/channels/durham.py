"""Exclusive Durham jets at a lepton collider, in all the flavours of a Higgs boson's decays."""

from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from tagscan.arrays import Array, Awkward
from tagscan.channels.base import AT_LEPTON_COLLIDERS, Channel, Work
from tagscan.channels.jets import FURTHER, PAPER
from tagscan.cost import Cost
from tagscan.data.traits import Classes, Plot, Traits
from tagscan.detector.settings import Detector
from tagscan.errors import UserError
from tagscan.features.selections import (
    CAUSES,
    IDENTIFICATION,
    MAX_NEUTRALS,
    TOKEN_COLUMNS,
    TOKEN_TRUTH,
    VERTEX_COLUMNS,
    TracksAndVertices,
)
from tagscan.fields import Distinct, Integer, KeyFault, with_defaults
from tagscan.sources.base import Source

LABELS = {"b": 5, "c": 4, "s": 3, "ud": 1, "g": 21, "tau": 15, "light": 0}
COMPOSITION = (
    *("jet_energy", "jet_mass", "cos_theta", "n_charged", "n_photons", "charged_fraction"),
    *("hadron_fraction", "leading_hadron_fraction", "girth", "dispersion", "jet_charge"),
)
STRANGENESS = (
    *("n_kaons", "kaon_fraction", "proton_fraction", "leading_kaon_fraction"),
    *("leading_track_kaon_id", "k_short_fraction", "lambda_fraction"),
    *("net_kaons", "opposite_kaon_fraction", "net_protons", "charge_like_kaons"),
)
_RELATIVE = ("e_fraction", "angle", "delta_theta", "delta_azimuth")
_OF_CONES = ("pt_fraction", "delta_eta", "delta_phi", "delta_r")
TRACK_COLUMNS = (
    *_RELATIVE,
    *(name for name in TOKEN_COLUMNS if name not in _OF_CONES),
    *IDENTIFICATION,
    *("relative_charge", "relative_kaon_id", "kaon_energy", "significance"),
)
_NO_CLASS = -1
_BY_DECAY = [
    1 if pdg == 2 else pdg if pdg and pdg in LABELS.values() else _NO_CLASS for pdg in range(23)
]
_CLASSES = {"decay": ("b", "c", "s", "ud", "g", "tau"), "hadron": ("b", "c", "light")}
_CUTS = {
    "tracks": {"min_pt": 0.3},
    "token_tracks": {"min_pt": 0.2, "max_d0": 1000, "max_z0_sin_theta": 1000},
    "vertex": {
        "primary_seed": "densest",
        "min_v0_pt": 0.15,
        "kaon_window": 0.01,
        "lambda_window": 0.004,
        "max_v0_z0_sin_theta": 1000,
    },
}
_EVENTS_AT_ONCE = 7000


class Clustering(TracksAndVertices):
    """A jet's tracks are its constituents, so no `cone` applies to them."""

    n_jets: Annotated[Integer, Field(ge=2, le=10)] = 2
    max_neutrals: Annotated[Integer, Field(ge=0, le=200)] = MAX_NEUTRALS

    @model_validator(mode="before")
    @classmethod
    def _own_defaults(cls, given: Any) -> Any:
        return with_defaults(given, _CUTS)


class Durham(Channel):
    """Each event gives `n_jets` candidates, clustered from its measured tracks and clusters."""

    traits = Traits(
        noun="jet",
        labels=LABELS,
        metric="rejection",
        feature_sets={
            "all": (*PAPER, *FURTHER, *COMPOSITION, *STRANGENESS),
            "lifetime": (*PAPER, *FURTHER),
            "composition": COMPOSITION,
            "strangeness": STRANGENESS,
        },
        own_token=COMPOSITION,
        tokens={
            "tokens": TRACK_COLUMNS,
            "neutrals": (*_RELATIVE, "is_photon"),
            "vertices": VERTEX_COLUMNS,
        },
        causes={name: codes for name, codes in CAUSES.items() if name != "pile-up"},
        plots={
            "strangeness": Plot(
                {"kaon_fraction": "Energy share of charged kaons", "n_charged": "Tracks in the jet"}
            )
        },
    )
    source_defaults = {"kind": "zh", "energy": 240, "min_momentum": 0.05, "beams": (11, -11)}
    detector_defaults = AT_LEPTON_COLLIDERS
    parts = ("photons", "neutral_hadrons", "cluster_counting", "timing")

    kind: str = "durham"
    reconstruction: Clustering = Clustering()
    label: Literal["decay", "hadron"] = "decay"
    flavours: Distinct[str] | None = None  # by default, all that the `label` knows

    @model_validator(mode="after")
    def _known_flavours(self) -> Self:
        known = _CLASSES[self.label]
        if self.flavours and not ({*self.flavours} <= {*known} and len(self.flavours) > 1):
            raise KeyFault("flavours", f"give two or more of {', '.join(known)}, the signal first")
        return self

    @property
    def classes(self) -> Classes:
        signal, *others = self.flavours or _CLASSES[self.label]
        others.sort(key=lambda name: name not in ("ud", "light"))  # the main background
        return Classes(signal, dict.fromkeys(others, 1 / len(others)), spelt={"c": "charm"})

    @property
    def labelling(self) -> str:
        return self.label

    def selection_label(self, source: Source) -> str:
        return f"{self.reconstruction.n_jets} Durham jets"

    def seen_through(self, inputs: Collection[str]) -> object:
        return self.reconstruction.seen_through(inputs)

    def with_all_classes(self) -> Self:
        return self.model_copy(update={"label": "hadron", "flavours": None})

    def candidates(self, work: Work) -> Iterator[Mapping[str, Awkward]]:
        from tagscan.features.durham import durham_features

        tokens = (*TRACK_COLUMNS, *TOKEN_TRUTH)  # always: they cost little beside the detector
        for measured in work.simulation.in_pieces(work.events, _EVENTS_AT_ONCE):
            found = durham_features(measured, work.simulation.detector, self.reconstruction, tokens)
            yield found | {"label": self._labels(work.events, found)}

    def _labels(self, events: Awkward, found: Mapping[str, Awkward]) -> Array:
        from tagscan.features.labels import hadron_labels

        event, shard = found["event"], events.attrs["shard"]
        own = LABELS.get(shard.flavour)
        if self.label == "hadron":
            labels = hadron_labels(events, event, found["eta"], found["phi"])
            # A class has shards of its own, and takes no stray jets from those of another.
            return labels if own is None else np.where(labels == own, own, _NO_CLASS)
        if own is not None:
            return np.full(len(event), own)
        decays = np.asarray(events.higgs_decay)
        if not decays.any():
            raise UserError(
                f"label: no event of {shard.name} has a Higgs boson that decays to a pair. Use "
                "label: hadron, or events that list the boson and its daughters."
            )
        return np.asarray(np.take(_BY_DECAY, decays[event], mode="clip"))

    def idle(self, detector: Detector, inputs: Collection[str]) -> dict[str, str]:
        keys = [f"reconstruction.{name}.cone" for name in self.reconstruction.selections]
        return dict.fromkeys(
            [*keys, "detector.jet_resolution"], "jets are made of measured particles"
        )

    def cost(self, source: Source, detector: Detector, sizes: Collection[int]) -> Cost:
        return Cost(0.5 + 1.8e-4 * sum(sizes), 550 + 0.012 * max(sizes), disk=1.5e-3 * sum(sizes))

    def check(self, source: Source, detector: Detector) -> None:
        self.reconstruction.check(detector)
        self._require_below_cuts(source, detector, self.reconstruction.min_pts)
        if self.label == "decay" and source.kind == "annihilation":
            raise KeyFault("label", "these events have no Higgs boson: use hadron")
