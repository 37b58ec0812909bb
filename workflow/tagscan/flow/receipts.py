"""Receipts: beside each output, the key that it was built for and the size that it had.

A receipt is written only once its job has succeeded, and it travels with the results. So it,
not Snakemake's own records, says whether a file is whole and up to date.
"""

import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

_SIGNALS = Path(".snakemake/tagscan/out_of_date")


@dataclass(frozen=True)
class Receipt:
    key: str
    size: int
    rule: str
    seconds: float
    cpu_seconds: float
    megabytes: float
    requested: dict[str, int]
    inputs: list[str]


def receipt_path(output: Path) -> Path:
    return output.parent / ".receipts" / f"{output.name}.json"


def size_of(path: Path) -> int:
    files = path.rglob("[!.]*") if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files if file.is_file())


def read(output: Path) -> Receipt | None:
    try:
        return Receipt(**json.loads(receipt_path(output).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def write(output: Path, receipt: Receipt) -> None:
    receipt_path(output).parent.mkdir(exist_ok=True)
    receipt_path(output).write_text(json.dumps(asdict(receipt)))


def key_of(output: Path) -> str | None:
    """None unless the file is there and whole."""
    receipt = read(output)
    return receipt.key if receipt and output.exists() and size_of(output) == receipt.size else None


def lineage(outputs: Iterable[Path]) -> Iterator[tuple[Path, Receipt]]:
    """These files and all that they were built from."""
    waiting, seen = list(outputs), set()
    while waiting:
        path = waiting.pop()
        if path not in seen and (receipt := read(path)):
            seen.add(path)
            waiting += map(Path, receipt.inputs)
            yield path, receipt


def signal(outputs: Sequence[Path], key: str) -> Path:
    """An input that is newer than the outputs exactly if they are stale or damaged.

    Missing outputs are left to Snakemake, which rebuilds them only when they are needed.
    """
    present = [output for output in outputs if output.exists()]
    # In a folder of its own, since Snakemake may already have listed a shared one without it.
    path = _SIGNALS / outputs[0] / "signal"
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
