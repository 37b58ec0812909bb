"""A study's evaluations, gathered for whatever reports on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from tagscan.arrays import Array
from tagscan.data.samples import ROLES
from tagscan.evaluate.estimates import (
    Estimate,
    Ratio,
    Scatter,
    independent_scatter,
    log_replicas,
    paired_scatter,
    ratio,
)
from tagscan.evaluate.records import Measure, PointEvaluation, Series
from tagscan.evaluate.settings import CURVES, NOMINAL
from tagscan.report.markup import Quantity, capitalised, percent
from tagscan.report.settings import ReportParams
from tagscan.study.points import (
    Point,
    nominal_value,
    parse_point,
    scan_values,
    settings_at,
    sources,
)
from tagscan.study.scans import Value
from tagscan.study.schema import Published, Study
from tagscan.taggers.base import MAX_REPLICAS

_KEEP_THE_START = {"detector", "reconstruction", "modelling"}


@dataclass(frozen=True)
class Findings:
    name: str
    study: Study
    points: dict[str, PointEvaluation]
    _size_factors: dict[str, float] = field(default_factory=dict)

    @classmethod
    def load(cls, params: ReportParams, paths: Sequence[Path]) -> "Findings":
        """The findings in these files of evaluations."""
        loaded = map(PointEvaluation.load, paths)
        return cls(
            params.name, params.study, {next(iter(e.metrics)).series.point: e for e in loaded}
        )

    @property
    def has_thresholds(self) -> bool:
        """Whether the metric is taken at working points."""
        return self.study.traits.metric in CURVES

    @property
    def headline(self) -> float | None:
        """The headline working point, or None without thresholds."""
        return self.study.evaluation.headline if self.has_thresholds else None

    @property
    def working_points(self) -> Sequence[float | None]:
        """The working points in rising order, or only None without thresholds."""
        return sorted(self.study.evaluation.working_points) if self.has_thresholds else [None]

    @property
    def metrics(self) -> dict[str, str]:
        """With their names in words; the main one first."""
        return self.study.metrics

    @property
    def main_metric(self) -> str:
        """The name of the first metric."""
        return next(iter(self.metrics))

    @property
    def factor(self) -> int:
        """The metrics that are shares are shown in per cent."""
        return 1 if self.study.traits.metric == "rejection" else 100

    def heading(self, metric: str, at: float | None = None, whose: bool = False) -> str:
        """For an axis or a table."""
        text = capitalised(self.metrics[metric]) + " (%)" * (self.factor > 1)
        return text + self.at(at, whose)

    def at(self, efficiency: float | None, whose: bool = True) -> str:
        """A working point in words, such as ' at 60% b efficiency'."""
        if efficiency is None:
            return ""
        return f" at {percent(efficiency)}" + f" {self.efficiency}" * whose

    @property
    def efficiency(self) -> str:
        """The signal efficiency in words."""
        return f"{self.study.classes.signal} efficiency"

    @property
    def background(self) -> str:
        """The main one, as in `light jets`."""
        return f"{next(iter(self.study.classes.shares))} {self.study.traits.noun}s"

    @property
    def assumption(self) -> str:
        """A sentence, where the metric rests on a mixture."""
        shares = ", ".join(f"{100 * f:.3g}% {n}" for n, f in self.study.classes.mixture.items())
        return f" Purity assumes {shares} at nominal; elsewhere each follows its yield." * bool(
            shares
        )

    @cached_property
    def sources(self) -> dict[str, tuple[Point | None, Point | None]]:
        """For each scan that is a source of uncertainty, its points down and up."""
        return sources(self.study)

    def quantity(self, found: Estimate) -> Quantity:
        """An estimate in the unit that tables show."""
        return Quantity(
            self.factor * found.value, self.factor * found.low, self.factor * found.high
        )

    def difference(self, measure: Measure, reference: Series) -> Quantity | None:
        """In points of a share, with the paired error of the ratio."""
        found, below = (
            self.ratio(measure, reference),
            self.estimate(measure._replace(series=reference)),
        )
        if not found or not below:
            return None
        value, low, high = (
            100 * below.value * (x - 1) for x in (found.value, found.low, found.high)
        )
        return Quantity(value, low, high, mark=self.mark(found, measure.series, reference))

    def mark(self, found: Ratio, series: Series, reference: Series) -> str:
        """With replicas, a star marks what had to do without them."""
        return "*" * (self.has_replicas and self.lacks_training(found, series, reference))

    @property
    def combined_taggers(self) -> list[str]:
        """Those that are more than one variable; all, if there are no such."""
        return self.study.combined_taggers or list(self.study.taggers)

    def main(self, tagger: str) -> Series:
        """A tagger's first training, which stands for it where there is room for one."""
        return Series(NOMINAL, tagger, self.study.trainings_of(tagger)[0], NOMINAL)

    def series(self, point: str = NOMINAL) -> list[Series]:
        """The taggers and trainings that were measured at a point."""
        return list(dict.fromkeys(measure.series for measure in self.points[point].metrics))

    def estimate(self, measure: Measure) -> Estimate | None:
        """A measure's estimate, at a working point or on a curve, if there is one."""
        evaluation = self.points[measure.series.point]
        return evaluation.metrics.get(measure) or evaluation.curves.get(measure)

    def ratio(self, measure: Measure, reference: Series) -> Ratio | None:
        """The paired ratio of a measure to the same of another series."""
        above, below = self.estimate(measure), self.estimate(measure._replace(series=reference))
        if not (above and below):
            return None
        if above.value == below.value and np.array_equal(above.deviations, below.deviations):
            return ratio(above, below)  # The two are one model on the same jets, or act as such.
        if self.first_fit_counts(measure.series, reference):
            return ratio(replace(above, replicas=np.empty(0)), below)
        return ratio(above, below, self._scatter(measure, reference))

    def first_fit_counts(self, *series: Series) -> bool:
        """Whether a ratio has noise from a first fit that the replicas share, and so cannot show.

        That noise cancels only between points that go on from nominal's fit of one tagger.
        """
        study = self.study
        if not any(study.taggers[own.tagger].shares_start for own in series):
            return False
        points = (parse_point(study, own.trained_on) for own in series)
        scans = [study.scans[scan] for point in points for scan, _ in point.values]
        changed = {path.partition(".")[0] for scan in scans for path in scan.setting}
        warm = all(scan.warm_start for scan in scans) and changed <= _KEEP_THE_START
        return not warm or len({own[1:3] for own in series}) > 1

    def double_ratio(self, measure: Measure, others: Sequence[Series]) -> Ratio | None:
        """The measure over its first other series, divided by the second over the third."""
        four = [measure, *(measure._replace(series=series) for series in others)]
        found = [own for own in map(self.estimate, four) if own and own.value and not own.is_limit]
        if len(found) < len(four):
            return None
        above, below = _product(found[0], found[3]), _product(found[1], found[2])
        if self.first_fit_counts(measure.series, *others):
            return ratio(replace(above, replicas=np.empty(0)), below)
        if self.study.replicas or all(self.same_model(measure.series, other) for other in others):
            return ratio(above, below)
        nominal = self._log_replicas(measure._replace(series=measure.series.at_nominal))
        parts = [(nominal, self._fewer_jets(own.series.trained_on)) for own in four]
        return ratio(above, below, independent_scatter(parts))

    def _scatter(self, measure: Measure, reference: Series) -> Scatter | None:
        """What training adds to a ratio: from the two trainings' replicas, or else nominal's."""
        pair = (measure.series, reference)
        if not self.learn(*pair):
            return None
        own = [self._log_replicas(measure._replace(series=series)) for series in pair]
        if paired := paired_scatter(*own):
            return paired
        if self.study.replicas or self.same_model(*pair):
            return None
        nominal = [self._log_replicas(measure._replace(series=s.at_nominal)) for s in pair]
        factors = [self._fewer_jets(series.trained_on) for series in pair]
        if measure.series.trained_on != reference.trained_on:
            return independent_scatter(list(zip(nominal, factors, strict=True)))
        paired = paired_scatter(*nominal)
        return paired and replace(paired, variance=factors[0] * paired.variance)

    def _log_replicas(self, measure: Measure) -> Array | None:
        if not self.study.taggers[measure.series.tagger].learns:
            return np.zeros(MAX_REPLICAS)
        found = self.estimate(measure)
        return log_replicas(found) if found else None

    def _fewer_jets(self, point: str) -> float:
        """How many times fewer jets a point trains on than nominal; its variance grows as much."""
        if point not in self._size_factors:
            study = self.study
            own = settings_at(study, parse_point(study, point))
            ratios = (n / own.counts(r)[k] for r in ROLES[:2] for k, n in study.counts(r).items())
            self._size_factors[point] = max(1, *ratios)
        return self._size_factors[point]

    @staticmethod
    def same_model(one: Series, other: Series) -> bool:
        """Whether both are one trained model, so that their ratio has no noise from training."""
        return one._replace(point="") == other._replace(point="")

    def lacks_training(self, found: Ratio, series: Series, reference: Series) -> bool:
        """Whether a ratio compares two trainings, but its error is the test sample's alone."""
        trained_apart = self.learn(series, reference) and not self.same_model(series, reference)
        return trained_apart and not found.with_training

    def learn(self, *series: Series) -> bool:
        """Whether any of these taggers learns. One that is given has no noise from training."""
        return any(self.study.taggers[own.tagger].learns for own in series)

    @property
    def has_replicas(self) -> bool:
        """Whether any tagger has replicas."""
        return any(map(self.study.replicas_of, self.study.taggers))

    @property
    def without_replicas(self) -> list[str]:
        """The labels of the taggers whose noise from training is not measured."""
        taggers = self.study.taggers
        unmeasured = (n for n, t in taggers.items() if t.learns and not self.study.replicas_of(n))
        return list(map(self.tagger_label, unmeasured))

    def has_detail(self, series: Series, name: str) -> bool:
        """Whether a series has an array of details of this name."""
        return f"{series.path}/{name}" in self.points[series.point].details

    def curve(self, series: Series, metric: str) -> list[Measure]:
        """The measures on a series' curve, by rising efficiency; the working points among them."""
        stored = self.points[series.point]
        own = (m for m in (*stored.curves, *stored.metrics) if m[:2] == (series, metric) and m.at)
        return sorted(own, key=lambda measure: measure.at or 0)

    def detail(self, series: Series, name: str) -> Array:
        """One of a series' arrays of details."""
        return self.points[series.point].details[f"{series.path}/{name}"]

    def published(self, measure: Measure) -> Published | None:
        """The published value of a measure, if the study gives one."""
        wanted = (*measure.series[:3], measure.metric, measure.at)
        for row in self.study.published * (not measure.series.frozen):
            if row.measure == wanted:
                return row
        return None

    def tagger_label(self, tagger: str) -> str:
        """A tagger's label, or else its name; and both, where another has the same label."""
        labels = {name: own.label or name for name, own in self.study.taggers.items()}
        shared = list(labels.values()).count(label := labels[tagger]) > 1
        return f"{label} ({tagger})" if shared and label != tagger else label

    def scan_label(self, scan: str) -> str:
        """A scan's label, or else its settings."""
        return self.study.scans[scan].title

    def value_label(self, scan: str, value: Value) -> str:
        """A scan's value in words. Settings that are equal all through the scan give one number."""
        own = self.study.scans[scan]
        values = (*own.values, nominal_value(self.study, scan))
        together = all(v.numbers and len({*v.numbers}) == 1 for v in values)
        if together and not any(path.startswith("sizes") for path in own.setting):  # Those add up.
            return Value(value.items[:1]).label
        return value.label

    def value_labels(self, scan: str) -> list[str]:
        """All of a scan's values in words, in their order and with nominal's among them."""
        return [self.value_label(scan, value) for value in scan_values(self.study, scan)]

    def change_label(self, scan: str, value: Value) -> str:
        """A scan's value beside nominal's, as in '1.5 instead of 1'."""
        nominal = self.value_label(scan, nominal_value(self.study, scan))
        return self.value_label(scan, value) + f" instead of {nominal}" * (nominal != NOMINAL)

    def point_label(self, point: str) -> str:
        """A point in words, by the labels of its scans."""
        values = parse_point(self.study, point).values
        changes = (
            f"“{self.scan_label(scan)}” at {self.change_label(scan, v)}" for scan, v in values
        )
        return " and ".join(changes) or NOMINAL

    def label(self, series: Series) -> str:
        """A series in words, with its training where that tells it from others."""
        words = [self.tagger_label(series.tagger)]
        trainings = {own for name in self.study.taggers for own in self.study.trainings_of(name)}
        if len(trainings) > 1 and self.study.trainings_of(series.tagger) != ("single",):
            words.append(series.training)
        return " ".join(words) + ", frozen" * (series.frozen and self.can_retrain(series))

    def can_retrain(self, series: Series) -> bool:
        """Whether 'frozen' and 'retrained' say anything of it: not of a score that is given."""
        both = {other.frozen for other in self.series(series.point) if other[1:3] == series[1:3]}
        return self.learn(series) or len(both) > 1

    def references(self, series: Series) -> Iterator[Series]:
        """Nominal, the `single` and `pooled` trainings, and the reference tagger."""
        candidates = [
            series.at_nominal,
            series._replace(training="single"),
            series._replace(training="pooled"),
            series._replace(tagger=self.study.reference),
        ]
        yield from (other for other in dict.fromkeys(candidates) if other != series)


def _product(one: Estimate, other: Estimate) -> Estimate:
    """For a ratio, which needs no interval. Relative deviations add."""
    value, count = one.value * other.value, min(len(one.replicas), len(other.replicas))
    replicas = one.replicas[:count] * other.replicas[:count]
    return Estimate(value, value, value, one.deviations + other.deviations, replicas)
