"""Truth: the flavour of jets that were found among measured particles."""

import awkward as ak
import numpy as np

from tagscan.arrays import Array, Awkward, offsets
from tagscan.data.lists import flat, grouped, lengths, records
from tagscan.data.truth import FLAVOURS, Origin
from tagscan.physics.shapes import cosine

_HEAVY_ENERGY = 1.0  # GeV that a heavy hadron's products must bring to a jet to label it


def hadron_labels(events: Awkward, event: Array, eta: Array, phi: Array) -> Array:
    """For each jet: 5 if it has the products of a b hadron, or else 4 for a c hadron's, or 0.

    A particle counts for the jet of its event that is nearest in angle.
    """
    rows, event = np.unique(event, return_inverse=True)
    axes = records({"pt": np.ones(len(eta)), "eta": eta, "phi": phi}, "Momentum3D")
    jets, particles = grouped(axes, event, len(rows)), events.particles[rows]
    heavy = particles[particles.origin >= Origin.CHARM.value]
    one, axis = ak.unzip(ak.cartesian([heavy[["pt", "eta", "phi"]], jets], nested=True))
    cosines = cosine(ak.with_name(one, "Momentum3D"), axis)
    nearest = flat(ak.argmax(cosines, axis=2, mask_identity=False) + offsets(lengths(jets))[:-1])
    labels = np.zeros(len(event), int)
    for name, origin in (("c", Origin.CHARM), ("b", Origin.BOTTOM)):
        energy = flat(heavy.p * (heavy.origin == origin.value))
        labels[np.bincount(nearest, energy, len(event)) > _HEAVY_ENERGY] = FLAVOURS[name]
    return labels
