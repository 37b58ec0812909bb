"""Distributions of the taggers' inputs and outputs in the nominal test sample."""

import numpy as np

from tagscan import roc
from tagscan.arrays import Array, Awkward, Table, owners, take
from tagscan.data.lists import flat, lengths, plain_columns
from tagscan.report.figures.panel import Panel
from tagscan.report.figures.series import class_styles
from tagscan.report.figures.sheet import Figures, Sheet
from tagscan.report.figures.style import GREY, swatch, typeset
from tagscan.report.findings import Findings
from tagscan.train.model import SHARES, Model

_BINS = 60


def _histograms(
    findings: Findings,
    panel: Panel,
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
            panel.histogram(edges, counts, name, color=colour, linestyle=line, linewidth=1.3)
    panel.axes.set(xlabel=xlabel, ylabel="Share in each bin", xlim=(edges[0], edges[-1]))
    panel.log_scale()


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
            sheet = Sheet([{1: 3.2, 2: 1.9}.get(len(labels), 1.45)] * len(labels), stacked=False)
            kept = table[plot.where] != 0 if plot.where else None
            for panel, (column, xlabel) in zip(sheet.panels[:, 0], labels.items(), strict=True):
                _histograms(findings, panel, table[column], table, xlabel, kept, plot.tail)
            sheet.panel.legend()
            yield name, sheet
    left = findings.study.inputs.difference(*(plot.axes for plot in traits.plots.values()))
    shown = [feature for feature in traits.features if feature in left]
    if shown:
        columns = min(len(shown), 4 if len(shown) > 6 else 2)
        sheet = Sheet([1.35] * -(-len(shown) // columns), columns, 1.95, 0.7, stacked=False)
        for panel, feature in zip(sheet.panels.flat, shown, strict=False):
            _histograms(findings, panel, jets[feature], jets, typeset(feature), tail=0.003)
            panel.axes.xaxis.label.set_size(10)
            panel.axes.yaxis.label.set(size=10, visible=any(panel is p for p in sheet.panels[:, 0]))
            panel.axes.minorticks_off()  # So many would take most of the time.
            panel.axes.locator_params("x", nbins=4)
        for panel in sheet.panels.flat[len(shown) :]:
            panel.axes.set_visible(False)
        styles = class_styles(findings.study).values()
        sheet.legend({name: swatch(color=ink, ls=line) for name, ink, line in styles})
        yield "features", sheet


def outputs(findings: Findings, model: Model, scores: Table) -> Figures:
    """A tagger's scores in the test sample."""
    title = findings.tagger_label(model.params.name)
    steps: list[str] = [training for training in ("single", "cascade") if training in scores]
    if steps := ["pooled"] * (model.params.trainings[0] == "pooled") + steps:
        sheet = Sheet([{1: 3.2, 2: 1.9}.get(len(steps), 1.45)] * len(steps), stacked=False)
        for panel, training in zip(sheet.panels[:, 0], steps, strict=True):
            step = {"single": "first step", "cascade": "second step"}.get(training, training)
            xlabel = f"Score, {step if model.cut is not None else training} ({_unit(model)})"
            _histograms(findings, panel, scores[training], scores, typeset(xlabel), tail=1e-4)
        styles = class_styles(findings.study).values()
        key = {name: swatch(color=ink, ls=line) for name, ink, line in styles}
        if "single" in steps and model.cut is not None:
            cut = model.calibrated("single", np.array([model.cut]))[0]
            axes = sheet.panels[steps.index("single"), 0].axes
            key["cascade cut"] = axes.axvline(cut, color="black", linewidth=1)
        sheet.panel.label(title=title)
        sheet.legend(key)
        yield f"output-{model.params.name}", sheet


def overtraining(findings: Findings, model: Model, scores: Table) -> Figures:
    """A tagger's scores in the test sample, beside those of its training."""
    if not (fits := [fit for fit in model.params.trainings if fit in model.fits]):
        return
    sheet, key = Sheet([max(3.2 / len(fits), 1.45)] * len(fits)), {}
    classes = {"signal": model.params.signal, "background": model.params.background}
    for panel, fit in zip(sheet.panels[:, 0], fits, strict=True):
        for kind, label in classes.items():
            name, ink, _ = class_styles(findings.study)[label]
            members = scores["label"] == label
            tested = roc.thresholds(scores[fit][members], scores["weight"][members], SHARES)
            panel.line(tested, SHARES, f"{name}, test", color=ink)
            taught = model.profiles[f"{fit}/{kind}"]
            panel.line(taught, SHARES, f"{name}, training", color=ink, linestyle="--")
            key[name] = swatch(color=ink)
        panel.log_scale()
        panel.axes.set_ylim(SHARES[0], 1.6)
        panel.label(y="Share above the score")
        if len(fits) > 1:
            panel.label(y="Share above")
            panel.axes.text(0.04, 0.1, fit, transform=panel.axes.transAxes)
            panel.subject = fit
    sheet.panel.label(title=findings.tagger_label(model.params.name))
    panel.label(x=f"Score ({_unit(model)})")
    samples = {"test": "-", "training": "--"}
    sheet.legend(key | {name: swatch(color=GREY, ls=line) for name, line in samples.items()})
    yield f"overtraining-{model.params.name}", sheet


def _unit(model: Model) -> str:
    return "qr" if model.calibrations else model.params.tagger.score_name
