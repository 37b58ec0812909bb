"""The settings and names that the channels with jets share. Units: mm, GeV."""

from typing import Annotated

from pydantic import Field

from tagscan.data.traits import REAL_HEAVY_FLAVOUR
from tagscan.data.truth import Origin
from tagscan.fields import Number, Positive, Settings

TOKEN_COLUMNS = (
    *("d0_significance", "z0_significance", "d0", "z0_sin_theta", "d0_error", "z0_error"),
    *("pt_fraction", "pt_rel", "delta_eta", "delta_phi", "delta_r", "flight_phi", "flight_eta"),
    *("charge", "electron", "muon", "in_vertex", "in_v0"),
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


class Vertexing(Settings):
    min_significance: Annotated[Number, Field(ge=0, le=100)] = 2
    max_track_chi2: Positive = 10
    max_pair_chi2: Positive = 10
    kaon_window: Annotated[Number, Field(ge=0, le=0.5)] = 0.022
    lambda_window: Annotated[Number, Field(ge=0, le=0.5)] = 0.008
    photon_mass: Annotated[Number, Field(ge=0, le=0.5)] = 0.040
    material_window: Annotated[Number, Field(ge=0, le=100)] = 2


class TracksAndVertices(Settings):
    tracks: TrackSelection = TrackSelection()
    token_tracks: TrackSelection | None = None
    vertex: Vertexing = Vertexing()
    significance_with_vertex_error: bool = True

    @property
    def selections(self) -> dict[str, TrackSelection]:
        """The track selections that are set, by key."""
        found = {"tracks": self.tracks, "token_tracks": self.token_tracks}
        return {name: cuts for name, cuts in found.items() if cuts}
