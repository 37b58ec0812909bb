"""The time and memory that a job needs. docs/performance.md has the measurements behind them."""

import math
from dataclasses import dataclass

_MEMORY_MARGIN = 1.5
_TIME_MARGIN = 4  # A shared node can be several times slower than a workstation.
_START_MINUTES = 3  # Imports from a cold network file system.


@dataclass(frozen=True)
class Cost:
    """What a job is expected to use, start-up included and with no margin: runs are timed by it."""

    seconds: float
    megabytes: float
    threads: int = 1
    gpus: int = 0  # that it could use
    disk: float = 0  # megabytes that it writes
    per_thread: float = 0  # more megabytes for each thread, if it gets several
    divisible: bool = False  # whether `seconds` are for one thread, and shared among those it gets

    def seconds_on(self, cores: int) -> float:
        """How long it takes on a machine of so many cores."""
        return self.seconds / min(self.threads, cores) if self.divisible else self.seconds

    def mem_mb(self, attempt: int, threads: int = 1) -> int:
        """The memory to request: with a margin, and more on each retry."""
        megabytes = self.megabytes + (self.per_thread * threads if threads > 1 else 0)
        return 100 * math.ceil(megabytes * _MEMORY_MARGIN * attempt / 100)

    def minutes(self, attempt: int) -> int:
        """The time to request, likewise."""
        return math.ceil((_START_MINUTES + self.seconds * _TIME_MARGIN / 60) * attempt)
