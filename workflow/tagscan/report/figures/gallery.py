"""Draw the figures that follow from a study's evaluations, and save any figures."""

import logging
import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from tagscan.report.figures import comparisons, curves, diagnosis, pairs, scans, systematics
from tagscan.report.figures.sheet import Figures, Stamp
from tagscan.report.figures.style import styled
from tagscan.report.findings import Findings
from tagscan.report.sample import stamp_words

log = logging.getLogger(__name__)
_inherited: list[tuple[Findings, Figures, Path]] = []
"""The work of a forked process. It is inherited, since generators cannot be sent."""


def measured_figures(findings: Findings) -> list[Figures]:
    """Those that need only the study and its evaluations, in families that are yet to be drawn.

    The larger families come first, so that the cores finish together.
    """
    own = [scans.scan_plots, pairs.pair_figures, systematics.rankings]
    if findings.has_thresholds:
        own += [curves.varied_curves, curves.performance_curves]
        own += [diagnosis.kinematics, diagnosis.flat_efficiency, diagnosis.mistags]
    else:
        own += [diagnosis.calibration]
    own += [_detector, comparisons.shift_forests, comparisons.method_forest]
    return [family(findings) for family in (*own, comparisons.gain_forests, scans.heat_maps)]


def _detector(findings: Findings) -> Figures:
    if findings.study.detector.layers:
        from tagscan.report.figures.detector import detector_figures  # which loads numba

        yield from detector_figures(findings.study.detector)


def draw_figures(findings: Findings, folder: Path, *further: Figures, cores: int = 1) -> None:
    """Save the measured figures and any `further` ones, each as PNG, PDF and CSV.

    Each core's process draws whole families of figures, so that it loads its fonts only once.
    """
    folder.mkdir()
    work = [(findings, family, folder) for family in (*further, *measured_figures(findings))]
    with styled(findings.study.figures.style):
        if cores == 1:
            for own in work:
                _save(*own)
            return
        with ProcessPoolExecutor(cores, get_context("fork"), _inherited.extend, (work,)) as pool:
            list(pool.map(_save_inherited, range(len(work))))


def _save_inherited(number: int) -> None:
    _save(*_inherited[number])


def _save(findings: Findings, figures: Figures, folder: Path) -> None:
    study, looks = findings.study, findings.study.figures
    stamp = Stamp(looks.experiment, looks.status, *stamp_words(study), looks.style == "ATLAS")
    for name, sheet in figures:
        name = re.sub(r"[^\w.-]", "_", study.traits.figure_names.get(name, name))
        log.info("%s", name)
        sheet.save(folder / name, stamp)
