"""Spread the pieces of one job over its cores. The results do not depend on their number."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain, islice
from typing import TypeVar

Piece = TypeVar("Piece")
Result = TypeVar("Result")

MOST_CORES = 32  # One process cuts the pieces and stores the results, and keeps up with no more.
_cores = ContextVar("cores", default=1)


@contextmanager
def using_cores(count: int) -> Iterator[None]:
    """Let `in_order` use this many cores within the block, and not just one."""
    token = _cores.set(count)
    try:
        yield
    finally:
        _cores.reset(token)


def in_order(
    function: Callable[[Piece], Result], pieces: Iterable[Piece], worth: int
) -> Iterator[Result]:
    """The function's result for each piece, from at most `worth` processes.

    Only a few pieces are in memory at a time.
    """
    cores, waiting = min(_cores.get(), worth), iter(pieces)
    first = list(islice(waiting, cores))
    if len(first) < 2:
        yield from map(function, chain(first, waiting))
        return
    # Unlike multiprocessing, loky neither forks a process with threads nor reruns the main script.
    from loky import ProcessPoolExecutor

    workers, running = ProcessPoolExecutor(len(first)), deque[Future[Result]]()
    try:
        for piece in chain(first, waiting):
            running.append(workers.submit(function, piece))
            if len(running) > cores + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        workers.shutdown(kill_workers=bool(running))
