"""A jet's tracks, vertex and features, from measured tracks alone. Units: mm, GeV.

A feature without its object is zero.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import awkward as ak
import numpy as np

from tagscan.arrays import Array, Awkward, offsets, owners
from tagscan.data.candidates import stored_list
from tagscan.data.lists import fields_of, lengths, lists, records, structured
from tagscan.data.truth import Origin
from tagscan.detector.measure import helices
from tagscan.detector.settings import Detector
from tagscan.features.reductions import at_largest, largest, ranked, share, summed
from tagscan.features.selections import TracksAndVertices, TrackSelection
from tagscan.physics.constants import CURVATURE_PER_TESLA
from tagscan.physics.impact import impact_parameters
from tagscan.physics.primary import fit_primary_vertices
from tagscan.physics.secondary import fit_secondary_vertices
from tagscan.physics.v0 import find_pairs
from tagscan.physics.vertex import AXIS, VERTEX

_MIN_ANGLE = 0.003  # A track nearer than this to the axis does not tell where it crosses it.
_MAX_OFFERED = 40  # The search for pairs is quadratic; a b jet has about five displaced tracks.
Features = dict[str, Awkward]


@dataclass(frozen=True)
class JetTracks:
    """Finds the tracks and the vertex of each of `measured.jets`."""

    measured: Awkward
    detector: Detector
    settings: TracksAndVertices

    @cached_property
    def jets(self) -> Awkward:
        """All jets in turn, with their selected `tracks` and their vertex's `sv_` features."""
        return self._with_tracks(self.settings.tracks)

    def tokens(self, names: Collection[str]) -> Awkward:
        """For each jet, these columns of the tracks that a transformer takes."""
        cuts = self.settings.token_tracks
        jets = self._with_tracks(cuts) if cuts else self.jets
        tracks = jets.tracks
        derived = {
            "pt_fraction": tracks.pt / jets.pt,
            "pt_rel": _pt_rel(jets),
            "delta_r": np.hypot(tracks.delta_eta, tracks.delta_phi),
            "flight_phi": tracks.d0 / np.hypot(tracks.delta_phi, _MIN_ANGLE),
            "flight_eta": tracks.z0_sin_theta / np.hypot(tracks.delta_eta, _MIN_ANGLE),
            "electron": tracks.lepton == 11,
            "muon": tracks.lepton == 13,
        }
        return stored_list({n: derived[n] if n in derived else tracks[n] for n in names})

    @cached_property
    def _bend(self) -> float:
        return CURVATURE_PER_TESLA * self.detector.field

    @cached_property
    def _all_tracks(self) -> tuple[Array, Array]:
        return helices(ak.flatten(self.measured.tracks)), offsets(lengths(self.measured.tracks))

    @cached_property
    def _primaries(self) -> Array:
        if not self.detector.primary_vertex.fitted:
            return structured(self.measured.vertex, VERTEX)
        beams, min_pt = structured(self.measured.beam, VERTEX), self.settings.tracks.min_pt
        return fit_primary_vertices(*self._all_tracks, beams, self._bend, min_pt)

    def _with_tracks(self, cuts: TrackSelection) -> Awkward:
        jets, event = ak.flatten(self.measured.jets), owners(lengths(self.measured.jets))
        fields = {name: jets[name] for name in jets.fields}
        axes = structured(records(fields | {"event": event}), AXIS)
        every, first = self._all_tracks
        limits = (cuts.cone, cuts.min_pt, cuts.max_d0, cuts.max_z0_sin_theta)
        counts, impact = impact_parameters(every, first, self._primaries, axes, self._bend, limits)
        own = every.take(impact["row"])  # On records, `take` is several times as fast as indexing.
        error = "full_error" if self.settings.significance_with_vertex_error else "error"
        cosecant, threshold = np.sqrt(1 + own["cot"] ** 2), self.settings.vertex.min_significance
        displaced = abs(impact["d0"]) > threshold * impact["d0_full_error"]
        vertices, flags = self._vertices(own, owners(counts), displaced, axes)
        tracks = (
            fields_of(impact)
            | flags
            | {
                **{name: own[name] for name in ("pt", "lepton", "origin", "start")},
                "d0_significance": impact["d0"] / impact[f"d0_{error}"],
                "z0_significance": impact["z0"] / impact[f"z0_{error}"],
                "z0_sin_theta": impact["z0"] / cosecant,
                "p": own["pt"] * cosecant,
                "charge": np.sign(own["q_over_pt"]).astype("i1"),
                "displaced": displaced,
            }
        )
        return records(fields | vertices | {"tracks": lists(records(tracks), counts)})

    def _vertices(
        self, tracks: Array, jet: Array, displaced: Array, axes: Array
    ) -> tuple[Features, Features]:
        """Fit the tracks that form a vertex ahead with some other, and none with a V0 partner."""
        cuts, bend = self.settings.vertex, self._bend

        def bounds(rows: Array) -> Array:
            return offsets(np.bincount(jet[rows], minlength=len(axes)))

        rows = np.flatnonzero(displaced)
        rows = rows[np.arange(len(rows)) - bounds(rows)[jet[rows]] < _MAX_OFFERED]
        windows = (cuts.kaon_window, cuts.lambda_window, cuts.photon_mass)
        pairs = find_pairs(
            tracks.take(rows), bounds(rows), displaced[rows], bend, cuts.max_pair_chi2, windows
        )
        axis = axes.take(pairs["group"])
        x, y, z = (pairs[name] - self._primaries[name][axis["event"]] for name in "xyz")
        ahead = x * np.cos(axis["phi"]) + y * np.sin(axis["phi"]) + z * np.sinh(axis["eta"]) > 0
        vetoed = pairs["is_kaon"] | pairs["is_lambda"] | pairs["is_photon"]
        for layer in self.detector.material:
            vetoed |= abs(np.hypot(pairs["x"], pairs["y"]) - layer.radius) < cuts.material_window
        good, (paired, in_v0, in_vertex) = ahead & ~vetoed, np.zeros((3, len(tracks)), bool)
        for member in ("harder", "softer"):
            paired[rows[pairs[member][good]]] = in_v0[rows[pairs[member][ahead & vetoed]]] = True
        rows = np.flatnonzero(paired & ~in_v0)
        found, in_vertex[rows] = fit_secondary_vertices(
            tracks.take(rows), bounds(rows), self._primaries, axes, bend, cuts.max_track_chi2
        )
        counts = {"sv_pairs": np.bincount(pairs["group"][good], minlength=len(axes))}
        return fields_of(found) | counts, {"in_vertex": in_vertex, "in_v0": in_v0}


