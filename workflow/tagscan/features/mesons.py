"""The tag side of a B factory's event: its tracks, its photons, and four global features."""

from typing import TYPE_CHECKING

import awkward as ak
import numpy as np

from tagscan.arrays import Array, Awkward, offsets
from tagscan.data.lists import flat, lengths, lists, with_fields
from tagscan.detector.measure import helices
from tagscan.detector.particles import particle_rows, true_particles, true_species
from tagscan.detector.settings import Detector
from tagscan.features.reductions import share, summed
from tagscan.physics import shapes
from tagscan.physics.constants import CURVATURE_PER_TESLA, MASSES, PI0, SPECIES
from tagscan.physics.v0 import Windows, find_v0s
from tagscan.physics.vertex import VERTEX

if TYPE_CHECKING:
    from tagscan.channels.b_mesons import RestOfEvent

_DISPLACED = 3  # widths of d0, for the softer track of a V0
_MIN_RADIUS, _MIN_POINTING = 1.0, 0.95  # of a V0, in mm and as a cosine
_ABUNDANCE = (0.07, 0.05, 0.7, 0.15, 0.03)  # roughly, in B decays: to choose a mass
_PI0_WIDTH, _NO_PARTNER = 0.007, 10.0


def rest_of_event(
    measured: Awkward, events: Awkward, detector: Detector, cuts: "RestOfEvent", rapidity: float
) -> tuple[Awkward, Awkward, dict[str, Awkward]]:
    """Each event's tracks and photons, with momenta in the centre of mass; and its own features."""
    lab = _tracks(measured, events, detector, cuts)
    ids = {f"{name}_id": flat(lab[f"{name}_id"]) for name in SPECIES}
    likeliest = np.argmax(np.array(list(ids.values())).T * _ABUNDANCE, axis=1)
    masses = lists(np.take(MASSES, likeliest), lengths(lab))
    tracks, photons = (
        ak.to_packed(momenta.boostZ(beta=-np.tanh(rapidity)))
        for momenta in (shapes.four_momenta(lab, masses), measured.clusters)
    )

    # The B is nearly at rest in the centre of mass, so what it lacks is minus what was seen.
    everything = ak.to_packed(ak.concatenate([tracks, photons], axis=1))
    seen = shapes.total(everything)
    recoil = seen - tracks
    # If the track is a lepton, its W goes against the recoil; little else should go that way.
    towards_w = shapes.energy_against(recoil, everything)
    of_tracks = _angles(tracks) | {
        **{name: lab[name] for name in ("charge", "dr", "dz", "dr_significance", "start")},
        **{name: lab[name] for name in (*ids, "in_kaon", "in_lambda", "origin")},
        **{f"signed_{name}": lab.charge * lab[name] for name in ids},
        **{"lab_p": lab.p, "lab_pt": lab.pt, "missing_p": ak.ones_like(lab.pt) * seen.p},
        "cos_thrust": abs(shapes.cosine(tracks, shapes.thrust(everything)[1])),
        "cos_missing": -shapes.cosine(tracks, seen),
        "recoil_mass": shapes.mass(recoil),
        "w_energy": towards_w - tracks.e * (shapes.cosine(tracks, recoil) < 0),
    }
    pulls = np.minimum(shapes.nearest_pair_mass(measured.clusters, PI0) / _PI0_WIDTH, _NO_PARTNER)
    of_photons = _angles(photons) | {"lab_energy": measured.clusters.e, "pi0_pull": pulls}
    own = {
        "photon_count": lengths(photons),
        "track_count": lengths(tracks),
        "kaon_count": summed(lab.in_kaon) // 2,
        "track_pt_sum": summed(lab.pt),
        "missing_p": seen.p,
        "pt": seen.pt,
        "eta": np.arcsinh(seen.pz / np.maximum(seen.pt, 1e-9)),
    }
    tracks, photons = (
        with_fields(momenta, {name: flat(values) for name, values in fields.items()})
        for momenta, fields in ((tracks, of_tracks), (photons, of_photons))
    )
    return tracks, photons, own


def _tracks(measured: Awkward, events: Awkward, detector: Detector, cuts: "RestOfEvent") -> Awkward:
    """Those from near the collision or from a V0."""
    tracks, beam, particles = measured.tracks, measured.beam, true_particles(events)
    dr = abs(tracks.d0 + beam.x * np.sin(tracks.phi) - beam.y * np.cos(tracks.phi))
    z, significance = tracks.z0 - beam.z, dr / np.hypot(tracks.d0_error, detector.beam_spot.xy)
    near = (dr < cuts.max_dr) & (abs(z) < cuts.max_dz)
    weight = (near & (significance < _DISPLACED)) / tracks.z0_error**2
    in_kaon, in_lambda = _v0s(tracks, flat(significance > _DISPLACED), detector, cuts)
    signature = particles["signature"][particle_rows(tracks, particles)]
    fields = {
        **{"dr": flat(dr), "dr_significance": flat(significance)},
        **{"in_kaon": in_kaon, "in_lambda": in_lambda, "dz": flat(z - share(weight * z, weight))},
        "origin": signature * true_species(tracks, particles)[1],
    }
    tracks = ak.without_field(with_fields(tracks, fields), "helix")
    return ak.to_packed(tracks[near | (tracks.in_kaon != 0) | (tracks.in_lambda != 0)])


def _v0s(tracks: Awkward, displaced: Array, detector: Detector, cuts: "RestOfEvent") -> Array:
    """[2, track]: 1 if it is from a K0S; and if from a Lambda, the charge of its proton."""
    rows, first = helices(ak.flatten(tracks)), offsets(lengths(tracks))
    windows = Windows(cuts.kaon_window, cuts.lambda_window, 0.0, cuts.max_pair_chi2)
    roles = (displaced, np.ones(len(rows), bool), np.zeros(len(rows), bool))
    origins, bend = np.zeros(len(tracks), VERTEX), CURVATURE_PER_TESLA * detector.field
    pairs = find_v0s(rows, first, origins, roles, bend, windows)
    x, y, px, py = (pairs[name] for name in ("x", "y", "px", "py"))
    points = x * px + y * py >= _MIN_POINTING * np.hypot(x, y) * np.hypot(px, py)
    pairs, flags = pairs[points & (np.hypot(x, y) >= _MIN_RADIUS)], np.zeros((2, len(rows)), "i1")
    kaons, lambdas = pairs[pairs["is_kaon"]], pairs[pairs["is_lambda"]]
    for member in ("harder", "softer"):
        flags[0, kaons[member]] = 1
        flags[1, lambdas[member]] = np.sign(rows["q_over_pt"][lambdas["harder"]])
    return flags


def _angles(momenta: Awkward) -> dict[str, Awkward]:
    p, pt = momenta.p, momenta.pt
    return {
        **{"p_cms": p, "cos_theta_cms": momenta.pz / p},
        **{"cos_phi_cms": momenta.px / pt, "sin_phi_cms": momenta.py / pt},
    }
