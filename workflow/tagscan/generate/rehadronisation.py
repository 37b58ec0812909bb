"""Hadronise each parton-level event several times, since its showers cost far more.

Every copy is a true draw from the generator. Copies share their partons, and so count as one
production event: they go to one sample, and are resampled together.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pythia8mc

from tagscan.arrays import Array, Table, offsets, owners
from tagscan.errors import UserError
from tagscan.generate import pythia
from tagscan.generate.batch import BATCH_EVENTS, Batch, inclusive
from tagscan.generate.record import flat_record, from_record, ratios_to
from tagscan.sources.base import Jets

_NO_HADRONS = "HadronLevel:all = off"
_IDLE = ("ProcessLevel:all = off", "PartonLevel:all = off", _NO_HADRONS, "Check:event = off")
_TRIES = 3  # for each event that is wanted, as in `pythia.next_batch`


def rehadronised(
    lines: Sequence[str], copies: int, jets: Jets, seed: int, stream: str
) -> Iterator[Batch]:
    """An endless run of events with their jets, so many from each parton-level event."""
    generator = pythia.start([*lines, _NO_HADRONS], seed, "partons", stream)
    # Only `nextBatch` turns a record into arrays, and each call is slow. So the events are joined
    # into one, in a Pythia that does nothing to it.
    collector = pythia.start(_IDLE, seed)
    while True:
        collector.event.reset()
        parents, sizes, weights = [], [], []
        for parent in _copies(generator, max(BATCH_EVENTS // copies, 1), copies):
            collector.event += generator.event
            parents.append(parent)
            sizes.append(generator.event.size())
            weights.append(generator.infoPython().weightValueVector())
        counts, (nominal, *named) = np.array(sizes), np.transpose(weights)
        flat = _apart(flat_record(pythia.next_batch(collector, 1)), counts)
        batch = inclusive(from_record(flat, counts, nominal, generator.particleData), jets)
        _, first, production_of = np.unique(parents, return_index=True, return_inverse=True)
        names = generator.infoPython().weightNameVector()[1:]
        yield replace(
            batch,
            production_of=production_of,
            weight=nominal[first],
            shared=batch.own,
            own=batch.shared,
            own_ratios=ratios_to(nominal, zip(names, named, strict=False)),
        )


def _copies(generator: Any, parents: int, copies: int) -> Iterator[int]:
    """Leave each copy in the generator's record in turn. Yields the number of its parent."""
    made = 0
    for parent in range(_TRIES * parents):
        if not generator.next():
            continue
        partons = pythia8mc.Event(generator.event)
        for _ in range(copies):
            generator.event = partons
            if generator.forceHadronLevel(False):  # The record has its junctions already.
                made += 1
                yield parent
        if made >= parents * copies:
            return
    raise UserError(
        f"Pythia fails on most events with these settings. {pythia.complaints(generator)}"
    )


def _apart(joined: Table, counts: Array) -> Table:
    """Undo Pythia's joining, which keeps one row 0 for all events and shifts their mothers."""
    event = owners(counts)
    row, shift = np.arange(len(event)) - offsets(counts)[event], offsets(counts - 1)[event]
    flat = {name: column[np.where(row, row + shift, 0)] for name, column in joined.items()}
    return flat | {"mother1": np.where(flat["mother1"], flat["mother1"] - shift, 0)}
