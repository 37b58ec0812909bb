"""What each table shows, in no markup yet."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tagscan.evaluate.estimates import Ratio
from tagscan.evaluate.records import Measure, Series
from tagscan.evaluate.settings import NOMINAL
from tagscan.report.findings import Findings
from tagscan.report.grids import crossed, gains
from tagscan.report.markup import Quantity, listing, percent
from tagscan.report.methods import replicated
from tagscan.report.systematics import few_effective
from tagscan.study.points import Point, points_of, table_points
from tagscan.study.schema import MEAN_RATIOS, SYSTEMATICS

Cell = str | Quantity
PUBLISHED = "published"
_ABSENT = "n/a"


@dataclass(frozen=True)
class Block:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str
    names: int = 1  # how many columns name the row, and so must stand in every part of a wide table


def blocks_of(findings: Findings, table: str) -> list[Block]:
    """The blocks that make up a table."""
    from tagscan.report import pairs, systematics_table  # which build on this module

    if table == NOMINAL:
        blocks = [
            *_nominal(findings),
            *pairs.nominal_blocks(findings),
            *_training_scatter(findings),
            *_files(findings),
        ]
        return _warned(findings, blocks, [NOMINAL])
    if table == MEAN_RATIOS:
        return list(_mean_ratios(findings))
    if table == SYSTEMATICS:
        return list(systematics_table.systematics_blocks(findings))
    if table in findings.study.scans:
        blocks = [*_scan(findings, table), *pairs.scan_blocks(findings, table)]
    else:
        blocks = list(_grid(findings, table))
    return _warned(findings, blocks, (point.name for point in table_points(findings.study)[table]))


def _warned(findings: Findings, blocks: Iterable[Block], points: Iterable[str]) -> list[Block]:
    """With a note on each of these points whose weights leave too few effective candidates."""
    warnings = [text for point in points if (text := few_effective(findings, point))]
    return [replace(block, note=" ".join([block.note, *warnings])) for block in blocks]


def lines_of(findings: Findings, points: Sequence[Point]) -> dict[str, list[Series]]:
    """A series for each point, by label: the retrained taggers, then the frozen ones."""
    present = [s for point in points if point.values for s in findings.series(point.name)]
    present = present or [findings.main(findings.study.reference)]
    order = list(findings.study.taggers)
    lines = {}
    for series in sorted(present, key=lambda s: (s.frozen, order.index(s.tagger))):
        lines[series.tagger, series.training, series.frozen] = (
            series,
            [
                series._replace(point=p.name, trained_on=NOMINAL if series.frozen else p.name)
                for p in points
            ],
        )
    return {findings.label(series): line for series, line in lines.values()}


def measures_of(findings: Findings, table: str) -> Iterator[Measure]:
    """Every number behind a table, at all working points."""
    for point in table_points(findings.study)[table]:
        yield from findings.points[point.name].metrics


def _value(findings: Findings, measure: Measure) -> Cell:
    found = findings.estimate(measure)
    return findings.quantity(found) if found else _ABSENT


def _change(findings: Findings, measure: Measure) -> Cell:
    """From nominal."""
    if measure.series.point == NOMINAL:
        return NOMINAL
    found = findings.ratio(measure, measure.series.at_nominal)
    if not found:
        return _ABSENT
    if found.is_identity:
        return "no effect"
    mark = findings.mark(found, measure.series, measure.series.at_nominal)
    return Quantity(found.value, found.low, found.high, percent=True, mark=mark)


def _errors(findings: Findings) -> str:
    return f"Errors: test sample only (68%, bootstrap by production event).{findings.assumption}"


def paired_errors(findings: Findings) -> str:
    """A sentence on what the errors of ratios cover."""
    if not findings.learn(*findings.series()):
        return "Errors: test sample, paired, 68%."
    if not findings.has_replicas:
        return (
            "Errors: test sample only, paired, 68%. Retraining adds noise that they do not include."
        )
    counts = sorted(set(map(findings.study.replicas_of, findings.study.taggers)) - {0})
    asking = any(scan.replicas for scan in findings.study.scans.values())
    where = " at nominal" + " and in the scans that ask for them" * asking
    replicas = " or ".join(map(str, counts)) + " replicas" + where * (not findings.study.replicas)
    return (
        f"Errors: test sample and training ({replicas}), paired, 68%. * marks a comparison of "
        "trainings whose error is the test sample's alone."
    )


def _with_published(
    findings: Findings, lines: Iterable[tuple[str, Sequence[Measure]]]
) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    for label, measures in lines:
        rows.append([label, *(_value(findings, measure) for measure in measures)])
        known = [findings.published(measure) for measure in measures]
        if any(known) and not any(measure.series.frozen for measure in measures):
            k = findings.factor
            rows.append(
                [PUBLISHED, *(f"{k * p.value:g} ± {k * p.error:g}" if p else "" for p in known)]
            )
    return rows


def _by_working_point(findings: Findings) -> list[str]:
    header = [findings.efficiency, *map(percent, filter(None, findings.working_points))]
    return header if findings.has_thresholds else ["Tagger", "Value"]


def _nominal(findings: Findings) -> Iterator[Block]:
    header, note = _by_working_point(findings), _errors(findings)
    if names := findings.without_replicas:
        named = f" for {listing(names)}" * findings.has_replicas
        note += f" Noise from training is not measured{named}."
    for metric in findings.metrics:
        lines = [
            (
                findings.label(series),
                [Measure(series, metric, at) for at in findings.working_points],
            )
            for series in findings.series()
        ]
        yield Block(findings.heading(metric), header, _with_published(findings, lines), note)
    if findings.factor == 1:
        return
    rows: list[list[Cell]] = []
    for label, measures in lines:
        reference = measures[0].series._replace(tagger=findings.study.reference)
        if reference != measures[0].series and reference in findings.series():
            rows.append([label, *(findings.difference(m, reference) or _ABSENT for m in measures)])
    if rows:
        title = f"Difference in points from {findings.tagger_label(findings.study.reference)}"
        yield Block(f"{title} in the same training", header, rows, paired_errors(findings))


def headline_block(findings: Findings) -> Block:
    """Each tagger's first training at the headline working point, in the first few metrics."""
    metrics, at = list(findings.metrics)[:3], findings.headline
    rows = [
        [findings.label(series), *(_value(findings, Measure(series, m, at)) for m in metrics)]
        for series in map(findings.main, findings.combined_taggers)
    ]
    corner = f"At {percent(at)} {findings.efficiency}" if at else "Tagger"
    return Block("Headline", [corner, *map(findings.heading, metrics)], rows, _errors(findings))


