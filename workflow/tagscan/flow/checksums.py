"""Identify files by their content, and read each only once while it is unchanged."""

import hashlib
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tagscan.fingerprints import digest

_REMEMBERED = Path(".snakemake/tagscan/checksums")
_SETTLED_NS = 2 * 10**9  # Within a file system's clock tick, a second edit would leave no trace.


def checksums(paths: Iterable[Path]) -> list[str]:
    """The SHA-256 of each file."""
    with ThreadPoolExecutor(8) as readers:
        return list(readers.map(_checksum, paths))


def _checksum(path: Path) -> str:
    # An edit may keep the size and restore the date, but never the time of the last change.
    stat = path.stat()
    state = (str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    note = _REMEMBERED / digest(state)
    with suppress(OSError):
        if len(known := note.read_text()) == 64:
            return known
    settled = time.time_ns() - stat.st_ctime_ns > _SETTLED_NS
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").hexdigest()
    if settled:
        with suppress(OSError):
            _REMEMBERED.mkdir(parents=True, exist_ok=True)
            note.write_text(found)
    return found
