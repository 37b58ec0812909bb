"""Points: a study with the settings of one or two scans changed, and their names."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

from tagscan.detector.settings import Dependence
from tagscan.errors import UserError, suggest
from tagscan.evaluate.settings import NOMINAL
from tagscan.fields import KeyFault, Settings, format_number, parse_number
from tagscan.study.schema import MEAN_RATIOS, SYSTEMATICS, Study
from tagscan.study.shorthands import OF_SHARDS

Value = tuple[float, ...]
_SCANNABLE = ("source", "detector", "taggers", "cascade", "sizes.A", "sizes.C")
# These say how events are divided, not what they are.
_FIXED = ("source.split", *(f"source.{key}" for key in OF_SHARDS), "mixture")


@dataclass(frozen=True)
class Point:
    """Values by scan, in the order in which the study declares its scans."""

    values: tuple[tuple[str, Value], ...] = ()

    @property
    def name(self) -> str:
        """Its name in paths and tables."""
        parts = ("_".join([scan, *map(format_number, value)]) for scan, value in self.values)
        return "+".join(parts) or NOMINAL


def nominal_value(study: Study, scan: str) -> Value | None:
    """The study's own value of a scan's settings; None where it leaves one unset."""
    numbers = [_number_at(study, path) for path in study.scans[scan].setting]
    return None if None in numbers else tuple(n for n in numbers if n is not None)


def _number_at(study: Study, path: str) -> float | None:
    found: Any = dict(study) | dict(study.channel)
    for key in path.split("."):
        children = dict(found) if isinstance(found, Settings | dict) else {}
        if isinstance(found, tuple):
            children = {str(position): item for position, item in enumerate(found)}
        if key not in children:
            raise KeyFault("setting", f"'{path}' has no '{key}'. {suggest(key, children)}")
        found = children[key]
    roots = (*_SCANNABLE, *(key for key, _ in study.channel if key != "kind"))
    if not any(_under(path, root) for root in roots) or any(_under(path, key) for key in _FIXED):
        others = ", ".join(root for root in roots if root not in _FIXED)
        raise KeyFault("setting", f"'{path}' cannot be scanned; the physics in {others} can.")
    if path in ("sizes.A", "sizes.C"):
        found = tuple({found[name] for name in study.labels})
        return found[0] if len(found) == 1 else None
    if isinstance(found, Dependence) and not found.values and not found.scattering:
        return found.constant
    if isinstance(found, tuple) and len(found) == 1:
        found = found[0]
    if found is None or (isinstance(found, int | float) and not isinstance(found, bool)):
        return found
    keys = f" Its keys: {', '.join(dict(found))}." if isinstance(found, Settings) else ""
    keys += " Give it one value in the study." * isinstance(found, tuple)
    raise KeyFault("setting", f"'{path}' is not a single number.{keys}")


def point_at(study: Study, values: dict[str, Value | None]) -> Point:
    """The point with these values; those that nominal has anyway drop out of its name."""
    changed = {scan: v for scan, v in values.items() if v and v != nominal_value(study, scan)}
    return Point(tuple((scan, changed[scan]) for scan in study.scans if scan in changed))


def scan_values(study: Study, scan: str) -> list[Value | None]:
    """A scan's values with nominal's among them, in rising order. An unset limit is infinite."""
    values = {nominal_value(study, scan), *study.scans[scan].values}
    return sorted(values, key=lambda value: value or (math.inf,))


def points_of(study: Study, *scans: str) -> list[Point]:
    """The points of one scan, or of the grid of two; nominal is among them."""
    combinations = product(*(scan_values(study, scan) for scan in scans))
    return [point_at(study, dict(zip(scans, values, strict=True))) for values in combinations]


def variations(study: Study, scan: str) -> tuple[Point | None, Point | None]:
    """The listed points next below and above nominal, at which a frozen tagger is evaluated."""
    points = points_of(study, scan)
    at = points.index(Point())
    frozen = [p if any(modes(study, p, t)[1] for t in study.taggers) else None for p in points]
    padded = [None, *frozen, None]
    return padded[at], padded[at + 2]


def table_points(study: Study) -> dict[str, list[Point]]:
    """The study's tables, and the points that each shows."""
    tables = {NOMINAL: [Point()]}
    tables |= {scan: points_of(study, scan) for scan in study.scans}
    tables |= {grid: points_of(study, *scans) for grid, scans in study.grids.items()}
    if varied := [point for scan in study.scans for point in variations(study, scan) if point]:
        tables[SYSTEMATICS] = [Point(), *varied]
    if any(all(study.replicas_of(name) for name, _ in pair) for pair in study.contrasts):
        tables[MEAN_RATIOS] = [Point()]
    return tables


