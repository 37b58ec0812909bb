"""Whole runs, as users start them."""

import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from stages import FLAVOURS, LOOP_EVENTS, bare_loop
from tagscan.data.events import EVENTS
from tagscan.data.samples import ROLES
from tagscan.data.storage import read_trees
from tagscan.flow import records
from tagscan.flow.request import LIBRARY
from tagscan.study.points import listed_points, settings_at
from timing import Bench, Used, against, apart

# The proportions of `paper`, with a hundred million jets in its largest samples together.
HUNDRED_MILLION = (
    "overrides={source: {jets_per_shard: 250k}, scans: {size: null}, "
    "sizes: {A: 1M, C: 4M, validation: 1M, test: {b: 18M, light: 70M}}}"
)
_APPLIED = ("r.apply('bdt', r.candidates('A')[:100])", "r.apply('bdt', r.candidates('test'))")


def _compile_kernels(bench: Bench) -> None:
    """An installation does that once, so it is timed in a row of its own: see `quick`."""
    (folder := bench.scratch / "compiling").mkdir()
    bench.tagscan("quick", folder=folder)


def _loop(bench: Bench) -> tuple[float, float]:
    """The events a second of a plain Pythia loop on each core, together; and one's megabytes."""
    loops = apart(bare_loop, *((FLAVOURS[core % 2],) for core in range(bench.cores)))
    return sum(LOOP_EVENTS / loop.seconds for loop in loops), loops[0].megabytes


def paper(bench: Bench) -> Iterator[str]:
    if (bench.folder / "results").exists():
        raise SystemExit(
            f"{bench.folder}: has results already, and `paper` must start from nothing"
        )
    _compile_kernels(bench)
    ours, study = bench.tagscan("paper"), LIBRARY.load("paper")
    points = [settings_at(study, point) for point in listed_points(study)]
    jets = sum(max(p.counts(role)[name] for p in points) for role in ROLES for name in study.labels)
    found = events = 0
    for path in bench.folder.glob("results/_samples/*/test_*.root"):
        with read_trees(path, EVENTS) as file:
            found, events = found + file.rows("jets"), events + file.header["events_generated"]
    rate, megabytes = _loop(bench)
    theirs = Used(jets / (found / events) / rate, megabytes)
    yield against(ours, "a Pythia.next() loop", theirs)
    yield (
        f"The loop is scaled from {LOOP_EVENTS} events on each core: {rate / bench.cores:.0f} a "
        f"second, at {found / events:.2f} jets an event, for {jets} jets."
    )
    yield f"Disk: {records.size_of(bench.folder / 'results') / 1e9:.2f} GB."


def reruns(bench: Bench) -> Iterator[str]:
    yield f"A dry run of `paper` from nothing: {bench.tagscan('-n', 'paper', folder=bench.scratch)}"
    points = bench.nominal() / "points"
    yield f"A dry run on these results: {bench.tagscan('-n', 'paper')}"
    new = next(p for n in range(10, 99) if not (p := points / f"resolution_1.{n}1").exists())
    yield f"One new point: {bench.tagscan(new.relative_to(bench.folder) / 'metrics.csv')}"


def quick(bench: Bench) -> Iterator[str]:
    """In an empty folder: as an installation's first run, which compiles, and as a later one."""
    rate, cache = _loop(bench)[0], bench.scratch / "cache"
    for case in ("An installation's first run", "From nothing"):
        folder = Path(tempfile.mkdtemp(dir=bench.scratch))
        used = bench.tagscan("quick", folder=folder, cache=cache)
        yield f"{case}: {used}, as long as the loop takes for {used.seconds * rate:.0f} events"


def outputs(bench: Bench) -> Iterator[str]:
    """The exports and the Python API, each with its start-up."""
    bench.nominal()
    for name in ("nominal/A.root", "nominal/test.root", "nominal/test.h5", "bdt.single.onnx"):
        (bench.folder / (target := f"results/paper/exports/{name}")).unlink(missing_ok=True)
        yield f"{name}: {bench.tagscan(target)}"
    start = "from tagscan.results import Results; r = Results('results/paper'); "
    for call in ("r.metrics('nominal')", "r.scores('bdt')", *_APPLIED):
        yield f"{call}: {bench.command([sys.executable, '-c', start + call], bench.folder)}"


def scale(bench: Bench) -> Iterator[str]:
    used = bench.tagscan(
        "-n", "paper", "--quiet", "rules", "--config", HUNDRED_MILLION, folder=bench.scratch
    )
    jobs = re.findall(r"total +(\d+)", used.found)[-1]
    yield f"The graph of {jobs} jobs for 100M jets: {used}"
