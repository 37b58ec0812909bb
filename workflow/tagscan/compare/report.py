"""The CSV files and the page of `tagscan compare`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tagscan.compare.figures import comparison_figures, shared_stamp
from tagscan.compare.lines import Comparison, Line, paired
from tagscan.compare.studies import Finished
from tagscan.evaluate.records import Measure, write_csv
from tagscan.report.figures.style import styled
from tagscan.report.layout import Page, Part, Picture
from tagscan.report.markup import Quantity, capitalised, listing, percent, spreadsheet
from tagscan.report.tables import Block, Cell

_ABSENT = "n/a"
_ERRORS = "Errors: 68%. * marks one that leaves out the noise of training."


def write_comparison(studies: Sequence[Finished], folder: Path) -> list[str]:
    """Write metrics.csv, comparisons.csv, figures/ and report.html. Returns the page's opening."""
    found, figures = Comparison(studies), folder / "figures"
    _write_numbers(found, folder)
    figures.mkdir()
    pictures = []
    with styled():
        for name, sheet in comparison_figures(found):
            sheet.save(figures / name, shared_stamp(studies))
            pictures.append(Picture.read(figures, name, _CAPTIONS[name.partition("-")[0]]))
    opening, remarks = list(_opening(found)), [*_differences(studies), *_pairing(studies)]
    Page(
        title=f"{listing(s.name for s in studies[1:])} against {studies[0].name}",
        subtitle="; ".join(f"{s.name}: {t}" for s in studies if (t := s.settings.get("title"))),
        opening=opening,
        first=next(iter(pictures), None),
        remarks=remarks,
        sections={"Performance": [Part("", pictures[1:], list(_blocks(found)))]},
    ).write(folder / "report.html")
    return [*opening, *remarks]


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
            str(paired(line.study, below.study)).lower(),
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
        elif ratio.is_identity:
            yield f"For {line} and {below}, the same candidates pass{where}."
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
        if paired(study, first):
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
        yield Block(capitalised(words), header, values, "Errors: test sample only, 68%.")
        yield Block(f"Ratio of {words}", header, ratios, _ERRORS)
