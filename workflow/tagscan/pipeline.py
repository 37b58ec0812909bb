"""Events to candidates: the one route that the workflow, the exports and `tagscan score` take."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from tagscan.arrays import Awkward
from tagscan.channels import AnyChannel
from tagscan.channels.base import EXPORT, Work
from tagscan.data.samples import Role, ShardId
from tagscan.data.storage import Header
from tagscan.detector.settings import Detector
from tagscan.features.own import Feature
from tagscan.fields import Settings
from tagscan.sources import SOURCES, AnySource

_TYPES = {"label": "i4", "event": "i4", "cause": "i1", "selected": "?"}  # All else is in f4.


class Pipeline(Settings):
    """All that turns events into candidates. Models carry it, to be applied to other events."""

    seed: int
    source: AnySource
    pileup: AnySource | None = None
    detector: Detector
    channel: AnyChannel
    features: dict[str, Feature] = {}  # a user's own

    @classmethod
    def stored(cls, header: Header) -> Self:
        """The pipeline in a model or in a file of candidates, of any version."""
        return cls.model_validate(header if "pileup" in header else _migrated(header))

    def candidates(
        self, events: Awkward, pool: Awkward | None, role: Role | None, extras: Sequence[str]
    ) -> Awkward:
        """The candidates of a shard's events that belong to a sample, or with None of all."""
        from tagscan.data.candidates import join
        from tagscan.data.lists import lengths, records
        from tagscan.detector.measure import Simulation

        if needs := [feature.needs for feature in self.features.values()]:
            extras = [*extras, EXPORT, *self.channel.extras(set().union(*needs))]
        wanted = self.source.in_sample(events, role, self.seed)
        work = Work(events, wanted, self.source, Simulation(self.detector, self.seed, pool), extras)
        of_events = {
            "group": events.attrs["shard"].first_group + np.asarray(events.production).astype("i8"),
            "event": np.asarray(events.number),
            "weight": np.asarray(events.weight),
        } | ({"weights": events.weights} if "weights" in events.fields else {})
        chunks = []
        for given in self.channel.candidates(work):
            row = np.asarray(given["event"])
            fields = {"cause": np.zeros(len(row)), "selected": np.ones(len(row)), **given}
            for name, values in list(fields.items()):
                if values.ndim == 1:
                    fields[name] = np.asarray(values).astype(_TYPES.get(name, "f4"))
                else:
                    fields[f"n_{name}"] = lengths(values).astype("i4")
            chunk = records(fields | {name: values[row] for name, values in of_events.items()})
            chunks.append(self._with_features(chunk if wanted[row].all() else chunk[wanted[row]]))
        return join(chunks)

    def read(self, shard: ShardId, role: Role | None) -> Iterator[Awkward]:
        """Likewise, in pieces, from a source that has no events."""
        return map(self._with_features, self.channel.read(self.source, shard, role, self.seed))

    def _with_features(self, candidates: Awkward) -> Awkward:
        own = {name: feature.values(name, candidates) for name, feature in self.features.items()}
        for name, values in own.items():
            candidates[name] = values
        return candidates


class ReconstructParams(Settings):
    """One job's work."""

    pipeline: Pipeline
    role: Role | None = None  # None takes all of a file's events
    extras: tuple[str, ...] = ()  # the channel's optional work
    unstored: tuple[ShardId, ...] = ()  # its shards, if the source has no events

    def run(self, shards: Sequence[Path], pool: Sequence[Path], path: Path) -> None:
        """Write the candidates of these shards."""
        from tagscan.data.candidates import write_candidates
        from tagscan.data.events import read_events, read_header

        header, pileup = self.model_dump(mode="json"), read_events(pool[0]) if pool else None
        # Only the named weights that all shards have are kept.
        named = [read_header(shard).get("weights", ()) for shard in shards]
        first = next(iter(named), ())
        header |= {"files": {}, "weights": [n for n in first if all(n in own for own in named)]}
        header["revision"] = self.pipeline.channel.revision

        def found() -> Iterator[tuple[str, Awkward]]:
            for shard in self.unstored:
                for number, piece in enumerate(self.pipeline.read(shard, self.role)):
                    yield f"{shard.name}:{number}", piece
            for events in map(read_events, shards):
                shard = events.attrs["shard"]
                if facts := self.pipeline.source.facts({**events.attrs, "shard": dict(shard)}):
                    header["files"][shard.name] = facts.model_dump()
                yield shard.name, self.pipeline.candidates(events, pileup, self.role, self.extras)

        write_candidates(path, header, found())


def _migrated(old: Mapping[str, Any]) -> Header:
    """From version 1 of candidates, where each channel had a pipeline of its own."""
    source = dict(old.get("source") or {"energy": old.get("energy", 189), "kind": "annihilation"})
    kinds = {"files": "files", "card": "card", "electron_energy": "upsilon", "method": "higgs"}
    kind = source.get("kind") or next(kind for key, kind in kinds.items() if source.get(key))
    pool = old.get("pileup_pool")
    return {
        "seed": old["seed"],
        "source": {"kind": kind}
        | {k: source[k] for k in SOURCES[kind].model_fields if k in source},
        "pileup": pool and pool | {"kind": "pileup"} | {k: source[k] for k in ("energy", "keep")},
        "detector": old["detector"],
        "channel": {"kind": old.get("channel", "jets"), "reconstruction": old["reconstruction"]},
    }
