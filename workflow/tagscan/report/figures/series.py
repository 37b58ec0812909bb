"""How a study's taggers and classes are drawn, alike in all its figures."""

from collections.abc import Iterable
from typing import Any

from tagscan.evaluate.records import Series
from tagscan.report.figures.style import colour
from tagscan.report.findings import Findings
from tagscan.report.markup import listing
from tagscan.study.schema import Study

DASHES = ("-", "--", "-.", ":")
MARKERS = "osD^v<>PX*"


def tagger_style(findings: Findings, tagger: str) -> dict[str, Any]:
    """A tagger's colour and marker."""
    number = list(dict.fromkeys((*findings.combined_taggers, *findings.study.taggers))).index(
        tagger
    )
    return {"color": colour(number), "marker": MARKERS[number % len(MARKERS)]}


def class_styles(study: Study) -> dict[int, tuple[str, str, str]]:
    """By label: the name, colour and line style of each class."""
    names = (study.classes.signal, *study.classes.shares)
    return {study.labels[name]: (name, colour(i), DASHES[i % 4]) for i, name in enumerate(names)}


def metric_suffix(findings: Findings, metric: str) -> str:
    """The end of a figure's name: nothing for the main metric, and such as -charm for another."""
    return "" if metric == findings.main_metric else f"-{metric.removesuffix('_rejection')}"


def noise_note(findings: Findings, pairs: Iterable[tuple[Series, Series]]) -> str:
    """A footnote that names the taggers whose ratios leave out the noise of training."""
    apart = [pair for pair in pairs if not findings.same_model(*pair)]
    names = dict.fromkeys(
        label
        for pair in apart
        for series in pair
        if (label := findings.tagger_label(series.tagger)) in findings.without_replicas
        or (findings.study.taggers[series.tagger].shares_start and findings.first_fit_counts(*pair))
    )
    return f"Ratios with {listing(names)} leave out the noise of training." * bool(names)
