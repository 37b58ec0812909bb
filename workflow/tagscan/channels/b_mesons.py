"""The flavour of a neutral B meson at a B factory, from all that it decays to."""

from collections.abc import Collection, Iterator, Mapping
from typing import Annotated

import numpy as np
from pydantic import Field

from tagscan.arrays import Awkward
from tagscan.channels.base import AT_LEPTON_COLLIDERS, Channel, Work
from tagscan.data.traits import Classes, Traits
from tagscan.detector.settings import Detector
from tagscan.features.selections import TOKEN_TRUTH
from tagscan.fields import Integer, KeyFault, Number, Positive, Settings
from tagscan.sources.base import Source

_SPECIES = ("electron", "muon", "pion", "kaon", "proton")
TRACK = (
    *("charge", "p_cms", "cos_theta_cms", "cos_phi_cms", "sin_phi_cms", "p", "pt"),
    *(f"{name}_id" for name in _SPECIES),
    *(f"signed_{name}_id" for name in _SPECIES),
    *("dr", "dz", "dr_significance", "in_kaon", "in_lambda"),
    *("cos_thrust", "cos_missing", "missing_p", "recoil_mass", "w_energy"),
)
PHOTON = ("p_cms", "cos_theta_cms", "cos_phi_cms", "sin_phi_cms", "energy", "pi0_pull")
_IN_LAB = ("p", "pt", "energy")
GLOBAL = ("photon_count", "track_count", "kaon_count", "track_pt_sum")

CATEGORY_COLUMNS = {
    "electron": ("signed_electron_id", "p_cms", "cos_missing", "recoil_mass", "w_energy", "dr"),
    "muon": ("signed_muon_id", "p_cms", "cos_missing", "recoil_mass", "w_energy", "p"),
    "second_lepton": ("signed_lepton_id", "p_cms"),
    "kaon": ("signed_kaon_id", "p_cms", "cos_thrust", "dr"),
    "second_kaon": ("signed_kaon_id", "p_cms"),
    "slow_pion": ("signed_pion_id", "p_cms", "cos_thrust", "electron_id", "dr", "cos_kaon"),
    "fastest": ("signed_p_cms", "pion_id", "cos_thrust", "cos_slow_pion"),
}
"""For each category, the columns of the one track that suits it best."""
CATEGORY_SUMS = (
    *("lepton_charge", "kaon_charge", "slow_pion_charge", "fast_pion_charge", "proton_charge"),
    *("momentum_charge", "total_charge", "lambda_flavour", "missing_p"),
)
CATEGORIES = (
    *(f"{category}_{name}" for category, names in CATEGORY_COLUMNS.items() for name in names),
    *CATEGORY_SUMS,
)


class RestOfEvent(Settings):
    max_dr: Positive = 10
    max_dz: Positive = 30
    max_tracks: Annotated[Integer, Field(ge=1, le=100)] = 10
    max_photons: Annotated[Integer, Field(ge=1, le=200)] = 20
    max_pair_chi2: Positive = 10
    kaon_window: Annotated[Number, Field(ge=0, le=0.5)] = 0.015
    lambda_window: Annotated[Number, Field(ge=0, le=0.5)] = 0.005


class BMesons(Channel):
    """Each event is one meson, and one candidate."""

    traits = Traits(
        noun="meson",
        labels={"B0": 511, "B0bar": -511},
        metric="effective_efficiency",
        feature_sets={"categories": (*CATEGORIES, *GLOBAL), "global": GLOBAL},
        own_token=GLOBAL,
        tokens={"tracks": TRACK, "photons": PHOTON},
    )
    source_defaults = {"kind": "upsilon"}
    detector_defaults = AT_LEPTON_COLLIDERS
    parts = ("photons", "background", "identification")

    kind: str = "b_mesons"
    reconstruction: RestOfEvent = RestOfEvent()

    @property
    def classes(self) -> Classes:
        return Classes("B0", {"B0bar": 1.0})

    def selection_label(self, source: Source) -> str:
        return "all tag-side mesons"

    def candidates(self, work: Work) -> Iterator[Mapping[str, Awkward]]:
        import awkward as ak

        from tagscan.data.candidates import rounded, stored_list
        from tagscan.features.categories import category_features
        from tagscan.features.mesons import rest_of_event

        cuts, events, rapidity = self.reconstruction, work.events, work.source.collisions.rapidity
        measured, detector = work.simulation.measure(events), work.simulation.detector
        tracks, photons, found = rest_of_event(measured, events, detector, cuts, rapidity)
        for name, values in category_features(tracks, CATEGORY_COLUMNS).items():
            found[name] = rounded(np.asarray(values))
        for name, items, columns, most in (
            ("tracks", tracks, (*TRACK, *TOKEN_TRUTH), cuts.max_tracks),
            ("photons", photons, PHOTON, cuts.max_photons),
        ):
            hardest = ak.to_packed(items[ak.argsort(items.p_cms, ascending=False)[:, :most]])
            found[name] = stored_list(
                {c: hardest[f"lab_{c}" if c in _IN_LAB else c] for c in columns}
            )
        label = self.traits.labels[events.attrs["shard"].flavour]
        yield found | {"event": np.arange(len(events)), "label": np.full(len(events), label)}

    def idle(self, detector: Detector, inputs: Collection[str]) -> dict[str, str]:
        keys = ("leptons", "jet_resolution", "primary_vertex")
        return {f"detector.{key}": "no feature depends on it" for key in keys}

    def check(self, source: Source, detector: Detector) -> None:
        if not self.traits.labels.keys() <= {*source.flavours}:
            raise KeyFault("source", "this channel needs single B mesons, which it does not give")
