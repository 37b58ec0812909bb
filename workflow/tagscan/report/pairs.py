"""The tables of a study's pairs of classes: at nominal, and over a scan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tagscan.data.traits import REAL_HEAVY_FLAVOUR
from tagscan.evaluate.records import Measure, Series
from tagscan.evaluate.settings import NOMINAL, Pair
from tagscan.report.findings import Findings
from tagscan.report.markup import Quantity, capitalised, percent
from tagscan.report.tables import PUBLISHED, Block, Cell, lines_of, paired_errors
from tagscan.study.points import nominal_value, points_of
from tagscan.study.scans import Value

_HEADLINE_RATE = 0.01
_ERRORS = "Errors: test sample only (68%, bootstrap by production event)."


@dataclass(frozen=True)
class PairMetric:
    """A pair's efficiency at one mistag rate, or its rejection at one efficiency."""

    name: str
    at: float

    @property
    def factor(self) -> int:
        """Efficiencies are shown in per cent."""
        return 100 if self.name.endswith("_efficiency") else 1

    @property
    def words(self) -> str:
        """What it is, without the pair's name."""
        if self.factor > 1:
            return f"efficiency at {percent(self.at)} mistags"
        return f"rejection at {percent(self.at)} efficiency"

    def of(self, series: Series) -> Measure:
        """The measure of a series."""
        return Measure(series, self.name, self.at)


def metrics_of(name: str, pair: Pair) -> list[PairMetric]:
    """All that a pair asks for."""
    return [PairMetric(metric, at) for metric, own in pair.measured(name).items() for at in own]


def headline_of(name: str, pair: Pair) -> PairMetric:
    """The one that scans show: the efficiency at 1% mistags, or else the first."""
    every = metrics_of(name, pair)
    return next((own for own in every if own.factor > 1 and own.at == _HEADLINE_RATE), every[0])


def pair_series(findings: Findings, name: str) -> list[Series]:
    """The nominal series that are measured in a pair."""
    every = metrics_of(name, findings.study.evaluation.pairs[name])
    return [s for s in findings.series() if any(findings.estimate(own.of(s)) for own in every)]


def value_of(findings: Findings, metric: PairMetric, series: Series) -> Cell:
    """Its estimate for a series, in the unit that tables show."""
    if not (found := findings.estimate(metric.of(series))):
        return "n/a"
    k = metric.factor
    return Quantity(k * found.value, k * found.low, k * found.high)


def _published(findings: Findings, metric: PairMetric, series: Series) -> str:
    known, k = findings.published(metric.of(series)), metric.factor
    return f"{k * known.value:g} ± {k * known.error:g}" if known else ""


def nominal_blocks(findings: Findings) -> Iterator[Block]:
    """One block a pair."""
    for name, pair in findings.study.evaluation.pairs.items():
        every, rows = metrics_of(name, pair), list[Sequence[Cell]]()
        for series in pair_series(findings, name):
            rows.append([findings.label(series), *(value_of(findings, m, series) for m in every)])
            if real := _real_shares(findings, name, series):
                rows.append(
                    ["its mistags with real heavy flavour", *real, *[""] * (len(every) - len(real))]
                )
            if any(known := [_published(findings, metric, series) for metric in every]):
                rows.append([PUBLISHED, *known])
        header = ["Tagger", *(capitalised(m.words) + " (%)" * (m.factor > 1) for m in every)]
        note = (
            _ERRORS
            + " A tagger with a single score is measured only where its signal is the pair's."
        )
        yield Block(
            capitalised(pair.title),
            header,
            rows,
            note if pair_series(findings, name) != findings.series() else _ERRORS,
        )


def _real_shares(findings: Findings, name: str, series: Series) -> list[str]:
    """At each mistag rate. In a background without b or c, those come from gluon splitting."""
    study, key = findings.study, f"pairs/{name}/causes"
    heavy = {"b", "c"} & set(study.evaluation.pairs[name].background)
    if (
        heavy
        or REAL_HEAVY_FLAVOUR not in study.traits.causes
        or not findings.has_detail(series, key)
    ):
        return []
    real = list(study.traits.causes).index(REAL_HEAVY_FLAVOUR)
    return [
        f"{own[real] / own.sum():.0%}" if own.sum() > 0 else ""
        for own in findings.detail(series, key)
    ]


def change(findings: Findings, metric: PairMetric, series: Series) -> Quantity | None:
    """The relative change from nominal, starred if its error leaves out training's noise."""
    if not (found := findings.ratio(metric.of(series), series.at_nominal)):
        return None
    mark = "*" * findings.lacks_training(found, series, series.at_nominal)
    return Quantity(found.value, found.low, found.high, percent=True, mark=mark)


def step_label(findings: Findings, scan: str, value: Value) -> str:
    """A scan's value after nominal's, as in '1 → 2'."""
    ends = (findings.value_label(scan, own) for own in (nominal_value(findings.study, scan), value))
    return " → ".join(ends).removeprefix(f"{NOMINAL} → ")


def scan_blocks(findings: Findings, scan: str) -> Iterator[Block]:
    """Each pair's headline over a scan, and its change from nominal."""
    study = findings.study
    header = [findings.scan_label(scan), *findings.value_labels(scan)]
    for name, pair in study.evaluation.pairs.items():
        metric, measured = headline_of(name, pair), pair_series(findings, name)
        lines = lines_of(findings, points_of(study, scan))
        rows: list[list[Cell]] = []
        for label, line in lines.items():
            if line[0].at_nominal in measured:
                changes = (
                    NOMINAL if s.point == NOMINAL else change(findings, metric, s) for s in line
                )
                rows.append([label, *(value_of(findings, metric, series) for series in line)])
                rows.append(["its relative change", *(own or "n/a" for own in changes)])
        if rows:
            title = f"{capitalised(pair.title)}: {metric.words}" + " (%)" * (metric.factor > 1)
            yield Block(title, header, rows, paired_errors(findings))
