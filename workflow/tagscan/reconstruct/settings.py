"""Track and jet selection, vertexing, and the names of the features. Units: mm, GeV."""

from typing import Annotated

from pydantic import Field

from tagscan.detect.settings import Detector
from tagscan.fields import Number, Positive, Settings
from tagscan.generate.settings import Flavour, Labelling, Pool, Role, Source

LIKELIHOODS = {"weight_d0": "d0_significance", "weight_z0": "z0_significance"}
"""Features that training makes from a track column, since their templates belong to it."""

VERTEX_AND_MAXIMA = (
    "sv_significance",
    "sv_mass",
    "sv_fraction",
    "max_d0_significance",
    "max_z0_significance",
)
FURTHER = (
    "n_displaced",
    "second_d0_significance",
    "third_d0_significance",
    "second_z0_significance",
    "leading_track_fraction",
    "leading_track_d0_significance",
    "sv_pairs",
    "sv_tracks",
    "sv_distance",
    "sv_radius",
    "sv_delta_r",
    "lepton_pt_rel",
    "lepton_fraction",
    "lepton_d0_significance",
)
KINEMATICS = ("n_tracks", "pt", "eta")
FEATURE_SETS = {
    "paper": (*LIKELIHOODS, *VERTEX_AND_MAXIMA),
    "wide": (*LIKELIHOODS, *VERTEX_AND_MAXIMA, *FURTHER, *KINEMATICS),
}
TRACK_COLUMNS = (
    "d0_significance",
    "z0_significance",
    "d0",
    "z0_sin_theta",
    "d0_error",
    "z0_error",
    "pt",
    "delta_eta",
    "delta_phi",
    "charge",
    "lepton",
    "in_vertex",
)
TOKEN_COLUMNS = (
    *("d0_significance", "z0_significance", "d0", "z0_sin_theta", "d0_error", "z0_error"),
    *("pt_fraction", "pt_rel", "delta_eta", "delta_phi", "delta_r", "flight_phi", "flight_eta"),
    *("charge", "electron", "muon", "in_vertex", "in_v0"),
)
TOKEN_TRUTH = ("origin", "start")
"""Stored beside the tokens as targets of auxiliary tasks; never inputs."""


class TrackSelection(Settings):
    cone: Annotated[Number, Field(ge=0.01, le=1.5)] = 0.4
    min_pt: Annotated[Number, Field(gt=0, le=100)] = 0.5
    max_d0: Annotated[Number, Field(gt=0, le=1000)] = 3.5
    max_z0_sin_theta: Annotated[Number, Field(gt=0, le=1000)] = 5


class JetSelection(Settings):
    """Cuts on top of the source's, made after a sample's jets are counted."""

    min_pt: Annotated[Number, Field(ge=0)] = 0
    max_eta: Positive = 10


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
        found = {"tracks": self.tracks, "token_tracks": self.token_tracks}
        return {name: cuts for name, cuts in found.items() if cuts}


class Reconstruction(TracksAndVertices):
    jets: JetSelection = JetSelection()


class Pipeline(Settings):
    """All that turns events into candidates. Models carry it, to be applied to other events."""

    seed: int
    source: Source
    pileup_pool: Pool | None = None
    detector: Detector
    reconstruction: Reconstruction
    further_features: bool
    all_track_columns: bool
    tokens: bool = False


class ReconstructOrder(Settings):
    pipeline: Pipeline
    role: Role | None = None  # None takes all of a file's events
    label: Labelling
    flavours: tuple[Flavour, ...]


class Sample(Settings):
    """The first so many jets of each label in these shards."""

    role: Role
    shards: tuple[str, ...]
    jets: dict[int, int]

    @property
    def from_files(self) -> bool:
        return self.shards[0].startswith("file_")
