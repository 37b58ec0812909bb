"""The jets of a user's table. Its classes and features are the user's own."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Self

from pydantic import model_validator

from tagscan.arrays import Awkward
from tagscan.channels.base import Channel, Work
from tagscan.cost import Cost
from tagscan.data.samples import Role, ShardId
from tagscan.data.traits import TRUTH, Classes, Traits
from tagscan.detector.settings import Detector
from tagscan.errors import UserError
from tagscan.fields import SIDES, KeyFault, Probability, Settings, keys_under, listed, require_known
from tagscan.ntuples.jets import KINEMATICS
from tagscan.ntuples.layout import LIST_OPTIONS, NONE, main_background
from tagscan.ntuples.variations import scan_name
from tagscan.sources.base import Source
from tagscan.sources.table import Table as TableSource

_FRACTION = 0.2  # of all the other backgrounds together, beside the main one
_VARIATION = "source.variation"
_NO_DETECTOR = "a table's jets pass through no detector of ours"
_TASKS = ("origin_task", "vertex_task")


class Contents(Settings):
    """What its candidates hold. tagscan fills it in from the source and the taggers."""

    labels: dict[str, int] = {}  # the signal's first
    features: tuple[str, ...] = ()
    lists: dict[str, tuple[str, ...]] = {}
    kinematics: tuple[str, ...] = ()


class Table(Channel):
    """Candidates that were made elsewhere."""

    source_defaults = {"kind": "table"}
    after_reconstruction = ("fractions", "contents")

    kind: str = "table"
    fractions: dict[str, Probability] = {}  # in the discriminant; the main background has the rest
    contents: Contents = Contents()

    @property
    def traits(self) -> Traits:  # type: ignore[override]
        """Its classes, and the columns that the study's taggers name."""
        own = self.contents
        return Traits(
            noun="jet",
            labels=own.labels,
            metric="rejection",
            feature_sets={"": own.features},
            own_token=own.kinematics,
            tokens=own.lists,
            has_kinematics="pt" in own.kinematics,
        )

    @property
    def classes(self) -> Classes:
        signal, main = next(iter(self.contents.labels)), main_background(self.contents.labels)
        shares = {main: 1 - sum(self.fractions.values()), **self.fractions}
        return Classes(signal, shares, spelt={"c": "charm"} if "charm" not in shares else {})

    @model_validator(mode="after")
    def _fractions_fit(self) -> Self:
        if sum(self.fractions.values()) > 1:
            raise KeyFault("fractions", "they add up to more than 1")
        return self

    @classmethod
    def prepared(cls, given: dict[str, Any]) -> tuple[dict[str, Any], Traits]:
        if not isinstance(stated := given.get("source"), dict):
            raise KeyFault("source", "is required, as in {files: jets.csv, label: flavour}")
        if given.get("detector") and not stated.get("found"):
            raise KeyFault("detector", _NO_DETECTOR)
        with keys_under("source"):
            source = TableSource.model_validate(stated)
            if source.kind != "table":
                raise KeyFault("kind", "the channel `table` reads only a table")
            source = source if source.found else source.with_defaults()
        others = [n for n in list(source.labels)[1:] if n != main_background(source.labels)]
        fractions = given.get("fractions") or {}
        if isinstance(fractions, dict):
            with keys_under("fractions"):
                require_known(fractions, others)
            fractions = {name: fractions.get(name, _FRACTION / len(others)) for name in others}
        kinematics = tuple(name for name in KINEMATICS if getattr(source, name) not in (None, NONE))
        taggers: Any = given.get("taggers")
        features: list[str] = []
        hidden = {*TRUTH, *LIST_OPTIONS}
        for name, own in taggers.items() if isinstance(taggers, dict) else ():
            if isinstance(own, dict):  # Whatever else is amiss, the schema tells.
                with keys_under(f"taggers.{name}"):
                    taggers = taggers | {name: _tagger_in(name, own, source, kinematics)}
                features += map(str, listed(own.get("features") or ()))
        contents = Contents(
            labels=source.labels,
            features=tuple(dict.fromkeys([*features, *kinematics])),
            lists={n: tuple(k for k in own if k not in hidden) for n, own in source.lists.items()},
            kinematics=kinematics,
        )
        found = {"source": source.model_dump(), "fractions": fractions, "contents": contents}
        found |= {"taggers": taggers, "scans": _with_variations(given.get("scans") or {}, source)}
        return given | found, cls(contents=contents).traits

    def selection_label(self, source: Source) -> str:
        return _table(source).select or ""

    def offered(self, source: Source) -> Collection[str]:
        with keys_under("source"):
            return _table(source).offered()

    def check_inputs(
        self, source: Source, features: Collection[str], lists: Mapping[str, Sequence[str]]
    ) -> None:
        _table(source).check_inputs(features, lists)

    def taking(
        self, source: Source, features: Collection[str], lists: Mapping[str, Sequence[str]]
    ) -> tuple[Self, Source]:
        table = _table(source)
        # A list's truth goes with it, as the target of auxiliary tasks.
        lists = {n: (*own, *sorted(TRUTH & table.lists[n].keys())) for n, own in lists.items()}
        contents = Contents(labels=table.labels, features=tuple(sorted(features)))
        return self.model_copy(update={"contents": contents}), table.taking(features, lists)

    def read(
        self, source: Source, shard: ShardId, role: Role | None, seed: int
    ) -> Iterator[Awkward]:
        return _table(source).candidates(shard, role, seed, self.contents.features)

    def candidates(self, work: Work) -> Iterator[Mapping[str, Awkward]]:
        raise UserError("the channel `table` takes no events")

    def idle(self, detector: Detector, inputs: Collection[str]) -> dict[str, str]:
        return {"detector": _NO_DETECTOR}

    def cost(self, source: Source, detector: Detector, sizes: Collection[int]) -> Cost:
        items = sum(map(len, _table(source).lists.values()))
        return Cost(10 + (3e-6 + 1e-6 * items) * sum(sizes), 500 + 50 * items)


