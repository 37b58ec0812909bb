"""The time of flight from the collision to a closed cylinder. Lengths in mm, times in ps."""

from typing import Annotated

import numpy as np
from pydantic import Field

from tagscan.arrays import Awkward
from tagscan.detector.settings import Detector, Part, Streams
from tagscan.fields import Number, Probability

_LIGHT = 0.299792458  # mm/ps
_Size = Annotated[Number, Field(ge=50, le=20_000)]


class Timing(Part):
    """Gives tracks `tof_mass_squared` in GeV^2, or 0 if untimed, and evidence of their species.

    The collision's time is known, and every particle is taken to have come from it.
    """

    kind: str = "timing"
    resolution: Annotated[Number, Field(ge=1, le=10_000)] = 30
    efficiency: Probability = 1  # 0 switches it off
    radius: _Size = 2250
    half_length: _Size = 2500

    def measure(
        self, measured: Awkward, events: Awkward, detector: Detector, streams: Streams
    ) -> Awkward:
        from scipy.special import ndtr

        from tagscan.data.lists import flat
        from tagscan.detector import particles as truth
        from tagscan.physics.constants import CURVATURE_PER_TESLA, MASSES

        particles, tracks, rng = truth.true_particles(events), measured.tracks, streams(self.kind)
        cot, p = flat(tracks.cot), flat(tracks.p)
        bending = flat(tracks.pt) / abs(CURVATURE_PER_TESLA * detector.field)  # its radius
        with np.errstate(invalid="ignore", divide="ignore"):
            to_barrel = 2 * bending * np.arcsin(self.radius / (2 * bending))
            path = np.fmin(to_barrel, self.half_length / abs(cot))
        deviates, chance = (truth.track_deviates(tracks, particles, rng) for _ in range(2))
        # A track that would have to turn back first is lost, as it is to the tracker.
        timed = (
            (path < np.pi * bending) & (path < flat(tracks.end)) & (ndtr(chance) < self.efficiency)
        )
        at_light_speed = np.where(timed, path, 1) * np.hypot(1, cot) / _LIGHT
        mass, true_p = truth.true_momenta(tracks, particles)
        time = at_light_speed * np.hypot(1, mass / true_p) + self.resolution * deviates
        ratio = np.array(MASSES)[:, None] / p
        expected = at_light_speed * np.hypot(1, ratio)
        blur = expected * ratio**2 / (1 + ratio**2) * flat(tracks.q_over_pt_error * tracks.pt)
        pulls = (time - expected) / np.hypot(self.resolution, blur) * timed
        squared = p**2 * ((time / at_light_speed) ** 2 - 1) * timed
        measured["tracks"] = truth.with_evidence(tracks, pulls, {"tof_mass_squared": squared})
        return measured
