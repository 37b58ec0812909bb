"""Build records: beside each output, the key that it was built for and the size that it had.

A record is written only once its job has succeeded, and it travels with the results. So it,
not Snakemake's own records, says whether a file is whole and up to date.
"""

import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

_TRIGGERS = Path(".snakemake/tagscan/out_of_date")


@dataclass(frozen=True)
class BuildRecord:
    key: str
    size: int
    rule: str
    seconds: float
    cpu_seconds: float
    megabytes: float
    requested: dict[str, int]
    inputs: list[str]


def record_path(output: Path) -> Path:
    """Where an output's record lies."""
    return output.parent / ".receipts" / f"{output.name}.json"


def size_of(path: Path) -> int:
    """The bytes in a file, or in a folder's visible files."""
    files = path.rglob("[!.]*") if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files if file.is_file())


def read(output: Path) -> BuildRecord | None:
    """An output's record, if it has a readable one."""
    try:
        return BuildRecord(**json.loads(record_path(output).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def write(output: Path, record: BuildRecord) -> None:
    """Store an output's record."""
    record_path(output).parent.mkdir(exist_ok=True)
    record_path(output).write_text(json.dumps(asdict(record)))


def key_of(output: Path) -> str | None:
    """The key that a file was built for; None unless it is there and whole."""
    record = read(output)
    return record.key if record and output.exists() and size_of(output) == record.size else None


def lineage(outputs: Iterable[Path]) -> Iterator[tuple[Path, BuildRecord]]:
    """These files and all that they were built from."""
    waiting, seen = list(outputs), set()
    while waiting:
        path = waiting.pop()
        if path not in seen and (record := read(path)):
            seen.add(path)
            waiting += map(Path, record.inputs)
            yield path, record


def trigger(outputs: Sequence[Path], key: str) -> Path:
    """An input that is newer than the outputs exactly if they are stale or damaged.

    Missing outputs are left to Snakemake, which rebuilds them only when they are needed.
    """
    present = [output for output in outputs if output.exists()]
    # In a folder of its own, since Snakemake may already have listed a shared one without it.
    path = _TRIGGERS / outputs[0] / "trigger"
    path.parent.mkdir(parents=True, exist_ok=True)
    if all(key_of(output) == key for output in present):
        path.touch()
        os.utime(path, (1, 1))
    else:
        # Snakemake overlooks a newer input whose content it has seen before.
        path.write_text(f"{key} {time.time_ns()}")
        newest = max(file.stat().st_mtime for file in (path, *present)) + 0.001
        os.utime(path, (newest, newest))
    return path
