"""Jet algorithms, by FastJet: from awkward lists of `px, py, pz, e` to the same, one an event."""

from collections.abc import Callable
from typing import Any

import awkward as ak
import fastjet

from tagscan.arrays import Awkward


def anti_kt(particles: Awkward, radius: float, min_pt: float) -> Awkward:
    """The inclusive anti-kt jets above a pT in GeV."""
    definition = fastjet.JetDefinition(fastjet.antikt_algorithm, radius)
    return _cluster(particles, definition, lambda sequence: sequence.inclusive_jets(min_pt))


def durham(particles: Awkward, y_cut: float) -> Awkward:
    """The exclusive Durham jets at a resolution y."""
    definition = fastjet.JetDefinitionNoCast(fastjet.ee_kt_algorithm)  # It takes no radius.
    return _cluster(particles, definition, lambda sequence: sequence.exclusive_jets_ycut(y_cut))


def _cluster(particles: Awkward, definition: Any, jets_of: Callable[[Any], Awkward]) -> Awkward:
    names = {"px": "px", "py": "py", "pz": "pz", "E": "e"}
    given = ak.zip(
        {theirs: particles[ours] for theirs, ours in names.items()}, with_name="Momentum4D"
    )
    jets = jets_of(fastjet.ClusterSequence(given, definition)) if len(given) else given
    return ak.zip({ours: jets[theirs] for theirs, ours in names.items()}, with_name="Momentum4D")
