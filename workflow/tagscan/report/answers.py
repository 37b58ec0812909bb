"""What a study finds: the comparisons that its sentences and forest plots are made of."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tagscan.channels.base import Channel
from tagscan.evaluate.estimates import Ratio
from tagscan.evaluate.records import Measure, Series
from tagscan.evaluate.settings import NOMINAL
from tagscan.report.findings import Findings
from tagscan.report.markup import Quantity
from tagscan.report.methods import contrasts
from tagscan.report.tables import lines_of
from tagscan.study.points import points_of, scan_values, settings_at
from tagscan.study.scans import Value


@dataclass(frozen=True)
class Comparison:
    """The main metric of one series over another's."""

    series: Series
    reference: Series
    ratio: Ratio | None  # at the headline working point; None where too few candidates survive
    judged: bool  # whether its error is whole, so that it can be called significant or not
    level: float  # the p below which it is significant
    means: dict[float | None, Ratio] = field(default_factory=dict)  # over replicas, at each point
    replicas: int = 0
    inputs: str = ""  # "equal" or "unequal", where two taggers' differ at nominal

    @property
    def significant_at(self) -> list[float | None]:
        """The working points at which the mean over replicas differs from 1."""
        return [at for at, found in self.means.items() if found.p_value < self.level]

    @property
    def significant(self) -> bool:
        """Whether it differs from 1, by the error that it has; or is a lower limit above 1."""
        if self.ratio and math.isnan(self.ratio.high):
            return self.ratio.low > 1
        return bool(self.significant_at or (self.ratio and self.ratio.p_value < self.level))

    @property
    def upper_limit(self) -> float:
        """The most that the mean over replicas can be at any working point, at 95% confidence.

        It is rounded up, to two decimals; or near 1, to three.
        """
        limit = max(found.upper_limit for found in self.means.values())
        steps = 1000 if abs(limit - 1) < 0.02 else 100
        return math.ceil(limit * steps) / steps if math.isfinite(limit) else limit

    @property
    def size(self) -> float:
        """How far it is from 1, for ranking."""
        return abs(math.log(self.ratio.value)) if self.ratio and self.ratio.value > 0 else 0

    def quantity(self, percent: bool = False, starred: bool = True) -> Quantity:
        """Its ratio, or in `percent` its change; starred if that leaves out training's noise."""
        assert self.ratio is not None
        mark = "*" * (starred and not self.judged)
        return Quantity(self.ratio.value, self.ratio.low, self.ratio.high, percent, mark)


@dataclass(frozen=True)
class Shift:
    """One tagger at one value of a scan, against itself at nominal."""

    scan: str
    value: Value
    retrained: Comparison | None
    frozen: Comparison | None

    @property
    def main(self) -> Comparison:
        """The weightier of the two."""
        both = filter(None, (self.retrained, self.frozen))
        return max(both, key=lambda found: (found.significant, found.size))


def compare(findings: Findings, series: Series, reference: Series, inputs: str = "") -> Comparison:
    """Set two series against each other, as they were trained once."""
    found = findings.ratio(Measure(series, findings.main_metric, findings.headline), reference)
    judged = bool(found and not findings.lacks_training(found, series, reference))
    level = findings.study.verdicts.p_value
    return Comparison(series, reference, found, judged, level, inputs=inputs)


def methods(findings: Findings) -> Iterator[Comparison]:
    """Ways of training and kinds of tagger, by the mean over their replicas where both have any.

    Taggers with different cuts on their inputs are first compared on equal ones, if a scan has any.
    """
    for contrast in contrasts(findings):
        pair = series, reference = contrast.series, contrast.reference
        seen = [_seen(findings, own.tagger, findings.study.channel) for own in pair]
        inputs = "unequal" * (seen[0] != seen[1])
        if inputs and (equal := _on_equal_inputs(findings, series, reference)):
            yield compare(findings, *equal, inputs="equal")
        ratios = contrast.ratios(findings, findings.main_metric) if contrast.replicas else {}
        if means := {at: found for at, found in ratios.items() if found}:
            # The working points are as many chances for a fluctuation, so they share the p.
            level = findings.study.verdicts.p_value / len(means)
            headline = means.get(findings.headline)
            yield Comparison(*pair, headline, True, level, means, contrast.replicas, inputs)
        else:
            yield compare(findings, *pair, inputs)


