"""Draw every figure that a study has."""

import logging
from collections import defaultdict, deque
from collections.abc import Sequence
from multiprocessing import get_context
from multiprocessing.process import BaseProcess
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from tagscan.arrays import Table, concatenate
from tagscan.data.candidates import join, read_sample
from tagscan.data.scores import SCORES
from tagscan.data.storage import read_trees
from tagscan.report.figures import curves, diagnosis, distributions, scans, training
from tagscan.report.figures.style import RC, Figures
from tagscan.report.findings import Findings
from tagscan.train.model import Model
from tagscan.train.templates import with_jet_weights

log = logging.getLogger(__name__)

_JETS_DRAWN = 100_000  # of each flavour, in the input distributions
_SCORES_DRAWN = 500_000


def draw_figures(
    findings: Findings,
    folder: Path,
    candidates: Sequence[Path],
    models: Sequence[Path],
    scores: Sequence[Path],
    cores: int = 1,
) -> None:
    """Rendering is most of the cost, so each figure is handed to a forked process for that."""
    folder.mkdir()
    running: deque[BaseProcess] = deque()
    with matplotlib.rc_context(RC):
        for name, figure in _figures(findings, candidates, models, scores):
            log.info("%s", name := findings.study.traits.figure_names.get(name, name))
            if cores == 1:
                _save(figure, folder / name)
                continue
            if len(running) == cores:
                _finish(running.popleft())
            running.append(get_context("fork").Process(target=_save, args=(figure, folder / name)))
            running[-1].start()
    for process in running:
        _finish(process)


def _save(figure: Figure, stem: Path) -> None:
    figure.savefig(f"{stem}.png", pil_kwargs={"compress_level": 3})
    figure.set_layout_engine(None)  # The layout is known now.
    figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})


def _finish(process: BaseProcess) -> None:
    process.join()
    if process.exitcode:
        raise RuntimeError("a figure could not be saved")


def _figures(
    findings: Findings,
    candidates: Sequence[Path],
    models: Sequence[Path],
    scores: Sequence[Path],
) -> Figures:
    runs = defaultdict(list)
    for model in map(Model.load, models):
        runs[model.params.name].append(model)
    if findings.has_thresholds:
        yield from curves.performance_curves(findings)
        yield from diagnosis.kinematics(findings)
        yield from diagnosis.mistags(findings)
    else:
        yield from diagnosis.calibration(findings)
    yield from curves.cascade_cuts(findings, runs)
    yield from scans.scan_plots(findings)
    yield from scans.heat_maps(findings)
    yield from training.rankings(runs)

    test, traits = findings.study.sample("test"), findings.study.traits
    fewer = {label: min(jets, _JETS_DRAWN) for label, jets in test.jets.items()}
    fields = {*traits.features, *(plot.of for plot in traits.plots.values() if plot.of)}
    sample = join(read_sample(candidates, test.model_copy(update={"jets": fewer}), fields))
    templates = {name: t for run in runs.values() for name, t in run[0].templates.items()}
    yield from distributions.inputs(findings, with_jet_weights(sample, templates))
    for tagger, path in zip(findings.study.taggers, scores, strict=True):
        if tagger in findings.combined_taggers:
            yield from distributions.outputs(findings, runs[tagger][0], _some_scores(path))
            yield from training.learning_curves(findings, runs[tagger][0])


def _some_scores(path: Path) -> Table:
    """Evenly from all of the test sample, and never more than a bounded number."""
    with read_trees(path, SCORES) as file:
        rows = file.rows("scores")
        step, starts = -(-rows // _SCORES_DRAWN), range(0, rows, _SCORES_DRAWN)
        parts = (file.read("scores", start, start + _SCORES_DRAWN) for start in starts)
        return concatenate([{n: column[::step].copy() for n, column in p.items()} for p in parts])
