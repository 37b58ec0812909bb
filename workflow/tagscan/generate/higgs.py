"""WH events with W -> l nu and H -> bb or uu: in one piece, or production and decay apart."""

from collections.abc import Iterator

import numpy as np

from tagscan.arrays import Array, Table, concatenate, pairs, take
from tagscan.data.samples import ShardId
from tagscan.errors import UserError
from tagscan.generate import pythia
from tagscan.generate.batch import BATCH_EVENTS, Batch, whole
from tagscan.generate.record import Record, boost, four_vectors, next_events, with_direction
from tagscan.generate.truth_jets import cluster, hadron_label, match, squared_distance
from tagscan.sources.base import Jets
from tagscan.sources.higgs import Higgs

_QUARKS: dict[str, int] = {"b": 5, "c": 4, "light": 2}
_DECAY_BATCH = 1000
# Pythia still checks each event's momentum, charge and masses, but not its own mother links.
_NO_LINK_CHECK = "Check:history = off"


def _higgs_lines(source: Higgs) -> list[str]:
    # The window is some thirty widths. Within it one mass can stand for the whole line shape.
    mass = source.higgs_mass
    return [f"25:m0 = {mass}", f"25:mMin = {mass - 0.11}", f"25:mMax = {mass + 0.11}"]


def production_lines(source: Higgs) -> list[str]:
    """Pythia's settings for WH production."""
    process = ["HiggsSM:ffbar2HW = on", "24:onMode = off", "24:onIfAny = 11 13"]
    return [f"Beams:eCM = {source.energy}", *process, *_higgs_lines(source), *source.pythia]


def decay_lines(flavour: str) -> list[str]:
    """Pythia's settings for the Higgs boson's decay to this flavour."""
    return ["25:onMode = off", f"25:onIfMatch = {_QUARKS[flavour]} -{_QUARKS[flavour]}"]


def _at_rest_lines(source: Higgs) -> list[str]:
    """A muon collider at the Higgs mass, with no radiation from its beams."""
    beams = ["Beams:idA = 13", "Beams:idB = -13", f"Beams:eCM = {source.higgs_mass}"]
    process = ["PDF:lepton = off", "PartonLevel:ISR = off", "HiggsSM:ffbar2H = on"]
    lines = [line for line in source.pythia if not line.lower().startswith("phasespace:")]
    return [*lines, *beams, *process, *_higgs_lines(source)]


def _require(particles: Table, each: int, events: Record) -> None:
    if not np.array_equal(particles["event"], np.repeat(np.arange(events.count), each)):
        raise UserError("source.pythia: with these settings, not every event has one Higgs decay")


def plain(source: Higgs, shard: ShardId, seed: int) -> Iterator[Batch]:
    """Whole events from one Pythia, with every visible particle clustered."""
    lines = production_lines(source) + decay_lines(shard.flavour)
    generator = pythia.start(lines, seed, "plain", shard.name)
    while True:
        events = next_events(generator, BATCH_EVENTS)
        _require(events.quarks, 2, events)
        jets = cluster(events.visible, source.jets)
        yield whole(events, match(jets, with_direction(events.quarks), source.jets.match))


def factorised(source: Higgs, shard: ShardId, seed: int) -> Iterator[Batch]:
    """Give each production event several fresh decays, generated at rest."""
    for produced, decayed in factorised_events(source, shard, seed):
        yield merge(produced, decayed, source.jets, clustering_reach(source.jets))


def factorised_events(source: Higgs, shard: ShardId, seed: int) -> Iterator[tuple[Record, Record]]:
    """An endless run of production events, each with several decays."""
    undecayed = [_NO_LINK_CHECK, *production_lines(source), "25:mayDecay = off"]
    at_rest = [_NO_LINK_CHECK, *_at_rest_lines(source), *decay_lines(shard.flavour)]
    producer = pythia.start(undecayed, seed, "production", shard.name)
    decayer = pythia.start(at_rest, seed, "decay", shard.name)
    count = min(_DECAY_BATCH // source.decays_per_event, BATCH_EVENTS)
    while True:
        produced, decayed = (
            next_events(producer, count),
            next_events(decayer, count * source.decays_per_event),
        )
        _require(produced.higgs, 1, produced)
        _require(decayed.quarks, 2, decayed)
        yield produced, decayed


def clustering_reach(settings: Jets) -> float:
    """Particles further than this from both quarks are left out of the clustering.

    A matched jet ends one radius beyond the matching cone; one more radius takes in the
    neighbours that compete for its particles.
    """
    return settings.match + 2 * settings.radius


def merge(produced: Record, decayed: Record, settings: Jets, reach: float) -> Batch:
    """Boost the decays into their production events, and find the jets."""
    production_of = np.arange(decayed.count) // (decayed.count // produced.count)
    higgs = take(produced.higgs, production_of)
    own, heavy, marks, quarks = (
        with_direction(boost(table, higgs))
        for table in (decayed.visible, decayed.heavy, decayed.marks, decayed.quarks)
    )
    shared = with_direction(produced.visible)

    quarks = take(quarks, np.abs(quarks["eta"]) < settings.max_eta + settings.match)
    inputs = [
        _within_reach(quarks, reach, shared, production_of),
        _within_reach(quarks, reach, own, np.arange(decayed.count)),
    ]
    jets = match(cluster(concatenate(inputs), settings), quarks, settings.match)
    in_production = jets | {"event": production_of[jets["event"]]}
    jets["hadron"] = np.maximum(
        hadron_label(jets, heavy), hadron_label(in_production, with_direction(produced.heavy))
    )
    ratios = {name: ratio[production_of] for name, ratio in produced.ratios.items()}
    ratios |= {name: ratios.get(name, 1) * ratio for name, ratio in decayed.ratios.items()}
    marks["key"] = marks["key"] + produced.marks["key"].max(initial=0) + 1
    return Batch(
        production_of,
        produced.weight,
        shared,
        own,
        jets,
        heavy=_with_productions(heavy, produced.heavy, production_of),
        marks=_with_productions(marks, produced.marks, production_of),
        own_ratios=ratios,
    )


def _with_productions(own: Table, shared: Table, production_of: Array) -> Table:
    """Each event's own rows, and those of its production event, by rising event."""
    event, row = pairs(production_of, shared["event"])
    both = concatenate([own, take(with_direction(shared), row) | {"event": event}])
    return take(both, np.argsort(both["event"], kind="stable"))


def _within_reach(quarks: Table, reach: float, particles: Table, listed_under: Array) -> Table:
    """The momenta near a quark, for each event; `listed_under` is its number in `particles`."""
    events, first = np.unique(quarks["event"], return_index=True)
    last = np.searchsorted(quarks["event"], events, side="right") - 1
    which, row = pairs(listed_under[events], particles["event"])
    # Rapidity, as in the clustering: a slow proton's pseudorapidity is far from it.
    y, phi = four_vectors(particles).rapidity.astype("f4")[row], particles["phi"].astype("f4")[row]
    axes = four_vectors(quarks).rapidity.astype("f4"), quarks["phi"].astype("f4")
    near = np.zeros(len(row), bool)
    for quark in (first, last):
        near |= squared_distance(y, phi, *(axis[quark][which] for axis in axes)) < reach**2
    row = row[near]
    momenta = {name: particles[name][row] for name in ("px", "py", "pz", "e")}
    return momenta | {"event": events[which[near]]}
