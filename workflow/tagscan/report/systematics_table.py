"""The table `systematics`, and systematics.csv."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tagscan.evaluate.records import Measure, Series, write_csv
from tagscan.evaluate.shifts import Shift
from tagscan.fields import SIDES, format_number
from tagscan.report.findings import Findings
from tagscan.report.markup import Quantity, percent, spreadsheet
from tagscan.report.pairs import PairMetric, headline_of, metrics_of
from tagscan.report.systematics import (
    Breakdown,
    Observable,
    breakdown,
    few_effective,
    frozen_series,
    main_series,
    observables,
    pt_bins,
    thin_sources,
)
from tagscan.report.tables import Block, Cell
from tagscan.study.points import Point

TOTAL, REST, AT_MOST = "Total of the resolved", "Limit on the unresolved", "Limit on all"
_UNRESOLVED, _FEW = " (u)", " (w)"


def systematics_blocks(findings: Findings) -> Iterator[Block]:
    """For each tagger: its shifts at the headline threshold, its totals at all, and by pT."""
    at, every = findings.headline, observables(findings)
    threshold = f", at its {percent(at)} threshold" if at else ""
    for series in main_series(findings):
        label = findings.label(series)
        columns = [breakdown(findings, series, observable, at) for observable in every]
        header = ["Source", "Value", *(observable.words for observable in every)]
        title = f"Relative shifts of {label}, frozen{threshold}"
        yield Block(title, header, _rows(findings, columns), _note(findings), names=2)
        if len(findings.working_points) > 1:
            yield _totals(findings, series)
        yield from _of_pairs(findings, series)
        for observable in every:
            if bins := pt_bins(findings, series, observable):
                columns = [breakdown(findings, series, observable, at, n) for n in bins]
                header = ["Source", "Value", *map(_span, bins.values())]
                title = f"Relative shifts of the {observable.words} of {label} by pT{threshold}"
                note = "pT is in GeV; the outer bins include all beyond them. Marks as above."
                yield Block(title, header, _rows(findings, columns), note, names=2)


def _pair_breakdown(findings: Findings, series: Series, metric: PairMetric) -> Breakdown | None:
    """None unless every point has measured it, and nominal as more than a limit."""
    if (found := findings.estimate(metric.of(series))) and found.is_limit:
        return None
    varied = (point.name for pair in findings.sources.values() for point in pair if point)
    if all(findings.estimate(metric.of(series._replace(point=p))) for p in (series.point, *varied)):
        return breakdown(findings, series, Observable(metric.name, metric.words), metric.at)
    return None


def _of_pairs(findings: Findings, series: Series) -> Iterator[Block]:
    columns = {}
    for name, pair in findings.study.evaluation.pairs.items():
        metric = headline_of(name, pair)
        if found := _pair_breakdown(findings, series, metric):
            columns[f"{pair.title}: {metric.words}"] = found
    if columns:
        rows = _rows(findings, list(columns.values()))[1:]
        title = f"Relative shifts of {findings.label(series)}, frozen, in each pair of classes"
        note = "Here the threshold is not fixed: it follows the mistag rate or efficiency named."
        yield Block(title, ["Source", "Value", *columns], rows, note, names=2)


def _span(edges: Sequence[float]) -> str:
    return " to ".join(map(format_number, edges))


def _rows(findings: Findings, columns: Sequence[Breakdown]) -> list[list[Cell]]:
    rows: list[list[Cell]] = [["Nominal (%)", "", *map(_nominal, columns)]]
    for scan, pair in findings.sources.items():
        label = findings.scan_label(scan)
        for side, point in enumerate(pair):
            if point:
                value = findings.value_label(scan, point.values[0][1])
                value += _FEW * bool(few_effective(findings, point.name))
                rows.append([label, value, *(_cell(column, scan, side) for column in columns)])
                label = ""
    return rows + _total_rows(columns, _FEW.strip() * bool(thin_sources(findings)))


def _nominal(column: Breakdown) -> Cell:
    value, error = 100 * column.value, 100 * column.error
    return (
        Quantity(value, value - error, value + error) if value > 0 else "0" if not value else "n/a"
    )


def as_quantity(found: Shift, mark: str = "") -> Quantity:
    """A shift, to be shown in per cent."""
    ratio = 1 + found.value
    return Quantity(ratio, ratio - found.error, ratio + found.error, percent=True, mark=mark)


def _cell(column: Breakdown, scan: str, side: int) -> Cell:
    if not (found := column.shifts.get(scan, (None, None))[side]):
        return "n/a"
    if not (found.value or found.error):
        return "no effect"
    return as_quantity(found, _UNRESOLVED * (not column.is_resolved(scan)))


def _total_rows(columns: Sequence[Breakdown], value: str) -> list[list[Cell]]:
    rows: list[list[Cell]] = [[label, value] for label in (TOTAL, REST, AT_MOST)]
    for column in columns:
        for row, cell in zip(rows, total_cells(column), strict=True):
            row.append(cell)
    return rows


def total_cells(column: Breakdown) -> tuple[Cell, Cell, Cell]:
    """The total of the resolved sources, the limit on the others, and that on all."""
    if not column.shifts:
        return "n/a", "n/a", "n/a"
    found = column.total
    value, error = 100 * found.value, 100 * found.error
    resolved = Quantity(value, value - error, value + error, mark="%") if value else "none"
    rest, at_most = (
        f"< {_rounded(100 * limit)}%" if limit else "none" for limit in (found.rest, found.at_most)
    )
    return resolved, rest, at_most


def _rounded(value: float) -> str:
    return format_number(float(f"{value:.3g}"))


def _totals(findings: Findings, series: Series) -> Block:
    every, rows, mark = observables(findings), [], _FEW * bool(thin_sources(findings))
    for at in findings.working_points:
        columns = [breakdown(findings, series, observable, at) for observable in every]
        resolved, _, at_most = _total_rows(columns, percent(at or 0) + mark)
        rows += [resolved, at_most]
    header = ["", "Threshold", *(observable.words for observable in every)]
    title = f"Total relative uncertainty of {findings.label(series)} at each threshold"
    note = "systematics.csv has each source at each threshold."
    return Block(title, header, rows, note, names=2)


def _note(findings: Findings) -> str:
    study = findings.study
    note = (
        f"Errors: test sample only, 68%; paired where the events are the same.{_UNRESOLVED} marks "
        f"an unresolved source: neither of its shifts has p < {study.verdicts.p_value:g}. The "
        "total adds the others in quadrature, each as the root mean square of its shifts less "
        "their noise. Limits are at 95% confidence."
    )
    if thin_sources(findings):
        note += f"{_FEW} marks weights that leave too few effective events to be trusted."
    if undecided := [scan.title for scan in study.scans.values() if scan.is_undecided]:
        note += f" Left out, since they state no sigma: {', '.join(undecided)}."
    return note


def metric_rows(findings: Findings) -> Iterator[tuple[object, ...]]:
    """tables/systematics.csv: the ratios of the metrics to nominal's, down beside up."""
    parts = ("point", "ratio", "low", "high", "errors")
    sides = (f"{side}_{part}" for side in SIDES for part in parts)
    yield "source", "label", "tagger", "training", "metric", "at", *sides
    metrics, varied = fixed_cut_metrics(findings) | findings.metrics, findings.sources
    for series in frozen_series(findings):
        for metric, at in ((metric, at) for metric in metrics for at in findings.working_points):
            for scan, pair in varied.items():
                row: list[object] = [scan, spreadsheet(findings.scan_label(scan)), *series[1:3]]
                row += [metric, at]
                for point in pair:
                    row += _ratio_cells(findings, Measure(series, metric, at), point)
                yield tuple(row)


