"""Weight event files by their cross-sections. The files of one production count as one sample."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tagscan.errors import UserError
from tagscan.fields import Settings

_SIGMAS = 5  # within which two estimates of one cross-section agree ...
_AT_LEAST = 0.02  # ... or within this share, since integrators understate their errors
_AT_MOST = 1.25  # Beyond this ratio, agreement within errors shows only that those are large.
_BY_HAND = "Give each production's in source.cross_sections, or with --cross-section."


class CrossSection(NamedTuple):
    """In pb."""

    value: float
    error: float


class FileFacts(Settings):
    """What reading a file found. Its shard stores them."""

    name: str = ""
    events: int
    weight: float  # summed over all its events, vetoed ones and those without a jet included
    cross_section: CrossSection | None = None
    stated: CrossSection | None = None  # in an LHE file's <init>, whatever its weights say
    process: str = ""  # Files that differ in this are never one production.
    marks: tuple[int, ...] = ()  # hashes of some of its events, chosen by their value
    by_hand: str | None = None  # the pattern under which the user gave its cross-section


@dataclass(frozen=True)
class Share:
    """One file's part in a sample."""

    production: int  # counted from 1
    cross_section: float | None  # of the production, in pb
    factor: float  # on its events' weights
    share: float  # of the sample's weight


def shares_of(files: Sequence[FileFacts]) -> list[Share]:
    """Each production gets the weight of its cross-section. The sum of all weights stays."""
    _require_other_events(files)
    known = [file for file in files if file.cross_section]
    if known and (unknown := [file.name for file in files if not file.cross_section]):
        raise UserError(
            f"{unknown[0]} states no cross-section, but {known[0].name} does. {_BY_HAND}"
        )
    productions = _productions(files)
    sums = {n: sum(f.weight for f in members) for n, members in enumerate(productions)}
    sizes = {n: _cross_section(members) for n, members in enumerate(productions)}
    for n, members in enumerate(productions):
        if sums[n] <= 0 or (sizes[n] or 1) < 0:
            raise UserError(f"{members[0].name}: its weights or cross-section sum to zero or less")
    total, whole = sum(sums.values()), sum(size or 1 for size in sizes.values())
    number_of = {id(file): n for n, members in enumerate(productions) for file in members}
    found = []
    for file in files:
        n = number_of[id(file)]
        factor = (sizes[n] or 1) / whole * total / sums[n] if len(productions) > 1 else 1.0
        found.append(Share(n + 1, sizes[n], factor, factor * file.weight / total))
    return found


def _cross_section(members: Sequence[FileFacts]) -> float | None:
    """The mean over all events, which for weighted ones is the mean weight."""
    values = [file.events * file.cross_section.value for file in members if file.cross_section]
    return sum(values) / sum(file.events for file in members) if values else None


def _productions(files: Sequence[FileFacts]) -> list[list[FileFacts]]:
    productions: list[list[FileFacts]] = []
    for file in files:
        own = next((p for p in productions if any(_same(file, other) for other in p)), None)
        if own is None:
            productions.append(own := [])
        own.append(file)
    return productions


def _same(one: FileFacts, other: FileFacts) -> bool:
    """Whether two files are parts or repeats of one production."""
    if one.by_hand or other.by_hand or not (one.cross_section and other.cross_section):
        return one.by_hand == other.by_hand
    pairs = [(one.cross_section, other.cross_section)]
    if one.stated and other.stated:
        pairs.append((one.stated, other.stated))
    if one.process != other.process or not all(agree(*pair) for pair in pairs):
        return False
    if not any(a.value <= _AT_MOST * b.value <= _AT_MOST**2 * a.value for a, b in pairs):
        values = " and ".join(f"{value:.3g} ± {error:.2g}" for value, error in pairs[0])
        raise UserError(
            f"{one.name} and {other.name} have the cross-sections {values} pb, which are too "
            f"rough to tell whether they are one production. {_BY_HAND}"
        )
    return True


def agree(a: CrossSection, b: CrossSection) -> bool:
    """Whether these could be estimates of one cross-section."""
    allowed = max(_SIGMAS * math.hypot(a.error, b.error), _AT_LEAST * abs(a.value))
    return abs(a.value - b.value) <= allowed


def _require_other_events(files: Sequence[FileFacts]) -> None:
    """An event that is given twice could be both trained on and tested."""
    for mark, count in Counter(mark for file in files for mark in file.marks).most_common(1):
        if count > 1:
            one, other, *_ = (file.name for file in files if mark in file.marks)
            raise UserError(f"{one} and {other} have events in common; give each event only once")
