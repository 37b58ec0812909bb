"""Electrons and positrons to hadrons."""

import math
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from tagscan.data.samples import MIXED, ShardId
from tagscan.fields import Integer, Number, Positive
from tagscan.sources.base import Batches, Beams, Source, Stored, weighted

_QUARKS = {"b": "5", "c": "4", "light": "1 2 3", MIXED: "1 2 3 4 5"}
_BATCH = 1000


class Annihilation(Source):
    """Quark pairs from a photon or a Z, with radiation from the beams. Energies are in GeV."""

    flavours = ("b", "c", "light")
    reserved = ("23:on", "23:off")

    kind: str = "annihilation"
    energy: Annotated[Number, Field(ge=30, le=500)] = 91.1876
    min_momentum: Annotated[Number, Field(ge=0.01, le=10)] = 0.05  # of the particles stored
    events_per_shard: Annotated[Integer, Field(ge=100, le=200_000)] = 10_000
    candidates_per_event: Annotated[Positive, Field(le=2)] = 1.3  # It only counts the shards.

    @property
    def collisions(self) -> Beams:
        return Beams((11, -11), self.energy)

    @property
    def stored(self) -> Stored:
        return Stored(min_momentum=self.min_momentum)

    @property
    def process_label(self) -> str:
        return "annihilation to hadrons"

    def per_shard(self, name: str) -> int:
        return math.floor(self.events_per_shard * self.candidates_per_event)

    def size(self, shard: ShardId) -> int:
        return self.events_per_shard

    def _settings_dump(self, *also_left_out: str) -> dict[str, Any]:
        return super()._settings_dump("candidates_per_event", *also_left_out)

    def batches(self, shard: ShardId, seed: int) -> Batches:
        from tagscan.generate import pythia
        from tagscan.generate.batch import whole
        from tagscan.generate.record import next_events

        lines = [
            *self.pythia,
            *("Beams:idA = 11", "Beams:idB = -11", f"Beams:eCM = {self.energy}"),
            "WeakSingleBoson:ffbar2gmZ = on",
            *("23:onMode = off", f"23:onIfAny = {_QUARKS[shard.flavour]}"),
        ]
        generator = pythia.start(lines, seed, "annihilation", shard.name)
        for done in range(0, self.events_per_shard, _BATCH):
            batch = whole(next_events(generator, min(_BATCH, self.events_per_shard - done)))
            # Unasked, Pythia weights only the rare event that exceeds its cross-section's maximum.
            unweighted = replace(batch, weight=np.ones(len(batch.weight)))
            yield batch if weighted(self.pythia) else unweighted
        return None
