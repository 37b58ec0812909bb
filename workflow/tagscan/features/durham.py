"""Exclusive Durham jets of measured particles, with what tells their flavours apart. mm, GeV."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import awkward as ak
import numpy as np
from scipy.special import softmax

from tagscan.arrays import Array, Awkward, Table, offsets, owners, take
from tagscan.data.candidates import stored_list
from tagscan.data.lists import columns, flat, grouped, lengths, lists, records
from tagscan.data.truth import Origin
from tagscan.detector.settings import Detector
from tagscan.features import jets as lifetime
from tagscan.features.jets import Features
from tagscan.features.reductions import at_largest, largest, share, summed
from tagscan.features.tracks import JetTracks
from tagscan.physics import shapes
from tagscan.physics.constants import PION, SPECIES
from tagscan.physics.jets import exclusive_durham

if TYPE_CHECKING:
    from tagscan.channels.durham import Clustering

_ABUNDANCE = (0.02, 0.01, 0.8, 0.12, 0.05)  # of the SPECIES in jets, roughly
_LARGEST_CHI2 = 50.0  # No measurement is surer than this: real ones have tails.
_HEAVY_ENERGY = 1.0  # GeV that a heavy hadron's products must bring to a jet to label it


def durham_features(
    measured: Awkward, detector: Detector, cuts: "Clustering", tokens: Collection[str]
) -> Features:
    """For each jet: its `event`, its features, and its lists, with these columns of tracks."""
    tracks, count = measured.tracks, cuts.n_jets
    charged = shapes.four_momenta(ak.with_name(tracks[["pt", "phi", "pz"]], "Momentum3D"), PION)
    objects = ak.to_packed(ak.concatenate([charged, measured.clusters], axis=1))
    events = np.flatnonzero(lengths(objects) >= count)
    jets, members = exclusive_durham(ak.to_packed(objects[events]), count)
    jets, members, event = ak.flatten(jets), ak.flatten(members), np.repeat(events, count)
    jet_of, jet = np.full(lengths(objects).sum(), -1), owners(lengths(members))
    jet_of[offsets(lengths(objects))[event[jet]] + flat(members)] = jet
    is_track = flat(ak.local_index(objects) < lengths(tracks))

    every = ak.flatten(objects)
    relative = _relative(every, jets[np.maximum(jet_of, 0)]) | {"is_track": is_track}
    of_tracks = take(relative, is_track) | _identification(tracks)
    neutral = take(relative, ~is_track) | {"is_photon": flat(measured.is_photon)}
    charged, neutral, both = (
        grouped(records(take(table, own >= 0)), own[own >= 0], len(jets))
        for table, own in (
            (of_tracks, jet_of[is_track]),
            (neutral, jet_of[~is_track]),
            (relative, jet_of),
        )
    )
    axes = records({"pt": jets.pt, "eta": jets.eta, "phi": jets.phi})
    measured["jets"] = lists(axes, np.bincount(event, minlength=len(measured)))
    found = JetTracks(measured, detector, cuts, jet_of[is_track])
    tagged = found.jets
    fields = {
        **columns(axes),
        **lifetime.paper_features(tagged),
        **lifetime.further_features(tagged),
        **lifetime.chain_features(tagged),
        **_composition(jets, both, charged, neutral),
        **_strangeness(jets, charged, found.vertices),
        **{"event": event, "cause": lifetime.cause(tagged)},
        "tracks": stored_list(
            {n: tagged.tracks[n] for n in ("d0_significance", "z0_significance")}
        ),
    }
    hardest = ak.to_packed(
        neutral[ak.argsort(neutral.e_fraction, ascending=False)[:, : cuts.max_neutrals]]
    )
    fields |= lifetime.tokens(found, tokens, of_tracks)
    fields["neutrals"] = stored_list({n: hardest[n] for n in hardest.fields if n != "is_track"})
    return fields


def hadron_labels(events: Awkward, event: Array, axes: Awkward) -> Array:
    """Truth: 5 for a jet with the products of a b hadron, or else 4 for those of a c hadron, or 0.

    A particle counts for the jet of its event that is nearest in angle.
    """
    jets = grouped(axes, event, len(events))
    heavy = events.particles[events.particles.origin >= Origin.CHARM.value]
    heavy = heavy[ak.broadcast_arrays(lengths(jets) > 0, heavy.pt)[0]]
    one, axis = ak.unzip(ak.cartesian([heavy[["pt", "eta", "phi"]], jets], nested=True))
    cosines = shapes.cosine(ak.with_name(one, "Momentum3D"), axis)
    nearest = flat(ak.argmax(cosines, axis=2, mask_identity=False) + offsets(lengths(jets))[:-1])
    labels = np.zeros(len(event), int)
    for label, origin in ((4, Origin.CHARM), (5, Origin.BOTTOM)):
        energy = flat(heavy.p * (heavy.origin == origin.value))
        labels[np.bincount(nearest, energy, len(event)) > _HEAVY_ENERGY] = label
    return labels


def _relative(objects: Awkward, jets: Awkward) -> Table:
    """Each object beside its own jet."""
    theta = np.asarray(jets.theta)
    return {
        "e_fraction": np.asarray(objects.e / jets.e),
        "angle": np.arccos(np.clip(np.asarray(shapes.cosine(objects, jets)), -1, 1)),
        "delta_theta": np.asarray(objects.theta) - theta,
        "delta_azimuth": np.asarray(objects.deltaphi(jets)) * np.sin(theta),
    }


def _identification(tracks: Awkward) -> Table:
    """For each track in turn: what was measured, and the probabilities of its species."""
    chi2 = np.array([flat(tracks[f"{name}_chi2"]) for name in SPECIES])
    chi2 = np.minimum(chi2 - chi2.min(axis=0), _LARGEST_CHI2)
    odds = np.log(_ABUNDANCE)[:, None] - chi2 / 2
    electron, _, _, kaon, proton = softmax(odds, axis=0)
    return {
        **{name: flat(tracks[name]) for name in ("dndx", "tof_mass_squared", "charge")},
        **{"electron_id": electron, "kaon_id": kaon, "proton_id": proton},
        "kaon_log_odds": odds[3] - odds[2],
    }


def _composition(jets: Awkward, both: Awkward, charged: Awkward, neutral: Awkward) -> Features:
    fraction = both.e_fraction
    return {
        **{"jet_energy": jets.e, "jet_mass": shapes.mass(jets), "cos_theta": abs(jets.pz) / jets.p},
        **{"n_charged": lengths(charged), "n_photons": summed(neutral.is_photon)},
        "charged_fraction": summed(charged.e_fraction),
        "hadron_fraction": summed(neutral.e_fraction * ~neutral.is_photon),
        "leading_hadron_fraction": largest(neutral.e_fraction * ~neutral.is_photon),
        "girth": share(fraction * both.angle, fraction),
        "dispersion": np.sqrt(summed(fraction**2)),
        "jet_charge": abs(summed(charged.charge * np.sqrt(charged.e_fraction))),
    }


def _strangeness(jets: Awkward, charged: Awkward, vertices: Awkward) -> Features:
    fraction = charged.e_fraction
    v0 = np.sqrt(vertices["px"] ** 2 + vertices["py"] ** 2 + vertices["pz"] ** 2) / jets.e
    return {
        "n_kaons": summed(charged.kaon_id),
        "kaon_fraction": summed(fraction * charged.kaon_id),
        "proton_fraction": summed(fraction * charged.proton_id),
        "leading_kaon_fraction": largest(fraction * charged.kaon_id),
        "leading_track_kaon_id": at_largest(fraction, charged.kaon_id),
        "k_short_fraction": largest(v0 * vertices.is_kaon),
        "lambda_fraction": largest(v0 * vertices.is_lambda),
    }
