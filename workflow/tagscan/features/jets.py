"""A jet's features and tokens, from the tracks and vertices of `JetTracks`. Units: mm, GeV.

A feature without its object is zero.
"""

from collections.abc import Collection

import awkward as ak
import numpy as np

from tagscan.arrays import Awkward, Table
from tagscan.data.candidates import stored_list
from tagscan.data.lists import flat, lengths, lists
from tagscan.data.truth import Origin
from tagscan.features.reductions import at_largest, largest, ranked, share, summed
from tagscan.features.selections import VERTEX_COLUMNS
from tagscan.features.tracks import JetTracks
from tagscan.physics.constants import PION

_MIN_ANGLE = 0.003  # A track nearer than this to the axis does not tell where it crosses it.
_TINY = 1e-30
Features = dict[str, Awkward]


def paper_features(jets: Awkward) -> Features:
    """The b-tagging paper's features, but for the two that training makes."""
    tracks, offered = jets.tracks, jets.vertex_tracks
    return {
        "sv_significance": _significance(jets.first, jets),
        "sv_mass": jets.first["mass"],
        "sv_fraction": share(offered.p * offered.in_vertex, offered.p),
        "max_d0_significance": largest(tracks.d0_significance),
        "max_z0_significance": largest(tracks.z0_significance),
    }


def further_features(jets: Awkward) -> Features:
    """The rest of the set `wide`, but for the decay chain."""
    tracks, vertex = jets.tracks, jets.first
    _, second, third = ranked(tracks.d0_significance, 3)
    lepton = tracks.lepton != 0
    lepton_pt = tracks.pt * lepton
    return {
        "n_displaced": summed(jets.vertex_tracks.displaced),
        "second_d0_significance": second,
        "third_d0_significance": third,
        "second_z0_significance": ranked(tracks.z0_significance, 2)[1],
        "leading_track_fraction": largest(tracks.pt) / jets.pt,
        "leading_track_d0_significance": at_largest(tracks.pt, tracks.d0_significance),
        "sv_pairs": jets.pairs,
        "sv_tracks": vertex.tracks,
        "sv_distance": vertex.distance,
        "sv_radius": np.hypot(vertex.flight_x, vertex.flight_y),
        "sv_delta_r": _delta_r(vertex, jets),
        "lepton_pt_rel": at_largest(lepton_pt, _pt_rel(tracks, jets) * lepton),
        "lepton_fraction": largest(lepton_pt) / jets.pt,
        "lepton_d0_significance": at_largest(lepton_pt, tracks.d0_significance * lepton),
    }


def chain_features(jets: Awkward) -> Features:
    """The second vertex, and all tracks of the decay chain together."""
    tracks, first, second = jets.vertex_tracks, jets.first, jets.second
    on_chain = tracks[["pt", "phi", "pz", "p"]][tracks.in_chain]
    px, py = (summed(on_chain["pt"] * part(on_chain["phi"])) for part in (np.cos, np.sin))
    pz, energy = summed(on_chain["pz"]), summed(np.hypot(on_chain["p"], PION))
    squared, along = px**2 + py**2 + pz**2, px * first.flight_x + py * first.flight_y
    along = (along + pz * first.flight_z) / (first.distance + _TINY)
    mass = np.sqrt(np.maximum(energy**2 - squared, 0))
    # Whatever went unseen must at least balance the momentum across the flight.
    missing = np.sqrt(np.maximum(squared - along**2, 0)) * (first.tracks > 0)
    separation = (second.distance - first.distance) / (np.hypot(first.error, second.error) + _TINY)
    return {
        "sv2_significance": _significance(second, jets),
        "sv2_mass": second["mass"],
        "sv2_tracks": second.tracks,
        "sv2_separation": separation * (second.tracks > 0),
        "chain_tracks": summed(tracks.in_chain),
        "chain_mass": mass,
        "chain_corrected_mass": np.hypot(mass, missing) + missing,
        "chain_fraction": share(tracks.p * tracks.in_chain, tracks.p),
        "chain_significance": np.sqrt(summed(_displacement(tracks) * tracks.in_chain)),
        "n_vetoed": jets.vetoed,
        "n_missing_inner_hits": summed(tracks.displaced & (tracks.missing_inner_hits > 0)),
    }


