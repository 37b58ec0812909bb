"""What happened in training: the choice of a cascade's cut, rankings, and learning curves."""

import numpy as np
from matplotlib.lines import Line2D

from tagscan.report.figures.panel import Panel
from tagscan.report.figures.sheet import Figures, Sheet
from tagscan.report.figures.style import GREY, SMALL, colour, inches, swatch, typeset
from tagscan.report.findings import Findings
from tagscan.train.model import Model

_TRAININGS = {"cascade": "-", "single": "--", "pooled": "-."}
_CHOSEN = {"color": GREY, "linestyle": ":", "linewidth": 1.2}


def cascade_cuts(findings: Findings, models: dict[str, list[Model]]) -> Figures:
    """For the taggers that tried several. `models` are each tagger's training and replicas."""
    for tagger, runs in models.items():
        params = runs[0].params
        if not params.cascade or len(params.cascade.cuts) == 1:
            continue
        points = params.working_points if findings.has_thresholds else (None,)
        sheet, key = Sheet([max(3 / len(points), 1.15)] * len(points)), {}
        chosen = next(t["asked"] for t in runs[0].cut_trials if t.get("cut") == runs[0].cut)
        for place, (panel, at) in enumerate(zip(sheet.panels[:, 0], points, strict=True)):
            key = _trials(findings, panel, runs, place)
            key["chosen cut"] = panel.axes.axvline(chosen, **_CHOSEN)
            panel.label(y=findings.heading(findings.main_metric, at))
        sheet.panel.label(title=f"{findings.tagger_label(tagger)}, on the validation sample")
        by_keep = params.cascade.keep is not None
        panel.label(x="Share of the signal that the cut keeps" if by_keep else "Cut on stage 1")
        sheet.legend(key)
        yield f"cascade_cut-{tagger}", sheet


def _trials(findings: Findings, panel: Panel, runs: list[Model], place: int) -> dict[str, Line2D]:
    """Draw the mean and the spread over replicas at one working point, and return their key."""
    assert runs[0].params.cascade is not None
    cuts, key = sorted(runs[0].params.cascade.cuts), {}
    for number, (training, dashes) in enumerate(_TRAININGS.items()):
        if trials := [t for run in runs for t in run.cut_trials if t["training"] == training]:
            merits = (
                [findings.factor * t["merit"][place] for t in trials if t.get("asked", cut) == cut]
                for cut in cuts
            )
            mean, spread = np.array(
                [(np.mean(v), np.std(v, ddof=len(v) > 1)) if v else (np.nan,) * 2 for v in merits]
            ).T
            ink = colour(number)
            panel.line(cuts, [mean, mean - spread, mean + spread], training, color=ink, ls=dashes)
            key[training] = swatch(color=ink, linestyle=dashes)
    return key


def rankings(findings: Findings, models: dict[str, list[Model]]) -> Figures:
    """One figure for each different ranking. `models` are each tagger's training and replicas."""
    distinct = {
        (*runs[0].ranking, runs[0].params.tagger.select): runs for runs in reversed(models.values())
    }
    quantity = "Share of the first layer's weights (%)"
    for main, *replicas in (runs for runs in distinct.values() if runs[0].ranking):
        names, kept = list(main.ranking), main.params.tagger.features
        labels = [typeset(name, 2.4) for name in names]
        left = 0.25 + max(map(inches, labels))
        sheet = Sheet((0.4 + 0.17 * len(names),), width=5.3 - left, left=left)
        panel, rows = sheet.panel, np.arange(len(names))
        colours = [colour(0) if name in kept else "lightgrey" for name in names]
        shares = 100 * np.array(list(main.ranking.values()))
        panel.axes.barh(rows, shares, color=colours)
        panel.note(findings.tagger_label(main.params.name), names, shares, quantity=quantity)
        for number, replica in enumerate(replicas, 1):
            shares = 100 * np.array([replica.ranking[name] for name in names])
            panel.axes.plot(shares, rows, "k.", markersize=3)
            panel.note(f"replica {number}", names, shares, quantity=quantity)
        panel.axes.set_yticks(rows, labels, size=SMALL)
        panel.axes.tick_params(axis="y", length=0)
        panel.axes.yaxis.minorticks_off()
        panel.axes.set_ylim(len(names) - 0.3, -0.7)
        panel.label(x=quantity)
        panel.variable = "feature"
        yield f"ranking-{main.params.name}", sheet


def learning_curves(findings: Findings, model: Model) -> Figures:
    """The loss after each round, for a model that has a history."""
    if not (fits := {name: state for name, state in model.fits.items() if "history" in state}):
        return
    sheet = Sheet([max(3.2 / len(fits), 1.4)] * len(fits))
    for panel, (name, state) in zip(sheet.panels[:, 0], fits.items(), strict=True):
        earlier = state.get("earlier_history", np.empty((0, 3)))  # before a warm start
        history = state["history"] + [earlier[:, 0].max(initial=0), 0, 0]
        epochs, taught, held_out = np.vstack([earlier, history]).T
        panel.line(epochs, taught, "training", color=colour(0), linestyle="--", marker=".")
        panel.line(epochs, held_out, "validation", color=colour(1), marker=".")
        key = dict(zip(("training", "validation"), panel.axes.lines, strict=True))
        key["kept"] = panel.axes.axvline(history[history[:, 2].argmin(), 0], **_CHOSEN)
        if len(earlier):
            span = earlier[-1, 0], epochs[-1]
            key["further training"] = panel.axes.axvspan(*span, color=GREY, alpha=0.12, lw=0)
        panel.label(y="Cross-entropy" + f", {name}" * (len(fits) > 1))
    sheet.panel.label(title=findings.tagger_label(model.params.name))
    panel.label(x="Epochs")
    sheet.legend(key)
    yield f"learning-{model.params.name}", sheet
