"""A user's table of jets. It gives candidates at once, with no events and no detector."""

import json
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, Self
from uuid import uuid4

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from tagscan import seeds
from tagscan.arrays import Array, Awkward
from tagscan.data.samples import MIN_JETS, MIXED, ROLES, Role, ShardId, Split
from tagscan.data.traits import TRUTH
from tagscan.errors import UserError, suggest
from tagscan.fields import KeyFault, Number, Settings, Text, keys_under
from tagscan.fingerprints import checksums, code_digest, digest, source_files
from tagscan.generate.event_files import matching
from tagscan.ntuples import survey
from tagscan.ntuples.expressions import near
from tagscan.ntuples.formats import opened
from tagscan.ntuples.jets import Jets, Tally, Wanted, read_jets, require_columns, scrambled
from tagscan.ntuples.layout import LIST_OPTIONS, Layout, blamed_on, is_truth
from tagscan.ntuples.variations import Variation, require_whole, with_sides
from tagscan.sources.base import Batches, Beams, Source

log = logging.getLogger(__name__)

KINEMATICS = ("pt", "eta")
_ROWS_AT_ONCE = 100_000  # The same for every tagger, so that all see the jets in one order.
_ROWS_TRIED = 200
_SURVEYS = Path(".snakemake/tagscan/tables")
_RESERVED = {*TRUTH, "selected", "jets", "labels", "header"}
_LARGEST = 1e30
_CHECKED: set[str] = set()  # Every point of a study asks the same of every file.
_Sides = Annotated[dict[Literal["down", "up"], Variation], BeforeValidator(with_sides)]


class Found(Settings):
    """What the files hold. tagscan fills it in."""

    checksums: tuple[str, ...] = ()
    jets: dict[Role, dict[str, int]] = {}  # by the name of the class
    per_file: tuple[int, ...] = ()
    remarks: tuple[str, ...] = ()


