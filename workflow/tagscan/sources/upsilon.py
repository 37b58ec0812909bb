"""The B mesons of a B factory."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from tagscan.cost import Cost
from tagscan.data.samples import ShardId
from tagscan.fields import Integer, KeyFault, Positive
from tagscan.sources.base import Batches, Beams, Source

B_MASS = 5.27958  # GeV. It must be Pythia's, which decays the meson.


class Upsilon(Source):
    """One B meson of each Upsilon(4S), from beams that meet head-on; the electrons go along z."""

    flavours = ("B0", "B0bar")
    reserved = ("particledecays:mixb", "511:m0", "511:maydecay", "processlevel:")

    kind: str = "upsilon"
    electron_energy: Annotated[Positive, Field(le=100)] = 7
    positron_energy: Annotated[Positive, Field(le=100)] = 4
    events_per_shard: Annotated[Integer, Field(ge=100, le=200_000)] = 50_000

    @model_validator(mode="after")
    def _makes_an_upsilon(self) -> Self:
        if not 2 * B_MASS < (energy := self.collisions.energy) < 10.65:
            cause = f"the beams give {energy:.5g} GeV; an Upsilon(4S) needs 10.56 to 10.65"
            raise KeyFault("electron_energy", cause)
        return self

    @property
    def collisions(self) -> Beams:
        electron, positron = self.electron_energy, self.positron_energy
        return Beams(
            (11, -11), 2 * math.sqrt(electron * positron), math.log(electron / positron) / 2
        )

    @property
    def process_label(self) -> str:
        return "\N{GREEK CAPITAL LETTER UPSILON}(4S) → neutral B mesons"

    def cannot_reweight(self, key: str) -> str | None:
        decays = key.endswith(("lifetime", "multiplicity")) or key == "weight"
        return None if decays else "a B meson's decay is all that this source makes"

    def per_shard(self, name: str) -> int:
        return self.events_per_shard

    def cost(self, shard: ShardId) -> Cost:
        size = self.size(shard)
        return Cost(1.2 + 5e-5 * self._slowdown * size, 300 + 0.004 * size, disk=2.4e-4 * size)

    def batches(self, shard: ShardId, seed: int) -> Batches:
        from tagscan.generate.upsilon import mesons

        return mesons(self, shard, seed)
