"""Follow the links of a generator's record: to origins, heavy hadrons' decays, and marks.

A record here has Pythia's columns, and for each particle the row of its first `mother`, its
unsigned `species`, the `kind` of origin that it gives, and whether it is `displaced`.
"""

from collections.abc import Callable

import numpy as np

from tagscan.arrays import Array, Table, take
from tagscan.data.history import Mark
from tagscan.data.truth import Origin

MAX_GENERATIONS = 200  # Some generators write records with loops.
_GLUON, _KAON_LONG, _KAON_SHORT, _PROTON, _LAMBDA = 21, 130, 310, 2212, 3122
_SPLITTINGS = np.array(
    [0, *[Mark.SPLITTING_LIGHT] * 3, Mark.SPLITTING_CC, Mark.SPLITTING_BB], np.int8
)


def origins_of(rows: Array, record: Table) -> Array:
    """Each particle's Origin, by a walk through its mothers back to the collision point."""
    origin = np.zeros(len(rows), np.int8)
    walking, at = np.arange(len(rows)), rows
    for _ in range(MAX_GENERATIONS):
        goes_on = record["displaced"][at]
        walking, at = walking[goes_on], record["mother"][at[goes_on]]
        if not len(walking):
            break
        origin[walking] = np.maximum(origin[walking], record["kind"][at])
    return origin


def decays_of(
    heavy: Array, record: Table, charged: Array, mean_flight: Callable[[int], float]
) -> Table:
    """For these rows of heavy hadrons: `lifetimes`, `charged` and `prompt`.

    `charged` are the rows of the charged final particles that descend from any. `mean_flight` is a
    species' c tau over its mass. `lifetimes` is NaN for a hadron that is only copied or never
    decays; a copy, as after mixing, flies from where the first was made.
    """
    mother, species = record["mother"], record["species"]
    daughters = np.flatnonzero(record["kind"][mother] >= Origin.CHARM)
    copies = daughters[species[daughters] == species[mother[daughters]]]
    daughter = np.full(len(heavy), -1)
    daughter[np.searchsorted(heavy, mother[daughters])] = daughters
    first = heavy
    for _ in range(MAX_GENERATIONS):
        if not (copied := species[mother[first]] == species[first]).any():
            break
        first = np.where(copied, mother[first], first)
    flight = np.sqrt(sum((record[x][daughter] - record[x][first]) ** 2 for x in "xyz"))
    momentum = np.sqrt(sum(record[p][heavy] ** 2 for p in ("px", "py", "pz")))
    kinds, which = np.unique(species[heavy], return_inverse=True)
    mean = momentum * np.array([mean_flight(int(kind)) for kind in kinds])[which]
    decayed = (daughter >= 0) & ~np.isin(heavy, mother[copies]) & (mean > 0)
    return {
        "lifetimes": np.divide(flight, mean, np.full(len(heavy), np.nan), where=decayed),
        "charged": _multiplicities(heavy, record, charged),
        "prompt": origins_of(first, record) == Origin.PROMPT,
    }


def _multiplicities(heavy: Array, record: Table, charged: Array) -> Array:
    """As LEP counted them: with the products of charm, and without those of K0S and hyperons."""
    counts, at = np.zeros(len(heavy), np.int64), charged
    for _ in range(MAX_GENERATIONS):
        at = record["mother"][at[record["displaced"][at]]]
        if not len(at := at[record["kind"][at] != Origin.STRANGE]):
            break
        parents = np.searchsorted(heavy, at[record["kind"][at] >= Origin.CHARM])
        counts += np.bincount(parents, minlength=len(heavy))
    return counts


def marks_of(record: Table) -> tuple[Array, Table]:
    """The rows that are counted, each with its `mark`. The two quarks of a splitting have one
    `key`, and count once."""
    found = [_splittings(record), _strange(record)]
    rows, mark, key = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(rows)
    return rows[order], take({"mark": mark.astype("i1"), "key": key}, order)


def _splittings(record: Table) -> tuple[Array, Array, Array]:
    """A quark and its antiquark from one gluon. One along the beam is incoming, and so is one that
    a file shows `fused` with another."""
    mother, species = record["mother"], record["species"]
    quarks = np.flatnonzero((species >= 1) & (species <= 5))
    quarks = quarks[(species[mother[quarks]] == _GLUON) & (record["px"][mother[quarks]] != 0)]
    if "fused" in record:
        quarks = quarks[~record["fused"][quarks]]
    pair, positive = 6 * mother[quarks] + species[quarks], record["id"][quarks] > 0
    quarks = quarks[np.isin(pair, np.intersect1d(pair[positive], pair[~positive]))]
    return quarks, _SPLITTINGS[species[quarks]], mother[quarks]


def _strange(record: Table) -> tuple[Array, Array, Array]:
    """Neutral kaons and Lambdas from the collision point; those of decays stay as they are."""
    mother, species = record["mother"], record["species"]
    rows = np.flatnonzero((species == _KAON_SHORT) | (species == _KAON_LONG) | (species == _LAMBDA))
    rows = np.setdiff1d(rows, mother[rows[species[mother[rows]] == species[rows]]])
    rows = rows[origins_of(rows, record) == Origin.PROMPT]
    rows = rows[(species[rows] != _LAMBDA) | (record["status"][rows] < 0)]
    mark = np.select(
        [
            species[rows] == _KAON_SHORT,
            species[rows] == _KAON_LONG,
            np.isin(rows, mother[species == _PROTON]),
        ],
        [Mark.KAON_SHORT, Mark.KAON_LONG, Mark.LAMBDA_CHARGED],
        Mark.LAMBDA_NEUTRAL,
    )
    return rows, mark, rows
