"""Read a user's event file: shower it if it is LHE, and decay what a HepMC file leaves."""

import logging
import tempfile
from collections.abc import Generator, Sequence
from dataclasses import replace
from pathlib import Path

import awkward as ak
import numpy as np

from tagscan.arrays import Array, Table, owners
from tagscan.data.productions import CrossSection, FileFacts, agree
from tagscan.data.samples import ShardId
from tagscan.data.truth import Origin
from tagscan.errors import UserError
from tagscan.generate import lhe, pythia
from tagscan.generate.batch import BATCH_EVENTS, inclusive, whole
from tagscan.generate.cards import about_decays
from tagscan.generate.decays import ONLY_DECAYS, decayed
from tagscan.generate.delphes import delphes_beams, read_delphes
from tagscan.generate.event_files import content_of, count_events, kind_of
from tagscan.generate.hepmc import read_beams, read_hepmc
from tagscan.generate.matching import shower_settings, vetoes
from tagscan.generate.record import Record, from_pythia, from_record, ratios_to
from tagscan.sources.base import Batches, Beams
from tagscan.sources.files import Files

log = logging.getLogger(__name__)

# Records with each event's place in the file and its own number; at the end, the file's facts.
_Reading = Generator[tuple[Record, Array, Array], None, FileFacts]
_ENOUGH_HADRONS = 20  # to be sure that their decays lack vertices
_MARKS = 256  # Two files that share 2% of their events then share a mark, 99 times in 100.
_MARKING_PARTICLES = 10


def beams_of(path: Path, lines: Sequence[str], weight: str | None) -> Beams | None:
    """A file's beams. Raises a UserError if its head shows that it cannot be used as asked."""
    if kind_of(path) == "hepmc":
        return read_beams(path, weight)
    if kind_of(path) == "delphes":
        return delphes_beams(path)
    head = lhe.read_head(path)
    _shower_settings(path, head, lines)
    return head.beams


def _shower_settings(path: Path, head: lhe.Head, lines: Sequence[str]) -> tuple[str, ...]:
    try:
        return shower_settings(head, lines)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def read_file(source: Files, shard: ShardId, seed: int) -> Batches:
    """The events of the file that a shard stands for. Its content names its random streams."""
    path, settings = Path(source.files[shard.index]), source.stored.jets
    count, shard = count_events(path), shard.model_copy(update={"content": content_of(path)})
    log.info("%s: %d events", path, count)
    reading = (_showered if kind_of(path) == "lhe" else _hepmc)(path, source, seed, shard.stream)
    jets = hadrons = displaced = 0
    while hadrons < _ENOUGH_HADRONS or displaced:
        try:
            record, places, numbers = next(reading)
        except StopIteration as end:
            facts = end.value
            break
        hadrons += len(record.heavy["event"])
        displaced += int(np.count_nonzero(record.visible["origin"] >= Origin.CHARM))
        batch = inclusive(record, settings) if settings else whole(record)
        jets += len(batch.jets["event"]) if batch.jets else 0
        yield replace(batch, columns={"number": places.astype("i4"), "own_number": numbers})
    if hadrons and not displaced:
        raise UserError(
            f"{path}: its b and c hadrons have no displaced decay vertices, so there is nothing to "
            "tag. Generate it with vertex positions written."
        )
    if settings and not jets:
        raise UserError(
            f"{path}: none of its {count} events has a usable jet: one with pT over "
            f"{settings.min_pt:g} GeV and |eta| under {settings.max_eta:g} "
            "that is not a prompt lepton"
        )
    return {"shard": shard.model_dump(), "file": facts.model_dump()}


