"""The figures of `tagscan compare`."""

import re
from collections.abc import Sequence

from tagscan.compare.lines import Comparison, Line
from tagscan.compare.studies import Finished
from tagscan.evaluate.records import Measure
from tagscan.report.figures.forest import Row, forest
from tagscan.report.figures.overlay import Curve, draw_curves
from tagscan.report.figures.sheet import Figures, Sheet, Stamp
from tagscan.report.figures.style import colour, intervals
from tagscan.report.markup import capitalised

_DASHES = ("-", "--", ":", "-.")
_MOST_CURVES = 12


def shared_stamp(studies: Sequence[Finished]) -> Stamp:
    """What was simulated: once if the studies agree, and otherwise for each."""
    first = studies[0].simulated
    if first and all(study.simulated == first for study in studies):
        return Stamp(beams=first[0], sample=first[1])
    each = (
        f"{s.name}: {'; '.join(filter(None, s.simulated))}." for s in studies if any(s.simulated)
    )
    return Stamp(sample=" ".join(each))


def comparison_figures(found: Comparison) -> Figures:
    """The overlaid curves of each metric, and a forest plot of the main one's ratios."""
    for metric in found.metrics:
        lines = [line for line in found.lines if len(line.study.curve(line.series, metric)) > 1]
        if len(lines) > 1:
            yield f"curves-{re.sub(r'[^A-Za-z0-9]', '_', metric)}", _curves(found, lines, metric)
    metric, at = found.metrics[0], found.headline
    rows = [
        Row(str(line), {"ratio": ratio}, f"Divided by {below}")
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
    top.label(y=capitalised(found.words(metric)))
    bottom.label(x=found.variable(metric))
    return sheet
