"""What HTCondor is told of a job. No test needs a pool, or the plugin."""

import shlex
import sys
from types import ModuleType, SimpleNamespace
from unittest.mock import Mock

import yaml

from support import ROOT
from tagscan.flow.cluster import prepare_executor, submit_commands, waits_in_groups

PLUGIN = "snakemake_executor_plugin_htcondor"


def test_htcondor_gets_the_memory_time_and_gpus_that_slurm_would():
    found = submit_commands({"mem_mb": 1500, "runtime": 7, "gpu": 1}, "python -m snakemake")
    assert (found["request_memory"], found["request_gpus"]) == ("1500MB", "1")
    assert found["allowed_job_duration"] == found["+MaxRuntime"] == "420"
    assert not {"request_memory", "request_gpus"} & submit_commands({"gpu": 0}, "python").keys()


def test_arguments_are_quoted_as_htcondors_manual_asks():
    command = shlex.join(["/my python", "one", '"two"', "spacey 'quoted' argument"])
    expected = """"'one' '""two""' 'spacey ''quoted'' argument'\""""
    assert submit_commands({}, command)["arguments"] == expected


def test_a_users_own_request_wins(monkeypatch):
    class Executor:
        def _handle_explicit_unit_resources(self, job, submission):
            submission["request_memory"] = "9GB"

        def format_job_exec(self, job):
            return "python 'a b'"

    monkeypatch.setitem(sys.modules, PLUGIN, plugin := ModuleType(PLUGIN))
    plugin.Executor = Executor
    prepare_executor(type("Settings", (), {"__module__": PLUGIN})())
    job, submission = SimpleNamespace(resources={"mem_mb": 1, "runtime": 2}), {"arguments": "a b"}
    Executor()._handle_explicit_unit_resources(job, submission)
    told = [submission[key] for key in ("request_memory", "+MaxRuntime", "arguments")]
    assert told == ["9GB", "120", "\"'a b'\""]


def test_both_profiles_pack_and_retry_jobs_alike():
    slurm, htcondor = (
        yaml.safe_load((ROOT / "profiles" / name / "config.yaml").read_bytes())
        for name in ("slurm", "htcondor")
    )
    assert (slurm.pop("executor"), htcondor["executor"]) == ("slurm", "htcondor")
    assert slurm.items() <= htcondor.items()


def test_a_group_runs_in_turn_and_others_wait_for_its_end():
    first, second, third, outside = jobs = [Mock(jobid=n) for n in range(4)]
    group = Mock(toposorted=[[first], [second, third]])
    dag = Mock(
        needrun_jobs=lambda: jobs,
        get_job_group=lambda job: None if job is outside else group,
        job_dependencies=lambda job: [] if job is first else [first],
    )
    assert waits_in_groups(dag) == {0: (), 1: (0,), 2: (1,), 3: (2,)}
