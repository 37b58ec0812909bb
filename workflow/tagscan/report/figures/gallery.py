"""Draw the figures that follow from a study's evaluations, and save any figures."""

import logging
import re
from collections import deque
from itertools import chain
from multiprocessing import get_context
from multiprocessing.process import BaseProcess
from pathlib import Path

from tagscan.report.figures import comparisons, curves, diagnosis, pairs, scans, systematics
from tagscan.report.figures.sheet import Figures, Stamp
from tagscan.report.figures.style import styled
from tagscan.report.findings import Findings
from tagscan.report.sample import stamp_words

log = logging.getLogger(__name__)


def measured_figures(findings: Findings) -> Figures:
    """Those that need nothing but the study and its evaluations."""
    if findings.has_thresholds:
        yield from curves.performance_curves(findings)
        yield from curves.varied_curves(findings)
        yield from diagnosis.kinematics(findings)
        yield from diagnosis.flat_efficiency(findings)
        yield from diagnosis.mistags(findings)
    else:
        yield from diagnosis.calibration(findings)
    yield from comparisons.method_forest(findings)
    yield from comparisons.shift_forests(findings)
    yield from comparisons.gain_forests(findings)
    yield from scans.scan_plots(findings)
    yield from scans.heat_maps(findings)
    if findings.study.detector.layers:
        from tagscan.report.figures.detector import detector_figures  # which loads numba

        yield from detector_figures(findings.study.detector)
    yield from pairs.pair_figures(findings)
    yield from systematics.rankings(findings)


def draw_figures(findings: Findings, folder: Path, *further: Figures, cores: int = 1) -> None:
    """Save the measured figures and any `further` ones, each as PNG, PDF and CSV.

    Rendering is most of the cost, so with several cores a forked process does that for each.
    """
    folder.mkdir()
    study, running = findings.study, deque[BaseProcess]()
    looks = study.figures
    stamp = Stamp(looks.experiment, looks.status, *stamp_words(study), looks.style == "ATLAS")
    with styled(looks.style):
        for name, sheet in chain(measured_figures(findings), *further):
            name = re.sub(r"[^\w.-]", "_", study.traits.figure_names.get(name, name))
            log.info("%s", name)
            if cores == 1:
                sheet.save(folder / name, stamp)
                continue
            if len(running) == cores:
                _finish(running.popleft())
            running.append(
                get_context("fork").Process(target=sheet.save, args=(folder / name, stamp))
            )
            running[-1].start()
    for process in running:
        _finish(process)


def _finish(process: BaseProcess) -> None:
    process.join()
    if process.exitcode:
        raise RuntimeError("a figure could not be saved")
