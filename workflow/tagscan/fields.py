"""The base of all settings, and numbers as people type them."""

from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from tagscan.errors import suggest

_SUFFIXES = {"k": 10**3, "K": 10**3, "M": 10**6}


def parse_number(value: Any) -> Any:
    """Read 25000, 25_000, 2.5e4 and 25k alike."""
    if isinstance(value, bool):
        raise ValueError(f"expected a number, got '{value}'")
    if not isinstance(value, str):
        return value
    text = value.strip()
    factor = _SUFFIXES.get(text[-1:], 1)
    try:
        number = Decimal(text if factor == 1 else text[:-1])
    except InvalidOperation:
        number = Decimal("nan")
    if not number.is_finite() or abs(number.adjusted()) > 30:
        raise ValueError(f"expected a number such as 0.5, 1e-3 or 25k, with no unit, got '{value}'")
    number *= factor
    return int(number) if number == number.to_integral_value() else float(number)


def format_number(value: float) -> str:
    """The one spelling of a number in names: 1 for 1.0, 0.00001 for 1e-5."""
    return format(Decimal(repr(value + 0)).normalize(), "f")


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    for position, value in enumerate(values):
        if value in values[:position]:
            shown = ", ".join(map(str, _listed(value)))
            raise ValueError(f"the value {shown} is listed twice")
    return values


T = TypeVar("T")
Number = Annotated[float, BeforeValidator(parse_number)]
Integer = Annotated[int, BeforeValidator(parse_number)]
Positive = Annotated[Number, Field(gt=0)]
Probability = Annotated[Number, Field(ge=0, le=1)]
Fraction = Annotated[Number, Field(gt=0, lt=1)]
Several = Annotated[tuple[T, ...], BeforeValidator(_listed)]
"""A list, of which a single item may stand without brackets."""
Distinct = Annotated[Several[T], Field(min_length=1), AfterValidator(_distinct)]
Text = Annotated[str, Field(max_length=200), AfterValidator(lambda text: " ".join(text.split()))]


class Settings(BaseModel):
    """Frozen, and strict about keys."""

    # Validated defaults have the type that a given value has, so that both hash alike.
    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, validate_default=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given:
            if key not in cls.model_fields:
                raise UnknownKey(str(key), suggest(str(key), cls.model_fields))
        return {key: value for key, value in given.items() if value is not None}


class KeyFault(ValueError):
    """A fault at a dotted key below the settings that noticed it."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(cause)
        self.key = key


class UnknownKey(KeyFault):
    def __init__(self, key: str, advice: str) -> None:
        super().__init__(key, f"unknown key. {advice}")


@contextmanager
def keys_under(section: str) -> Iterator[None]:
    """Put a section's name before the key of any KeyFault in the block."""
    try:
        yield
    except KeyFault as fault:
        raise KeyFault(f"{section}.{fault.key}", str(fault)) from fault
