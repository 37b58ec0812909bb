"""WH production, with W -> l nu and H -> bb, cc or uu."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field

from tagscan.cost import Cost
from tagscan.data.samples import ShardId
from tagscan.data.truth import FLAVOURS
from tagscan.fields import Integer, Number
from tagscan.sources.base import Batches, Checksums, weighted
from tagscan.sources.protons import ProtonSource


class Higgs(ProtonSource):
    """In one piece, or with several decays for each production event."""

    flavours = tuple(FLAVOURS)

    kind: str = "higgs"
    method: Literal["factorised", "plain"] = "factorised"
    higgs_mass: Annotated[Number, Field(ge=50, le=200)] = 120
    decays_per_event: Annotated[Integer, Field(ge=1, le=100)] = 25

    @property
    def kilobytes_per_jet(self) -> float:
        return 12 if self.method == "plain" else 4

    @property
    def process_label(self) -> str:
        return f"WH, H ({self.higgs_mass:g} GeV) → quark pairs"

    def completed(self) -> Self:
        return self._checked(self.method, self.energy)

    def identity(self, seed: int, checksums: Checksums) -> tuple[Any, ...]:
        by_decay = self.method == "factorised" and weighted(self.pythia)
        return *super().identity(seed, checksums), *["of each decay"] * by_decay

    def cost(self, shard: ShardId) -> Cost:
        jets = self._slowdown * self.size(shard)
        if self.method == "plain":
            return Cost(1 + 0.005 * jets, 700, disk=1.2e-3 * self.size(shard))
        seconds = 0.9 + jets * (1.9e-4 + 5e-3 / self.decays_per_event)
        return Cost(seconds, 500, disk=4.1e-4 * self.size(shard))

    def batches(self, shard: ShardId, seed: int) -> Batches:
        from tagscan.generate import higgs

        method = higgs.factorised if self.method == "factorised" else higgs.plain
        return self._filled(shard, method(self, shard, seed))
