"""What every source has: settings, shards with their cost, and batches of events."""

import math
from abc import abstractmethod
from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from tagscan.arrays import Array, Awkward
from tagscan.cost import Cost
from tagscan.data.productions import FileFacts
from tagscan.data.samples import MIXED, Role, ShardId
from tagscan.data.storage import Header
from tagscan.errors import UserError
from tagscan.fields import KeyFault, Number, Settings, Several
from tagscan.generate.cards import named_files

if TYPE_CHECKING:
    from tagscan.generate.batch import Batch
    from tagscan.generate.checks import Use

PROTONS = (2212, 2212)
_ASK_FOR_WEIGHTS = ("uncertaintybands", "variationfrag", "phasespace:bias")
_DECAY_TABLES = {
    name: f"decaylanguage/data/DECAY_{name.upper()}.DEC" for name in ("belle2", "lhcb")
}
_ABOUT_DECAYS = (
    "Hadrons decay with the channels and branching fractions of the table {}, but with Pythia's "
    "matrix elements, masses and lifetimes."
)
Batches = Generator["Batch", None, Header | None]
"""A shard's events. What the generator returns is added to the shard's header."""
Checksums = Callable[[Iterable[Path]], list[str]]


@dataclass(frozen=True)
class Beams:
    """What collides."""

    ids: tuple[int, int]  # PDG numbers
    energy: float  # GeV, in the centre of mass
    rapidity: float = 0  # of the centre of mass

    def __str__(self) -> str:
        return f"{self.ids[0]} on {self.ids[1]} at {self.energy:g} GeV"

    @property
    def are_leptons(self) -> bool:
        """Whether both are electrons or muons."""
        return all(abs(pdg) in (11, 13) for pdg in self.ids)

    def like(self, other: "Beams") -> bool:
        """Whether the particles are the same, and the energies within a beam's usual spread."""
        return sorted(self.ids) == sorted(other.ids) and abs(self.energy / other.energy - 1) < 0.01


class Jets(Settings):
    """The anti-kt jets that a source finds among the generated particles."""

    radius: Annotated[Number, Field(ge=0.1, le=1.5)] = 0.4
    min_pt: Annotated[Number, Field(ge=5, le=1000)] = 15
    max_eta: Annotated[Number, Field(ge=0.1, le=5)] = 2.5
    match: Annotated[Number, Field(ge=0.01, le=1)] = 0.3


class Keep(Settings):
    """The particles stored beside jets: charged ones, and photons, which material may convert."""

    min_pt: Annotated[Number, Field(ge=0.01, le=10)] = 0.4
    max_eta: Annotated[Number, Field(gt=0, le=10)] = 3.2
    photons: bool = True
    # For calorimeters. Unless it is set, it stays out of the samples' keys.
    neutral_hadrons: Annotated[bool, Field(exclude_if=lambda kept: not kept)] = False


@dataclass(frozen=True)
class Stored:
    """What a source stores: its jets with the particles that it keeps, or else whole events."""

    jets: Jets | None = None
    keep: Keep | None = None  # None keeps every visible particle above `min_momentum`.
    min_momentum: float = 0


def weighted(lines: Iterable[str]) -> bool:
    """Whether these Pythia settings ask for weights. Samples that hold those have other names."""
    return any(line.lower().startswith(_ASK_FOR_WEIGHTS) for line in lines)


