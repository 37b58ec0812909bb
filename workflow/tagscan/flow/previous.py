"""Keep a study's last finished results under previous/, before a run replaces any of them."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from tagscan.flow import records

_KEPT = (
    *("metrics.csv", "comparisons.csv", "systematics.csv"),
    *("report.html", "provenance.json", "corrections.json"),
    *(
        "tables/[!.]*",
        "figures",
        "exports/*.onnx",
        "exports/*/[!.]*",
        "hepdata.zip",
        "points/*/metrics.csv",
        "points/*/evaluation.npz",
        "summary.md",
        "points/nominal/models/*.npz",
    ),
)
_MANIFEST = ".finished.json"


def _kept_files(study: Path) -> dict[str, str | None]:
    """With the keys that their records give; a file is worth keeping even without one."""
    found = {path: records.read(path) for pattern in _KEPT for path in sorted(study.glob(pattern))}
    return {str(path.relative_to(study)): r.key if r else None for path, r in found.items()}


def _manifest(folder: Path) -> dict[str, str] | None:
    path = folder / _MANIFEST
    return dict(json.loads(path.read_bytes())) if path.exists() else None


def mark_finished(study: Path) -> None:
    """Record which files make up the finished study."""
    draft = study / f"{_MANIFEST}.partial"
    draft.write_text(json.dumps(_kept_files(study)))
    draft.replace(study / _MANIFEST)


def keep_previous(study: Path, about_to_write: Iterable[Path] | None) -> None:
    """Copy the results if a run will replace any of them; None means that it may replace all."""
    present = _kept_files(study)
    written = present if about_to_write is None else [p.relative_to(study) for p in about_to_write]
    if not any(str(name) in present for name in written):
        return
    previous, draft, old = (study / name for name in ("previous", ".previous.new", ".previous.old"))
    if old.exists() and not previous.exists():  # killed between the two renames below
        old.rename(previous)
    finished = _manifest(study)
    if finished is not None and finished == _manifest(previous):
        is_whole = finished.items() <= present.items()  # Or else half of a later run stands here.
        if not is_whole or all((previous / name).exists() for name in present):
            return
    for leftover in (draft, old):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        if finished is None and previous.exists():  # Not known to be whole: only add.
            shutil.copytree(previous, draft)
        draft.mkdir(exist_ok=True)
        for name in present:
            _copy(study / name, draft / name)
        if finished is not None:
            _copy(study / _MANIFEST, draft / _MANIFEST)
    except OSError:
        shutil.rmtree(draft, ignore_errors=True)
        raise
    if previous.exists():
        previous.rename(old)
    draft.rename(previous)
    shutil.rmtree(old, ignore_errors=True)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, dirs_exist_ok=True)
    else:
        shutil.copy2(source, target)
