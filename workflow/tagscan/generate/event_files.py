"""Look through a user's event file before any event is used, so that none is dropped in silence."""

import glob
import hashlib
import os
from collections.abc import Iterator, Sequence
from itertools import dropwhile, islice
from pathlib import Path
from typing import Literal

from xopen import xopen

from tagscan.errors import UserError

MAX_EVENTS = 1_000_000
START, END = b"-START_EVENT_LISTING", b"-END_EVENT_LISTING"
READABLE = (b"HepMC::Asciiv3", b"HepMC::IO_GenEvent")
LHE_EVENT = (b"<event>", b"<event ")
_LINES_TO_RECOGNISE = 100
_LINES_TO_IDENTIFY = 300


Kind = Literal["lhe", "hepmc", "delphes"]


def matching(pattern: str) -> list[str]:
    """The files that a path or a pattern names. `**` stands for any number of folders."""
    path = os.path.expanduser(pattern)  # noqa: PTH111
    found = [path] if Path(path).is_file() else glob.glob(path, recursive=True)  # noqa: PTH207
    return sorted(str(Path(name)) for name in found if Path(name).is_file())


def lines_of(path: Path) -> Iterator[bytes]:
    """The lines of a file, which may be compressed."""
    try:
        with xopen(path, "rb", threads=0) as file:
            yield from file
    except Exception as error:  # Each kind of compression has errors of its own.
        cause = getattr(error, "strerror", None) or f"is truncated or damaged: {error}"
        raise UserError(f"{path}: {cause}") from error


def kind_of(path: Path) -> Kind:
    """Tell the format from the first lines, whatever the file's name."""
    for line in islice(lines_of(path), _LINES_TO_RECOGNISE):
        if line.startswith(b"root\0"):
            return "delphes"
        if b"<LesHouchesEvents" in line:
            return "lhe"
        if line.strip().endswith(START):
            return "hepmc"
    raise UserError(
        f"{path}: is neither an LHE nor a HepMC text file, nor Delphes's. For a table of jets, set "
        "`channel: table`, or use tagscan evaluate."
    )


def content_of(path: Path) -> str:
    """Tells files apart by their first events, whatever their name, header or compression."""
    if kind_of(path) == "delphes":
        from tagscan.generate.delphes import delphes_content

        return delphes_content(path)
    lines = dropwhile(lambda line: not line.lstrip().startswith((b"E ", b"<event")), lines_of(path))
    return hashlib.sha256(b"".join(map(bytes.strip, islice(lines, _LINES_TO_IDENTIFY)))).hexdigest()


def require_distinct(paths: Sequence[Path]) -> None:
    """An event that is given twice could be both trained on and tested."""
    seen: dict[str, Path] = {}
    for path in paths:
        if (content := content_of(path)) in seen:
            raise UserError(f"{seen[content]} and {path} begin with the same events; give only one")
        seen[content] = path


def count_events(path: Path) -> int:
    """The number of events in a file. Raises a UserError unless the file is whole."""
    kind, events, listings, is_open = kind_of(path), 0, 0, False
    if kind == "delphes":
        from tagscan.generate.delphes import count_delphes

        events = count_delphes(path)
    for number, line in enumerate(() if kind == "delphes" else lines_of(path), 1):
        if line.startswith((b"P ", b"V ")):
            continue
        text = line.removeprefix(b"\xef\xbb\xbf").strip()
        if kind == "hepmc" and text.startswith(b"HepMC::") and text.endswith(START):
            if is_open:
                raise UserError(f"{path}, line {number}: the listing before this one is truncated")
            if text.removesuffix(START) not in READABLE:
                raise UserError(
                    f"{path}, line {number}: the listing {text.decode()} is in an obsolete format. "
                    "Only HepMC2 (IO_GenEvent) and HepMC3 (Asciiv3) can be read."
                )
            is_open = True
        elif b"<LesHouchesEvents" in text:
            if listings:
                raise UserError(f"{path}, line {number}: joins several LHE files; give them apart")
            listings, is_open = 1, True
        elif text.endswith((END, b"</LesHouchesEvents>")):
            is_open = False
        elif text.startswith(LHE_EVENT if kind == "lhe" else b"E "):
            if not is_open:
                raise UserError(f"{path}, line {number}: an event stands outside any listing")
            events += 1
    if is_open:
        raise UserError(
            f"{path}: is truncated: it ends in or after event {events}, with no closing line"
        )
    if not 0 < events <= MAX_EVENTS:
        raise UserError(f"{path}: has {events} events; a file may have 1 to {MAX_EVENTS}")
    return events
