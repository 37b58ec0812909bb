"""What the generated lepton collisions share: shards of so many whole events. Energies in GeV."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from tagscan.arrays import Table
from tagscan.data.samples import ShardId
from tagscan.fields import Integer, Number, Positive
from tagscan.sources.base import Batches, Beams, Source, Stored, weighted

if TYPE_CHECKING:
    from tagscan.generate.batch import Batch
    from tagscan.generate.record import Record

_BATCH = 1000


class LeptonSource(Source):
    """A new one needs `process`."""

    energy: Annotated[Number, Field(ge=30, le=30_000)] = 91.1876
    min_momentum: Annotated[Number, Field(ge=0.01, le=10)] = 0.05  # of the particles stored
    events_per_shard: Annotated[Integer, Field(ge=100, le=200_000)] = 10_000
    candidates_per_event: Annotated[Positive, Field(le=20)] = 1.3  # It only counts the shards.

    @abstractmethod
    def process(self, flavour: str) -> list[str]:
        """Pythia's settings for the events of one flavour's shards."""

    def columns(self, record: "Record") -> Table:
        """Whatever more is stored for each event."""
        return {}

    @property
    def collisions(self) -> Beams:
        return Beams((11, -11), self.energy)

    @property
    def stored(self) -> Stored:
        return Stored(min_momentum=self.min_momentum)

    @property
    def is_weighted(self) -> bool:
        """Whether its events keep Pythia's weights.

        Unasked, Pythia weights only the rare event that exceeds its cross-section's maximum.
        """
        return weighted(self.lines)

    def per_shard(self, name: str) -> int:
        return math.floor(self.events_per_shard * self.candidates_per_event)

    def size(self, shard: ShardId) -> int:
        return self.events_per_shard

    def _settings_dump(self, *also_left_out: str) -> dict[str, Any]:
        return super()._settings_dump("candidates_per_event", *also_left_out)

    @property
    def beam_lines(self) -> list[str]:
        """Pythia's settings for its beams."""
        one, other = self.collisions.ids
        return [f"Beams:idA = {one}", f"Beams:idB = {other}", f"Beams:eCM = {self.energy}"]

    def batches(self, shard: ShardId, seed: int) -> Batches:
        for batch in self._batches(shard, seed):
            yield batch if self.is_weighted else replace(batch, weight=np.ones(len(batch.weight)))
        return None

    def _batches(self, shard: ShardId, seed: int) -> Iterator["Batch"]:
        from tagscan.generate import pythia
        from tagscan.generate.batch import whole
        from tagscan.generate.record import next_events

        lines = [*self.lines, *self.beam_lines, *self.process(shard.flavour)]
        generator = pythia.start(lines, seed, self.kind, shard.name)
        for count in self._batch_sizes():
            record = next_events(generator, count)
            yield replace(whole(record), columns=self.columns(record))

    def _batch_sizes(self) -> list[int]:
        total = self.events_per_shard
        return [min(_BATCH, total - done) for done in range(0, total, _BATCH)]
