"""What muons and hadrons leave in the absorber and in the chambers behind it.

A place on the chambers is given by its theta and phi as seen from the collision. A depth is a
share of the absorber along the particle's way.
"""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from tagscan.arrays import Array, Awkward, Table, take
from tagscan.data.truth import Fake
from tagscan.detector.settings import Detector, Part, Streams
from tagscan.fields import KeyFault, Number, Positive, Probability
from tagscan.physics.constants import CURVATURE_PER_TESLA, MUON, c_tau, mass

HCAL_DEPTHS = np.linspace(0.3, 1, 9)  # The coil and the lead glass come first.
_CHAMBER_LAYERS, _LEAST_LAYERS = 4, 2
_DECAYS = {211: 1.0, 321: 0.636}  # the share that gives mu nu
_MESON_LENGTH = 1.2  # A meson's mean free path, in nuclear interaction lengths.
_SHOWER_SHAPE = 6  # of the gamma distribution of a shower's length
_LEAK_POSITION, _LEAK_DIRECTION = 150.0, 0.2  # mm and rad, of what leaks from a shower
_LEAK_PER_LAYER = 0.15  # interaction lengths that a leak must have to spare for each layer


def slant(theta: Array) -> Array:
    """A path through the barrel or an end cap, over that at normal incidence."""
    return np.asarray(1 / np.maximum(np.sin(theta), np.abs(np.cos(theta))))


class MuonSystem(Part):
    """A barrel with end caps as far away as its radius. Thicknesses are at normal incidence.

    It adds `strips`: for each muon and hadron, its place and those `fired` in each calorimeter
    layer; and `segments`: a place, a direction, the `layers` hit, a true `particle` and `cause`.
    """

    kind: str = "muon_system"
    coil_radius: Positive = 2200
    radius: Positive = 5000
    interaction_lengths: Annotated[Number, Field(ge=1, le=30)] = 7
    radiation_lengths: Annotated[Number, Field(gt=0, le=1000)] = 80
    energy_loss: Annotated[Number, Field(gt=0, le=20)] = 1.6
    coverage: Probability = 0.93
    layer_efficiency: Probability = 0.9
    position: Annotated[Number, Field(gt=0, le=1000)] = 2
    direction: Annotated[Number, Field(gt=0, le=1)] = 0.005
    resolution_scale: Annotated[Number, Field(ge=0.01, le=1000)] = 1

    @model_validator(mode="after")
    def _coil_inside(self) -> Self:
        if not 100 <= self.coil_radius < self.radius:
            raise KeyFault("coil_radius", "must lie between 100 mm and the chambers' `radius`")
        return self

    def extrapolated(self, table: Table, field: float) -> tuple[Array, Array]:
        """The azimuths of the place and of the direction at the chambers, without scattering."""
        path = self.coil_radius * slant(table["theta"])
        turn = CURVATURE_PER_TESLA * field * table["charge"] / table["p"] * path
        return table["phi"] + turn * (1 - self.coil_radius / self.radius / 2), table["phi"] + turn

    def scattering(self, p: Array, theta: Array) -> tuple[Array, Array]:
        """Highland's angle in a plane, as the momentum falls on the way; and that of the place."""
        left = np.maximum(p - self.energy_loss * slant(theta), 0.2)
        angle = 0.0136 * np.sqrt(self.radiation_lengths * slant(theta) / (p * left))
        return angle, angle * (1 - self.coil_radius / self.radius) / np.sqrt(3)

    def chamber_widths(self, theta: Array) -> tuple[float, Array]:
        """The widths of the measured direction and place, as angles."""
        place = self.resolution_scale * self.position / (self.radius * slant(theta))
        return self.resolution_scale * self.direction, place

    def measure(
        self, measured: Awkward, events: Awkward, detector: Detector, streams: Streams
    ) -> Awkward:
        from tagscan.data.lists import grouped, records
        from tagscan.detector.particles import true_particles

        found = _traverse(self, true_particles(events), detector, streams("muon system"))
        for name, table in zip(("strips", "segments"), found, strict=True):
            measured[name] = grouped(records(table), table["event"], len(measured))
        return measured


