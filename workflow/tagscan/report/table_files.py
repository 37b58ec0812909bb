"""A table as Markdown, LaTeX and CSV."""

from collections.abc import Iterator
from pathlib import Path

from tagscan.evaluate.estimates import Ratio
from tagscan.evaluate.records import Measure, Series, write_csv
from tagscan.evaluate.settings import NOMINAL
from tagscan.report import markup
from tagscan.report.findings import Findings
from tagscan.report.grids import crossed, gains
from tagscan.report.latex import latex_tables
from tagscan.report.markup import Quantity
from tagscan.report.methods import replicated
from tagscan.report.systematics_table import metric_rows
from tagscan.report.tables import (
    PUBLISHED,
    Block,
    blocks_of,
    measures_of,
)
from tagscan.study.schema import MEAN_RATIOS, SYSTEMATICS


def write_table(findings: Findings, table: str, md: Path, tex: Path, csv: Path) -> None:
    """Write one table as Markdown, LaTeX and CSV."""
    blocks = blocks_of(findings, table)
    md.write_text("\n".join(map(markdown_table, blocks)), encoding="utf-8")
    tex.write_text(latex_tables(blocks), encoding="utf-8")
    own = {SYSTEMATICS: metric_rows, MEAN_RATIOS: _mean_ratio_rows}
    header, *rows = own[table](findings) if table in own else _rows(findings, table)
    write_csv(csv, [str(name) for name in header], rows)


def markdown_table(block: Block) -> str:
    """The block in Markdown; padded, so that it also reads well on a terminal."""
    rows = [
        [str(cell) if isinstance(cell, Quantity) else markup.markdown(cell) for cell in row]
        for row in (block.header, *block.rows)
    ]
    for row in rows:
        row[0] = f"  *{PUBLISHED}*" if row[0] == PUBLISHED else row[0]
    first, *widths = (max(3, *map(len, column)) for column in zip(*rows, strict=True))
    lines = [[row[0].ljust(first), *map(str.rjust, row[1:], widths)] for row in rows]
    lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in widths)])
    body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return f"### {markup.markdown(block.title)}\n\n{body}\n\n{markup.markdown(block.note)}\n"


def _ratio_cells(found: Ratio | None) -> tuple[object, ...]:
    return (found.value, found.low, found.high, found.errors) if found else (None,) * 4


def _rows(findings: Findings, table: str) -> Iterator[tuple[object, ...]]:
    is_grid = table in findings.study.grids
    doubles = {
        Measure(gain.series, metric, at): gain.double
        for like in (crossed(findings, table) if is_grid else ())
        for series, metric, at in findings.points[like.point].metrics
        if series == like
        for gain in gains(findings, table, like, metric, at)
    }
    yield (
        *(*Series._fields, "label", "metric", "at", "value", "low", "high", "errors"),
        *("ratio_to_nominal", "ratio_low", "ratio_high", "ratio_errors"),
        *("published", "published_error"),
        *("double_ratio", "double_low", "double_high", "double_errors") * is_grid,
    )
    for measure in measures_of(findings, table):
        series, known = measure.series, findings.published(measure)
        found = findings.points[series.point].metrics[measure]
        change = findings.ratio(measure, series.at_nominal) if series.point != NOMINAL else None
        yield (
            *(*series, markup.spreadsheet(findings.label(series)), measure.metric, measure.at),
            *(found.value, found.low, found.high, "test", *_ratio_cells(change)),
            *((known.value, known.error) if known else (None, None)),
            *_ratio_cells(doubles.get(measure)) * is_grid,
        )


def _mean_ratio_rows(findings: Findings) -> Iterator[tuple[object, ...]]:
    yield (
        *("tagger", "training", "ref_tagger", "ref_training", "replicas", "metric", "at"),
        *("ratio", "low", "high", "errors", "upper_limit", "p_value"),
    )
    for contrast in replicated(findings):
        names = (*contrast.series[1:3], *contrast.reference[1:3], contrast.replicas)
        for metric in findings.metrics:
            for at, found in contrast.ratios(findings, metric).items():
                tests = (found.upper_limit, found.p_value) if found else (None, None)
                yield *names, metric, at, *_ratio_cells(found), *tests
