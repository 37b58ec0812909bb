"""Find studies, detectors and cards by name, and resolve a study into validated settings."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from tagscan.errors import UserError, suggest
from tagscan.fields import KeyFault, faults_in, parse_number
from tagscan.generate.cards import card_lines, read_card, whole_lines
from tagscan.generate.event_files import matching
from tagscan.study.changes import pythia_setting, setting_at
from tagscan.study.documents import Document, Layer, blame, merge, read_document, typed
from tagscan.study.points import (
    Point,
    listed_points,
    modes,
    nominal_value,
    parse_point,
    points_of,
    require_an_effect,
    settings_at,
)
from tagscan.study.published import read_published, unmatched
from tagscan.study.scans import Value
from tagscan.study.schema import Study

STUDY_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]*"
_YAML = (".yaml", ".yml")


@dataclass(frozen=True)
class Library:
    """Folders like config/. Where two have a file of one name, the first counts."""

    folders: Sequence[Path]

    def files(self, kind: str, suffixes: Sequence[str] = _YAML) -> dict[str, Path]:
        """The files of a subfolder such as `studies`, by name."""
        paths = [path for folder in self.folders for path in sorted((folder / kind).glob("*"))]
        return {path.stem: path for path in reversed(paths) if path.suffix in suffixes}

    def study_names(self) -> list[str]:
        """The names of all studies."""
        return sorted(name for name in self.files("studies") if re.fullmatch(STUDY_NAME, name))

    def find(self, kind: str, name: Any, asker: str, suffixes: Sequence[str] = _YAML) -> Path:
        """The file at a path; or of a name, the one in the folders."""
        path, files = Path(str(name)).expanduser(), self.files(kind, suffixes)
        stem = path.stem if path.suffix in suffixes else str(name)
        if path.name != str(name):
            if not path.is_file():
                raise UserError(f"{asker}: no file '{name}' (paths start at the working folder)")
            return path
        if path.suffix and path.is_file():
            other = self.folders[0] / kind / path
            if other.is_file() and other.read_bytes() != path.read_bytes():
                raise UserError(f"{asker}: '{name}' could be ./{name} or {other}. Give the path.")
            return path
        beside = Path(asker.partition(": ")[0]).parent / path
        is_same = stem in files and beside.is_file() and beside.samefile(files[stem])
        if path.suffix and beside.is_file() and not is_same:
            raise UserError(f"{asker}: paths start at the working folder, so write {beside}")
        if stem not in files:
            wanted = f"config/{kind}/{stem}{suffixes[0]}"
            raise UserError(f"{asker}: there is no {wanted}. {suggest(stem, files)}")
        return files[stem]

    def load(self, name: str, overrides: Sequence[Layer] = ()) -> Study:
        """The study, with every point that it lists checked."""
        if not re.fullmatch(STUDY_NAME, name):
            raise UserError(
                f"study '{name}': give the name of a file in config/studies/ without .yaml; "
                "it may have letters, digits, _ and -"
            )
        *parents, own = self.lineage("studies", self.find("studies", name, f"study '{name}'"))
        for parent in parents:
            for key in ("title", "notes", "published"):  # They would not be true of the child.
                parent.document.pop(key, None)
        layers = [part for layer in (*parents, own, *overrides) for part in self._resolve(layer)]
        data: Document = {}
        for layer in layers:
            data = merge(data, layer.document)
        with _blaming(layers):
            study = Study.model_validate(data).completed()
        for scan in study.scans:
            study = self._with_values_read(study, scan, layers)
        _check(study, layers)
        _check_energy(study, layers)
        if not overrides:
            self._check_published(study, own)
        return study

    def event_patterns(self, name: str, overrides: Sequence[Layer] = ()) -> list[str]:
        """A study's `source.files` as they are written, whether they exist or not."""
        path = self.files("studies").get(name)
        for layer in reversed([*(self.lineage("studies", path) if path else ()), *overrides]):
            if isinstance(source := layer.document.get("source"), dict) and "files" in source:
                return _texts(source["files"])
        return []

    def lineage(self, kind: str, path: Path, children: tuple[Path, ...] = ()) -> list[Layer]:
        """A file after all that it extends."""
        if path in children:
            cycle = " -> ".join(file.stem for file in (*children, path))
            raise UserError(f"{children[-1]}: extends: forms a cycle, {cycle}")
        document = read_document(path)
        parent = document.pop("extends", None)
        own = Layer(str(path), document)
        if parent is None:
            return [own]
        parent_path = self.find(kind, parent, f"{path}: extends")
        return [*self.lineage(kind, parent_path, (*children, path)), own]

    def _resolve(self, layer: Layer) -> list[Layer]:
        """Put the contents of the files that a layer names in their place."""
        document, origin, before = dict(layer.document), layer.origin, []
        detector = document.get("detector")
        if isinstance(detector, str):
            detector = {"extends": detector}
        if isinstance(detector, dict) and detector.get("extends"):
            path = self.find("detectors", detector["extends"], f"{origin}: detector")
            document["detector"] = {k: v for k, v in detector.items() if k != "extends"}
            # Naming a detector starts afresh, whatever earlier layers said of it.
            before = [Layer(origin, {"detector": None})] + [
                Layer(file.origin, {"detector": file.document}, "detector")
                for file in self.lineage("detectors", path)
            ]
        if isinstance(source := document.get("source"), dict):
            document["source"] = self._source(source, f"{origin}: source")
        if isinstance(pool := document.get("pileup_pool"), dict):
            document["pileup_pool"] = _with_whole_lines(pool, f"{origin}: pileup_pool")
        if isinstance(taggers := document.get("taggers"), dict):
            document["taggers"] = {name: _with_options(given) for name, given in taggers.items()}
        if table := self._published(layer):
            document["published"] = [row.model_dump() for row in read_published(table).values()]
        return [*before, Layer(origin, document)]

    def _with_values_read(self, study: Study, name: str, layers: Sequence[Layer]) -> Study:
        """The study with the files that a scan's values name in their place, and with the value
        that changes nothing known as nominal's."""
        scan, asker = study.scans[name], blame(layers, ("scans", name, "values"))

        def with_scan(**changes: Any) -> Study:
            own = study.scans[name].model_copy(update=changes)
            return study.model_copy(update={"scans": study.scans | {name: own}})

        def read(value: Value) -> Value:
            items = zip(scan.setting, value, strict=True)
            return replace(value, items=tuple(self._item(*pair, asker) for pair in items))

        study = with_scan(values=tuple(map(read, scan.values)), sigma=tuple(map(read, scan.sigma)))
        with _blaming(layers, "scans", name):
            nominal = nominal_value(study, name)
        if all(pythia_setting(p) and type(setting_at(study, p)) is int for p in scan.setting):
            # Pythia's modes, such as a tune or a PDF set, are choices and not amounts.
            values, sigma = (
                tuple(value.as_word() for value in own if value != nominal)
                for own in (study.scans[name].values, study.scans[name].sigma)
            )
            study = with_scan(values=values, sigma=sigma) if values else study
        for value in (value for value in study.scans[name].values if value.title):
            try:
                changed = _checked_settings(study, Point(((name, value),)))
            except UserError as error:
                raise UserError(f"{asker}: {error}") from error
            if changed.model_dump(exclude={"published"}) == study.model_dump(exclude={"published"}):
                study = with_scan(nominal=value.title)
            elif value.title == scan.nominal:
                raise UserError(f"{asker}: '{value}' is called nominal, but changes the study")
        return study

    def _item(self, path: str, item: Any, asker: str) -> Any:
        """What a scan gives to a setting, read as it would be in that place of the study."""
        section, _, key = path.partition(".")
        if path == "detector" and item is not None:
            layers = self._resolve(Layer(asker, {"detector": item}))
            data: Document = {}
            for layer in layers:
                data = merge(data, layer.document)
            return data["detector"] | {"extends": None} if len(layers) > 1 else item
        if path == "source" and isinstance(item, dict):
            return self._source(item, asker)
        if section == "source" and isinstance(item, str | list):
            return self._source({key: item}, f"{asker}: source")[key]
        return typed(item) if section == "taggers" and ".options" in key else item

    def _source(self, given: Document, asker: str) -> Document:
        source = _with_whole_lines(given, asker)
        if isinstance(card := source.get("card"), str) and "=" not in card:
            source["card"] = read_card(self.find("cards", card, f"{asker}.card", (".cmnd",)))
        elif lines := _texts(card):
            source["card"] = card_lines(lines, f"{asker}.card")
        if patterns := _texts(source.get("files")):
            source["files"] = event_files(patterns, f"{asker}.files")
        return source

    def _published(self, layer: Layer) -> Path | None:
        if isinstance(name := layer.document.get("published"), str):
            return self.find("published", name, f"{layer.origin}: published", (".csv",))
        return None

    def _check_published(self, study: Study, own: Layer) -> None:
        """Refuse a row of the study's own file that matches nothing.

        A shipped file may hold more than this study measures; its report says so.
        """
        path = self._published(own)
        if path and not (self.folders[-1] / "published" / path.name).exists():
            places = {row: place for place, row in read_published(path).items()}
            for row, reason in unmatched(study):
                raise UserError(f"{places[row]}: {reason} Mend the row, or start it with #")


