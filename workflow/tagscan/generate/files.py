"""A user's events: LHE files, which Pythia showers, and HepMC files."""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tagscan.errors import UserError
from tagscan.generate import pythia
from tagscan.generate.batch import BATCH_EVENTS, Batch, inclusive
from tagscan.generate.event_files import lines_of, survey
from tagscan.generate.hepmc import read_hepmc
from tagscan.generate.origins import Origin
from tagscan.generate.record import Events, from_pythia
from tagscan.generate.settings import ShardOrder

log = logging.getLogger(__name__)

_ENOUGH_HADRONS = 20  # to be sure that their decays lack vertices


def read_file(path: Path, order: ShardOrder) -> Iterator[Batch]:
    found = survey(path)
    log.info("%s: %d events", path, found.events)
    source = read_hepmc(path) if found.kind == "hepmc" else _shower(path, found.events, order)
    settings = order.source.jets
    jets = hadrons = displaced = 0
    for events in source:
        hadrons += len(events.heavy["event"])
        displaced += int(np.count_nonzero(events.visible["origin"] >= Origin.CHARM))
        if hadrons >= _ENOUGH_HADRONS and not displaced:
            break
        batch = inclusive(events, settings)
        jets += len(batch.jets["event"])
        yield batch
    if hadrons and not displaced:
        raise UserError(
            f"{path}: its b and c hadrons have no displaced decay vertices, so there is nothing to "
            "tag. Generate it with these hadrons decayed, and with vertex positions written."
        )
    if not jets:
        raise UserError(
            f"{path}: none of its {found.events} events has a usable jet: one with pT over "
            f"{settings.min_pt:g} GeV and |eta| under {settings.max_eta:g} "
            "that is not a prompt lepton"
        )


def _shower(path: Path, count: int, order: ShardOrder) -> Iterator[Events]:
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "events.lhe")  # Pythia takes neither gzip nor a space in the name.
        with plain.open("wb") as file:
            file.writelines(line.replace(b"\r", b"") for line in lines_of(path))
        lines = [*order.source.pythia, "Beams:frameType = 4", f"Beams:LHEF = {plain}"]
        try:
            generator = pythia.start(lines, order.seed, "shower", order.shard.stream)
        except UserError as error:
            raise UserError(
                f"{path}: Pythia cannot start from its header and <init> block"
            ) from error
        showered = 0
        for done in range(0, count, BATCH_EVENTS):
            batch = generator.nextBatch(min(BATCH_EVENTS, count - done), "skip")
            if len(batch):
                showered += len(batch)
                yield from_pythia(batch, generator.particleData)
    if showered < count:
        # A few failures are usual, and so are the vetoes of jet matching; but they must be seen.
        log.warning("%s: Pythia showered %d of its %d events", path, showered, count)
        if showered < 0.99 * count and not any(
            "merg" in line.lower() or "matching" in line.lower() for line in lines
        ):
            raise UserError(f"{path}: Pythia could shower only {showered} of its {count} events")
