"""The metrics over a scan, and over a grid of two."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import Normalize

from tagscan.arrays import Array
from tagscan.evaluate.records import Measure, Series
from tagscan.report.answers import is_drawn
from tagscan.report.figures.series import metric_suffix, noise_note, tagger_style
from tagscan.report.figures.sheet import Figures, Sheet
from tagscan.report.figures.style import GREY, inches, intervals, swatch, typeset
from tagscan.report.findings import Findings
from tagscan.report.tables import lines_of
from tagscan.study.points import Point, points_of, scan_values
from tagscan.study.scans import Value

_MOST_NAMED = 8  # values along an axis
_ERRORS = "68% errors: above, from the test sample; below, paired, with any noise of training."


def _main_lines(findings: Findings, points: Sequence[Point]) -> dict[str, list[Series]]:
    """Each tagger's first training, retrained and frozen."""
    lines = lines_of(findings, points).items()
    return {n: line for n, line in lines if line[0].at_nominal == findings.main(line[0].tagger)}


def _places(values: Sequence[Value]) -> tuple[Array, bool]:
    """Where values stand along x, and whether that is to scale. Their names must not collide."""
    if len(values) > 1 and all(value.numbers for value in values):
        x = np.array([sum(value.items) for value in values], float)
        steps = np.diff(x) / (np.ptp(x) or 1)
        if steps.min() > (0 if len(x) > _MOST_NAMED else 0.1):
            return x, True
    return np.arange(len(values), dtype=float), False


def scan_plots(findings: Findings) -> Figures:
    """Each metric over each scan, with its ratio to nominal."""
    study, at = findings.study, findings.headline
    for scan in (scan for scan in study.scans if is_drawn(findings, scan)):
        values, lines = scan_values(study, scan), _main_lines(findings, points_of(study, scan))
        (x, to_scale), names = _places(values), findings.value_labels(scan)
        ordered = all(value.numbers for value in study.scans[scan].values)
        listed = [
            v.items[0] if len(v.numbers or ()) == 1 else n
            for v, n in zip(values, names, strict=True)
        ]
        for metric in findings.metrics:
            sheet, entries = Sheet((2.6, 1.3)), {}
            top, bottom = sheet.panels[:, 0]
            for number, (label, line) in enumerate(lines.items()):
                frozen = any(series.frozen for series in line)
                style = tagger_style(findings, line[0].tagger) | {"linewidth": 1.1}
                style |= {"linestyle": ("--" if frozen else "-") if ordered else "none"}
                style |= {"mfc": "white" if frozen else style["color"]}
                places = x + (np.ptp(x) or 1) * 0.012 * (number - (len(lines) - 1) / 2)
                measures = [Measure(series, metric, at) for series in line]
                found = findings.factor * intervals([*map(findings.estimate, measures)])
                top.points(listed, found, label, places, **style)
                ratios = intervals([findings.ratio(m, m.series.at_nominal) for m in measures])
                bottom.points(listed, ratios, label, places, **style)
                entries[label] = swatch(**style)
            low, high = top.axes.dataLim.intervaly
            if high > 5 * low > 0:
                top.log_scale()
            top.label(y=findings.heading(metric, at, whose=True))
            bottom.axes.axhline(1, color=GREY, linewidth=0.8, zorder=1)
            bottom.label(x=findings.scan_label(scan), y="Ratio to nominal")
            if len(x) <= _MOST_NAMED or not to_scale or len(values[0]) > 1:  # x is their sum.
                step = -(-len(x) // _MOST_NAMED) if ordered else 1
                bottom.name_ticks(x[::step], names[::step])
                bottom.axes.set_xlim(*x[[0, -1]] + (np.ptp(x) or 1) * np.array([-0.12, 0.12]))
            sheet.legend(entries)
            pairs = ((series, series.at_nominal) for line in lines.values() for series in line)
            sheet.footnote = f"{_ERRORS} {noise_note(findings, pairs)}".strip()
            yield f"scan-{scan}{metric_suffix(findings, metric)}", sheet


def heat_maps(findings: Findings) -> Figures:
    """One panel for each tagger's first training, retrained and frozen; all on one colour scale."""
    study, metric, at = findings.study, findings.main_metric, findings.headline
    for grid, scans in study.grids.items():
        rows, columns = map(findings.value_labels, scans)
        found = {
            label: [findings.estimate(Measure(series, metric, at)) for series in line]
            for label, line in _main_lines(findings, points_of(study, *scans)).items()
        }
        known = [findings.factor * own.value for line in found.values() for own in line if own]
        scale, ticks = Normalize(min(known), max(known)), [typeset(row, 1.2) for row in rows]
        width, height = max(0.85 * len(columns), 3.2), max(0.45 * len(rows), 1.6)
        left = 0.55 + max(inches(tick, 11) for tick in ticks)
        sheet = Sheet([height] * len(found), 1, width, left, right=1.15, stacked=False)
        for panel, (label, line) in zip(sheet.panels[:, 0], found.items(), strict=True):
            values = [findings.factor * own.value if own else np.nan for own in line]
            cells = np.reshape(values, (len(rows), -1))
            mesh = panel.axes.pcolormesh(cells, cmap="viridis", norm=scale)
            for (row, column), own in zip(np.ndindex(cells.shape), line, strict=True):
                if own:
                    ink = "black" if scale(cells[row, column]) > 0.6 else "white"
                    text = str(findings.quantity(own)).replace(" ", "\n", 1)
                    style = {"ha": "center", "va": "center", "color": ink, "size": 9.5}
                    panel.axes.text(column + 0.5, row + 0.5, text, **style)
            for row, name in enumerate(rows):
                own_row = line[row * len(columns) : (row + 1) * len(columns)]
                numbers = findings.factor * intervals(own_row)
                series = f"{findings.scan_label(scans[0])} = {name}"
                panel.note(series, columns, numbers, quantity=findings.heading(metric, at))
            panel.axes.set_yticks(np.arange(len(rows)) + 0.5, ticks)
            panel.name_ticks(np.arange(len(columns)) + 0.5, columns)
            panel.axes.tick_params(length=0)
            panel.axes.minorticks_off()
            panel.label(y=findings.scan_label(scans[0]), title=label)
            panel.variable = findings.scan_label(scans[1])
        panel.label(x=findings.scan_label(scans[1]))
        if inches(findings.scan_label(scans[0])) > 1.6 * height:  # Its axis may cut it short.
            sheet.footnote = f"Rows: {findings.scan_label(scans[0])}."
        tall = height * len(found) + 0.58 * (len(found) - 1)
        bar = sheet.figure.colorbar(mesh, cax=sheet.add_axes((left + width + 0.1, 0, 0.16, tall)))
        bar.set_label(typeset(findings.heading(metric, at), tall, 10.5), size=10.5)
        yield f"grid-{grid}", sheet
