"""Points: a study with the settings of one or two scans changed, and their names."""

import re
from dataclasses import dataclass
from itertools import combinations, product

from tagscan.data.samples import Role
from tagscan.errors import UserError, suggest
from tagscan.evaluate.settings import NOMINAL
from tagscan.fields import KeyFault, Settings, parse_number
from tagscan.modelling.generator import with_weights
from tagscan.modelling.settings import keys_in
from tagscan.pipeline import Pipeline
from tagscan.study.changes import PYTHIA, put, require_in_force, setting_at, under
from tagscan.study.scans import Value
from tagscan.study.schema import MEAN_RATIOS, SYSTEMATICS, Study


@dataclass(frozen=True)
class Point:
    """Values by scan, in the order in which the study declares its scans."""

    values: tuple[tuple[str, Value], ...] = ()

    @property
    def name(self) -> str:
        """Its name in paths and tables."""
        return "+".join(f"{scan}_{value.name}" for scan, value in self.values) or NOMINAL


def nominal_value(study: Study, scan: str) -> Value:
    """The study's own value of a scan's settings. Unless it is numbers, only its title is known."""
    own = study.scans[scan]
    for value in (value for value in own.values if value.title and value.title == own.nominal):
        return value
    found = []
    for n, path in enumerate(own.setting):
        adding = all(isinstance(value.items[n], dict) for value in own.values)
        found.append(setting := setting_at(study, path, adding))
        if any(v.numbers for v in own.values) and not (setting is None or _is_number(setting)):
            keys = (
                f" Its keys: {', '.join(dict(setting))}." if isinstance(setting, Settings) else ""
            )
            keys += " Give it one value in the study." * isinstance(setting, tuple)
            raise KeyFault("setting", f"'{path}' is not a single number.{keys}")
    if all(map(_is_number, found)):
        return Value(tuple(map(float, found)))
    is_word = len(found) == 1 and isinstance(found[0], str | bool) and own.setting != (PYTHIA,)
    return Value((), own.nominal or (Value.of(found, 1).label if is_word else NOMINAL))


def _is_number(setting: object) -> bool:
    return isinstance(setting, int | float) and not isinstance(setting, bool)


def point_at(study: Study, values: dict[str, Value]) -> Point:
    """The point with these values; those that nominal has anyway drop out of its name."""
    changed = {scan: v for scan, v in values.items() if v != nominal_value(study, scan)}
    return Point(tuple((scan, changed[scan]) for scan in study.scans if scan in changed))


def scan_values(study: Study, scan: str) -> list[Value]:
    """A scan's values with nominal's among them: numbers in rising order, and then the others as
    they are listed. Nominal leads those, unless it is listed; so an unset limit is infinite."""
    values, nominal = study.scans[scan].values, nominal_value(study, scan)
    values = values if nominal in values else (nominal, *values)
    return sorted(values, key=lambda value: (not value.numbers, value.numbers or ()))


def value_at(study: Study, point: Point, scan: str) -> Value:
    """A scan's value at a point, which is nominal's unless the point changes it."""
    return dict(point.values).get(scan) or nominal_value(study, scan)


def point_label(study: Study, point: Point) -> str:
    """A point in words, such as 'Field (T): 4'."""
    parts = (f"{study.scans[scan].title}: {value.label}" for scan, value in point.values)
    return "; ".join(parts) or NOMINAL


def points_of(study: Study, *scans: str) -> list[Point]:
    """The points of one scan, or of the grid of two; nominal is among them."""
    combinations = product(*(scan_values(study, scan) for scan in scans))
    return [point_at(study, dict(zip(scans, values, strict=True))) for values in combinations]


