"""What is kept of a point's evaluation, and metrics.csv."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tagscan.arrays import Table
from tagscan.data.storage import Format, Header, nest, read_arrays, unnest, write_arrays
from tagscan.evaluate.estimates import Estimate
from tagscan.evaluate.settings import NOMINAL
from tagscan.fields import format_number

EVALUATION = Format("evaluation", 2)


class Series(NamedTuple):
    point: str
    tagger: str
    training: str
    trained_on: str

    @property
    def frozen(self) -> bool:
        """Whether the model was trained at another point."""
        return self.trained_on != self.point

    @property
    def at_nominal(self) -> "Series":
        """The same tagger and training at nominal."""
        return self._replace(point=NOMINAL, trained_on=NOMINAL)

    @property
    def path(self) -> str:
        """Its prefix among an evaluation's details."""
        return f"{self.tagger}/{self.training}/{self.trained_on}"


class Measure(NamedTuple):
    series: Series
    metric: str
    at: float | None


@dataclass(frozen=True)
class PointEvaluation:
    metrics: dict[Measure, Estimate] = field(default_factory=dict)
    curves: dict[Measure, Estimate] = field(default_factory=dict)
    details: Table = field(default_factory=dict)  # under each series' path
    facts: Header = field(default_factory=dict)

    def save(self, path: Path) -> None:
        """Write it as a NumPy archive."""
        header, arrays = {"facts": self.facts}, nest("details", self.details)
        for name, estimates in (("metrics", self.metrics), ("curves", self.curves)):
            header[name] = list(estimates)  # type: ignore[assignment]
            values = estimates.values()
            arrays[f"{name}/intervals"] = np.array([(e.value, e.low, e.high) for e in values])
            arrays[f"{name}/deviations"] = np.array([e.deviations for e in values], "f4")
            arrays[f"{name}/replica_counts"] = np.array([len(e.replicas) for e in values], "i4")
            arrays[f"{name}/replicas"] = np.concatenate([[], *(e.replicas for e in values)])
            means = (e.mean_deviations for e in values if len(e.mean_deviations))
            arrays[f"{name}/mean_deviations"] = np.array(list(means), "f4")
        write_arrays(path, EVALUATION, header, arrays, compressed=False)  # Resamples are noise.

    @classmethod
    def load(cls, path: Path) -> "PointEvaluation":
        """Read an evaluation of any version."""
        header, arrays = read_arrays(path, EVALUATION)

        def estimates(name: str) -> dict[Measure, Estimate]:
            stored, found = unnest(name, arrays), {}
            replicas = list(stored["replicas"])  # In version 1, all have equally many.
            if header["version"] > 1:
                replicas = np.split(stored["replicas"], np.cumsum(stored["replica_counts"]))[:-1]
            means = iter(stored.get("mean_deviations", ()))
            for (series, metric, at), interval, deviations, own in zip(
                header[name], stored["intervals"], stored["deviations"], replicas, strict=True
            ):
                mean = next(means, np.empty(0)) if len(own) else np.empty(0)
                estimate = Estimate(*interval.tolist(), deviations, own, mean)  # type: ignore[call-arg]
                found[Measure(Series(*series), metric, at)] = estimate
            return found

        return cls(
            estimates("metrics"), estimates("curves"), unnest("details", arrays), header["facts"]
        )


def cell(value: object) -> object:
    """A value for a CSV file: numbers to six digits, and nothing for a missing one."""
    if isinstance(value, float):
        return "" if np.isnan(value) else format_number(float(f"{value:.6g}"))
    return value


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a header and rows as UTF-8."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(map(cell, row) for row in rows)


def write_metrics(evaluations: Iterable[PointEvaluation], path: Path) -> None:
    """Write these points' metrics as CSV, one a row."""
    rows = (
        (*series, metric, at, estimate.value, estimate.low, estimate.high)
        for evaluation in evaluations
        for (series, metric, at), estimate in evaluation.metrics.items()
    )
    write_csv(path, (*Series._fields, "metric", "at", "value", "low", "high"), rows)
