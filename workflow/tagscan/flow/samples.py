"""Samples on disk: their names, and the job that makes each shard."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from uuid import uuid4

from tagscan.data.samples import MIXED, ShardId
from tagscan.fields import Settings
from tagscan.fingerprints import checksums, digest, versions
from tagscan.sources import SOURCES, AnySource
from tagscan.sources.base import Source

_NOTES = Path(".snakemake/tagscan/samples")


class ShardParams(Settings):
    seed: int
    source: AnySource
    shard: ShardId


@dataclass(frozen=True)
class Stock:
    """All the shards that a source can give from one seed: a folder of results/_samples."""

    seed: int
    source: Source

    @cached_property
    def key(self) -> str:
        """The folder's name. No code is in it: events cost too much, so sources have a version."""
        libraries = versions(*self.source.libraries)
        table = checksums([path]) if (path := self.source.decay_table) else []
        identity = self.source.identity(self.seed, checksums)
        own = [self.source.kind] * ("." in self.source.kind)  # Its settings may be any other's.
        return digest(self.source.version, libraries, *identity, *table, *own)

    def params(self, name: str) -> ShardParams:
        """The work for a shard of this name, or for the `training` or `test` part of a pool."""
        parts = name.split("_") if "_" in name else ["test" if name == "test" else "A", MIXED, "0"]
        shard = self.source.shard(parts[0], "_".join(parts[1:-1]), int(parts[-1]))
        return ShardParams(seed=self.seed, source=self.source, shard=shard)

    def note(self) -> None:
        """Record what the key stands for. On a cluster, a shard's job knows only its path."""
        text = json.dumps({"seed": self.seed, "source": self.source.model_dump(mode="json")})
        if not (path := _NOTES / self.key).exists() or path.read_text() != text:
            _NOTES.mkdir(parents=True, exist_ok=True)
            (draft := _NOTES / uuid4().hex).write_text(text)
            draft.replace(path)


def noted(key: str) -> Stock | None:
    """What a key stands for, if that was noted and its files have not changed since."""
    if not (_NOTES / key).exists():
        return None
    given = json.loads((_NOTES / key).read_bytes())
    stock = Stock(given["seed"], SOURCES.validate(given["source"]))
    return stock if stock.key == key else None
