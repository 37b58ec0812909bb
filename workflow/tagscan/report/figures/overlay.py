"""Curves with their bands, over their ratios to one of them. This needs no study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tagscan.arrays import Array
from tagscan.report.figures.panel import Panel
from tagscan.report.figures.style import colour, swatch

_WIDEST = 3  # a band's top over its bottom, as when a handful of candidates pass


@dataclass(frozen=True)
class Curve:
    """`values` and `ratios` are rows of values, lows and highs, [3, x]."""

    label: str
    x: Any
    values: Array
    ratios: Array | None = None  # None for the curve that the others are divided by
    style: Mapping[str, Any] = field(default_factory=dict)


def draw_curves(
    curves: Sequence[Curve], top: Panel, bottom: Panel | None = None, log: bool = True
) -> dict[str, Any]:
    """Draw the curves, and any ratios below. Returns the handles for a legend, by label."""
    entries = {}
    for number, curve in enumerate(_well_measured(curves) if log else curves):
        style = {"color": colour(number), **curve.style}
        top.line(curve.x, curve.values, curve.label, **style)
        entries[curve.label] = swatch(**style)
        if bottom and curve.ratios is not None:
            bottom.line(curve.x, curve.ratios, curve.label, **style)
        elif bottom:
            bottom.axes.axhline(1, zorder=1, **style | {"linewidth": 1})
            bottom.label(y=f"Ratio to {curve.label}" if len(curve.label) < 24 else "Ratio")
    for panel in filter(None, (top, bottom)):
        panel.axes.margins(x=0)
        low, high = panel.axes.dataLim.intervaly
        if log if panel is top else high > 6 * low:
            panel.log_scale()
    return entries


def _well_measured(curves: Sequence[Curve]) -> list[Curve]:
    """Without the parts that rest on a few candidates, which would set the scale of both panels."""

    def vague(curve: Curve) -> Array:
        """Its efficiencies up to the highest with a wide band, unless that leaves no curve."""
        x, (_, low, high) = np.asarray(curve.x), curve.values
        end = x[high > _WIDEST * low].max(initial=0)
        return np.asarray(x[x <= end] if np.isfinite(high[x > end]).sum() > 1 else [])

    def without(rows: Array, x: Any, gaps: Array) -> Array:
        return np.where(np.isin(x, gaps), np.nan, rows)

    below = [at for curve in curves if curve.ratios is None for at in vague(curve)]
    return [
        replace(
            c,
            values=without(c.values, c.x, vague(c)),
            ratios=None if c.ratios is None else without(c.ratios, c.x, np.r_[vague(c), below]),
        )
        for c in curves
    ]