def paper_features(jets: Awkward) -> Features:
    """The b-tagging paper's features, but for the two that training makes."""
    tracks = jets.tracks
    return {
        "sv_significance": jets.sv_significance,
        "sv_mass": jets.sv_mass,
        "sv_fraction": share(tracks.p * tracks.in_vertex, tracks.p),
        "max_d0_significance": largest(tracks.d0_significance),
        "max_z0_significance": largest(tracks.z0_significance),
    }


def further_features(jets: Awkward) -> Features:
    """The rest of the set `wide`."""
    tracks = jets.tracks
    _, second, third = ranked(tracks.d0_significance, 3)
    lepton = tracks.lepton != 0
    lepton_pt = tracks.pt * lepton
    return {
        "n_displaced": summed(tracks.displaced),
        "second_d0_significance": second,
        "third_d0_significance": third,
        "second_z0_significance": ranked(tracks.z0_significance, 2)[1],
        "leading_track_fraction": largest(tracks.pt) / jets.pt,
        "leading_track_d0_significance": at_largest(tracks.pt, tracks.d0_significance),
        "sv_pairs": jets.sv_pairs,
        "sv_tracks": summed(tracks.in_vertex),
        **{name: jets[name] for name in ("sv_distance", "sv_radius", "sv_delta_r")},
        "lepton_pt_rel": at_largest(lepton_pt, _pt_rel(jets) * lepton),
        "lepton_fraction": largest(lepton_pt) / jets.pt,
        "lepton_d0_significance": at_largest(lepton_pt, tracks.d0_significance * lepton),
    }


def cause(tracks: Awkward) -> Awkward:
    """Truth, for the report alone: the Origin that would make each jet look displaced.

    Any track from a heavy hadron does; otherwise the most significant track says.
    """
    heavy = (tracks.origin == Origin.CHARM.value) | (tracks.origin == Origin.BOTTOM.value)
    significance = (tracks.d0 / tracks.d0_full_error) ** 2 + (tracks.z0 / tracks.z0_full_error) ** 2
    return at_largest(significance + 1e30 * (heavy * tracks.origin), tracks.origin)


def _pt_rel(jets: Awkward) -> Awkward:
    """Each track's momentum across its jet's axis."""
    tracks, eta = jets.tracks, jets.eta + jets.tracks.delta_eta
    along = np.cos(tracks.delta_phi) + np.sinh(eta) * np.sinh(jets.eta)
    cos = along / (np.cosh(eta) * np.cosh(jets.eta))
    return tracks.p * np.sqrt(np.maximum(1 - cos**2, 0))
