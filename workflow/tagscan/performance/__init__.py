"""The Python API for existing scores: `measure` gives curves and paired ratios, `draw` shows them.

found = measure({"old": old, "new": new}, labels, weights, events)
draw(found, axes, ratio_axes)
"""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from tagscan.errors import UserError, suggest
from tagscan.evaluate.records import Measure, Series
from tagscan.evaluate.settings import NOMINAL
from tagscan.fields import KeyFault, faults_in
from tagscan.ntuples.jets import jets_in
from tagscan.ntuples.layout import FLAVOURS
from tagscan.ntuples.memory import Arrays
from tagscan.performance.evaluation import Request, evaluate
from tagscan.performance.scores import Score
from tagscan.report.findings import Findings
from tagscan.sources import table

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Performance", "draw", "measure"]

WORKING_POINTS = (0.7, 0.6, 0.77, 0.85)
_ROWS_AT_ONCE = 250_000
_ARGUMENTS = {"working_points": "at", "headline": "at", "columns": "scores", "channel": "fractions"}


@dataclass(frozen=True)
class Performance:
    """What `measure` found. Intervals are 68%, and `high` is NaN for a lower limit."""

    findings: Findings

    @property
    def remarks(self) -> tuple[str, ...]:
        """What was left out or had no score, in sentences."""
        return self.findings.study.source.remarks

    def metrics(self) -> "pd.DataFrame":
        """The working points and the area under the curve: tagger, metric, at, value, low, high."""
        found = self.findings.points[NOMINAL].metrics.items()
        rows = [(m.series.tagger, m.metric, m.at, e.value, e.low, e.high) for m, e in found]
        return _frame(rows, "tagger metric at value low high")

    def curves(self) -> "pd.DataFrame":
        """Each background's rejection at each signal efficiency `at`, in the same columns."""
        found = [(m, e) for m in self._measures() if (e := self.findings.estimate(m))]
        rows = [(m.series.tagger, m.metric, m.at, e.value, e.low, e.high) for m, e in found]
        return _frame(rows, "tagger metric at value low high")

    def ratios(self, reference: str | None = None) -> "pd.DataFrame":
        """The curves over a tagger's, by default the first's, with paired errors and p-values."""
        below = self._series(reference)
        found = [(m, self.findings.ratio(m, below)) for m in self._measures() if m.series != below]
        rows = [
            (m.series.tagger, below.tagger, m.metric, m.at, r.value, r.low, r.high, r.p_value)
            for m, r in found
            if r
        ]
        return _frame(rows, "tagger ref_tagger metric at ratio low high p_value")

    def _series(self, tagger: str | None) -> Series:
        study = self.findings.study
        if tagger is not None and tagger not in study.taggers:
            raise UserError(f"no tagger '{tagger}'. {suggest(tagger, study.taggers)}")
        return self.findings.main(tagger or study.reference)

    def _measures(self) -> Iterator[Measure]:
        for series in self.findings.series():
            for metric in self.findings.metrics:
                yield from self.findings.curve(series, metric)


