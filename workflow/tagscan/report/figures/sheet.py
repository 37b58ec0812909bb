"""A figure: its panels, the stamp that says what was simulated, and its files.

Sizes are in inches. The layout is worked out from them, since matplotlib's solver would draw each
figure twice more.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mplhep
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from tagscan.evaluate.records import write_csv
from tagscan.report.figures.panel import Panel
from tagscan.report.figures.style import GREY, SMALL, inches, typeset
from tagscan.report.markup import spreadsheet

COLUMNS = ("quantity", "series", "variable", "x", "x_to", "value", "low", "high")
_LINE = 0.17  # of small text


@dataclass(frozen=True)
class Stamp:
    """What every figure of a study says above its panels."""

    experiment: str = ""
    status: str = ""
    beams: str = ""
    sample: str = ""  # the process and the selection
    italic: bool = False  # the experiment's name, as ATLAS writes its own


class Sheet:
    """Panels of these `heights`, in equal columns. Make and save it within `style.styled()`.

    With `stacked`, the panels of a column share x and nearly touch. `left` is the room before each
    column for its labels, and `right` that after the last. A legend of the whole sheet, and the
    titles of the first row, find room by themselves.
    """

    def __init__(
        self,
        heights: Sequence[float] = (3.3,),
        columns: int = 1,
        width: float = 4.4,
        left: float = 0.85,
        right: float = 0.2,
        stacked: bool = True,
    ) -> None:
        gap = 0.08 if stacked else 0.58
        self.footnote, self.headroom = "", 0.0  # the latter for anything drawn above the panels
        self.indent = left if left < 1 else 0.1  # of the stamp and the legend
        self._left = left
        self._size = (columns * (left + width) + right, sum(heights) + gap * (len(heights) - 1))
        self.figure = Figure(self._size)
        FigureCanvasAgg(self.figure)
        self.panels: Any = np.empty((len(heights), columns), object)  # [row, column]
        for row, column in np.ndindex(len(heights), columns):
            below = sum(heights[row + 1 :]) + gap * (len(heights) - row - 1)
            box = (left + column * (left + width), below, width, heights[row])
            shared = self.panels[0, column].axes if stacked and row else None
            self.panels[row, column] = panel = Panel(self.add_axes(box, sharex=shared))
            if stacked and row < len(heights) - 1:
                panel.axes.tick_params(labelbottom=False)
        self._key: dict[str, Any] = {}
        self._title = ""

    @property
    def panel(self) -> Panel:
        """The first one."""
        first: Panel = self.panels[0, 0]
        return first

    def add_axes(self, box: Sequence[float], **options: Any) -> Any:
        """Further axes, at (left, bottom, width, height) from the foot of the lowest panel."""
        return self.figure.add_axes(tuple(np.divide(box, np.tile(self._size, 2))), **options)

    def legend(self, entries: dict[str, Any], title: str = "") -> None:
        """Ask for a legend above all panels, of these handles by their labels."""
        self._key, self._title = entries, title

    def finish(self, stamp: Stamp) -> None:
        """Put the stamp, the legend and the footnote around the panels."""
        panels = [panel for panel in self.panels.flat if panel.axes.get_visible()]
        for panel in panels:
            panel.finish()
        for panel in panels:  # Only now, since panels may share their x.
            panel.axes.minorticks_off()
        width = self._size[0]
        start = self.indent
        room = width - start - 0.2
        sample, note = typeset(stamp.sample, room), typeset(self.footnote, width - 0.2, 8.5)
        heading = f"{stamp.experiment} Simulation {stamp.status}"
        if inches(heading, 14) + inches(stamp.beams, 11) > room:  # They would run together.
            sample = typeset("; ".join(filter(None, (stamp.beams, stamp.sample))), room)
        labels = [typeset(label, room - 0.5) for label in self._key]
        across = max(int(room // (max(map(inches, labels), default=0) + 0.45)), 1)
        titles = max(_lines(panel.axes.get_title("left")) for panel in self.panels[0])
        above = 0.06 + self.headroom + 0.2 * titles
        key = -(-len(labels) // across) * (0.03 + _LINE * max(map(_lines, labels), default=0))
        title = typeset(self._title, room)
        key += (_LINE + 0.02) * _lines(title)
        names = max(_lines(panel.axes.get_xlabel()) for panel in panels)
        ticks = max(_tick_lines(panel.axes) for panel in self.panels[-1])
        top = above + key + 0.05 * bool(key) + _LINE * _lines(sample)
        bottom = 0.15 + 0.18 * ticks + 0.2 * names + 0.15 * _lines(note)
        self._grow(bottom, top + 0.33)
        for panel in panels:  # Left to itself, matplotlib measures every tick in each drawing.
            axes, (wide, high) = panel.axes, panel.size
            x, y = axes.xaxis.label.get_position()[0], axes.yaxis.label.get_position()[1]
            axes.xaxis.set_label_coords(x, -(0.07 + 0.18 * _tick_lines(axes)) / high)
            axes.yaxis.set_label_coords(-max(self._left - 0.39, 0.46) / wide, y)

        edge, place = bottom + self._size[1], self.figure.dpi_scale_trans
        self.figure.text(0.1, 0.06, note, size=8.5, color=GREY, va="bottom", transform=place)
        self.figure.text(start, edge + top, sample, size=SMALL, va="top", transform=place)
        if labels:
            self.figure.legend(
                list(self._key.values()),
                labels,
                loc="lower left",
                title=title or None,
                alignment="left",
                bbox_to_anchor=(start, edge + above),
                bbox_transform=place,
                **{"ncols": across, "borderaxespad": 0, "borderpad": 0, "handlelength": 1.3},
            )
        beams = "" if stamp.beams and typeset(stamp.beams) in sample else stamp.beams
        self._heading(stamp, beams, start, start + room, edge + top + 0.08)

    def _grow(self, bottom: float, top: float) -> None:
        width, height = self._size
        whole = bottom + height + top
        self.figure.set_size_inches(width, whole)
        for axes in self.figure.axes:
            box = axes.get_position(original=True)
            y0 = (bottom + box.y0 * height) / whole
            axes.set_position((box.x0, y0, box.width, box.height * height / whole))

    def _heading(self, stamp: Stamp, beams: str, left: float, right: float, y: float) -> None:
        """Piece by piece, since mplhep's whole label draws the figure once more to place them."""
        heading = f"{stamp.experiment} Simulation {stamp.status}"
        size = min(12.0, 12 * (right - left) / inches(heading, 15.5))

        def write(text: str, x: float, size: float, **style: Any) -> float:
            places = (self.figure.dpi_scale_trans - self.panel.axes.transAxes).transform((x, y))
            written = mplhep.add_text(
                typeset(text), x=places[0], y=places[1], ax=self.panel.axes, fontsize=size, **style
            )
            return float(written.get_window_extent().width / self.figure.dpi)

        if stamp.experiment:
            style = {"weight": "bold", "style": "italic" if stamp.italic else "normal"}
            left += 0.07 + write(stamp.experiment, left, 1.2 * size, va="baseline", **style)
        write(f"Simulation {stamp.status}", left, size, style="italic", va="baseline")
        write(beams, right, 10.5, ha="right", va="baseline")

    def save(self, stem: Path, stamp: Stamp) -> None:
        """Write it as STEM.png and STEM.pdf, and its numbers as STEM.csv."""
        self.finish(stamp)
        self.figure.savefig(f"{stem}.png", pil_kwargs={"compress_level": 4})
        self.figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})
        rows = (row for panel in self.panels.flat for row in panel.numbers())
        cells = ([spreadsheet(c) if isinstance(c, str) else c for c in row] for row in rows)
        write_csv(Path(f"{stem}.csv"), COLUMNS, cells)


Figures = Iterator[tuple[str, Sheet]]
"""Each with its name: KIND or KIND-NAME, where KIND has a caption."""


def _lines(text: str) -> int:
    return len(text.splitlines())


def _tick_lines(axes: Any) -> int:
    """Only ticks that were given their words can have several lines."""
    formatter = axes.xaxis.get_major_formatter()
    return max(map(_lines, getattr(formatter, "seq", ())), default=1)