class Source(Settings):
    """A new one needs `collisions`, `per_shard` and `batches`."""

    version: ClassVar[int] = 1
    """Raise this whenever a fixed seed gives other events: it names the samples on disk."""
    libraries: ClassVar[tuple[str, ...]] = ("pythia8mc",)
    """The distributions whose versions decide the events."""
    flavours: ClassVar[tuple[str, ...]] = ()
    """The classes that it can make apart, each in shards of its own."""
    reserved: ClassVar[tuple[str, ...]] = ()
    """The starts of the Pythia settings that it makes itself, in lower case."""
    has_events: ClassVar[bool] = True
    """Without, nothing of it is stored, and the channel reads its candidates from it."""

    kind: str
    pythia: Several[str] = ()
    decay_long_lived: bool = True
    decays: str | None = None  # an EvtGen decay table

    @property
    @abstractmethod
    def collisions(self) -> Beams:
        """Its beams."""

    @abstractmethod
    def per_shard(self, name: str) -> int:
        """The candidates of this class that one shard can be counted on for."""

    @abstractmethod
    def batches(self, shard: ShardId, seed: int) -> Batches:
        """Make the events of one shard."""

    @property
    def process_label(self) -> str:
        """Its process in a few words, for figures."""
        return ""

    @property
    def remarks(self) -> tuple[str, ...]:
        """What a reader of the report must know of how it was read, in sentences."""
        if not (path := self.decay_table):
            return ()
        from tagscan.generate.decay_tables import read_decays

        remark = _ABOUT_DECAYS.format(Path(str(self.decays)).name)
        if left := read_decays(path).left_to_pythia:
            remark += f" These keep Pythia's decays, as it lacks their products: {', '.join(left)}."
        return (remark,)

    @property
    def decay_table(self) -> Path | None:
        """The file that `decays` names."""
        if self.decays not in _DECAY_TABLES:
            return Path(self.decays).expanduser() if self.decays else None
        found = metadata.distribution("decaylanguage").locate_file(_DECAY_TABLES[self.decays])
        return Path(str(found))

    def with_decays(self) -> Self:
        """Itself with its decay table as Pythia settings, before its own. Raises a KeyFault."""
        if not (path := self.decay_table):
            return self
        from tagscan.generate.decay_tables import read_decays

        try:
            lines = read_decays(path).lines
        except UserError as error:
            raise KeyFault("decays", str(error)) from error
        return self.model_copy(update={"pythia": (*lines, *self.pythia), "decays": None})

    def available(self, role: Role, name: str) -> int | None:
        """About how many candidates of a class it has for a sample; None if there is no end."""
        return None

    def require_enough(self, counts: Mapping[Role, Mapping[str, int]]) -> None:
        """Raise a KeyFault at `sizes` if it knows already that it cannot fill these samples."""

    def with_remarks_on(
        self, features: Collection[str], lists: Mapping[str, Sequence[str]]
    ) -> Self:
        """Itself with any further `remarks` about the inputs that a study's taggers take."""
        return self

    def counted(self, seed: int) -> Self:
        """Itself once it knows what is `available`. Raises a KeyFault if that cannot be read."""
        return self

    @property
    def stored(self) -> Stored:
        """What it stores of them."""
        return Stored()

    @property
    def kilobytes_per_jet(self) -> float:
        """The memory that a shard takes once it is read."""
        return 12

    @property
    def lines(self) -> tuple[str, ...]:
        """All the Pythia settings that its user gives."""
        return self.pythia

    def cannot_reweight(self, key: str) -> str | None:
        """Why its events cannot be reweighted for this key of `modelling`, if they cannot."""
        return None

    def weight_names(self) -> list[str] | None:
        """The names of its events' further weights, if they are known before any is made."""
        if not weighted(self.lines):
            return []
        from tagscan.generate.checks import variation_names

        return variation_names(self.lines)

    def facts(self, header: Header) -> FileFacts | None:
        """What a shard's header says of the event file that it holds, if it holds one."""
        return None

    def in_sample(self, events: Awkward, role: Role | None, seed: int) -> Array:
        """For each of a shard's events, whether it belongs to a sample. None takes them all."""
        return np.ones(len(events), bool)

    def completed(self) -> Self:
        """Itself once Pythia has checked its settings. Raises a KeyFault on a bad one."""
        return self._checked("generated")

    def for_classes(self, names: Collection[str]) -> Self:
        """Itself, spared whatever work these classes do not need."""
        return self

    def identity(self, seed: int, checksums: Checksums) -> tuple[Any, ...]:
        """All that decides its events: never a size, nor a name."""
        named = checksums(named_files(self.lines))
        return seed, self._settings_dump(), *named, *["weights"] * weighted(self.pythia)

    def shard(self, role: str, flavour: str, index: int) -> ShardId:
        """One of its shards."""
        own = "." in self.kind and flavour != MIXED
        digit = self.flavours.index(flavour) if own else None
        return ShardId.model_validate(
            {"role": role, "flavour": flavour, "index": index, "digit": digit}
        )

    def shards(self, role: Role, sizes: Mapping[str, int]) -> list[ShardId]:
        """The shards for these sizes of each class. A larger size only adds to them."""
        needed = {name: math.ceil(size / self.per_shard(name)) for name, size in sizes.items()}
        if not set(sizes) <= set(self.flavours):
            needed = {MIXED: max(needed.values())}
        return [self.shard(role, name, i) for name, count in needed.items() for i in range(count)]

    def quota(self, shard: ShardId) -> dict[str, int] | None:
        """The jets of each flavour that a shard is filled with, if it is filled by a count."""
        return None

    def size(self, shard: ShardId) -> int:
        """About how many jets a shard holds, or if it has none, how many events."""
        return self.per_shard(shard.flavour)

    def cost(self, shard: ShardId) -> Cost:
        """The cost of making a shard."""
        size = self.size(shard)
        return Cost(1.2 + 2.4e-4 * self._slowdown * size, 300 + 0.004 * size, disk=5e-4 * size)

    @property
    def _slowdown(self) -> float:
        """Pythia's weights for the shower's variations take time."""
        return 1.6 if any(line.lower().startswith("uncertaintybands") for line in self.lines) else 1

    def _settings_dump(self, *also_left_out: str) -> dict[str, Any]:
        """`decay_long_lived` has by now become Pythia settings, and `decays` counts by content."""
        own = self.model_dump(
            exclude={"kind", "pythia", "decay_long_lived", "decays", *also_left_out}
        )
        return own | {"pythia": self.pythia}

    def _checked(self, use: "Use", energy: float | None = None, card: tuple[str, ...] = ()) -> Self:
        """With the settings that restore decays added."""
        if not (card or self.pythia):
            return self
        from tagscan.generate.checks import check_lines, restoring_decays

        check_lines("card", card, energy, use)
        added = restoring_decays((*card, *self.pythia)) if self.decay_long_lived else ()
        check_lines("pythia", (*self.pythia, *added), energy, use, self.reserved)
        return self.model_copy(update={"pythia": (*self.pythia, *added)})
