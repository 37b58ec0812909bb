"""A scan and its values: numbers, words, files, Pythia settings, or null."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    InstanceOf,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from tagscan.errors import suggest
from tagscan.fields import (
    Distinct,
    KeyFault,
    Settings,
    Text,
    format_number,
    listed,
    parse_number,
)
from tagscan.fingerprints import digest

MAX_VALUES = 100
_LONGEST_NAME, _LONGEST_LABEL = 40, 60


@dataclass(frozen=True)
class Value:
    """One item for each of a scan's settings. Any value but plain numbers has a title."""

    items: tuple[Any, ...] = field(hash=False)
    title: str = ""

    @classmethod
    def of(cls, given: Any, settings: int, title: str = "") -> "Value":
        """The value as a study gives it, for a scan of so many settings."""
        items = tuple(listed(given))
        items = (list(items),) if settings == 1 and len(items) != 1 else items
        if len(items) != settings:
            raise ValueError(f"each needs {settings} numbers or words, one a setting")
        with suppress(ValueError, TypeError):
            plain = cls(tuple(float(parse_number(item)) for item in items))
            if not title or (title == plain.name and str not in map(type, items)):
                return plain
        return cls(items, " ".join(title.split()) or " + ".join(map(_in_words, items)))

    def as_word(self) -> "Value":
        """Itself, unless it is numbers: those then only name something, and have no order."""
        return self if self.title else Value(tuple(map(format_number, self.items)), self.name)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    def __str__(self) -> str:
        return self.title or ", ".join(map(format_number, self.items))

    @property
    def numbers(self) -> tuple[float, ...] | None:
        """Its items, if they are plain numbers that can stand on an axis."""
        return None if self.title else self.items

    @property
    def name(self) -> str:
        """Its part of a point's name, which is safe in any path or command."""
        if not self.title:
            return "_".join(map(format_number, self.items))
        name = re.sub(r"[^A-Za-z0-9_.]+", "-", self.title).replace("-.", ".").strip("-._")
        if 0 < len(name) <= _LONGEST_NAME:
            return name
        return f"{name[: _LONGEST_NAME - 7]}-{digest(self.title)[:6]}".lstrip("-")

    @property
    def label(self) -> str:
        """For tables and figures. Large round numbers are shortened, as in 25k."""
        if len(self.title) > _LONGEST_LABEL:
            return f"{self.title[: _LONGEST_LABEL - 21]}…{self.title[-20:]}"
        return self.title or " + ".join(
            f"{format_number(n / 1000)}k" if n >= 1000 and n % 1000 == 0 else format_number(n)
            for n in self.items
        )

    @property
    def as_given(self) -> Any:
        """The value as a study would give it."""
        bare = self.title and len(self.items) == 1 and not isinstance(self.items[0], list)
        return self.items[0] if bare else list(self.items)


def _in_words(item: Any) -> str:
    if isinstance(item, dict):
        return ", ".join(f"{key} {_in_words(value)}" for key, value in item.items())
    if isinstance(item, list | tuple):
        return ", ".join(map(_in_words, item)) or "none"
    if isinstance(item, bool) or item is None:
        return str(item).lower()
    return " ".join(item.split()) if isinstance(item, str) else format_number(item)


def read_values(given: Any, settings: int) -> list[Value]:
    """A list of values, or a mapping from each one's title to it."""
    if isinstance(given, dict):
        return [Value.of(value, settings, str(title)) for title, value in given.items()]
    return [v if isinstance(v, Value) else Value.of(v, settings) for v in listed(given)]


_Values = Annotated[tuple[InstanceOf[Value], ...], PlainSerializer(lambda _: None)]


class Scan(Settings):
    """Some settings, and the values that they take in turn."""

    setting: Distinct[str]
    values: Annotated[_Values, Field(min_length=1, max_length=MAX_VALUES)]
    sigma: Annotated[_Values, Field(max_length=2)] = ()  # down and up, or the one that there is
    systematic: bool = True
    ranked: bool = True
    retrain: bool = True
    warm_start: bool = True
    replicas: bool = False
    match_spectrum: bool = False
    label: Text = ""
    nominal: Text = ""  # the label of nominal's value, where that is no number

    @property
    def title(self) -> str:
        """Its label, or else its settings."""
        return self.label or " + ".join(self.setting)

    @property
    def is_undecided(self) -> bool:
        """Whether it lists more alternatives than a down and an up, and states no sigma."""
        others = [value for value in self.values if value.title != self.nominal or not value.title]
        return (
            self.systematic and not self.sigma and len(others) > 2 and all(v.title for v in others)
        )

    @property
    def reweights(self) -> bool:
        """Whether it changes only the weights of candidates."""
        return all(map(is_modelling, self.setting))

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given := cls.without_nulls(given), dict):
            return given
        if not (paths := listed(given.get("setting", []))):
            raise KeyFault("setting", "is required")
        found: dict[str, list[Value]] = {}
        for key in ("values", "sigma"):
            try:
                found[key] = read_values(given.get(key, []), len(paths))
                if list(paths) == ["modelling.weight"]:  # LHE files number their weights.
                    found[key] = [value.as_word() for value in found[key]]
            except ValueError as error:
                raise KeyFault(key, str(error)) from error
        values, sigma = found["values"], _among(found["sigma"], found["values"], given)
        values += [value for value in dict.fromkeys(sigma) if value not in values]
        if not values:
            raise KeyFault("values", "is required")
        frozen = all(is_modelling(str(path)) for path in paths)
        return {"retrain": not frozen} | given | {"values": values, "sigma": sigma}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        seen: dict[str, Value] = {}
        for value in self.values:
            if (other := seen.setdefault(value.name.lower(), value)) is value:
                continue
            if other == value:
                raise KeyFault("values", f"the value {value} is listed twice")
            cause = f"'{other}' and '{value}' would have one name, '{value.name}'"
            raise KeyFault("values", f"{cause}. Name them, as in {{first: ..., second: ...}}.")
        if len(set(self.sigma)) < len(self.sigma):
            raise KeyFault("sigma", "down and up must differ")
        if self.sigma and not self.systematic:
            raise KeyFault("sigma", "has no use in a scan that is not `systematic`")
        return self

    @model_serializer(mode="wrap")
    def _as_in_files(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        dump: dict[str, Any] = serialise(self)
        for key, values in (("values", self.values), ("sigma", self.sigma)):
            named = {value.title or value.name: value.as_given for value in values}
            dump[key] = named if any(value.title for value in values) else list(named.values())
        return dump


def _among(sigma: list[Value], values: list[Value], given: Any) -> list[Value]:
    """One-sigma values may be given by the titles of listed ones."""
    titled = {value.title: value for value in values if value.title}
    found = [titled.get(value.title or value.name, value) for value in sigma]
    if isinstance(given.get("values"), dict) and not isinstance(given.get("sigma"), dict):
        for value in (value for value in found if value.title and value not in values):
            raise KeyFault("sigma", f"no value '{value}'. {suggest(str(value), titled)}")
    return found


def is_modelling(path: str) -> bool:
    """Whether a setting acts by reweighting."""
    return path.partition(".")[0] == "modelling"
