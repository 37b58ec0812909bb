"""Minimum-bias collisions, elastic and diffractive ones included."""

import logging
from pathlib import Path

import awkward as ak
import numpy as np

from tagscan.arrays import concatenate
from tagscan.generate import pythia
from tagscan.generate.record import from_pythia, with_direction
from tagscan.generate.settings import PoolOrder
from tagscan.generate.truth import POOL, stored_particles
from tagscan.storage import write_trees

log = logging.getLogger(__name__)

_BATCH = 500
_ELASTIC_STATUS = 14


def generate_pool(order: PoolOrder, path: Path) -> None:
    lines = [f"Beams:eCM = {order.energy}", "SoftQCD:all = on", *order.pool.pythia]
    generator = pythia.start(lines, order.seed, "pool", order.part)
    particles, collisions = [], []
    for done in range(0, order.pool.events, _BATCH):
        batch = pythia.next_events(generator, min(_BATCH, order.pool.events - done))
        events = from_pythia(batch, generator.particleData)
        stored, counts = stored_particles(with_direction(events.visible), order.keep, events.count)
        elastic = ak.to_numpy(ak.sum(batch["prt", "status"] == _ELASTIC_STATUS, axis=1) == 2)
        particles.append(stored)
        collisions.append(counts | {"elastic": np.asarray(elastic)})
        log.info("%d of %d collisions", done + events.count, order.pool.events)
    with write_trees(path, POOL) as file:
        file.extend("collisions", concatenate(collisions))
        file.extend("particles", concatenate(particles))
        cross_section = generator.infoPython().sigmaGen()
        file.header = {"order": order.model_dump(), "cross_section": cross_section}
