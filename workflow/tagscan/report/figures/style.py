"""What the figures share."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from tagscan.arrays import Array
from tagscan.evaluate.estimates import Estimate, Ratio
from tagscan.evaluate.records import Series
from tagscan.report.findings import Findings
from tagscan.report.markup import mathtext
from tagscan.study.schema import Study

Figures = Iterator[tuple[str, Figure]]

# Okabe and Ito's colours, which colour-blind readers can tell apart, and two more.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),
    *("#8C6D31", "#7F7F7F", "#6A3D9A"),
)
RC: dict[Any, Any] = {
    **{f"{axis}tick.direction": "in" for axis in "xy"},
    **{"xtick.top": True, "ytick.right": True, "legend.frameon": False, "legend.fontsize": 8.5},
    **{"font.size": 10, "axes.titlesize": 10, "lines.linewidth": 1.4, "savefig.dpi": 130},
}


def colour(number: int) -> str:
    """The colour of the n-th series."""
    return COLOURS[number % len(COLOURS)]


def class_styles(study: Study) -> dict[int, tuple[str, str, str]]:
    """By label: the name, colour and line style of each class."""
    names = (study.classes.signal, *study.classes.shares)
    lines = ("-", "--", "-.", ":")
    return {study.labels[name]: (name, colour(i), lines[i % 4]) for i, name in enumerate(names)}


def panels(
    rows: int, columns: int, size: tuple[float, float], **options: Any
) -> tuple[Figure, Any]:
    """`size` is that of one column, in inches. The axes come as [row, column]."""
    figure = Figure(figsize=(size[0] * columns, size[1]), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def with_ratio_panels(columns: int, width: float = 6.4) -> tuple[Figure, Any]:
    """A figure with a panel of ratios under each of its panels."""
    return panels(2, columns, (width, 5.6), sharex="col", height_ratios=(2.4, 1))


def intervals(found: Sequence[Estimate | Ratio | None]) -> Array:
    """Rows of values, lows and highs; NaN for a limit or for what is missing."""
    rows = np.array([(f.value, f.low, f.high) if f else (np.nan,) * 3 for f in found]).T
    return np.where(np.isnan(rows[2]), np.nan, rows)


def error_bars(axes: Any, x: Any, rows: Array, **style: Any) -> None:
    """Draw rows of values, lows and highs as points with bars."""
    errors = np.maximum([rows[0] - rows[1], rows[2] - rows[0]], 0)
    axes.errorbar(x, rows[0], errors, **{"marker": "o", "markersize": 3.5, "linewidth": 1} | style)


def note_errors(axes: Any, findings: Findings, pairs: Iterable[tuple[Series, Series]]) -> None:
    """Name, in a panel of ratios, the taggers whose errors leave out the noise of training."""
    names = {
        findings.tagger_label(series.tagger): None
        for pair in pairs
        for series in pair
        if not findings.same_model(*pair)
        if findings.tagger_label(series.tagger) in findings.without_replicas
    }
    if names:
        text = f"no training noise in the errors of {', '.join(names)}"
        axes.set_title(mathtext(text), loc="right", fontsize=7, color="grey", pad=2)


def log_scale(axes: Any) -> None:
    """With plain numbers, and enough of them over a short range."""
    if np.isfinite(top := axes.dataLim.ymax) and top > 0:
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
