"""The few sentences that open the report and close a run."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, islice

from tagscan.data.traits import REAL_HEAVY_FLAVOUR
from tagscan.evaluate.records import Measure, Series
from tagscan.evaluate.settings import NOMINAL
from tagscan.report.answers import (
    Comparison,
    Shift,
    compare,
    leading,
    methods,
    scanned,
    shifts,
    weight,
)
from tagscan.report.findings import Findings
from tagscan.report.grids import crossed, gains
from tagscan.report.markup import Quantity, indefinite, listing, percent
from tagscan.report.pairs import headline_of
from tagscan.report.priorities import level_with, priorities
from tagscan.report.systematics import breakdown, main_series, observables
from tagscan.report.systematics_table import total_cells

_MOST = 6
_WITHOUT_NOISE = "the error leaves out the noise of training"


def opening(findings: Findings) -> list[str]:
    """The first six of: the level, pairs, kinds of tagger, trainings, scans, a grid, the total."""
    compared = [found for found in methods(findings) if found.ratio]
    parts = (
        _level(findings),
        _pairs(findings),
        _kinds(findings, compared),
        _trainings(findings, compared),
        list(_priorities(findings)) or _scans(findings),
        _grid(findings),
        _total(findings),
    )
    return list(islice(chain(*parts), _MOST))


def _metric(findings: Findings) -> str:
    return findings.metrics[findings.main_metric]


def _value(findings: Findings, measure: Measure) -> str:
    found = findings.points[measure.series.point].metrics[measure]
    text = f"{findings.quantity(found)}" + "%" * (findings.factor > 1)
    return text.replace(">", "more than")


def _level(findings: Findings) -> Iterator[str]:
    series, at, levels = findings.main(leading(findings)), findings.headline, []
    for metric, words in list(findings.metrics.items())[:3]:
        measure = Measure(series, metric, at)
        levels.append(f"{indefinite(words)} of {_value(findings, measure)}")
        if known := findings.published(measure):
            value, error = findings.factor * known.value, findings.factor * known.error
            levels[-1] += f" (published: {value:g} ± {error:g})"
    several = len(findings.study.trainings_of(series.tagger)) > 1
    name = findings.tagger_label(series.tagger) + f" with {series.training} training" * several
    start = f"At {percent(at)} {findings.efficiency}, {name}" if at else name
    text, causes = f"{start} has {listing(levels)}", list(findings.study.traits.causes)
    if (
        REAL_HEAVY_FLAVOUR in causes
        and findings.factor == 1
        and findings.has_detail(series, "causes")
    ):
        rates = findings.detail(series, "causes")
        if (share := rates[causes.index(REAL_HEAVY_FLAVOUR)] / (rates.sum() or 1)) >= 0.05:
            text += f"; {share:.0%} of the {findings.background} that pass hold real heavy flavour"
    yield f"{text}."


def _pairs(findings: Findings) -> Iterator[str]:
    """The leading tagger in the first few named pairs of classes."""
    series, by_words = findings.main(leading(findings)), defaultdict(list)
    for name, pair in list(findings.study.evaluation.pairs.items())[:_MOST]:
        metric = headline_of(name, pair)
        if found := findings.estimate(metric.of(series)):
            k = metric.factor
            value = Quantity(k * found.value, k * found.low, k * found.high)
            text = f"{value}{'%' * (metric.factor > 1)} for {pair.title}"
            if known := findings.published(metric.of(series)):
                text += f" (published: {k * known.value:g} ± {k * known.error:g})"
            by_words[metric.words].append(text)
    if parts := [f"{words} is {listing(values)}" for words, values in by_words.items()]:
        yield f"Its {'; its '.join(parts)}."


def _times(findings: Findings, found: Comparison) -> str:
    return f"{found.quantity(starred=False)} times the {_metric(findings)}".replace(
        ">", "more than"
    )


def _judgement(findings: Findings, found: Comparison) -> str:
    """The end of a sentence."""
    if found.ratio and math.isnan(found.ratio.high):
        return f", since none of the {findings.background} pass it."
    if not found.judged:
        return f"; {_WITHOUT_NOISE}."
    if found.ratio and found.ratio.is_identity:
        return ": the same candidates pass."
    if not found.means:
        return f", which is {'a' if found.significant else 'no'} significant difference."
    over = f" over {found.replicas} trainings"
    if not found.significant:
        limit = found.upper_limit
        where = " at any working point" * (len(found.means) > 1)
        bound = f", and at most {limit:g} times{where} (95% CL)" * (limit > 1)
        return f"{over}: no significant difference{bound}."
    if findings.headline in found.significant_at:
        return f"{over}, a significant difference."
    named = " and ".join(map(percent, filter(None, found.significant_at)))
    return f"{over}; the difference is significant only at {named}."


def _kinds(findings: Findings, compared: Sequence[Comparison]) -> Iterator[str]:
    """The leading tagger against the reference, or else the reference's strongest rival."""
    lead = leading(findings)
    kinds = [found for found in compared if found.series.tagger != found.reference.tagger]
    firsts = [next(own) for _, own in groupby(kinds, lambda found: found.series.tagger)]
    if firsts:
        found = max(firsts, key=lambda c: (c.series.tagger == lead, c.ratio and c.ratio.value))
        one, other = (findings.tagger_label(s.tagger) for s in (found.series, found.reference))
        if findings.factor > 1:
            metric, at = findings.main_metric, findings.headline
            shown = found.reference if found.series.tagger == lead else found.series
            level = f" ({_value(findings, Measure(shown, metric, at))})"
            one, other = (one, other + level) if shown == found.reference else (one + level, other)
        start = {"equal": "On equal inputs, ", "unequal": "On unequal inputs, "}.get(
            found.inputs, ""
        )
        yield f"{start}{one} has {_times(findings, found)} of {other}{_judgement(findings, found)}"


