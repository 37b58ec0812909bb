"""The layers of a tracker that is described by its geometry. Lengths in mm, angles in rad."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tagscan.fields import Integer, KeyFault, Number, Probability, Settings, Several

MAX_LAYERS = 2000
LAYER_NAME = r"[A-Za-z][A-Za-z0-9_]*"
EVERY_LAYER = "all"
_SILICON = 93.7 / 465.2  # its radiation length over its interaction length
_Length = Annotated[Number, Field(gt=0, le=20_000)]
_Thickness = Annotated[Number, Field(ge=0, le=5)]
_Factor = Annotated[Number, Field(ge=0, le=100)]


class Layer(Settings):
    """A barrel; with `z`, a pair of disks; with `wires`, a drift chamber.

    Without a `resolution` it is passive. For disks and chambers, `radius` is the inner one.
    """

    radius: Annotated[Number, Field(ge=0, le=20_000)] = 0
    half_length: _Length | None = None
    outer_radius: _Length | None = None
    z: _Length | None = None
    wires: Annotated[Integer, Field(ge=2, le=1000)] | None = None
    radiation_lengths: _Thickness = 0
    interaction_lengths: _Thickness | None = None
    resolution: Annotated[Several[Annotated[Number, Field(gt=0)]], Field(max_length=2)] = ()
    stereo: Annotated[Several[Annotated[Number, Field(ge=-1.6, le=1.6)]], Field(max_length=2)] = ()
    efficiency: Probability = 1
    group: Several[Annotated[str, Field(pattern=f"^{LAYER_NAME}$")]] = ()

    @property
    def shape(self) -> Literal["barrel", "disks", "chamber"]:
        """What its keys make it."""
        return "disks" if self.z else "chamber" if self.wires else "barrel"

    @property
    def nuclear_thickness(self) -> float:
        """Its interaction lengths: as given, or as if it were silicon."""
        given = self.interaction_lengths
        return _SILICON * self.radiation_lengths if given is None else given

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        needs = {"barrel": ["radius"], "disks": ["outer_radius"]}
        lacks = {"barrel": ["outer_radius"], "disks": ["half_length", "wires"]}
        for key in needs.get(self.shape, ["radius", "outer_radius", "resolution"]):
            if not getattr(self, key):
                raise KeyFault(key, f"is required for {self._in_words}")
        for key in lacks.get(self.shape, []):
            if getattr(self, key):
                advice = "Disks have a `z`, and a drift chamber `wires`."
                raise KeyFault(key, f"does not apply to {self._in_words}. {advice}")
        if self.outer_radius and self.outer_radius <= self.radius:
            raise KeyFault("outer_radius", f"must exceed the inner `radius`, {self.radius:g}")
        return self

    @model_validator(mode="after")
    def _measures_sensibly(self) -> Self:
        if self.resolution and self.resolution[0] > 2:
            raise KeyFault("resolution", "is in mm, up to 2 across the beam: 3 µm is 0.003")
        if not self.resolution and (self.stereo or self.efficiency < 1):
            raise KeyFault("resolution", "is required with `stereo` or `efficiency`")
        if self.wires and len(self.resolution) > 1:
            raise KeyFault("resolution", "a wire has one: z comes from `stereo`")
        if not self.wires and len(self.stereo) not in (0, len(self.resolution)):
            raise KeyFault("stereo", "give one angle and one resolution, or two of each")
        return self

    @property
    def _in_words(self) -> str:
        return {"barrel": "a barrel", "disks": "disks"}.get(self.shape, "a drift chamber")

    def changed(self, group: "Group") -> "Layer":
        """The layer with a group's changes made."""
        moved = ["z"] if self.z else ["radius", *["outer_radius"] * bool(self.wires)]
        return self.model_copy(
            update={key: getattr(self, key) + group.shift for key in moved}
            | {
                "radiation_lengths": self.radiation_lengths * group.material_scale,
                "interaction_lengths": self.nuclear_thickness * group.material_scale,
                "resolution": tuple(width * group.resolution_scale for width in self.resolution),
                "efficiency": self.efficiency * group.efficiency_scale,
            }
        )


class Group(Settings):
    """Changes to all layers of a group. `shift` moves barrels outwards, and disks along z."""

    shift: Annotated[Number, Field(ge=-5000, le=5000)] = 0
    material_scale: _Factor = 1
    resolution_scale: Annotated[Number, Field(ge=0.01, le=100)] = 1
    efficiency_scale: Probability = 1


class Tracking(Settings):
    """A track is found with `min_hits` outside drift chambers, or with `min_wires` in them."""

    min_hits: Annotated[Integer, Field(ge=1, le=100)] = 3
    min_wires: Annotated[Integer, Field(ge=1, le=10_000)] = 20
    scattering_tail: Annotated[Number, Field(ge=0, le=10)] = 1  # a factor on its rate
