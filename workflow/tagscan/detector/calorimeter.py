"""Parts that add neutral `clusters`, with massless `vector` momenta in GeV, and flags `is_photon`.

The deposits of tracks are taken to be subtracted perfectly. A tracker of layers misses particles
that still reach the calorimeters, as when a K0S decays late; those give clusters too.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from tagscan.arrays import Array, Awkward, Table, concatenate, take
from tagscan.detector.settings import Detector, Part, Streams
from tagscan.fields import Number, Positive, Probability

_Stochastic = Annotated[Number, Field(ge=0, le=3)]
_Angle = Annotated[Number, Field(ge=0, le=0.5)]


class Photons(Part):
    """The relative width of the energy is `stochastic` / sqrt(E) and `constant`, in quadrature."""

    kind: str = "photons"
    stochastic: _Stochastic = 0.16
    constant: Probability = 0.02
    angle: _Angle = 0.005
    min_energy: Positive = 0.1
    efficiency: Probability = 1

    def _stops(self, pdg: Array) -> Array:
        return np.asarray((pdg == 22) | (pdg == 11))

    def measure(
        self, measured: Awkward, events: Awkward, detector: Detector, streams: Streams
    ) -> Awkward:
        from tagscan.data.lists import flat
        from tagscan.detector.particles import particle_rows, stored_particles, with_momenta

        particles = stored_particles(events, ("pt", "eta", "phi", "pdg", "charge"))
        eligible = (particles["charge"] == 0) | bool(detector.layers)
        rows = np.flatnonzero(self._stops(np.abs(particles["pdg"])) & eligible)
        true, rng = with_momenta(take(particles, rows)), streams("clusters")
        event, p, theta, phi = (true[name] for name in ("event", "p", "theta", "phi"))
        (a, b, c), chance = rng.standard_normal((3, len(rows))), rng.random(len(rows))
        clusters = {
            "event": event,
            "e": p + a * np.sqrt(self.stochastic**2 * p + (self.constant * p) ** 2),
            "theta": theta + b * self.angle,
            "phi": phi + c * self.angle / np.sin(theta),
        }
        tracks, tracked = measured.tracks, np.zeros(len(particles["event"]), bool)
        tracked[particle_rows(tracks, particles)[flat(tracks.particle) >= 0]] = True
        found = (clusters["e"] > self.min_energy) & (chance < self.efficiency) & ~tracked[rows]
        return _with_clusters(measured, take(clusters, found), detector, self.kind == "photons")


class NeutralHadrons(Photons):
    """Likewise, for hadrons."""

    kind: str = "neutral_hadrons"
    stochastic: _Stochastic = 1.2
    angle: _Angle = 0.03
    min_energy: Positive = 0.5

    def _stops(self, pdg: Array) -> Array:
        return np.asarray((pdg != 22) & (pdg != 11) & (pdg != 13))


class BeamBackground(Part):
    """Photons above the calorimeter's threshold, even in cos(theta), of an exponential spectrum."""

    kind: str = "background"
    photons: Annotated[Number, Field(ge=0, le=100)] = 0  # the mean number in an event
    energy: Positive = 0.04  # their mean, above the threshold

    def measure(
        self, measured: Awkward, events: Awkward, detector: Detector, streams: Streams
    ) -> Awkward:
        rng, count, parts = streams("beam"), len(events), []
        high, low = np.cos(detector.polar_range)
        # They arrive as a Poisson process in the mean, so a higher one contains the lower.
        arrival = rng.exponential(size=count)
        while (hit := arrival < self.photons).any():
            photons = {
                "event": np.arange(count),
                "e": detector.parts["photons"].min_energy + rng.exponential(self.energy, count),
                "theta": np.arccos(rng.uniform(low, high, count)),
                "phi": rng.uniform(-np.pi, np.pi, count),
            }
            parts.append(take(photons, hit))
            arrival += rng.exponential(size=count)
        return _with_clusters(measured, concatenate(parts), detector, True) if parts else measured


def _with_clusters(
    measured: Awkward, clusters: Table, detector: Detector, photons: bool
) -> Awkward:
    import awkward as ak

    from tagscan.data.lists import columns, flat, lengths, lists, records
    from tagscan.detector.particles import interleaved

    rows = np.flatnonzero(detector.accepts(clusters["theta"]))
    clusters = take(clusters, rows[np.argsort(clusters["event"][rows], kind="stable")])
    theta, phi, sine = clusters["theta"], clusters["phi"], np.sin(clusters["theta"])
    pt, counts = clusters["e"] * sine, np.bincount(clusters["event"], minlength=len(measured))
    found = {"px": pt * np.cos(phi), "py": pt * np.sin(phi), "pz": pt / np.tan(theta)}
    found |= {"e": abs(pt / sine), "is_photon": np.full(len(pt), photons)}
    if "clusters" in measured.fields:
        earlier = columns(ak.flatten(measured.clusters)) | {"is_photon": flat(measured.is_photon)}
        both = np.stack([lengths(measured.clusters), counts], axis=1)
        found, counts = interleaved(earlier, found, both)[0], both.sum(axis=1)
    added = {"is_photon": lists(found.pop("is_photon"), counts)}
    added["clusters"] = lists(records(found, "Momentum4D"), counts)
    return records({name: measured[name] for name in measured.fields} | added)