def _trainings(findings: Findings, compared: Sequence[Comparison]) -> Iterator[str]:
    """The fairest control is the training that has the same candidates, used plainly."""
    own = [found for found in compared if found.series.tagger == found.reference.tagger]
    if own:
        reference = findings.study.reference
        found = min(
            own, key=lambda c: (c.series.tagger != reference, c.reference.training != "pooled")
        )
        yield (
            f"For {findings.tagger_label(found.series.tagger)}, {found.series.training} training "
            f"gives {_times(findings, found)} of {found.reference.training} training"
            f"{_judgement(findings, found)}"
        )


def _change(findings: Findings, shift: Shift) -> str:
    def size(found: Comparison) -> str:
        return f"{found.quantity(percent=True, starred=False)}".replace("-", "−").replace(
            ">", "more than"
        )

    if shift.frozen and shift.retrained:
        return f"{size(shift.frozen)}, or {size(shift.retrained)} after retraining"
    how = " after retraining" if shift.retrained else " without retraining"
    return size(shift.main) + how * findings.can_retrain(shift.main.series)


def _priorities(findings: Findings) -> Iterator[str]:
    """With pairs of classes, the largest change for each signal that is not known to be noise."""
    parts, unjudged, before = [], False, ""
    for name, effects in priorities(findings).items():
        pair = findings.study.evaluation.pairs[name]
        top = next((e for e in effects if e.significant or not e.judged), None)
        series = (top or effects[0]).series
        how = "frozen" if series.frozen else "retrained"
        whose = f"{how} {findings.tagger_label(series.tagger)}'s {headline_of(name, pair).words}"
        start, before = f"in the {whose} " * (whose != before) + f"for {pair.title}", whose
        if not top:
            parts.append(f"{start} is not significant")
            continue
        size, unjudged = f"{replace(top.change, mark='')}", unjudged or not top.judged
        value, count = findings.change_label(top.scan, top.value), level_with(findings, name, top)
        level = f", level within errors with {count} other{'s' * (count > 1)}" * bool(count)
        scan = findings.scan_label(top.scan)
        parts.append(f"{start} comes from “{scan}” ({value}: {size.replace('-', '−')}{level})")
    if parts:
        end = "; the errors leave out the noise of retraining" * unjudged
        yield f"Of the ranked changes, the largest relative shift {'; that '.join(parts)}{end}."


