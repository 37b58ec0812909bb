"""Read a setting of a study by its dotted path, and put a scan's item in its place."""

import math
from collections.abc import Sequence
from typing import Any

from tagscan.channels.further_tokens import ConeChannel
from tagscan.data.samples import ALL
from tagscan.detector.sections import Dependence
from tagscan.detector.settings import Detector
from tagscan.errors import suggest
from tagscan.fields import KeyFault, Settings, format_number, listed, parse_number
from tagscan.sources import SOURCES
from tagscan.sources.leptons import LeptonSource
from tagscan.study.documents import Document, merge
from tagscan.study.schema import Study
from tagscan.study.shorthands import OF_SHARDS

PYTHIA = "source.pythia"
_SCANNABLE = ("source", "detector", "modelling", "taggers", "cascade", "sizes.A", "sizes.C")
# These say how events are divided, not what they are.
_FIXED = ("source.split", *(f"source.{key}" for key in OF_SHARDS), "mixture")
# These say what is measured, so that no point could be set beside another.
_OF_THE_QUESTION = ("flavours", "signal", "contents", "source.classes", "source.found")
_IMPLY_A_KIND = ("files", "card")


def under(path: str, root: str) -> bool:
    """Whether a dotted path is this one, or leads through it."""
    return f"{path}.".startswith(f"{root}.")


def pythia_setting(path: str) -> str | None:
    """The name in a path such as source.pythia.StringZ:rFactB, if it is one."""
    return path.removeprefix(f"{PYTHIA}.") if under(path, PYTHIA) and ":" in path else None


def setting_at(study: Study, path: str, adding: bool = False) -> Any:
    """The study's own value of a setting; a number or a word where one can stand for it.

    Raises a KeyFault unless the setting can be scanned. With `adding`, it may be an entry or a
    part that the study lacks.
    """
    found = _found(study, path, adding)
    roots = (*_SCANNABLE, *(key for key, _ in study.channel if key != "kind"))
    fixed = (*_FIXED, *_OF_THE_QUESTION)
    if not any(under(path, root) for root in roots) or any(under(path, key) for key in fixed):
        others = ", ".join(root for root in roots if root not in fixed)
        raise KeyFault("setting", f"'{path}' cannot be scanned; the physics in {others} can.")
    if path == "modelling" or (under(path, "taggers") and path.count(".") < 2):
        raise KeyFault("setting", f"'{path}' cannot be scanned as a whole; its keys can.")
    if path in ("sizes.A", "sizes.C"):
        found = tuple({found[name] for name in study.labels})
        return found[0] if len(found) == 1 and found != (ALL,) else None
    if isinstance(found, Dependence) and not found.values and not found.scattering:
        return found.constant
    return found[0] if isinstance(found, tuple) and len(found) == 1 else found


def _found(study: Study, path: str, adding: bool) -> Any:
    if name := pythia_setting(path):
        from tagscan.generate.checks import setting_in

        return setting_in(study.source.lines, name)
    if path in (f"source.{key}" for key in _IMPLY_A_KIND):
        return getattr(study.source, path.partition(".")[2], None)
    found: Any = dict(study) | dict(study.channel)
    for depth, key in enumerate(keys := path.split("."), 1):
        children = dict(found) if isinstance(found, Settings | dict) else {}
        if isinstance(found, tuple):
            children = {str(position): item for position, item in enumerate(found)}
        if key not in children:
            if adding and 1 < depth == len(keys) and isinstance(found, dict | Detector):
                return None
            raise KeyFault("setting", f"'{path}' has no '{key}'. {suggest(key, children)}")
        found = children[key]
    return found


def put(data: Document, path: str, item: Any) -> None:
    """Change a study's dump. As in `extends`, mappings merge and null removes; but a detector's
    name starts afresh, and Pythia settings other than tunes come after the study's own."""
    item = parse_number(format_number(item)) if isinstance(item, float) else item
    if name := pythia_setting(path):
        path, item = PYTHIA, [] if item is None else f"{name} = {item}"
    if path == "source" and isinstance(item, dict):
        for key in sorted(item, key=lambda key: key not in ("kind", *_IMPLY_A_KIND)):
            put(data, f"source.{key}", item[key])
        return
    *parents, last = path.split(".")
    if parents == ["source"] and item and last in ("kind", *_IMPLY_A_KIND):
        data["source"] = _of_kind(data["source"], last, item)
    holder: Any = data
    for key in parents:
        try:
            holder = holder[int(key) if isinstance(holder, list) else key]
        except (KeyError, IndexError, TypeError) as error:
            raise KeyFault(path, "another setting of this point removes it") from error
    place: Any = int(last) if isinstance(holder, list) else last
    before = holder[place] if isinstance(holder, list) else holder.get(place)
    if item is None:
        holder.pop(*([place] if isinstance(holder, list) else [place, None]))
    elif path == PYTHIA:
        own, added = [*(before or ())], listed(item)
        # A tune sets many values, and must not undo those that the study names.
        tunes = [line for line in (*own, *added) if str(line).lower().startswith("tune:")]
        first = tunes if {*tunes} & {*map(str, added)} else []
        holder[place] = [*first, *(line for line in (*own, *added) if line not in first)]
    elif path == "detector" and isinstance(item, dict) and "extends" in item:
        holder[place] = {key: value for key, value in item.items() if key != "extends"}
    else:
        merges = isinstance(item, dict) and isinstance(before, dict)
        holder[place] = merge(before, item) if merges else item


def require_in_force(study: Study, changed: Study, changes: Sequence[tuple[str, Any]]) -> None:
    """Raise a KeyFault where a point would silently lack a change, since it starts from settings
    that the study has already worked out."""
    for name, tagger in changed.taggers.items():
        preset = getattr(tagger, "preset", None)
        if preset != getattr(study.taggers.get(name), "preset", preset):
            cause = "only sets defaults, so it cannot be scanned. Give the study two taggers."
            raise KeyFault(f"taggers.{name}.preset", cause)
    for path, item in changes:
        energy = item.get("energy") if path == "source" and isinstance(item, dict) else None
        asked, own = item if path == "source.energy" else energy, changed.source.collisions.energy
        if asked and own and not math.isclose(parse_number(asked), own, rel_tol=1e-3):
            raise KeyFault("source.energy", f"the card or the files set it to {own:g} GeV")
    if study.source.decay_long_lived > changed.source.decay_long_lived:
        from tagscan.generate.checks import restores_decays

        if any(map(restores_decays, study.source.pythia)):
            advice = "Set it to false in the study, and scan true."
            raise KeyFault("source.decay_long_lived", f"has changed Pythia's settings. {advice}")
    if isinstance(study.channel, ConeChannel) and isinstance(changed.channel, ConeChannel):
        lists = {name for tagger in changed.taggers.values() for name in tagger.lists}
        study.channel.require_same_tokens(changed.channel, study.detector, changed.detector, lists)


def _of_kind(source: Document, key: str, item: Any) -> Document:
    """Files in the place of a card, say, keep the settings that both kinds have."""
    if key != "kind" and key in SOURCES[source["kind"]].model_fields:
        return source
    kind = str(item) if key == "kind" else key
    if key == "card" and issubclass(SOURCES[source["kind"]], LeptonSource):
        kind = "lepton_card"
    return {k: v for k, v in source.items() if k in SOURCES[kind].model_fields} | {"kind": kind}
