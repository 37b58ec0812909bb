import os
import resource
import shutil
import signal
import subprocess
import time

from support import TAGSCAN

TARGET = "results/tiny/points/nominal/metrics.csv"


def metrics_of(project):
    return (project.folder / TARGET).read_bytes()


def test_a_run_killed_in_each_stage_resumes_on_one_core_to_the_same_numbers(finished, project):
    shard = next(project.folder.glob("results/_samples/*/C_b_1.root"))
    shard.unlink()
    shutil.rmtree(project.results)
    nominal = project.results / "points/nominal"
    for folder in (
        shard.parent,
        nominal / "candidates",
        nominal / "models",
        nominal / "scores",
        nominal,
    ):
        earlier = set(folder.glob(".partial-*"))
        command = [TAGSCAN, "run", "--cores", "1", TARGET]
        run = subprocess.Popen(
            command, cwd=project.folder, start_new_session=True, stderr=subprocess.DEVNULL
        )
        while set(folder.glob(".partial-*")) <= earlier:
            assert run.poll() is None
            time.sleep(0.01)
        os.killpg(run.pid, signal.SIGKILL)
        run.wait()
        assert not (project.folder / TARGET).exists()
        assert "tagscan run --unlock" in project.tagscan("prune", ok=False).stdout
        project.tagscan("run", "--unlock")
    project.run(TARGET, cores=1)
    assert metrics_of(project) == metrics_of(finished)
    assert not list(project.folder.glob("results/**/.partial-*"))


def test_truncated_files_are_rebuilt_and_deleted_ones_when_needed(finished, project):
    shutil.rmtree(project.results / "points/resolution_1.5/candidates")
    next(project.folder.glob("results/_samples/*/A_b_0.root")).unlink()
    assert project.would_run("tiny") == {}
    scores = project.results / "points/nominal/scores/bdt.root"
    stamp = scores.stat().st_mtime
    os.truncate(scores, scores.stat().st_size // 2)
    os.utime(scores, (stamp, stamp))
    (project.results / "points/nominal/models/bdt.npz").unlink()
    assert project.would_run(TARGET) == {"train_tagger": 1, "score_tagger": 1, "evaluate_point": 1}
    project.run(TARGET)
    assert metrics_of(project) == metrics_of(finished)


def test_a_failed_write_leaves_no_partial_file_and_names_its_cause(finished, project):
    def as_if_full():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    point = project.results / "points/resolution_1.1"
    target = "results/tiny/points/resolution_1.1/candidates/C_0.root"
    output = project.run(target, ok=False, preexec_fn=as_if_full).stdout
    assert f"tagscan: {target}: OSError: [Errno 27] File too large" in output
    assert [path for path in point.rglob("*") if path.is_file()] == []
