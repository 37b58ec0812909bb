"""The base of all settings, and numbers as people type them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from tagscan.errors import suggest

_SUFFIXES = {"k": 10**3, "K": 10**3, "M": 10**6}

SIDES = ("down", "up")  # of a source of uncertainty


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


def listed(value: Any) -> Any:
    """The value as a list: a single item may stand without brackets."""
    return value if isinstance(value, list | tuple) else [value]


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    for position, value in enumerate(values):
        if value in values[:position]:
            shown = ", ".join(map(str, listed(value)))
            raise ValueError(f"the value {shown} is listed twice")
    return values


T = TypeVar("T")
Number = Annotated[float, BeforeValidator(parse_number)]
Integer = Annotated[int, BeforeValidator(parse_number)]
Positive = Annotated[Number, Field(gt=0)]
Probability = Annotated[Number, Field(ge=0, le=1)]
Fraction = Annotated[Number, Field(gt=0, lt=1)]
Several = Annotated[tuple[T, ...], BeforeValidator(listed)]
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
        return cls.without_nulls(given)

    @classmethod
    def without_nulls(cls, given: Any) -> Any:
        """The given settings less those that are null. An unknown key raises a KeyFault."""
        if not isinstance(given, dict):
            return given
        require_known(given, cls.model_fields)
        return {key: value for key, value in given.items() if value is not None}


class KeyFault(ValueError):
    """A fault at a dotted key below the settings that noticed it."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(cause)
        self.key = key


def require_known(keys: Iterable[str], known: Collection[str]) -> None:
    """Raise a KeyFault at the first key that is not known."""
    for key in (str(key) for key in keys if key not in known):
        raise KeyFault(key, f"unknown key. {suggest(key, known)}")


def with_defaults(given: Any, defaults: Mapping[str, Any]) -> Any:
    """The given settings, with these defaults at any depth for what they leave out."""
    if not isinstance(given, dict):
        return dict(defaults) if given is None else given
    return given | {
        key: with_defaults(given.get(key), value) if isinstance(value, dict) else value
        for key, value in defaults.items()
        if isinstance(value, dict) or given.get(key) is None
    }


@contextmanager
def keys_under(section: str) -> Iterator[None]:
    """Put a section's name before the key of any fault in the block."""
    try:
        yield
    except KeyFault as fault:
        raise KeyFault(f"{section}.{fault.key}", str(fault)) from fault
    except ValidationError as error:
        keys, cause = next(faults_in(error))
        raise KeyFault(".".join([section, *keys]), cause) from error


def faults_in(error: ValidationError) -> Iterator[tuple[list[str], str]]:
    """The keys that lead to each fault, and its cause in plain words."""
    faults = error.errors()
    for fault in faults:
        keys = [str(key) for key in fault["loc"]]
        raised, given = fault.get("ctx", {}).get("error"), fault["input"]
        if fault["type"] == "too_short" and len(faults) > 1:
            continue  # It only follows from the items that were refused.
        if isinstance(raised, KeyFault):
            yield keys + raised.key.split("."), str(raised)
        elif raised is not None:
            yield keys, str(raised)
        elif fault["type"] == "missing":
            yield keys, "is required"
        elif given is None:
            yield keys, "is null, but there is nothing of that name to remove"
        elif fault["type"] in ("model_type", "dict_type"):
            yield keys, f"expected `key: value` pairs, got {given!r}"
        else:
            yield keys, f"{fault['msg'].replace('Input should', 'must')}, got {given!r}"
