"""Remove the results that no longer belong with the others, so that no stale number lies about.

Only what is quick to build again is removed, and after previous/ has its copy. Candidates and
models stay.
"""

import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from tagscan.errors import UserError
from tagscan.flow import receipts
from tagscan.flow.plan import Plan
from tagscan.flow.task import Task

_SUMMARIES = (
    *("metrics.csv", "comparisons.csv", "report.html", "provenance.json"),
    *("corrections.json", "hepdata.zip", "figures"),
)
_OTHERS = (
    *("tables/*", "exports/*.onnx", "exports/*/*"),
    *("points/*/metrics.csv", "points/*/evaluation.npz", "points/*/scores/*"),
)
_ALL = (*_SUMMARIES, *_OTHERS)


def _built(folder: Path, patterns: Collection[str]) -> Iterator[Path]:
    """Files without a receipt are the user's own."""
    return (path for pattern in patterns for path in folder.glob(pattern) if receipts.read(path))


def outdated_by(folder: Path, keys: Mapping[Path, str]) -> list[Path]:
    """The results that rest on a file which a run will replace; `keys` are those that it writes."""
    changed = {p for p, key in keys.items() if (old := receipts.read(p)) and old.key != key}
    inputs = {path: receipt.inputs for path, receipt in receipts.lineage(_built(folder, _ALL))}
    while more := {p for p, own in inputs.items() if changed & set(map(Path, own))} - changed:
        changed |= more
    return [path for path in _built(folder, _ALL) if path in changed and path not in keys]


def left_over(folder: Path, plan: Plan) -> list[Path]:
    """The tables, exports, scores and metrics that a finished study would not give today."""
    found = []
    for path in _built(folder, _OTHERS):
        try:
            current = _task_of(path.relative_to(folder), plan).key == receipts.key_of(path)
        except UserError:  # Its table, point or tagger is gone.
            current = False
        found += [path] * (not current)
    return found


def _task_of(path: Path, plan: Plan) -> Task:
    match path.parts:
        case "tables", _:
            return plan.write_table(path.stem)
        case "exports", _:
            return plan.export_onnx(*path.stem.split("."))
        case "exports", point, _:
            return plan.export_jets(point, *path.name.split("."))
        case _, point, "scores", _:
            return plan.score_tagger(point, path.stem)
    return plan.evaluate_point(path.parts[1])


def remove(paths: Collection[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
