"""Measure a command or a function, each in a process of its own."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Used:
    seconds: float
    megabytes: float
    found: Any = None

    def scaled(self, factor: float) -> "Used":
        return Used(self.seconds * factor, self.megabytes, self.found)

    def __str__(self) -> str:
        return f"{self.seconds:.{0 if self.seconds > 99 else 2}f} s, {self.megabytes:.0f} MB"


def against(ours: Used, peer: str, theirs: Used) -> str:
    return f"{theirs.seconds / ours.seconds:.1f} x: tagscan {ours}; {peer} {theirs}"


@dataclass(frozen=True)
class Bench:
    folder: Path  # of the `paper` study
    scratch: Path
    peers: Path | None
    cores: int

    def command(self, words: Sequence[object], folder: Path) -> Used:
        """Its wall time, and what it printed."""
        log, start = self.scratch / "output.log", time.monotonic()
        with log.open("w") as output:
            process = subprocess.Popen(
                list(map(str, words)), cwd=folder, stdout=output, stderr=output
            )
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = status
        seconds, text = time.monotonic() - start, log.read_text(errors="replace")
        if status:
            raise SystemExit(f"{text[-3000:]}\nFailed: {words}")
        return Used(seconds, usage.ru_maxrss / 1024, text)

    def tagscan(
        self, *arguments: object, folder: Path | None = None, cache: Path | None = None
    ) -> Used:
        """A run of the workflow; with `cache`, in place of the user's cache folder."""
        words = [Path(sys.executable).with_name("tagscan"), "run", "--cores", self.cores]
        setting = ["env", f"XDG_CACHE_HOME={cache}"] if cache else []
        return self.command([*setting, *words, *arguments], folder or self.folder)

    def nominal(self) -> Path:
        self.tagscan("results/paper/points/nominal/metrics.csv")
        return self.folder / "results/paper"


Timed = Callable[..., tuple[float, Any]]
"""Returns the seconds that its work took, and what it found."""


def apart(function: Timed, *calls: tuple[Any, ...]) -> list[Used]:
    """The calls run side by side."""
    with ProcessPoolExecutor(len(calls), get_context("spawn")) as workers:
        return [job.result() for job in [workers.submit(_measured, function, c) for c in calls]]


def alone(function: Timed, *arguments: Any) -> Used:
    return apart(function, arguments)[0]


def _measured(function: Timed, arguments: tuple[Any, ...]) -> Used:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Pythia and FastJet print banners.
    seconds, found = function(*arguments)
    return Used(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, found)
