"""Rejection or purity against efficiency: by tagger, by training, and over each scan."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.lines import Line2D

from tagscan.evaluate.records import Measure, Series
from tagscan.evaluate.settings import NOMINAL
from tagscan.report.answers import is_drawn, scanned, shifts
from tagscan.report.figures.overlay import Curve, draw_curves
from tagscan.report.figures.panel import Panel
from tagscan.report.figures.series import DASHES, metric_suffix, noise_note, tagger_style
from tagscan.report.figures.sheet import Figures, Sheet
from tagscan.report.figures.style import GREY, colour, intervals, swatch
from tagscan.report.findings import Findings
from tagscan.report.markup import capitalised
from tagscan.report.tables import lines_of
from tagscan.study.points import Point, points_of, scan_values

Lines = Mapping[Series, tuple[str, dict[str, Any]]]
"""Each curve's label and style."""
_MOST_VARIED = 6  # curves beside nominal's


def performance_curves(findings: Findings) -> Figures:
    """The metric against the signal efficiency, by tagger and by training."""
    study, everything = findings.study, findings.series()
    several = [t for t in findings.combined_taggers if len(study.trainings_of(t)) > 1]
    leading = several if study.published and several else findings.combined_taggers
    main: dict[Series, tuple[str, dict[str, Any]]] = {}
    for series in (series for series in everything if series.tagger in leading):
        first = series == findings.main(series.tagger)
        if first or (series.training == "cascade" and study.traits.metric == "rejection"):
            ink = tagger_style(findings, series.tagger)["color"]
            main[series] = findings.label(series), {"color": ink, "linestyle": DASHES[not first]}
    reference = findings.main(study.reference)
    for metric in findings.metrics:
        suffix = metric_suffix(findings, metric)
        yield (
            study.traits.metric + suffix,
            _curves(findings, metric, main, reference, published=True),
        )
        for tagger in several:
            lines = {
                series: (series.training, {"color": colour(i), "linestyle": DASHES[i % 4]})
                for i, series in enumerate(s for s in everything if s.tagger == tagger)
            }
            title, first_training = findings.tagger_label(tagger), findings.main(tagger)
            sheet = _curves(findings, metric, lines, first_training, title, published=True)
            yield f"trainings-{tagger}{suffix}", sheet
    if len(findings.combined_taggers) < len(study.taggers):
        lines = {
            findings.main(tagger): (
                findings.tagger_label(tagger),
                {"color": tagger_style(findings, tagger)["color"]}
                | {"linestyle": DASHES[tagger not in findings.combined_taggers]},
            )
            for tagger in study.taggers
        }
        yield "variables", _curves(findings, findings.main_metric, lines, reference)


def varied_curves(findings: Findings) -> Figures:
    """For each scan, the curves of the first tagger that it moves; retrained, if that is."""
    study, metric, taggers = findings.study, findings.main_metric, scanned(findings)
    moved = {(s.scan, t) for t in taggers for s in shifts(findings, t) if s.main.significant}
    for scan in (scan for scan in study.scans if is_drawn(findings, scan)):
        points, values = points_of(study, scan), scan_values(study, scan)
        at = points.index(Point())
        lines = [
            line
            for line in lines_of(findings, points).values()
            if line[at] == findings.main(line[0].tagger) and len(line) > 1
            if len(findings.curve(line[at - 1], metric)) > len(findings.working_points)
        ]
        if not lines:
            continue
        order = sorted(taggers, key=lambda tagger: (scan, tagger) not in moved)
        line = min(lines, key=lambda line: order.index(line[0].tagger))
        others = [place for place in range(len(points)) if place != at]
        chosen = np.linspace(0, len(others) - 1, min(len(others), _MOST_VARIED)).round().astype(int)
        styles: dict[Series, tuple[str, dict[str, Any]]] = {}
        for place in sorted([at, *(others[i] for i in chosen)]):
            shades, span = ("Blues", at) if place < at else ("Oranges", len(points) - 1 - at)
            ink: Any = colormaps[shades](0.3 + 0.55 * abs(place - at) / (span or 1))
            label = findings.value_label(scan, values[place])
            label += " (nominal)" * (place == at and label != NOMINAL)
            ink = ink if all(value.numbers for value in values) else colour(len(styles))
            styles[line[place]] = label, {"color": "black" if place == at else ink}
        sheet = _curves(findings, metric, styles, line[at], findings.scan_label(scan))
        how = ", retrained" * (findings.can_retrain(line[at - 1]) and not line[at - 1].frozen)
        sheet.panel.label(title=findings.label(line[at - 1]) + how)
        sheet.panels[1, 0].label(y="Ratio to nominal")
        yield f"varied-{scan}", sheet


def _curves(
    findings: Findings,
    metric: str,
    lines: Lines,
    reference: Series,
    title: str = "",
    published: bool = False,
) -> Sheet:
    """A curve alone gets no panel of ratios."""
    reference = reference if reference in lines else next(iter(lines))
    sheet, curves = Sheet((2.75, 1.15) if len(lines) > 1 else (3.3,)), []
    shared = min(([m.at for m in findings.curve(s, metric)] for s in lines), key=len)
    for series, (label, style) in lines.items():
        measures = [Measure(series, metric, at) for at in shared]
        values = findings.factor * intervals([*map(findings.estimate, measures)])
        ratios = None
        if series != reference:
            ratios = intervals([findings.ratio(measure, reference) for measure in measures])
        curves.append(Curve(label, shared, values, ratios, style))
    top, bottom = sheet.panel, sheet.panels[-1, 0]
    marked = _published(findings, top, metric, lines) if published else {}
    entries = draw_curves(curves, top, bottom if len(lines) > 1 else None, findings.factor == 1)
    top.label(y=findings.heading(metric))
    bottom.label(x=capitalised(findings.efficiency))
    entries |= marked
    # Inside the frame a marker would pass for a measurement, and a share has no room above 100%.
    if marked or len(entries) > 7 or (findings.factor > 1 and top.axes.get_ylim()[1] > 85):
        sheet.legend(entries, title)
    else:
        top.legend(title, entries)
    sheet.footnote = noise_note(findings, ((series, reference) for series in lines))
    return sheet


_PUBLISHED: dict[str, Any] = {"marker": "s", "mfc": "white", "markersize": 4.5, "linestyle": "none"}


def _published(findings: Findings, panel: Panel, metric: str, lines: Lines) -> dict[str, Line2D]:
    """Draw the published values of these curves, and return their entries for the legend."""
    found: dict[str, Line2D] = {}
    for number, (series, (label, style)) in enumerate(lines.items()):
        if known := [p for p in map(findings.published, findings.curve(series, metric)) if p]:
            at, value, error = np.array([(p.at, p.value, p.error) for p in known]).T
            rows = findings.factor * np.array([value, value - error, value + error])
            places = at + 0.005 * (number - (len(lines) - 1) / 2)
            shape = {"marker": "s" if style["linestyle"] == "-" else "D"}
            panel.points(
                at, rows, f"{label}, published", places, **_PUBLISHED | shape, color=style["color"]
            )
            found[f"published, {series.training}"] = swatch(**_PUBLISHED | shape, color=GREY)
    return found
