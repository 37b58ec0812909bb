"""Fill a shard: generate until it holds its jets, or read a file to its end."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from tagscan.arrays import Array, Table, concatenate, take
from tagscan.errors import UserError
from tagscan.generate import higgs, pythia
from tagscan.generate.batch import BATCH_EVENTS, Batch, inclusive
from tagscan.generate.event_files import content_of
from tagscan.generate.record import from_pythia
from tagscan.generate.settings import LABELS, Envelope, ShardOrder
from tagscan.generate.truth import SHARD, stored_particles
from tagscan.storage import write_trees

log = logging.getLogger(__name__)

_MIN_JETS_PER_EVENT = 1e-3
_EVENTS_TO_JUDGE_YIELD = 10_000
_BATCHES_PER_BASKET = 10


def generate_shard(order: ShardOrder, path: Path) -> None:
    source = order.source
    quota, reader = order.shard.quota(source), None
    if quota is None:
        from tagscan.generate.files import FileReader

        events_file = Path(source.files[order.shard.index])
        identity = order.shard.model_copy(update={"content": content_of(events_file)})
        order = order.model_copy(update={"shard": identity})
        reader = FileReader(events_file, order)
        batches = reader.batches()
    elif source.card:
        batches = _until(quota, _from_card(order))
    else:
        method = higgs.factorised if source.method == "factorised" else higgs.plain
        batches = _until(quota, method(order))

    generated = jets = events = productions = 0
    with write_trees(path, SHARD) as file:
        while basket := list(islice(batches, _BATCHES_PER_BASKET)):
            parts = [_stored(batch, source.keep) for batch in basket]
            for batch, part in zip(basket, parts, strict=True):
                part["jets"]["event"] += events
                part["events"]["production"] += productions
                part["events"]["number"] += 0 if reader else generated
                events += len(part["events"]["production"])
                productions += len(part["productions"]["weight"])
                generated += len(batch.production_of)
                jets += len(batch.jets["event"])
            for tree in parts[0]:
                file.extend(tree, concatenate([part[tree] for part in parts]))
            log.info("%d jets from %d events", jets, generated)
        file.header = order.model_dump() | {"events_generated": generated}
        if reader:
            file.header["file"] = reader.facts.model_dump()


def _from_card(order: ShardOrder) -> Iterator[Batch]:
    source = order.source
    lines = [f"Beams:eCM = {source.energy}", *source.card, *source.pythia]
    generator = pythia.start(lines, order.seed, "card", order.shard.name)
    while True:
        batch = pythia.next_events(generator, BATCH_EVENTS)
        yield inclusive(from_pythia(batch, generator.particleData), source.jets)


def _until(quota: dict[str, int], batches: Iterator[Batch]) -> Iterator[Batch]:
    """Count by hadron label, so that a Higgs shard holds its jets under either labelling."""
    found = dict.fromkeys(quota, 0)
    events = 0
    while short := [flavour for flavour in quota if found[flavour] < quota[flavour]]:
        rarest = min(short, key=found.__getitem__)
        if events >= _EVENTS_TO_JUDGE_YIELD and found[rarest] < _MIN_JETS_PER_EVENT * events:
            raise UserError(
                f"source: {events} events gave only {found[rarest]} {rarest} jets. Loosen "
                "source.jets, or choose a process that makes more."
            )
        batch = next(batches)
        events += len(batch.production_of)
        for flavour in short:
            found[flavour] += int(np.count_nonzero(batch.jets["hadron"] == LABELS[flavour]))
        if len(quota) > 1:  # While a rare flavour fills up, the common ones would pile up unused.
            wanted = np.isin(batch.jets["hadron"], [LABELS[flavour] for flavour in short])
            batch = replace(batch, jets=take(batch.jets, wanted))
        yield batch


def _stored(batch: Batch, keep: Envelope) -> dict[str, Table]:
    """The batch's trees, less the events without a jet."""
    events, event_of_jet = np.unique(batch.jets["event"], return_inverse=True)
    productions, production_of = np.unique(batch.production_of[events], return_inverse=True)
    own, own_counts = stored_particles(_of(batch.own, events), keep, len(events))
    shared, shared_counts = stored_particles(_of(batch.shared, productions), keep, len(productions))
    jets = {name: batch.jets[name].astype("f4") for name in ("pt", "eta", "phi")}
    links = {"production": production_of.astype("i4"), "number": events.astype("i4")}
    if batch.numbers:
        links["number"] = batch.numbers["number"][events].astype("i4")
        links["own_number"] = batch.numbers["own_number"][events].astype("i8")
    return {
        "jets": jets | {"event": event_of_jet.astype("i4"), "hadron": batch.jets["hadron"]},
        "events": own_counts | links,
        "productions": shared_counts | {"weight": batch.weight[productions]},
        "own_particles": own,
        "shared_particles": shared,
    }


def _of(particles: Table, events: Array) -> Table:
    """The particles of these events, which are numbered afresh."""
    kept = take(particles, np.flatnonzero(np.isin(particles["event"], events)))
    return kept | {"event": np.searchsorted(events, kept["event"])}