def _table(source: Source) -> TableSource:
    assert isinstance(source, TableSource)
    return source


def _tagger_in(
    name: str, given: dict[str, Any], source: TableSource, kinematics: Sequence[str]
) -> dict[str, Any]:
    """A table has no usual features, and its tracks may lack the truth of auxiliary tasks."""
    kind, features = given.get("kind") or name.partition("_")[0], given.get("features")
    if not features and not (kind in ("transformer", "module") and kinematics):
        raise KeyFault("features", "is required: name the columns that it takes")
    for feature in TRUTH.intersection(map(str, listed(features or ()))):
        raise KeyFault(
            "features",
            f"'{feature}' is the name of truth, which no tagger may read. If your column is none, "
            f"give it another name in source.define, as in {{other: {feature}}}.",
        )
    if kind == "onnx" and "pt" in listed(features) and source.pt != "pt":
        raise KeyFault(
            "features",
            f"`pt` stands for {source.pt}, in GeV, which may not be what the model was trained on. "
            "Name its input in source.define, as in {model_pt: pt}.",
        )
    if kind != "transformer" or any({"origin", "start"} <= {*own} for own in source.lists.values()):
        return given
    for task in (task for task in _TASKS if given.get(task) not in (None, 0, "0")):
        raise KeyFault(task, "needs the tracks' `origin` and `start` in source.lists")
    return given | dict.fromkeys(_TASKS, 0)


def _with_variations(scans: Any, source: TableSource) -> Any:
    """Each of the source's variations is a frozen scan."""
    if not isinstance(scans, dict):
        return scans
    added: dict[str, Any] = {}
    for name, sides in source.variations.items():
        values = {side: f"{name}_{side}" for side in SIDES if side in sides}
        own = {"setting": _VARIATION, "values": values, "retrain": False, "label": name}
        stated = scans.get(key := scan_name(name), {})
        if (
            key in (*added, "nominal", "systematics")
            or not isinstance(stated, dict)
            or listed(stated.get("setting", _VARIATION))[0] != _VARIATION
        ):
            raise KeyFault(f"source.variations.{name}", f"another scan has its name, '{key}'")
        added[key] = own | stated
    return scans | added
