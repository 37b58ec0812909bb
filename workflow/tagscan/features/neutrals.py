"""A jet's neutral clusters, as tokens."""

import numpy as np

from tagscan.arrays import Awkward, offsets, owners, rows_of
from tagscan.data.candidates import stored_list
from tagscan.data.lists import flat, lengths, lists


def hardest_neutrals(neutrals: Awkward, fraction: str, most: int) -> Awkward:
    """As a stored list, the first so many of each jet's clusters by this falling field."""
    counts = lengths(neutrals)
    order = np.argsort(owners(counts) + 1 / (1 + flat(neutrals[fraction]).astype("f8")))
    kept = np.minimum(counts, most)
    rows = order[rows_of(offsets(counts)[:-1], kept)]
    return stored_list({name: lists(flat(neutrals[name])[rows], kept) for name in neutrals.fields})
