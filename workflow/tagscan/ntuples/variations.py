"""A systematic variation of a table: other files, another tree or weight, or other columns."""

import re
from collections.abc import Collection, Mapping
from itertools import combinations
from typing import Any

from pydantic import model_validator

from tagscan.fields import SIDES, Distinct, KeyFault, Settings
from tagscan.ntuples.layout import Formula


class Variation(Settings):
    """What it changes of the layout. Files may stand alone."""

    files: Distinct[str] | None = None
    tree: str | None = None
    weight: Formula | None = None
    select: Formula | None = None
    pt: Formula | None = None
    define: dict[str, Formula] = {}

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        return super()._known_keys({"files": given} if isinstance(given, str | list) else given)  # type: ignore[operator]

    @model_validator(mode="after")
    def _changes_something(self) -> "Variation":
        if not any(dict(self).values()):
            raise ValueError(f"changes nothing. Give one of {', '.join(dict(self))}.")
        return self


def with_sides(given: Any) -> Any:
    """A variation that names no side is `up`."""
    return given if isinstance(given, dict) and given.keys() & {*SIDES} else {"up": given}


def require_whole(variations: Mapping[str, Collection[str]]) -> None:
    """Raise a KeyFault at two sources that are the sides of one: the total would count it twice."""

    def stems(name: str) -> set[str]:
        plain = re.sub(r"[\W_]", "", name.lower())
        return {plain, re.sub("(up|down|dn|plus|minus)$", "", plain)}

    one_sided = [name for name, sides in variations.items() if len(sides) == 1]
    for one, other in combinations(one_sided, 2):
        if stems(one) & stems(other):
            raise KeyFault(
                "variations",
                f"{one} and {other} look like the sides of one source, which the total would count "
                "twice. Write NAME_up and NAME_down in the command, and "
                "NAME: {up: ..., down: ...} in a study. If they are two sources, rename one.",
            )


def scan_name(source: str) -> str:
    """The name of the scan that a source of uncertainty becomes."""
    name = re.sub("[^a-z0-9]", "", source.lower())
    return (name if name[:1].isalpha() else f"v{name}")[:40]
