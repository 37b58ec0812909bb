"""Cut an LHE or HepMC file into runs of events, and refuse one that is not whole."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tagscan.errors import UserError
from tagscan.generate.event_files import blocks_of, kind_of, require_usable_count

HEPMC3, HEPMC2 = b"HepMC::Asciiv3-", b"HepMC::IO_GenEvent-"
# A hint is quick to search for. Where it stands, the mark decides whether a section starts.
_HINTS = {"hepmc": re.compile(rb"E(?: |VENT_LISTING)"), "lhe": re.compile(rb"<(?:event|/?LesH)")}
_MARKS = {
    "hepmc": re.compile(
        rb"^\s*(?P<event>E )|(?P<start>HepMC::\w+-START_EVENT_)|(?P<end>HepMC::\w+-END_EVENT_)"
    ),
    "lhe": re.compile(
        rb"^\s*(?P<event><event[ >])|(?P<start><LesHouchesEvents)|(?P<end></LesHouchesEvents>)"
    ),
}
_BLOCK_BYTES = 1 << 20


@dataclass(frozen=True)
class Run:
    """The text of consecutive events of one listing. HepMC files that were joined have several."""

    path: Path
    head: bytes  # of the listing, from its opening line to its first event
    listing: int
    first: int  # the place of its first event in the file, from 0
    events: list[bytes]


def runs_of(path: Path, size: int) -> Iterator[Run]:
    """The file in runs of up to `size` events. Raises a UserError where it proves not whole."""
    kind, head, listing, done, events = kind_of(path), b"", 0, 0, list[bytes]()
    for mark, text in _sections(path, kind):
        if events and (mark == "end" or len(events) == size):
            yield Run(path, head, listing, done - len(events), events)
            events = []
        where = f"{path}, after event {done}" if done else path
        if mark == "start":
            if kind == "lhe" and listing:
                raise UserError(f"{where}: joins several LHE files; give them apart")
            if head:
                raise UserError(f"{where}: the listing before this one is truncated")
            if kind == "hepmc" and not text.startswith((HEPMC3, HEPMC2)):
                raise UserError(
                    f"{where}: the listing {text.split()[0].decode()} is in an obsolete format. "
                    "Only HepMC2 (IO_GenEvent) and HepMC3 (Asciiv3) can be read."
                )
            head, listing = text, listing + 1
        elif mark == "end":
            head = b""
        elif mark == "event":
            if not head:
                raise UserError(f"{where}: an event stands outside any listing")
            events.append(text)
            require_usable_count(path, done := done + 1)
    if head:
        raise UserError(
            f"{path}: is truncated: it ends in or after event {done}, with no closing line"
        )
    require_usable_count(path, done)


def _sections(path: Path, kind: str) -> Iterator[tuple[str | None, bytes]]:
    """The file's text, cut before each event and before each opening or closing line."""
    name, held = None, list[bytes]()
    for block in blocks_of(path, _BLOCK_BYTES):
        taken = searched = 0
        while hint := _HINTS[kind].search(block, searched):
            line = block.rfind(b"\n", 0, hint.start()) + 1
            searched = block.find(b"\n", hint.end()) + 1 or len(block)
            if (mark := _MARKS[kind].search(block[line:searched])) and mark.lastgroup:
                cut = line + mark.start(mark.lastgroup)
                yield name, b"".join([*held, block[taken:cut]])
                name, held, taken = mark.lastgroup, [], cut
        held.append(block[taken:])
    yield name, b"".join(held)
