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

from tagscan.arrays import Array, Awkward
from tagscan.detector.layers import EVERY_LAYER, LAYER_NAME, MAX_LAYERS, Group, Layer, Tracking
from tagscan.detector.sections import (
    ROUGHLY,
    Acceptance,
    BeamSpot,
    Cylinder,
    Dependence,
    Fakes,
    JetResolution,
    Leptons,
    Pileup,
    PrimaryVertex,
    Resolution,
    Scale,
    Tails,
)
from tagscan.errors import suggest
from tagscan.fields import (
    KeyFault,
    Number,
    Positive,
    Settings,
    Several,
    keys_under,
    require_known,
)
from tagscan.registry import Registry

_WIDTHS = 5  # of the smearing, that a particle can be carried across a cut
Streams = Callable[[str], "np.random.Generator"]
"""A shard's random streams by name. One that is asked for again goes on where it was."""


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
    resolution_scale: Scale = 1
    mismodel_scale: Scale = 1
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
            if kind and kind != key and kind in PARTS.paths:
                raise KeyFault(f"{key}.kind", f"channels look for this part under the key {kind}")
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

    @property
    def polar_range(self) -> Array:
        """The least and the largest polar angle that it accepts, in rad."""
        own = self.acceptance
        return np.radians([own.min_theta, own.max_theta] if own else [0, 180])

    def accepts(self, theta: Array) -> Array:
        """Whether each polar angle, in rad, lies within the acceptance, if there is one."""
        low, high = self.polar_range
        return np.asarray((theta > low) & (theta < high) | (self.acceptance is None))

    def softest_passing(self, min_pt: float) -> float:
        """The least true pT that can be measured above a cut."""
        return 1 / (1 / min_pt + _WIDTHS * self.worst_width("inverse_pt", min_pt))

    def worst_width(self, parameter: str, pt: float) -> float:
        """The widest smearing that a central track of this pT can get, tails aside."""
        width: Dependence = getattr(ROUGHLY if self.layers else self.resolution, parameter)
        scale = self.resolution_scale * self.mismodel_scale
        return float(scale * (width.largest**2 + (width.scattering / pt) ** 2) ** 0.5)
