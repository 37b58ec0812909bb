"""For each signal among a study's pairs, a ranking of the scans by what they do to it."""

from collections.abc import Sequence

import numpy as np

from tagscan.arrays import Array
from tagscan.report.figures.panel import Panel
from tagscan.report.figures.sheet import Figures, Sheet
from tagscan.report.figures.style import GREY, SMALL, colour, inches, typeset
from tagscan.report.findings import Findings
from tagscan.report.markup import listing
from tagscan.report.pairs import headline_of, step_label, value_of
from tagscan.report.priorities import Effect, priorities

_WIDTH, _LONGEST_LABEL = 2.1, 3.0  # in inches


def priority_figure(findings: Findings) -> Figures:
    """One panel a signal, each with its own scale."""
    if not (ranked := priorities(findings)):
        return
    every = [effect for effects in ranked.values() for effect in effects]
    labels = [_label(findings, effect) for effect in every]
    left, right = 0.2 + max(map(inches, labels)), 0.25 + max(inches(str(e.change)) for e in every)
    line = 0.2 + 0.13 * any("\n" in label for label in labels)
    heights = [line * len(effects) + 0.1 for effects in ranked.values()]
    sheet = Sheet(heights, width=_WIDTH, left=left, right=right, stacked=False)
    for number, (name, effects) in enumerate(ranked.items()):
        panel, pair = sheet.panels[number, 0], findings.study.evaluation.pairs[name]
        metric = headline_of(name, pair)
        changes = np.array([(e.change.value, e.change.low, e.change.high) for e in effects])
        words = [_label(findings, effect) for effect in effects]
        quantity = f"Relative change in {metric.words} (%)"
        panel.note(pair.title, words, 100 * (changes.T - 1), quantity=quantity)
        panel.variable = "change"
        _bars(panel, effects, 100 * (changes.T - 1), colour(number), right)
        panel.axes.set_yticks(range(len(words)), words, size=SMALL)
        level = value_of(findings, metric, effects[0].series.at_nominal)
        title = typeset(f"{pair.title}: {level}{'%' * (metric.factor > 1)} {metric.words}")
        place = ((0.1 - left) / _WIDTH, 1 + 0.06 / heights[number])
        panel.axes.text(*place, title, transform=panel.axes.transAxes, weight="bold", size=10)
    panel.label(x="Relative change (%)")
    modes = " or ".join(sorted({"frozen" if e.series.frozen else "retrained" for e in every}))
    taggers = dict.fromkeys(findings.label(effect.series.at_nominal) for effect in every)
    sheet.headroom, sheet.footnote = (
        0.25,
        (
            f"{listing(taggers)}, {modes}. Paired 68% errors."
            + " Pale bars are not significant." * any(e.judged and not e.significant for e in every)
            + " Hatched ones leave out the noise of training, and are not judged."
            * any(not e.judged for e in every)
        ),
    )
    yield "priorities", sheet


def _label(findings: Findings, effect: Effect) -> str:
    step = step_label(findings, effect.scan, effect.value)
    return typeset(f"{findings.scan_label(effect.scan)}: {step}", _LONGEST_LABEL)


def _bars(panel: Panel, effects: Sequence[Effect], shown: Array, ink: str, right: float) -> None:
    """`shown` is [value or low or high, effect]. The numbers stand in the `right` margin."""
    axes, rows = panel.axes, range(len(effects))
    axes.use_sticky_edges = False
    beside = {"transform": axes.get_yaxis_transform(), "ha": "right", "va": "center"}
    for row, effect in enumerate(effects):
        filled = {"color": ink, "alpha": 0.9 if effect.significant else 0.25}
        hatched = {"facecolor": "white", "edgecolor": ink, "hatch": "////"}
        axes.barh(row, shown[0, row], 0.7, **filled if effect.judged else hatched)
        text = str(effect.change).replace("-", "−")
        axes.text(1 + (right - 0.1) / _WIDTH, row, text, size=SMALL, **beside)
    axes.hlines(rows, shown[1], shown[2], color="black", linewidth=1.1)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_ylim(len(effects) - 0.3, -0.7)
    axes.tick_params(axis="y", length=0)
    axes.yaxis.minorticks_off()
    axes.locator_params(axis="x", nbins=4)
