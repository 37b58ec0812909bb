"""What decides the events of the electron-positron channels. Energies are in GeV."""

import math
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from tagscan.fields import Integer, KeyFault, Number, Positive, Settings, Several
from tagscan.generate.settings import ShardId

VERSION = 1
"""Raise this whenever a fixed seed gives other events: it names the samples on disk."""

B_MASS = 5.27958
_Events = Annotated[Integer, Field(ge=100, le=200_000)]


class Annihilation(Settings):
    """Quark pairs from a photon or a Z, with radiation from the beams."""

    reserved: ClassVar = ("23:on", "23:off")
    """The starts of the Pythia settings that the source makes itself."""

    energy: Annotated[Number, Field(ge=30, le=500)] = 91.1876
    min_momentum: Annotated[Number, Field(ge=0.01, le=10)] = 0.05  # of the particles stored
    events_per_shard: _Events = 10_000
    candidates_per_event: Annotated[Positive, Field(le=2)] = 1.3  # It only counts the shards.
    pythia: Several[str] = ()
    decay_long_lived: bool = True


class Upsilon(Settings):
    """One B meson of each Upsilon(4S), from beams that meet head-on; the electrons go along z."""

    reserved: ClassVar = ("particledecays:mixb", "511:m0", "511:maydecay", "processlevel:")

    electron_energy: Annotated[Positive, Field(le=100)] = 7
    positron_energy: Annotated[Positive, Field(le=100)] = 4
    events_per_shard: _Events = 50_000
    pythia: Several[str] = ()
    decay_long_lived: bool = True

    @property
    def energy(self) -> float:
        return 2 * math.sqrt(self.electron_energy * self.positron_energy)

    @property
    def rapidity(self) -> float:
        """Of the centre of mass."""
        return math.log(self.electron_energy / self.positron_energy) / 2

    @property
    def candidates_per_event(self) -> float:
        return 1

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not 2 * B_MASS < self.energy < 10.65:
            cause = f"the beams give {self.energy:.5g} GeV; an Upsilon(4S) needs 10.56 to 10.65"
            raise KeyFault("electron_energy", cause)
        return self


class EventsOrder(Settings):
    seed: int
    source: Annihilation | Upsilon
    shard: ShardId
