"""Start a local run's jobs from a fork server, in place of a fresh Python for each."""

import ast
import os
import subprocess
from collections.abc import Mapping
from typing import Any

from snakemake.script import PythonScript
from snakemake.shell import shell

from tagscan.flow.fork_server import ForkServer
from tagscan.flow.steps import Step

_THREAD_LIMITS = ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")
_TEMPORARY_FOLDERS = ("TMPDIR", "TMP", "TEMPDIR", "TEMP")
# Keeping freed memory for the next array, in huge pages, spares a tenth of most jobs' time.
_ALLOCATION = ":".join(
    f"glibc.malloc.{name}={value}"
    for name, value in {
        "mmap_threshold": 2**25,
        "trim_threshold": 2**27,
        "top_pad": 2**23,
        "hugetlb": 1,
        "tcache_count": 1000,
    }.items()
)
_EVERY_JOB = ("snakemake.io", "snakemake.logging", "numpy.random", "uproot")
_IMPORTED_LATE = {
    ("generate_shard", "tagscan.sources.higgs"): ("tagscan.generate.higgs",),
    ("reconstruct_jets", "tagscan.pipeline"): ("tagscan.detector.measure", "tagscan.features.jets"),
    ("train_tagger", "tagscan.taggers.ann"): ("tagscan.taggers.backpropagation",),
    ("train_tagger", "tagscan.taggers.bdt"): ("tagscan.taggers.forest", "xgboost"),
}
"""What else is worth having ready, by the rule and a module that defines some of its settings."""


def fork_jobs(steps: Mapping[str, Step]) -> None:
    """Have the server run the scripts of these rules."""
    one_thread = {f"{library}_NUM_THREADS": "1" for library in _THREAD_LIMITS}
    server = ForkServer({"GLIBC_TUNABLES": _ALLOCATION} | os.environ | one_thread)
    afresh = PythonScript.execute_script

    def execute_script(job: Any, fname: str, edit: bool = False) -> None:
        if job.rulename not in steps or _needs_own_process(job):
            afresh(job, fname, edit)
            return
        temporary = dict.fromkeys(_TEMPORARY_FOLDERS, str(job.resources.tmpdir))
        modules = _modules(job, steps[job.rulename])
        if not server.run(fname, modules, os.environ | one_thread | temporary):
            raise subprocess.CalledProcessError(1, fname)

    PythonScript.execute_script = execute_script


def _modules(job: Any, step: Step) -> list[str]:
    """What a job will import. A user's own code is left to the job, since it may do anything."""
    nodes = ast.walk(ast.parse(job.source))
    named = [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    defining = sorted(name for name in step.modules(job.wildcards) if name.startswith("tagscan."))
    late = [name for module in defining for name in _IMPORTED_LATE.get((step.rule, module), ())]
    return [*_EVERY_JOB, *named, *defining, *late]


def _needs_own_process(job: Any) -> bool:
    """Libraries fix their threads as they load, and a user may ask for a setting of their own."""
    threaded = job.threads > 1 and job.rulename != "draw_figures"  # That one uses processes.
    settings = job.container_img, job.conda_env, job.env_modules, job.shadow_dir, job.bench_record
    return threaded or any(settings) or bool(shell._process_prefix or shell._process_suffix)
