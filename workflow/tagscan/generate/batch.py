"""Events with their jets, as every source hands them to the shard."""

from dataclasses import dataclass

import numpy as np

from tagscan.arrays import Array, Table, take
from tagscan.generate.jets import cluster, hadron_label, without_prompt_leptons
from tagscan.generate.record import Events, with_direction
from tagscan.generate.settings import Jets

BATCH_EVENTS = 100


@dataclass(frozen=True)
class Batch:
    """Events, each the particles of its production event and any of its own."""

    production_of: Array  # for each event
    weight: Array  # for each production event
    shared: Table  # here `event` counts production events
    own: Table
    jets: Table
    numbers: Table | None = None  # for the events of a file: their place in it, and own number


def whole(events: Events, jets: Table) -> Batch:
    """Events that were generated in one piece."""
    jets = jets | {"hadron": hadron_label(jets, with_direction(events.heavy))}
    visible = with_direction(events.visible)
    return Batch(np.arange(events.count), events.weight, visible, take(visible, slice(0)), jets)


def inclusive(events: Events, settings: Jets) -> Batch:
    """Every jet in acceptance that is not a prompt lepton."""
    jets = cluster(events.visible, settings)
    return whole(events, without_prompt_leptons(jets, events.visible, settings.radius))
