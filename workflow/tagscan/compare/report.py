"""The tables, figures and page of `tagscan compare`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tagscan.compare.studies import Finished, ratio_of, share_events
from tagscan.evaluate.estimates import Ratio
from tagscan.evaluate.records import Measure, Series, write_csv
from tagscan.report.figures.forest import Row, forest
from tagscan.report.figures.overlay import Curve, draw_curves
from tagscan.report.figures.sheet import Figures, Sheet, Stamp
from tagscan.report.figures.style import colour, intervals, styled
from tagscan.report.layout import Page, Part, Picture
from tagscan.report.markup import Quantity, percent, spreadsheet
from tagscan.report.tables import Block, Cell

_DASHES = ("-", "--", ":", "-.")
_MOST_CURVES = 12
_ABSENT = "n/a"
_ERRORS = "Errors: 68%. * marks one that leaves out the noise of training."
_paired = cache(lambda one, other: one is other or share_events(one, other))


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
        return ratio_of(above, below, _paired(self.study, other.study))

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


def write_comparison(studies: Sequence[Finished], folder: Path) -> list[str]:
    """Write metrics.csv, comparisons.csv, figures/ and report.html. Returns the page's opening."""
    found, figures = Comparison(studies), folder / "figures"
    _write_numbers(found, folder)
    figures.mkdir()
    pictures = []
    with styled():
        for name, sheet in _figures(found):
            sheet.save(figures / name, _stamp(studies))
            pictures.append(Picture.read(figures, name, _CAPTIONS[name.partition("-")[0]]))
    opening, remarks = list(_opening(found)), [*_differences(studies), *_pairing(studies)]
    Page(
        title=" against ".join((", ".join(s.name for s in studies[1:]), studies[0].name)),
        subtitle="; ".join(f"{s.name}: {s.settings.get('title') or 'no title'}" for s in studies),
        opening=opening,
        first=next(iter(pictures), None),
        remarks=remarks,
        sections={"Performance": [Part("", pictures[1:], list(_blocks(found)))]},
    ).write(folder / "report.html")
    return [*opening, *remarks]


def _stamp(studies: Sequence[Finished]) -> Stamp:
    """What was simulated: once if the studies agree, and otherwise for each."""
    first = studies[0].simulated
    if first and all(study.simulated == first for study in studies):
        return Stamp(beams=first[0], sample=first[1])
    each = (
        f"{s.name}: {'; '.join(filter(None, s.simulated))}." for s in studies if any(s.simulated)
    )
    return Stamp(sample=" ".join(each))


_CAPTIONS = {
    "curves": "Each study's taggers at nominal, with 68% bands from the test sample. Below: the "
    "ratio to the first study's reference tagger.",
    "ratios": "Each tagger over the same one in the first study, or else over its reference. "
    + _ERRORS,
}


def _write_numbers(found: Comparison, folder: Path) -> None:
    def names(line: Line) -> list[str]:
        return [*map(spreadsheet, (line.study.name, *line.series[1:3]))]

    rows = (
        (*names(Line(study, m.series)), m.metric, m.at, e.value, e.low, e.high)
        for study in found.studies
        for m, e in study.evaluation.metrics.items()
    )
    own = ("study", "tagger", "training")
    write_csv(folder / "metrics.csv", (*own, "metric", "at", "value", "low", "high"), rows)
    lines = [Line(study, series) for study in found.studies[1:] for series in study.series]
    ratios = (
        (
            *(*names(line), *names(below), metric, at, r.value, r.low, r.high, r.errors),
            str(_paired(line.study, below.study)).lower(),
        )
        for line, below in zip(lines, map(found.reference, lines), strict=True)
        for metric in found.metrics
        for at in found.points(metric)
        if (r := line.over(below, metric, at))
    )
    header = (*own, *(f"ref_{name}" for name in own), "metric", "at", "ratio", "low", "high")
    write_csv(folder / "comparisons.csv", (*header, "errors", "paired"), ratios)


def _opening(found: Comparison) -> Iterator[str]:
    metric, at = found.metrics[0], found.headline
    for study in found.studies[1:]:
        lines = [Line(study, series) for series in study.leading]
        line = min(lines, key=lambda own: own.series.tagger != found.reference(own).series.tagger)
        below, words = found.reference(line), found.words(metric)
        where = found.at(metric, at)
        absent = [x for x in (line, below) if not x.study.estimate(Measure(x.series, metric, at))]
        if absent:
            yield f"The {words} of {absent[0]} was not measured{where}."
        elif not (ratio := line.over(below, metric, at)):
            yield f"For {line} against {below}, too few candidates pass to tell."
        else:
            times = str(Quantity(ratio.value, ratio.low, ratio.high)).replace(">", "more than")
            end = "; the error leaves out the noise of training" * line.lacks_training(below, ratio)
            yield f"{line} has {times} times the {words} of {below}{where}{end}."