def tokens(found: JetTracks, names: Collection[str], further: Table | None = None) -> Features:
    """The lists that a transformer takes: these columns of the `tokens`, and the `vertices`.

    `further` has more columns, for all measured tracks in turn.
    """
    jets, tracks, vertices = found.jets, found.token_tracks, found.vertices
    of_tracks = {
        "pt_fraction": tracks.pt / jets.pt,
        "pt_rel": _pt_rel(tracks, jets),
        "delta_r": np.hypot(tracks.delta_eta, tracks.delta_phi),
        "flight_phi": tracks.d0 / np.hypot(tracks.delta_phi, _MIN_ANGLE),
        "flight_eta": tracks.z0_sin_theta / np.hypot(tracks.delta_eta, _MIN_ANGLE),
        "electron": tracks.lepton == 11,
        "muon": tracks.lepton == 13,
        **{n: lists(own[flat(tracks.row)], lengths(tracks)) for n, own in (further or {}).items()},
    }
    momentum = ak.zip({name: vertices[name] for name in ("px", "py", "pz")}, with_name="Momentum3D")
    of_vertices = {
        "radius": np.hypot(vertices.flight_x, vertices.flight_y),
        "significance": _significance(vertices, jets),
        "pt_fraction": momentum.pt / jets.pt,
        "delta_r": _delta_r(vertices, jets),
        "pointing": momentum.deltaangle(_flight(vertices)),
    }
    return {
        key: stored_list({name: derived[name] if name in derived else own[name] for name in chosen})
        for key, own, derived, chosen in (
            ("tokens", tracks, of_tracks, names),
            ("vertices", vertices, of_vertices, VERTEX_COLUMNS),
        )
    }


def cause(jets: Awkward) -> Awkward:
    """Truth, for the report alone: the Origin that would make each jet look displaced.

    Any track from a heavy hadron does; otherwise the most significant track says.
    """
    tracks = jets.vertex_tracks
    heavy = (tracks.origin == Origin.CHARM.value) | (tracks.origin == Origin.BOTTOM.value)
    return at_largest(_displacement(tracks) + 1e30 * (heavy * tracks.origin), tracks.origin)


def _displacement(tracks: Awkward) -> Awkward:
    """Each track's chi-square to the primary vertex."""
    return (tracks.d0 / tracks.d0_full_error) ** 2 + (tracks.z0 / tracks.z0_full_error) ** 2


def _flight(vertex: Awkward) -> Awkward:
    return ak.zip({axis: vertex[f"flight_{axis}"] for axis in "xyz"}, with_name="Vector3D")


def _significance(vertex: Awkward, jets: Awkward) -> Awkward:
    """A vertex's distance over its error: negative if it lies behind the primary one."""
    ahead = vertex.flight_x * np.cos(jets.phi) + vertex.flight_y * np.sin(jets.phi)
    ahead = ahead + vertex.flight_z * np.sinh(jets.eta)
    return np.sign(ahead) * vertex.distance / (vertex.error + _TINY)


def _delta_r(vertex: Awkward, jets: Awkward) -> Awkward:
    """Between a vertex's flight and the jet's axis."""
    eta = np.arcsinh(vertex.flight_z / (np.hypot(vertex.flight_x, vertex.flight_y) + _TINY))
    phi = (np.arctan2(vertex.flight_y, vertex.flight_x) - jets.phi + np.pi) % (2 * np.pi) - np.pi
    return np.hypot(eta - jets.eta, phi) * (vertex.tracks > 0)


def _pt_rel(tracks: Awkward, jets: Awkward) -> Awkward:
    """Each track's momentum across its jet's axis."""
    eta = jets.eta + tracks.delta_eta
    along = np.cos(tracks.delta_phi) + np.sinh(eta) * np.sinh(jets.eta)
    cos = along / (np.cosh(eta) * np.cosh(jets.eta))
    return tracks.p * np.sqrt(np.maximum(1 - cos**2, 0))
