"""What cluster counting and timing say of each track's species."""

import awkward as ak
import numpy as np

from tagscan.arrays import Awkward, Table
from tagscan.data.lists import columns
from tagscan.physics.constants import SPECIES

_ABUNDANCE = (0.02, 0.01, 0.8, 0.12, 0.05)  # of the SPECIES in jets, roughly
_LARGEST_CHI2 = 50.0  # No measurement is surer than this: real ones have tails.


def identification(tracks: Awkward) -> Table:
    """For each track in turn: what was measured, and the probabilities of its species.

    What the detector does not measure is zero, and says nothing of the species.
    """
    items, names = ak.flatten(tracks), [f"{species}_chi2" for species in SPECIES]
    found = dict.fromkeys(("dndx", "tof_mass_squared", *names), np.zeros(len(items), "f4"))
    found |= columns(items, found.keys() & items.fields)
    chi2 = np.array([found.pop(name) for name in names])
    chi2 = np.minimum(chi2 - chi2.min(axis=0), _LARGEST_CHI2)
    log_odds = np.log(_ABUNDANCE, dtype="f4")[:, None] - chi2 / 2
    odds = np.exp(log_odds)
    electron, _, _, kaon, proton = odds / odds.sum(axis=0)
    return found | {
        **{"electron_id": electron, "kaon_id": kaon, "proton_id": proton},
        "kaon_log_odds": log_odds[3] - log_odds[2],
    }
