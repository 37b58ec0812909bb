"""Where a tagger does well, and why light jets get past it."""

import numpy as np

from tagscan.evaluate.details import CAUSES
from tagscan.report.figures.style import Figures, colour, error_bars, log_scale, panels
from tagscan.report.findings import Findings
from tagscan.report.markup import mathtext, percent
from tagscan.study.points import points_of


def kinematics(findings: Findings) -> Figures:
    settings, backgrounds = findings.study.evaluation, list(findings.study.backgrounds)
    point = findings.working_points.index(findings.headline)
    lines = list(map(findings.main, findings.combined_taggers))
    rows = len(backgrounds) + 1
    figure, axes = panels(rows, 2, (5.0, 2.7 * rows), sharex="col")
    bins = {"pt": (settings.pt_bins, "Jet pT (GeV)"), "eta": (settings.eta_bins, "Jet |η|")}
    for column, (axis, (edges, xlabel)) in zip(axes.T, bins.items(), strict=True):
        for number, series in enumerate(lines):
            x = np.arange(len(edges) - 1) + 0.5 + 0.07 * (number - (len(lines) - 1) / 2)
            style = {"color": colour(number), "linestyle": "none"}
            label = mathtext(findings.label(series))
            error_bars(
                column[-1],
                x,
                findings.detail(series, f"signal/{axis}")[point].T,
                label=label,
                **style,
            )
            for panel, name in zip(column, backgrounds, strict=False):
                value, low, high = findings.detail(series, f"{name}/{axis}")[point].T
                some = np.where(value > 0, 1, np.nan)
                with np.errstate(divide="ignore"):
                    error_bars(panel, x, some / np.array([value, high, low]), **style)
                panel.plot(x[value == 0], 1 / high[value == 0], marker="$↑$", markersize=9, **style)
        for panel, name in zip(column, backgrounds, strict=False):
            log_scale(panel)
            panel.set_ylabel(f"{name.capitalize()}-jet rejection")
        column[-1].set_xticks(range(len(edges)), [f"{edge:g}" for edge in edges])
        column[-1].set(xlabel=xlabel, ylabel="b efficiency", xlim=(0, len(edges) - 1))
    axes[-1, 0].legend()
    yield "kinematics", figure


def mistags(findings: Findings) -> Figures:
    """Each tagger at nominal, and the reference tagger, frozen, at the ends of each scan."""
    bars = {findings.label(s): s for s in map(findings.main, findings.combined_taggers)}
    reference = findings.main(findings.study.reference)
    for scan in findings.study.scans:
        points = points_of(findings.study, scan)
        for point in (points[0], points[-1]):
            series = reference._replace(point=point.name)
            if series.frozen and series in findings.series(point.name):
                bars[f"{findings.label(series)}: {point.name}"] = series
    rates = 100 * np.array([findings.detail(series, "causes") for series in bars.values()])
    figure, axes = panels(1, 1, (8.0, 1.5 + 0.3 * len(bars)))
    panel, left = axes[0, 0], np.zeros(len(bars))
    for number, (cause, rate) in enumerate(zip(CAUSES, rates.T, strict=True)):
        panel.barh(range(len(bars)), rate, left=left, color=colour(number), label=cause)
        left = left + rate
    panel.set_yticks(range(len(bars)), list(map(mathtext, bars)))
    panel.invert_yaxis()
    panel.set_xlabel(f"Light jets tagged at the {percent(findings.headline)} threshold (%)")
    panel.set_xlim(0, 1.05 * left.max() or 1)
    figure.legend(loc="outside upper center", ncols=len(CAUSES))
    yield "mistags", figure
