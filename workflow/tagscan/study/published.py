"""Values from the literature: read from a CSV file, and matched to what a study measures."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from pydantic import ValidationError

from tagscan.errors import UserError, suggest
from tagscan.evaluate.settings import CURVES, NOMINAL
from tagscan.fields import format_number, parse_number
from tagscan.study.points import listed_points, modes
from tagscan.study.schema import Published, Study
from tagscan.taggers.base import Training

_COLUMNS = tuple(Published.model_fields)


def read_published(path: Path) -> dict[str, Published]:
    """The rows of a file, each under its place, such as 'values.csv, line 3'."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    header: list[str] = []
    rows: dict[str, Published] = {}
    separator = ","
    for number, line in enumerate(lines, 1):
        place = f"{path}, line {number}"
        if line.lstrip(' "').startswith("#") or not line.strip(' ,;\t"'):
            continue
        if not header:
            separator = max(",;\t", key=line.count)
        cells = [
            c.strip() for c in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        ]
        if not header:
            header = [cell.lower() for cell in cells]
            if wrong := [name for name in _COLUMNS if header.count(name) != 1]:
                raise UserError(
                    f"{place}: the header needs the column '{wrong[0]}', once. The columns are "
                    f"{','.join(_COLUMNS)}, in UTF-8; start any other line with #"
                )
        elif len(cells) < len(header) or any(cells[len(header) :]):
            raise UserError(f"{place}: has {len(cells)} cells, but the header has {len(header)}")
        else:
            row = _row(place, {name: cells[header.index(name)] for name in _COLUMNS})
            for other in (p for p, known in rows.items() if known.measure == row.measure):
                raise UserError(f"{place}: gives the same value as {other}")
            rows[place] = row
    if not rows:
        raise UserError(f"{path}: holds no value")
    return rows


def _row(place: str, cells: dict[str, str]) -> Published:
    try:
        return Published.model_validate(cells | {"point": _spelt(cells["point"])})
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
        raise UserError(f"{place}: {fault['loc'][0]}: {cause}") from error


def _spelt(point: str) -> str:
    """A point's name with its numbers spelt as ours are: size_15000 for size_15k."""
    try:
        return "+".join(
            "_".join([scan, *(format_number(parse_number(number)) for number in numbers)])
            for scan, *numbers in (part.split("_") for part in point.split("+"))
        )
    except ValueError:
        return point


def unmatched(study: Study) -> Iterator[tuple[Published, str]]:
    """The published values that stand beside none of the study's own, each with the reason."""
    points = {point.name: point for point in listed_points(study)}
    metrics = [*study.metrics, *(f"fixed_cut_{name}" for name in ("efficiency", *study.metrics))]
    of_pairs = {m: at for n, p in study.evaluation.pairs.items() for m, at in p.measured(n).items()}
    metrics += of_pairs
    for row in study.published:
        curve = list(CURVES.get(study.traits.metric, ())) * (row.point == NOMINAL)
        for kind, name, known in (
            ("point", row.point, points),
            ("tagger", row.tagger, study.taggers),
            ("training", row.training, get_args(Training)),
            ("metric", row.metric, metrics),
        ):
            if name not in known:
                yield row, f"the study has no {kind} '{name}'. {suggest(name, known)}"
                break
        else:
            if row.training not in study.trainings_of(row.tagger):
                yield row, f"{row.tagger} has no training '{row.training}'."
            elif not modes(study, points[row.point], row.tagger)[0]:
                yield row, f"{row.tagger} is not trained at '{row.point}'."
            elif row.metric in of_pairs:
                if row.at not in of_pairs[row.metric]:
                    yield row, f"evaluation.pairs does not ask for {row.metric} at {row.at:g}."
            elif row.at not in (*study.evaluation.working_points, *curve):
                yield row, f"{row.at:g} is not among evaluation.working_points."
