"""Where a tagger does well, why the background gets past it, and whether it is calibrated."""

import numpy as np

from tagscan.dilution import R_EDGES
from tagscan.report.figures.style import Figures, colour, error_bars, log_scale, panels
from tagscan.report.findings import Findings
from tagscan.report.markup import mathtext, percent
from tagscan.study.points import points_of


def kinematics(findings: Findings) -> Figures:
    """Rejection and efficiency against pT and |eta|."""
    settings, backgrounds = findings.study.evaluation, list(findings.study.classes.backgrounds)
    point = findings.working_points.index(findings.headline)
    lines = list(map(findings.main, findings.combined_taggers))
    rows = len(backgrounds) + 1
    figure, axes = panels(rows, 2, (5.0, 2.7 * rows), sharex="col")
    bins = {"pt": (settings.pt_bins, "pT (GeV)"), "eta": (settings.eta_bins, "|η|")}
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
            panel.set_ylabel(f"Rejection of {name} {findings.study.traits.noun}s")
        column[-1].set_xticks(range(len(edges)), [f"{edge:g}" for edge in edges])
        column[-1].set(xlabel=xlabel, ylabel=findings.efficiency, xlim=(0, len(edges) - 1))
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
    causes = findings.study.traits.causes
    panel, left = axes[0, 0], np.zeros(len(bars))
    for number, (cause, rate) in enumerate(zip(causes, rates.T, strict=True)):
        panel.barh(range(len(bars)), rate, left=left, color=colour(number), label=cause)
        left = left + rate
    panel.set_yticks(range(len(bars)), list(map(mathtext, bars)))
    panel.invert_yaxis()
    at = percent(findings.study.evaluation.headline)
    panel.set_xlabel(f"{findings.background.capitalize()} tagged at the {at} threshold (%)")
    panel.set_xlim(0, 1.05 * left.max() or 1)
    figure.legend(loc="outside upper center", ncols=len(causes))
    yield "mistags", figure


def calibration(findings: Findings) -> Figures:
    """The measured dilution against the calibrated one."""
    figure, axes = panels(1, 2, (4.8, 4.2))
    left, right = axes[0]
    left.plot([0, 1], [0, 1], color="grey", linewidth=0.8)
    for number, series in enumerate(map(findings.main, findings.combined_taggers)):
        share, r, dilution, error = findings.detail(series, "calibration")
        style = {"color": colour(number), "label": mathtext(findings.label(series))}
        rows = np.array([dilution, dilution - error, dilution + error])
        error_bars(left, r, rows, linestyle="none", **style)
        right.stairs(100 * share, R_EDGES, linewidth=1.4, **style)
    left.set(xlabel="Mean r", ylabel="Measured 1 − 2w", xlim=(0, 1), ylim=(0, 1))
    right.set(xlabel="r", ylabel="Share of mesons (%)", xlim=(0, 1))
    left.legend()
    yield "calibration", figure
