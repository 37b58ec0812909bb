"""What the generated proton collisions share: shards that are filled to a count of jets."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field, model_validator

from tagscan.arrays import take
from tagscan.data.samples import MIXED, ShardId
from tagscan.data.truth import FLAVOURS
from tagscan.errors import UserError
from tagscan.fields import Integer, KeyFault, Number, Settings
from tagscan.generate.cards import named_files
from tagscan.sources.base import (
    PROTONS,
    Batches,
    Beams,
    Checksums,
    Jets,
    Keep,
    Source,
    Stored,
    weighted,
)

if TYPE_CHECKING:
    from tagscan.generate.batch import Batch

_Count = Annotated[Integer, Field(ge=0, le=500_000)]
_MIN_JETS_PER_EVENT = 1e-3
_EVENTS_TO_JUDGE_YIELD = 10_000
# Samples on disk are named after all these keys, in this order, whichever source has them.
_IDENTITY: dict[str, Any] = {
    **{"card": (), "files": (), "method": "factorised", "energy": None, "higgs_mass": 120.0},
    **{"decays_per_event": 25, "jets_per_shard": None, "pythia": (), "jets": None, "keep": None},
}


class Counts(Settings):
    """Jets of each flavour. One number stands for all three."""

    b: _Count = 0
    c: _Count = 0
    light: _Count = 0

    @model_validator(mode="before")
    @classmethod
    def _one_for_all(cls, given: Any) -> Any:
        return given if isinstance(given, dict | Counts) else dict.fromkeys(FLAVOURS, given)


class ProtonSource(Source):
    """Proton collisions from Pythia, with their jets."""

    libraries = ("pythia8mc", "fastjet")

    energy: Annotated[Number, Field(ge=500, le=200_000)] = 14_000
    jets_per_shard: Counts = Counts(b=50_000, c=50_000, light=50_000)
    jets: Jets = Jets()
    keep: Keep = Keep()

    @property
    def collisions(self) -> Beams:
        return Beams(PROTONS, self.energy)

    @property
    def stored(self) -> Stored:
        return Stored(self.jets, self.keep)

    def per_shard(self, name: str) -> int:
        if (jets := dict(self.jets_per_shard).get(name, 0)) < 100:
            raise KeyFault("jets_per_shard", f"needs at least 100 {name} jets")
        return int(jets)

    def identity(self, seed: int, checksums: Checksums) -> tuple[Any, ...]:
        settings = _IDENTITY | self._settings_dump()
        lines = (*settings["card"], *self.pythia)
        return seed, settings, checksums(named_files(lines)), *["weights"] * weighted(lines)

    def quota(self, shard: ShardId) -> dict[str, int]:
        return {f: count for f, count in self.jets_per_shard if shard.flavour in (f, MIXED)}

    def size(self, shard: ShardId) -> int:
        return sum(self.quota(shard).values())

    def _filled(self, shard: ShardId, batches: Iterator["Batch"]) -> Batches:
        """Count by hadron label, so that a Higgs shard holds its jets under either labelling."""
        quota, events = self.quota(shard), 0
        found = dict.fromkeys(quota, 0)
        while short := [flavour for flavour in quota if found[flavour] < quota[flavour]]:
            rarest = min(short, key=found.__getitem__)
            if events >= _EVENTS_TO_JUDGE_YIELD and found[rarest] < _MIN_JETS_PER_EVENT * events:
                raise UserError(
                    f"source: {events} events gave only {found[rarest]} {rarest} jets. Loosen "
                    "source.jets, or choose a process that makes more."
                )
            batch = next(batches)
            assert batch.jets is not None
            events += len(batch.production_of)
            for flavour in short:
                found[flavour] += int(np.count_nonzero(batch.jets["hadron"] == FLAVOURS[flavour]))
            if len(quota) > 1:  # While a rare flavour fills up, the common ones would pile up.
                wanted = np.isin(batch.jets["hadron"], [FLAVOURS[flavour] for flavour in short])
                batch = replace(batch, jets=take(batch.jets, wanted))
            yield batch
        return None
