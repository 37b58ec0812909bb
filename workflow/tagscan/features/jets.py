"""A jet's features and tokens, from the tracks and vertices of `JetTracks`. Units: mm, GeV.

A feature without its object is zero.
"""

from collections.abc import Callable, Collection

import awkward as ak
import numpy as np
import vector

from tagscan.arrays import Array, Awkward, Table, owners, take
from tagscan.data.candidates import rounded
from tagscan.data.lists import columns, lengths, lists, records
from tagscan.data.truth import Origin
from tagscan.features.reductions import at_largest, largest, ranked, share, summed
from tagscan.features.selections import VERTEX_COLUMNS
from tagscan.features.tracks import JetTracks
from tagscan.physics.constants import PION
from tagscan.physics.helix import within_pi

_MIN_ANGLE = 0.003  # A track nearer than this to the axis does not tell where it crosses it.
_TINY = 1e-30
Features = dict[str, Awkward]


def paper_features(jets: Awkward) -> Features:
    """The b-tagging paper's features, but for the two that training makes."""
    tracks, offered = jets.tracks, jets.vertex_tracks
    return {
        "sv_significance": _significance(columns(jets.first), _axes(jets)),
        "sv_mass": jets.first["mass"],
        "sv_fraction": share(offered.p * offered.in_vertex, offered.p),
        "max_d0_significance": largest(tracks.d0_significance),
        "max_z0_significance": largest(tracks.z0_significance),
    }


def further_features(jets: Awkward) -> Features:
    """The rest of the set `wide`, but for the decay chain."""
    tracks, vertex, axes = jets.tracks, columns(jets.first), _axes(jets)
    _, second, third = ranked(tracks.d0_significance, 3)
    lepton = tracks.lepton != 0
    lepton_pt, leptons = tracks.pt * lepton, tracks[["pt", "p", "delta_eta", "delta_phi"]][lepton]
    pt_rel = _pt_rel(columns(ak.flatten(leptons)), axes["eta"], lengths(leptons))
    return {
        "n_displaced": summed(jets.vertex_tracks.displaced),
        "second_d0_significance": second,
        "third_d0_significance": third,
        "second_z0_significance": ranked(tracks.z0_significance, 2)[1],
        "leading_track_fraction": largest(tracks.pt) / jets.pt,
        "leading_track_d0_significance": at_largest(tracks.pt, tracks.d0_significance),
        "sv_pairs": jets.pairs,
        "sv_tracks": vertex["tracks"],
        "sv_distance": vertex["distance"],
        "sv_radius": np.hypot(vertex["flight_x"], vertex["flight_y"]),
        "sv_delta_r": _delta_r(vertex, axes),
        "lepton_pt_rel": at_largest(leptons["pt"], lists(pt_rel, lengths(leptons))),
        "lepton_fraction": largest(lepton_pt) / jets.pt,
        "lepton_d0_significance": at_largest(lepton_pt, tracks.d0_significance * lepton),
    }


