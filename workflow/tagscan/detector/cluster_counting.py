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
_LENGTH_POWER = 0.37  # A truncated mean improves more slowly than a count.
_MIN_PATH = 5.0  # cm


def clusters_per_cm(beta_gamma: Array) -> Array:
    """The mean number of primary clusters."""
    log = np.interp(np.log(beta_gamma), np.log(_BETA_GAMMA), np.log(_CLUSTERS))
    return np.asarray(np.exp(log))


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
        from tagscan.data.lists import flat
        from tagscan.detector import particles as truth
        from tagscan.physics.constants import MASSES

        particles, tracks = truth.true_particles(events), measured.tracks
        (mass, p), cm = truth.true_momenta(tracks, particles), flat(tracks.gas_path) / 10
        mean, seen = clusters_per_cm(p / mass), cm * self.efficiency > _MIN_PATH
        deviates = truth.track_deviates(tracks, particles, streams(self.kind))
        dndx = mean * (1 + deviates * self.relative_error(mean, cm)) * seen
        expected = clusters_per_cm(flat(tracks.p) / np.array(MASSES)[:, None])
        pulls = (dndx / expected - 1) / self.relative_error(expected, cm) * seen
        measured["tracks"] = truth.with_evidence(tracks, pulls, {"dndx": dndx})
        return measured
