"""A user's events: LHE files, which Pythia showers, and HepMC files."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import awkward as ak
import numpy as np

from tagscan.arrays import Array, Table
from tagscan.errors import UserError
from tagscan.generate import lhe, pythia
from tagscan.generate.batch import BATCH_EVENTS, Batch, inclusive
from tagscan.generate.cards import about_decays
from tagscan.generate.decays import ONLY_DECAYS, decayed
from tagscan.generate.event_files import Beams, count_events, kind_of
from tagscan.generate.hepmc import read_beams, read_hepmc
from tagscan.generate.matching import shower_settings, vetoes
from tagscan.generate.origins import Origin
from tagscan.generate.productions import CrossSection, FileFacts, agree
from tagscan.generate.record import Events, from_pythia, from_record
from tagscan.generate.settings import ShardOrder

log = logging.getLogger(__name__)

_ENOUGH_HADRONS = 20  # to be sure that their decays lack vertices
_MARKS = 256  # Two files that share 2% of their events then share a mark, 99 times in 100.
_MARKING_PARTICLES = 10


def beams_of(path: Path, lines: Sequence[str], weight: str | None) -> Beams | None:
    """A file's beams. Raises a UserError if its head shows that it cannot be used as asked."""
    if kind_of(path) == "hepmc":
        return read_beams(path, weight)
    head = lhe.read_head(path)
    _shower_settings(path, head, lines)
    return head.beams


def _shower_settings(path: Path, head: lhe.Head, lines: Sequence[str]) -> tuple[str, ...]:
    try:
        return shower_settings(head, lines)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


class FileReader:
    """Reads one file. Its `facts` are complete once all its batches were taken."""

    facts: FileFacts

    def __init__(self, path: Path, order: ShardOrder) -> None:
        self._path, self._order, self._count = path, order, count_events(path)

    def batches(self) -> Iterator[Batch]:
        path, settings = self._path, self._order.source.jets
        log.info("%s: %d events", path, self._count)
        jets = hadrons = displaced = 0
        for events, numbers in self._hepmc() if kind_of(path) == "hepmc" else self._showered():
            hadrons += len(events.heavy["event"])
            displaced += int(np.count_nonzero(events.visible["origin"] >= Origin.CHARM))
            if hadrons >= _ENOUGH_HADRONS and not displaced:
                break
            batch = replace(inclusive(events, settings), numbers=numbers)
            jets += len(batch.jets["event"])
            yield batch
        if hadrons and not displaced:
            raise UserError(
                f"{path}: its b and c hadrons have no displaced decay vertices, so there is "
                "nothing to tag. Generate it with vertex positions written."
            )
        if not jets:
            raise UserError(
                f"{path}: none of its {self._count} events has a usable jet: one with pT over "
                f"{settings.min_pt:g} GeV and |eta| under {settings.max_eta:g} "
                "that is not a prompt lepton"
            )

    def _hepmc(self) -> Iterator[tuple[Events, Table]]:
        order, source = self._order, self._order.source
        lines = filter(about_decays, source.pythia)
        generator = pythia.start([*lines, *ONLY_DECAYS], order.seed, "decays", order.shard.stream)
        done, total, marks = 0, 0.0, []
        listings: dict[int, CrossSection] = {}
        for chunk in read_hepmc(self._path, source.weight, BATCH_EVENTS):
            record, counts = chunk.record, chunk.counts
            marks.append(_marks(record, counts))
            if source.decay_long_lived:
                record, counts = decayed(record, counts, generator)
            events = from_record(record, counts, chunk.weights, generator.particleData)
            yield events, {"number": done + np.arange(len(counts)), "own_number": chunk.numbers}
            done, total = done + len(counts), total + chunk.weights.sum()
            if chunk.cross_section:
                listings[chunk.listing] = chunk.cross_section
        distinct = np.unique(every := np.concatenate(marks))
        if len(distinct) < len(every):
            raise UserError(f"{self._path}: {len(every) - len(distinct)} of its events are repeats")
        last = next(reversed(listings.values()), None)
        if last and not all(agree(last, other) for other in listings.values()):
            raise UserError(f"{self._path}: joins runs of other cross-sections; give them apart")
        marked = tuple(distinct[:_MARKS].tolist())
        self.facts = FileFacts(events=done, weight=total, cross_section=last, marks=marked)

    def _showered(self) -> Iterator[tuple[Events, Table]]:
        path, order, count = self._path, self._order, self._count
        head = lhe.read_head(path)
        lines, showered = _shower_settings(path, head, order.source.pythia), 0
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "events.lhe")
            weights, cross_section = lhe.weighted(head, *lhe.copy_for_pythia(path, copy))
            try:
                generator = pythia.start(lines, order.seed, "shower", order.shard.stream, lhe=copy)
            except UserError as error:
                raise UserError(f"{path}: {error}") from error
            for done in range(0, count, BATCH_EVENTS):
                batch = generator.nextBatch(min(BATCH_EVENTS, count - done), "skip")
                if len(batch):
                    places = lhe.places_of(ak.to_numpy(batch["info", "alphaEM"]))
                    events = from_pythia(batch, generator.particleData)
                    # Pythia's own weight is 1, but for what merging or a biased shower gives.
                    events = replace(events, weight=weights[places] * events.weight.round(12))
                    showered += len(batch)
                    yield events, {"number": places, "own_number": places + 1}
        if showered < count:
            # A few failures are usual, and so are the vetoes of jet matching.
            log.warning("%s: Pythia showered %d of its %d events", path, showered, count)
            if showered < 0.99 * count - 1 and not any(vetoes(lines)):
                raise UserError(
                    f"{path}: Pythia could shower only {showered} of its {count} events. "
                    f"{pythia.complaints(generator)}"
                )
        self.facts = FileFacts(
            events=count,
            weight=weights.sum(),
            cross_section=cross_section,
            stated=lhe.stated_cross_section(head),
            process="; ".join([*map(str, sorted(head.processes)), *head.commands]),
        )


def _marks(record: Table, counts: Array) -> Array:
    """A hash of each event's final momenta, unless it has too few to tell it from another."""
    final = (record["status"] > 0) & (record["px"] != 0)
    event = np.repeat(np.arange(len(counts)), counts)[final]
    marks = np.zeros(len(counts), np.uint64)
    bits = record["px"][final].astype("f4").view("u4").astype(np.uint64)
    np.add.at(marks, event, (bits * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(17)) ** np.uint64(2))
    enough = np.bincount(event, minlength=len(counts)) >= _MARKING_PARTICLES
    return np.asarray(marks[enough] >> np.uint64(11))