def _differences(studies: Sequence[Finished]) -> Iterator[str]:
    first = studies[0]
    for study in studies[1:]:
        for what, own in study.choice_of_jets.items():
            usual = first.choice_of_jets.get(what, own)
            if own.replace(" ", "") != usual.replace(" ", ""):
                yield (
                    f"{study.name} and {first.name} differ in their {what} "
                    f"({own} against {usual}), so their ratios may show more than the taggers."
                )


def _pairing(studies: Sequence[Finished]) -> Iterator[str]:
    first = studies[0]
    for study in studies[1:]:
        both = f"{study.name} and {first.name}"
        if _paired(study, first):
            yield f"{both} share test events, so the errors of their ratios are paired."
        elif study.resampling == first.resampling:
            yield f"{both} share few or no test events, so their errors add in quadrature."
        else:
            yield (
                f"{both} differ in their seed or their number of resamples, so they cannot be "
                "paired: their errors add in quadrature."
            )


def _blocks(found: Comparison) -> Iterator[Block]:
    for metric in found.metrics:
        points, words = found.points(metric), found.words(metric)
        header = [found.variable(metric), *map(percent, filter(None, points))]
        header = header if points[0] else ["Tagger", "Value"]
        values: list[list[Cell]] = []
        ratios: list[list[Cell]] = []
        for line in found.lines:
            estimates = (line.study.estimate(Measure(line.series, metric, at)) for at in points)
            cells = (Quantity(e.value, e.low, e.high) if e else _ABSENT for e in estimates)
            values.append([str(line), *cells])
            if line.study is not (below := found.reference(line)).study:
                own = (line.marked(below, metric, at) or _ABSENT for at in points)
                ratios.append([f"{line} / {below}", *own])
        yield Block(words.capitalize(), header, values, "Errors: test sample only, 68%.")
        yield Block(f"Ratio of {words}", header, ratios, _ERRORS)


def _figures(found: Comparison) -> Figures:
    for metric in found.metrics:
        lines = [line for line in found.lines if len(line.study.curve(line.series, metric)) > 1]
        if len(lines) > 1:
            yield f"curves-{re.sub(r'[^A-Za-z0-9]', '_', metric)}", _curves(found, lines, metric)
    metric, at = found.metrics[0], found.headline
    rows = [
        Row(str(line), {"ratio": ratio}, f"against {below}")
        for line, below in zip(found.lines, map(found.reference, found.lines), strict=True)
        if line.study is not below.study and (ratio := line.marked(below, metric, at))
    ]
    if rows:
        rows.sort(key=lambda row: row.group)
        yield "ratios", forest(rows, f"Ratio of {found.words(metric)}{found.at(metric, at)}")


def _curves(found: Comparison, lines: Sequence[Line], metric: str) -> Sheet:
    """A study has a colour and a tagger its dashes; of too many, each study's first ones stay."""
    most, curves = max(_MOST_CURVES // len(found.studies), 1), []
    lines = [line for line in lines if line.series in line.study.leading[: min(most, len(_DASHES))]]
    taggers = list(dict.fromkeys(line.series.tagger for line in lines))
    for line in lines:
        x = line.study.curve(line.series, metric)
        values = intervals([line.study.estimate(Measure(line.series, metric, at)) for at in x])
        ratios = (
            None if line is lines[0] else intervals([line.over(lines[0], metric, at) for at in x])
        )
        place = line.study.leading.index(line.series)
        place = taggers.index(line.series.tagger) if len(taggers) <= len(_DASHES) else place
        style = {"color": colour(found.studies.index(line.study)), "linestyle": _DASHES[place]}
        curves.append(Curve(str(line), x, values, ratios, style))
    sheet = Sheet((2.75, 1.15))
    top, bottom = sheet.panel, sheet.panels[1, 0]
    sheet.legend(draw_curves(curves, top, bottom, log=metric.endswith("rejection")))
    top.label(y=found.words(metric).capitalize())
    bottom.label(x=found.variable(metric))
    return sheet
