"""Make one shard of any source."""

import logging
import time
from collections.abc import Iterator
from pathlib import Path

from tagscan.data.events import Block, write_events
from tagscan.data.samples import ShardId
from tagscan.errors import UserError
from tagscan.generate.batch import Batch, block_of
from tagscan.sources.base import Source

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 5


def generate_shard(source: Source, shard: ShardId, seed: int, path: Path) -> None:
    """Write the events of one shard."""
    header = {"seed": seed, "source": source.model_dump(), "shard": shard.model_dump()}

    def batches() -> Iterator[Batch]:
        header.update((yield from source.batches(shard, seed)) or {})

    def blocks() -> Iterator[Block]:
        done, logged = 0, time.monotonic()
        for batch in batches():
            if header.setdefault("weights", list(batch.ratios)) != list(batch.ratios):
                raise UserError(f"{shard.name}: after {done} events, its weights have other names")
            yield block_of(batch, source.stored, done)
            done += len(batch.production_of)
            if time.monotonic() > logged + _SECONDS_BETWEEN_LINES:
                log.info("%d events", done)
                logged = time.monotonic()

    write_events(path, blocks(), header)
