"""The tracks and vertices of each jet, from measured tracks alone. Units: mm, GeV."""

from dataclasses import dataclass
from functools import cached_property

import awkward as ak
import numpy as np

from tagscan.arrays import Array, Awkward, Table, offsets, owners, rows_of, take
from tagscan.data.lists import columns, fields_of, grouped, lengths, lists, records, structured
from tagscan.detector.measure import helices
from tagscan.detector.settings import Detector
from tagscan.features.selections import TracksAndVertices, TrackSelection
from tagscan.physics.constants import CURVATURE_PER_TESLA
from tagscan.physics.impact import displacements, impact_parameters
from tagscan.physics.primary import fit_primary_vertices
from tagscan.physics.secondary import FIRST, SECOND, find_pairs, fit_decay_chains
from tagscan.physics.v0 import Windows, find_v0s
from tagscan.physics.vertex import AXIS, VERTEX

_MAX_OFFERED = 40  # The search for pairs is quadratic; a b jet has about five displaced tracks.
_ON_A_LAYER = 3  # widths of a vertex's radius
_CONVERSION_RADIUS = 0.5  # of the innermost material's: a conversion's own is poorly known
_KEPT = ("pt", "phi", "pz", "lepton", "hits", "missing_inner_hits", "origin", "start")
_KINDS = ("is_kaon", "is_lambda", "is_photon")


