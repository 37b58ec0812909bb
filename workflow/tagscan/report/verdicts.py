"""Every comparison of a study in a sentence, and the standard that they are held to."""

from collections.abc import Iterator
from dataclasses import dataclass

from tagscan.evaluate.records import Measure
from tagscan.evaluate.settings import NOMINAL
from tagscan.report.answers import Comparison, methods, scanned, shifts
from tagscan.report.findings import Findings
from tagscan.report.markup import Quantity, listing, percent
from tagscan.report.sample import scan_caveats
from tagscan.report.systematics import weight_warnings
from tagscan.report.tables import paired_errors
from tagscan.study.points import counted_elsewhere, overlapping
from tagscan.study.published import unmatched


@dataclass(frozen=True)
class Verdict:
    text: str
    significant: bool = False


def standard(findings: Findings) -> str:
    """The standard that verdicts are held to, in words."""
    study = findings.study
    text = (
        f"Ratios are of {findings.metrics[findings.main_metric]}{findings.at(findings.headline)}, "
        f"with paired 68% errors.{findings.assumption} Significant means a two-sided p under "
        f"{study.verdicts.p_value:g}, for that comparison taken alone. "
    )
    if not findings.learn(*findings.series()):
        return text.strip()
    if not findings.has_replicas:
        return (
            f"{text}This study has no training replicas, so errors cover the test sample only, and "
            "only a frozen tagger's shifts are judged. Five or more replicas would judge the rest."
        )
    if len(findings.working_points) > 1:
        text += "Where methods are compared at all working points, these share that p. "
    return text + paired_errors(findings).partition(" * marks")[0]


def warnings(findings: Findings) -> list[str]:
    """What a reader must know of this study's input and settings, lest its numbers mislead."""
    study = findings.study
    found = [*study.source.remarks, *scan_caveats(study), *weight_warnings(findings)]
    for scan, other in counted_elsewhere(study).items():
        found.append(
            f"The total leaves out “{findings.scan_label(scan)}” ({scan}), since "
            f"“{findings.scan_label(other)}” ({other}) varies its settings too."
        )
    for pair in overlapping(study):
        both = listing(f"“{findings.scan_label(scan)}” ({scan})" for scan in pair)
        found.append(
            f"{both} vary the same setting, and the total counts them as independent. If they are "
            "one uncertainty, give one `systematic: false`."
        )
    cuts = getattr(study.channel, "reconstruction", None)
    widths = any("resolution" in path for scan in study.scans.values() for path in scan.setting)
    if widths and not getattr(cuts, "significance_with_vertex_error", True):
        found.append(
            "Significances leave out the primary vertex's error here. Narrower track widths then "
            "inflate those of prompt tracks, so a frozen tagger loses even from better tracks."
        )
    return found


def caveats(findings: Findings) -> list[str]:
    """What the report leaves out."""
    study, found = findings.study, []
    if names := findings.without_replicas * findings.has_replicas:
        found.append(f"Noise from training is not measured for {listing(names)}.")
    for name in (name for name, own in study.taggers.items() if own.shares_start):
        found.append(
            f"The replicas of {findings.tagger_label(name)} repeat its further training, from one "
            "first network. That gives the noise of its shifts, but not of its level."
        )
    if missing := len(list(unmatched(study))):
        found.append(
            f"Of the {len(study.published)} published values, {missing} are left out: this study "
            "does not measure them."
        )
    return found


def verdicts(findings: Findings) -> dict[str, list[Verdict]]:
    """The study's verdicts, by the question that they answer."""
    compared = list(methods(findings))
    groups = {
        "Does the way of training matter?": _trainings(findings, compared),
        "Does the kind of tagger matter?": _kinds(findings, compared),
        "How does it move?": _scans(findings),
    }
    return {title: found for title, group in groups.items() if (found := list(group))}


def _trainings(findings: Findings, compared: list[Comparison]) -> Iterator[Verdict]:
    for found in compared:
        one, other = found.series, found.reference
        if one.tagger == other.tagger:
            subject = (
                f"{findings.tagger_label(one.tagger)}, {one.training} against {other.training}"
            )
            yield _verdict(findings, subject, found)


def _kinds(findings: Findings, compared: list[Comparison]) -> Iterator[Verdict]:
    for found in compared:
        pair = (found.series, found.reference)
        if found.series.tagger != found.reference.tagger:
            subject = " against ".join(
                findings.label(s) + f" with {findings.point_label(s.point)}" * (s.point != NOMINAL)
                for s in pair
            )
            subject += f", on {found.inputs} inputs" * bool(found.inputs)
            yield _verdict(findings, subject, found)


def _scans(findings: Findings) -> Iterator[Verdict]:
    for tagger in scanned(findings):
        for shift in shifts(findings, tagger):
            for found in filter(None, (shift.retrained, shift.frozen)):
                where = findings.point_label(found.series.point)
                yield _verdict(findings, f"{findings.label(found.series)}, with {where},", found)


def _verdict(findings: Findings, subject: str, found: Comparison) -> Verdict:
    if found.means:
        return _by_replicas(findings, subject, found)
    start = f"{subject}{findings.at(findings.headline, whose=False)}".removesuffix(",") + ":"
    if found.ratio is None or found.ratio.p_value != found.ratio.p_value:
        return Verdict(f"{start} too few {findings.background} survive to tell.")
    if found.ratio.is_identity:
        return Verdict(f"{start} no effect: the same candidates pass.")
    text = f"{start} ×{found.quantity(starred=False)}"
    if findings.factor > 1:
        measure = Measure(found.series, findings.main_metric, findings.headline)
        text += f", a difference of {findings.difference(measure, found.reference)} points"
    if not found.judged:
        return Verdict(f"{text} (test-sample error only).")
    return Verdict(f"{text}, {'' if found.significant else 'not '}significant.", found.significant)


def _by_replicas(findings: Findings, subject: str, found: Comparison) -> Verdict:
    values = ", ".join(
        f"×{Quantity(ratio.value, ratio.low, ratio.high)}{findings.at(at, whose=False)}"
        for at, ratio in found.means.items()
    )
    text = f"{subject}, mean of {found.replicas} replicas: {values}"
    if found.significant:
        points = ", ".join(map(percent, filter(None, found.significant_at)))
        return Verdict(f"{text}: significant{f' at {points}' * bool(points)}.", significant=True)
    text += f". At 95% confidence, at most ×{found.upper_limit:g}"
    return Verdict(f"{text}; at p < {found.level:.2g}, not significant.")
