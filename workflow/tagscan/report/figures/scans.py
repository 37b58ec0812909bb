"""The metrics over a scan, and over a grid of two."""

import numpy as np

from tagscan.evaluate.records import Measure
from tagscan.report.figures.style import (
    Figures,
    colour,
    error_bars,
    intervals,
    note_errors,
    panels,
    with_ratio_panels,
)
from tagscan.report.findings import Findings
from tagscan.report.markup import mathtext, scan_value
from tagscan.report.tables import lines_of
from tagscan.study.points import points_of, scan_values


def scan_plots(findings: Findings) -> Figures:
    """One column a tagger."""
    study, at = findings.study, findings.headline
    for scan in study.scans:
        values, lines = scan_values(study, scan), lines_of(findings, points_of(study, scan))
        x = np.array([sum(value.numbers or [np.nan]) for value in values], float)
        if np.isnan(x).any() or (np.diff(x) <= 0).any():
            x = np.arange(len(values), dtype=float)
        taggers = list(dict.fromkeys(line[0].tagger for line in lines.values()))
        for metric in findings.metrics:
            figure, axes = with_ratio_panels(len(taggers), width=max(4.8, 6.4 / len(taggers)))
            for line in lines.values():
                tagger, training = line[0].tagger, line[0].training
                top, bottom = axes[:, taggers.index(tagger)]
                trainings, frozen = study.trainings_of(tagger), any(s.frozen for s in line)
                number = trainings.index(training)
                shifted = x + (np.ptp(x) or 1) * 0.006 * (
                    2 * number + frozen - len(trainings) + 0.5
                )
                style = {"color": colour(number), "linestyle": "--" if frozen else "-"}
                style["mfc"] = "white" if frozen else style["color"]
                measures = [Measure(series, metric, at) for series in line]
                found = findings.factor * intervals(
                    [findings.estimate(measure) for measure in measures]
                )
                error_bars(top, shifted, found, label=training + ", frozen" * frozen, **style)
                ratios = intervals([findings.ratio(m, m.series.at_nominal) for m in measures])
                error_bars(bottom, shifted, ratios, **style)
            for (top, bottom), tagger in zip(axes.T, taggers, strict=True):
                top.set(title=mathtext(findings.tagger_label(tagger)))
                top.set_ylabel(findings.heading(metric, at))
                top.set_ylim(top=top.get_ylim()[1] + 0.3 * np.ptp(top.get_ylim()))
                top.legend(ncols=2, fontsize=7.5)
                own = (s for line in lines.values() for s in line if s.tagger == tagger)
                note_errors(bottom, findings, ((series, series.at_nominal) for series in own))
                bottom.axhline(1, color="grey", linewidth=0.8)
                bottom.set_xticks(x, [scan_value(value).replace(" + ", "\n+") for value in values])
                bottom.set(xlabel=mathtext(findings.scan_label(scan)), ylabel="Ratio to nominal")
            suffix = (
                "" if metric == findings.main_metric else f"-{metric.removesuffix('_rejection')}"
            )
            yield f"scan-{scan}{suffix}", figure


def heat_maps(findings: Findings) -> Figures:
    """One panel for each tagger's first training, retrained and frozen."""
    study, at = findings.study, findings.headline
    for grid, scans in study.grids.items():
        rows, columns = (
            [scan_value(value) for value in scan_values(study, scan)] for scan in scans
        )
        lines = {
            label: line
            for label, line in lines_of(findings, points_of(study, *scans)).items()
            if line[0].at_nominal == findings.main(line[0].tagger)
        }
        figure, axes = panels(1, len(lines), (1.8 + 1.15 * len(columns), 1.3 + 0.6 * len(rows)))
        for panel, (label, line) in zip(axes[0], lines.items(), strict=True):
            found = [
                findings.estimate(Measure(series, findings.main_metric, at)) for series in line
            ]
            values = np.reshape(
                [findings.factor * f.value if f else np.nan for f in found], (len(rows), -1)
            )
            image = panel.imshow(values, origin="lower", aspect="auto", cmap="viridis")
            for (row, column), f in zip(np.ndindex(values.shape), found, strict=True):
                if f:
                    ink = "black" if image.norm(values[row, column]) > 0.6 else "white"
                    text = str(findings.quantity(f))
                    panel.text(column, row, text, ha="center", va="center", color=ink, size=8)
            panel.set_yticks(range(len(rows)), rows)
            panel.set_xticks(range(len(columns)), columns)
            ylabel, xlabel = (mathtext(findings.scan_label(scan)) for scan in scans)
            panel.set(title=mathtext(label), xlabel=xlabel, ylabel=ylabel)
            figure.colorbar(image, label=findings.heading(findings.main_metric, at))
        yield f"grid-{grid}", figure
