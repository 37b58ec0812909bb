"""What Snakemake's executors for SLURM and HTCondor cannot find out for themselves."""

import re
import shlex
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

_HTCONDOR = "snakemake_executor_plugin_htcondor"


def prepare_executor(executor_settings: Any) -> None:
    """Complete the executor that these settings belong to, before its first job."""
    if type(executor_settings).__module__ == _HTCONDOR:
        _complete_submissions(sys.modules[_HTCONDOR].Executor)
    elif getattr(executor_settings, "status_command", None) == "sacct":
        _choose_status_command(executor_settings)


def submit_commands(resources: Mapping[str, Any], command: str) -> dict[str, str]:
    """What HTCondor is told of a job, from Snakemake's usual resources and its shell command."""
    words = (word.replace("'", "''").replace('"', '""') for word in shlex.split(command)[1:])
    commands = {
        "arguments": '"' + " ".join(f"'{word}'" for word in words) + '"',
        "should_transfer_files": "NO",
        "transfer_executable": "False",
        # A job over its memory or time is held. Once it is gone, Snakemake retries it with more.
        "periodic_remove": "JobStatus == 5",
    }
    if megabytes := resources.get("mem_mb"):
        commands["request_memory"] = f"{megabytes}MB"
    if minutes := resources.get("runtime"):
        seconds = str(60 * minutes)
        commands |= {"allowed_job_duration": seconds, "+MaxRuntime": seconds}  # CERN's name
    if gpus := resources.get("gpu"):
        commands["request_gpus"] = str(gpus)
    return commands


def _complete_submissions(executor: Any) -> None:
    """The plugin ignores `mem_mb`, `runtime` and `gpu`, and cuts arguments at every space.

    No rule can state them in the plugin's own terms: in a group, only `runtime` is summed.
    """
    usual = executor._handle_explicit_unit_resources

    def completed(self: Any, job: Any, submission: dict[str, Any]) -> None:
        usual(self, job, submission)
        ours = submit_commands(dict(job.resources.items()), self.format_job_exec(job))
        if not job.resources.get("job_wrapper"):
            del submission["arguments"]
        submission |= ours | submission

    executor._handle_explicit_unit_resources = completed


def _choose_status_command(executor_settings: Any) -> None:
    """Ask `squeue` where SLURM keeps no accounts: `sacct` would fail for ever, and never say so."""
    shown = subprocess.run(["scontrol", "show", "config"], capture_output=True, text=True).stdout
    if re.search(r"(?m)^AccountingStorageType\s*=\s*(accounting_storage/none|\(null\))", shown):
        executor_settings.status_command = "squeue"


def waits_in_groups(dag: Any) -> dict[int, tuple[int, ...]]:
    """By their ids, the further jobs that each waits for on a cluster. The jobs of a group run in
    turn, and their outputs count only once its last has ended."""
    jobs, before, last = list(dag.needrun_jobs()), dict[int, int](), dict[int, int]()
    for group in {dag.get_job_group(job) for job in jobs} - {None}:
        group.finalize()
        order = [job.jobid for layer in group.toposorted for job in layer]
        before |= dict(zip(order[1:], order, strict=False))
        last |= dict.fromkeys(order, order[-1])
    waits = {}
    for job in jobs:
        ends = {last.get(own.jobid) for own in dag.job_dependencies(job)} - {last.get(job.jobid)}
        waits[job.jobid] = tuple(own for own in (*ends, before.get(job.jobid)) if own is not None)
    return waits
