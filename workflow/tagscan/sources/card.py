"""Any process in proton collisions, from a Pythia card."""

from collections.abc import Collection
from itertools import count
from typing import Annotated, Self

from pydantic import Field

from tagscan.cost import Cost
from tagscan.data.samples import ShardId
from tagscan.fields import Integer, Several
from tagscan.generate.processes import process_words
from tagscan.sources.base import Batches
from tagscan.sources.protons import ProtonSource


class Card(ProtonSource):
    """Every jet in acceptance is a candidate."""

    kind: str = "card"
    card: Annotated[Several[str], Field(min_length=1)]
    # Of each parton-level event. At 1 it stays out of the samples' keys.
    hadronisations: Annotated[Integer, Field(ge=1, le=20, exclude_if=lambda n: n == 1)] = 1

    @property
    def process_label(self) -> str:
        return process_words(self.lines)

    @property
    def lines(self) -> tuple[str, ...]:
        return (*self.card, *self.pythia)

    def completed(self) -> Self:
        return self._checked("generated", self.energy, self.card)

    def for_classes(self, names: Collection[str]) -> Self:
        unused = {flavour: 0 for flavour, _ in self.jets_per_shard if flavour not in names}
        return self.model_copy(
            update={"jets_per_shard": self.jets_per_shard.model_copy(update=unused)}
        )

    def cost(self, shard: ShardId) -> Cost:
        # As for top pairs. A process with fewer heavy jets takes longer, which a run soon learns.
        per_jet = 5.5e-4 + 1.45e-3 / self.hadronisations
        seconds = 2 + per_jet * self._slowdown * self.size(shard)
        return Cost(seconds, 500, disk=7e-4 * self.size(shard))

    def batches(self, shard: ShardId, seed: int) -> Batches:
        from tagscan.generate import pythia
        from tagscan.generate.batch import BATCH_EVENTS, inclusive
        from tagscan.generate.record import next_events
        from tagscan.generate.rehadronisation import rehadronised

        lines = [f"Beams:eCM = {self.energy}", *self.lines]
        if self.hadronisations > 1:
            copies = rehadronised(lines, self.hadronisations, self.jets, seed, shard.name)
            return self._filled(shard, copies)
        generator = pythia.start(lines, seed, "card", shard.name)
        made = (inclusive(next_events(generator, BATCH_EVENTS), self.jets) for _ in count())
        return self._filled(shard, made)