@dataclass(frozen=True)
class JetTracks:
    """Finds the tracks and the vertices of each of `measured.jets`."""

    measured: Awkward
    detector: Detector
    settings: TracksAndVertices
    jet_of: Array | None = None  # for each track in turn, its jet among all; or else cones decide

    @cached_property
    def jets(self) -> Awkward:
        """All jets in turn, with their `tracks` and `vertex_tracks`, none of them vetoed; their
        `first` and `second` vertex, each a DECAY or zeros; and counts of `pairs` and `vetoed`."""
        cuts, (flags, decays, pairs), jet = self.settings, self._chains, self._around["jet"]
        vetoed = flags["in_v0"] | flags["in_material"]
        for_vertex = self._passes(cuts.vertex_tracks or cuts.tracks)
        tracks = self._lists(self._passes(cuts.tracks) & ~vetoed)
        found = {
            "tracks": tracks,
            "vertex_tracks": self._lists(for_vertex & ~vetoed) if cuts.vertex_tracks else tracks,
            "first": records(fields_of(decays[:, 0])),
            "second": records(fields_of(decays[:, 1])),
            "pairs": pairs,
            "vetoed": np.bincount(jet[for_vertex & vetoed], minlength=len(self._axes)),
        }
        jets = ak.flatten(self.measured.jets)
        return records({name: jets[name] for name in jets.fields} | found)

    @property
    def token_tracks(self) -> Awkward:
        """For each jet, the tracks that a transformer takes, vetoed ones included."""
        return self._lists(self._passes(self.settings.token_tracks or self.settings.tracks))

    @cached_property
    def vertices(self) -> Awkward:
        """For each jet, as DECAYs with their kinds: its vertices, and the V0s that belong to it."""
        decays, v0s, axes = self._chains[1], self._v0s, self._axes
        afar = self._displacements[1][v0s["harder"]] > self.settings.loosest.max_z0_sin_theta
        v0s = v0s[~(v0s["is_photon"] & afar)]  # Those photons are of other collisions.
        in_event = np.bincount(v0s["group"], minlength=len(self.measured))
        counts = in_event[axes["event"]]
        jet, v0s = owners(counts), v0s.take(rows_of(offsets(in_event)[axes["event"]], counts))
        if self.jet_of is None:
            momenta = records({name: v0s[name] for name in ("px", "py", "pz")}, "Momentum3D")
            directions = records({"pt": 1 + 0 * jet} | take(fields_of(axes), jet), "Momentum3D")
            near = np.asarray(momenta.deltaR(directions) < self.settings.loosest.cone)
        else:
            near = self.jet_of[v0s["harder"]] == jet
        owner, which = np.nonzero(decays["tracks"])
        own = fields_of(decays[owner, which]) | dict.fromkeys(_KINDS, np.zeros(len(owner), bool))
        own["is_second"], strange = which == 1, take(fields_of(v0s), near)
        strange["is_second"] = np.zeros(near.sum(), bool)
        both = {name: np.concatenate([own[name], strange[name]]) for name in own}
        return grouped(records(both), np.concatenate([owner, jet[near]]), len(axes))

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
        alone = self.settings.vertex.primary_seed == "densest"
        return fit_primary_vertices(*self._all_tracks, beams, self._bend, min_pt, alone)

    @cached_property
    def _axes(self) -> Array:
        jets = columns(ak.flatten(self.measured.jets), ("eta", "phi"))
        return structured(records(jets | {"event": owners(lengths(self.measured.jets))}), AXIS)

    @cached_property
    def _displacements(self) -> tuple[Array, Array]:
        return displacements(*self._all_tracks, self._primaries, self._bend)

    @cached_property
    def _v0s(self) -> Array:
        """Those of the whole event that have flown, and that point back to the collision."""
        cuts, (every, first), primaries = self.settings.vertex, self._all_tracks, self._primaries
        significance, z0_sin_theta = self._displacements
        usable = every["pt"] > cuts.min_v0_pt
        usable &= z0_sin_theta < cuts.max_v0_z0_sin_theta
        displaced = usable & (significance > cuts.min_significance)
        roles = (displaced, displaced, usable & bool(self.detector.barrels))
        windows = Windows(
            cuts.kaon_window, cuts.lambda_window, cuts.photon_mass, cuts.max_pair_chi2
        )
        v0s = find_v0s(every, first, primaries, roles, self._bend, windows)
        # Across the beam alone, so that the V0s of pile-up count too.
        flight, pt = np.hypot(v0s["flight_x"], v0s["flight_y"]), np.hypot(v0s["px"], v0s["py"])
        along = v0s["flight_x"] * v0s["px"] + v0s["flight_y"] * v0s["py"]
        points = along > np.cos(min(cuts.max_v0_angle, np.pi)) * flight * pt
        innermost = min((radius for radius, _ in self.detector.barrels), default=np.inf)
        converted = flight > _CONVERSION_RADIUS * innermost
        lived = flight * v0s["mass"] > cuts.min_v0_proper_length * pt
        return np.asarray(v0s[points & np.where(v0s["is_photon"], converted, lived)])

    @cached_property
    def _around(self) -> Table:
        """The tracks that pass any selection, jet by jet."""
        (every, first), cuts = self._all_tracks, self.settings.loosest
        limits = (self._cone(cuts), cuts.min_pt, cuts.max_d0, cuts.max_z0_sin_theta)
        counts, found, order = impact_parameters(
            every, first, self._primaries, self._axes, self._bend, limits, self.jet_of
        )
        jet, impact = owners(counts), take(fields_of(found), order)
        own = {name: every[name][impact["row"]] for name in (*_KEPT, "cot", "q_over_pt")}
        error = "full_error" if self.settings.significance_with_vertex_error else "error"
        cosecant, threshold = np.sqrt(1 + own["cot"] ** 2), self.settings.vertex.min_significance
        return impact | {
            **{name: own[name] for name in _KEPT},
            "jet": jet,
            "d0_significance": impact["d0"] / impact[f"d0_{error}"],
            "z0_significance": impact["z0"] / impact[f"z0_{error}"],
            "z0_sin_theta": impact["z0"] / cosecant,
            "p": own["pt"] * cosecant,
            "charge": np.sign(own["q_over_pt"]).astype("i1"),
            "displaced": abs(impact["d0"]) > threshold * impact["d0_full_error"],
        }

    def _cone(self, cuts: TrackSelection) -> float:
        return cuts.cone if self.jet_of is None else np.inf

    def _passes(self, cuts: TrackSelection) -> Array:
        tracks = self._around
        passes = (tracks["pt"] > cuts.min_pt) & (tracks["hits"] >= cuts.min_hits)
        passes &= tracks["delta_eta"] ** 2 + tracks["delta_phi"] ** 2 < self._cone(cuts) ** 2
        passes &= abs(tracks["d0"]) < cuts.max_d0
        passes &= abs(tracks["z0_sin_theta"]) < cuts.max_z0_sin_theta
        if cuts.max_missing_inner_hits is not None:
            passes &= tracks["missing_inner_hits"] <= cuts.max_missing_inner_hits
        return np.asarray(passes)

    def _lists(self, chosen: Array) -> Awkward:
        tracks = take(self._around | self._chains[0], np.flatnonzero(chosen))
        return lists(records(tracks), np.bincount(tracks["jet"], minlength=len(self._axes)))

    @cached_property
    def _chains(self) -> tuple[Table, Array, Array]:
        """Flags for the tracks around the jets, each jet's two DECAYs, and its good pairs."""
        cuts, around, axes, every = self.settings, self._around, self._axes, self._all_tracks[0]
        strange, jet = np.zeros(len(every), bool), around["jet"]
        strange[self._v0s["harder"]] = strange[self._v0s["softer"]] = True
        in_v0, (paired, in_material) = strange[around["row"]], np.zeros((2, len(jet)), bool)

        def offered(rows: Array) -> tuple[Array, Array]:
            first = offsets(np.bincount(jet[rows], minlength=len(axes)))
            return every.take(around["row"][rows]), first

        for_vertex = self._passes(cuts.vertex_tracks or cuts.tracks)
        rows = np.flatnonzero(for_vertex & around["displaced"] & ~in_v0)
        rows = rows[np.arange(len(rows)) - np.searchsorted(jet[rows], jet[rows]) < _MAX_OFFERED]
        primaries, bend = self._primaries, self._bend
        pairs = find_pairs(*offered(rows), primaries, axes, bend, cuts.vertex.max_pair_chi2)
        on_layer = self._on_a_layer(pairs)
        for member in ("one", "other"):
            paired[rows[pairs[member]]] = in_material[rows[pairs[member][on_layer]]] = True
        rows, place = rows[~in_material[rows]], np.zeros(len(jet), "i1")
        decays, place[rows] = fit_decay_chains(
            *offered(rows), paired[rows], primaries, axes, bend, cuts.vertex.max_track_chi2
        )
        flags = {"in_v0": in_v0, "in_material": in_material, "in_vertex": place == FIRST}
        flags |= {"in_second_vertex": place == SECOND, "in_chain": place > 0}
        return flags, decays, np.bincount(pairs["group"][~on_layer], minlength=len(axes))

    def _on_a_layer(self, pairs: Array) -> Array:
        """Whether each pair looks like an interaction in material."""
        radius, found = np.hypot(pairs["x"], pairs["y"]), np.zeros(len(pairs), bool)
        width = _ON_A_LAYER * np.hypot(pairs["error"] * radius / pairs["distance"], pairs["blur"])
        window = np.minimum(width, self.settings.vertex.material_window)
        for layer, half_length in self.detector.barrels:
            found |= (abs(radius - layer) < window) & (abs(pairs["z"]) < half_length)
        return found
