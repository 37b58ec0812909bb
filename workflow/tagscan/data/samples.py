"""Samples, and the shards that they are made of."""

from typing import Literal, Self, get_args

from pydantic import model_validator

from tagscan.fields import Fraction, Settings

Role = Literal["A", "C", "validation", "test"]
ROLES: tuple[Role, ...] = get_args(Role)
MIXED = "mixed"
ALL: Literal["all"] = "all"
"""As a size: all that the source has for the sample."""
MIN_JETS = 10
MAX_SHARDS = 100_000
_DIGITS = {"light": 0, "B0": 1, "B0bar": 2, "c": 4, "b": 5, MIXED: 9}


class ShardId(Settings):
    """A shard has one flavour, or all mixed. A file's shard also has all roles."""

    role: Role | Literal["file"]
    flavour: str
    index: int
    content: str = ""  # of a file: a hash
    digit: int | None = None  # from 0 to 8, for a flavour of a user's own source

    @property
    def stream(self) -> str:
        """The name of its random streams. A file keeps its own, wherever it stands in a list."""
        return self.content or self.name

    @property
    def name(self) -> str:
        """The name of its file."""
        return f"{self.role}_{self.flavour}_{self.index}"

    @property
    def first_group(self) -> int:
        """Production events are numbered from here, so that no two shards share a number."""
        role = (*ROLES, "file").index(self.role) + 1
        digit = _DIGITS[self.flavour] if self.digit is None else self.digit
        return ((role * 10 + digit) * MAX_SHARDS + self.index) * 10**9


class Split(Settings):
    """The shares of a file's events. The test sample has the rest."""

    A: Fraction = 0.15
    C: Fraction = 0.35
    validation: Fraction = 0.1

    def share(self, role: Role) -> float:
        """The share of one sample."""
        shares: dict[str, float] = dict(self)
        return shares.get(role, 1 - sum(shares.values()))

    @model_validator(mode="after")
    def _leaves_a_test_sample(self) -> Self:
        if self.A + self.C + self.validation >= 1:
            raise ValueError("the shares must add up to less than 1: the test sample has the rest")
        return self


class Sample(Settings):
    """The first so many candidates of each label in these shards."""

    role: Role
    shards: tuple[str, ...]
    jets: dict[int, int]  # by label
    names: dict[int, str] = {}  # of the labels
    noun: str = "candidate"
    whole: tuple[int, ...] = ()  # the labels of which it takes all; their `jets` are estimates
    most: int | None = None  # of each label

    @property
    def from_files(self) -> bool:
        """Whether its shards are event files."""
        return self.shards[0].startswith("file_")

    def name(self, label: int) -> str:
        """The name of a class."""
        return self.names.get(label, str(label))
