"""Which columns of a user's files mean what, with the defaults of the field's usual layouts."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from tagscan.errors import UserError
from tagscan.fields import Distinct, KeyFault, Settings, Text
from tagscan.ntuples.base import Ntuple
from tagscan.ntuples.expressions import Expression, parse
from tagscan.ntuples.formats import opened

NONE = "none"
"""In place of a column that would be taken by default."""
LIST_OPTIONS = ("jet", "select")
"""The keys of a list that are none of its columns."""
MAX_CLASSES = 10
FLAVOURS: dict[str, tuple[str, ...]] = {"b": ("5",), "c": ("4",), "light": ("0",)}
_LIGHT_NAMES = ("light", "l", "u", "uds", "udsg")
_LABELS = ("Jet_hadronFlavour", "HadronConeExclTruthLabelID", "Jet.Flavor")
_EVENT_NUMBERS = r"group|(\w+\.)?(event|evt)(_?(number|num|nr|no|id))?|event\.number"
_TRUTH = (
    r"(?i:truth|flavou?r(_label|algo|phys)?$|_n[bc]hadrons)|(^|[_.])[gG]en[A-Z_.]"
    r"|^(?i:hadrons|partons|(gen|mc)_?(parts?|particles?|jets?))\."
)


def _as_text(given: Any) -> Any:
    return str(int(given) if isinstance(given, bool) else given)


def _named(given: Any) -> Any:
    return {name: name for name in given} if isinstance(given, list | tuple) else given


Formula = Annotated[str, BeforeValidator(_as_text)]


class Layout(Settings):
    """Each of these but `files`, `tree` and `classes` is a column's name or an expression."""

    files: Distinct[str]
    tree: str | None = None
    label: Formula | None = None
    classes: dict[Text, Distinct[Formula]] = {}  # each one's labels; the first is the signal
    group: Distinct[Formula] | None = None
    weight: Formula | None = None
    pt: Formula | None = None  # GeV
    eta: Formula | None = None
    select: Formula | None = None
    define: dict[str, Formula] = {}
    lists: dict[
        str, Annotated[dict[str, Formula], BeforeValidator(_named), Field(min_length=1)]
    ] = {}

    @model_validator(mode="after")
    def _classes_differ(self) -> Self:
        if self.classes and not 2 <= len(self.classes) <= MAX_CLASSES:
            raise KeyFault("classes", f"give a signal and 1 to {MAX_CLASSES - 1} backgrounds")
        for name in self.classes:
            if not re.fullmatch(r"[A-Za-z]\w{0,19}", name, re.ASCII) or name == "signal":
                cause = "metrics are named after it, so use up to 20 letters, digits and _"
                raise KeyFault(f"classes.{name}", f"{cause}; and not the word signal")
        values = [label_key(value) for own in self.classes.values() for value in own]
        for value in (value for value in values if values.count(value) > 1):
            raise KeyFault("classes", f"the label {value} is in two classes")
        for name in (name for name in self.lists if not name.isidentifier()):
            raise KeyFault(f"lists.{name}", "a list's name may have letters, digits and _")
        return self

    @property
    def labels(self) -> dict[str, int]:
        """The number of each class: its first label if all are whole, or else a count down to 0."""
        firsts = {name: own[0] for name, own in self.classes.items()}
        if all(re.fullmatch(r"-?\d{1,9}", value) for value in firsts.values()):
            return {name: int(value) for name, value in firsts.items()}
        return {name: len(firsts) - 1 - place for place, name in enumerate(firsts)}

    def formulas(self, table: Ntuple) -> dict[str, Expression]:
        """Its expressions by their keys, such as `label` and `define.Db`. Raises a KeyFault."""
        found: dict[str, Expression] = {}
        defined: dict[str, Expression] = {}
        given = {f"define.{name}": text for name, text in self.define.items()}
        given |= {key: getattr(self, key) for key in ("label", "weight", "pt", "eta", "select")}
        given |= {f"group.{place}": text for place, text in enumerate(self.group or ())}
        given |= {f"lists.{n}.{k}": t for n, own in self.lists.items() for k, t in own.items()}
        for key, text in given.items():
            if text is not None and text != NONE:
                with blamed_on("group" if key.startswith("group.") else key, table.path):
                    found[key] = parse(text, table.names, defined)
                if key.startswith("define."):
                    defined[key.removeprefix("define.")] = found[key]
        return found

    def with_defaults(self) -> Self:
        """Itself with what the first file's layout implies for all that was left out."""
        with blamed_on("files"), opened(Path(self.files[0]), self.tree) as table:
            label = self.label or next((name for name in _LABELS if name in table.names), None)
            usual = _usual(label or "", table.names)
            lists = {
                name: {key: text for key, text in own.items() if not is_truth(f"{name}.{key}")}
                for name, own in table.lists(label or "").items()
            }
            usual["lists"] = {name: own for name, own in lists.items() if own}
            columns = ", ".join(list(table.names)[:40])
        if label is None:
            raise KeyFault("label", f"is required. The columns of {self.files[0]}: {columns}.")
        given = {key: value for key, value in self if key in Layout.model_fields and value}
        return self.model_copy(update=usual | given | {"label": label})


def _usual(label: str, names: Collection[str]) -> dict[str, Any]:
    """NanoAOD's and Delphes's columns begin as the label's does: Jet_pt, FatJet_pt, Jet.PT."""
    lowered = {name.lower(): name for name in names}
    start = re.match(r"(.*[._])?", label)
    prefixes = (start[0].lower() if start else "", "", "jet_")
    found: dict[str, Any] = {"classes": FLAVOURS}
    for key in ("pt", "eta"):
        found[key] = next((lowered[p + key] for p in prefixes if p + key in lowered), None)
    numbers = [name for name in names if re.fullmatch(_EVENT_NUMBERS, name, re.IGNORECASE)]
    # In tagscan's own exports, `event` counts within a shard and `group` through all.
    found["group"] = tuple(sorted(numbers, key=lambda name: name != "group")[:1]) or None
    if "HadronConeExclTruthLabelID" in names or "pt_btagJes" in names:
        pt = next((name for name in ("pt_btagJes", "pt") if name in names), None)
        found["pt"] = pt and f"{pt} / 1000"
        found["eta"] = next((name for name in ("eta_btagJes", "eta") if name in names), None)
    elif "genWeight" in names:
        found["weight"] = "genWeight"
    elif "Event.Number" in names:
        found["weight"] = "Event.Weight" if "Event.Weight" in names else None
        found["classes"] = FLAVOURS | {"light": ("0", "1", "2", "3", "21")}
    return found


def is_truth(column: str) -> bool:
    """Whether the field's layouts give this name to a column of the generator's."""
    return bool(re.search(_TRUTH, column))


def label_key(value: Any) -> float | str:
    """One spelling for 5, 5.0 and '5'; and for B and b."""
    text = str(value).strip().casefold()
    try:
        return float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        return text


def main_background(names: Collection[str]) -> str:
    """Of a study's classes: the light jets, or else the first after the signal."""
    backgrounds = list(names)[1:]
    return next((name for name in backgrounds if name.lower() in _LIGHT_NAMES), backgrounds[0])


@contextmanager
def blamed_on(key: str, path: Path | None = None, inner: bool = False) -> Iterator[None]:
    """Make a UserError within the block a KeyFault; with `inner`, a KeyFault at another key too."""
    try:
        yield
    except (UserError, KeyFault) as error:
        if isinstance(error, KeyFault) and not inner:
            raise
        raise KeyFault(key, f"{path}: {error}" if path else str(error)) from error
