"""The figures that need nominal's models, candidates and scores."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tagscan.arrays import Table, concatenate
from tagscan.data.candidates import join, read_sample
from tagscan.data.scores import SCORES
from tagscan.data.storage import read_trees
from tagscan.report.figures import distributions, training
from tagscan.report.figures.sheet import Figures
from tagscan.report.findings import Findings
from tagscan.train.model import Model
from tagscan.train.templates import with_jet_weights

_JETS_DRAWN = 100_000  # of each flavour, in the input distributions
_SCORES_DRAWN = 500_000


def stored_figures(
    findings: Findings, candidates: Sequence[Path], models: Sequence[Path], scores: Sequence[Path]
) -> Figures:
    """The figures of training, and of the taggers' inputs and outputs."""
    runs = defaultdict(list)
    for model in map(Model.load, models):
        runs[model.params.name].append(model)
    yield from training.cascade_cuts(findings, runs)
    yield from training.rankings(findings, runs)

    test, traits = findings.study.sample("test"), findings.study.traits
    fields = {*traits.features, *(plot.of for plot in traits.plots.values() if plot.of)}
    templates = {name: t for run in runs.values() for name, t in run[0].templates.items()}
    fields |= {"tracks"} if templates else set()
    sample = join(read_sample(candidates, test.model_copy(update={"most": _JETS_DRAWN}), fields))
    yield from distributions.inputs(findings, with_jet_weights(sample, templates))
    for tagger, path in zip(findings.study.taggers, scores, strict=True):
        if tagger in findings.combined_taggers:
            model, some = runs[tagger][0], _some_scores(path)
            yield from distributions.outputs(findings, model, some)
            if not findings.study.is_finished(tagger):
                yield from distributions.overtraining(findings, model, some)
            yield from training.learning_curves(findings, model)


def _some_scores(path: Path) -> Table:
    """Evenly from all of the test sample, and never more than a bounded number."""
    with read_trees(path, SCORES) as file:
        rows = file.rows("scores")
        step, starts = -(-rows // _SCORES_DRAWN), range(0, rows, _SCORES_DRAWN)
        parts = (file.read("scores", start, start + _SCORES_DRAWN) for start in starts)
        return concatenate([{n: column[::step].copy() for n, column in p.items()} for p in parts])
