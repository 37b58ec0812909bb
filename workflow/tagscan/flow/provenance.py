"""provenance.json: the settings, seeds, software and resources behind a study's results."""

import json
import platform
import re
import shutil
import subprocess
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from tagscan import __version__
from tagscan.flow import receipts
from tagscan.flow.fingerprints import SOURCES, WORKFLOW, versions
from tagscan.report.settings import ReportOrder

_STAGES = ("generate_shard", "generate_pool", *SOURCES)


def write_provenance(
    order: ReportOrder, inputs: dict[str, list[Path]], path: Path
) -> dict[str, Any]:
    lineage = dict(receipts.lineage(file for files in inputs.values() for file in files))
    stages = {}
    for stage in _STAGES:
        if jobs := [receipt for receipt in lineage.values() if receipt.rule == stage]:
            stages[stage] = {
                "jobs": len(jobs),
                "seconds": round(sum(job.seconds for job in jobs), 1),
                "cpu_seconds": round(sum(job.cpu_seconds for job in jobs), 1),
                "megabytes": max(job.megabytes for job in jobs),
            }
    required = (re.split(r"[^\w-]", line)[0] for line in metadata.requires("tagscan") or ())
    samples = {file.parent.name for file, r in lineage.items() if r.rule.startswith("generate")}
    provenance = {
        "format": "provenance",
        "version": 1,
        "study": order.name,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "tagscan": __version__,
        "commit": _commit(),
        "seeds": {
            "study": order.study.seed,
            "taggers": {name: tagger.seed for name, tagger in order.study.taggers.items()},
        },
        "samples": sorted(samples),
        "versions": {"python": platform.python_version(), **versions(*required)},
        "stages": stages,
        "settings": order.study.model_dump(mode="json"),
    }
    path.write_text(json.dumps(provenance, indent=1))
    return provenance


def _commit() -> str | None:
    """That of the checkout, marked if it has changes; or the one that pip installed from."""
    if (WORKFLOW / ".git").exists() and shutil.which("git"):
        command = ["git", "-C", str(WORKFLOW), "describe", "--always", "--dirty", "--abbrev=40"]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip() or None
    origin = json.loads(metadata.distribution("tagscan").read_text("direct_url.json") or "{}")
    commit: str | None = origin.get("vcs_info", {}).get("commit_id")
    return commit