def point_blocks(findings: Findings, point: str) -> list[Block]:
    """One point at all working points; and its changes, where the findings have nominal too."""
    return _warned(findings, _point(findings, point), [point] * (NOMINAL in findings.points))


def _point(findings: Findings, point: str) -> Iterator[Block]:
    header, where = _by_working_point(findings), findings.point_label(point)
    for metric, words in findings.metrics.items():
        lines = {
            findings.label(series): [Measure(series, metric, at) for at in findings.working_points]
            for series in findings.series(point)
        }
        title = f"{findings.heading(metric)}: {where}"
        yield Block(title, header, _with_published(findings, lines.items()), _errors(findings))
        if point != NOMINAL and NOMINAL in findings.points:
            rows = [[name, *(_change(findings, m) for m in own)] for name, own in lines.items()]
            title = f"Relative change from nominal in {words}"
            yield Block(title, header, rows, paired_errors(findings))


def _training_scatter(findings: Findings) -> Iterator[Block]:
    def scatter(measure: Measure) -> Cell:
        replicas = findings.factor * findings.points[NOMINAL].metrics[measure].replicas
        return (
            f"± {float(f'{replicas.std(ddof=1):.2g}'):g}"
            if np.isfinite(replicas).all()
            else _ABSENT
        )

    lines = [s for s in findings.series() if findings.study.replicas_of(s.tagger)]
    for metric, words in findings.metrics.items() if lines else ():
        rows = [
            [
                findings.label(s),
                *(scatter(Measure(s, metric, at)) for at in findings.working_points),
            ]
            for s in lines
        ]
        note = (
            "The standard deviation over replicas: trainings with other seeds, on resampled events."
        )
        if any(findings.study.taggers[s.tagger].shares_start for s in lines):
            note += " With a shared warm start it is that of the further training alone."
        yield Block(f"Noise from training in {words}", _by_working_point(findings), rows, note)


