"""Kernels now cache themselves. This goes once its last callers have."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

IN_PROJECT = Path(".snakemake/tagscan/kernels")


@contextmanager
def kernel_cache(name: str, parent: Path = IN_PROJECT, portable: bool = True) -> Iterator[None]:
    """Do nothing."""
    yield
