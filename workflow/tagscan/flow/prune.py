"""Find the samples that no study uses, here or in a project that shares them through a link."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from tagscan.errors import UserError
from tagscan.fingerprints import digest
from tagscan.flow import records
from tagscan.flow.request import LIBRARY, read_request
from tagscan.flow.samples import Stock
from tagscan.study.points import listed_points, pipeline_at, settings_at

_SAMPLES = Path("results/_samples")
_USERS = ".projects"  # in a sample: a file for each working folder that has used it
_DEPTH = 4  # of the folders in which results are looked for, as in old/results/paper/previous


def _own_mark(sample: Path) -> Path:
    return sample / _USERS / digest(str(Path.cwd()))


def mark_used(keys: Iterable[str]) -> None:
    """Note in each of these samples that this project uses it."""
    for key in keys:
        with suppress(OSError):  # Samples that cannot be written cannot be pruned either.
            mark = _own_mark(_SAMPLES / key)
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.write_bytes(os.fsencode(Path.cwd()))


def release(sample: Path) -> None:
    """Withdraw this project's claim, so that the last one to use the sample can remove it."""
    _own_mark(sample).unlink(missing_ok=True)


def kept_for(sample: Path) -> str | None:
    """Why a sample that this project does not use must stay, if it must."""
    projects = [Path(os.fsdecode(mark.read_bytes())) for mark in sample.glob(f"{_USERS}/*")]
    for project in projects:
        shared = project / sample
        if project != Path.cwd() and shared.exists() and shared.samefile(sample):
            return f"{project} uses it too"
    if sample.is_symlink() or (
        sample.resolve() != sample.absolute() and Path.cwd() not in projects
    ):
        return f"it lies behind a link, at {sample.resolve()}, and may be another project's"
    return None


def unused_samples() -> list[Path]:
    """A sample is in use if a study's file asks for it, or if stored results were built from it."""
    if any(Path(".snakemake/locks").glob("*")):
        raise UserError("a run is under way here, or was killed: wait, or tagscan run --unlock")
    used, overrides = set(), read_request().overrides
    for name in LIBRARY.study_names():
        try:
            studies = [LIBRARY.load(name), *([LIBRARY.load(name, overrides)] if overrides else [])]
        except UserError as error:
            raise UserError(f"cannot tell which samples study '{name}' uses: {error}") from error
        for study in studies:
            for at in (settings_at(study, point) for point in listed_points(study)):
                sources = [pipeline_at(study, at, role).source for role in ("A", "test")]
                used |= {
                    Stock(at.seed, s).key for s in (*sources, at.pileup_pool.source(at.source))
                }
    for folder in _stored_studies(Path(), _DEPTH):
        used |= set(_samples_of(folder))
    samples = sorted(_SAMPLES.glob(f"{'[0-9a-f]' * 16}/"))
    return [path for path in samples if path.name not in used]


def _stored_studies(parent: Path, depth: int) -> Iterator[Path]:
    """Under whatever name, and wherever in the working folder."""
    for folder in parent.glob("[!.]*/") if depth else ():
        if os.path.isdir(folder / "points"):  # noqa: PTH112
            yield folder
        if folder.name not in ("points", "_samples"):
            yield from _stored_studies(folder, depth - 1)


def _samples_of(study: Path) -> Iterator[str]:
    with suppress(OSError, ValueError, KeyError):
        yield from json.loads((study / "provenance.json").read_bytes())["samples"]
    for path in study.glob("points/*/candidates/.receipts/*.json"):
        if record := records.read(path.parents[1] / path.stem):
            yield from (Path(name).parent.name for name in record.inputs)
