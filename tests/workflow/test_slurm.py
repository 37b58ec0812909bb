import re
import shutil
import subprocess

import pytest


@pytest.mark.slurm
def test_slurm_gives_the_metrics_of_a_local_run(finished, empty):
    """The test cluster keeps no accounts, which the profile must find out for itself."""
    empty.tagscan("init")
    empty.change({"scans": {"resolution": None, "size": None}})
    samples = empty.folder / "results/_samples"
    shutil.copytree(finished.folder / "results/_samples", samples)
    (pool,) = (path for path in samples.iterdir() if not list(path.glob("A_*")))
    shutil.rmtree(pool)  # The cluster makes this and two shards again.
    for shard in samples.glob("*/A_*.root"):
        shard.unlink()
    impatient = ("--slurm-init-seconds-before-status-checks=2", "--seconds-between-status-checks=2")
    command = ("run", "results/tiny/metrics.csv", "--profile", "profiles/slurm", *impatient)
    output = empty.tagscan(*command, timeout=600).stdout
    assert "on the cluster" in output and "Finished" in output and "jobid" not in output
    log = "".join(path.read_text() for path in empty.folder.glob(".snakemake/log/*"))
    jobs = re.findall(r"submitted with SLURM jobid (\d+)", log)
    assert 3 <= len(jobs) <= 5  # for some fifteen steps
    query = ["squeue", "--noheader", "--states=all", "--format=%T %C", f"--jobs={','.join(jobs)}"]
    assert set(subprocess.check_output(query, text=True).splitlines()) == {"COMPLETED 1"}
    for point in ("nominal", "pileup_0.03"):
        ours, local = (
            project.results / f"points/{point}/metrics.csv" for project in (empty, finished)
        )
        assert ours.read_bytes() == local.read_bytes()


def test_only_a_transformers_training_asks_for_a_gpu_and_only_if_offered(empty):
    empty.change({"taggers": {"transformer": {"scans": "none"}}})
    target = "results/tiny/points/nominal/metrics.csv"
    for offer, expected in (((), []), (("--resources", "gpu=4"), ["transformer"])):
        output = empty.run("--dry-run", target, *offer).stdout
        assert re.findall(r"model=(\w+)\n +priority: .*\n +resources: .*gpu=1", output) == expected
