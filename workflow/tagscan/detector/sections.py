"""The sections of a detector's settings, but for its layers and its parts.

Lengths are in mm, momenta in GeV, angles in rad.
"""

from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from tagscan.fields import KeyFault, Number, Positive, Probability, Settings, Several

MAX_PILEUP = 1000
_Length = Annotated[Number, Field(ge=0, le=1000)]
Scale = Annotated[Number, Field(ge=0.01, le=100)]
_NonNegative = Annotated[Number, Field(ge=0)]
_Degrees = Annotated[Number, Field(ge=3, le=177)]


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


ROUGHLY = Resolution(
    z0=Dependence(constant=0.1, scattering=0.1),
    phi=Dependence(constant=2e-4, scattering=2e-3),
    cot_theta=Dependence(constant=1e-3, scattering=3e-3),
    inverse_pt=Dependence(constant=1e-3, scattering=0.02),
)
"""Widths that no usable tracker of layers exceeds. They only set margins around cuts."""


class Tails(Settings):
    """A share of tracks that are smeared more than reconstruction knows.

    A parametric tracker widens only d0 and z0; one of layers all five, which are correlated.
    """

    fraction: Probability = 0
    scale: Annotated[Number, Field(ge=1, le=100)] = 3


class Fakes(Settings):
    """Wrong hit combinations, which arise beside real tracks."""

    rate: Probability = 0
    d0: _Length = 0.5
    z0: _Length = 1


class Cylinder(Settings):
    """Material in a parametric tracker. Particles interact in it, but it scatters nothing."""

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
    scale: Scale = 1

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