def variations(study: Study, scan: str) -> tuple[Point | None, Point | None]:
    """A source of uncertainty's points down and up, at which a frozen tagger is evaluated.

    They are the scan's `sigma`; or else the numbers next to nominal, or one or two other values.
    One alone is up, unless its name ends in the word down.
    """
    own, points = study.scans[scan], points_of(study, scan)
    at, pair = points.index(Point()), [point for point in points if point.values]
    if own.sigma:
        pair = [point_at(study, {scan: value}) for value in own.sigma]
    if not own.systematic:
        sides: list[Point | None] = []
    elif all(value.numbers for value in own.sigma) if own.sigma else _has_numbers(study, scan):
        listed = [point for point in points if point in pair]
        below = [point for point in listed if points.index(point) < at]
        above = [point for point in listed if points.index(point) > at]
        sides = [next(reversed(below), None), next(iter(above), None)]
        sides = list(pair) if len(own.sigma) == 2 else sides
    else:
        sides = [None, *pair][-2:] if 0 < len(pair) <= 2 else []
        if len(pair) == 1 and re.search(r"(?i)(^|[\W_])down$", pair[0].values[0][1].title):
            sides.reverse()
    frozen = [p if p and any(modes(study, p, t)[1] for t in study.taggers) else None for p in sides]
    return (frozen[0], frozen[1]) if frozen else (None, None)


def sources(study: Study) -> dict[str, tuple[Point | None, Point | None]]:
    """For each scan that is a source of uncertainty, its `variations`. A setting counts once."""
    twice = counted_elsewhere(study)
    return {scan: pair for scan, pair in _varied(study).items() if scan not in twice}


def counted_elsewhere(study: Study) -> dict[str, str]:
    """The scans without a `sigma` that would count a number twice in the total, each with the scan
    that varies all its settings on all its sides: one with a `sigma`, or else a later one."""
    scans, varied, found, counted = study.scans, _varied(study), {}, list[str]()

    def covers(other: str, scan: str) -> bool:
        sides = zip(varied[other], varied[scan], strict=True)
        has_sides = bool(scans[other].sigma) or all(theirs or not own for theirs, own in sides)
        return has_sides and {*scans[scan].setting} <= {*scans[other].setting}

    numeric = [scan for scan in reversed(varied) if _is_numeric(study, scan)]
    for scan in sorted(numeric, key=lambda scan: not scans[scan].sigma):
        rivals = [other for other in counted if covers(other, scan)]
        if rivals and not scans[scan].sigma:
            found[scan] = rivals[0]
        else:
            counted.append(scan)
    return found


def overlapping(study: Study) -> list[tuple[str, str]]:
    """The pairs of sources that both count in the total, though they vary one number."""
    own = {s: {*study.scans[s].setting} for s in sources(study) if _is_numeric(study, s)}
    return [(one, other) for one, other in combinations(own, 2) if own[one] & own[other]]


def _is_numeric(study: Study, scan: str) -> bool:
    own = study.scans[scan]
    numbers = all(isinstance(item, int | float) for value in own.values for item in value)
    return numbers and own.setting != ("modelling.weight",)


def _varied(study: Study) -> dict[str, tuple[Point | None, Point | None]]:
    return {scan: pair for scan in study.scans if any(pair := variations(study, scan))}


def _has_numbers(study: Study, scan: str) -> bool:
    return any(value.numbers for value in study.scans[scan].values)


def table_points(study: Study) -> dict[str, list[Point]]:
    """The study's tables, and the points that each shows."""
    tables = {NOMINAL: [Point()]}
    tables |= {scan: points_of(study, scan) for scan in study.scans}
    tables |= {grid: points_of(study, *scans) for grid, scans in study.grids.items()}
    if varied := [point for scan in study.scans for point in variations(study, scan) if point]:
        tables[SYSTEMATICS] = [Point(), *varied]
    if any(all(study.whole_replicas_of(name) for name, _ in pair) for pair in study.contrasts):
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
        values[scan] = _value_named(study, scan, "_".join(numbers), name)
    point = Point(tuple((scan, values[scan]) for scan in study.scans if scan in values))
    if point.name != name:
        raise UserError(f"point '{name}': its name is '{point.name}'")
    return point