def _texts(given: Any) -> list[str]:
    """One text or a list of them, as a list. Anything else is left for the schema to refuse."""
    items = given if isinstance(given, list) else [given]
    return items if all(isinstance(item, str) for item in items) else []


def _with_whole_lines(given: Document, asker: str) -> Document:
    lines = _texts(given.get("pythia"))
    return given | ({"pythia": whole_lines(lines, f"{asker}.pythia")} if lines else {})


def _with_options(tagger: Any) -> Any:
    has_options = isinstance(tagger, dict) and "options" in tagger
    return tagger | {"options": typed(tagger["options"])} if has_options else tagger


def event_files(patterns: Sequence[str], asker: str) -> list[str]:
    """The files that paths or patterns name. Each must name some."""
    for pattern in (pattern for pattern in patterns if not matching(pattern)):
        raise UserError(f"{asker}: no file '{pattern}' (paths start at the working folder)")
    return [name for pattern in patterns for name in matching(pattern)]


def _check_energy(study: Study, layers: Sequence[Layer]) -> None:
    """The beams of files or a card overrule an inherited energy, but not one given with them."""
    given, energy = None, study.source.collisions.energy
    for layer in reversed(layers):
        source = layer.document.get("source") or {}
        given = given or (source.get("energy") and (layer.origin, source["energy"]))
        if source.get("files") or source.get("card"):
            if given and not math.isclose(parse_number(given[1]), energy, rel_tol=0.01):
                cause = f"is {given[1]}, but the beams of its events give {energy:g} GeV"
                raise UserError(f"{given[0]}: source.energy: {cause}. Remove it.")
            return


