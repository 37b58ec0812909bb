"""Look through a user's event file before any event is used, so that none is dropped in silence."""

import gzip
import hashlib
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice
from pathlib import Path
from typing import Literal

from tagscan.errors import UserError

MAX_EVENTS = 1_000_000
START, END = b"-START_EVENT_LISTING", b"-END_EVENT_LISTING"
READABLE = (b"HepMC::Asciiv3", b"HepMC::IO_GenEvent")
_LINES_TO_RECOGNISE = 100
_LINES_TO_IDENTIFY = 300


@dataclass(frozen=True)
class Survey:
    kind: Literal["lhe", "hepmc"]
    events: int


def lines_of(path: Path) -> Iterator[bytes]:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            yield from file
    except (EOFError, zlib.error) as error:
        raise UserError(f"{path}: is truncated or damaged: {error}") from error
    except OSError as error:
        raise UserError(f"{path}: {error.strerror or error}") from error


def content_of(path: Path) -> str:
    """Tells files apart by their first events, whatever their name, header or compression."""
    lines = dropwhile(lambda line: not line.lstrip().startswith((b"E ", b"<event")), lines_of(path))
    return hashlib.sha256(b"".join(map(bytes.strip, islice(lines, _LINES_TO_IDENTIFY)))).hexdigest()


def require_distinct(paths: Sequence[Path]) -> None:
    """An event that is given twice could be both trained on and tested."""
    seen: dict[str, Path] = {}
    for path in paths:
        if (content := content_of(path)) in seen:
            raise UserError(f"{seen[content]} and {path} begin with the same events; give only one")
        seen[content] = path


def survey(path: Path) -> Survey:
    kind: Literal["lhe", "hepmc"] | None = None
    events, is_open = 0, False
    for number, line in enumerate(lines_of(path), 1):
        if line.startswith((b"P ", b"V ")):
            continue
        text = line.removeprefix(b"\xef\xbb\xbf").strip()
        if kind != "lhe" and text.startswith(b"HepMC::") and text.endswith(START):
            if is_open:
                raise UserError(f"{path}, line {number}: the listing before this one is truncated")
            if text.removesuffix(START) not in READABLE:
                raise UserError(
                    f"{path}, line {number}: the listing {text.decode()} is in an obsolete format. "
                    "Only HepMC2 (IO_GenEvent) and HepMC3 (Asciiv3) can be read."
                )
            kind, is_open = "hepmc", True
        elif text.startswith(b"<LesHouchesEvents"):
            if kind:
                raise UserError(f"{path}, line {number}: joins several LHE files; give them apart")
            kind, is_open = "lhe", True
        elif text.endswith((END, b"</LesHouchesEvents>")):
            is_open = False
        elif text.startswith((b"<event>", b"<event ") if kind == "lhe" else b"E "):
            if not is_open:
                raise UserError(f"{path}, line {number}: an event stands outside any listing")
            events += 1
        if kind is None and number > _LINES_TO_RECOGNISE:
            break
    if kind is None:
        raise UserError(
            f"{path}: is neither an LHE nor a HepMC text file (if gzipped, name it .gz)"
        )
    if is_open:
        raise UserError(
            f"{path}: is truncated: it ends in or after event {events}, with no closing line"
        )
    if not 0 < events <= MAX_EVENTS:
        raise UserError(f"{path}: has {events} events; a file may have 1 to {MAX_EVENTS}")
    return Survey(kind, events)