def _ratio_cells(findings: Findings, nominal: Measure, point: Point | None) -> list[object]:
    if not point:
        return [None] * 5
    varied = nominal._replace(series=nominal.series._replace(point=point.name))
    found = findings.ratio(varied, nominal.series)
    return [
        point.name,
        *((found.value, found.low, found.high, found.errors) if found else [None] * 4),
    ]


def fixed_cut_metrics(findings: Findings) -> dict[str, str]:
    """The metrics at a fixed threshold, each with its words."""
    if not findings.has_thresholds:
        return findings.metrics
    fixed = {f"fixed_cut_{metric}": words for metric, words in findings.metrics.items()}
    return {"fixed_cut_efficiency": findings.efficiency, **fixed}


def write_breakdowns(findings: Findings, path: Path) -> None:
    """Write systematics.csv: every shift and total, at every threshold and in every bin of pT."""
    header = (
        *("tagger", "training", "quantity", "at", "pt_from", "pt_to", "nominal"),
        *("source", "side", "point", "shift", "error", "resolved", "few_events"),
    )
    write_csv(path, header, _breakdown_rows(findings))


def _breakdown_rows(findings: Findings) -> Iterator[tuple[object, ...]]:
    varied, thin = findings.sources, thin_sources(findings)
    for series in frozen_series(findings):
        for what, found in _all_breakdowns(findings, series):
            start, summed = (*series[1:3], *what, found.value), found.total
            for scan, pair in found.shifts.items():
                for side, point, own in zip(SIDES, varied[scan], pair, strict=True):
                    if point and own:
                        numbers = own.value, own.error, found.is_resolved(scan), scan in thin
                        yield *start, scan, side, point.name, *numbers
            totals = {
                "resolved": (summed.value, summed.error, True),
                "unresolved_limit": (summed.rest, None, False),
                "limit": (summed.at_most, None, None),
            }
            for kind, cells in totals.items() if found.shifts else ():
                yield *start, "Total", kind, None, *cells, bool(thin)


def _all_breakdowns(
    findings: Findings, series: Series
) -> Iterator[tuple[tuple[object, ...], Breakdown]]:
    """Each with its quantity, working point and bin of pT."""
    for observable in observables(findings):
        bins: dict[int, Sequence[float | None]] = {0: [None, None]}
        bins.update(pt_bins(findings, series, observable))
        for at, n in ((at, n) for at in findings.working_points for n in bins):
            yield (observable.name, at, *bins[n]), breakdown(findings, series, observable, at, n)
    for name, pair in findings.study.evaluation.pairs.items():
        for metric in metrics_of(name, pair):
            if found := _pair_breakdown(findings, series, metric):
                yield (metric.name, metric.at, None, None), found