def _seen(findings: Findings, tagger: str, channel: Channel) -> object:
    settings = findings.study.taggers[tagger]
    return channel.seen_through({*settings.features, *settings.lists})


def _on_equal_inputs(findings: Findings, *pair: Series) -> tuple[Series, Series] | None:
    """The pair with one of them retrained on the other's inputs, in a scan of the channel alone."""
    study = findings.study
    for name, scan in study.scans.items():
        if any(path.partition(".")[0] not in dict(study.channel) for path in scan.setting):
            continue
        for point in (point for point in points_of(study, name) if point.values):
            channel = settings_at(study, point).channel
            for moved, stays in ((1, 0), (0, 1)):
                there = pair[moved]._replace(point=point.name, trained_on=point.name)
                wanted = _seen(findings, pair[stays].tagger, study.channel)
                equal = _seen(findings, there.tagger, channel) == wanted
                if equal and there in findings.series(point.name):
                    return (pair[0], there) if moved else (there, pair[1])
    return None


def scanned(findings: Findings) -> list[str]:
    """The taggers that some scan covers, the leading one first."""
    present = {s.tagger for p in findings.points if p != NOMINAL for s in findings.series(p)}
    order = (leading(findings), findings.study.reference, *findings.combined_taggers)
    return [name for name in dict.fromkeys((*order, *findings.study.taggers)) if name in present]


def is_drawn(findings: Findings, scan: str) -> bool:
    """Whether a scan has figures. Many sources that only reweight are just ranked."""
    ranked = [
        name
        for name, own in findings.study.scans.items()
        if own.reweights and own.systematic and not own.retrain and len(own.values) <= 2
    ]
    return scan not in ranked or len(ranked) < 4


def leading(findings: Findings) -> str:
    """The tagger that the study is about: the reference, unless another clearly beats it."""
    reference = findings.main(findings.study.reference)
    rivals = (compare(findings, findings.main(t), reference) for t in findings.combined_taggers)
    better = [
        (rival.ratio.value, rival.series.tagger)
        for rival in rivals
        if rival.ratio and rival.ratio.low > 1 and rival.significant
    ]
    return max(better)[1] if better else reference.tagger


def shifts(findings: Findings, tagger: str) -> list[Shift]:
    """A tagger at the ends of each scan, and at any inner value that clearly moves it further; or
    at all its values if they are words.

    The scans that move it significantly come first, and among those the one that moves it most.
    """
    main, by_scan = findings.main(tagger), []
    for scan in findings.study.scans:
        points, values = points_of(findings.study, scan), scan_values(findings.study, scan)
        lines = [line for line in lines_of(findings, points).values() if line[0].at_nominal == main]
        found: dict[int, Shift] = {}
        for place, point in enumerate(points):
            there = {line[place] for line in lines} & {*findings.series(point.name)} - {main}
            known = [compare(findings, series, main) for series in there]
            if modes := {own.series.frozen: own for own in known if own.ratio}:
                found[place] = Shift(scan, values[place], modes.get(False), modes.get(True))
        if all(value.numbers for value in findings.study.scans[scan].values):
            found = _ends_and_peak(found, len(points))
        by_scan += [list(found.values())] * bool(found)
    by_scan.sort(key=lambda found: max(map(weight, found)), reverse=True)
    return [shift for found in by_scan for shift in found]


def _ends_and_peak(found: dict[int, Shift], count: int) -> dict[int, Shift]:
    """The inner values are as many chances for a fluctuation, so they share the p."""
    shown = found.keys() & {0, count - 1}
    inner = found.keys() - shown
    reached = max((weight(found[place]) for place in shown), default=(False, 0.0))
    clear = [
        place
        for place in inner
        if replace(main := found[place].main, level=main.level / len(inner)).significant
        and weight(found[place]) > reached
    ]
    shown |= set(sorted(clear, key=lambda place: weight(found[place]))[-1:])
    return {place: found[place] for place in sorted(shown)}


def weight(shift: Shift) -> tuple[bool, float]:
    """What shifts are ranked by."""
    return shift.main.significant, shift.main.size
