"""Read through a user's table before a study starts: what it holds, and what a variation changes.

Each reading is remembered while the files, the settings and the code stay as they are.
"""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tagscan.data.samples import ROLES, Role
from tagscan.errors import UserError
from tagscan.fields import KeyFault, Settings
from tagscan.fingerprints import checksums, code_digest, digest, source_files
from tagscan.ntuples import survey
from tagscan.ntuples.expressions import near
from tagscan.ntuples.formats import opened
from tagscan.ntuples.jets import KINEMATICS, Wanted, read_jets, require_columns
from tagscan.ntuples.layout import LIST_OPTIONS, blamed_on
from tagscan.ntuples.tally import Tally
from tagscan.user_cache import kept_in

if TYPE_CHECKING:
    from tagscan.sources.table import Table

ROWS_AT_ONCE = 100_000  # The same for every tagger, so that all see the jets in one order.
_READINGS = Path(".snakemake/tagscan/tables")


class Found(Settings):
    """What the files hold. tagscan fills it in."""

    checksums: tuple[str, ...] = ()
    jets: dict[Role, dict[str, int]] = {}  # by the name of the class
    per_file: tuple[int, ...] = ()
    remarks: tuple[str, ...] = ()


def contents_of(table: "Table", seed: int) -> tuple[Found, Tally]:
    """The jets of each class that a table has for each sample, and what is left out."""
    sums = checksums(map(Path, table.files))
    for name in (n for n, own in zip(table.files, sums, strict=True) if sums.count(own) > 1):
        raise KeyFault("files", f"{name} is given twice, or has a copy among the files")
    bare = table.taking((), {})
    stored = _remembered(bare, seed, lambda: _counted(bare, seed))
    return Found(checksums=tuple(sums), **stored["found"]), Tally.of(stored["tally"])


def _counted(table: "Table", seed: int) -> dict[str, Any]:
    require_columns(table, Wanted())
    tally, per_file, counts = Tally(), [0] * len(table.files), Counter[tuple[int, int]]()
    with blamed_on("files"):
        for jets in read_jets(table, Wanted(), ROWS_AT_ONCE, tally):
            per_file[jets.file] += len(roles := table.roles(jets.known["group"], seed)[0])
            for label in table.labels.values():
                own = np.bincount(roles[jets.known["label"] == label], minlength=len(ROLES))
                counts.update({(role, label): int(n) for role, n in enumerate(own)})
    with blamed_on("classes"):
        survey.require_classes(table, tally)
    by_role = {r: {n: counts[i, k] for n, k in table.labels.items()} for i, r in enumerate(ROLES)}
    return {"found": {"jets": by_role, "per_file": per_file}, "tally": tally.dump()}


def missing_values(table: "Table", features: Collection[str]) -> dict[str, int]:
    """How many jets have NaN in each of these features."""
    own = table.varied(None).taking(features, {})

    def count() -> dict[str, int]:
        counts = dict.fromkeys(features, 0)
        for jets in read_jets(own, Wanted.inputs(features, {}), ROWS_AT_ONCE, Tally()):
            for name in counts:
                counts[name] += int(np.isnan((jets.known | jets.columns)[name]).sum())
        return counts

    return _remembered(own, sorted(features), count)


def _remembered(
    table: "Table", about: object, read: Callable[[], dict[str, Any]]
) -> dict[str, Any]:
    settings = table.model_dump(mode="json", exclude={"found", "files", "missing"})
    sums, code = checksums(map(Path, table.files)), code_digest(source_files([__name__]))
    path = _READINGS / digest(about, sums, settings, code)
    return dict(json.loads(kept_in(path, lambda: json.dumps(read()).encode())))


def require_varied_names(table: "Table", side: str) -> None:
    """Raise a UserError on a misspelt name, which would pass for a systematic of zero."""
    varied = table.varied(side).taking(table.sides[side].define, {})
    with opened(Path(varied.files[0]), varied.tree) as first:
        known, formulas = [*table.define, *first.names], varied.formulas(first)
    used = {name for own in formulas.values() for name in own.defined}
    for name in (name for name in table.sides[side].define if name not in {*known, *used}):
        raise UserError(f"defines '{name}', which is no column to vary. {near(name, known)}")


def idle_remarks(
    table: "Table", side: str, features: Collection[str], lists: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    """A sentence, if a side of a variation changes what no tagger, selection or weight reads."""
    changes, varied = table.sides[side], table.varied(side).taking(features, lists)
    with opened(Path(varied.files[0]), varied.tree) as first:
        formulas = varied.formulas(first)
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
