"""The ionisation along a track's path in the tracker's drift chambers."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from tagscan.arrays import Array, Awkward
from tagscan.detector.settings import Detector, Part, Streams
from tagscan.fields import Number, Probability

# Primary clusters for each cm of 90% helium and 10% isobutane, against beta gamma, as Delphes's
# TrackCovariance tabulates them.
_BETA_GAMMA = (0.5, 0.8, 1, 2, 3, 4, 5, 8, 10, 12, 15, 20, 50, 100, 200, 500, 1000)
_CLUSTERS = (
    *(42.94, 23.6, 18.97, 12.98, 12.2, 12.13, 12.24, 12.73, 13.03, 13.29, 13.63, 14.08),
    *(15.56, 16.43, 16.8, 16.95, 16.98),
)
_STEPS = 8192  # of an even grid, on which no search is needed
_LENGTH_POWER = 0.37  # A truncated mean improves more slowly than a count.
_MIN_PATH = 5.0  # cm


def clusters_per_cm(beta_gamma: Array) -> Array:
    """The mean number of primary clusters, to 0.1% of the curve between the table's points."""
    knots = np.log(_BETA_GAMMA).tolist()
    grid = np.linspace(knots[0], knots[-1], _STEPS + 1)
    curve = np.exp(np.interp(grid, knots, np.log(_CLUSTERS))).astype("f4")
    place = (np.log(beta_gamma) - knots[0]) * (_STEPS / (knots[-1] - knots[0]))
    return np.asarray(curve.take((place + 0.5).astype(np.intp), mode="clip"))


class ClusterCounting(Part):
    """Gives tracks `dndx`, in clusters for each cm or 0 without gas, and evidence of their species.

    With `method: dedx` the same curve is measured as a truncated mean of the charge.
    """

    kind: str = "cluster_counting"
    method: Literal["clusters", "dedx"] = "clusters"
    efficiency: Probability = 1  # the share of clusters that are counted; 0 switches it off
    dedx_resolution: Annotated[Number, Field(gt=0, le=1)] = 0.055  # relative, for 1 m

    def relative_error(self, rate: Array, cm: Array) -> Array:
        """The width of a measured rate over its mean."""
        used = np.maximum(cm * self.efficiency, 1e-9)
        if self.method == "dedx":
            return np.asarray(self.dedx_resolution * (100 / used) ** _LENGTH_POWER + 0 * rate)
        return np.asarray(1 / np.sqrt(rate * used))

    def measure(
        self, measured: Awkward, events: Awkward, detector: Detector, streams: Streams
    ) -> Awkward:
        from tagscan.detector.particles import track_columns, with_evidence
        from tagscan.physics.constants import MASSES

        tracks = track_columns(measured.tracks, ("gas_path", "beta_gamma"), self.kind)
        mean, cm = clusters_per_cm(tracks["beta_gamma"]), tracks["gas_path"] / 10
        seen = cm * self.efficiency > _MIN_PATH
        dndx = mean * (1 + tracks["deviate"] * self.relative_error(mean, cm)) * seen
        expected = clusters_per_cm(tracks["p"] / np.array(MASSES, "f4")[:, None])
        pulls = (dndx / expected - 1) / self.relative_error(expected, cm) * seen
        measured["tracks"] = with_evidence(measured.tracks, pulls, {"dndx": dndx})
        return measured
