"""Where a tagger does well, why the background gets past it, and whether it is calibrated."""

from collections.abc import Sequence

import numpy as np
from matplotlib.lines import Line2D

from tagscan.arrays import Array
from tagscan.dilution import R_EDGES
from tagscan.evaluate.records import Measure, Series
from tagscan.report.answers import scanned, shifts
from tagscan.report.figures.panel import Panel
from tagscan.report.figures.series import tagger_style
from tagscan.report.figures.sheet import Figures, Sheet
from tagscan.report.figures.style import GREY, SMALL, colour, inches, intervals, swatch, typeset
from tagscan.report.findings import Findings
from tagscan.report.markup import capitalised, percent

_MOST_BARS = 10  # of scans, in the figure of mistags
_COLUMN = 0.72  # inches, for a number beside them


def _binned(findings: Findings, detail: str) -> dict[Series, int]:
    """The main series that have this detail in several bins, each with its headline's row."""
    row = findings.working_points.index(findings.headline)
    return {
        series: row
        for series in map(findings.main, findings.combined_taggers)
        if findings.has_detail(series, detail)
        and np.isfinite(findings.detail(series, detail)[row, :, 0]).sum() > 1
    }


def _in_bins(
    findings: Findings, panel: Panel, edges: Sequence[float], found: dict[Series, Array]
) -> None:
    """Draw each series' values, lows and highs. A bin with only a low or a high gets an arrow."""
    for number, (series, rows) in enumerate(found.items()):
        x = (
            np.arange(len(edges) - 1)
            + 0.5
            + min(0.12, 0.7 / len(found)) * (number - (len(found) - 1) / 2)
        )
        style = tagger_style(findings, series.tagger)
        rows = np.where(np.isfinite(rows) & (rows > 0), rows, np.nan)
        panel.bins(edges, rows, findings.label(series), x, **style)
        for bound, arrow in ((rows[1], (0, 14)), (rows[2], (0, -14))):
            for limit in zip(x, np.where(np.isnan(rows[0]), bound, np.nan), strict=True):
                if np.isfinite(limit[1]):
                    head = {"arrowstyle": "<-", "color": style["color"], "shrinkA": 0, "shrinkB": 0}
                    panel.axes.plot(*limit, marker="_", color=style["color"])
                    panel.axes.annotate(
                        "", limit, arrow, textcoords="offset points", arrowprops=head
                    )
    step = -(-len(edges) // 10)
    panel.name_ticks(range(0, len(edges), step), [f"{edge:g}" for edge in edges[::step]])
    panel.axes.set_xlim(0, len(edges) - 1)
    panel.axes.margins(y=0.15)
    panel.axes.grid(axis="x", color="#dddddd", linewidth=0.6)
    panel.axes.set_axisbelow(True)


def _key(findings: Findings, lines: Sequence[Series]) -> dict[str, Line2D]:
    return {
        findings.label(s): swatch(linestyle="none", **tagger_style(findings, s.tagger))
        for s in lines
    }


def kinematics(findings: Findings) -> Figures:
    """Rejection and efficiency at one threshold, against pT and against |eta|."""
    study, settings = findings.study, findings.study.evaluation
    backgrounds = list(study.classes.backgrounds)
    bins = {"pt": (settings.pt_bins, "pT (GeV)"), "eta": (settings.eta_bins, "|η|")}
    for axis, (edges, xlabel) in bins.items():
        if not (lines := _binned(findings, f"signal/{axis}")):
            continue
        sheet = Sheet([2.4 if len(backgrounds) == 1 else 1.6] * len(backgrounds) + [1.4])
        for panel, name in zip(sheet.panels[:, 0], (*backgrounds, "signal"), strict=True):
            found = {s: findings.detail(s, f"{name}/{axis}")[row].T for s, row in lines.items()}
            if name == "signal":
                _in_bins(findings, panel, edges, found)
                panel.label(xlabel, capitalised(findings.efficiency))
                continue
            with np.errstate(divide="ignore"):
                _in_bins(findings, panel, edges, {s: 1 / r[[0, 2, 1]] for s, r in found.items()})
            panel.log_scale()
            panel.label(y=capitalised(f"{name}-{study.traits.noun} rejection"))
        sheet.legend(_key(findings, list(lines)))
        sheet.footnote = f"One threshold for all bins, set for{findings.at(findings.headline)[3:]}."
        yield "kinematics" + "-eta" * (axis == "eta"), sheet


def flat_efficiency(findings: Findings) -> Figures:
    """Each background's mistag rate against pT, with the same signal efficiency in every bin."""
    study, backgrounds = findings.study, list(findings.study.classes.backgrounds)
    if not (lines := _binned(findings, f"{backgrounds[0]}/flat")):
        return
    sheet = Sheet([{1: 3.2, 2: 1.95}.get(len(backgrounds), 1.5)] * len(backgrounds))
    for panel, name in zip(sheet.panels[:, 0], backgrounds, strict=True):
        found = {s: 100 * findings.detail(s, f"{name}/flat")[row].T for s, row in lines.items()}
        _in_bins(findings, panel, study.evaluation.pt_bins, found)
        panel.log_scale()
        panel.label(y=capitalised(f"{name}-{study.traits.noun} mistag rate (%)"))
    panel.label(x="pT (GeV)")
    sheet.legend(_key(findings, list(lines)))
    sheet.footnote = f"A threshold in each bin gives{findings.at(findings.headline)[3:]} there."
    yield "flat_efficiency", sheet


def mistags(findings: Findings) -> Figures:
    """Each tagger at nominal, and one of them, frozen, where the scans move it most."""
    causes, mains = findings.study.traits.causes, map(findings.main, findings.combined_taggers)
    bars = {findings.label(series): series for series in mains}
    for tagger in scanned(findings)[:1]:
        frozen = [(shift, shift.frozen) for shift in shifts(findings, tagger) if shift.frozen]
        for shift, found in frozen[:_MOST_BARS]:
            value = findings.value_label(shift.scan, shift.value)
            bars[f"{findings.scan_label(shift.scan)}: {value}"] = found.series
    bars = {
        label: series for label, series in bars.items() if findings.has_detail(series, "causes")
    }
    if not (causes and bars):
        return
    labels = [typeset(label, 2.1) for label in bars]
    left = 0.25 + max(map(inches, labels))
    pitch = 0.12 + 0.14 * max(len(label.splitlines()) for label in labels)
    beside = {"fixed_cut_efficiency": capitalised(findings.efficiency)}
    beside |= {"fixed_cut_purity": "Purity"} if "purity" in findings.metrics else {}
    height, right = max(pitch * len(bars), 1.0), 0.1 + _COLUMN * len(beside)
    sheet = Sheet((height,), width=4.7 - left, left=left, right=right)
    sheet.headroom = 0.3
    panel, start, key = sheet.panel, np.zeros(len(bars)), {}
    at = percent(findings.study.evaluation.headline)
    quantity = capitalised(f"{findings.background} tagged at the {at} threshold (%)")
    rates = 100 * np.array([findings.detail(series, "causes") for series in bars.values()])
    for number, (cause, rate) in enumerate(zip(causes, rates.T, strict=True)):
        key[cause] = panel.axes.barh(range(len(bars)), rate, 0.7, start, color=colour(number))
        panel.note(cause, list(bars), rate, quantity=quantity)
        start = start + rate
    _beside_bars(findings, panel, bars, beside)
    panel.axes.set_yticks(range(len(bars)), labels, size=SMALL)
    panel.axes.tick_params(axis="y", length=0)
    panel.axes.yaxis.minorticks_off()
    panel.axes.set(xlim=(0, 1.05 * start.max() or 1), ylim=(len(bars) - 0.35, -0.65))
    panel.label(x=quantity)
    panel.variable = "tagger or point"
    sheet.legend(key)
    if varied := [series for series in bars.values() if series.frozen]:
        panel.axes.axhline(len(bars) - len(varied) - 0.5, color=GREY, linewidth=0.6)
        sheet.footnote = f"Below the line: {findings.label(varied[0])}."
    yield "mistags", sheet


def _beside_bars(
    findings: Findings, panel: Panel, bars: dict[str, Series], metrics: dict[str, str]
) -> None:
    """Print these metrics in the margin. A change that leaves a lower mistag rate may also lose
    signal, or bring more background to start from."""
    axes, style = panel.axes, {"size": SMALL, "ha": "right"}
    for column, (metric, name) in enumerate(metrics.items(), 1):
        found = [findings.estimate(Measure(s, metric, findings.headline)) for s in bars.values()]
        shares = panel.note(name, list(bars), 100 * intervals(found), quantity=f"{name} (%)")[0]
        edge = 1 + _COLUMN * column / panel.size[0]
        for row in np.flatnonzero(np.isfinite(shares)):
            down = axes.get_yaxis_transform()
            axes.text(edge, row, f"{shares[row]:.1f}%", transform=down, va="center", **style)
        heading = typeset(name, _COLUMN)
        axes.text(edge, 1.005, heading, transform=axes.transAxes, va="bottom", **style)


def calibration(findings: Findings) -> Figures:
    """The measured dilution against the calibrated one, over the share of candidates."""
    sheet, lines = Sheet((2.7, 1.3)), list(map(findings.main, findings.combined_taggers))
    top, bottom = sheet.panels[:, 0]
    top.axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    for series in lines:
        share, r, dilution, error = findings.detail(series, "calibration")
        style, label = tagger_style(findings, series.tagger), findings.label(series)
        top.points(r, [dilution, dilution - error, dilution + error], label, **style)
        bottom.histogram(np.asarray(R_EDGES), 100 * share, label, color=style["color"])
    top.label(y="Measured 1 − 2w")
    top.axes.set(xlim=(0, 1), ylim=(-0.05, 1.05))
    bottom.label("Calibrated dilution r", f"Share of {findings.study.traits.noun}s (%)")
    bottom.axes.set_ylim(bottom=0)
    sheet.legend(_key(findings, lines))
    yield "calibration", sheet