def measure(
    scores: ArrayLike | Mapping[str, ArrayLike],
    labels: ArrayLike,
    weights: ArrayLike | None = None,
    events: ArrayLike | None = None,
    *,
    classes: Mapping[str, Any] | None = None,
    at: float | Sequence[float] = WORKING_POINTS,
    fractions: Mapping[str, float] | None = None,
    resamples: int = 500,
) -> Performance:
    """Rejection against efficiency for each tagger, with errors from a bootstrap by event.

    Every array has one row a jet. `scores` maps each tagger's name to its scores, high for the
    signal; or to its probabilities as [jet, class], from which D is built with these `fractions`
    of the lesser backgrounds. NaN or a mask means no score. `weights` may be negative. Jets with
    equal `events` are resampled together. `classes` maps names to one or several labels, the
    signal's first; the default is {"b": 5, "c": 4, "light": 0}. `at` are the working points.
    """
    given = {"labels": labels, "weights": weights, "events": events}
    for name in (name for name, own in given.items() if np.ma.is_masked(own)):
        raise UserError(f"{name}: some are masked. Leave those jets out of every array.")
    columns = {name: np.asarray(own) for name, own in given.items() if own is not None}
    several = isinstance(scores, Mapping) or hasattr(scores, "columns")  # as a data frame has
    named: Any = scores if several else {"score": scores}
    taggers, names = [], list(classes or FLAVOURS)
    for name in named:
        values = named[name]
        values = (
            values.astype("f8").filled(np.nan) if np.ma.is_masked(values) else np.asarray(values)
        )
        if values.ndim == 2 and values.shape[1] != len(names):
            cause = f"has {values.shape[1]} probabilities a jet, for the classes {', '.join(names)}"
            raise UserError(f"scores: {name} {cause}")
        own = {f"scores[{name}]": values}
        if values.ndim == 2:
            own = {f"{name}_p{kind}": column for kind, column in zip(names, values.T, strict=True)}
        taggers.append(Score(str(name), tuple(own)))
        columns |= own
    arrays = Arrays(columns)
    points = np.atleast_1d(at).tolist()
    evaluation = {
        "working_points": points,
        "headline": next(iter(points), None),
        "resamples": resamples,
    }
    layout = {"files": "the arrays", "label": "labels", "classes": dict(classes or FLAVOURS)}
    layout |= {
        key: own for key, own in (("weight", "weights"), ("group", "events")) if own in columns
    }
    shares = {name: [value] for name, value in (fractions or {}).items()}
    try:
        source = table.Table.model_validate(layout)
        request = Request(
            "scores", source, taggers, shares, {"evaluation": evaluation}, not classes
        )
        with tempfile.TemporaryDirectory() as scratch:
            found = evaluate(
                request,
                lambda own, wanted, tally: jets_in(arrays, own, wanted, _ROWS_AT_ONCE, tally),
                Path(scratch),
            )
    except ValidationError as error:
        keys, cause = next(faults_in(error))
        raise UserError(f"{keys[0]}: {cause}") from error
    except KeyFault as fault:
        key = fault.key.removeprefix("evaluation.").partition(".")[0]
        raise UserError(f"{_ARGUMENTS.get(key, key)}: {fault}") from fault
    return Performance(found)


def draw(
    performance: Performance,
    axes: Any,
    ratio_axes: Any = None,
    *,
    background: str | None = None,
    reference: str | None = None,
) -> None:
    """Draw each tagger's rejection of one background, by default the main one, on matplotlib axes.

    `ratio_axes` get the paired ratios to the `reference` tagger, by default the first.
    """
    from tagscan.report.figures.overlay import Curve, draw_curves
    from tagscan.report.figures.panel import Panel
    from tagscan.report.figures.style import intervals, typeset

    findings, below = performance.findings, performance._series(reference)
    metrics = {own: f"{name}_rejection" for name, own in findings.study.classes.backgrounds.items()}
    if background is not None and background not in metrics:
        raise UserError(f"no background '{background}'. {suggest(background, metrics)}")
    metric = metrics[background] if background else findings.main_metric
    curves: list[Curve] = []
    for series in findings.series():
        measures = findings.curve(series, metric)
        values = intervals([*map(findings.estimate, measures)])
        ratios = intervals([findings.ratio(measure, below) for measure in measures])
        x = [measure.at for measure in measures]
        style = {"color": f"C{len(curves)}"}
        curves.append(Curve(series.tagger, x, values, None if series == below else ratios, style))
    top, bottom = Panel(axes), None if ratio_axes is None else Panel(ratio_axes)
    handles = draw_curves(curves, top, bottom)
    top.label(y=findings.heading(metric))
    (bottom or top).label(x=findings.efficiency)
    axes.legend(handles.values(), map(typeset, handles))


def _frame(rows: Sequence[tuple[Any, ...]], columns: str) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows, columns=columns.split())