def _hepmc(path: Path, source: Files, seed: int, stream: str) -> _Reading:
    lines = [*filter(about_decays, source.pythia), *ONLY_DECAYS]
    generator, done, total, marks = pythia.start(lines, seed, "decays", stream), 0, 0.0, []
    listings: dict[int, CrossSection] = {}
    chunks = read_hepmc(path, source.weight, BATCH_EVENTS)
    for chunk in read_delphes(path, BATCH_EVENTS) if kind_of(path) == "delphes" else chunks:
        flat, counts = chunk.record, chunk.counts
        marks.append(_marks(flat, counts))
        if source.decay_long_lived:
            flat, counts = decayed(flat, counts, generator)
        record = from_record(flat, counts, chunk.weights, generator.particleData)
        record = replace(record, ratios=ratios_to(chunk.weights, chunk.named.items()))
        yield record, done + np.arange(len(counts)), chunk.numbers
        done, total = done + len(counts), total + chunk.weights.sum()
        if chunk.cross_section:
            listings[chunk.listing] = chunk.cross_section
    distinct = np.unique(every := np.concatenate(marks))
    if len(distinct) < len(every):
        raise UserError(f"{path}: {len(every) - len(distinct)} of its events are repeats")
    last = next(reversed(listings.values()), None)
    if last and not all(agree(last, other) for other in listings.values()):
        raise UserError(f"{path}: joins runs of other cross-sections; give them apart")
    return FileFacts(
        events=done, weight=total, cross_section=last, marks=distinct[:_MARKS].tolist()
    )


def _showered(path: Path, source: Files, seed: int, stream: str) -> _Reading:
    head = lhe.read_head(path)
    lines, showered = _shower_settings(path, head, source.pythia), 0
    with tempfile.TemporaryDirectory() as folder:
        processes, written = lhe.copy_for_pythia(path, copy := Path(folder, "events.lhe"))
        (weights, cross_section), count = lhe.weighted(head, processes, written), len(written)
        try:
            generator = pythia.start(lines, seed, "shower", stream, lhe=copy)
        except UserError as error:
            raise UserError(f"{path}: {error}") from error
        for done in range(0, count, BATCH_EVENTS):
            if not len(batch := generator.nextBatch(min(BATCH_EVENTS, count - done), "skip")):
                continue
            places = lhe.places_of(ak.to_numpy(batch["info", "alphaEM"]))
            record, showered = from_pythia(batch, generator), showered + len(batch)
            # Pythia saw weights of 1. It changes them only by merging or a biased shower, and
            # hands on the file's named ones as they are written, under the prefix AUX_.
            own = ((n.removeprefix("AUX_"), r) for n, r in record.ratios.items() if "AUX_" in n)
            ratios = {name: r for name, r in record.ratios.items() if "AUX_" not in name}
            ratios |= ratios_to(written[places], own)
            weight = weights[places] * record.weight.round(12)
            yield replace(record, weight=weight, ratios=ratios), places, places + 1
    if showered < count:
        # A few failures are usual, and so are the vetoes of jet matching.
        log.warning("%s: Pythia showered %d of its %d events", path, showered, count)
        if showered < 0.99 * count - 1 and not any(vetoes(lines)):
            raise UserError(
                f"{path}: Pythia could shower only {showered} of its {count} events. "
                f"{pythia.complaints(generator)}"
            )
    return FileFacts(
        events=count,
        weight=weights.sum(),
        cross_section=cross_section,
        stated=lhe.stated_cross_section(head),
        process="; ".join([*map(str, sorted(head.processes)), *head.commands]),
    )


def _marks(record: Table, counts: Array) -> Array:
    """A hash of each event's final momenta, unless it has too few to tell it from another."""
    final = (record["status"] > 0) & (record["px"] != 0)
    event = owners(counts)[final]
    marks = np.zeros(len(counts), np.uint64)
    bits = record["px"][final].astype("f4").view("u4").astype(np.uint64)
    np.add.at(marks, event, (bits * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(17)) ** np.uint64(2))
    enough = np.bincount(event, minlength=len(counts)) >= _MARKING_PARTICLES
    return np.asarray(marks[enough] >> np.uint64(11))
