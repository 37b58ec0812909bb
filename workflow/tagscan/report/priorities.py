"""What matters most for each signal among a study's pairs of classes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tagscan.evaluate.records import Series
from tagscan.report.answers import scanned
from tagscan.report.findings import Findings
from tagscan.report.markup import Quantity
from tagscan.report.pairs import change, headline_of, pair_series
from tagscan.study.points import points_of
from tagscan.study.scans import Value

_MOST_SIGNALS = 3


@dataclass(frozen=True)
class Effect:
    """What one value of a scan does to a pair's headline."""

    scan: str
    value: Value
    series: Series  # retrained, if the scan retrains it
    change: Quantity
    judged: bool  # Its error has the noise of any training.
    significant: bool

    @property
    def size(self) -> float:
        """How far it is from no change."""
        return abs(math.log(self.change.value)) if self.change.value > 0 else math.inf


def priorities(findings: Findings) -> dict[str, list[Effect]]:
    """By the name of each signal's first pair, the effects on the leading tagger, the largest
    first. Scans that only reweight are no choices, and are left out."""
    found: dict[str, list[Effect]] = {}
    signals, taggers = set(), findings.study.taggers
    # A design is judged after retraining, so a tagger that is only frozen comes last.
    names = sorted(scanned(findings), key=lambda name: taggers[name].scans != "retrain")
    order = list(map(findings.main, names))
    for name, pair in findings.study.evaluation.pairs.items():
        mains = [s for s in order if s in pair_series(findings, name)]
        effects = list(_effects(findings, name, mains[0])) if mains else []
        if len(effects) > 1 and pair.signal not in signals and len(found) < _MOST_SIGNALS:
            found[name] = sorted(effects, key=lambda effect: -effect.size)
            signals.add(pair.signal)
    return found


def level_with(findings: Findings, name: str, top: Effect) -> int:
    """How many other significant effects on this pair cannot be told from this one."""
    study = findings.study
    metric = headline_of(name, study.evaluation.pairs[name])
    others = (e for e in _effects(findings, name, top.series.at_nominal) if e.series != top.series)
    ratios = (findings.ratio(metric.of(e.series), top.series) for e in others if e.significant)
    return sum(ratio.p_value >= study.verdicts.p_value for ratio in ratios if ratio)


def _effects(findings: Findings, name: str, main: Series) -> Iterator[Effect]:
    study = findings.study
    metric = headline_of(name, study.evaluation.pairs[name])
    for scan in (scan for scan, own in study.scans.items() if own.ranked and not own.reweights):
        for point in (point for point in points_of(study, scan) if point.values):
            there = [s for s in findings.series(point.name) if s.at_nominal == main]
            for series in sorted(there, key=lambda series: series.frozen)[:1]:
                ratio, moved = (
                    findings.ratio(metric.of(series), main),
                    change(findings, metric, series),
                )
                if ratio and moved:
                    judged = not findings.lacks_training(ratio, series, main)
                    significant = judged and ratio.p_value < study.verdicts.p_value
                    yield Effect(scan, point.values[0][1], series, moved, judged, significant)
