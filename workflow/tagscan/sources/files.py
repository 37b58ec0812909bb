"""A user's events: LHE files, which Pythia showers, and HepMC and Delphes files."""

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from tagscan import seeds
from tagscan.arrays import Array, Awkward
from tagscan.cost import Cost
from tagscan.data.productions import CrossSection, FileFacts
from tagscan.data.samples import MIXED, ROLES, Role, ShardId, Split
from tagscan.errors import UserError
from tagscan.fields import Integer, KeyFault, Number, Positive, Several
from tagscan.generate.cards import named_files
from tagscan.generate.event_files import MAX_EVENTS, kind_of, matching, require_distinct
from tagscan.generate.workers import MOST_CORES
from tagscan.sources.base import PROTONS, Batches, Beams, Checksums, Jets, Keep, Source, Stored

# These only size jobs, and err towards more jets.
_BYTES_PER_EVENT = {"lhe": (1000, 120), "hepmc": (20_000, 5500)}  # plain, and compressed
_JETS_PER_EVENT = 4
_FEWEST_EXPECTED = 1000
_SECONDS_PER_CORE = 4  # A worker takes over a second to start.


class Files(Source):
    """One shard a file. Each of its events goes to one of the samples."""

    version = 3
    libraries = ("pythia8mc", "fastjet")

    kind: str = "files"
    files: Annotated[Several[str], Field(min_length=1)]
    split: Split = Split()
    cross_sections: dict[str, Positive] = {}  # in pb, by file or pattern
    weight: str | None = None
    beams: tuple[Integer, Integer] = PROTONS
    energy: Annotated[Number, Field(gt=0, le=200_000)] = 14_000
    jets: Jets = Jets()
    keep: Keep = Keep()
    min_momentum: Annotated[Number, Field(ge=0.01, le=10)] | None = None  # stores whole events

    @property
    def collisions(self) -> Beams:
        return Beams(self.beams, self.energy)

    @property
    def stored(self) -> Stored:
        whole = self.min_momentum
        return Stored(min_momentum=whole) if whole else Stored(self.jets, self.keep)

    @property
    def process_label(self) -> str:
        return f"events of {Path(self.files[0]).name}" + " and others" * (len(self.files) > 1)

    def cannot_reweight(self, key: str) -> str | None:
        showered = [name for name in self.files if kind_of(Path(name)) != "lhe"]
        if showered and key.endswith(("fragmentation", "scale")):
            return (
                f"{showered[0]} is already showered. Name one of its own weights in "
                "modelling.weight, or scan source.files."
            )
        return None

    def weight_names(self) -> list[str] | None:
        from tagscan.generate.hepmc import weight_names
        from tagscan.generate.listings import runs_of

        paths = (path for path in map(Path, self.files) if kind_of(path) == "hepmc")
        named = [weight_names(next(runs_of(path, 1))) for path in paths]
        return [n for n in named[0] if all(n in own for own in named)] if named else None

    def per_shard(self, name: str) -> int:
        return MAX_EVENTS * _JETS_PER_EVENT

    def shards(self, role: Role, sizes: Mapping[str, int]) -> list[ShardId]:
        return [self.shard("file", MIXED, index) for index in range(len(self.files))]

    def size(self, shard: ShardId) -> int:
        return min(_events_in(Path(self.files[shard.index]))[1], MAX_EVENTS) * _JETS_PER_EVENT

    def available(self, role: Role, name: str) -> int:
        """Only the reading tells, so this merely sizes jobs."""
        jets = sum(map(self.size, self.shards(role, {}))) / 2  # A class has a part of them.
        return max(int(jets * self.split.share(role)), _FEWEST_EXPECTED)

    def cost(self, shard: ShardId) -> Cost:
        path = Path(self.files[shard.index])
        # Many files fill the cores by themselves, and need no workers to be started.
        threads = min(self.cores_for(path), math.ceil(MOST_CORES / len(self.files)))
        seconds, disk = 3 + self._seconds(path), 7e-4 * self.size(shard)
        return Cost(seconds, 700, threads, disk=disk, per_thread=600, divisible=True)

    def cores_for(self, path: Path) -> int:
        """The most cores that are worth starting for one of its files."""
        return min(math.ceil(self._seconds(path) / _SECONDS_PER_CORE), MOST_CORES)

    def _seconds(self, path: Path) -> float:
        """About how long one core takes for a file."""
        kind, events = _events_in(path)
        return events * (2e-4 if kind != "lhe" else 6e-4 if self.collisions.are_leptons else 7e-3)

    def identity(self, seed: int, checksums: Checksums) -> tuple[Any, ...]:
        settings = self._settings_dump("files", "split", "cross_sections", "beams", "energy")
        paths = [*map(Path, self.files), *named_files(self.pythia)]
        return seed, settings, self.decay_long_lived, checksums(paths)

    def completed(self) -> Self:
        """With the files' beams, which must agree."""
        source, beams = self.inspected()
        for first, one in beams.items():
            for name in (name for name, other in beams.items() if not one.like(other)):
                raise KeyFault(
                    "files", f"{first} has the beams {one}, but {name} has {beams[name]}"
                )
            return source.model_copy(
                update={"beams": one.ids, "energy": float(f"{one.energy:.6g}")}
            )
        return source

    def inspected(self) -> tuple[Self, dict[str, Beams]]:
        """Itself once checked against its files' heads, and the beams of each that names any."""
        from tagscan.generate.files import beams_of

        self._check_patterns()
        try:
            kinds = {kind_of(Path(name)) for name in self.files}
            if self.weight is not None and ("hepmc" not in kinds or "delphes" in kinds):
                raise KeyFault(
                    "weight", "names a weight of HepMC files; LHE and Delphes have one nominal"
                )
            if self.decays and kinds != {"lhe"}:
                raise KeyFault("decays", "the hadrons of a showered file have already decayed")
            source = self._checked("lhe" if "lhe" in kinds else "hepmc", self.energy)
            require_distinct(list(map(Path, self.files)))
            found = {name: beams_of(Path(name), source.pythia, self.weight) for name in self.files}
        except UserError as error:
            raise KeyFault("files", str(error)) from error
        return source, {name: beams for name, beams in found.items() if beams}

    def _check_patterns(self) -> None:
        taken: dict[str, str] = {}
        for pattern in self.cross_sections:
            if not (names := set(matching(pattern)) & set(self.files)):
                cause = f"'{pattern}' matches none of the files, as they are given"
                raise KeyFault("cross_sections", cause)
            for name in sorted(names & taken.keys()):
                raise KeyFault(
                    "cross_sections", f"'{taken[name]}' and '{pattern}' both match {name}"
                )
            taken |= dict.fromkeys(names, pattern)

    def facts(self, header: Mapping[str, Any]) -> FileFacts:
        """What a shard's header says of its file: under its present name, with any cross-section
        that the user gives."""
        name = self.files[header["shard"]["index"]]
        given: dict[str, Any] = {"name": name}
        for pattern in (pattern for pattern in self.cross_sections if name in matching(pattern)):
            given |= {
                "by_hand": pattern,
                "cross_section": CrossSection(self.cross_sections[pattern], 0),
            }
        return FileFacts(**header["file"] | given)

    def in_sample(self, events: Awkward, role: Role | None, seed: int) -> Array:
        """An event's sample depends only on its place in its file, and on the seed."""
        numbers, shares = np.asarray(events.number), np.cumsum([*dict(self.split).values()])
        draws = seeds.generator(seed, "roles", events.attrs["shard"].stream).random(
            numbers.max() + 1
        )
        return np.asarray(
            (np.take(ROLES, np.digitize(draws[numbers], shares)) == role) | (not role)
        )

    def batches(self, shard: ShardId, seed: int) -> Batches:
        from tagscan.generate.files import read_file

        return read_file(self, shard, seed)


def _events_in(path: Path) -> tuple[str, int]:
    """Whether a file is sized as LHE or as HepMC, and a guess from its size."""
    status, is_compressed = path.stat(), path.suffix in (".gz", ".zst", ".xz", ".bz2")
    kind = _sized_as(path.absolute(), status.st_size, status.st_mtime_ns)
    return kind, status.st_size // _BYTES_PER_EVENT[kind][is_compressed] + 1


@cache
def _sized_as(path: Path, *state: int) -> str:
    """A plan asks for every file's size many times, and need open each only once."""
    return "lhe" if kind_of(path) == "lhe" else "hepmc"
