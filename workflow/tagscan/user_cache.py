"""Keep in a file what is slow to make."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import platformdirs


def remembered(kind: str, key: str, make: Callable[[], bytes]) -> bytes:
    """What `make` returns, which the key must decide. All of a user's projects share it."""
    return kept_in(platformdirs.user_cache_path("tagscan") / kind / key, make)


def kept_in(path: Path, make: Callable[[], bytes]) -> bytes:
    """The file's content, made first if there is none. A folder that is read-only does no harm."""
    with suppress(OSError):
        return path.read_bytes()
    keep(path, made := make())
    return made


def keep(path: Path, content: bytes) -> None:
    """Write the file whole, or if that fails not at all."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        (draft := path.with_name(uuid4().hex)).write_bytes(content)
        draft.replace(path)
