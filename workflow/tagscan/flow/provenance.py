"""provenance.json: the settings, seeds, software and resources behind a study's results."""

import json
import platform
import re
import shutil
import subprocess
from collections.abc import Iterable
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from tagscan import __version__
from tagscan.data.history import PREFIX
from tagscan.fingerprints import WORKFLOW, versions
from tagscan.flow import records
from tagscan.report.sample import stamp_words
from tagscan.report.settings import ReportParams
from tagscan.study.schema import Study

_STAGES = (
    *("generate_shard", "generate_pool", "reconstruct_jets", "reweight_jets"),
    *("train_tagger", "score_tagger"),
    *("evaluate_point", "summarise_study", "write_table", "export_hepdata", "export_corrections"),
    "draw_figures",
)


def write_provenance(
    params: ReportParams, inputs: dict[str, list[Path]], path: Path
) -> dict[str, Any]:
    """Write and return the provenance of these files and of all that they were built from."""
    lineage = dict(records.lineage(file for files in inputs.values() for file in files))
    # A shard's history comes from the shard's own job.
    lineage = {file: r for file, r in lineage.items() if not file.name.startswith(PREFIX)}
    stages = {}
    for stage in _STAGES:
        if jobs := [record for record in lineage.values() if record.rule == stage]:
            stages[stage] = {
                "jobs": len(jobs),
                "seconds": round(sum(job.seconds for job in jobs), 1),
                "cpu_seconds": round(sum(job.cpu_seconds for job in jobs), 1),
                "megabytes": max(job.megabytes for job in jobs),
            }
    samples = {file.parent.name for file, r in lineage.items() if r.rule.startswith("generate")}
    provenance = provenance_of(params.name, params.study, samples, stages)
    path.write_text(json.dumps(provenance, indent=1))
    return provenance


def provenance_of(
    name: str, study: Study, samples: Iterable[str] = (), stages: dict[str, Any] | None = None
) -> dict[str, Any]:
    """The provenance of a study that finishes now."""
    required = (re.split(r"[^\w-]", line)[0] for line in metadata.requires("tagscan") or ())
    return {
        "format": "provenance",
        "version": 1,
        "study": name,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "tagscan": __version__,
        "commit": _commit(),
        "seeds": {
            "study": study.seed,
            "taggers": {name: tagger.seed for name, tagger in study.taggers.items()},
        },
        "simulated": stamp_words(study),
        "samples": sorted(samples),
        "versions": {"python": platform.python_version(), **versions(*required)},
        "stages": stages or {},
        "settings": study.model_dump(mode="json"),
    }


def _commit() -> str | None:
    """That of the checkout, marked if it has changes; or the one that pip installed from."""
    if (WORKFLOW / ".git").exists() and shutil.which("git"):
        command = ["git", "-C", str(WORKFLOW), "describe", "--always", "--dirty", "--abbrev=40"]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
    origin = json.loads(metadata.distribution("tagscan").read_text("direct_url.json") or "{}")
    commit: str | None = origin.get("vcs_info", {}).get("commit_id")
    return commit
