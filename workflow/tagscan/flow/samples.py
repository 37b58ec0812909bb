"""Which shards hold a study's jets, and the tasks that generate them."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from tagscan.flow import resources
from tagscan.flow.checksums import checksums
from tagscan.flow.fingerprints import GENERATORS, digest, versions
from tagscan.flow.task import Task
from tagscan.generate import settings as generation
from tagscan.generate.cards import named_files
from tagscan.generate.ee import settings as ee
from tagscan.generate.event_files import MAX_EVENTS
from tagscan.generate.settings import Pool, PoolOrder, Role, ShardId, ShardOrder, Source
from tagscan.reconstruct.settings import Sample
from tagscan.study.channels import AnyStudy
from tagscan.study.jets import JetStudy

Part = Literal["training", "test"]
# These only size jobs, and err towards more jets.
_BYTES_PER_EVENT = {"lhe": (1000, 120), "hepmc": (20_000, 5500)}  # plain, and compressed
_JETS_PER_EVENT = 4
# For generated events, `decay_long_lived` has already become Pythia settings.
_OF_FILES = ("weight", "decay_long_lived")


def shards_of(study: AnyStudy, role: Role) -> list[ShardId]:
    """A size is a prefix of its role's shards, so a larger one only adds to them."""
    if isinstance(study, JetStudy) and (files := study.source.files):
        return [ShardId(role="file", flavour="mixed", index=i) for i in range(len(files))]
    needed = {n: math.ceil(study.sizes[role][n] / study.per_shard(n)) for n in study.labels}
    if study.mixed_shards:
        needed = {"mixed": max(needed.values())}
    return [
        ShardId.model_validate({"role": role, "flavour": flavour, "index": index})
        for flavour, shards in needed.items()
        for index in range(shards)
    ]


def sample_of(study: AnyStudy, role: Role) -> Sample:
    jets = {label: study.sizes[role][name] for name, label in study.labels.items()}
    return Sample(role=role, shards=tuple(s.name for s in shards_of(study, role)), jets=jets)


def size_of(study: AnyStudy, shard: ShardId) -> int:
    """Its jets, or in another channel its events."""
    if not isinstance(study, JetStudy):
        return study.source.events_per_shard
    quota = shard.quota(study.source)
    if quota is None:
        return _file_events(study.source, shard) * _JETS_PER_EVENT
    return sum(quota.values())


def _file_events(source: Source, shard: ShardId) -> int:
    if not source.files:
        return 0
    path = Path(source.files[shard.index])
    kind = "lhe" if ".lhe" in path.name.lower() else "hepmc"
    size = _BYTES_PER_EVENT[kind][path.suffix in (".gz", ".zst", ".xz", ".bz2")]
    return min(path.stat().st_size // size + 1, MAX_EVENTS)


def sample_key(study: AnyStudy) -> str:
    """Hashes what decides the events: never a size, nor a study's or a file's name."""
    if not isinstance(study, JetStudy):
        settings = study.source.model_dump(exclude={"candidates_per_event", "decay_long_lived"})
        named = checksums(named_files(study.source.pythia))
        return digest(ee.VERSION, versions("pythia8mc"), study.seed, settings, *named)
    seed, source = study.seed, study.events
    contents = checksums([*map(Path, source.files), *named_files((*source.card, *source.pythia))])
    if source.files:
        settings = source.model_dump(include={"pythia", "jets", "keep", *_OF_FILES})
        libraries = versions(*GENERATORS, "pyhepmc")
        return digest(
            generation.VERSION, generation.FILES_VERSION, libraries, seed, settings, contents
        )
    settings = source.model_dump(exclude={"split", "cross_sections", "beams", *_OF_FILES})
    return digest(generation.VERSION, versions(*GENERATORS), seed, settings, contents)


def shard_tasks(study: AnyStudy, shards: Iterable[ShardId]) -> list[Task]:
    key = sample_key(study)
    return [_shard_task(study, shard, key) for shard in shards]


def _shard_task(study: AnyStudy, shard: ShardId, key: str) -> Task:
    order: ShardOrder | ee.EventsOrder
    if isinstance(study, JetStudy):
        order = ShardOrder(seed=study.seed, source=study.events, shard=shard)
        most = max((shard.quota(order.source) or {"b": 0}).values())
        cost = resources.generation(order, most, _file_events(order.source, shard))
    else:
        order = ee.EventsOrder(seed=study.seed, source=study.source, shard=shard)
        cost = resources.ee_generation(study.source.events_per_shard)
    return Task({"sample": key, "shard": shard.name}, digest(key, shard.name), order, cost)


def pool_tasks(study: AnyStudy, part: Part) -> list[Task]:
    """The one pool, in a channel that has pile-up."""
    if not isinstance(study, JetStudy):
        return []
    return [pool_of(study.seed, study.events, study.pileup_pool, part)]


def pool_of(seed: int, source: Source, pool: Pool, part: Part) -> Task:
    order = PoolOrder(seed=seed, energy=source.energy, keep=source.keep, pool=pool, part=part)
    settings, named = order.model_dump(exclude={"part"}), checksums(named_files(pool.pythia))
    key = digest(generation.VERSION, versions(*GENERATORS), settings, *named)
    cost = resources.pool(order.pool.events)
    return Task({"sample": key, "part": part}, digest(key, part), order, cost)
