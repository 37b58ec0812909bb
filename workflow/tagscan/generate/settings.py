"""What decides the generated events."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, model_validator

from tagscan.fields import Fraction, Integer, KeyFault, Number, Positive, Settings, Several

VERSION = 1
"""Raise this whenever a fixed seed gives other events: it names the samples on disk."""

FILES_VERSION = 2
"""The same, for the samples that are read from files."""

Role = Literal["A", "C", "validation", "test"]
Flavour = Literal["b", "c", "light"]
Labelling = Literal["parton", "hadron"]
ROLES: tuple[Role, ...] = get_args(Role)
LABELS: dict[str, int] = {"b": 5, "c": 4, "light": 0}
PROTONS = (2212, 2212)
MAX_SHARDS = 100_000
MAX_JETS_PER_SHARD = 500_000

_Count = Annotated[Integer, Field(ge=0, le=10**9)]


class Counts(Settings):
    """Jets of each flavour. One number stands for all three."""

    b: _Count = 0
    c: _Count = 0
    light: _Count = 0

    @model_validator(mode="before")
    @classmethod
    def _one_for_all(cls, given: Any) -> Any:
        return given if isinstance(given, dict | Counts) else dict.fromkeys(LABELS, given)

    def __getitem__(self, flavour: str) -> int:
        return int(getattr(self, flavour))


class Jets(Settings):
    radius: Annotated[Number, Field(ge=0.1, le=1.5)] = 0.4
    min_pt: Annotated[Number, Field(ge=5, le=1000)] = 15
    max_eta: Annotated[Number, Field(ge=0.1, le=5)] = 2.5
    match: Annotated[Number, Field(ge=0.01, le=1)] = 0.3


class Envelope(Settings):
    """The particles that are stored: charged ones, and photons, which material may convert."""

    min_pt: Annotated[Number, Field(ge=0.01, le=10)] = 0.4
    max_eta: Annotated[Number, Field(gt=0, le=10)] = 3.2
    photons: bool = True


class Split(Settings):
    """The shares of a file's events. The test sample has the rest."""

    A: Fraction = 0.15
    C: Fraction = 0.35
    validation: Fraction = 0.1

    @model_validator(mode="after")
    def _leaves_a_test_sample(self) -> Self:
        if self.A + self.C + self.validation >= 1:
            raise ValueError("the shares must add up to less than 1: the test sample has the rest")
        return self


class Source(Settings):
    """WH production, unless a `card` or `files` are given."""

    card: Several[str] = ()
    files: Several[str] = ()
    split: Split = Split()
    cross_sections: dict[str, Positive] = {}  # in pb, by file or pattern  # noqa: RUF012
    weight: str | None = None
    beams: tuple[Integer, Integer] = PROTONS
    decay_long_lived: bool = True
    method: Literal["factorised", "plain"] = "factorised"
    energy: Annotated[Number, Field(gt=0, le=200_000)] = 14_000
    higgs_mass: Annotated[Number, Field(ge=50, le=200)] = 120
    decays_per_event: Annotated[Integer, Field(ge=1, le=100)] = 25
    jets_per_shard: Counts = Counts(b=50_000, c=50_000, light=50_000)
    pythia: Several[str] = ()
    jets: Jets = Jets()
    keep: Envelope = Envelope()

    @property
    def is_higgs(self) -> bool:
        return not (self.card or self.files)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.card and self.files:
            raise KeyFault("files", "a source is a card or files, not both. Set card to null.")
        unused = ["split", "cross_sections", "weight", "beams"] * (not self.files)
        unused += ["method", "higgs_mass", "decays_per_event"] * (not self.is_higgs)
        for key in unused:
            if getattr(self, key) != Source.model_fields[key].default:
                raise KeyFault(key, "does not apply to this kind of source")
        if max(map(self.jets_per_shard.__getitem__, LABELS)) > MAX_JETS_PER_SHARD:
            raise KeyFault("jets_per_shard", f"the limit is {MAX_JETS_PER_SHARD} a flavour")
        if self.energy < 500 and not self.files:
            raise KeyFault("energy", f"must be at least 500 GeV, got {self.energy:g}")
        return self


class Pool(Settings):
    """The minimum-bias collisions that pile-up is drawn from."""

    events: Annotated[Integer, Field(ge=100, le=500_000)] = 10_000
    pythia: Several[str] = ()


class ShardId(Settings):
    """A shard has one flavour, or all mixed. A file's shard also has all roles."""

    role: Role | Literal["file"]
    flavour: Flavour | Literal["mixed", "B0", "B0bar"]
    index: int
    content: str = ""  # of a file: a hash

    @property
    def stream(self) -> str:
        """Names its random streams. A file keeps its own, wherever it stands in a list."""
        return self.content or self.name

    @property
    def name(self) -> str:
        return f"{self.role}_{self.flavour}_{self.index}"

    @property
    def first_group(self) -> int:
        """Production events are numbered from here, so that no two shards share a number."""
        role = (*ROLES, "file").index(self.role) + 1
        flavour = {"light": 0, "B0": 1, "B0bar": 2, "c": 4, "b": 5, "mixed": 9}[self.flavour]
        return ((role * 10 + flavour) * MAX_SHARDS + self.index) * 10**9

    def quota(self, source: Source) -> dict[str, int] | None:
        """The jets that generation guarantees. A file has as many as it has."""
        if self.role == "file":
            return None
        return {f: source.jets_per_shard[f] for f in LABELS if self.flavour in (f, "mixed")}


class ShardOrder(Settings):
    """All that one generation job needs to know."""

    seed: int
    source: Source
    shard: ShardId


class PoolOrder(Settings):
    seed: int
    energy: float
    keep: Envelope
    pool: Pool
    part: Literal["training", "test"]
