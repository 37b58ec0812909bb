"""Rejection or purity against efficiency, and against the cascade cut."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from tagscan.evaluate.records import Measure, Series
from tagscan.evaluate.settings import CURVES
from tagscan.report.figures.style import (
    Figures,
    colour,
    intervals,
    log_scale,
    note_errors,
    panels,
    with_ratio_panels,
)
from tagscan.report.findings import Findings
from tagscan.report.markup import mathtext
from tagscan.train.model import Model


def performance_curves(findings: Findings) -> Figures:
    """The metric against the signal efficiency, by tagger and by training."""
    study, everything = findings.study, findings.series()
    jets = study.traits.metric == "rejection"
    several = [t for t in findings.combined_taggers if len(study.trainings_of(t)) > 1]
    leading = several if study.published and several else findings.combined_taggers
    main = [
        series
        for series in everything
        if series.tagger in leading
        and (series == findings.main(series.tagger) or (series.training == "cascade" and jets))
    ]
    yield study.traits.metric, _curves(findings, main)
    for tagger in several:
        yield (
            f"trainings-{tagger}",
            _curves(findings, [s for s in everything if s.tagger == tagger]),
        )
    if any(tagger.kind == "variable" for tagger in study.taggers.values()):
        yield (
            "variables",
            _curves(findings, list(map(findings.main, study.taggers)), wide_ratio=True),
        )


def _curves(findings: Findings, lines: Sequence[Series], wide_ratio: bool = False) -> Figure:
    figure, axes = with_ratio_panels(len(findings.metrics))
    curve, factor = CURVES[findings.study.traits.metric], findings.factor
    for (top, bottom), metric in zip(axes.T, findings.metrics, strict=True):
        for number, series in enumerate(lines):
            measures = [Measure(series, metric, at) for at in curve.tolist()]
            value, low, high = factor * intervals(
                [findings.estimate(measure) for measure in measures]
            )
            style = {"color": colour(number)}
            top.plot(curve, value, label=mathtext(findings.label(series)), **style)
            top.fill_between(curve, low, high, alpha=0.18, linewidth=0, **style)
            known = [p for m in measures if (p := findings.published(m)) and not wide_ratio]
            if known:
                at, value, error = np.array([(p.at, p.value, p.error) for p in known]).T
                shift = 0.004 * (number - (len(lines) - 1) / 2)
                top.errorbar(
                    at + shift,
                    factor * value,
                    factor * error,
                    fmt="s",
                    mfc="white",
                    ms=4,
                    lw=1,
                    **style,
                )
            value, low, high = intervals([findings.ratio(m, lines[0]) for m in measures])
            bottom.plot(curve, value, **style)
            bottom.fill_between(curve, low, high, alpha=0.18, linewidth=0, **style)
        if top.containers:
            top.plot([], [], "s", mfc="white", ms=4, color="grey", label="published")
        if factor == 1:
            log_scale(top)
        top.set(ylabel=findings.heading(metric), xlim=(curve[0], curve[-1]))
        top.legend(loc="upper right" if factor == 1 else "best", ncols=1 + (len(lines) > 7))
        bottom.set(xlabel=findings.efficiency, ylabel="Ratio to first")
        note_errors(bottom, findings, ((series, lines[0]) for series in lines))
        if wide_ratio or bottom.dataLim.ymax > 8:
            log_scale(bottom)
        for panel in (top, bottom):
            panel.grid(alpha=0.25)
    return figure


def cascade_cuts(findings: Findings, models: dict[str, list[Model]]) -> Figures:
    """For the taggers that tried several. `models` are each tagger's training and replicas."""
    for tagger, runs in models.items():
        params = runs[0].params
        if not params.cascade or len(params.cascade.cuts) == 1:
            continue
        points = params.working_points if findings.has_thresholds else (None,)
        figure, axes = panels(1, len(points), (max(3.1, 5 / len(points)), 3.4))
        by_keep = params.cascade.keep is not None
        for i, (panel, at) in enumerate(zip(axes[0], points, strict=True)):
            for number, training in enumerate(("cascade", "single", "pooled")):
                trials = [t for run in runs for t in run.cut_trials if t["training"] == training]
                cuts = sorted(params.cascade.cuts)
                values = [
                    [findings.factor * t["merit"][i] for t in trials if t.get("asked", cut) == cut]
                    for cut in cuts
                ]
                if not trials:
                    continue
                mean, spread = np.array(
                    [
                        (np.mean(v), np.std(v, ddof=len(v) > 1)) if v else (np.nan,) * 2
                        for v in values
                    ]
                ).T
                panel.plot(
                    cuts,
                    mean,
                    "o-" if training == "cascade" else "--",
                    ms=3,
                    color=colour(number),
                    label=training,
                )
                panel.fill_between(
                    cuts,
                    mean - spread,
                    mean + spread,
                    color=colour(number),
                    alpha=0.18,
                    linewidth=0,
                )
            chosen = next(t for t in runs[0].cut_trials if t.get("cut") == runs[0].cut)
            panel.plot(
                chosen["asked"], findings.factor * chosen["merit"][i], "*", color="black", ms=8
            )
            xlabel = "Share of signal that the cut keeps" if by_keep else "Cut on stage 1"
            panel.set(title=findings.at(at).removeprefix(" at "), xlabel=xlabel)
        axes[0, 0].set_ylabel(f"{findings.heading(findings.main_metric)}, validation")
        axes[0, -1].legend(title=mathtext(findings.tagger_label(tagger)))
        yield f"cascade_cut-{tagger}", figure
