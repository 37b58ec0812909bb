"""The specific energy loss in a drift chamber of argon at 4 bar."""

from typing import Annotated

import numpy as np
from pydantic import Field

from tagscan.arrays import Array, Awkward
from tagscan.detector.settings import Detector, Part, Streams
from tagscan.fields import Number

_ELECTRON_MASS, _EXCITATION = 510_999.0, 188.0  # eV
_LARGEST_TRANSFER = 5000.0  # eV: a truncated mean does not see harder collisions
_PRESSURE = 4
# Sternheimer's parameters for argon at 1 bar.
_X0, _X1, _C, _A, _K = 1.7635, 4.4855, 11.948, 0.19714, 2.9618
_FULL_LENGTH = 0.68  # Down to this sin(theta), a track crosses every wire.
_SHARED = 0.7  # the share of samples lost to a track at the same azimuth


def bethe_bloch(beta_gamma: Array) -> Array:
    """The restricted energy loss with the density effect, in units of about its minimum."""
    beta2 = beta_gamma**2 / (1 + beta_gamma**2)
    x = np.log10(beta_gamma * _PRESSURE**0.5)
    delta = np.where(x > _X0, 2 * np.log(10) * x - _C + _A * np.maximum(_X1 - x, 0) ** _K, 0)
    logarithm = np.log(2 * _ELECTRON_MASS * beta_gamma**2 * _LARGEST_TRANSFER / _EXCITATION**2)
    return np.asarray((logarithm - beta2 - delta) / beta2 / 14.4)


class Ionisation(Part):
    """Gives tracks a `dedx` and its relative `dedx_error`."""

    kind: str = "ionisation"
    resolution: Annotated[Number, Field(gt=0, le=1)] = 0.032  # relative, with every sample
    overlap: Annotated[Number, Field(gt=0, le=1)] = 0.02  # the azimuth within which hits are shared

    def relative_error(self, theta: Array, nearest: Array) -> Array:
        """The error from the samples that a track has, at an azimuth `nearest` from the next."""
        length = np.minimum(np.abs(np.tan(theta)) / np.tan(np.arcsin(_FULL_LENGTH)), 1)
        samples = length * (1 - _SHARED * np.exp(-nearest / self.overlap))
        return np.asarray(self.resolution / np.sqrt(samples))

    def measure(
        self, measured: Awkward, events: Awkward, detector: Detector, streams: Streams
    ) -> Awkward:
        from tagscan.data.lists import flat, lengths, with_fields
        from tagscan.detector.particles import particle_rows, true_particles, true_species
        from tagscan.physics.constants import MASSES
        from tagscan.physics.shapes import nearest_in_azimuth

        particles, tracks = true_particles(events), measured.tracks
        nearest = nearest_in_azimuth(flat(tracks.phi), lengths(tracks))
        error = self.relative_error(flat(tracks.theta), nearest)
        deviates = streams("ionisation").standard_normal(len(particles["p"]))
        mean = bethe_bloch(flat(tracks.p) / np.take(MASSES, true_species(tracks, particles)[0]))
        dedx = mean * (1 + error * deviates[particle_rows(tracks, particles)])
        measured["tracks"] = with_fields(tracks, {"dedx": dedx, "dedx_error": error})
        return measured
