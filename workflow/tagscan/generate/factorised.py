"""Higgs bosons that are produced once and decay several times.

That is exact: a scalar without colour remembers nothing of its production but its momentum.
"""

from collections.abc import Iterable

import numpy as np

from tagscan.arrays import Array, Table, concatenate, pairs, take
from tagscan.errors import UserError
from tagscan.generate.batch import Batch
from tagscan.generate.record import Record, boost, with_direction

# Pythia still checks each event's momentum, charge and masses, but not its own mother links.
NO_LINK_CHECK = "Check:history = off"


def higgs_lines(mass: float) -> list[str]:
    """Pythia's settings for a Higgs boson of this mass, in GeV."""
    # The window is some thirty widths. Within it one mass can stand for the whole line shape.
    return [f"25:m0 = {mass}", f"25:mMin = {mass - 0.11}", f"25:mMax = {mass + 0.11}"]


def at_rest_lines(mass: float, given: Iterable[str]) -> list[str]:
    """A user's settings, in a muon collider at the Higgs mass with no radiation from its beams."""
    beams = ["Beams:idA = 13", "Beams:idB = -13", f"Beams:eCM = {mass}"]
    process = ["PDF:lepton = off", "PartonLevel:ISR = off", "HiggsSM:ffbar2H = on"]
    lines = [line for line in given if not line.lower().startswith("phasespace:")]
    return [*lines, *beams, *process, *higgs_lines(mass)]


def require_each(particles: Table, each: int, events: Record) -> None:
    """Raise a UserError unless every event has so many of these particles."""
    if not np.array_equal(particles["event"], np.repeat(np.arange(events.count), each)):
        raise UserError("source.pythia: with these settings, not every event has one Higgs decay")


def joined(produced: Record, decayed: Record, production_of: Array) -> Batch:
    """Decays at rest, each boosted into its production event."""
    higgs = take(produced.higgs, production_of)
    own, heavy, marks = (
        with_direction(boost(table, higgs))
        for table in (decayed.visible, decayed.heavy, decayed.marks)
    )
    ratios = {name: ratio[production_of] for name, ratio in produced.ratios.items()}
    ratios |= {name: ratios.get(name, 1) * ratio for name, ratio in decayed.ratios.items()}
    marks["key"] = marks["key"] + produced.marks["key"].max(initial=0) + 1
    return Batch(
        production_of,
        produced.weight,
        with_direction(produced.visible),
        own,
        heavy=_with_productions(heavy, produced.heavy, production_of),
        marks=_with_productions(marks, produced.marks, production_of),
        own_ratios=ratios,
    )


def _with_productions(own: Table, shared: Table, production_of: Array) -> Table:
    """Each event's own rows, and those of its production event, by rising event."""
    event, row = pairs(production_of, shared["event"])
    both = concatenate([own, take(with_direction(shared), row) | {"event": event}])
    return take(both, np.argsort(both["event"], kind="stable"))
