"""A jet's neutral clusters, as tokens."""

import awkward as ak
import numpy as np

from tagscan.arrays import Awkward, offsets, owners, pairs, rows_of, take
from tagscan.data.lists import columns, flat, grouped, lengths, records
from tagscan.features.jets import stored
from tagscan.features.selections import MAX_NEUTRALS
from tagscan.physics.helix import within_pi


def hardest_neutrals(neutrals: Awkward, fraction: str, most: int) -> Awkward:
    """As a stored list, the first so many of each jet's clusters by this falling field."""
    own, counts = columns(ak.flatten(neutrals)), lengths(neutrals)
    order = np.argsort(owners(counts) + 1 / (1 + own[fraction].astype("f8")))
    kept = np.minimum(counts, most)
    return stored(take(own, order[rows_of(offsets(counts)[:-1], kept)]), kept)


def neutrals_in_cones(measured: Awkward, cone: float) -> Awkward:
    """For all of `measured.jets` in turn, the hardest clusters within a cone in eta and phi."""
    jets = columns(ak.flatten(measured.jets), ("pt", "eta", "phi"))
    jet, row = pairs(owners(lengths(measured.jets)), owners(lengths(measured.clusters)))
    clusters = ak.flatten(measured.clusters)
    pt, eta, phi = (np.asarray(getattr(clusters, name))[row] for name in jets)
    delta_eta = eta - jets["eta"][jet]
    delta_phi = within_pi(phi - jets["phi"][jet])
    found = {
        **{"pt_fraction": pt / jets["pt"][jet], "delta_eta": delta_eta, "delta_phi": delta_phi},
        **{"delta_r": np.hypot(delta_eta, delta_phi), "is_photon": flat(measured.is_photon)[row]},
    }
    near = np.flatnonzero(found["delta_r"] < cone)
    nested = grouped(records(take(found, near)), jet[near], len(jets["pt"]))
    return hardest_neutrals(nested, "pt_fraction", MAX_NEUTRALS)
