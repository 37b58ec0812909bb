"""Distributions of the taggers' inputs and outputs in the nominal test sample."""

from typing import Any

import numpy as np

from tagscan import roc
from tagscan.arrays import Array, Awkward, Table, owners, take
from tagscan.data.lists import flat, lengths, plain_columns
from tagscan.report.figures.style import Figures, class_styles, log_scale, panels
from tagscan.report.findings import Findings
from tagscan.report.markup import mathtext
from tagscan.train.model import SHARES, Model

_BINS = 60


def _histograms(
    findings: Findings,
    panel: Any,
    values: Array,
    jets: Table,
    xlabel: str,
    shown: Array | None = None,
    tail: float = 0.01,
) -> None:
    """One for each flavour, each of unit sum; the outer bins leave out what lies beyond."""
    kept = np.ones(len(values), bool) if shown is None else shown
    styles = class_styles(findings.study)
    flavours = {label: jets["label"] == label for label in styles}
    spans = [
        np.quantile(values[m & kept], [tail, 1 - tail])
        for m in flavours.values()
        if (m & kept).any()
    ]
    low, high = (np.min(spans), np.max(spans)) if spans else (0, 1)
    edges = np.linspace(low, high if high > low else low + 1, _BINS + 1)
    if high - low < _BINS and np.array_equal(values, np.round(values)):
        edges = np.arange(np.floor(low), high + 2) - 0.5
    for label, members in flavours.items():
        if (chosen := members & kept).any():
            name, colour, line = styles[label]
            weight = jets["weight"][chosen]
            if shown is not None:
                name += f" ({weight.sum() / jets['weight'][members].sum():.1%})"
            counts = np.histogram(values[chosen], edges, weights=weight)[0] / weight.sum()
            panel.stairs(counts, edges, color=colour, linestyle=line, linewidth=1.3, label=name)
    panel.set(xlabel=xlabel, ylabel="Share in each bin", xlim=(edges[0], edges[-1]))
    log_scale(panel)


def inputs(findings: Findings, sample: Awkward) -> Figures:
    """The channel's own plots, and then all other features that a tagger uses."""
    jets, traits = plain_columns(sample), findings.study.traits
    for name, plot in traits.plots.items():
        table = jets
        if plot.of:
            items = sample[plot.of]
            table = take({n: jets[n] for n in ("label", "weight")}, owners(lengths(items)))
            table |= {column: flat(items[column]) for column in plot.axes}
        if labels := {column: text for column, text in plot.axes.items() if column in table}:
            figure, axes = panels(1, len(labels), ({1: 6.0, 2: 4.6}.get(len(labels), 3.7), 3.5))
            kept = table[plot.where] != 0 if plot.where else None
            for panel, (column, xlabel) in zip(axes[0], labels.items(), strict=True):
                _histograms(findings, panel, table[column], table, xlabel, kept, plot.tail)
                panel.legend()
            yield name, figure
    left = findings.study.inputs.difference(*(plot.axes for plot in traits.plots.values()))
    shown = [feature for feature in traits.features if feature in left]
    if shown:
        rows = -(-len(shown) // 4)
        figure, axes = panels(rows, 4, (2.9, 2.1 * rows))
        # Even panels need no layout solver, which would take most of the time.
        figure.set_layout_engine(None)
        margins = {"left": 0.07, "right": 0.99, "bottom": 0.25 / rows, "top": 1 - 0.05 / rows}
        figure.subplots_adjust(wspace=0.3, hspace=0.4, **margins)
        for panel, feature in zip(axes.flat, shown, strict=False):
            _histograms(findings, panel, jets[feature], jets, feature, tail=0.003)
            panel.yaxis.label.set_visible(panel in axes[:, 0])
        for panel in axes.flat[len(shown) :]:
            panel.remove()
        axes[0, 0].legend()
        yield "features", figure


def outputs(findings: Findings, model: Model, scores: Table) -> Figures:
    """A tagger's scores in the test sample, and beside those of its training."""
    tagger = model.params.name
    title, unit = mathtext(findings.tagger_label(tagger)), model.params.tagger.score_name
    unit = "qr" if model.calibrations else unit
    steps: list[str] = [training for training in ("single", "cascade") if training in scores]
    if steps := ["pooled"] * (model.params.trainings[0] == "pooled") + steps:
        figure, axes = panels(len(steps), 1, (6.0, 0.4 + 2.6 * len(steps)))
        for panel, training in zip(axes[:, 0], steps, strict=True):
            step = {"single": "first step", "cascade": "second step"}.get(training, training)
            xlabel = f"{title}, {step if model.cut is not None else training} ({unit})"
            _histograms(findings, panel, scores[training], scores, xlabel, tail=1e-4)
            if training == "single" and model.cut is not None:
                cut = model.calibrated(training, np.array([model.cut]))[0]
                panel.axvline(cut, color="black", linewidth=1, label="cascade cut")
            panel.legend()
        yield f"output-{tagger}", figure

    if not (fits := [fit for fit in model.params.trainings if fit in model.fits]):
        return
    figure, axes = panels(1, len(fits), (max(3.7, 5 / len(fits)), 3.5), sharey=True)
    for panel, fit in zip(axes[0], fits, strict=True):
        for kind, label in (
            ("signal", model.params.signal),
            ("background", model.params.background),
        ):
            name, colour, _ = class_styles(findings.study)[label]
            members = scores["label"] == label
            tested = roc.thresholds(scores[fit][members], scores["weight"][members], SHARES)
            panel.plot(tested, SHARES, color=colour, label=f"{name}, test")
            panel.plot(
                model.profiles[f"{fit}/{kind}"],
                SHARES,
                "--",
                color=colour,
                label=f"{name}, training",
            )
        panel.set(
            title=f"{title} {fit}", xlabel=f"Score ({unit})", yscale="log", ylim=(SHARES[0], 1.3)
        )
    axes[0, 0].set_ylabel("Share above the score")
    axes[0, 0].legend(loc="lower left")
    yield f"overtraining-{tagger}", figure
