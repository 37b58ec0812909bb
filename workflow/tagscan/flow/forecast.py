"""How long a run has left: from its jobs' expected costs, corrected by those that have finished."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from graphlib import TopologicalSorter

from tagscan.cost import Cost

_DOUBT = 5.0  # The expectation counts as much as so many seconds of measured jobs.
_FULL_VOTE = 20.0  # seconds of a rule's jobs, after which it says all it can of the machine
_FIRST_VOTE = 0.2  # for the machine on which the costs were measured


@dataclass(frozen=True)
class Work:
    """One job. Those of one `kind` of a rule, such as one tagger's, err alike in their costs."""

    rule: str
    kind: str
    cost: Cost
    needs: tuple[Hashable, ...] = ()


class Forecast:
    """The jobs of a run on so many cores, by any names. Times are in seconds, on any one clock."""

    def __init__(self, jobs: Mapping[Hashable, Work], cores: int) -> None:
        self.cores = cores
        self.jobs: dict[Hashable, Work] = {}
        self.running: dict[Hashable, float | None] = {}  # since when
        self.finished: dict[Hashable, float] = {}  # in how long
        self._started: dict[Hashable, None] = {}  # in their order
        self.add(jobs)

    def add(self, jobs: Mapping[Hashable, Work]) -> None:
        """Take in jobs that have come to light."""
        self.jobs |= jobs
        needs = {name: set(work.needs) & self.jobs.keys() for name, work in self.jobs.items()}
        self._needs = {name: needs[name] for name in TopologicalSorter(needs).static_order()}

    def start(self, name: Hashable, now: float | None) -> None:
        """Note that a job starts; with no time, that it has joined a queue."""
        self.running[name] = now
        self._started[name] = None

    def finish(self, name: Hashable, now: float, seconds: float | None = None) -> None:
        """Note that a job has succeeded. It took `seconds`, if that is known better otherwise."""
        self.finished[name] = self._spent(name, now) if seconds is None else seconds
        self.running.pop(name, None)

    def _spent(self, name: Hashable, now: float) -> float:
        started = self.running.get(name)
        return self.finished.get(name, 0 if started is None else now - started)

    def outlook(self, now: float = 0) -> tuple[float, float]:
        """The share of the work that is done, and the seconds left.

        Those are what the rest takes on all cores, or its longest chain of jobs if that is more.
        """
        factors, done, rest = self._factors(), 0.0, 0.0
        chains: dict[Hashable, float] = {}
        for name, needs in self._needs.items():
            work = self.jobs[name]
            threads = min(work.cost.threads, self.cores)
            spent = self._spent(name, now)
            left = 0.0
            if name not in self.finished:
                expected = work.cost.seconds_on(self.cores) * factors[work.rule, work.kind]
                left = max(expected - spent, 0.2 * spent)
            chains[name] = left + max((chains[other] for other in needs), default=0)
            done, rest = done + spent * threads, rest + left * threads
        return done / (done + rest or 1), max(rest / self.cores, *chains.values(), 0)

    def _typical(self) -> dict[Hashable, float]:
        """The finished jobs, less each rule's first on each core once as many others have finished.

        Those may load libraries, compile kernels and fill the disk's cache, unlike later ones.
        """
        by_rule = defaultdict(list)
        for name in (name for name in self._started if name in self.finished):
            by_rule[self.jobs[name].rule].append(name)
        first = {
            n for own in by_rule.values() if len(own) >= 2 * self.cores for n in own[: self.cores]
        }
        return {name: seconds for name, seconds in self.finished.items() if name not in first}

    def _factors(self) -> dict[tuple[str, str], float]:
        """Each kind's time over its expected time. A kind that has not run yet takes its rule's
        factor, and a rule the machine's, on which all rules that have run vote."""
        sums: dict[tuple[str, ...], tuple[float, float]] = defaultdict(lambda: (0.0, 0.0))
        for name, seconds in self._typical().items():
            work = self.jobs[name]
            for key in ((work.rule,), (work.rule, work.kind)):
                sums[key] = sums[key][0] + seconds, sums[key][1] + work.cost.seconds_on(self.cores)
        votes = [
            (min(expected / _FULL_VOTE, 1), math.log(taken / expected))
            for key, (taken, expected) in sums.items()
            if len(key) == 1 and taken > 0 < expected
        ]
        total = _FIRST_VOTE + sum(weight for weight, _ in votes)
        machine = math.exp(sum(weight * vote for weight, vote in votes) / total)

        def factor(key: tuple[str, ...], otherwise: float, doubt: float) -> float:
            return (sums[key][0] + doubt * otherwise) / (sums[key][1] + doubt)

        kinds = {(work.rule, work.kind) for work in self.jobs.values()}
        return {k: factor(k, factor(k[:1], machine, 4 * _DOUBT), _DOUBT) for k in kinds}


def duration(seconds: float) -> str:
    """A time to two or three digits, such as '45 s', '3.5 min', '14 min' or '2.1 h'."""
    if seconds < 99.5:
        return f"{seconds:.0f} s"
    if seconds < 5970:
        return f"{seconds / 60:.{int(seconds < 597)}f} min"
    return f"{seconds / 3600:.1f} h"


def disk(jobs: Mapping[Hashable, Work]) -> str:
    """What these jobs write, such as '250 MB' or '1.9 GB'."""
    megabytes = float(f"{sum(work.cost.disk for work in jobs.values()):.2g}")
    return f"{megabytes / 1000:g} GB" if megabytes >= 1000 else f"{max(megabytes, 1):.0f} MB"
