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
        from tagscan.detector.particles import track_columns, with_evidence
        from tagscan.physics.constants import CURVATURE_PER_TESLA, MASSES

        tracks = track_columns(measured.tracks, ("end", "beta_gamma", "q_over_pt_error"), self.kind)
        pt, p = tracks["pt"], tracks["p"]
        bending = pt / abs(CURVATURE_PER_TESLA * detector.field)  # its radius
        with np.errstate(invalid="ignore", divide="ignore"):
            to_barrel = 2 * bending * np.arcsin(self.radius / (2 * bending))
            path = np.fmin(to_barrel, self.half_length / abs(tracks["cot"]))
        # A track that would have to turn back first is lost, as it is to the tracker.
        timed = (path < np.pi * bending) & (path < tracks["end"])
        timed &= tracks["chance"] < self.efficiency
        at_light_speed = np.where(timed, path, 1) * (p / pt) / _LIGHT
        time = at_light_speed * np.sqrt(1 + 1 / tracks["beta_gamma"] ** 2)
        time += self.resolution * tracks["deviate"]
        ratio = (np.array(MASSES, "f4")[:, None] / p) ** 2
        expected = at_light_speed * np.sqrt(1 + ratio)
        blur = expected * ratio / (1 + ratio) * (tracks["q_over_pt_error"] * pt)
        pulls = (time - expected) / np.sqrt(self.resolution**2 + blur**2) * timed
        squared = p**2 * ((time / at_light_speed) ** 2 - 1) * timed
        measured["tracks"] = with_evidence(measured.tracks, pulls, {"tof_mass_squared": squared})
        return measured
