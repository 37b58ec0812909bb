"""Make one shard of any source."""

import logging
import time
from collections.abc import Iterator
from pathlib import Path

from tagscan.data.events import Block, write_events
from tagscan.data.history import write_history
from tagscan.data.samples import ShardId
from tagscan.errors import UserError
from tagscan.generate.batch import Batch, block_of
from tagscan.sources.base import Source

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 5


def generate_shard(
    source: Source, shard: ShardId, seed: int, path: Path, history: Path | None = None
) -> None:
    """Write the events of one shard, and their history if it is given a path."""
    histories = []
    header = {"seed": seed, "source": source.model_dump(), "shard": shard.model_dump()}

    def batches() -> Iterator[Batch]:
        header.update((yield from source.with_decays().batches(shard, seed)) or {})

    def blocks() -> Iterator[Block]:
        done, logged = 0, time.monotonic()
        for batch in batches():
            if header.setdefault("weights", batch.named) != batch.named:
                raise UserError(f"{shard.name}: after {done} events, its weights have other names")
            yield (block := block_of(batch, source.stored, done))
            histories.append(block.history)
            done += len(batch.production_of)
            if time.monotonic() > logged + _SECONDS_BETWEEN_LINES:
                log.info("%d events", done)
                logged = time.monotonic()

    write_events(path, blocks(), header)
    if history:
        write_history(history, histories)
