"""metrics.csv, comparisons.csv and systematics.csv."""

from collections.abc import Iterator
from pathlib import Path

from tagscan.evaluate.records import Series, write_csv, write_metrics
from tagscan.report.findings import Findings
from tagscan.report.systematics_table import write_breakdowns


def write_summary(findings: Findings, metrics: Path, comparisons: Path, systematics: Path) -> None:
    """Write all points' metrics, their paired ratios, and the systematic shifts, as CSV."""
    write_metrics(findings.points.values(), metrics)
    references = (f"ref_{name}" for name in Series._fields)
    header = (*Series._fields, *references, "metric", "at", "ratio", "low", "high", "errors")
    write_csv(comparisons, header, _comparisons(findings))
    write_breakdowns(findings, systematics)


def _comparisons(findings: Findings) -> Iterator[tuple[object, ...]]:
    for evaluation in findings.points.values():
        for measure in evaluation.metrics:
            for reference in findings.references(measure.series):
                if found := findings.ratio(measure, reference):
                    interval = (found.value, found.low, found.high)
                    yield *measure.series, *reference, *measure[1:], *interval, found.errors
