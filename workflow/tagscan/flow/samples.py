"""Which shards hold a study's jets, and the tasks that generate them."""

import math
from pathlib import Path
from typing import Literal

from tagscan.flow import resources
from tagscan.flow.fingerprints import GENERATORS, digest, versions
from tagscan.flow.task import Task
from tagscan.generate import settings as generation
from tagscan.generate.event_files import MAX_EVENTS
from tagscan.generate.settings import LABELS, Pool, PoolOrder, Role, ShardId, ShardOrder, Source
from tagscan.reconstruct.settings import Sample
from tagscan.study.schema import Study

Part = Literal["training", "test"]
# These only size jobs, and err towards more jets.
_BYTES_PER_EVENT = {"lhe": 1000, "lhe.gz": 150, "hepmc": 20_000, "hepmc.gz": 7000}
_JETS_PER_EVENT = 4


def shards_of(study: Study, role: Role) -> list[ShardId]:
    """A size is a prefix of its role's shards, so a larger one only adds to them."""
    source = study.source
    if source.files:
        return [ShardId(role="file", flavour="mixed", index=i) for i in range(len(source.files))]
    needed = {f: math.ceil(study.sizes[role][f] / source.jets_per_shard[f]) for f in study.flavours}
    if source.card:
        return [ShardId(role=role, flavour="mixed", index=i) for i in range(max(needed.values()))]
    flavours = [flavour for flavour in LABELS if flavour in needed]
    return [ShardId(role=role, flavour=f, index=i) for f in flavours for i in range(needed[f])]


def sample_of(study: Study, role: Role) -> Sample:
    jets = {label: study.sizes[role][f] for f, label in LABELS.items() if f in study.flavours}
    return Sample(role=role, shards=tuple(s.name for s in shards_of(study, role)), jets=jets)


def jets_in(source: Source, shard: ShardId) -> int:
    quota = shard.quota(source)
    if quota is None:
        return _file_events(source, shard) * _JETS_PER_EVENT
    return sum(quota.values())


def _file_events(source: Source, shard: ShardId) -> int:
    if not source.files:
        return 0
    path = Path(source.files[shard.index])
    kind = ("lhe" if ".lhe" in path.name.lower() else "hepmc") + ".gz" * (path.suffix == ".gz")
    return min(path.stat().st_size // _BYTES_PER_EVENT[kind] + 1, MAX_EVENTS)


def sample_key(study: Study) -> str:
    """Hashes what decides the events: never a size, nor a study's name."""
    seed, source = study.seed, study.events
    stats = [Path(file).stat() for file in source.files]
    files = [(stat.st_size, int(stat.st_mtime)) for stat in stats]
    libraries = versions(*GENERATORS, *["pyhepmc"] * bool(files))
    return digest(generation.VERSION, libraries, seed, source.model_dump(exclude={"split"}), files)


def shard_task(study: Study, shard: ShardId) -> Task:
    order = ShardOrder(seed=study.seed, source=study.events, shard=shard)
    key = sample_key(study)
    most = max((shard.quota(order.source) or {"b": 0}).values())
    cost = resources.generation(order, most, _file_events(order.source, shard))
    return Task({"sample": key, "shard": shard.name}, digest(key, shard.name), order, cost)


def pool_task(study: Study, part: Part) -> Task:
    return pool_of(study.seed, study.events, study.pileup_pool, part)


def pool_of(seed: int, source: Source, pool: Pool, part: Part) -> Task:
    order = PoolOrder(seed=seed, energy=source.energy, keep=source.keep, pool=pool, part=part)
    key = digest(generation.VERSION, versions(*GENERATORS), order.model_dump(exclude={"part"}))
    cost = resources.pool(order.pool.events)
    return Task({"sample": key, "part": part}, digest(key, part), order, cost)
