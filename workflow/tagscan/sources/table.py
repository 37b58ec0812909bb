"""A user's table of jets. It gives candidates at once, with no events and no detector."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from tagscan import seeds
from tagscan.arrays import Array, Awkward
from tagscan.data.samples import MIN_JETS, MIXED, ROLES, Role, ShardId, Split
from tagscan.data.traits import TRUTH
from tagscan.errors import UserError, suggest
from tagscan.fields import KeyFault, Number, Text, keys_under
from tagscan.fingerprints import digest
from tagscan.generate.event_files import matching
from tagscan.ntuples import survey
from tagscan.ntuples.candidates import LARGEST, candidates_of
from tagscan.ntuples.expressions import near
from tagscan.ntuples.formats import opened
from tagscan.ntuples.jets import KINEMATICS, Wanted, read_jets, require_columns
from tagscan.ntuples.layout import LIST_OPTIONS, Layout, blamed_on, is_truth
from tagscan.ntuples.tally import Tally, scrambled
from tagscan.ntuples.variations import Variation, require_whole, with_sides
from tagscan.sources.base import Batches, Beams, Source
from tagscan.sources.table_contents import (
    ROWS_AT_ONCE,
    Found,
    contents_of,
    idle_remarks,
    missing_values,
    require_varied_names,
)

_ROWS_TRIED = 200
_RESERVED = {*TRUTH, "selected", "jets", "labels", "header"}
_CHECKED: set[str] = set()  # Every point of a study asks the same of every file.
_Sides = Annotated[dict[Literal["down", "up"], Variation], BeforeValidator(with_sides)]


class Table(Layout, Source):
    """One shard a file. Each event goes to one of the samples, by its number."""

    has_events = False
    libraries = ()

    kind: str = "table"
    split: Split = Split()
    missing: Annotated[Number, Field(ge=-LARGEST, le=LARGEST)] = -999
    variations: dict[Text, _Sides] = {}
    variation: str | None = None  # the one in force, as NAME_down or NAME_up
    found: Found | None = None

    @model_validator(mode="after")
    def _nothing_of_events(self) -> Self:
        for key in (key for key in ("pythia", "decays") if getattr(self, key)):
            raise KeyFault(key, "a table's jets are not generated")
        for name in sorted(self.lists.keys() & _RESERVED):
            raise KeyFault(f"lists.{name}", "tagscan uses this name; choose another")
        require_whole(self.variations)
        for side, variation in self.sides.items():
            for name in sorted(variation.define.keys() & self.define.keys()):
                if re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", variation.define[name]):
                    raise KeyFault(
                        "variations",
                        f"in {side}, '{name}' could be the file's column or nominal's definition. "
                        "Give the definition another name, and repeat it there with its change.",
                    )
        if self.variation and self.variation not in (sides := self.sides):
            raise KeyFault("variation", f"no such variation. {suggest(self.variation, sides)}")
        return self

    @property
    def collisions(self) -> Beams:
        return Beams((0, 0), 0)

    @property
    def process_label(self) -> str:
        return survey.files_in_words(self)

    @property
    def remarks(self) -> tuple[str, ...]:
        return self.found.remarks if self.found else ()

    @property
    def sides(self) -> dict[str, Variation]:
        """Each side of each variation, as NAME_down and NAME_up."""
        return {f"{n}_{side}": v for n, own in self.variations.items() for side, v in own.items()}

    def varied(self, side: str | None) -> Self:
        """The table that one side of a variation stands for; with None, nominal's."""
        changes = {k: v for k, v in self.sides[side] if v} if side else {}
        if own := changes.get("define"):  # What else is defined builds on the varied columns.
            changes["define"] = (
                {k: v for k, v in own.items() if k not in self.define} | self.define | own
            )
        if patterns := changes.get("files"):
            changes["files"] = files_of(patterns)
        return self.model_copy(update=changes | {"variations": {}, "variation": None})

    def per_shard(self, name: str) -> int:
        return 10**9

    def shards(self, role: Role, sizes: Mapping[str, int]) -> list[ShardId]:
        files = self.found.per_file if self.found else self.files
        return [self.shard("file", MIXED, index) for index in range(len(files))]

    def size(self, shard: ShardId) -> int:
        return self.found.per_file[shard.index] if self.found else 0

    def available(self, role: Role, name: str) -> int | None:
        return self.found.jets[role][name] if self.found else 10**4

    def require_enough(self, counts: Mapping[Role, Mapping[str, int]]) -> None:
        held = self.found.jets if self.found else {}
        for role, own in held.items():
            if any(own[name] < max(count, MIN_JETS) for name, count in counts[role].items()):
                shares = (f"{r}: {', '.join(f'{n} {k}' for k, n in held[r].items())}" for r in held)
                advice = "Give smaller sizes, or `sizes: all`"
                if min(own.values()) < MIN_JETS:
                    advice = f"A sample needs {MIN_JETS} of each: add files, or change source.split"
                raise KeyFault(
                    f"sizes.{role}",
                    f"the table has too few jets. It has {'; '.join(shares)}. {advice}.",
                )

    def batches(self, shard: ShardId, seed: int) -> Batches:
        raise UserError("a table holds no events")

    def for_classes(self, names: Collection[str]) -> Self:
        found = self.found and self.found.model_copy(update={"remarks": ()})
        return self.varied(self.variation).model_copy(update={"found": found})

    def completed(self) -> Self:
        return self

    def counted(self, seed: int) -> Self:
        """With what its files hold. Each reading is remembered while they are unchanged."""
        counts, tally = contents_of(own := self.varied(self.variation), seed)
        remarks = [*survey.remarks(own, tally)]
        for side in () if self.variation else self.sides:
            with keys_under("variations"), blamed_on(".".join(side.rsplit("_", 1)), inner=True):
                other = contents_of(varied := self.varied(side), seed)[1]
                require_varied_names(self, side)
                survey.require_pairing(own, tally, varied, other)
            remarks += survey.pairing_remarks(side, tally, other)
        return self.model_copy(update={"found": counts.model_copy(update={"remarks": (*remarks,)})})

    def with_remarks_on(
        self, features: Collection[str], lists: Mapping[str, Sequence[str]]
    ) -> Self:
        if self.variation or not self.found:
            return self
        remarks = [*self.found.remarks]
        with blamed_on("files"):
            remarks += survey.input_remarks(missing_values(self, features), self.missing, lists)
            for side in self.sides:
                remarks += idle_remarks(self, side, features, lists)
        found = self.found.model_copy(update={"remarks": (*remarks,)})
        return self.model_copy(update={"found": found})

    def roles(self, groups: Array, seed: int) -> tuple[Array, Array]:
        """Each event's sample, and the random number of its own that chose it."""
        draws = scrambled(groups, seeds.integer(seed, "roles", bits=63)) / 2.0**64
        return np.digitize(draws, np.cumsum([*dict(self.split).values()])), draws

    def offered(self) -> list[str]:
        """The columns and lists that a tagger or a feature may take: none that is truth."""
        with blamed_on("files"), opened(Path(self.files[0]), self.tree) as table:
            formulas, names = self.formulas(table), table.names
        hidden = formulas["label"].names
        columns = [name for name in names if name not in hidden and not is_truth(name)]
        defined = [name for name in self.define if not hidden & formulas[f"define.{name}"].names]
        mapped = [name for name in KINEMATICS if name in formulas]
        known = (*mapped, *defined, *(n for n in columns if n not in self.define), *self.lists)
        return [name for name in dict.fromkeys(known) if name not in _RESERVED]

    def check_inputs(self, features: Collection[str], lists: Mapping[str, Sequence[str]]) -> None:
        """Raise a KeyFault unless every file has these, and its first rows give numbers."""
        if (key := digest(self.model_dump(mode="json"), [*features], lists)) in _CHECKED:
            return
        offered = [name for name in self.offered() if name not in self.lists]
        for name in features:
            rename = f"Give it another name in source.define, as in {{other: '`{name}`'}}."
            if name in _RESERVED or name in (f"n_{own}" for own in lists):
                raise KeyFault("features", f"tagscan uses the name '{name}' itself. {rename}")
            if name not in offered:
                with blamed_on("features"), opened(Path(self.files[0]), self.tree) as table:
                    truth = name in (*table.names, *self.define)
                cause = f"'{name}' is the label or other truth, which no tagger may read"
                absent = f"{self.files[0]} has no column '{name}'. {near(name, offered)}"
                raise KeyFault("features", cause if truth else absent)
            if re.search(r"[/:\[\]]", name):
                raise KeyFault("features", f"ROOT cannot store the name '{name}'. {rename}")
        own = self.varied(self.variation).taking(features, lists)
        with blamed_on("features", inner=True):
            require_columns(own, wanted := Wanted.inputs(features, lists))
            next(read_jets(own, wanted, _ROWS_TRIED, Tally()), None)
        _CHECKED.add(key)

    def taking(self, features: Collection[str], lists: Mapping[str, Sequence[str]]) -> Self:
        """Itself with only the lists and definitions that these inputs need."""
        own = {
            name: {k: text for k, text in self.lists[name].items() if k in (*keys, *LIST_OPTIONS)}
            for name, keys in lists.items()
        }
        texts = [*features, self.label, self.weight, self.pt, self.eta, self.select]
        texts += [*(self.group or ()), *(text for one in own.values() for text in one.values())]
        for name, text in reversed(self.define.items()):
            texts += [text] * any(name in (other or "") for other in texts)
        define = {n: text for n, text in self.define.items() if any(n in (t or "") for t in texts)}
        return self.model_copy(update={"lists": own, "define": define})

    def candidates(
        self, shard: ShardId, role: Role | None, seed: int, features: Collection[str]
    ) -> Iterator[Awkward]:
        """A sample's jets in one file, with these features and all its lists, chunk by chunk.

        Events come in a random order, so that a smaller size takes a fair share of a sorted file.
        """
        lists = {n: [k for k in own if k not in LIST_OPTIONS] for n, own in self.lists.items()}
        wanted = Wanted.inputs(features, lists)
        for jets in read_jets(self, wanted, ROWS_AT_ONCE, Tally(), [shard.index]):
            roles, draws = self.roles(jets.known["group"], seed)
            rows = np.flatnonzero(roles == ROLES.index(role)) if role else np.arange(len(roles))
            if len(rows):
                rows = rows[np.argsort(draws[rows], kind="stable")] if role else rows
                yield candidates_of(jets, rows, self.missing)


def files_of(patterns: Sequence[str]) -> tuple[str, ...]:
    """The files that paths or patterns name. Raises a KeyFault unless each names some."""
    for pattern in (pattern for pattern in patterns if not matching(pattern)):
        raise KeyFault("files", f"no file '{pattern}' (paths start at the working folder)")
    return tuple(name for pattern in patterns for name in matching(pattern))
