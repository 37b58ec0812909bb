"""The folder that a command fills: whole or not at all, and never over a user's own files."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tagscan.errors import UserError

_USUAL = ("metrics.csv", "comparisons.csv", "report.html", "provenance.json")


@contextmanager
def filling(folder: Path, command: str) -> Iterator[Path]:
    """An empty draft. If the block succeeds, its files replace those that `command` last wrote."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"--output {folder}: is a file; give a folder")
    listing = folder / f".written-by-{command}.json"
    listed = json.loads(listing.read_bytes()) if listing.exists() else ()
    earlier = {name for name in listed if ".." not in name and not Path(name).is_absolute()}

    def require_ours(names: list[str]) -> None:
        for name in (name for name in names if name not in earlier and (folder / name).exists()):
            raise UserError(
                f"--output {folder}: holds {name}, which tagscan {command} did not write. "
                "Choose another folder."
            )

    require_ours([*_USUAL])
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as name:
            yield (draft := Path(name))
            files = sorted(str(f.relative_to(draft)) for f in draft.rglob("*") if f.is_file())
            require_ours(files)
            listing.write_text(json.dumps(sorted({*earlier, *files})))
            for stale in (folder / name for name in earlier - {*files}):
                stale.unlink(missing_ok=True)
                with suppress(OSError):  # It holds more.
                    stale.parent.rmdir()
            for file in files:
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                (draft / file).replace(folder / file)
            listing.write_text(json.dumps(files))
    finally:
        with suppress(OSError):
            if is_new:
                folder.rmdir()  # only if nothing came of it
