"""Remove the results that no longer belong with the others, so that no stale number lies about.

Only what is quick to build again is removed, and after previous/ has its copy. Candidates and
models stay.
"""

import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from tagscan.errors import UserError
from tagscan.flow import records

_SUMMARIES = (
    *("metrics.csv", "comparisons.csv", "systematics.csv", "report.html", "provenance.json"),
    *("corrections.json", "hepdata.zip", "figures", "summary.md"),
)
_OTHERS = (
    *("tables/*", "exports/*.onnx", "exports/*/*"),
    *("points/*/metrics.csv", "points/*/evaluation.npz", "points/*/scores/*"),
)
_ALL = (*_SUMMARIES, *_OTHERS)


def _built(folder: Path, patterns: Collection[str]) -> Iterator[Path]:
    """Files without a record are the user's own."""
    return (path for pattern in patterns for path in folder.glob(pattern) if records.read(path))


def outdated_by(folder: Path, keys: Mapping[Path, str], key_of: Callable[[str], str]) -> list[Path]:
    """The results that would not belong beside those which a run replaces: they rest on one of
    these, or on earlier settings. `keys` are those of the files that it writes."""
    changed = {p for p, key in keys.items() if (old := records.read(p)) and old.key != key}
    changed.update(left_over(folder, key_of) if changed else ())
    inputs = {path: record.inputs for path, record in records.lineage(_built(folder, _ALL))}
    while more := {p for p, own in inputs.items() if changed & set(map(Path, own))} - changed:
        changed |= more
    return [path for path in _built(folder, _ALL) if path in changed and path not in keys]


def left_over(folder: Path, key_of: Callable[[str], str]) -> list[Path]:
    """The tables, exports, scores and metrics that a finished study would not give today."""

    def is_current(path: Path) -> bool:
        try:
            return key_of(str(path)) == records.key_of(path)
        except (UserError, SystemExit):  # Its table, point or tagger is gone.
            return False

    return [path for path in _built(folder, _OTHERS) if not is_current(path)]


def remove(paths: Collection[Path]) -> None:
    """Delete these files and folders."""
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
