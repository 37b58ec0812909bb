import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from support import ROOT, TINY
from tagscan import __version__

LEAST = """\
extends: tiny
sizes: {C: 1000, test: 1000}
trainings: single
scans: {resolution: null, size: null}
"""


def test_help_and_version_load_nothing_heavy(empty):
    assert empty.tagscan("--version").stdout == f"tagscan {__version__}\n"
    assert "prune" in empty.tagscan("--help").stdout
    for module, heavy in (
        ("cli", "numpy pydantic"),
        ("flow.rules", "awkward pandas numba scipy uproot pythia8mc"),
    ):
        code = (
            f"import sys, tagscan.{module}; print(*sorted({{*{heavy.split()}}} & {{*sys.modules}}))"
        )
        assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"


def test_init_keeps_the_users_files(empty):
    empty.write("config/config.yaml", "study: tiny")
    empty.tagscan("init")
    assert (empty.folder / "config/config.yaml").read_text() == "study: tiny"
    assert (empty.folder / "profiles/slurm/config.yaml").exists()
    assert empty.would_run()["generate_shard"] == 11


def test_directory_works_from_a_checkout(project):
    command = [
        sys.executable,
        "-m",
        "snakemake",
        "--dry-run",
        "tiny",
        "--directory",
        project.folder,
    ]
    assert "Nothing to be done" in subprocess.check_output(
        command, cwd=ROOT, text=True, stderr=subprocess.STDOUT
    )


@pytest.mark.installed
def test_a_platform_without_a_pythia_wheel_is_told_before_anything_is_compiled(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import platform\nplatform.machine = lambda: 'sparc'"
    )
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", tmp_path, "hatchling"]
    subprocess.run(pip, check=True)
    done = subprocess.run(
        [sys.executable, "-c", f"import hatchling.build as b; b.build_wheel({str(tmp_path)!r})"],
        cwd=ROOT,
        env={"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode and "has no wheel for Python 3" in done.stderr and "sparc" in done.stderr


@pytest.mark.installed
def test_the_wheel_runs_a_study_in_an_empty_folder_and_writes_nothing_into_itself(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT], check=True
    )
    environment, folder = tmp_path / "environment", tmp_path / "my study"
    venv.create(environment)
    (wheel,) = tmp_path.glob("*.whl")
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin/python"]
    subprocess.run([*pip, "install", "--no-deps", wheel], check=True)
    # The dependencies are borrowed from this environment; its editable tagscan is not.
    (packages,) = environment.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    installed = {path: path.stat().st_mtime for path in environment.rglob("*")}

    (folder / "config/studies").mkdir(parents=True)
    shutil.copy(TINY, folder / "config/studies")
    (folder / "config/studies/least.yaml").write_text(LEAST)
    for arguments in (
        ["init"],
        ["run", "--cores", "2", "-n", "quick"],
        ["run", "--cores", "2", "least"],
    ):
        subprocess.run([environment / "bin/tagscan", *arguments], cwd=folder, check=True)
    assert "Verdicts" in Path(folder, "results/least/report.html").read_text(encoding="utf-8")
    assert '"commit": null' in Path(folder, "results/least/provenance.json").read_text()
    assert {path: path.stat().st_mtime for path in environment.rglob("*")} == installed
