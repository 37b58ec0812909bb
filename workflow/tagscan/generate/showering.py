"""Shower an LHE file with Pythia, in runs of events that each have a random stream of their own."""

import logging
import tempfile
from collections.abc import Generator
from dataclasses import dataclass, replace
from pathlib import Path

import awkward as ak

from tagscan.arrays import Array, take
from tagscan.data.productions import FileFacts
from tagscan.errors import UserError
from tagscan.generate import lhe, pythia
from tagscan.generate.batch import BATCH_EVENTS
from tagscan.generate.file_batches import FileBatch, distinct_marks, file_batch
from tagscan.generate.listings import Run, runs_of
from tagscan.generate.matching import shower_settings, vetoes
from tagscan.generate.record import from_pythia, ratios_to
from tagscan.generate.workers import in_order
from tagscan.sources.base import Stored
from tagscan.sources.files import Files

log = logging.getLogger(__name__)

# Each run sets Pythia up anew, which takes as long as 50 proton collisions or 500 of leptons.
_RUN_EVENTS, _LEPTON_RUN_EVENTS = 1000, 5000


@dataclass(frozen=True)
class _Work:
    run: Run
    written: Array  # its events' weights in the file
    weights: Array  # and as its strategy defines them
    names: list[str]  # of the file's further weights
    lines: tuple[str, ...]
    stored: Stored
    seed: int
    stream: str


def shower_file(
    path: Path, source: Files, seed: int, stream: str
) -> Generator[FileBatch, None, FileFacts]:
    """The showered events of an LHE file, and at the end its facts."""
    head, (processes, written, hashes) = lhe.read_head(path), lhe.survey(path)
    marks, names = distinct_marks(path, hashes), lhe.weight_names(path)
    lines, count = shower_settings(head, source.pythia), len(written)
    weights, cross_section = lhe.weighted(head, processes, written)

    def work(run: Run) -> _Work:
        own = slice(run.first, run.first + len(run.events))
        return _Work(run, written[own], weights[own], names, lines, source.stored, seed, stream)

    runs = runs_of(path, _LEPTON_RUN_EVENTS if head.beams.are_leptons else _RUN_EVENTS)
    showered, complaints = 0, ""
    for batches, said in in_order(_showered, map(work, runs), source.cores_for(path)):
        showered += sum(len(one.batch.production_of) for one in batches)
        complaints = said or complaints
        yield from batches
    if showered < count:
        # A few failures are usual, and so are the vetoes of jet matching.
        log.warning("%s: Pythia showered %d of its %d events", path, showered, count)
        if showered < 0.99 * count - 1 and not any(vetoes(lines)):
            raise UserError(
                f"{path}: Pythia could shower only {showered} of its {count} events. {complaints}"
            )
    return FileFacts(
        events=count,
        marks=marks,
        weight=weights.sum(),
        cross_section=cross_section,
        stated=lhe.stated_cross_section(head),
        process="; ".join([*map(str, sorted(head.processes)), *head.commands]),
    )


def _showered(work: _Work) -> tuple[list[FileBatch], str]:
    """A run's events, and Pythia's complaints if it lost any."""
    run, count, batches = work.run, len(work.run.events), []
    named = ratios_to(work.written, lhe.named_weights(run, work.names).items())
    purpose = ("shower", work.stream, run.first) if run.first else ("shower", work.stream)
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, "events.lhe")).write_bytes(lhe.text_for_pythia(run))
        try:
            generator = pythia.start(work.lines, work.seed, *purpose, lhe=copy)
        except UserError as error:
            raise UserError(f"{run.path}: {error}") from error
        for done in range(0, count, BATCH_EVENTS):
            if not len(batch := generator.nextBatch(min(BATCH_EVENTS, count - done), "skip")):
                continue
            rows = lhe.places_of(ak.to_numpy(batch["info", "alphaEM"]))
            record, places = from_pythia(batch, generator), run.first + rows
            # Pythia saw weights of 1. It changes them only by merging or a biased shower.
            ratios = record.ratios | take(named, rows)
            weight = work.weights[rows] * record.weight.round(12)
            record = replace(record, weight=weight, ratios=ratios)
            batches.append(file_batch(record, work.stored, places, places + 1))
    lost = sum(len(one.batch.production_of) for one in batches) < count
    return batches, pythia.complaints(generator) if lost else ""
