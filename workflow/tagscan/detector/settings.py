"""A detector: a parametric tracker, by default the b-tagging paper's, and any further parts.

Lengths are in mm, momenta in GeV, angles in rad, the field in T.
"""

from abc import abstractmethod
from collections.abc import Callable, Collection
from itertools import pairwise
from typing import Annotated, Any, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from tagscan.arrays import Awkward
from tagscan.fields import (
    KeyFault,
    Number,
    Positive,
    Probability,
    Settings,
    Several,
    keys_under,
    require_known,
)
from tagscan.registry import Registry

MAX_PILEUP = 1000
_Length = Annotated[Number, Field(ge=0, le=1000)]
_Scale = Annotated[Number, Field(ge=0.01, le=100)]
_NonNegative = Annotated[Number, Field(ge=0)]
_Degrees = Annotated[Number, Field(ge=3, le=177)]
Streams = Callable[[str], "np.random.Generator"]
"""A shard's random streams by name. One that is asked for again goes on where it was."""


class Dependence(Settings):
    """A number, a `constant` with a multiple-`scattering` term, or a table in pT and |eta|.

    A table's `pt` and `eta` are its bins' lower edges; `values` has one row for each of `eta`.
    """

    constant: Positive | None = None
    scattering: _NonNegative = 0
    pt: Several[_NonNegative] = (0,)
    eta: Several[_NonNegative] = (0,)
    values: tuple[tuple[_NonNegative, ...], ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _shorthands(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given if isinstance(given, Dependence) else {"constant": given}
        values = given.get("values")
        if isinstance(values, list) and values and not isinstance(values[0], list):
            by_eta = given.get("eta") and not given.get("pt")
            return given | {"values": [[value] for value in values] if by_eta else [values]}
        return given

    @model_validator(mode="after")
    def _formula_or_table(self) -> Self:
        if self.values and (self.constant or self.scattering):
            raise ValueError("give a formula or a table, not both: set the other's keys to null")
        if not self.values and not self.constant:
            raise ValueError("needs a `constant`, or a table of `values`")
        for key, edges in (("pt", self.pt), ("eta", self.eta)):
            if not edges or any(low >= high for low, high in pairwise(edges)):
                raise KeyFault(key, "the bins' lower edges must rise")
        if [len(row) for row in self.table] != [len(self.pt)] * len(self.eta):
            raise KeyFault(
                "values", f"needs {len(self.eta)} row(s), for eta, of {len(self.pt)}, for pt"
            )
        return self

    @property
    def table(self) -> tuple[tuple[float, ...], ...]:
        """The values by [eta bin][pT bin]; a formula has one bin."""
        return self.values or ((self.constant or 0.0,),)

    @property
    def largest(self) -> float:
        """The largest value in the table."""
        return max(map(max, self.table))


class Resolution(Settings):
    d0: Dependence = Dependence(constant=0.010)
    z0: Dependence = Dependence(constant=0.100)
    phi: Dependence = Dependence(constant=1e-4)
    cot_theta: Dependence = Dependence(constant=1e-3)
    inverse_pt: Dependence = Dependence(constant=1e-3)

    @model_validator(mode="after")
    def _plausible(self) -> Self:
        limits = {"d0": 2, "z0": 20, "phi": 0.05, "cot_theta": 0.2, "inverse_pt": 0.5}
        for key, limit in limits.items():
            width: Dependence = getattr(self, key)
            if min(map(min, width.table)) <= 0:
                raise KeyFault(key, "a width must be above 0")
            if max(width.largest, width.scattering) > limit:
                raise KeyFault(key, f"the limit is {limit}; the units are mm, rad and GeV")
        return self


class Tails(Settings):
    """A share of tracks whose impact parameters are smeared more than reconstruction knows."""

    fraction: Probability = 0
    scale: Annotated[Number, Field(ge=1, le=100)] = 3


class Fakes(Settings):
    """Wrong hit combinations, which arise beside real tracks."""

    rate: Probability = 0
    d0: _Length = 0.5
    z0: _Length = 1


class Layer(Settings):
    radius: Annotated[_Length, Field(gt=0)]
    radiation_lengths: Probability
    interaction_lengths: Probability


class LeptonId(Settings):
    efficiency: Probability
    fake_rate: Probability


class Leptons(Settings):
    min_pt: Positive = 3
    electron: LeptonId = LeptonId(efficiency=0.7, fake_rate=0.005)
    muon: LeptonId = LeptonId(efficiency=0.95, fake_rate=0.005)


class PrimaryVertex(Settings):
    """Fitted from the tracks, or else smeared by `xy` and `z`."""

    fitted: bool = False
    xy: Annotated[Number, Field(ge=0, le=2)] = 0.050
    z: Annotated[Number, Field(ge=0, le=10)] = 0.100
    scale: _Scale = 1

    @model_validator(mode="after")
    def _widths_apply(self) -> Self:
        for key in ("xy", "z", "scale"):
            if self.fitted and getattr(self, key) != PrimaryVertex.model_fields[key].default:
                raise KeyFault(key, "has no effect on a fitted vertex")
        return self


class BeamSpot(Settings):
    xy: Annotated[Number, Field(ge=0, le=2)] = 0
    z: _Length = 56


class Pileup(Settings):
    """A `luminosity` for each crossing, per mb, or a `mean` number of inelastic collisions."""

    luminosity: Annotated[Number, Field(ge=0, le=MAX_PILEUP / 100)] = 0
    mean: Annotated[Number, Field(ge=0, le=MAX_PILEUP)] = 0

    @model_validator(mode="after")
    def _one_of(self) -> Self:
        if self.luminosity and self.mean:
            raise ValueError("give a luminosity or a mean, not both: set the other to 0")
        return self

    @property
    def present(self) -> bool:
        """Whether there is any pile-up."""
        return bool(self.luminosity or self.mean)


class JetResolution(Settings):
    axis: Annotated[Number, Field(ge=0, le=0.2)] = 0
    pt: Probability = 0


class Acceptance(Settings):
    """In the polar angle, in degrees, for tracks and clusters."""

    min_theta: _Degrees = 12
    max_theta: _Degrees = 168

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if self.max_theta - self.min_theta < 10:
            raise KeyFault("max_theta", "must lie at least 10 above min_theta; both are in degrees")
        return self


class Part(Settings):
    """What a detector has beside its tracker. A channel names those that it uses."""

    kind: str

    @abstractmethod
    def measure(
        self, measured: Awkward, events: Awkward, detector: "Detector", streams: Streams
    ) -> Awkward:
        """The measured events, with what this part adds to them or to their tracks."""


PARTS = Registry(
    Part,  # type: ignore[type-abstract]
    "kind",
    {
        "photons": "tagscan.detector.calorimeter.Photons",
        "neutral_hadrons": "tagscan.detector.calorimeter.NeutralHadrons",
        "background": "tagscan.detector.calorimeter.BeamBackground",
        "identification": "tagscan.detector.identification.Identification",
        "ionisation": "tagscan.detector.ionisation.Ionisation",
        "muon_system": "tagscan.detector.muon_system.MuonSystem",
    },
)


class Detector(Settings):
    """Any key beyond the tracker's names a part, or has the `kind` of one."""

    model_config = ConfigDict(extra="allow")

    field: Annotated[Number, Field(ge=0.01, le=20)] = 2
    max_eta: Positive | None = None
    max_radius: Positive | None = None
    resolution: Resolution = Resolution()
    resolution_scale: _Scale = 1
    mismodel_scale: _Scale = 1
    tails: Tails = Tails()
    efficiency: Dependence = Dependence(constant=1)
    efficiency_scale: Annotated[Number, Field(gt=0, le=1)] = 1
    fakes: Fakes = Fakes()
    material: Annotated[Several[Layer], Field(max_length=20)] = ()
    leptons: Leptons = Leptons()
    primary_vertex: PrimaryVertex = PrimaryVertex()
    beam_spot: BeamSpot = BeamSpot()
    pileup: Pileup = Pileup()
    jet_resolution: JetResolution = JetResolution()
    acceptance: Acceptance | None = None

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        found: dict[str, Any] = {}
        for key, value in given.items():
            kind = dict(value).get("kind") if isinstance(value, dict | Part) else None
            require_known([key] * (not kind), [*cls.model_fields, *PARTS.paths])
            if key not in cls.model_fields and value is not None and not isinstance(value, Part):
                with keys_under(key):
                    value = PARTS[kind or key].model_validate(value)
            found |= {} if value is None else {key: value}
        return found

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.efficiency.largest > 1 or self.efficiency.scattering:
            raise KeyFault("efficiency", "must be a fraction up to 1, or a table of them")
        if any(inner.radius >= outer.radius for inner, outer in pairwise(self.material)):
            raise KeyFault("material", "list the layers from the beam outwards")
        return self

    @property
    def parts(self) -> dict[str, Any]:
        """Its parts, by key."""
        return dict(self.model_extra or {})

    def with_only(self, parts: Collection[str]) -> Self:
        """The tracker with these parts, in this order, and then any of the user's own."""
        parts = [*parts, *(key for key, part in self.parts.items() if "." in part.kind)]
        tracker = {key: value for key, value in self if key not in self.parts}
        return self.model_validate(tracker | {key: self.parts[key] for key in parts})

    def accepts(self, theta: Awkward) -> Awkward:
        """Whether each polar angle, in rad, lies within the acceptance."""
        low, high = dict(self.acceptance).values() if self.acceptance else (-np.inf, np.inf)
        return (theta > np.radians(low)) & (theta < np.radians(high))

    def worst_width(self, parameter: str, pt: float) -> float:
        """The widest smearing that a central track of this pT can get, tails aside."""
        width: Dependence = getattr(self.resolution, parameter)
        scale = self.resolution_scale * self.mismodel_scale
        return float(scale * (width.largest**2 + (width.scattering / pt) ** 2) ** 0.5)
