"""Exclusive Durham jets of measured particles, with what tells their flavours apart. mm, GeV."""

import math
from collections.abc import Collection
from typing import TYPE_CHECKING

import awkward as ak
import numpy as np

from tagscan.arrays import Array, Awkward, Table, offsets, take
from tagscan.data.candidates import stored_list
from tagscan.data.lists import columns, flat, grouped, lengths, lists, records
from tagscan.detector.particles import interleaved
from tagscan.detector.settings import Detector
from tagscan.features import jets as lifetime
from tagscan.features.identification import identification
from tagscan.features.jets import Features
from tagscan.features.neutrals import hardest_neutrals
from tagscan.features.reductions import at_largest, largest, summed
from tagscan.features.tracks import JetTracks
from tagscan.physics import shapes
from tagscan.physics.compiled import inlined, kernel
from tagscan.physics.constants import PION
from tagscan.physics.durham import exclusive_durham

if TYPE_CHECKING:
    from tagscan.channels.durham import Clustering

_WITHOUT_KAONS = 1e-3  # the weight of all other tracks, which then decide
_MOMENTUM = ("px", "py", "pz", "e")


def durham_features(
    measured: Awkward, detector: Detector, cuts: "Clustering", tokens: Collection[str]
) -> Features:
    """For each jet: its `event`, its features, and its lists, with these columns of tracks."""
    tracks, clusters = measured.tracks, measured.clusters
    momenta, is_track, first = _particles(tracks, clusters)
    sums, jet_of = exclusive_durham(momenta, first, cuts.n_jets)
    jets = records(dict(zip(_MOMENTUM, sums, strict=True)), "Momentum4D")
    counts, relative = (
        cuts.n_jets * (np.diff(first) >= cuts.n_jets),
        _relative(momenta, sums, jet_of),
    )

    def by_jet(table: Table, among: Array) -> Awkward:
        rows = np.flatnonzero((jet := jet_of[among]) >= 0)
        rows = rows[np.argsort(jet[rows], kind="stable")]
        return grouped(records(take(table, rows)), jet[rows], len(jets))

    charged_rows, neutral_rows = np.flatnonzero(is_track), np.flatnonzero(~is_track)
    of_tracks = take(relative, charged_rows) | identification(tracks)
    of_tracks["charge"] = flat(tracks.charge).astype("i1")
    of_tracks |= _beside_kaons(of_tracks, jet_of[charged_rows], len(jets))
    summed_over = ("e_fraction", "angle", "charge", "relative_charge", "kaon_id", "proton_id")
    charged = by_jet({name: of_tracks[name] for name in summed_over}, charged_rows)
    of_clusters = take(relative, neutral_rows) | {"is_photon": flat(measured.is_photon)}
    neutral = by_jet(of_clusters, neutral_rows)

    axes = {name: np.asarray(getattr(jets, name)) for name in ("pt", "eta", "phi")}
    measured["jets"] = lists(records(axes), counts)
    found = JetTracks(measured, detector, cuts, jet_of[charged_rows])
    tagged, significances = found.jets, ("d0_significance", "z0_significance")
    return {
        **axes,
        **lifetime.paper_features(tagged),
        **lifetime.further_features(tagged),
        **lifetime.chain_features(tagged),
        **_composition(jets, charged, neutral),
        **_strangeness(jets, charged, found.vertices),
        **{"event": np.repeat(np.asarray(measured.event), counts), "cause": lifetime.cause(tagged)},
        "tracks": stored_list({name: tagged.tracks[name] for name in significances}),
        **lifetime.tokens(found, tokens, of_tracks),
        "neutrals": hardest_neutrals(neutral, "e_fraction", cuts.max_neutrals),
    }


def _particles(tracks: Awkward, clusters: Awkward) -> tuple[Array, Array, Array]:
    """[px py pz e, particle] with tracks as pions, which are tracks, and each event's first."""
    own = columns(ak.flatten(tracks), ("pt", "pz", "cos_phi", "sin_phi"))
    pt, pz = own["pt"].copy(), own["pz"].copy()
    charged = {"px": pt * own["cos_phi"], "py": pt * own["sin_phi"], "pz": pz}
    charged["e"] = np.sqrt(pt**2 + pz**2 + PION**2)
    counts = np.stack([lengths(tracks), lengths(clusters)], axis=1)
    both, is_track = interleaved(charged, columns(ak.flatten(clusters)), counts)
    return np.array([*both.values()]), is_track, offsets(counts.sum(axis=1))


