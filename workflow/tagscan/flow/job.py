"""Run one job: check its inputs, log, write whole outputs or none, and say what failed."""

import gc
import json
import logging
import os
import resource
import shutil
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar
from uuid import uuid4

from tagscan.errors import UserError
from tagscan.fields import Settings
from tagscan.flow import records

Params = TypeVar("Params", bound=Settings)
log = logging.getLogger("tagscan")
WATCHED = "TAGSCAN_WATCHED"
"""Set in the environment by a run that shows each failure itself, from the job's log."""
_FAILED = "\nThe job failed: "
_OBJECTS_BETWEEN_COLLECTIONS = 30_000


@dataclass(frozen=True)
class Job(Generic[Params]):
    params: Params
    input: dict[str, list[Path]]
    output: dict[str, Path]  # scratch places, moved into place on success
    checkpoints: Path  # a folder for this very task, kept until it succeeds


@contextmanager
def running(snakemake: Any, kind: type[Params]) -> Iterator[Job[Params]]:
    """The job that Snakemake started. Its outputs count only if the block succeeds."""
    started = time.monotonic()
    # Most jobs are short, and imports make many objects that live to the end.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    task = json.loads(snakemake.params.task)
    inputs = {
        name: [Path(file) for file in files]
        for name, files in snakemake.input.items()
        if name != "out_of_date"
    }
    outputs = {name: Path(file) for name, file in snakemake.output.items()}
    first = next(iter(outputs.values()))
    read = [path for paths in inputs.values() for path in paths]
    with _logged(snakemake), _scratch(outputs) as scratch:
        _verify(read, task["upstream"])
        params = kind.model_validate(task["params"])
        checkpoints = first.with_name(f".checkpoints-{first.name}")
        yield Job(params, inputs, scratch, checkpoints / task["key"])
        usage, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        for name, output in outputs.items():
            size = records.size_of(scratch[name])
            records.record_path(output).unlink(missing_ok=True)
            scratch[name].replace(output)
            record = records.BuildRecord(
                key=task["key"],
                size=size,
                rule=snakemake.rule,
                seconds=round(time.monotonic() - started, 2),
                cpu_seconds=round(sum(u.ru_utime + u.ru_stime for u in (usage, children)), 2),
                megabytes=round(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)),
                requested={name: snakemake.resources.get(name) for name in ("mem_mb", "runtime")},
                inputs=[str(path) for path in read],
            )
            records.write(output, record)
        shutil.rmtree(checkpoints, ignore_errors=True)
    gc.freeze()


@contextmanager
def _logged(snakemake: Any) -> Iterator[None]:
    """Send all output, Pythia's too, to the job's log; a failure's cause also to the terminal."""
    path = snakemake.log[0]
    with os.fdopen(os.dup(2), "w") as terminal:
        try:
            with Path(path).open("w") as file:
                for stream in (1, 2):
                    os.dup2(file.fileno(), stream)
            logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
            log.setLevel(logging.INFO)
            yield
        except Exception as error:
            known = isinstance(error, UserError)
            cause = str(error) if known else f"{type(error).__name__}: {error}"
            with suppress(OSError):
                details = "" if known else traceback.format_exc()
                os.write(2, f"{details}{_FAILED}{cause}\n".encode(errors="replace"))
            if WATCHED not in os.environ or not failure_in(Path(path)):  # The disk may be full.
                print(f"\ntagscan: {snakemake.output[0]}: {cause}\nLog: {path}\n", file=terminal)
            raise SystemExit(1) from error


def failure_in(log_file: Path) -> str:
    """The cause with which a failed job ended its log, if it could."""
    text = log_file.read_text("utf-8", errors="replace") if log_file.exists() else ""
    return text.rpartition(_FAILED)[2].strip() if _FAILED in text else ""


def _verify(inputs: list[Path], keys: list[str]) -> None:
    """On a cluster each job reads the study afresh, perhaps after it was edited."""
    expected = set(keys)
    for path in inputs:
        if records.key_of(path) not in expected:
            raise UserError(
                f"{path} is damaged, or the settings or the code changed while the run was under "
                "way. Run the same command again."
            )


@contextmanager
def _scratch(outputs: dict[str, Path]) -> Iterator[dict[str, Path]]:
    first = next(iter(outputs.values()))
    prefix = f".partial-{first.name}-"
    for leftover in first.parent.glob(f"{prefix}*"):  # of a job that was killed
        shutil.rmtree(leftover, ignore_errors=True)
    folder = first.parent / f"{prefix}{uuid4().hex}"
    folder.mkdir()
    try:
        yield {name: folder / output.name for name, output in outputs.items()}
    finally:
        shutil.rmtree(folder, ignore_errors=True)
