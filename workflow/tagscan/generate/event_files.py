"""Find a user's event files, open them, and tell their formats and their contents apart."""

import glob
import hashlib
import io
import os
from collections.abc import Iterator, Sequence
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import Literal

from xopen import xopen

from tagscan.errors import UserError

MAX_EVENTS = 1_000_000
_LINES_TO_RECOGNISE = 100
_LINES_TO_IDENTIFY = 300


Kind = Literal["lhe", "hepmc", "delphes"]


def matching(pattern: str) -> list[str]:
    """The files that a path or a pattern names. `**` stands for any number of folders."""
    path = os.path.expanduser(pattern)  # noqa: PTH111
    found = [path] if Path(path).is_file() else glob.glob(path, recursive=True)  # noqa: PTH207
    return sorted(str(Path(name)) for name in found if Path(name).is_file())


def blocks_of(path: Path, size: int) -> Iterator[bytes]:
    """A file, which may be compressed, in blocks of whole lines and about `size` bytes."""
    try:
        with xopen(path, "rb", threads=0) as file:
            while block := file.read(size) + file.readline():
                yield block
    except Exception as error:  # Each kind of compression has errors of its own.
        cause = getattr(error, "strerror", None) or f"is truncated or damaged: {error}"
        raise UserError(f"{path}: {cause}") from error


def _first_lines(path: Path) -> Iterator[bytes]:
    return chain.from_iterable(map(io.BytesIO, blocks_of(path, io.DEFAULT_BUFFER_SIZE)))


def kind_of(path: Path) -> Kind:
    """Tell the format from the first lines, whatever the file's name."""
    for line in islice(_first_lines(path), _LINES_TO_RECOGNISE):
        if line.startswith(b"root\0"):
            return "delphes"
        if b"<LesHouchesEvents" in line:
            return "lhe"
        if line.strip().endswith(b"-START_EVENT_LISTING"):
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
    starts = (b"E ", b"<event")
    lines = dropwhile(lambda line: not line.lstrip().startswith(starts), _first_lines(path))
    return hashlib.sha256(b"".join(map(bytes.strip, islice(lines, _LINES_TO_IDENTIFY)))).hexdigest()


def require_distinct(paths: Sequence[Path]) -> None:
    """An event that is given twice could be both trained on and tested."""
    seen: dict[str, Path] = {}
    for path in paths:
        if (content := content_of(path)) in seen:
            raise UserError(f"{seen[content]} and {path} begin with the same events; give only one")
        seen[content] = path


def require_usable_count(path: Path, events: int) -> None:
    """Raise a UserError if a file has no event, or more than can be reconstructed together."""
    if not 0 < events <= MAX_EVENTS:
        held = f"over {MAX_EVENTS}" if events else 0
        raise UserError(f"{path}: has {held} events; a file may have 1 to {MAX_EVENTS}")


def count_events(path: Path) -> int:
    """The number of events in a file. Raises a UserError unless the file is whole."""
    if kind_of(path) == "delphes":
        from tagscan.generate.delphes import count_delphes

        return count_delphes(path)
    from tagscan.generate.listings import runs_of

    return sum(1 for _ in runs_of(path, 1))
