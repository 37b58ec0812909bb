"""A detector's design: its layers in r and z, its material, and its track widths."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import FuncFormatter

from tagscan.detector.design import radiation_lengths, widths
from tagscan.detector.layers import Layer
from tagscan.detector.settings import Detector
from tagscan.report.figures.panel import Panel
from tagscan.report.figures.sheet import Figures, Sheet, Stamp
from tagscan.report.figures.style import GREY, colour, styled

_PT = np.geomspace(0.3, 100, 60)  # GeV
_THETA = np.linspace(5, 90, 341)  # degrees
_WIDTHS = {
    "d0": ("d0 width (µm)", 1000),
    "z0": ("z0 width (µm)", 1000),
    "relative_pt": ("pT width (%)", 100),
}
_MOST_ANGLES, _MOST_GROUPS = 6, 7
_INNER_LAYERS = 4  # The close-up reaches past so many measuring barrels.


def detector_figures(detector: Detector) -> Figures:
    """The drawings of a study's tracker, if it has layers."""
    if detector.layers:
        design, curves = Sheet((2.5,) * 3, stacked=False), Sheet((2.0,) * 3)
        _design(design.panels[:, 0], detector)
        _widths(curves.panels[:, 0], detector, (90, 45, 20))
        for panel in curves.panels[:-1, 0]:
            panel.axes.set_xlabel("")
        yield from (("detector_layers", design), ("detector_widths", curves))


def save_drawing(detector: Detector, name: str, theta: Sequence[float], path: Path) -> None:
    """Draw a detector into one file, with its widths at these polar angles in degrees."""
    with styled():
        rows = 1 + bool(detector.layers)
        sheet = Sheet((2.7,) * rows, columns=3, width=3.1, left=0.9, stacked=False)
        if detector.layers:
            _design(sheet.panels[0], detector)
        _widths(sheet.panels[-1], detector, theta[:_MOST_ANGLES])
        sheet.finish(Stamp(beams=f"{detector.field:g} T", sample=f"{name}: prompt pions"))
        sheet.figure.savefig(path)


def _design(panels: Iterable[Panel], detector: Detector) -> None:
    (whole, close_up, material), layers = panels, detector.placed_layers
    barrels = sorted(
        one.radius for one in layers.values() if one.resolution and one.shape == "barrel"
    )
    reach = max(max(one.outer_radius or one.radius, (one.z or 0) / 2) for one in layers.values())
    _layout(whole, layers, 1.45 * reach, "Layout")
    _layout(close_up, layers, 1.15 * max(barrels[:_INNER_LAYERS], default=reach / 5), "Inner part")
    whole.legend(entries=_key(layers))
    _material(material, detector)


def _widths(panels: Iterable[Panel], detector: Detector, angles: Sequence[float]) -> None:
    curves = {angle: widths(detector, _PT, np.array(angle)) for angle in angles}
    for panel, (name, (label, unit)) in zip(panels, _WIDTHS.items(), strict=True):
        for number, (angle, found) in enumerate(curves.items()):
            panel.line(_PT, unit * found[name], f"θ = {angle:g}°", color=colour(number))
        panel.label("pT (GeV)", label)
        panel.log_scale("x")
        panel.log_scale("y")
        if name == "d0":
            panel.legend()


def _layout(panel: Panel, layers: dict[str, Layer], height: float, title: str) -> None:
    inside = [own for own in layers.values() if own.radius < height and own.resolution]
    length = 1.1 * max((own.z or own.half_length or 0 for own in inside), default=0)
    length = min(length, 5 * height) or 2 * height
    for name, layer in layers.items():
        end = layer.half_length or length
        z, r = (layer.z or 0, layer.z or end), (layer.radius, layer.outer_radius or layer.radius)
        if layer.wires:
            area = Rectangle((0, r[0]), end, r[1] - r[0], color=colour(2), alpha=0.25, linewidth=0)
            panel.axes.add_patch(area)
        else:
            style = (colour(0), 1.4) if layer.resolution else (GREY, 0.7)
            panel.axes.plot(z, r, color=style[0], linewidth=style[1], solid_capstyle="butt")
        if title == "Layout":
            panel.note(name, z, r)
    panel.axes.set(xlim=(0, length), ylim=(0, height))
    panel.label("|z| (mm)", "r (mm)", title)


def _key(layers: dict[str, Layer]) -> dict[str, object]:
    entries: dict[str, object] = {
        "measuring": Line2D([], [], color=colour(0)),
        "passive": Line2D([], [], color=GREY, linewidth=0.7),
    }
    chambers = any(layer.wires for layer in layers.values())
    return entries | ({"wires": Patch(color=colour(2), alpha=0.25)} if chambers else {})


def _material(panel: Panel, detector: Detector) -> None:
    """Stacked by each layer's first group, or by its own name, from the beam outwards."""
    parts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(_THETA)))
    for name, crossed in radiation_lengths(detector, _THETA).items():
        key = next(iter(detector.layers[name].group), name)
        parts[key if key in parts or len(parts) < _MOST_GROUPS else "others"] += 100 * crossed
    below = np.zeros(len(_THETA))
    for number, (name, own) in enumerate(parts.items()):
        panel.line(_THETA, below + own, name, color=colour(number), linewidth=1)
        panel.axes.fill_between(_THETA, below, below + own, color=colour(number), alpha=0.3, lw=0)
        below = below + own
    panel.axes.set(xlim=(0, 90), ylim=(0, 1.05 * below.max() or 1), xticks=range(0, 91, 15))
    panel.axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}°"))
    panel.label("Polar angle θ", "Radiation lengths (%)", "Material, summed outwards")
    panel.legend()
