"""What a study may leave unsaid, because its channel or a name implies it."""

from typing import Any

from tagscan.data.traits import Traits
from tagscan.fields import KeyFault, keys_under, require_known, with_defaults
from tagscan.sources import SOURCES
from tagscan.sources.leptons import LeptonSource
from tagscan.taggers import TAGGERS

OF_SHARDS = ("jets_per_shard", "events_per_shard", "candidates_per_event")


def sizes_in(traits: Traits, role: str, given: Any) -> Any:
    """One number stands for all classes."""
    if not isinstance(given, dict):
        return given if given is None else dict.fromkeys(traits.labels, given)
    with keys_under(f"sizes.{role}"):
        require_known(given, traits.labels)
    return {name: given.get(name) or 0 for name in traits.labels}


def tagger_in(traits: Traits, name: str, given: Any) -> Any:
    """`bdt` and `bdt_wide` need not say that they are of the kind `bdt`."""
    if not isinstance(given, dict):
        return given
    kind = str(given.get("kind") or name.partition("_")[0])
    stated = {key: value for key, value in given.items() if value is not None}
    with keys_under(f"taggers.{name}"):
        tagger = TAGGERS[kind if kind in TAGGERS.paths else str(given.get("kind") or "")]
        return given | {"kind": kind} | tagger.inputs_in(traits, stated)


def source_in(defaults: dict[str, Any], given: Any) -> Any:
    """A `card` or `files` imply their kind. What a parent said of the usual source then goes."""
    if not isinstance(given := {} if given is None else given, dict):
        return given
    if "files" in SOURCES[defaults["kind"]].model_fields:
        return defaults | given
    implied = [kind for kind in ("files", "card") if given.get(kind)]
    if len(implied) > 1:
        raise KeyFault("files", "a source is a card or files, not both. Set card to null.")
    kind = str(given.get("kind") or next(iter(implied), defaults["kind"]))
    if kind == "card" and issubclass(SOURCES[defaults["kind"]], LeptonSource):
        kind = "lepton_card"
    own, usual = SOURCES[kind].model_fields, SOURCES[defaults["kind"]]
    given = {k: v for k, v in given.items() if k in implied or k not in ("files", "card")}
    for key in sorted(given.keys() & usual.model_fields.keys() - own.keys()):
        stated = usual.model_validate({key: given.pop(key)})
        if key not in OF_SHARDS and stated != usual.model_validate({}):
            raise KeyFault(key, "does not apply to this kind of source")
    return with_defaults(given | {"kind": kind}, {k: v for k, v in defaults.items() if k in own})
