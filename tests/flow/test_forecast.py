"""The time left, against runs that are played out on a clock."""

import io
import time

import numpy as np
import pytest

from tagscan.cost import Cost
from tagscan.flow import progress
from tagscan.flow.forecast import Forecast, Work, duration


def work(seconds, *needs, rule="generate", kind="", threads=1):
    return Work(rule, kind, Cost(seconds, 0, threads), needs)


def played(jobs, taken, cores):
    """Run ready jobs in their order. Gives the time, the share and the time left at each finish."""
    forecast, now, ends, waiting, seen = Forecast(jobs, cores), 0.0, {}, list(jobs), []
    while waiting or ends:
        ready = [name for name in waiting if set(jobs[name].needs) <= forecast.finished.keys()]
        for name in ready[: cores - len(ends)]:
            waiting.remove(name)
            forecast.start(name, now)
            ends[name] = now + taken[name]
        now = ends.pop(name := min(ends, key=ends.get))
        forecast.finish(name, now)
        seen.append((now, *forecast.outlook(now)))
    return np.array(seen).T


def test_work_is_shared_among_cores_but_a_chain_is_not():
    side_by_side = {n: work(10) for n in range(8)}
    assert Forecast(side_by_side, 4).outlook() == (0, 20)
    assert Forecast({n: work(10, n - 1) for n in range(8)}, 4).outlook() == (0, 80)
    assert Forecast({n: work(10, threads=8) for n in range(8)}, 4).outlook() == (0, 80)


def test_the_share_is_of_the_work_and_not_of_the_jobs():
    forecast = Forecast({"short": work(10), "long": work(90)}, 1)
    forecast.start("short", 0)
    forecast.finish("short", 10)
    assert forecast.outlook(10) == pytest.approx((0.1, 90))


def test_time_in_a_queue_is_not_progress():
    forecast = Forecast({0: work(10), 1: work(10, 0)}, 5)
    forecast.start(0, None)
    assert forecast.outlook(1000) == (0, 20)
    forecast.finish(0, 2000, seconds=10)
    assert forecast.outlook(2000) == (0.5, 10)


def test_a_job_that_overruns_still_has_time_left():
    forecast = Forecast({0: work(10)}, 1)
    forecast.start(0, 0)
    share, left = forecast.outlook(100)
    assert share < 1 and left >= 10


@pytest.mark.parametrize("speed", [0.4, 1, 3])
@pytest.mark.parametrize("cores", [1, 2, 8])
def test_the_time_left_is_right_from_a_fifth_on_whatever_the_machine(speed, cores):
    rng = np.random.default_rng(cores)
    jobs = {("shard", n): work(25) for n in range(64)}
    for n in range(24):
        jobs["block", n] = work(12, ("shard", n), rule="reconstruct")
        for kind, seconds in (("trees", 15), ("network", 6)):
            jobs[kind, n] = work(seconds, ("block", n), rule="train", kind=kind)
    wrong = {"": 1, "trees": 1.25, "network": 0.7}
    taken = {
        n: job.cost.seconds * wrong[job.kind] * rng.lognormal(0, 0.15) / speed
        for n, job in jobs.items()
    }
    now, share, left = played(jobs, taken, cores)
    judged = (now > 0.2 * now[-1]) & (now < 0.85 * now[-1])
    assert abs(left[judged] / (now[-1] - now[judged]) - 1).max() < 0.3
    assert abs(share - now / now[-1]).max() < 0.12 and (share[-1], left[-1]) == (1, 0)


def test_times_have_two_or_three_digits():
    shown = [duration(seconds) for seconds in (4.2, 99, 100, 599, 840, 5999, 90_000)]
    assert shown == ["4 s", "99 s", "1.7 min", "10 min", "14 min", "1.7 h", "25.0 h"]


@pytest.mark.parametrize("terminal", [True, False])
def test_only_a_terminal_gets_a_bar(monkeypatch, terminal):
    monkeypatch.setattr(progress, "_LEAST_PAUSE", 0.01)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "TTY_INTERACTIVE", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    meter = progress.Meter(Forecast({n: work(300) for n in range(4)}, 2), stream)
    deadline = time.monotonic() + 30
    while "left" not in stream.getvalue() and time.monotonic() < deadline:
        time.sleep(0.01)
    meter.stop()
    assert "10 min left; 0 of 4 jobs" in stream.getvalue()
    assert ("\x1b[" in stream.getvalue()) == ("━" in stream.getvalue()) == terminal


def test_the_first_jobs_compiling_does_not_slow_the_forecast_for_the_rest():
    forecast = Forecast({n: Work("reconstruct", "", Cost(3, 100)) for n in range(104)}, 2)
    for n, seconds in enumerate((30, 30, 3, 3)):
        forecast.start(n, 0)
        forecast.finish(n, 0, seconds)
    assert forecast.outlook()[1] == pytest.approx(100 * 3 / 2)