def _check(study: Study, layers: Sequence[Layer]) -> None:
    for name, tagger in study.taggers.items():
        with _blaming(layers, "taggers", name):
            tagger.fingerprint()
    for point in listed_points(study)[1:]:
        try:
            checked_point(study, point.name)
        except UserError as error:
            place = blame(layers, ("scans", point.values[-1][0], "values"))
            raise UserError(f"{place}: {error}") from error
    for grid, pair in study.grids.items():
        for name, other in (pair, pair[::-1]):
            own, there = study.scans[name], [p for p in points_of(study, other) if p.values]
            frozen = any(modes(study, p, tagger)[1] for p in there for tagger in study.taggers)
            if own.reweights and not own.retrain and there and not frozen:
                raise UserError(
                    f"{blame(layers, ('grids', grid))}: '{other}' changes only the training, and "
                    f"'{name}' is frozen. Give scans.{name} `retrain: true`."
                )
    for scan in study.scans:
        with _blaming(layers, "scans", scan):
            require_an_effect(study, scan)


def checked_point(study: Study, name: str) -> Point:
    """The point of this name, if its settings are valid and it has something to measure."""
    point = parse_point(study, name)
    _checked_settings(study, point)
    if not any(any(modes(study, point, tagger)) for tagger in study.taggers):
        raise UserError(
            f"point '{point.name}': no tagger is evaluated there. Frozen taggers only see "
            "changes of the events, detector or reconstruction: let the scan and a tagger retrain."
        )
    return point


def _checked_settings(study: Study, point: Point) -> Study:
    try:
        return settings_at(study, point)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(keys)}: {cause}" for keys, cause in _faults(error))
        raise UserError(f"point '{point.name}': {faults}") from error
    except KeyFault as fault:
        raise UserError(f"point '{point.name}': {fault.key}: {fault}") from fault


@contextmanager
def _blaming(layers: Sequence[Layer], *under: str) -> Iterator[None]:
    try:
        yield
    except KeyFault as fault:
        raise UserError(f"{blame(layers, (*under, *fault.key.split('.')))}: {fault}") from fault
    except ValidationError as error:
        lines = (f"{blame(layers, keys)}: {cause}" for keys, cause in _faults(error))
        raise UserError("\n".join(dict.fromkeys(lines))) from error


def _faults(error: ValidationError) -> Iterator[tuple[list[str], str]]:
    """With a channel's keys where files have them: beside the study's."""
    for keys, cause in faults_in(error):
        yield keys[1:] if keys[0] == "channel" and keys[1:] else keys, cause