def _scans(findings: Findings) -> Iterator[str]:
    """The three scans that matter most, each at the value that matters most."""
    for tagger in scanned(findings)[:1]:
        by_scan = groupby(shifts(findings, tagger), lambda shift: shift.scan)
        if not (largest := [max(own, key=weight) for _, own in by_scan]):
            return
        first, *others = [shift for shift in largest if shift.main.significant][:3] or largest[:1]
        whose = f"the {_metric(findings)} of {findings.tagger_label(tagger)}"
        scan = f"“{findings.scan_label(first.scan)}”"
        start = f"{scan} moves {whose} most" if len(largest) > 1 else f"{scan} moves {whose}"
        if first.main.ratio and first.main.ratio.is_identity:
            yield f"No scan moves {whose}."
            return
        if not first.main.significant:
            start = f"No scan moves {whose} significantly, and the largest shift is from {scan}"
        value = findings.change_label(first.scan, first.value)
        relative = "a relative " * (findings.factor > 1)  # A share's change could be in points.
        sentences = [f"{start}: {value} gives {relative}{_change(findings, first)}"]
        if others:
            named = " and ".join(
                f"“{findings.scan_label(shift.scan)}” "
                f"({findings.change_label(shift.scan, shift.value)}: {_change(findings, shift)})"
                for shift in others
            )
            sentences.append(f"Next {'come' if len(others) > 1 else 'comes'} {named}")
        if any(shift.retrained and not shift.retrained.judged for shift in (first, *others)):
            sentences[-1] += "; the errors leave out the noise of retraining"
        yield from (f"{sentence}." for sentence in sentences)


def _grid(findings: Findings) -> Iterator[str]:
    """At the values that matter most on their own, so that no fluctuation is singled out."""
    metric, at = findings.main_metric, findings.headline
    for grid, (down, across) in findings.study.grids.items():
        for like in crossed(findings, grid)[:1]:
            cells = list(gains(findings, grid, like, metric, at))
            alone = {cell.first: cell for cell in cells if cell.base.point == NOMINAL}
            known = [c for c in cells if c.ratio and c.double and alone[c.first].ratio]
            if not known:
                continue

            def effect(series: Series) -> float:
                return compare(findings, series, series.at_nominal).size

            cell = max(known, key=lambda c: (effect(alone[c.first].series), effect(c.base)))
            before = alone[cell.first].ratio
            assert before and cell.ratio and cell.double
            first, then, double = (
                replace(cell.quantity(findings, found), mark="")
                for found in (before, cell.ratio, cell.double)
            )
            differs = cell.double.p_value < findings.study.verdicts.p_value
            end = f", which {'differs significantly from' if differs else 'is compatible with'} 1."
            if findings.lacks_training(cell.double, cell.series, cell.base):
                end = f"; {_WITHOUT_NOISE}."
            yield (
                f"For {findings.label(like)}, the factor of {first} from "
                f"“{findings.scan_label(down)}” at {findings.value_label(down, cell.first)} "
                f"becomes {then} with "
                f"“{findings.scan_label(across)}” at {findings.value_label(across, cell.second)}: "
                "a double ratio of "
                f"{double}{end}"
            )
            return


def _total(findings: Findings) -> Iterator[str]:
    count, covered = len(findings.sources), main_series(findings)
    lines = [s for s in map(findings.main, scanned(findings)) if s in covered]
    for series in lines[:1] * bool(count):
        shown = {
            own.words: breakdown(findings, series, own, findings.headline)
            for own in observables(findings)[:2]
        }
        totals = [
            f"{total_cells(found)[0]} on the {words}"
            for words, found in shown.items()
            if found.total.value
        ]
        where = " at its fixed threshold" * findings.has_thresholds
        if totals and count == 1:
            yield (
                f"For {findings.tagger_label(series.tagger)}{where}, the one source of uncertainty "
                f"gives a relative {listing(totals)}."
            )
        elif totals:
            yield (
                f"For {findings.tagger_label(series.tagger)}{where}, {count} sources of "
                f"uncertainty, less those that the test sample cannot resolve, add up to "
                f"a relative {listing(totals)}."
            )
