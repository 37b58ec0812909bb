"""What happened in training: the ranking of features, and learning curves."""

import numpy as np

from tagscan.report.figures.style import Figures, colour, panels
from tagscan.report.findings import Findings
from tagscan.report.markup import mathtext
from tagscan.train.model import Model


def rankings(models: dict[str, list[Model]]) -> Figures:
    """One figure for each different ranking. `models` are each tagger's training and replicas."""
    distinct = {
        (*runs[0].ranking, runs[0].params.tagger.select): runs for runs in reversed(models.values())
    }
    for main, *replicas in (runs for runs in distinct.values() if runs[0].ranking):
        names, kept = list(main.ranking), main.params.tagger.features
        figure, axes = panels(1, 1, (6.4, 1 + 0.2 * len(names)))
        panel, rows = axes[0, 0], np.arange(len(names))
        colours = [colour(0) if name in kept else "lightgrey" for name in names]
        panel.barh(rows, 100 * np.array(list(main.ranking.values())), color=colours)
        for replica in replicas:
            panel.plot([100 * replica.ranking[name] for name in names], rows, "k.", markersize=3)
        panel.set_yticks(rows, names, fontsize=8)
        panel.set(xlabel="Share of the first layer's weights (%)", ylim=(len(names) - 0.4, -0.6))
        yield f"ranking-{main.params.name}", figure


def learning_curves(findings: Findings, model: Model) -> Figures:
    """The loss after each round, for a model that has a history."""
    if not (fits := {name: s["history"] for name, s in model.fits.items() if "history" in s}):
        return
    figure, axes = panels(1, len(fits), (max(3.7, 5 / len(fits)), 3.5))
    for panel, (name, history) in zip(axes[0], fits.items(), strict=True):
        epochs, taught, held_out = history.T
        panel.plot(epochs, taught, ".--", color=colour(0), label="training")
        panel.plot(epochs, held_out, ".-", color=colour(1), label="validation")
        panel.plot(epochs[held_out.argmin()], held_out.min(), "*", color="black", markersize=9)
        title = f"{mathtext(findings.tagger_label(model.params.name))} {name}"
        panel.set(title=title, xlabel="Epochs", ylabel="Cross-entropy")
    axes[0, 0].legend()
    yield f"learning-{model.params.name}", figure
