import os
from contextlib import closing

import pytest

from tagscan.flow.fork_server import ForkServer


@pytest.fixture(scope="module")
def server():
    with closing(ForkServer(os.environ)) as server:
        yield server


@pytest.fixture
def run(server, tmp_path):
    def run(code, modules=(), **environment):
        (script := tmp_path / "script.py").write_text(code)
        return server.run(str(script), modules, environment)

    return run


def test_a_job_finds_its_modules_loaded_and_nothing_of_an_earlier_job(run):
    assert run("import sys; sys.modules['colorsys'].MARK = 1", ["colorsys", "no_such"], MARK="1")
    assert run("import colorsys, os; assert not (hasattr(colorsys, 'MARK') or os.getenv('MARK'))")


@pytest.mark.parametrize("end", ["1 / 0", "sys.exit(1)", "os.kill(os.getpid(), 9)"])
def test_a_job_that_fails_or_is_killed_says_so_and_spares_the_server(run, end):
    assert not run(f"import os, sys; {end}")
    assert run("pass")


def test_unseeded_random_numbers_differ_between_jobs(run, tmp_path):
    code = "import os, numpy; os.mkdir(os.environ['TO'] + f'/{numpy.random.rand()}')"
    assert all(run(code, ["numpy.random"], TO=str(tmp_path)) for _ in range(3))


def test_a_killed_jobs_worker_does_not_keep_the_run_waiting(run, tmp_path):
    worker = f"(time.sleep(20), os.mkdir({str(tmp_path / 'ended')!r}))"
    assert not run(f"import os, time; os.kill(os.getpid(), 9) if os.fork() else {worker}")
    assert not (tmp_path / "ended").exists()