def chain_features(jets: Awkward) -> Features:
    """The second vertex, and all tracks of the decay chain together."""
    tracks, first, second = jets.vertex_tracks, columns(jets.first), columns(jets.second)
    on_chain = ak.to_packed(tracks[["pt", "phi", "pz", "p"]][tracks.in_chain])
    px, py = (summed(on_chain["pt"] * part(on_chain["phi"])) for part in (np.cos, np.sin))
    pz, energy = summed(on_chain["pz"]), summed(np.hypot(on_chain["p"], PION))
    squared, along = px**2 + py**2 + pz**2, px * first["flight_x"] + py * first["flight_y"]
    along = (along + pz * first["flight_z"]) / (first["distance"] + _TINY)
    mass = np.sqrt(np.maximum(energy**2 - squared, 0))
    # Whatever went unseen must at least balance the momentum across the flight.
    missing = np.sqrt(np.maximum(squared - along**2, 0)) * (first["tracks"] > 0)
    error = np.hypot(first["error"], second["error"]) + _TINY
    return {
        "sv2_significance": _significance(second, _axes(jets)),
        "sv2_mass": second["mass"],
        "sv2_tracks": second["tracks"],
        "sv2_separation": (second["distance"] - first["distance"]) / error * (second["tracks"] > 0),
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
    axes, tracks = _axes(found.jets), found.token_tracks
    own, counts = columns(ak.flatten(tracks)), lengths(tracks)
    derived: dict[str, Callable[[], Array]] = {
        "pt_fraction": lambda: own["pt"] / axes["pt"][own["jet"]],
        "pt_rel": lambda: _pt_rel(own, axes["eta"], counts),
        "delta_r": lambda: np.hypot(own["delta_eta"], own["delta_phi"]),
        "flight_phi": lambda: own["d0"] / np.hypot(own["delta_phi"], _MIN_ANGLE),
        "flight_eta": lambda: own["z0_sin_theta"] / np.hypot(own["delta_eta"], _MIN_ANGLE),
        "significance": lambda: np.hypot(own["d0_significance"], own["z0_significance"]),
        "electron": lambda: own["lepton"] == 11,
        "muon": lambda: own["lepton"] == 13,
    }
    own |= take(further or {}, own["row"])
    chosen = {name: derived[name]() if name in derived else own[name] for name in names}
    return {"tokens": stored(chosen, counts), "vertices": _vertex_tokens(found.vertices, axes)}


def stored(table: Table, counts: Array) -> Awkward:
    """Flat columns as lists of these lengths, rounded for storage."""
    return lists(records({name: rounded(column) for name, column in table.items()}), counts)


def _vertex_tokens(vertices: Awkward, axes: Table) -> Awkward:
    own, jets = columns(ak.flatten(vertices)), take(axes, owners(lengths(vertices)))
    momentum = vector.array({name: own[name] for name in ("px", "py", "pz")})
    own |= {
        "radius": np.hypot(own["flight_x"], own["flight_y"]),
        "significance": _significance(own, jets),
        "pt_fraction": momentum.pt / jets["pt"],
        "delta_r": _delta_r(own, jets),
        "pointing": momentum.deltaangle(vector.array({a: own[f"flight_{a}"] for a in "xyz"})),
    }
    return stored({name: own[name] for name in VERTEX_COLUMNS}, lengths(vertices))


def cause(jets: Awkward) -> Awkward:
    """Truth, for the report alone: the Origin that would make each jet look displaced.

    Any track from a heavy hadron does; otherwise the most significant track says.
    """
    tracks = jets.vertex_tracks
    heavy = (tracks.origin == Origin.CHARM.value) | (tracks.origin == Origin.BOTTOM.value)
    return at_largest(_displacement(tracks) + 1e30 * (heavy * tracks.origin), tracks.origin)


def _displacement(tracks: Awkward) -> Awkward:
    """Each track's chi-square to the primary vertex."""
    own = columns(ak.flatten(tracks), ("d0", "d0_full_error", "z0", "z0_full_error"))
    chi2 = (own["d0"] / own["d0_full_error"]) ** 2 + (own["z0"] / own["z0_full_error"]) ** 2
    return lists(chi2, lengths(tracks))


def _axes(jets: Awkward) -> Table:
    return columns(jets, ("pt", "eta", "phi"))


def _significance(vertex: Table, jet: Table) -> Array:
    """A vertex's distance over its error: negative if it lies behind the primary one."""
    ahead = vertex["flight_x"] * np.cos(jet["phi"]) + vertex["flight_y"] * np.sin(jet["phi"])
    ahead = ahead + vertex["flight_z"] * np.sinh(jet["eta"])
    return np.asarray(np.sign(ahead) * vertex["distance"] / (vertex["error"] + _TINY))


def _delta_r(vertex: Table, jet: Table) -> Array:
    """Between a vertex's flight and the jet's axis."""
    x, y, z = (vertex[f"flight_{axis}"] for axis in "xyz")
    eta = np.arcsinh(z / (np.hypot(x, y) + _TINY))
    phi = within_pi(np.arctan2(y, x) - jet["phi"])
    return np.asarray(np.hypot(eta - jet["eta"], phi) * (vertex["tracks"] > 0))


def _pt_rel(tracks: Table, jet_eta: Array, counts: Array) -> Array:
    """Each track's momentum across the axis of its jet. Each jet has so many tracks."""
    axis, sinh, cosh = (np.repeat(f(jet_eta), counts) for f in (np.asarray, np.sinh, np.cosh))
    eta = axis + tracks["delta_eta"]
    cos = (np.cos(tracks["delta_phi"]) + np.sinh(eta) * sinh) / (np.cosh(eta) * cosh)
    return np.asarray(tracks["p"] * np.sqrt(np.maximum(1 - cos**2, 0)))
