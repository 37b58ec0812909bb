import re
import subprocess

import pytest


@pytest.mark.slurm
def test_slurm_gives_the_metrics_of_a_local_run(finished, empty):
    """The test cluster keeps no accounts, which the profile must find out for itself."""
    empty.tagscan("init")
    impatient = (
        "--slurm-init-seconds-before-status-checks",
        2,
        "--seconds-between-status-checks",
        2,
    )
    command = ("run", "tiny", "--profile", "profiles/slurm", *impatient)
    output = empty.tagscan(*command, timeout=600).stdout
    assert "on the cluster" in output and "Finished" in output and "jobid" not in output
    log = "".join(path.read_text() for path in empty.folder.glob(".snakemake/log/*"))
    jobs = re.findall(r"submitted with SLURM jobid (\d+)", log)
    assert 4 <= len(jobs) <= 8  # for some forty steps
    query = ["squeue", "--noheader", "--states=all", "--format=%T %C", f"--jobs={','.join(jobs)}"]
    assert set(subprocess.check_output(query, text=True).splitlines()) == {"COMPLETED 1"}
    assert (empty.results / "metrics.csv").read_bytes() == (
        finished.results / "metrics.csv"
    ).read_bytes()


def test_only_a_transformers_training_asks_for_a_gpu_and_only_if_offered(empty):
    empty.change({"taggers": {"transformer": {"scans": "none"}}})
    target = "results/tiny/points/nominal/metrics.csv"
    for offer, expected in (((), []), (("--resources", "gpu=4"), ["transformer"])):
        output = empty.run("--dry-run", target, *offer).stdout
        assert re.findall(r"model=(\w+)\n +priority: .*\n +resources: .*gpu=1", output) == expected