def _files(findings: Findings) -> Iterator[Block]:
    rows = [
        [
            *(file["name"], f"{file['events']:,}", str(file["production"])),
            "not stated" if file["cross_section"] is None else f"{file['cross_section']:.4g}",
            f"{100 * file['share']:.3g}%",
        ]
        for file in findings.points[NOMINAL].facts.get("files", ())
    ]
    if rows:
        header = ["File", "Events", "Production", "Its cross-section (pb)", "Share of the weight"]
        note = "Each production has the weight of its cross-section, however many files it is in."
        yield Block("Event files", header, rows, note)


def _mean_ratios(findings: Findings) -> Iterator[Block]:
    def mean(found: Ratio | None) -> Cell:
        return Quantity(found.value, found.low, found.high) if found else _ABSENT

    def limit(found: Ratio | None) -> Cell:
        return f"< {found.upper_limit:.3f}" if found else _ABSENT

    errors = "Errors: test sample, and the error of the mean over the replicas; paired"
    for metric, words in findings.metrics.items():
        lines = {c.subject: c.ratios(findings, metric).values() for c in replicated(findings)}
        for title, cell, note in (
            (f"Ratio of {words}, mean over replicas", mean, f"{errors}, 68%."),
            (f"Upper limit on that ratio of {words}", limit, f"{errors}, one-sided 95%."),
        ):
            rows = [[subject, *map(cell, ratios)] for subject, ratios in lines.items()]
            yield Block(title, _by_working_point(findings), rows, note)


def _scan(findings: Findings, scan: str) -> Iterator[Block]:
    points, at = points_of(findings.study, scan), findings.headline
    header = [findings.scan_label(scan), *findings.value_labels(scan)]
    for metric, words in findings.metrics.items():
        lines = [
            (label, [Measure(series, metric, at) for series in line])
            for label, line in lines_of(findings, points).items()
        ]
        title = findings.heading(metric, at, whose=True)
        yield Block(title, header, _with_published(findings, lines), _errors(findings))
        changes = [[label, *(_change(findings, m) for m in measures)] for label, measures in lines]
        title = f"Relative change from nominal in {words}{findings.at(at)}"
        yield Block(title, header, changes, paired_errors(findings))


def _grid(findings: Findings, grid: str) -> Iterator[Block]:
    study, at = findings.study, findings.headline
    down, across = study.grids[grid]
    columns = findings.value_labels(across)
    header = [
        f"{findings.scan_label(down)} (down), {findings.scan_label(across)} (across)",
        *columns,
    ]
    for metric in findings.metrics:
        for label, line in lines_of(findings, points_of(study, down, across)).items():
            cells = iter(_value(findings, Measure(series, metric, at)) for series in line)
            rows = [[row, *(next(cells) for _ in columns)] for row in findings.value_labels(down)]
            title = f"{findings.heading(metric, at, whose=True)}: {label}"
            yield Block(title, header, rows, _errors(findings))
    for metric in findings.metrics:
        yield from _double_ratios(findings, grid, metric, header)


def _double_ratios(
    findings: Findings, grid: str, metric: str, header: Sequence[str]
) -> Iterator[Block]:
    note = (
        "The factor that each row's value gives in a column, over the factor that it gives in "
        f"nominal's. {paired_errors(findings)}"
    )
    for like in crossed(findings, grid):
        rows: dict[object, list[Cell]] = {}
        for gain in gains(findings, grid, like, metric, findings.headline):
            cell: Cell = NOMINAL if gain.base.point == NOMINAL else _ABSENT
            if found := gain.double:
                mark = findings.mark(found, gain.series, gain.base)
                cell = Quantity(found.value, found.low, found.high, mark=mark)
            name = findings.value_label(findings.study.grids[grid][0], gain.first)
            rows.setdefault(gain.first, [name]).append(cell)
        words = findings.metrics[metric] + findings.at(findings.headline)
        title = f"Double ratio of {words}: {findings.label(like)}"
        yield Block(title, header, list(rows.values()), note)
