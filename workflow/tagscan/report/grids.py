"""Whether the effect of a grid's first scan survives its second: double ratios."""

from collections.abc import Iterator
from dataclasses import dataclass

from tagscan.evaluate.estimates import Ratio
from tagscan.evaluate.records import Measure, Series
from tagscan.evaluate.settings import NOMINAL
from tagscan.report.findings import Findings
from tagscan.report.markup import Quantity
from tagscan.study.points import nominal_value, point_at, scan_values
from tagscan.study.scans import Value


@dataclass(frozen=True)
class Gain:
    """What one value of the first scan does, at one value of the second."""

    first: Value
    second: Value
    series: Series  # at both values
    base: Series  # at the second alone
    ratio: Ratio | None  # of these two
    double: Ratio | None  # that over the same at the second scan's nominal value; None there

    def quantity(self, findings: Findings, found: Ratio) -> Quantity:
        """One of its ratios, starred if its error leaves out the noise of training."""
        mark = "*" * findings.lacks_training(found, self.series, self.base)
        return Quantity(found.value, found.low, found.high, mark=mark)


def gains(
    findings: Findings, grid: str, like: Series, metric: str, at: float | None
) -> Iterator[Gain]:
    """For a tagger and training `like` this one, and frozen if it is; row by row."""
    study = findings.study
    down, across = study.grids[grid]

    def series_at(values: dict[str, Value]) -> Series:
        name = point_at(study, values).name
        return like._replace(point=name, trained_on=NOMINAL if like.frozen else name)

    for first in scan_values(study, down):
        if (alone := series_at({down: first})).point == NOMINAL:
            continue
        for second in scan_values(study, across):
            both, base = series_at({down: first, across: second}), series_at({across: second})
            measure, double = Measure(both, metric, at), None
            if base.point != NOMINAL:
                double = findings.double_ratio(measure, (base, alone, like.at_nominal))
            yield Gain(first, second, both, base, findings.ratio(measure, base), double)


def crossed(findings: Findings, grid: str) -> list[Series]:
    """The taggers and trainings that were measured where both scans differ from nominal."""
    study = findings.study
    values = {
        scan: max(study.scans[scan].values, key=lambda v: v != nominal_value(study, scan))
        for scan in study.grids[grid]
    }
    corner = point_at(study, values)
    found = findings.series(corner.name) if len(corner.values) == 2 else []
    return sorted(found, key=lambda series: (series.frozen, series.tagger != study.reference))
