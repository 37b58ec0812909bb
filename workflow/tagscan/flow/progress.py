"""How far a run has come: a bar on a terminal, and anywhere else a plain line now and then."""

import threading
import time
from collections import Counter
from typing import IO

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Column

from tagscan.flow.forecast import Forecast, duration

_LINES = 30  # in a run that takes as long as expected
_LEAST_PAUSE, _LONGEST_PAUSE = 10.0, 1800.0  # between lines, in seconds
_STAGES = {
    "generate": "generating",
    "reconstruct": "reconstructing",
    "train": "training",
    "score": "scoring",
    "evaluate": "evaluating",
    "draw": "drawing",
}
"""What a rule does, by the first word of its name."""


class Meter:
    """Shows a forecast until it is stopped. Whoever changes the forecast holds `lock`."""

    def __init__(self, forecast: Forecast, stream: IO[str], colour: bool = True) -> None:
        self.forecast, self.lock, self.started = forecast, threading.Lock(), time.monotonic()
        self._console = Console(file=stream, no_color=not colour or None, highlight=False)
        self._stopped, self._share = threading.Event(), 0.0
        words = Column(no_wrap=True, ratio=3)
        self._bar = Progress(
            BarColumn(None, table_column=Column(ratio=1)),
            TextColumn("{task.description}", markup=False, table_column=words),
            console=self._console,
            auto_refresh=False,
            transient=True,
            expand=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def say(self, text: str) -> None:
        """Print plain text, above the bar."""
        self._console.print(text, markup=False, emoji=False, soft_wrap=True)

    def stop(self) -> None:
        """Take the bar away."""
        self._stopped.set()
        self._thread.join()

    def _run(self) -> None:
        if not self._console.is_interactive:
            pause = _LEAST_PAUSE
            while not self._stopped.wait(pause):
                text, whole = self._status()
                self.say(text)
                pause = min(max(whole / _LINES, _LEAST_PAUSE), _LONGEST_PAUSE)
            return
        with self._bar:
            task, pause = self._bar.add_task("", total=1), 0.0
            while not self._stopped.wait(pause):
                text, _ = self._status()
                self._bar.update(task, completed=self._share, description=text, refresh=True)
                pause = max(len(self.forecast.jobs) / 500, 1)

    def _status(self) -> tuple[str, float]:
        """The line to show, and how long the whole run will have taken."""
        now, forecast = time.monotonic(), self.forecast
        with self.lock:
            share, left = forecast.outlook(now)
            doing = Counter(forecast.jobs[name].rule.partition("_")[0] for name in forecast.running)
            jobs = f"{len(forecast.finished)} of {len(forecast.jobs)} jobs"
        self._share, spent = min(max(self._share, share), 0.99), now - self.started
        text = f"{self._share:4.0%} after {duration(spent)}, {duration(left)} left; {jobs}"
        stages = (_STAGES[word] for word, _ in doing.most_common(2) if word in _STAGES)
        return ", ".join([text, *stages]), spent + left
