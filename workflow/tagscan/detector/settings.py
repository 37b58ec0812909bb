"""A detector: a tracker, of layers or parametric as in the b-tagging paper, and any further parts.

Lengths are in mm, momenta in GeV, angles in rad, the field in T.
"""

import re
from abc import abstractmethod
from collections.abc import Callable, Collection
from itertools import pairwise
from typing import Annotated, Any, Self

import numpy as np
from pydantic import ConfigDict, Field, ValidationInfo, field_validator, model_validator

from tagscan.arrays import Awkward
from tagscan.detector.layers import EVERY_LAYER, LAYER_NAME, MAX_LAYERS, Group, Layer, Tracking
from tagscan.errors import suggest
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
_WIDTHS = 5  # of the smearing, that a particle can be carried across a cut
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


_ROUGHLY = Resolution(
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
        "cluster_counting": "tagscan.detector.cluster_counting.ClusterCounting",
        "timing": "tagscan.detector.timing.Timing",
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
    layers: dict[str, Layer] = {}
    groups: dict[str, Group] = {}
    tracking: Tracking = Tracking()
    material: Annotated[Several[Cylinder], Field(max_length=20)] = ()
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

    @field_validator("groups")
    @classmethod
    def _every_group(cls, given: dict[str, Group], info: ValidationInfo) -> dict[str, Group]:
        """A group is there to be scanned as soon as a layer names it."""
        if not (layers := info.data.get("layers")):
            return given
        names = [EVERY_LAYER, *(name for layer in layers.values() for name in layer.group)]
        for name in (name for name in given if name not in names and given[name] != Group()):
            raise KeyFault(name, f"no layer has this `group`. {suggest(name, names)}")
        return {name: given.get(name, Group()) for name in names}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.efficiency.largest > 1 or self.efficiency.scattering:
            raise KeyFault("efficiency", "must be a fraction up to 1, or a table of them")
        if any(inner.radius >= outer.radius for inner, outer in pairwise(self.material)):
            raise KeyFault("material", "list the layers from the beam outwards")
        return self

    @model_validator(mode="after")
    def _one_kind_of_tracker(self) -> Self:
        foreign, cause = ("groups", "tracking"), "applies to a tracker of `layers`"
        if self.layers:
            foreign, cause = ("resolution", "material"), "follows from the `layers`: set it to null"
        for key in (
            key for key in foreign if getattr(self, key) != Detector.model_fields[key].default
        ):
            raise KeyFault(key, cause)
        if len(self.layers) > MAX_LAYERS:
            raise KeyFault("layers", f"has {len(self.layers)}; the limit is {MAX_LAYERS}")
        for name, layer in self.placed_layers.items():
            if not re.fullmatch(LAYER_NAME, name):
                raise KeyFault(f"layers.{name}", f"a name must match {LAYER_NAME}")
            if (layer.radius if layer.z is None else layer.z) <= 0:
                raise KeyFault(f"layers.{name}", "its group's `shift` takes it past the centre")
        measuring = [layer for layer in self.layers.values() if layer.resolution]
        if self.layers and len(measuring) < 3 and not any(layer.wires for layer in measuring):
            raise KeyFault("layers", "a helix needs three with a `resolution`, or a drift chamber")
        return self

    @property
    def placed_layers(self) -> dict[str, Layer]:
        """The layers, with the changes of their groups made."""
        placed = dict(self.layers)
        for name, layer in self.layers.items():
            for group in dict.fromkeys((EVERY_LAYER, *layer.group)):
                placed[name] = placed[name].changed(self.groups[group])
        return placed

    @property
    def has_material(self) -> bool:
        """Whether photons can convert, and hadrons interact."""
        return bool(self.material or self.layers)

    @property
    def barrels(self) -> list[tuple[float, float]]:
        """The radius and half-length of each cylinder of material."""
        layers = self.placed_layers.values()
        solid = [own for own in layers if own.shape == "barrel" and own.radiation_lengths]
        found = [(layer.radius, layer.half_length or np.inf) for layer in solid]
        return found or [(cylinder.radius, np.inf) for cylinder in self.material]

    @property
    def idle(self) -> dict[str, str]:
        """Its settings that change nothing, as a study names them, each with the reason."""
        chambers = any(layer.wires for layer in self.layers.values())
        active = {name for one in self.layers.values() if one.resolution for name in one.group}
        passive = self.groups.keys() - active - {EVERY_LAYER}
        cases = {
            "the group has no measuring layer": [
                f"groups.{name}.{key}_scale"
                for name in passive
                for key in ("resolution", "efficiency")
            ],
            "the tracker's widths follow from its layers": ["resolution"] * bool(self.layers),
            "the tracker has no layers": ["tracking"] * (not self.layers),
            "the tracker has no drift chamber": ["tracking.min_wires", "cluster_counting"]
            * (not chambers),
            "detector.tails.fraction is 0": ["tails.scale"] * (not self.tails.fraction),
            "detector.tails.scale is 1": ["tails.fraction"] * (self.tails.scale == 1),
            "detector.fakes.rate is 0": ["fakes.d0", "fakes.z0"] * (not self.fakes.rate),
        }
        found = {f"detector.{key}": reason for reason, keys in cases.items() for key in keys}
        bare = {"reconstruction.vertex.material_window": "the detector has no material"}
        return found | ({} if self.has_material else bare)

    @property
    def caveats(self) -> dict[str, str]:
        """What a reader of a scan must be told, by the setting as a study names it."""
        caveat = (
            "This tracker is parametric: its `material` converts photons and stops hadrons, but "
            "leaves the track widths alone. To move those too, describe it by `layers`."
        )
        return {"detector.material": caveat} if self.material else {}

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

    def softest_passing(self, min_pt: float) -> float:
        """The least true pT that can be measured above a cut."""
        return 1 / (1 / min_pt + _WIDTHS * self.worst_width("inverse_pt", min_pt))

    def worst_width(self, parameter: str, pt: float) -> float:
        """The widest smearing that a central track of this pT can get, tails aside."""
        width: Dependence = getattr(_ROUGHLY if self.layers else self.resolution, parameter)
        scale = self.resolution_scale * self.mismodel_scale
        return float(scale * (width.largest**2 + (width.scattering / pt) ** 2) ** 0.5)
