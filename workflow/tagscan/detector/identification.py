"""Particle identification, as three Gaussian measurements of unit width.

One tells electrons from all else, one muons, and one orders pions, kaons and protons.
"""

from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from tagscan.arrays import Array, Awkward
from tagscan.detector.settings import Detector, Part, Streams
from tagscan.fields import KeyFault, Number, Positive, Several

_Separations = Several[Annotated[Number, Field(ge=0, le=1000)]]


class Identification(Part):
    """Gives tracks `electron_id` to `proton_id`.

    Its settings say how far apart species lie, in widths, at each of the `momentum` values.
    """

    kind: str = "identification"
    momentum: Annotated[Several[Positive], Field(min_length=1)] = (1,)
    electron: _Separations = (4.2,)  # from all others
    muon: _Separations = (3,)  # from all others
    kaon: _Separations = (2.7,)  # from pions
    proton: _Separations = (2.7,)  # from kaons
    scale: Annotated[Number, Field(ge=0, le=100)] = 1

    @model_validator(mode="after")
    def _a_value_a_momentum(self) -> Self:
        if any(low >= high for low, high in pairwise(self.momentum)):
            raise KeyFault("momentum", "the values must rise")
        for key in ("electron", "muon", "kaon", "proton"):
            if len(getattr(self, key)) != len(self.momentum):
                raise KeyFault(key, f"needs {len(self.momentum)} value(s), one for each momentum")
        return self

    def likelihoods(self, species: Array, p: Array, deviates: Array) -> Array:
        """[electron, muon, pion, kaon or proton; track]: each likelihood over their sum."""
        electron, muon, kaon, proton = (
            self.scale * np.interp(p, self.momentum, separation)
            for separation in (self.electron, self.muon, self.kaon, self.proton)
        )
        expected = np.zeros((5, 3, len(p)))  # [species, measurement, track]
        expected[0, 0], expected[1, 1], expected[3:, 2] = electron, muon, (kaon, kaon + proton)
        measured = expected[species, :, np.arange(len(p))].T + deviates
        likelihood = np.exp(-((measured - expected) ** 2).sum(axis=1) / 2)
        return np.asarray(likelihood / likelihood.sum(axis=0))

    def measure(
        self, measured: Awkward, events: Awkward, detector: Detector, streams: Streams
    ) -> Awkward:
        from tagscan.data.lists import flat, with_fields
        from tagscan.detector.particles import particle_rows, true_particles, true_species
        from tagscan.physics.constants import SPECIES

        particles, tracks = true_particles(events), measured.tracks
        # A particle's tracks, such as the two of a conversion, take their deviates by charge.
        deviates = streams("identification").standard_normal((3, len(particles["p"]), 2), "f4")
        deviates = deviates[:, particle_rows(tracks, particles), 1 * flat(tracks.charge > 0)]
        found = self.likelihoods(true_species(tracks, particles)[0], flat(tracks.p), deviates)
        ids = {f"{name}_id": own for name, own in zip(SPECIES, found, strict=True)}
        measured["tracks"] = with_fields(tracks, ids)
        return measured
