"""A jet's neutral clusters, as tokens."""

import awkward as ak
import numpy as np

from tagscan.arrays import Awkward, offsets, owners, rows_of, take
from tagscan.data.lists import columns, lengths
from tagscan.features.jets import stored


def hardest_neutrals(neutrals: Awkward, fraction: str, most: int) -> Awkward:
    """As a stored list, the first so many of each jet's clusters by this falling field."""
    own, counts = columns(ak.flatten(neutrals)), lengths(neutrals)
    order = np.argsort(owners(counts) + 1 / (1 + own[fraction].astype("f8")))
    kept = np.minimum(counts, most)
    return stored(take(own, order[rows_of(offsets(counts)[:-1], kept)]), kept)