def _traverse(
    system: MuonSystem, every: Table, detector: Detector, rng: np.random.Generator
) -> tuple[Table, Table]:
    rows = np.flatnonzero(~np.isin(np.abs(every["pdg"]), (11, 22)))
    born = {name: every[name][rows] for name in ("event", "p", "theta", "phi", "charge", "pdg")}
    pdg, theta, path, count = np.abs(born["pdg"]), born["theta"], slant(born["theta"]), len(rows)

    decays, p, kink, lever = _decays_in_flight(system, born, detector.field, rng)
    is_muon, lengths = (pdg == 13) | decays, system.interaction_lengths * path
    first = rng.exponential(size=count) * np.where(pdg < 1000, _MESON_LENGTH, 1) / lengths
    first[is_muon] = np.inf
    charged, reach = born["charge"] != 0, p / (system.energy_loss * path)
    alone = np.minimum(first, reach) * charged  # how deep it goes as a single track
    # A shower lengthens with the logarithm of its energy.
    mean = np.maximum(1 + 0.7 * np.log(p), 0.2)
    shower = mean * rng.standard_gamma(_SHOWER_SHAPE, count) / _SHOWER_SHAPE / lengths
    end = np.where((first < reach) | ~charged, first + shower, 0)

    chance = rng.random((count, len(HCAL_DEPTHS)), "f4")
    fired = chance < system.layer_efficiency
    single = fired * (1 + (chance < system.layer_efficiency / 3)) * (alone[:, None] > HCAL_DEPTHS)
    inside = (first[:, None] <= HCAL_DEPTHS) & (end[:, None] > HCAL_DEPTHS)
    strips = single + (fired & inside) * np.ceil(chance * 3 * mean[:, None].astype("f4"))

    through = alone >= 1
    possible = np.where(
        through, _CHAMBER_LAYERS, (end - 1) * lengths / _LEAK_PER_LAYER * (reach > 1)
    )
    hits = rng.random((_CHAMBER_LAYERS, count), "f4") < system.layer_efficiency
    layers = (hits & (np.arange(_CHAMBER_LAYERS)[:, None] < possible)).sum(axis=0)
    found = (layers >= _LEAST_LAYERS) & (rng.random(count) < system.coverage)
    seen = np.flatnonzero(found & detector.accepts(theta))

    place, direction = system.extrapolated(born, detector.field)
    particles = {"event": born["event"], "particle": rows, "theta": theta, "phi": place}
    # Across a scatterer, the offset and the angle have a correlation of sqrt(3) / 2.
    a, b, c, d = rng.standard_normal((4, 2, count), "f4")[..., seen]
    theta, through = theta[seen], through[seen]
    angle, offset = system.scattering(p[seen], theta)
    angle = np.where(through, angle, _LEAK_DIRECTION)
    offset = np.where(through, offset, _LEAK_POSITION / (system.radius * path[seen]))
    widths = system.chamber_widths(theta)
    per_angle = np.array([np.ones(len(seen)), 1 / np.sin(theta)])
    turned = (kink[:, seen] + angle * a + widths[0] * c) * per_angle
    moved = (
        kink[:, seen] * lever[seen] + offset * (0.75**0.5 * a + b / 2) + widths[1] * d
    ) * per_angle
    cause = np.select([pdg[seen] == 13, decays[seen]], [Fake.NONE, Fake.DECAY], Fake.PUNCH_THROUGH)
    segments = take(particles, seen) | {
        **{"theta": theta + moved[0], "phi": place[seen] + moved[1]},
        **{"direction_theta": theta + turned[0], "direction_phi": direction[seen] + turned[1]},
        **{"layers": layers[seen], "cause": cause},
    }
    return particles | {"fired": strips.astype("i2")}, segments


def _decays_in_flight(
    system: MuonSystem, born: Table, field: float, rng: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    """Which pions and kaons give a muon before the absorber.

    Then, for all: the momentum there, the kink in theta and across it, and the share of the way
    to the chambers that is left after the kink.
    """
    count = len(born["p"])
    lifetime, (branch, cos, turn) = rng.exponential(size=count), rng.random((3, count))
    decays, p = np.zeros(count, bool), born["p"].copy()
    kink, lever, path = np.zeros((2, count)), np.zeros(count), slant(born["theta"])
    for pdg, share in _DECAYS.items():
        m, flight = mass(pdg), lifetime * c_tau(pdg) * born["p"] / mass(pdg)
        inside = flight < system.coil_radius * path
        rows = np.flatnonzero((np.abs(born["pdg"]) == pdg) & inside & (branch < share))
        parent, along = born["p"][rows], 2 * cos[rows] - 1
        at_rest = (m**2 - MUON**2) / (2 * m)
        forward = (np.hypot(parent, m) * at_rest * along + parent * (m - at_rest)) / m
        across = at_rest * np.sqrt(1 - along**2)
        decays[rows], p[rows] = True, np.hypot(forward, across)
        azimuth = 2 * np.pi * turn[rows]
        kink[:, rows] = np.arctan2(across, forward) * np.array([np.cos(azimuth), np.sin(azimuth)])
        # The softer muon also bends more, for the rest of its way through the field.
        bend = CURVATURE_PER_TESLA * field * born["charge"][rows] * np.sin(born["theta"][rows])
        kink[1, rows] += (
            bend * (1 / p[rows] - 1 / parent) * (system.coil_radius * path - flight)[rows]
        )
        lever[rows] = 1 - flight[rows] / (system.radius * path[rows])
    return decays, p, kink, lever
