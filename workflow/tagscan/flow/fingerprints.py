"""What, besides its settings and inputs, decides a stage's numbers: its source and libraries."""

import hashlib
import json
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parents[1]
# In a checkout the workflow surrounds the package; a wheel installs it alongside.
WORKFLOW = (
    PACKAGE.parents[1] if PACKAGE.parent.name == "workflow" else PACKAGE.parent / "tagscan_workflow"
)

GENERATORS = ("pythia8mc", "fastjet")
_BASE = ("arrays.py", "fields.py", "seeds.py", "storage.py")
_TABLES = ("report/*.py", "study/points.py", "study/published.py", "study/schema.py")

# Generation is absent: it costs too much to repeat for an edit that changes no event. It has a
# version number instead, which a fixed-seed test guards.
SOURCES: dict[str, tuple[str, ...]] = {
    "reconstruct_jets": (
        *_BASE,
        *("generate/truth.py", "generate/origins.py", "generate/settings.py"),
        *("generate/productions.py", "generate/event_files.py"),
        *("generate/ee/shards.py", "detect/**/*.py", "reconstruct/**/*.py"),
    ),
    "train_tagger": ("roc.py", "dilution.py", "train/**/*.py"),
    "score_tagger": ("score/*.py",),
    "evaluate_point": ("evaluate/*.py",),
    "summarise_study": _TABLES,
    "write_table": _TABLES,
    "export_hepdata": _TABLES,
    "export_corrections": _TABLES,
    "draw_figures": (*_TABLES, "report/figures/*.py"),
    "write_report": (*_TABLES, "report/*.html", "flow/provenance.py"),
    "export_jets": ("export/*.py",),
    "export_onnx": ("export/*.py",),
}
LIBRARIES: dict[str, tuple[str, ...]] = {
    "reconstruct_jets": ("numpy", "numba", "fastjet"),
    "evaluate_point": ("scipy",),
    "draw_figures": ("matplotlib",),
}


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


@cache
def versions(*libraries: str) -> dict[str, str]:
    """Of those that are installed."""
    found = {}
    for library in libraries:
        try:
            found[library] = metadata.version(library)
        except metadata.PackageNotFoundError:
            continue
    return found


def source_files(rule: str) -> list[Path]:
    files = [file for pattern in SOURCES[rule] for file in sorted(PACKAGE.glob(pattern))]
    return [*files, WORKFLOW / "scripts" / f"{rule}.py"]


@cache
def fingerprint(rule: str) -> str:
    texts = [file.read_text(encoding="utf-8") for file in source_files(rule)]
    return digest(texts, versions(*LIBRARIES.get(rule, ())))
