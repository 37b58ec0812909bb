"""Forest plots: a row for each comparison, with its interval drawn and its numbers beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator

from tagscan.arrays import Array
from tagscan.report.figures.sheet import Sheet
from tagscan.report.figures.style import GREY, SMALL, colour, inches, swatch, typeset
from tagscan.report.markup import Quantity

_LINE = 0.2  # inches
_LONGEST_LABEL = 2.05
_CROWDING = 150  # per cent. A larger change would squeeze all others on a linear axis.
_SECOND = ("frozen", "up")  # These columns have the open marker, with or without the other.


@dataclass(frozen=True)
class Row:
    """Its numbers by the name of their column. Rows of one `group` stand under that heading."""

    label: str
    numbers: Mapping[str, Quantity]
    group: str = ""
    aside: Mapping[str, Quantity] = field(default_factory=dict)  # printed, but not drawn


def forest(rows: Sequence[Row], quantity: str, unity: float = 1) -> Sheet:
    """Draw rows of one `quantity`, about a line at `unity`. Changes in per cent lie about 0."""
    names = dict.fromkeys(name for row in rows for name in row.numbers)
    drawn = sorted(names, key=lambda name: name in _SECOND)
    looks = {name: _marker(max(n, name in _SECOND)) for n, name in enumerate(drawn)}
    columns = {name: 0.0 for row in rows for name in (*drawn, *row.aside)}
    for name in columns:
        cells = [_cell({**row.numbers, **row.aside}.get(name)) for row in rows]
        columns[name] = 0.18 + max(map(inches, (*cells, *typeset(name, 0.95).splitlines())))
    labels = [typeset(row.label, _LONGEST_LABEL) for row in rows]
    left, right = max(0.6, 0.25 + max(map(inches, labels))), sum(columns.values()) + 0.1
    width = max(5.6 - left - right, 2.1)
    places, headings, height = _places(rows, labels, left + width + right - 0.3)
    sheet = Sheet((height,), width=width, left=left, right=right)
    sheet.headroom = 0.17 * max(len(typeset(name, 0.95).splitlines()) for name in columns)
    sheet.indent = 0.1
    panel, axes = sheet.panel, sheet.panel.axes
    down = axes.get_yaxis_transform()

    def write(x: float, y: float, text: str, **style: Any) -> None:
        """`x` is in inches from the left end of the axes."""
        axes.text(x / width, y, text, **{"transform": down, "size": SMALL, "va": "center"} | style)

    for y, heading in headings:
        ground = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        write(0.1 - left, y, heading, weight="bold", bbox=ground)
    for row, label, y in zip(rows, labels, places, strict=True):
        write(-0.08, y, label, ha="right")
        axes.axhspan(y - _LINE / 2 + 0.012, y + _LINE / 2 - 0.012, color="#f1f3f5", lw=0, zorder=0)
        for name, number in row.numbers.items():
            shift = 0.075 * (drawn.index(name) - (len(drawn) - 1) / 2) * (len(row.numbers) > 1)
            value, low, high = _shown(number)
            limit = {"marker": ">"} if np.isnan(high) else {}
            axes.plot([low, high], [y + shift] * 2, color=looks[name]["color"], linewidth=1.4)
            axes.plot(value, y + shift, **looks[name] | limit)
        for name, number in {**row.numbers, **row.aside}.items():
            series = ": ".join(filter(None, (row.group, row.label)))
            what = f"{quantity}: {name}" if name in drawn else name
            panel.note(series, [None], np.array([_shown(number)]).T, quantity=what)
    end = width
    for name, room in columns.items():
        end += room
        ink = looks[name]["color"] if name in drawn and len(drawn) > 1 else "black"
        write(end, -0.02, typeset(name, 0.95), ha="right", va="bottom", color=ink, ma="right")
        for row, y in zip(rows, places, strict=True):
            write(end, y, _cell({**row.numbers, **row.aside}.get(name)), ha="right")
    axes.axvline(unity, color=GREY, linewidth=0.8, zorder=0.5)
    _frame(sheet, quantity, unity, height)
    if len(drawn) > 1:
        sheet.legend({name: swatch(**looks[name]) for name in drawn})
        if sum(inches(name) + 0.5 for name in drawn) < left + width:
            sheet.headroom -= 0.17  # The legend stands beside the names of the columns.
    return sheet


def _places(
    rows: Sequence[Row], labels: Sequence[str], width: float
) -> tuple[list[float], list[tuple[float, str]], float]:
    """In inches from the top: each row's middle, each heading with its middle, and the foot."""
    places, headings, y, group = [], [], 0.04, ""
    for row, label in zip(rows, labels, strict=True):
        if row.group != group:
            heading = typeset(group := row.group, width, SMALL * 1.1)
            room = 0.07 + 0.16 * len(heading.splitlines())
            headings.append((y + 0.02 + room / 2, heading))
            y += room
        room = _LINE + 0.15 * label.count("\n")
        places.append(y + room / 2)
        y += room
    return places, headings, y + 0.12


