"""Keep what is slow to make, and the same for every project, in the user's cache folder."""

from collections.abc import Callable
from contextlib import suppress
from uuid import uuid4

import platformdirs


def remembered(kind: str, key: str, make: Callable[[], bytes]) -> bytes:
    """What `make` returns, which the key must decide. A folder that is read-only does no harm."""
    path = platformdirs.user_cache_path("tagscan") / kind / key
    with suppress(OSError):
        return path.read_bytes()
    made = make()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        (draft := path.with_name(uuid4().hex)).write_bytes(made)
        draft.replace(path)
    return made