class Table(Layout, Source):
    """One shard a file. Each event goes to one of the samples, by its number."""

    has_events = False
    libraries = ()

    kind: str = "table"
    split: Split = Split()
    missing: Annotated[Number, Field(ge=-_LARGEST, le=_LARGEST)] = -999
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
        counts, tally = (own := self.varied(self.variation))._survey(seed)
        remarks = [*survey.remarks(own, tally)]
        for side in () if self.variation else self.sides:
            with keys_under("variations"), blamed_on(".".join(side.rsplit("_", 1)), inner=True):
                other = (varied := self.varied(side))._survey(seed)[1]
                self._require_varied_names(side)
                survey.require_pairing(own, tally, varied, other)
            remarks += survey.pairing_remarks(side, tally, other)
        return self.model_copy(update={"found": counts.model_copy(update={"remarks": (*remarks,)})})

    def _require_varied_names(self, side: str) -> None:
        """A misspelt name would vary nothing, and pass for a systematic of zero."""
        varied = self.varied(side).taking(self.sides[side].define, {})
        with opened(Path(varied.files[0]), varied.tree) as table:
            known, formulas = [*self.define, *table.names], varied.formulas(table)
        used = {name for own in formulas.values() for name in own.defined}
        for name in (name for name in self.sides[side].define if name not in {*known, *used}):
            raise UserError(f"defines '{name}', which is no column to vary. {near(name, known)}")

    def with_remarks_on(
        self, features: Collection[str], lists: Mapping[str, Sequence[str]]
    ) -> Self:
        if self.variation or not self.found:
            return self
        remarks = [*self.found.remarks]
        with blamed_on("files"):
            remarks += survey.input_remarks(self._lacking(features), self.missing, lists)
            for side in self.sides:
                remarks += self._idle_remarks(side, features, lists)
        found = self.found.model_copy(update={"remarks": (*remarks,)})
        return self.model_copy(update={"found": found})

    def _lacking(self, features: Collection[str]) -> dict[str, int]:
        """How many jets have NaN in each of these features. It is remembered as a survey is."""
        own = self.varied(None).taking(features, {})
        note, counts = own._note(sorted(features)), dict.fromkeys(features, 0)
        with suppress(OSError):
            return dict(json.loads(note.read_bytes()))
        for jets in read_jets(own, self._wanted(features, {}), _ROWS_AT_ONCE, Tally()):
            for name in counts:
                counts[name] += int(np.isnan((jets.known | jets.columns)[name]).sum())
        _remember(note, counts)
        return counts

    def _idle_remarks(
        self, side: str, features: Collection[str], lists: Mapping[str, Sequence[str]]
    ) -> Iterator[str]:
        """A sentence, if a side changes what no tagger, selection or weight reads."""
        changes, varied = self.sides[side], self.varied(side).taking(features, lists)
        with opened(Path(varied.files[0]), varied.tree) as table:
            formulas = varied.formulas(table)
        keys = ["label", "weight", "select", *(name for name in KINEMATICS if name in features)]
        keys += [f"lists.{n}.{key}" for n, own in lists.items() for key in (*own, *LIST_OPTIONS)]
        keys += [f"define.{name}" for name in features if name not in KINEMATICS]
        read = {*features} - {*KINEMATICS}
        read.update(*(formulas[key].defined for key in keys if key in formulas))
        idle = [name for name in changes.define if name not in read]
        idle += ["pt"] * bool(changes.pt and "pt" not in features)
        if idle:
            yield (
                f"The variation {side} changes {' and '.join(dict.fromkeys(idle))}, which no "
                "tagger, selection or weight reads under that name."
            )

    def _note(self, *about: object) -> Path:
        """Where a reading is remembered, while the files, the settings and the code stay."""
        settings = self.model_dump(mode="json", exclude={"found", "files", "missing"})
        sums, code = checksums(map(Path, self.files)), code_digest(source_files([__name__]))
        return _SURVEYS / digest(*about, sums, settings, code)

    def _survey(self, seed: int) -> tuple[Found, Tally]:
        sums = checksums(map(Path, self.files))
        for name in (n for n, own in zip(self.files, sums, strict=True) if sums.count(own) > 1):
            raise KeyFault("files", f"{name} is given twice, or has a copy among the files")
        bare = self.taking((), {})
        note = bare._note(seed)
        with suppress(OSError):
            stored = json.loads(note.read_bytes())
            return Found(**stored["found"]), Tally.of(stored["tally"])
        require_columns(bare, Wanted())
        tally, per_file, counts = Tally(), [0] * len(sums), Counter[tuple[int, int]]()
        with blamed_on("files"):
            for jets in read_jets(bare, Wanted(), _ROWS_AT_ONCE, tally):
                per_file[jets.file] += len(roles := self._roles(jets.known["group"], seed)[0])
                for label in self.labels.values():
                    own = np.bincount(roles[jets.known["label"] == label], minlength=len(ROLES))
                    counts.update({(role, label): int(n) for role, n in enumerate(own)})
        with blamed_on("classes"):
            survey.require_classes(self, tally)
        by_role = {
            r: {n: counts[i, k] for n, k in self.labels.items()} for i, r in enumerate(ROLES)
        }
        found = Found(checksums=tuple(sums), jets=by_role, per_file=tuple(per_file))
        _remember(note, {"found": found.model_dump(), "tally": tally.dump()})
        return found, tally

    def _roles(self, groups: Array, seed: int) -> tuple[Array, Array]:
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
            require_columns(own, wanted := self._wanted(features, lists))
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

    def _wanted(self, features: Collection[str], lists: Mapping[str, Sequence[str]]) -> Wanted:
        return Wanted({name: name for name in features if name not in KINEMATICS}, lists)

    def candidates(
        self, shard: ShardId, role: Role | None, seed: int, features: Collection[str]
    ) -> Iterator[Awkward]:
        """A sample's jets in one file, with these features and all its lists, stretch by stretch.

        Events come in a random order, so that a smaller size takes a fair share of a sorted file.
        """
        lists = {n: [k for k in own if k not in LIST_OPTIONS] for n, own in self.lists.items()}
        wanted = self._wanted(features, lists)
        for jets in read_jets(self, wanted, _ROWS_AT_ONCE, Tally(), [shard.index]):
            roles, draws = self._roles(jets.known["group"], seed)
            rows = np.flatnonzero(roles == ROLES.index(role)) if role else np.arange(len(roles))
            if len(rows):
                yield self._records(
                    jets, rows[np.argsort(draws[rows], kind="stable")] if role else rows
                )

    def _records(self, jets: Jets, rows: Array) -> Awkward:
        from tagscan.arrays import offsets, rows_of
        from tagscan.data.lists import lists, records

        def finite(values: Array) -> Array:
            values = np.nan_to_num(values.astype("f8"), nan=self.missing, neginf=self.missing)
            return np.asarray(values.clip(-_LARGEST, _LARGEST), "f4")

        fields: dict[str, Awkward] = {name: column[rows] for name, column in jets.known.items()}
        fields |= {name: finite(fields[name]) for name in KINEMATICS}
        for name, column in jets.columns.items():
            if count := np.count_nonzero(np.isnan(column[rows])):
                log.info("%s: %d jets have no value, and get %g", name, count, self.missing)
        fields |= {name: finite(column[rows]) for name, column in jets.columns.items()}
        for name, (counts, items) in jets.lists.items():
            chosen = rows_of(offsets(counts)[rows], counts[rows])
            own = {
                k: v[chosen].astype("i4") if k in TRUTH else finite(v[chosen])
                for k, v in items.items()
            }
            fields |= {
                name: lists(records(own), counts[rows]),
                f"n_{name}": counts[rows].astype("i4"),
            }
        return records(
            fields | {"cause": np.zeros(len(rows), "i1"), "selected": np.ones(len(rows), bool)}
        )


def _remember(note: Path, content: Mapping[str, object]) -> None:
    with suppress(OSError):
        _SURVEYS.mkdir(parents=True, exist_ok=True)
        (draft := _SURVEYS / uuid4().hex).write_text(json.dumps(content))
        draft.replace(note)


def files_of(patterns: Sequence[str]) -> tuple[str, ...]:
    """The files that paths or patterns name. Raises a KeyFault unless each names some."""
    for pattern in (pattern for pattern in patterns if not matching(pattern)):
        raise KeyFault("files", f"no file '{pattern}' (paths start at the working folder)")
    return tuple(name for pattern in patterns for name in matching(pattern))
