"""The study's answers, in sentences."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from tagscan.data.traits import REAL_HEAVY_FLAVOUR
from tagscan.evaluate.estimates import Ratio
from tagscan.evaluate.records import Measure, Series
from tagscan.report.findings import Findings
from tagscan.report.markup import Quantity, percent
from tagscan.report.methods import Contrast, contrasts
from tagscan.report.tables import lines_of, paired_errors
from tagscan.study.points import points_of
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
    if not findings.has_replicas:
        return (
            f"{text}This study has no training replicas, so errors cover the test sample only, and "
            "only a frozen tagger's shifts are judged. Five or more replicas would judge the rest."
        )
    if len(findings.working_points) > 1:
        text += "Where methods are compared at all working points, these share that p. "
    return text + paired_errors(findings).partition(" * marks")[0]


def caveats(findings: Findings) -> list[str]:
    """What a reader must know of this study's settings to read its numbers rightly."""
    study, found = findings.study, []
    if not getattr(getattr(study, "reconstruction", None), "significance_with_vertex_error", True):
        found.append(
            "Significances leave out the primary vertex's error here. Narrower track widths then "
            "inflate those of prompt tracks, so a frozen tagger loses even from better tracks."
        )
    if names := findings.without_replicas * findings.has_replicas:
        found.append(f"Noise from training is not measured for {', '.join(names)}.")
    if missing := Counter(reason.partition(". ")[0].rstrip(".") for _, reason in unmatched(study)):
        reasons = "; ".join(f"{reason} ({count})" for reason, count in missing.items())
        found.append(f"{missing.total()} published values are not shown: {reasons}.")
    return found


def verdicts(findings: Findings) -> dict[str, list[Verdict]]:
    """The study's verdicts, by section."""
    groups = {
        "How good is each tagger?": _levels(findings),
        "Does the way of training matter?": _methods(findings, one_tagger=True),
        "Does the kind of tagger matter?": _methods(findings, one_tagger=False),
        "How does it move?": _scans(findings),
    }
    return {title: found for title, group in groups.items() if (found := list(group))}


def compare(
    findings: Findings, subject: str, series: Series, reference: Series
) -> Iterator[Verdict]:
    """Nothing, if either was not measured."""
    measure = Measure(series, findings.main_metric, findings.headline)
    if not (findings.estimate(measure) and findings.estimate(measure._replace(series=reference))):
        return
    start, found = (
        f"{subject}{findings.at(findings.headline, whose=False)}:",
        findings.ratio(measure, reference),
    )
    if found is None or found.p_value != found.p_value:
        yield Verdict(f"{start} too few {findings.background} survive to tell.")
        return
    text = f"{start} ×{Quantity(found.value, found.low, found.high)}"
    if findings.factor > 1:
        text += f", a difference of {findings.difference(measure, reference)} points"
    if found.is_identity:
        yield Verdict(f"{start} no effect: the same candidates pass.")
    elif findings.lacks_training(found, series, reference):
        yield Verdict(f"{text} (test-sample error only).")
    elif found.p_value < findings.study.verdicts.p_value:
        yield Verdict(f"{text}, significant.", significant=True)
    else:
        yield Verdict(f"{text}, not significant.")


def _levels(findings: Findings) -> Iterator[Verdict]:
    for series in map(findings.main, findings.combined_taggers):
        levels = []
        for metric, words in findings.metrics.items():
            found = findings.points[series.point].metrics[
                Measure(series, metric, findings.headline)
            ]
            levels.append(f"{words} {findings.quantity(found)}" + "%" * (findings.factor > 1))
        at, real = findings.at(findings.headline), _real_mistags(findings, series)
        yield Verdict(f"{findings.label(series)}: {' and '.join(levels)}{at}.{real}")


def _real_mistags(findings: Findings, series: Series) -> str:
    """A sentence, where some mistags are no fault of the tagger."""
    causes = list(findings.study.traits.causes)
    if REAL_HEAVY_FLAVOUR not in causes or findings.factor > 1:
        return ""
    rates = findings.detail(series, "causes")
    share = rates[causes.index(REAL_HEAVY_FLAVOUR)] / (rates.sum() or 1)
    return f" Of the {findings.background} that pass, {share:.0%} hold real heavy flavour." * bool(
        share >= 0.05
    )


def _methods(findings: Findings, one_tagger: bool) -> Iterator[Verdict]:
    for contrast in contrasts(findings):
        if (contrast.series.tagger == contrast.reference.tagger) != one_tagger:
            continue
        ratios = contrast.ratios(findings, findings.main_metric) if contrast.replicas else {}
        if known := {at: found for at, found in ratios.items() if found}:
            yield _by_replicas(findings, contrast, known)
        else:
            yield from compare(findings, contrast.subject, contrast.series, contrast.reference)


def _by_replicas(
    findings: Findings, contrast: Contrast, ratios: dict[float | None, Ratio]
) -> Verdict:
    """At every working point. Those are as many chances for a fluctuation, so they share the p."""
    values = ", ".join(
        f"×{Quantity(found.value, found.low, found.high)}{findings.at(at, whose=False)}"
        for at, found in ratios.items()
    )
    text = f"{contrast.subject}, mean of {contrast.replicas} replicas: {values}"
    level = findings.study.verdicts.p_value / len(ratios)
    if where := [at for at, found in ratios.items() if found.p_value < level]:
        points = ", ".join(map(percent, filter(None, where)))
        return Verdict(f"{text}: significant{f' at {points}' * bool(points)}.", significant=True)
    limit = max(found.upper_limit for found in ratios.values())
    text += f". At 95% confidence, at most ×{limit:.3g}"
    return Verdict(f"{text}; at p < {level:.2g}, not significant.")


def _scans(findings: Findings) -> Iterator[Verdict]:
    """The two ends of each scan, for the reference tagger or else the first that it covers."""
    for scan in findings.study.scans:
        points = points_of(findings.study, scan)
        lines = lines_of(findings, points)
        covered = [line[0].tagger for line in lines.values()]
        reference = findings.study.reference
        main = findings.main(reference if reference in covered else covered[0])
        for label, line in lines.items():
            for end in sorted({0, len(points) - 1}):
                if line[end].at_nominal == main and points[end].values:
                    subject = f"{label}, {points[end].name} against nominal"
                    yield from compare(findings, subject, line[end], main)
