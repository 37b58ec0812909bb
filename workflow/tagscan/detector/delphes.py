"""The geometry in the TrackCovariance module of a Delphes card, as our layers."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tagscan.errors import UserError

_MIN_WIRES = 10  # So many one-sided barrels of one name are a drift chamber.
_ENDLESS = 20.0  # m
_MAX_BYTES = 10_000_000


class _Row(NamedTuple):
    """A line of DetectorGeometry. Lengths are in m."""

    shape: float  # 1 for a barrel, 2 for a disk
    label: str
    low: float
    high: float
    position: float
    thickness: float
    radiation_length: float
    sides: float
    first_angle: float
    second_angle: float
    first_width: float
    second_width: float
    efficiency: float  # 0 for a passive layer


def read_card(path: Path) -> dict[str, Any]:
    """The `field`, `layers` and `tracking` of a card. Its Tcl is read, and never run."""
    if path.stat().st_size > _MAX_BYTES:
        raise UserError(f"{path}: is over {_MAX_BYTES // 10**6} MB, so it is no Delphes card")
    text = re.sub(r"(?m)(^|;)[ \t]*#.*$", "", path.read_text("utf-8-sig", errors="replace"))
    if not (module := re.search(r"(?m)^\s*module\s+TrackCovariance\b", text)):
        raise UserError(f"{path}: has no module TrackCovariance, so it describes no layers")
    before, own = text[: module.end()], re.split(r"(?m)^\s*module\b", text[module.end() :])[0]
    if not (block := re.search(r"set\s+DetectorGeometry\s*\{((?:\$\{\w+\}|[^{}])*)\}", own)):
        raise UserError(f"{path}: DetectorGeometry: must stand in the module, between braces")
    variables = dict(re.findall(r"(?m)^\s*set\s+(\w+)[ \t]+([^;\n]*?)[ \t]*;?$", before + own))

    def number(word: str, place: str, depth: int = 0) -> float:
        name = word.removeprefix("$").strip("{}")
        if word.startswith("$") and name in variables and depth < 10:
            return number(variables[name], place, depth + 1)
        try:
            if math.isfinite(value := float(word.strip('{}"'))):
                return value
        except ValueError:
            pass
        raise UserError(f"{path}: {place}: '{word}' is not a number, nor set to one in this file")

    rows = []
    first = text.count("\n", 0, module.end() + block.start(1)) + 1
    for line, words in enumerate((line.split() for line in block[1].split("\n")), first):
        if words and len(words) != len(_Row._fields):
            raise UserError(f"{path}: line {line}: a layer has 13 columns, not {len(words)}")
        if words:
            shape, *rest = (number(word, f"line {line}") for word in words[:1] + words[2:])
            if shape not in (1, 2) or rest[4] <= 0:
                cause = "a layer is of type 1 or 2, and has a radiation length above 0"
                raise UserError(f"{path}: line {line}: {cause}")
            rows.append(_Row(shape, words[1], *rest))
    if "Bz" not in variables:
        raise UserError(f"{path}: Bz: the module TrackCovariance sets no field")
    hits = round(number(variables.get("NMinHits", "6"), "NMinHits"))
    return {
        "field": abs(number(variables["Bz"], "Bz")),
        "layers": dict(_layers(rows, path)),
        "tracking": {"min_hits": hits, "min_wires": hits},
    }


def _layers(rows: list[_Row], path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Named after their labels, and numbered outwards. A label is also a group."""
    by_label = defaultdict(list)
    for row in sorted(rows, key=lambda row: abs(row.position)):
        mirrored = (
            row.low == -row.high if row.shape == 1 else row._replace(position=-row.position) in rows
        )
        if not mirrored:
            cause = "has no mirror image in z, and our layers are symmetric"
            raise UserError(f"{path}: the layer {row.label} at {row.position:g} m {cause}")
        if row.position > 0:
            by_label[
                re.sub(
                    r"^(?=[^a-z])", "layer", re.sub(r"\W", "_", row.label.lower(), flags=re.ASCII)
                )
            ].append(row)
    taken: set[str] = set()
    for label, own in by_label.items():
        is_chamber = len(own) >= _MIN_WIRES and _is_chamber(own)
        layers = [_chamber(own)] if is_chamber else [_layer(row) for row in own]
        for number, layer in enumerate(layers, 1):
            name = label if len(layers) == 1 else f"{label}{'_' * label[-1].isdigit()}{number}"
            while name in taken:
                name += "_"
            taken.add(name)
            yield name, layer | ({"group": label} if len(layers) > 1 else {})


def _is_chamber(rows: list[_Row]) -> bool:
    """Whether one line of ours says all: alike, evenly spaced, and alternating in a rising tilt."""
    places, angles = np.transpose([(row.position, row.first_angle) for row in rows])
    even = np.allclose(np.diff(places), np.diff(places).mean(), rtol=0.05)
    rising = np.linspace(abs(angles[0]), abs(angles[-1]), len(rows))
    tilted = np.allclose(abs(angles), rising, rtol=0.05) and (angles[1:] * angles[:-1] <= 0).all()
    return bool(even and tilted) and all(_is_wire(row, rows[0]) for row in rows)


def _is_wire(row: _Row, first: _Row) -> bool:
    same = (row.high, row.first_width, row.efficiency) == (
        first.high,
        first.first_width,
        first.efficiency,
    )
    return row.shape == 1 and row.sides == 1 and row.efficiency > 0 and same


def _layer(row: _Row) -> dict[str, Any]:
    place = {"radius": _mm(row.low), "outer_radius": _mm(row.high), "z": _mm(row.position)}
    if row.shape == 1:
        length = {"half_length": _mm(row.high)} if row.high < _ENDLESS else {}
        place = {"radius": _mm(row.position), **length}
    found: dict[str, Any] = place | {
        "radiation_lengths": _rounded(row.thickness / row.radiation_length)
    }
    sides = [(row.first_width, row.first_angle), (row.second_width, row.second_angle)]
    sides = [side for side in sides[: int(row.sides) * (row.efficiency > 0)] if side[0] > 0]
    if sides:
        found["resolution"], angles = [_mm(w) for w, _ in sides], [angle for _, angle in sides]
        if len(sides) == 1 and angles[0]:  # One angle would mean strips on both sides.
            found["resolution"], angles = [_mm(sides[0][0]), 1e6], [angles[0], 0]
        if any(abs(a - usual) > 1e-3 for a, usual in zip(angles, (0, math.pi / 2), strict=False)):
            found["stereo"] = angles
        found |= {"efficiency": row.efficiency} if row.efficiency < 1 else {}
    return found


def _chamber(rows: list[_Row]) -> dict[str, Any]:
    inner, outer = rows[0], rows[-1]
    margin = (outer.position - inner.position) / (len(rows) - 1) / 2
    return {
        "radius": _mm(inner.position - margin),
        "outer_radius": _mm(outer.position + margin),
        "half_length": _mm(inner.high),
        "wires": len(rows),
        "radiation_lengths": _rounded(sum(row.thickness / row.radiation_length for row in rows)),
        "resolution": _mm(inner.first_width),
        "stereo": [_rounded(abs(row.first_angle)) for row in (inner, outer)],
    } | ({"efficiency": inner.efficiency} if inner.efficiency < 1 else {})


def _mm(metres: float) -> float:
    return _rounded(1000 * metres, 6)


def _rounded(value: float, digits: int = 4) -> float:
    short = float(f"{value:.{digits}g}")
    return int(short) if short.is_integer() else short
