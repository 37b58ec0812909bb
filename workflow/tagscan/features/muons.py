"""Muon candidates: in each event, the best match of a track to a segment in the muon chambers."""

from typing import TYPE_CHECKING

import awkward as ak
import numpy as np

from tagscan.arrays import Awkward
from tagscan.data.lists import flat, lengths, lists, records
from tagscan.data.truth import Fake
from tagscan.detector.ionisation import bethe_bloch
from tagscan.detector.particles import particle_rows, true_particles, true_species
from tagscan.detector.settings import Detector
from tagscan.physics.constants import MASSES, MUON

if TYPE_CHECKING:
    from tagscan.channels.muons import Selection

_NO_RIVAL = 100.0  # `match_next` where no other track is nearer than this
_ROAD = 0.05  # rad around the track, within which the hadron calorimeter's strips count


def muon_features(
    measured: Awkward, events: Awkward, detector: Detector, cuts: "Selection"
) -> dict[str, Awkward]:
    """For each candidate: its `event`, its features, and as truth `is_muon` and a `cause`."""
    system, particles, given = (
        detector.parts["muon_system"],
        true_particles(events),
        measured.tracks,
    )
    names = ("p", "pt", "theta", "phi", "charge", "dedx", "dedx_error")
    table = {name: flat(getattr(given, name)) for name in names}
    table["place"], table["direction"] = system.extrapolated(table, detector.field)
    # The widths that a muon's match would have.
    scattered = system.scattering(table["p"], table["theta"])
    widths = map(np.hypot, scattered, system.chamber_widths(table["theta"]))
    table["direction_width"], table["place_width"] = widths
    table["is_muon"] = true_species(given, particles)[0] == MASSES.index(MUON)
    table["particle"] = particle_rows(given, particles)
    tracks = lists(records(table), lengths(given))
    tracks, segments = tracks[tracks.p > cuts.min_momentum], measured.segments

    segment, track = ak.unzip(ak.cartesian([segments, tracks]))
    position = _angle(track.theta, track.place, segment.theta, segment.phi) / track.place_width
    allowed = (abs(np.cos(track.theta)) < cuts.max_cos_theta) & (position < cuts.max_match)
    event = np.flatnonzero(ak.any(allowed, axis=1))
    segment, track, position, allowed = (x[event] for x in (segment, track, position, allowed))
    first = ak.argmin(ak.where(allowed, position, np.inf), axis=1, mask_identity=False)
    best = ak.local_index(position) == first
    chosen, matched = ak.flatten(track[best]), ak.flatten(segment[best])
    rivals = position[(segment.particle == matched.particle) & ~best]
    turned = _angle(chosen.theta, chosen.direction, matched.direction_theta, matched.direction_phi)

    # The strips along each track count, whichever particles fired them.
    others = measured.strips[event]
    near = others.fired[_angle(chosen.theta, chosen.place, others.theta, others.phi) < _ROAD]
    strips = np.asarray(ak.sum(near, axis=1))
    layers, its_own = np.count_nonzero(strips, axis=1), matched.particle == chosen.particle
    cause = ak.where(its_own, matched.cause, Fake.MISASSOCIATION.value)
    return {
        "match_position": flat(position[best]),
        "match_direction": turned / chosen.direction_width,
        "match_next": ak.min(rivals, axis=1, initial=_NO_RIVAL, mask_identity=False),
        "segment_layers": matched.layers,
        "hcal_layers": layers,
        "hcal_last_layer": ((strips > 0) * np.arange(1, strips.shape[1] + 1)).max(axis=1),
        "hcal_strips": strips.sum(axis=1) / np.maximum(layers, 1),
        "dedx_pull": (chosen.dedx / bethe_bloch(np.asarray(chosen.p) / MUON) - 1)
        / chosen.dedx_error,
        "dedx_error": chosen.dedx_error,
        **{"momentum": chosen.p, "pt": chosen.pt, "phi": chosen.phi},
        "eta": -np.log(np.tan(chosen.theta / 2)),
        **{"event": event, "is_muon": chosen.is_muon, "cause": cause * ~chosen.is_muon},
    }


def _angle(theta: Awkward, phi: Awkward, other_theta: Awkward, other_phi: Awkward) -> Awkward:
    apart = (phi - other_phi + np.pi) % (2 * np.pi) - np.pi
    return np.hypot(theta - other_theta, np.sin(theta) * apart)
