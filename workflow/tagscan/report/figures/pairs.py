"""Each pair of classes: its curves and what the scans do to it. And the confusion matrix."""

import numpy as np

from tagscan.evaluate.settings import NOMINAL, Pair
from tagscan.report.answers import is_drawn, scanned
from tagscan.report.figures.forest import Row, forest
from tagscan.report.figures.priorities import priority_figure
from tagscan.report.figures.series import tagger_style
from tagscan.report.figures.sheet import Figures, Sheet
from tagscan.report.figures.style import GREY, intervals, swatch
from tagscan.report.findings import Findings
from tagscan.report.markup import capitalised
from tagscan.report.pairs import change, headline_of, pair_series, step_label
from tagscan.report.tables import lines_of
from tagscan.study.points import points_of

_PUBLISHED = {"marker": "s", "mfc": "white", "linestyle": "none"}


def pair_figures(findings: Findings) -> Figures:
    """All of them."""
    yield from priority_figure(findings)
    for name, pair in findings.study.evaluation.pairs.items():
        yield from _curves(findings, name, pair)
        yield from _shifts(findings, name, pair)
    yield from _confusion(findings)


def _curves(findings: Findings, name: str, pair: Pair) -> Figures:
    mains = [*map(findings.main, findings.combined_taggers)]
    curves = {
        s: findings.curve(s, f"{name}_efficiency")
        for s in pair_series(findings, name)
        if s in mains
    }
    if not any(curves.values()):
        return
    panel, key = (sheet := Sheet()).panel, {}
    for series, measures in curves.items():
        label, ink = findings.label(series), tagger_style(findings, series.tagger)["color"]
        rows = intervals([*map(findings.estimate, measures)])
        panel.line([measure.at for measure in measures], rows, label, color=ink)
        key[label] = swatch(color=ink)
        if known := [row for row in map(findings.published, measures) if row]:
            at, value, error = np.array([(row.at, row.value, row.error) for row in known]).T
            rows = np.array([value, value - error, value + error])
            panel.points(at, rows, f"{label}, published", **_PUBLISHED, color=GREY)
            key["published"] = swatch(**_PUBLISHED, color=GREY)
    panel.log_scale("x")
    panel.label(
        f"Mistag rate of {' + '.join(pair.background)}",
        f"{pair.signal} efficiency",
        capitalised(pair.title),
    )
    sheet.legend(key)
    yield f"pair-{name}", sheet


def _shifts(findings: Findings, name: str, pair: Pair) -> Figures:
    """For the leading tagger, the scans by how far they move the pair's headline."""
    study, metric, measured = findings.study, headline_of(name, pair), pair_series(findings, name)
    mains = [main for main in map(findings.main, scanned(findings)) if main in measured]
    groups = []
    for scan in (scan for scan in study.scans if mains and is_drawn(findings, scan)):
        points, rows = points_of(study, scan), []
        lines = [
            line for line in lines_of(findings, points).values() if line[0].at_nominal == mains[0]
        ]
        for place, point in enumerate(points):
            found = {
                "frozen" if line[place].frozen else "retrained": change(
                    findings, metric, line[place]
                )
                for line in lines
                if point.name != NOMINAL
            }
            if numbers := {mode: own for mode, own in found.items() if own}:
                label = step_label(findings, scan, point.values[0][1])
                rows.append(Row(label, numbers, findings.scan_label(scan)))
        groups += [rows] * bool(rows)
    if groups:
        groups.sort(
            key=lambda rows: -max(abs(next(iter(r.numbers.values())).value - 1) for r in rows)
        )
        axis = f"Relative change in {metric.words} (%), {pair.title}, {findings.label(mains[0])}"
        sheet = forest([row for rows in groups for row in rows], axis, unity=0)
        starred = any(own.mark for rows in groups for row in rows for own in row.numbers.values())
        sheet.footnote = "Paired 68% errors." + " * leaves out the noise of training." * starred
        yield f"pair_shifts-{name}", sheet


def _confusion(findings: Findings) -> Figures:
    names = list(findings.study.labels)
    for series in map(findings.main, findings.study.taggers):
        if not findings.has_detail(series, "confusion"):
            continue
        shares, side = 100 * findings.detail(series, "confusion"), max(0.6 * len(names), 2.8)
        panel = (sheet := Sheet((side,), width=side + 0.6)).panel
        panel.axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=100)
        for (row, column), share in np.ndenumerate(shares):
            style = {"ha": "center", "va": "center", "color": "white" if share > 55 else "black"}
            panel.axes.text(column + 0.5, row + 0.5, f"{share:.1f}", size=10, **style)
        for name, own in zip(names, shares, strict=True):
            panel.note(name, names, own, quantity="Share of the true class (%)")
        panel.axes.set_yticks(np.arange(len(names)) + 0.5, names)
        panel.name_ticks(np.arange(len(names)) + 0.5, names)
        panel.axes.invert_yaxis()
        panel.axes.tick_params(length=0)
        panel.axes.minorticks_off()
        panel.label(
            "Likeliest class", "True class", f"{findings.label(series)}: per cent of each row"
        )
        yield f"confusion-{series.tagger}", sheet