def listed_points(study: Study) -> list[Point]:
    """The points of all tables, nominal first."""
    return list(dict.fromkeys(p for points in table_points(study).values() for p in points))


def parse_point(study: Study, name: str) -> Point:
    """Read a point's name, listed or not. Only the one right spelling is accepted."""
    if name == NOMINAL:
        return Point()
    values: dict[str, Value] = {}
    parts = [part.split("_") for part in name.split("+")]
    for position, (scan, *numbers) in enumerate(parts):
        if scan not in study.scans:
            known = [
                "+".join(
                    "_".join([other, *numbers] if i == position else part)
                    for i, part in enumerate(parts)
                )
                for other in study.scans
            ]
            raise UserError(f"point '{name}': no scan '{scan}'. {suggest(name, [*known, NOMINAL])}")
        example = Point(((scan, study.scans[scan].values[0]),)).name
        try:
            values[scan] = tuple(float(parse_number(number)) for number in numbers)
        except ValueError as error:
            raise UserError(f"point '{name}': {error}; as in '{example}'") from error
        if len(numbers) != len(study.scans[scan].setting):
            raise UserError(f"point '{name}': this scan's points are named like '{example}'")
    point = Point(tuple((scan, values[scan]) for scan in study.scans if scan in values))
    if point.name != name:
        raise UserError(f"point '{name}': its name is '{point.name}'")
    return point


def settings_at(study: Study, point: Point) -> Study:
    """The study with a point's values in place."""
    if not point.values:
        return study
    data = study.model_dump(mode="json", exclude={"published"})
    for scan, value in point.values:
        for path, number in zip(study.scans[scan].setting, value, strict=True):
            *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
            holder: Any = data
            for key in parents:
                holder = holder[key]
            holder[last] = parse_number(format_number(number))
    changed = Study.model_validate(data)
    changed.check_steps()
    return changed


def require_an_effect(study: Study, scan: str) -> None:
    """Raise a KeyFault if no listed point gives any of the scan's settings something to act on."""
    paths, reasons = study.scans[scan].setting, []
    for point in (p for p in listed_points(study) if scan in dict(p.values)):
        others = Point(tuple(value for value in point.values if value[0] != scan))
        for idle in (settings_at(study, point).idle, settings_at(study, others).idle):
            reasons = [why for path in paths for root, why in idle.items() if _under(path, root)]
            if not all(any(_under(path, root) for root in idle) for path in paths):
                return
    if reasons:
        raise KeyFault("setting", f"'{paths[0]}' has no effect in this study: {reasons[0]}")


def _under(path: str, root: str) -> bool:
    return f"{path}.".startswith(f"{root}.")


def modes(study: Study, point: Point, tagger: str) -> tuple[bool, bool]:
    """Whether the tagger is retrained at this point, and whether it is evaluated frozen."""
    scans = study.taggers[tagger].scans
    if not point.values:
        return True, False
    declared = [study.scans[scan] for scan, _ in point.values]
    paths = [path for scan in declared for path in scan.setting]
    before = {"source", "detector", *dict(study.channel)} - {*study.channel.after_reconstruction}
    frozen = any(path.partition(".")[0] in before for path in paths)
    # A scan of one tagger's own setting is a request to retrain that tagger, and no other.
    own = any(path.startswith(f"taggers.{tagger}.") for path in paths)
    shared = any(not path.startswith("taggers.") for path in paths)
    retrained = own or (shared and scans == "retrain")
    return retrained and all(scan.retrain for scan in declared), frozen and scans != "none"