@kernel
def _beside_jets(momenta: Array, jets: Array, jet_of: Array) -> Array:
    found = np.zeros((4, len(jet_of)), np.float32)
    for i in np.flatnonzero(jet_of >= 0):
        x, y, z, e = momenta[0, i], momenta[1, i], momenta[2, i], momenta[3, i]
        jet = jet_of[i]
        a, b, c, energy = jets[0, jet], jets[1, jet], jets[2, jet], jets[3, jet]
        pt, jet_pt = math.sqrt(x * x + y * y), math.sqrt(a * a + b * b)
        along, aside = a * x + b * y, a * y - b * x
        across = math.sqrt((b * z - c * y) ** 2 + (c * x - a * z) ** 2 + aside**2)
        found[0, i], found[1, i] = e / energy, _angle(across, along + c * z)
        found[2, i] = _angle(pt * c - z * jet_pt, pt * jet_pt + z * c)
        found[3, i] = _angle(aside, along) * jet_pt / math.sqrt(jet_pt**2 + c * c)
    return found


@inlined
def _angle(sine: float, cosine: float) -> float:
    return math.atan2(np.float32(sine), np.float32(cosine))


def _relative(momenta: Array, jets: Array, jet_of: Array) -> Table:
    """Each particle beside its own jet. `delta_azimuth` is an angle on the sphere."""
    names = ("e_fraction", "angle", "delta_theta", "delta_azimuth")
    return dict(zip(names, _beside_jets(momenta, jets, jet_of), strict=True))


def _beside_kaons(tracks: Table, jet_of: Array, jets: int) -> Table:
    """Each track's charge as + if it is that of its jet's hard kaons.

    Up and down jets make their kaons in pairs, while a strange jet has one to spare.
    """
    energy = tracks["e_fraction"] * tracks["kaon_id"]
    votes = tracks["charge"] * (energy + _WITHOUT_KAONS * tracks["e_fraction"] ** 2)
    leading = np.sign(np.bincount(jet_of + 1, votes, jets + 1)).astype("i1")
    charge = tracks["charge"] * leading[jet_of + 1]
    return {
        "relative_charge": charge,
        "relative_kaon_id": charge * tracks["kaon_id"],
        "kaon_energy": energy,
    }


def _composition(jets: Awkward, charged: Awkward, neutral: Awkward) -> Features:
    of_tracks, of_clusters = charged.e_fraction, neutral.e_fraction
    of_hadrons = of_clusters * ~neutral.is_photon
    return {
        **{"jet_energy": jets.e, "jet_mass": shapes.mass(jets), "cos_theta": abs(jets.pz) / jets.p},
        **{"n_charged": lengths(charged), "n_photons": summed(neutral.is_photon)},
        "charged_fraction": summed(of_tracks),
        "hadron_fraction": summed(of_hadrons),
        "leading_hadron_fraction": largest(of_hadrons),
        "girth": summed(of_tracks * charged.angle) + summed(of_clusters * neutral.angle),
        "dispersion": np.sqrt(summed(of_tracks**2) + summed(of_clusters**2)),
        "jet_charge": abs(summed(charged.charge * np.sqrt(of_tracks))),
    }


def _strangeness(jets: Awkward, charged: Awkward, vertices: Awkward) -> Features:
    fraction, charge = charged.e_fraction, charged.relative_charge
    v0 = np.sqrt(vertices["px"] ** 2 + vertices["py"] ** 2 + vertices["pz"] ** 2) / jets.e
    return {
        "n_kaons": summed(charged.kaon_id),
        "kaon_fraction": summed(fraction * charged.kaon_id),
        "proton_fraction": summed(fraction * charged.proton_id),
        "leading_kaon_fraction": largest(fraction * charged.kaon_id),
        "leading_track_kaon_id": at_largest(fraction, charged.kaon_id),
        "k_short_fraction": largest(v0 * vertices.is_kaon),
        "lambda_fraction": largest(v0 * vertices.is_lambda),
        "net_kaons": summed(charge * charged.kaon_id),
        "opposite_kaon_fraction": summed(fraction * charged.kaon_id * (charge < 0)),
        "net_protons": summed(charge * charged.proton_id * np.sqrt(fraction)),
        "charge_like_kaons": summed(charge * np.sqrt(fraction)),
    }
