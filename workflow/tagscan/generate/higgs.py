"""WH events with W -> l nu and H -> bb or uu: in one piece, or production and decay apart."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tagscan.arrays import Array, Table, concatenate, take
from tagscan.data.samples import ShardId
from tagscan.generate import pythia
from tagscan.generate.batch import BATCH_EVENTS, Batch, whole
from tagscan.generate.factorised import (
    NO_LINK_CHECK,
    at_rest_lines,
    higgs_lines,
    joined,
    require_each,
)
from tagscan.generate.record import (
    MOMENTUM,
    Record,
    boost,
    four_vectors,
    next_events,
    with_direction,
)
from tagscan.generate.truth_jets import cluster, hadron_label, match
from tagscan.physics.compiled import kernel
from tagscan.sources.base import Jets
from tagscan.sources.higgs import Higgs

_QUARKS: dict[str, int] = {"b": 5, "c": 4, "light": 2}
_DECAY_BATCH = 1000


def production_lines(source: Higgs) -> list[str]:
    """Pythia's settings for WH production."""
    process = ["HiggsSM:ffbar2HW = on", "24:onMode = off", "24:onIfAny = 11 13"]
    return [
        f"Beams:eCM = {source.energy}",
        *process,
        *higgs_lines(source.higgs_mass),
        *source.pythia,
    ]


def decay_lines(flavour: str) -> list[str]:
    """Pythia's settings for the Higgs boson's decay to this flavour."""
    return ["25:onMode = off", f"25:onIfMatch = {_QUARKS[flavour]} -{_QUARKS[flavour]}"]


def plain(source: Higgs, shard: ShardId, seed: int) -> Iterator[Batch]:
    """Whole events from one Pythia, with every visible particle clustered."""
    lines = production_lines(source) + decay_lines(shard.flavour)
    generator = pythia.start(lines, seed, "plain", shard.name)
    while True:
        events = next_events(generator, BATCH_EVENTS)
        require_each(events.quarks, 2, events)
        jets = cluster(events.visible, source.jets)
        yield whole(events, match(jets, with_direction(events.quarks), source.jets.match))


def factorised(source: Higgs, shard: ShardId, seed: int) -> Iterator[Batch]:
    """Give each production event several fresh decays, generated at rest."""
    for produced, decayed in factorised_events(source, shard, seed):
        yield merge(produced, decayed, source.jets, clustering_reach(source.jets))


def factorised_events(source: Higgs, shard: ShardId, seed: int) -> Iterator[tuple[Record, Record]]:
    """An endless run of production events, each with several decays."""
    undecayed = [NO_LINK_CHECK, *production_lines(source), "25:mayDecay = off"]
    at_rest = [
        NO_LINK_CHECK,
        *at_rest_lines(source.higgs_mass, source.pythia),
        *decay_lines(shard.flavour),
    ]
    producer = pythia.start(undecayed, seed, "production", shard.name)
    decayer = pythia.start(at_rest, seed, "decay", shard.name)
    count = min(_DECAY_BATCH // source.decays_per_event, BATCH_EVENTS)
    while True:
        produced, decayed = (
            next_events(producer, count),
            next_events(decayer, count * source.decays_per_event),
        )
        require_each(produced.higgs, 1, produced)
        require_each(decayed.quarks, 2, decayed)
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
    batch = joined(produced, decayed, production_of)
    quarks = with_direction(boost(decayed.quarks, take(produced.higgs, production_of)))
    quarks = take(quarks, np.abs(quarks["eta"]) < settings.max_eta + settings.match)
    inputs = [
        _within_reach(quarks, reach, batch.shared, production_of),
        _within_reach(quarks, reach, batch.own, np.arange(decayed.count)),
    ]
    jets = match(cluster(concatenate(inputs), settings), quarks, settings.match)
    return replace(batch, jets=jets | {"hadron": hadron_label(jets, batch.heavy)})


def _within_reach(quarks: Table, reach: float, particles: Table, listed_under: Array) -> Table:
    """The momenta near a quark, for each event; `listed_under` is its number in `particles`."""
    events, first = np.unique(quarks["event"], return_index=True)
    last = np.searchsorted(quarks["event"], events, side="right") - 1
    bounds = np.searchsorted(particles["event"], listed_under[events, None] + [0, 1])
    axes = _places(quarks)[np.stack([first, last], axis=1)]
    which, row = _near(_places(particles), bounds, axes, np.float32(reach**2))
    return {name: particles[name].take(row) for name in MOMENTUM} | {"event": events.take(which)}


def _places(particles: Table) -> Array:
    """[particle, (rapidity, phi)], as in the clustering: a slow proton's eta is far from it."""
    return np.stack([four_vectors(particles).rapidity, particles["phi"]], axis=1).astype("f4")


@kernel
def _near(places: Array, bounds: Array, axes: Array, squared_reach: np.float32) -> Array:
    """[(event, row), pair]: the rows between each event's bounds that lie near one of its axes."""
    found, count = np.empty((2, (bounds[:, 1] - bounds[:, 0]).sum()), np.int64), 0
    pi = np.float32(np.pi)
    for event in range(len(bounds)):
        for row in range(bounds[event, 0], bounds[event, 1]):
            near = False
            for axis in range(axes.shape[1]):
                along = places[row, 0] - axes[event, axis, 0]
                around = pi - abs(pi - abs(places[row, 1] - axes[event, axis, 1]))
                near |= along * along + around * around < squared_reach
            found[0, count], found[1, count] = event, row
            count += near
    return found[:, :count]
