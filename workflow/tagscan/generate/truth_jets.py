"""The jets of generated particles, their match to the Higgs's daughters, and their hadron label."""

import numpy as np

from tagscan.arrays import Array, Table, pairs, take
from tagscan.data.lists import flat, lengths, lists, records
from tagscan.data.truth import Origin
from tagscan.generate.record import MOMENTUM, with_direction
from tagscan.physics.jets import anti_kt
from tagscan.sources.base import Jets

HADRON_MIN_PT = 5.0  # GeV
HADRON_CONE = 0.3


def squared_distance(eta1: Array, phi1: Array, eta2: Array, phi2: Array) -> Array:
    """Delta R squared, for azimuths within [-pi, pi]."""
    return np.asarray((eta1 - eta2) ** 2 + (np.pi - np.abs(np.pi - np.abs(phi1 - phi2))) ** 2)


def nearby(axes: Table, others: Table, cone: float) -> tuple[Array, Array, Array]:
    """Rows of `axes` and of `others` that lie within the cone in one event, and how far apart."""
    i, j = pairs(axes["event"], others["event"])
    distance = squared_distance(axes["eta"][i], axes["phi"][i], others["eta"][j], others["phi"][j])
    close = distance < cone**2
    return i[close], j[close], distance[close]


def cluster(particles: Table, settings: Jets) -> Table:
    """The jets in acceptance. The particles need not be sorted by event."""
    order = np.argsort(particles["event"], kind="stable")
    counts = np.bincount(particles["event"])
    events = np.flatnonzero(counts)
    momenta = records({name: particles[name].take(order) for name in MOMENTUM}, "Momentum4D")
    found = anti_kt(lists(momenta, counts[events]), settings.radius, settings.min_pt)
    jets = {name: flat(found[name]) for name in MOMENTUM}
    jets = with_direction(jets | {"event": np.repeat(events, lengths(found))})
    jets = {name: jets[name] for name in ("event", "pt", "eta", "phi")}
    return take(jets, np.abs(jets["eta"]) < settings.max_eta)


def match(jets: Table, quarks: Table, cone: float) -> Table:
    """Keep each quark's nearest jet, if it lies within the cone."""
    quark, jet, distance = nearby(quarks, jets, cone)
    order = np.lexsort((distance, quark))
    nearest = order[np.unique(quark[order], return_index=True)[1]]
    return take(jets, np.unique(jet[nearest]))


def without_prompt_leptons(jets: Table, visible: Table, radius: float) -> Table:
    """Drop the jets that owe over half their pT to a prompt electron, muon or tau."""
    prompt = np.isin(np.abs(visible["pdg"]), (11, 13, 15)) & (visible["origin"] == Origin.PROMPT)
    leptons = with_direction(take(visible, prompt | (visible["origin"] == Origin.TAU)))
    jet, lepton, _ = nearby(jets, leptons, radius)
    leptonic = np.bincount(jet, leptons["pt"][lepton], minlength=len(jets["pt"]))
    return take(jets, leptonic < jets["pt"] / 2)


def hadron_label(jets: Table, heavy: Table) -> Array:
    """5 where a b hadron lies near the axis, else 4 for a c hadron, else 0."""
    heavy = take(heavy, heavy["pt"] > HADRON_MIN_PT)
    jet, hadron, _ = nearby(jets, heavy, HADRON_CONE)
    label = np.zeros(len(jets["event"]), np.int8)
    np.maximum.at(label, jet, np.where(heavy["origin"][hadron] == Origin.BOTTOM, 5, 4))
    return label
