"""One pair of axes that keeps the numbers which it shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib import markers
from matplotlib.lines import Line2D
from matplotlib.ticker import (
    AutoLocator,
    FixedFormatter,
    FixedLocator,
    FuncFormatter,
    LogLocator,
    MaxNLocator,
    NullFormatter,
    NullLocator,
)

from tagscan.arrays import Array
from tagscan.report.figures.style import SMALL, inches, plain, power_of_ten, typeset

Numbers = tuple[str, str, str, object, object, float, float, float]
"""The quantity, series, variable, x, the end of x's bin, and the value with its low and high."""
_LEAST_SPAN = 1e-3  # of an axis, relative to its values


@dataclass
class Panel:
    """`rows` are values, lows and highs, [3, x]; or values alone. Labels are plain text."""

    axes: Any
    variable: str = ""  # along x, where the axes do not say it themselves
    subject: str = ""  # what tells it from the other panels, where no title does
    _series: list[tuple[str, str, Sequence[Any], Sequence[Any], Array]] = field(
        default_factory=list
    )
    _reach: list[tuple[Array, Array]] = field(default_factory=list)  # of x and the highest y
    _entries: dict[str, Any] = field(default_factory=dict)
    _legend: dict[str, Any] | None = None

    @property
    def size(self) -> Array:
        """Its width and height in inches."""
        return np.asarray(self.axes.get_position().size * self.axes.figure.get_size_inches())

    def label(self, x: str = "", y: str = "", title: str = "") -> None:
        """Name its axes, in lines that fit beside them."""
        width, height = self.size
        if x:
            self.axes.set_xlabel(typeset(x, width + 0.5, 11.5))
        if y:
            size = 11.5 if inches(y, 11.5) < height else 10
            self.axes.set_ylabel(typeset(y, height + 0.03, size, most=2), size=size)
        if title:
            self.axes.set_title(typeset(title, width, 10.5), loc="left", pad=4)

    def note(self, label: str, x: Any, rows: Any, x_to: Any = None, quantity: str = "") -> Array:
        """Keep numbers that are drawn by other means. By default they are what the y axis names."""
        rows = np.asarray(rows, float)
        rows = rows if rows.ndim == 2 else np.vstack([rows, np.full((2, len(rows)), np.nan)])
        ends = [None] * len(x) if x_to is None else list(x_to)
        self._series.append((quantity, label, list(x), ends, rows))
        return np.asarray(rows)

    def line(self, x: Any, rows: Any, label: str, **style: Any) -> None:
        """Draw a curve, with a band if it has lows and highs."""
        value, low, high = self.note(label, x, rows)
        (line,) = self.axes.plot(x, value, **style)
        if np.isfinite(high).any():
            self.axes.fill_between(x, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
        self._shown(label, line, x, np.fmax(value, high))

    def points(self, x: Any, rows: Any, label: str, at: Any = None, **style: Any) -> None:
        """Draw points with error bars. `at` gives their places, where these differ from `x`."""
        self._bars(x if at is None else at, self.note(label, x, rows), label, **style)

    def bins(self, edges: Any, rows: Any, label: str, at: Any, **style: Any) -> None:
        """Draw a point with error bars for each bin, at these places."""
        self._bars(at, self.note(label, edges[:-1], rows, edges[1:]), label, **style)

    def histogram(self, edges: Array, values: Array, label: str, **style: Any) -> None:
        """Draw the outline of a histogram."""
        self.note(label, edges[:-1], values, edges[1:])
        (line,) = self.axes.step(edges, np.append(values, values[-1]), where="post", **style)
        self._shown(label, line, edges[1:], values)

    def _bars(self, x: Any, rows: Array, label: str, **style: Any) -> None:
        value, low, high = rows
        (line,) = self.axes.plot(x, value, **{"marker": "o", "linestyle": "none"} | style)
        self.axes.vlines(x, low, high, color=line.get_color(), linewidth=1.1, zorder=1.9)
        self._shown(label, line, x, np.fmax(value, high))

    def _shown(self, label: str, handle: Any, x: Any, tops: Array) -> None:
        self._reach.append((np.asarray(x, float), tops))
        self._entries.setdefault(label, handle)

    def log_scale(self, axis: str = "y") -> None:
        """Make an axis logarithmic, if it has anything positive to show."""
        limits = getattr(self.axes.dataLim, f"interval{axis}")
        if np.isfinite(limits[1]) and limits[1] > 0:
            self.axes.set(**{f"{axis}scale": "log"})
            getattr(self.axes, f"{axis}axis").set_minor_formatter(NullFormatter())

    def name_ticks(self, places: Any, names: Sequence[str]) -> None:
        """Put these words along x, in lines that fit between them."""
        room = max(self.size[0] / len(names), 0.55)
        self.axes.xaxis.set_major_locator(FixedLocator(list(places)))
        self.axes.xaxis.set_major_formatter(FixedFormatter([typeset(n, room, 10) for n in names]))
        self.axes.xaxis.set_minor_locator(NullLocator())

    def legend(self, title: str = "", entries: dict[str, Any] | None = None) -> None:
        """Ask for a legend: of all that was drawn, or of these handles by their labels."""
        self._legend = {"title": title, "entries": entries or self._entries}

    def finish(self) -> None:
        """Place the legend clear of the data, and choose the ticks of logarithmic axes."""
        if self._legend and self._legend["entries"]:
            self._place_legend(**self._legend)
        for axis, length in zip((self.axes.xaxis, self.axes.yaxis), self.size, strict=True):
            if axis.get_scale() == "log":
                _log_ticks(axis, length * (1 if axis is self.axes.yaxis else 0.6))
            elif isinstance(locator := axis.get_major_locator(), AutoLocator):
                locator.set_params(min_n_ticks=3)
                low, high = axis.get_view_interval()
                if abs(high - low) < _LEAST_SPAN * abs(low):  # Its labels would not fit.
                    axis.set_view_interval(*low * (1 + _LEAST_SPAN * np.array([-1, 1])), True)
            _minor_ticks(axis)

    def _place_legend(self, title: str, entries: dict[str, Any]) -> None:
        """In the upper corner that needs less room, and then the y axis grows to make that room."""
        axes, width = self.axes, self.size[0]
        labels = [typeset(label, width - 0.7) for label in entries]
        fitting = int((width - 0.1) // (max(map(inches, labels)) + 0.5))
        legend = axes.legend(
            list(entries.values()),
            labels,
            loc="upper left",
            ncols=max(min(fitting, -(-len(labels) // 4)), 1),
            title=typeset(title, width - 0.3) or None,
            alignment="left",
            fontsize=SMALL if len(labels) < 12 else 8,
            borderaxespad=0.7,
        )
        low, high = axes.get_ylim()
        box = legend.get_window_extent().transformed(axes.transAxes.inverted())
        x, y = map(np.concatenate, zip(*self._reach or [(np.empty(0), np.empty(0))], strict=True))
        across, up = (axes.transScale + axes.transLimits).transform(np.column_stack([x, y])).T
        beneath = {"left": across < box.x1 + 0.04, "right": across > 0.96 - box.x1}
        tops = {side: np.nanmax(up[there], initial=0) for side, there in beneath.items()}
        side = min(("right", "left"), key=lambda side: max(tops[side], box.y0 - 0.03))
        legend.set_loc(f"upper {side}")
        if (stretch := tops[side] / max(box.y0 - 0.03, 0.3)) > 1:
            log = axes.get_yscale() == "log"
            axes.set_ylim(
                top=low * (high / low) ** stretch if log else low + (high - low) * stretch
            )

    def numbers(self) -> Iterator[Numbers]:
        """All that it shows."""
        sharing = self.axes.get_shared_x_axes().get_siblings(self.axes)
        variable = self.variable or plain(max((axes.get_xlabel() for axes in sharing), key=len))
        title = plain(self.axes.get_title("left"))
        for quantity, label, starts, ends, rows in self._series:
            name = ": ".join(
                filter(None, (title, self.subject, quantity or plain(self.axes.get_ylabel())))
            )
            for x, x_to, (value, low, high) in zip(starts, ends, rows.T.tolist(), strict=True):
                if not np.isnan([value, low, high]).all():
                    yield name, label, variable, x, x_to, value, low, high


def _log_ticks(axis: Any, length: float) -> None:
    """Enough labels over any range: plain numbers, or all powers of ten if some would be long."""
    low, high = axis.get_view_interval()
    decades = np.log10(high / low)
    if decades >= 2.4 and (low <= 1e-4 or high >= 1e4):
        axis.set_major_formatter(FuncFormatter(lambda x, _: power_of_ten(round(np.log10(x)))))
    else:
        axis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}"))
    if decades < 0.8:
        axis.set_major_locator(MaxNLocator(max(int(2 * length), 3), steps=[1, 2, 5, 10]))
        axis.set_minor_locator(NullLocator())
    else:
        subs = (1, 2, 5) if decades < min(1.1 * length, 2.4) else (1, 3) if decades < 2.4 else (1,)
        axis.set_major_locator(LogLocator(subs=subs, numticks=max(int(4 * length), 4)))


def _minor_ticks(axis: Any) -> None:
    """As one line of markers a side. As matplotlib's own ticks they take a third of the time."""
    name, (low, high) = axis.axis_name, sorted(axis.get_view_interval())
    places = [place for place in axis.get_minorticklocs() if low <= place <= high]
    inwards: dict[str, Any] = {
        "x": (markers.TICKUP, markers.TICKDOWN),
        "y": (markers.TICKRIGHT, markers.TICKLEFT),
    }
    style: dict[str, Any] = {"linestyle": "none", "color": "black", "markersize": 3, "mew": 0.6}
    along = getattr(axis.axes, f"get_{name}axis_transform")()
    sides = axis.axes.spines["top" if name == "x" else "right"].get_visible() + 1
    for side, marker in enumerate(inwards[name][:sides]):
        both = (places, [side] * len(places))
        x, y = both if name == "x" else both[::-1]
        axis.axes.add_artist(Line2D(x, y, marker=marker, transform=along, zorder=2.5, **style))
