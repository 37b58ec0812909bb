"""Hemispheres of Z decays, each with its leading Durham jet and that jet's vertex."""

from typing import TYPE_CHECKING

import awkward as ak
import numpy as np

from tagscan.arrays import Awkward, owners
from tagscan.data.lists import flat, lengths, lists, records
from tagscan.detector.settings import Detector
from tagscan.features.jets import (
    Features,
    cause,
    chain_features,
    further_features,
    paper_features,
)
from tagscan.features.reductions import largest, ranked, share, summed
from tagscan.features.tracks import JetTracks
from tagscan.physics import shapes
from tagscan.physics.constants import PION
from tagscan.physics.jets import durham

if TYPE_CHECKING:
    from tagscan.channels.hemispheres import Selection

_MAX_D0 = 25.0  # mm, for a track to count in shapes and jets
_SLOW_PION = (1.0, 3.5)  # GeV: the momenta of the pion from a fast D* -> D pi
_NO_SLOW_PION = 2.0  # GeV, across the jet


def hemisphere_features(
    measured: Awkward,
    detector: Detector,
    cuts: "Selection",
    energy: float,
) -> tuple[Features, JetTracks]:
    """For each hemisphere with a jet: its `event`, shapes and lifetime features; and the jets."""
    tracks = measured.tracks
    good = tracks[["pt", "phi", "pz"]][(tracks.pt > cuts.min_track_pt) & (abs(tracks.d0) < _MAX_D0)]
    charged = shapes.four_momenta(ak.with_name(good, "Momentum3D"), PION)
    objects = ak.to_packed(ak.concatenate([charged, measured.clusters], axis=1))
    objects["charged"] = ak.local_index(objects) < lengths(good)
    thrust, axis = shapes.thrust(objects)
    accepted = np.flatnonzero(
        (lengths(good) >= cuts.events.min_tracks)
        & np.asarray(summed(objects.e) > cuts.events.min_energy * energy)
        & np.asarray(abs(axis.pz) < cuts.events.max_cos_thrust)
    )
    objects, axis = ak.to_packed(objects[accepted]), axis[accepted]

    jets = durham(objects, cuts.y_cut)
    forward = shapes.cosine(jets, axis) > 0
    leads = jets.e == ak.where(forward, largest(jets.e * forward), largest(jets.e * ~forward))
    one, jet = ak.unzip(ak.cartesian([objects, jets], nested=True))
    objects["in_jet"] = leads[ak.argmax(shapes.cosine(one, jet), axis=2, mask_identity=False)]
    objects["forward"] = shapes.cosine(objects, axis) > 0
    order = ak.argsort(forward[leads] * 1)
    jets, forward = ak.to_packed(jets[leads][order]), flat(forward[leads][order])
    event, jets = owners(lengths(jets)), ak.flatten(jets)
    members = ak.to_packed(objects[event][objects.forward[event] == forward])
    event = accepted[event]

    axes = records({"pt": jets.pt, "eta": jets.eta, "phi": jets.phi})
    measured["jets"] = lists(axes, np.bincount(event, minlength=len(measured)))
    found = JetTracks(measured, detector, cuts)
    tagged = found.jets
    lifetime = paper_features(tagged) | further_features(tagged) | chain_features(tagged)
    return {
        **lifetime,
        "decay_length": np.copysign(lifetime["sv_distance"], lifetime["sv_significance"]),
        **_shapes(members, jets),
        **{"thrust": thrust[event], "pt": axes.pt, "eta": axes.eta, "phi": axes.phi},
        **{"event": event, "cause": cause(tagged)},
    }, found


def _shapes(objects: Awkward, jets: Awkward) -> Features:
    total = shapes.total(objects)
    at_rest = shapes.in_rest_frame(objects, total)
    moments, eigenvalues = shapes.fox_wolfram(at_rest), shapes.sphericity_eigenvalues(at_rest)
    p, in_jet, is_track = objects.p, objects.in_jet, objects.in_jet & objects.charged
    across = p * np.sqrt(np.maximum(1 - shapes.cosine(objects, jets) ** 2, 0))
    hardest, second, third = ranked(p * is_track, 3)
    slow = is_track & (p > _SLOW_PION[0]) & (p < _SLOW_PION[1])
    return {
        **{f"fox_wolfram_{order}": moments[:, order - 2] for order in (2, 3, 4)},
        "largest_eigenvalue": eigenvalues[:, 2],
        "smallest_eigenvalue": eigenvalues[:, 0],
        "hemisphere_mass": shapes.mass(total),
        "jet_energy": jets.e,
        "jet_mass": shapes.mass(jets),
        "jet_broadening": share(across * in_jet, p * in_jet),
        "n_tracks": summed(is_track),
        "n_clusters": summed(in_jet & ~is_track),
        "charged_fraction": share(objects.e * is_track, objects.e * in_jet),
        "leading_track_fraction": hardest / jets.e,
        "second_track_fraction": second / jets.e,
        "leading_tracks_mass": shapes.mass(shapes.total(objects[is_track & (p >= third)])),
        "slow_pion_pt": _NO_SLOW_PION - largest(np.maximum(_NO_SLOW_PION - across, 0) * slow),
    }
