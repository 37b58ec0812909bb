"""A study's evaluations, gathered for whatever reports on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tagscan.arrays import Array
from tagscan.evaluate.estimates import Estimate, Ratio, ratio
from tagscan.evaluate.records import Measure, PointEvaluation, Series
from tagscan.evaluate.settings import NOMINAL
from tagscan.report.settings import ReportOrder
from tagscan.study.schema import Published, Study


@dataclass(frozen=True)
class Findings:
    name: str
    study: Study
    points: dict[str, PointEvaluation]

    @classmethod
    def load(cls, order: ReportOrder, paths: Sequence[Path]) -> "Findings":
        loaded = map(PointEvaluation.load, paths)
        return cls(order.name, order.study, {next(iter(e.metrics)).series.point: e for e in loaded})

    @property
    def headline(self) -> float:
        return self.study.evaluation.headline

    @property
    def working_points(self) -> list[float]:
        return sorted(self.study.evaluation.working_points)

    @property
    def rejections(self) -> dict[str, str]:
        """The metrics, with their names in words."""
        return {f"{name}_rejection": f"{name}-jet rejection" for name in self.study.backgrounds}

    @property
    def combined_taggers(self) -> list[str]:
        """Those that are more than one variable; all, if there are no such."""
        taggers = self.study.taggers
        return [name for name in taggers if taggers[name].kind != "variable"] or list(taggers)

    def main(self, tagger: str) -> Series:
        """A tagger's first training, which stands for it where there is room for one."""
        return Series(NOMINAL, tagger, self.study.trainings_of(tagger)[0], NOMINAL)

    def series(self, point: str = NOMINAL) -> list[Series]:
        return list(dict.fromkeys(measure.series for measure in self.points[point].metrics))

    def estimate(self, measure: Measure) -> Estimate | None:
        evaluation = self.points[measure.series.point]
        return evaluation.metrics.get(measure) or evaluation.curves.get(measure)

    def ratio(self, measure: Measure, reference: Series) -> Ratio | None:
        above, below = self.estimate(measure), self.estimate(measure._replace(series=reference))
        return ratio(above, below) if above and below else None

    def detail(self, series: Series, name: str) -> Array:
        return self.points[series.point].details[f"{series.path}/{name}"]

    def published(self, measure: Measure) -> Published | None:
        wanted = (*measure.series[:3], measure.metric, measure.at)
        for row in self.study.published * (not measure.series.frozen):
            if (row.point, row.tagger, row.training, row.metric, row.at) == wanted:
                return row
        return None

    def tagger_label(self, tagger: str) -> str:
        return self.study.taggers[tagger].label or tagger

    def scan_label(self, scan: str) -> str:
        return self.study.scans[scan].label or " + ".join(self.study.scans[scan].setting)

    def label(self, series: Series) -> str:
        words = [self.tagger_label(series.tagger)]
        if self.study.trainings_of(series.tagger) != ("single",):
            words.append(series.training)
        return " ".join(words) + ", frozen" * series.frozen

    def references(self, series: Series) -> Iterator[Series]:
        """Nominal, the `single` and `pooled` trainings, and the reference tagger."""
        candidates = [
            series.at_nominal,
            series._replace(training="single"),
            series._replace(training="pooled"),
            series._replace(tagger=self.study.reference),
        ]
        yield from (other for other in dict.fromkeys(candidates) if other != series)
