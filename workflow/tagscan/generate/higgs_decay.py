"""How each event's Higgs boson decays."""

import numpy as np

from tagscan.arrays import Array
from tagscan.generate.record import Record


def higgs_decays(record: Record) -> Array:
    """For each event, the PDG number of the two daughters; 0 unless there is just one such pair."""
    event, pdg = record.quarks["event"], np.abs(record.quarks["pdg"])
    count, total = (np.bincount(event, each, record.count) for each in (None, pdg))
    decay = np.zeros(record.count, "i4")
    decay[event] = pdg
    return np.where((count == 2) & (total == 2 * decay), decay, 0).astype("i4")
