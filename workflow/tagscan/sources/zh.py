"""Electrons and positrons to a Z and a Higgs boson. The Z decays to neutrinos."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from tagscan.data.samples import MIXED, ShardId
from tagscan.fields import KeyFault, Number, Positive
from tagscan.sources.leptons import LeptonSource

_DAUGHTERS = {"b": 5, "c": 4, "s": 3, "g": 21, "tau": 15}
_Z_MASS = 91.2


class ZH(LeptonSource):
    """Each shard has one decay of the Higgs boson. `ud` is up and down quarks in equal shares."""

    flavours = ("b", "c", "s", "ud", "g", "tau")
    reserved = ("23:on", "23:off", "25:on", "25:off", "25:addchannel", "25:m0")

    kind: str = "zh"
    energy: Annotated[Number, Field(ge=30, le=30_000)] = 240
    candidates_per_event: Annotated[Positive, Field(le=20)] = 1.9
    higgs_mass: Annotated[Number, Field(ge=20, le=160)] = 125

    @model_validator(mode="after")
    def _above_threshold(self) -> Self:
        if self.energy < (threshold := self.higgs_mass + _Z_MASS):
            raise KeyFault(
                "energy", f"ZH needs {threshold:g} GeV. At the Z, use `kind: annihilation`."
            )
        return self

    @property
    def process_label(self) -> str:
        return "ZH, Z → νν"

    def shard(self, role: str, flavour: str, index: int) -> ShardId:
        if flavour == MIXED:
            raise KeyFault("flavours", f"ZH events have the classes {', '.join(self.flavours)}")
        shard = super().shard(role, flavour, index)
        return shard.model_copy(update={"digit": self.flavours.index(flavour)})

    def process(self, flavour: str) -> list[str]:
        decays = ["25:oneChannel = 1 0.5 100 1 -1", "25:addChannel = 1 0.5 100 2 -2"]
        if pdg := _DAUGHTERS.get(flavour):
            decays = ["25:onMode = off", f"25:onIfMatch = {pdg} {pdg}"]
        neutrinos = ["23:onMode = off", "23:onIfAny = 12 14 16"]
        return ["HiggsSM:ffbar2HZ = on", f"25:m0 = {self.higgs_mass}", *neutrinos, *decays]
