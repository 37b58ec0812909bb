"""Minimum-bias collisions, elastic and diffractive ones included."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from tagscan.cost import Cost
from tagscan.data.samples import ShardId
from tagscan.fields import Integer, Settings, Several
from tagscan.generate.cards import named_files
from tagscan.sources.base import PROTONS, Batches, Beams, Checksums, Keep, Source, Stored

_BATCH = 500
_ELASTIC_STATUS = 14


class Pool(Settings):
    """What a study says of the collisions that pile-up is drawn from."""

    events: Annotated[Integer, Field(ge=100, le=500_000)] = 10_000
    pythia: Several[str] = ()

    def source(self, beside: Source) -> "MinimumBias":
        """The pool for a source: at its energy, and with the particles that it keeps."""
        return MinimumBias(
            energy=beside.collisions.energy,
            keep=beside.stored.keep or Keep(),
            decay_long_lived=beside.decay_long_lived,
            **dict(self),
        )


class MinimumBias(Source):
    """It has two shards: the test sample draws from one, and all others from the other."""

    libraries = ("pythia8mc", "fastjet")

    kind: str = "pileup"
    energy: float
    keep: Keep
    events: int

    @property
    def collisions(self) -> Beams:
        return Beams(PROTONS, self.energy)

    @property
    def stored(self) -> Stored:
        return Stored(keep=self.keep)

    def per_shard(self, name: str) -> int:
        return self.events

    def cost(self, shard: ShardId) -> Cost:
        return Cost(5.5 + 0.0018 * self.events, 450 + 0.003 * self.events, disk=4e-4 * self.events)

    def identity(self, seed: int, checksums: Checksums) -> tuple[Any, ...]:
        pool = {"events": self.events, "pythia": self.pythia}
        settings = {
            "seed": seed,
            "energy": self.energy,
            "keep": self.keep.model_dump(),
            "pool": pool,
        }
        return settings, *checksums(named_files(self.pythia))

    def batches(self, shard: ShardId, seed: int) -> Batches:
        import awkward as ak

        from tagscan.generate import pythia
        from tagscan.generate.batch import whole
        from tagscan.generate.record import from_pythia

        lines = [f"Beams:eCM = {self.energy}", "SoftQCD:all = on", *self.pythia]
        generator = pythia.start(
            lines, seed, "pool", "test" if shard.role == "test" else "training"
        )
        for done in range(0, self.events, _BATCH):
            batch = pythia.next_batch(generator, min(_BATCH, self.events - done))
            elastic = np.asarray(ak.sum(batch["prt", "status"] == _ELASTIC_STATUS, axis=1) == 2)
            yield replace(whole(from_pythia(batch, generator)), columns={"elastic": elastic})
        return {"cross_section": generator.infoPython().sigmaGen()}