def _frame(sheet: Sheet, quantity: str, unity: float, height: float) -> None:
    panel, axes = sheet.panel, sheet.panel.axes
    axes.set(ylim=(height, 0), yticks=[])
    axes.minorticks_off()
    axes.tick_params(top=False)
    axes.spines[["left", "right", "top"]].set_visible(False)
    low, high = axes.dataLim.intervalx
    if high - low < 1e-6:  # Nothing moves, but for rounding.
        axes.set_xlim(low := low - 0.1, high := high + 0.1)
    if unity == 1 and low > 0 and high > 3 * low:
        panel.log_scale("x")
        axes.set_xlim(low / 1.2, high * 1.2)
    else:
        bins = int(panel.size[0] / (0.36 if high - low > 8 else 0.5))  # Small numbers are longer.
        axes.xaxis.set_major_locator(MaxNLocator(bins, steps=[1, 2, 5, 10], min_n_ticks=3))
        if unity == 0 and low > -100 and high > _CROWDING:
            axes.set_xscale("function", functions=(_to_log, lambda x: 100 * np.expm1(x)))
            axes.minorticks_off()
            axes.set_xlim(0.9 * (100 + low) - 100, 1.1 * (100 + high) - 100)
            doublings = np.arange(-8, 9) * (1 + int(np.log2((100 + high) / (100 + low)) / bins))
            axes.xaxis.set_major_locator(
                FixedLocator([round(100 * 2.0**n - 100) for n in doublings])
            )
        sign = "+" * (unity == 0)
        axes.xaxis.set_major_formatter(
            FuncFormatter(lambda x, _: f"{x:{sign * bool(x)}g}".replace("-", "−"))
        )
    middle = axes.get_position().intervalx.mean()
    room = 2 * min(middle, 1 - middle) * sheet.figure.get_figwidth() - 0.1
    axes.set_xlabel(typeset(quantity, room, 10.5), loc="center", size=10.5)
    panel.variable = "comparison"


def _to_log(percent: Array) -> Array:
    return np.asarray(np.log(np.maximum(1 + percent / 100, 1e-9)))


def _shown(number: Quantity) -> tuple[float, float, float]:
    factor, offset = (100, 1) if number.percent else (1, 0)
    value, low, high = (factor * (x - offset) for x in (number.value, number.low, number.high))
    return value, low, high


def _cell(number: Quantity | None) -> str:
    if not number:
        return ""
    if np.allclose([number.low, number.high], 1, rtol=1e-9, atol=0):
        return "no effect"
    value, up, down = number.parts()
    uneven = f"{value}$^{{+{up}}}_{{−{down}}}$" + "%" * number.percent + number.mark
    return (str(number) if up == down else uneven).replace("-", "−")


def _marker(number: int) -> dict[str, Any]:
    ink = colour(number)
    shape = {"marker": "osD^v"[number % 5], "markersize": 5.5 - 0.8 * bool(number)}
    return shape | {"color": ink, "mfc": "white" if number else ink, "linestyle": "none"}
