"""The settings and names that the channels with jets share. Units: mm, GeV."""

from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import Field

from tagscan.data.traits import REAL_HEAVY_FLAVOUR
from tagscan.data.truth import Origin
from tagscan.detector.settings import Detector
from tagscan.fields import Integer, KeyFault, Number, Positive, Settings

TOKEN_COLUMNS = (
    *("d0_significance", "z0_significance", "d0", "z0_sin_theta", "d0_error", "z0_error"),
    *("pt_fraction", "pt_rel", "delta_eta", "delta_phi", "delta_r", "flight_phi", "flight_eta"),
    *("charge", "electron", "muon", "in_vertex", "in_second_vertex", "in_chain"),
    *("in_v0", "in_material", "hits", "missing_inner_hits"),
)
VERTEX_COLUMNS = (
    *("distance", "radius", "significance", "mass", "tracks", "pt_fraction", "delta_r", "pointing"),
    *("is_second", "is_kaon", "is_lambda", "is_photon"),
)
IDENTIFICATION = (
    *("dndx", "tof_mass_squared", "electron_id", "kaon_id", "proton_id", "kaon_log_odds"),
)
NEUTRAL_COLUMNS = ("pt_fraction", "delta_eta", "delta_phi", "delta_r", "is_photon")
MAX_NEUTRALS = 8
CHAIN = (
    *("sv2_significance", "sv2_mass", "sv2_tracks", "sv2_separation"),
    *("chain_tracks", "chain_mass", "chain_corrected_mass", "chain_fraction", "chain_significance"),
    *("n_vetoed", "n_missing_inner_hits"),
)
TOKEN_TRUTH = ("origin", "start")
"""Stored beside the tokens as targets of auxiliary tasks; never inputs."""
CAUSES: dict[str, tuple[int, ...]] = {
    REAL_HEAVY_FLAVOUR: (Origin.BOTTOM, Origin.CHARM),
    "V0 or other decay": (Origin.STRANGE, Origin.TAU),
    "pile-up": (Origin.PILEUP,),
    "material or fake": (Origin.MATERIAL, Origin.FAKE),
    "resolution": (Origin.PROMPT,),
}


class TrackSelection(Settings):
    cone: Annotated[Number, Field(ge=0.01, le=1.5)] = 0.4
    min_pt: Annotated[Number, Field(gt=0, le=100)] = 0.5
    max_d0: Annotated[Number, Field(gt=0, le=1000)] = 3.5
    max_z0_sin_theta: Annotated[Number, Field(gt=0, le=1000)] = 5
    min_hits: Annotated[Integer, Field(ge=0, le=100)] = 0
    max_missing_inner_hits: Annotated[Integer, Field(ge=0, le=100)] | None = None


class Vertexing(Settings):
    primary_seed: Literal["hardest", "densest"] = "hardest"
    min_significance: Annotated[Number, Field(ge=0, le=100)] = 2
    max_track_chi2: Positive = 10
    max_pair_chi2: Positive = 10
    kaon_window: Annotated[Number, Field(ge=0, le=0.5)] = 0.022
    lambda_window: Annotated[Number, Field(ge=0, le=0.5)] = 0.008
    photon_mass: Annotated[Number, Field(ge=0, le=0.5)] = 0.040
    min_v0_pt: Annotated[Number, Field(gt=0, le=100)] = 0.5
    max_v0_angle: Annotated[Number, Field(gt=0, le=3.2)] = 0.05
    min_v0_proper_length: Annotated[Number, Field(ge=0, le=100)] = 0.5
    max_v0_z0_sin_theta: Annotated[Number, Field(gt=0, le=10_000)] = 15
    material_window: Annotated[Number, Field(ge=0, le=100)] = 2


class TracksAndVertices(Settings):
    tracks: TrackSelection = TrackSelection()
    vertex_tracks: TrackSelection | None = None
    token_tracks: TrackSelection | None = None
    vertex: Vertexing = Vertexing()
    significance_with_vertex_error: bool = True

    @property
    def selections(self) -> dict[str, TrackSelection]:
        """The track selections that are set, by key."""
        return {name: cuts for name, cuts in self if isinstance(cuts, TrackSelection)}

    @property
    def min_pts(self) -> dict[str, float]:
        """Each selection's cut on pT, by its key in a study."""
        return {f"reconstruction.{key}.min_pt": own.min_pt for key, own in self.selections.items()}

    @property
    def loosest(self) -> TrackSelection:
        """The cuts on kinematics and impact parameters that all selections lie within."""
        every = self.selections.values()
        widest = {
            k: max(getattr(c, k) for c in every) for k in ("cone", "max_d0", "max_z0_sin_theta")
        }
        return TrackSelection(min_pt=min(cuts.min_pt for cuts in every), **widest)

    def seen_through(self, inputs: Collection[str]) -> TrackSelection:
        """The tracks that a tagger with these inputs sees one by one."""
        return self.token_tracks if self.token_tracks and "tokens" in inputs else self.tracks

    def check(self, detector: Detector) -> None:
        """Raise a KeyFault at a cut on hits that this detector does not have."""
        for name, cuts in self.selections.items():
            for key in ("min_hits", "max_missing_inner_hits") * (not detector.layers):
                if getattr(cuts, key) != getattr(TrackSelection(), key):
                    cause = "a parametric tracker has no hits: that needs detector.layers"
                    raise KeyFault(f"reconstruction.{name}.{key}", cause)
