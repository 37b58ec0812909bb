"""Which tagger of which study `tagscan compare` sets against which, and where."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from tagscan.compare.studies import Finished, ratio_of, share_events
from tagscan.evaluate.estimates import Ratio
from tagscan.evaluate.records import Measure, Series
from tagscan.report.markup import Quantity, percent

paired = cache(lambda one, other: one is other or share_events(one, other))
"""Whether the ratios between two studies have paired errors."""


@dataclass(frozen=True)
class Line:
    """One tagger and training of one study."""

    study: Finished
    series: Series

    def __str__(self) -> str:
        return self.study.label(self.series)

    def over(self, other: "Line", metric: str, at: float | None) -> Ratio | None:
        """Its ratio to another."""
        above, below = (x.study.estimate(Measure(x.series, metric, at)) for x in (self, other))
        return ratio_of(above, below, paired(self.study, other.study))

    def lacks_training(self, other: "Line", found: Ratio) -> bool:
        """Whether its ratio to another is of two trainings, with the test samples' error alone."""
        learn = any(line.study.learns(line.series) for line in (self, other))
        return learn and not found.with_training and not found.is_identity

    def marked(self, other: "Line", metric: str, at: float | None) -> Quantity | None:
        """Its ratio to another, with a star where the error lacks the noise of training."""
        if not (found := self.over(other, metric, at)):
            return None
        mark = "*" * self.lacks_training(other, found)
        return Quantity(found.value, found.low, found.high, mark=mark)


@dataclass(frozen=True)
class Comparison:
    """The first study is the reference."""

    studies: Sequence[Finished]

    @property
    def metrics(self) -> list[str]:
        """Those that the first study shares with another; the main one first."""
        first, *others = self.studies
        return [name for name in first.metrics if any(name in s.metrics for s in others)]

    @property
    def lines(self) -> list[Line]:
        """Those that figures and tables show."""
        return [Line(study, series) for study in self.studies for series in study.leading]

    def points(self, metric: str) -> list[float | None]:
        """Every study's working points for a metric."""
        found = {m.at for s in self.studies for m in s.evaluation.metrics if m.metric == metric}
        return sorted(found, key=lambda at: at or 0)

    @property
    def headline(self) -> float | None:
        """The first study's headline working point, or the nearest that the most studies have."""
        points = self.points(metric := self.metrics[0])
        stated = self.studies[0].settings.get("evaluation", {}).get("headline")
        if not (wanted := stated if stated in points else points[0]):
            return None
        first, *others = (study.curve(study.leading[0], metric) for study in self.studies)
        return min(
            first,
            key=lambda at: (
                sum(at not in own for own in others),
                at not in points,
                abs(at - wanted),
            ),
            default=wanted,
        )

    def reference(self, line: Line) -> Line:
        """The same tagger in the first study, in the same training if it can; or its reference."""
        first = self.studies[0]
        alike = [series for series in first.series if series.tagger == line.series.tagger]
        alike.sort(key=lambda series: series != line.series)
        return Line(first, (alike or first.leading)[0])

    def words(self, metric: str) -> str:
        """A metric in words."""
        return "area under the curve" if metric == "auc" else metric.replace("_", " ")

    def at(self, metric: str, at: float | None) -> str:
        """A working point in words. A pair's efficiency is taken at a mistag rate."""
        return f" at {percent(at)} {self.variable(metric)}" if at else ""

    def variable(self, metric: str) -> str:
        """What `at` is for a metric."""
        signal = metric.partition("_vs_")[0] if "_vs_" in metric else self.studies[0].signal
        return (
            "mistag rate" if metric.endswith("_efficiency") else f"{signal or 'signal'} efficiency"
        )
