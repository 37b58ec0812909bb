"""Compile the numba kernels once for each state of their source, without a race or a lock."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from tagscan.fingerprints import PACKAGE, digest, versions

IN_PROJECT = Path(".snakemake/tagscan/kernels")


@contextmanager
def kernel_cache(name: str, parent: Path = IN_PROJECT, portable: bool = True) -> Iterator[None]:
    """Give numba a cache for the block. Portable kernels run on every node of a cluster.

    Numba's own misses a change in a function that a kernel calls, and can crash jobs that write
    it together. So each job works on a copy of the fullest cache for this source, and offers the
    copy to later jobs if it added to it.
    """
    if "numba" in sys.modules:  # Too late to choose its cache; the kernels compile in memory.
        yield
        return
    state = [(str(file), file.stat().st_mtime_ns) for file in sorted(PACKAGE.rglob("*.py"))]
    shared = parent.resolve() / digest(name, state, versions("numba", "particle"), portable)
    shared.mkdir(parents=True, exist_ok=True)
    own = shared / f".{uuid4().hex}"
    try:
        if fullest := max(shared.glob("[0-9]*"), default=None):
            shutil.copytree(fullest, own, copy_function=_link)
        os.environ["NUMBA_CACHE_DIR"] = os.environ["TAGSCAN_KERNELS"] = str(own)
        if portable:
            os.environ["NUMBA_CPU_NAME"] = "generic"
        yield
        with suppress(OSError):  # There is one as full already.
            own.rename(shared / f"{len([*own.rglob('*.nbc')]):04d}")
    finally:
        shutil.rmtree(own, ignore_errors=True)


def _link(source: str, target: str) -> None:
    """Numba replaces a file and never writes into one, so a link is as good as a copy."""
    Path(target).symlink_to(os.path.relpath(Path(source).resolve(), Path(target).parent))
