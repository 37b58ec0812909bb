"""A table's jets as candidates, which a tagger can be trained on."""

import logging

import numpy as np

from tagscan.arrays import Array, Awkward, offsets, rows_of
from tagscan.data.traits import TRUTH
from tagscan.ntuples.jets import KINEMATICS, Jets

log = logging.getLogger(__name__)

LARGEST = 1e30  # of any value


def candidates_of(jets: Jets, rows: Array, missing: float) -> Awkward:
    """These of the jets, in single precision, with `missing` in the place of NaN."""
    from tagscan.data.lists import lists, records

    def finite(values: Array) -> Array:
        values = np.nan_to_num(values.astype("f8"), nan=missing, neginf=missing)
        return np.asarray(values.clip(-LARGEST, LARGEST), "f4")

    fields: dict[str, Awkward] = {name: column[rows] for name, column in jets.known.items()}
    fields |= {name: finite(fields[name]) for name in KINEMATICS}
    for name, column in jets.columns.items():
        if count := np.count_nonzero(np.isnan(column[rows])):
            log.info("%s: %d jets have no value, and get %g", name, count, missing)
    fields |= {name: finite(column[rows]) for name, column in jets.columns.items()}
    for name, (counts, items) in jets.lists.items():
        chosen = rows_of(offsets(counts)[rows], counts[rows])
        own = {
            k: v[chosen].astype("i4") if k in TRUTH else finite(v[chosen]) for k, v in items.items()
        }
        fields |= {
            name: lists(records(own), counts[rows]),
            f"n_{name}": counts[rows].astype("i4"),
        }
    return records(
        fields | {"cause": np.zeros(len(rows), "i1"), "selected": np.ones(len(rows), bool)}
    )