def _value_named(study: Study, scan: str, name: str, point: str) -> Value:
    """A listed value, or any numbers."""
    own = study.scans[scan]
    if listed := [value for value in own.values if value.name == name]:
        return listed[0]
    names = [Point(((scan, value),)).name for value in own.values]
    if not (_has_numbers(study, scan) or nominal_value(study, scan).numbers):
        advice = suggest(f"{scan}_{name}", names)
        raise UserError(f"point '{point}': scans.{scan}.values does not list '{name}'. {advice}")
    try:
        value = Value(tuple(float(parse_number(number)) for number in name.split("_")))
    except ValueError as error:
        raise UserError(f"point '{point}': {error}; as in '{names[0]}'") from error
    if len(value) != len(own.setting):
        raise UserError(f"point '{point}': this scan's points are named like '{names[0]}'")
    return value


def settings_at(study: Study, point: Point) -> Study:
    """The study with a point's values in place."""
    if not point.values:
        return study
    data = study.model_dump(mode="json", exclude={"published"})
    changes = [
        change
        for scan, value in point.values
        for change in zip(study.scans[scan].setting, value, strict=True)
    ]
    # A whole detector comes before a change within it.
    for path, item in sorted(changes, key=lambda change: change[0].count(".")):
        put(data, path, item)
    changed = type(study).model_validate(data)
    for path in (path for path, item in changes if item is None):
        if path.removeprefix("detector.") in changed.detector.parts:
            raise KeyFault(path, "the channel cannot do without this part")
    completed = changed.completed() if changed.source != study.source else changed
    if completed is changed:
        changed.check_steps()
    require_in_force(study, completed, changes)
    return completed


def pipeline_at(study: Study, changed: Study, role: Role) -> Pipeline:
    """What makes one sample at a point, whose settings are `changed`.

    The generator's own weights change the events, so they are asked for only where they are used:
    in the test sample, unless a tagger is retrained with them or the events are a file's.
    """
    keys, pipeline = set(changed.modelling.changed), changed.pipeline
    for scan in study.scans.values() if changed.source == study.source else ():
        own = keys_in(scan.setting)
        if own and (role == "test" or scan.retrain or study.sample(role).from_files):
            keys |= own
    return pipeline.model_copy(update={"source": with_weights(pipeline.source, keys)})


def require_an_effect(study: Study, scan: str) -> None:
    """Raise a KeyFault if no listed point gives any of the scan's settings something to act on."""
    paths, reasons = study.scans[scan].setting, []
    for point in (p for p in listed_points(study) if scan in dict(p.values)):
        others = Point(tuple(value for value in point.values if value[0] != scan))
        for idle in (settings_at(study, point).idle, settings_at(study, others).idle):
            reasons = [why for path in paths for root, why in idle.items() if under(path, root)]
            if not all(any(under(path, root) for root in idle) for path in paths):
                return
    if reasons:
        raise KeyFault("setting", f"'{paths[0]}' has no effect in this study: {reasons[0]}")


def modes(study: Study, point: Point, tagger: str) -> tuple[bool, bool]:
    """Whether the tagger is retrained at this point, and whether it is evaluated frozen."""
    scans = study.taggers[tagger].scans
    if not point.values:
        return True, False
    declared = [study.scans[scan] for scan, _ in point.values]
    paths = [path for scan in declared for path in scan.setting]
    before = {"source", "detector", "modelling", *dict(study.channel)}
    before -= {*study.channel.after_reconstruction}
    frozen = any(path.partition(".")[0] in before for path in paths)
    # A scan of one tagger's own setting is a request to retrain that tagger, and no other.
    own = any(path.startswith(f"taggers.{tagger}.") for path in paths)
    shared = any(not path.startswith("taggers.") for path in paths)
    retrained = own or (shared and scans == "retrain")
    return retrained and all(scan.retrain for scan in declared), frozen and scans != "none"
