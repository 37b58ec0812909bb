"""What the figures share: mplhep's styles at our size, colours, and text that fits."""

import re
import textwrap
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import mplhep
import numpy as np
from matplotlib.lines import Line2D
from matplotlib.rcsetup import cycler

from tagscan.arrays import Array
from tagscan.evaluate.estimates import Estimate, Ratio
from tagscan.report.figures import fonts
from tagscan.report.markup import mathtext

TEXT, SMALL = 11.5, 9.5  # points
GREY = "#555555"
# Okabe and Ito's colours, which colour-blind readers can tell apart, and three more.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),
    *("#8C6D31", "#7F7F7F", "#6A3D9A"),
)
_UNBROKEN = re.compile(r" (?=[<>=≥≤±] |[GT]eV\b|\(%\))|(?<= [<>=≥≤±]) ")  # as in "pT > 15 GeV"
_TICKS = {"major.size": 6, "minor.size": 3, "major.width": 0.8, "minor.width": 0.6, "major.pad": 4}
# Each of mplhep's styles is made for a figure of another size.
_SIZES: dict[Any, Any] = {
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in _TICKS.items()},
    **{"font.size": TEXT, "axes.labelsize": TEXT, "axes.titlesize": 10.5, "axes.labelpad": 4},
    **{"xtick.labelsize": 10.5, "ytick.labelsize": 10.5, "axes.linewidth": 0.9},
    **{"legend.fontsize": SMALL, "legend.title_fontsize": SMALL, "legend.borderpad": 0.3},
    **{"legend.labelspacing": 0.3, "legend.handlelength": 1.8, "legend.columnspacing": 1.2},
    **{"lines.linewidth": 1.6, "lines.markersize": 5, "lines.markeredgewidth": 1.1},
    **{"errorbar.capsize": 0, "axes.xmargin": 0.05, "axes.ymargin": 0.07},
    **{"axes.autolimit_mode": "data", "axes.unicode_minus": True, "axes.titley": 1.0},
    **{"axes.formatter.useoffset": False, "axes.formatter.limits": (-5, 7)},
    **{"axes.formatter.use_mathtext": False, "figure.autolayout": False, "savefig.bbox": None},
    **{"figure.dpi": 160, "savefig.dpi": 160, "pdf.fonttype": 42, "text.hinting": "no_hinting"},
}


def styled(style: str = "plain") -> AbstractContextManager[None]:
    """The context in which figures are made and saved, in the style that `figures.style` names."""
    own: dict[Any, Any] = dict(mplhep.style.ROOT if style == "plain" else vars(mplhep.style)[style])
    given = own.get("axes.prop_cycle") if style != "plain" else None
    colours = matplotlib.rcsetup.validate_cycler(given).by_key()["color"] if given else []
    # Yellow is for filled histograms; a line of it cannot be seen.
    colours = [c for c in colours if min(matplotlib.colors.to_rgb(c)[:2]) < 0.85]
    own["axes.prop_cycle"] = cycler(color=[*colours, *COLOURS[len(colours) :]])
    family = fonts.family()
    faces = {"rm": "", "sf": "", "tt": "", "cal": "", "it": ":italic", "bf": ":bold"}
    own |= {f"mathtext.{name}": family + face for name, face in faces.items()}
    own |= {"font.family": [family, "DejaVu Sans"], "mathtext.fontset": "custom"}
    own |= {"mathtext.default": "regular"} | _SIZES
    return matplotlib.rc_context(own)


def colour(number: int) -> str:
    """The colour of the n-th series, in the present style."""
    colours = matplotlib.rcParams["axes.prop_cycle"].by_key()["color"]
    return matplotlib.colors.to_hex(colours[number % len(colours)])


def swatch(**style: Any) -> Line2D:
    """A line or a marker for a legend."""
    return Line2D([], [], **style)


def intervals(found: Sequence[Estimate | Ratio | None]) -> Array:
    """Rows of values, lows and highs; NaN for a limit or for what is missing."""
    rows = np.array([(f.value, f.low, f.high) if f else (np.nan,) * 3 for f in found]).T
    return np.where(np.isnan(rows[2]), np.nan, rows)


def inches(text: str, size: float = SMALL) -> float:
    """How wide the longest line of a text is, at this size in points."""
    return max(map(fonts.ems, plain(text, "\n").split("\n"))) * size / 72


def typeset(text: str, width: float = np.inf, size: float = SMALL, most: int | None = None) -> str:
    """Anyone's text as matplotlib should get it, in at `most` lines of at most so many inches."""
    text = _UNBROKEN.sub("\N{NO-BREAK SPACE}", text)
    letters = int(len(text) * min(width / (fonts.ems(text) * size / 72 or 1), 1))
    for length in range(max(letters, 8), 7, -1):
        lines = textwrap.wrap(
            text, length, break_on_hyphens=False, max_lines=most, placeholder=" …"
        )
        if all(fonts.ems(line) * size / 72 <= width for line in lines):
            break
    text = "\n".join(map(mathtext, lines)).replace("\N{NO-BREAK SPACE}", " ")
    return re.sub(r"\bpT\b", f"p{fonts.LOWERED_T}", text)


def power_of_ten(exponent: int) -> str:
    """Such as 10⁻⁴."""
    return "10" + "".join(fonts.RAISED[sign] for sign in f"{exponent}".replace("-", "−"))


def plain(text: str, line_break: str = " ") -> str:
    """What was typeset, as plain text."""

    def letters(formula: re.Match[str]) -> str:
        return re.sub(r"[{}_^\\]", "", formula[1])

    text = re.sub(r"(?<!\\)\$(.*?)\$", letters, text)
    text = text.replace(r"\$", "$").replace(fonts.LOWERED_T, "T")
    return text.replace("\n", line_break).strip()
