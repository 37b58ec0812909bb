"""Read a file of showered events, HepMC's or Delphes's, and decay what it leaves undecayed."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from tagscan import seeds
from tagscan.arrays import Array
from tagscan.data.productions import CrossSection, FileFacts, agree
from tagscan.errors import UserError
from tagscan.generate import pythia
from tagscan.generate.cards import about_decays
from tagscan.generate.chunks import Chunk
from tagscan.generate.decays import ONLY_DECAYS, decayed
from tagscan.generate.delphes import count_delphes, read_delphes
from tagscan.generate.event_files import kind_of
from tagscan.generate.file_batches import FileBatch, distinct_marks, file_batch
from tagscan.generate.hepmc import read_hepmc
from tagscan.generate.listings import Run, runs_of
from tagscan.generate.record import from_record, ratios_to
from tagscan.generate.workers import in_order
from tagscan.sources.files import Files

_RUN_EVENTS, _LEPTON_RUN_EVENTS = 100, 500  # about 20 MB and 10 MB of text


@dataclass(frozen=True)
class _Read:
    events: FileBatch
    marks: Array
    listing: int
    cross_section: CrossSection | None


def read_showered(
    path: Path, source: Files, seed: int, stream: str
) -> Generator[FileBatch, None, FileFacts]:
    """The events of a HepMC or Delphes file, and at the end its facts."""
    if kind_of(path) == "delphes":
        count_delphes(path)
    beams = first_event(path, source.weight).beams()
    pieces = _pieces(path, _LEPTON_RUN_EVENTS if beams and beams.are_leptons else _RUN_EVENTS)
    weights, marks, listings = [], [], dict[int, CrossSection]()
    for read in in_order(partial(_read, source, seed, stream), pieces, source.cores_for(path)):
        weights.append(read.events.batch.weight)
        marks.append(read.marks)
        if read.cross_section:
            listings[read.listing] = read.cross_section
        yield read.events
    distinct = distinct_marks(path, np.concatenate(marks))
    last = next(reversed(listings.values()), None)
    if last and not all(agree(last, other) for other in listings.values()):
        raise UserError(f"{path}: joins runs of other cross-sections; give them apart")
    return FileFacts(
        events=sum(map(len, weights)),
        weight=np.concatenate(weights).sum(),
        cross_section=last,
        marks=distinct,
    )


def first_event(path: Path, weight: str | None) -> Chunk:
    """A file's first event. Raises a UserError if it has none, or lacks the weight."""
    for piece in _pieces(path, 1):
        return _chunk(piece, weight)
    raise UserError(f"{path}: has no events")


def _pieces(path: Path, size: int) -> Iterator[Run | Chunk]:
    """HepMC stays text, so that the workers share the parsing."""
    return read_delphes(path, size) if kind_of(path) == "delphes" else runs_of(path, size)


def _chunk(piece: Run | Chunk, weight: str | None) -> Chunk:
    return read_hepmc(piece, weight) if isinstance(piece, Run) else piece


@lru_cache(1)
def _decayer(lines: tuple[str, ...]) -> Any:
    """Each process sets one up, and seeds it anew for every piece."""
    return pythia.start([*filter(about_decays, lines), *ONLY_DECAYS], 0)


def _read(source: Files, seed: int, stream: str, piece: Run | Chunk) -> _Read:
    chunk, generator = _chunk(piece, source.weight), _decayer(source.pythia)
    flat, counts = chunk.record()
    if source.decay_long_lived:
        generator.rndm.init(1 + seeds.integer(seed, "decays", stream, chunk.first, bits=29))
        flat, counts = decayed(flat, counts, generator)
    record = from_record(flat, counts, chunk.weights, generator.particleData)
    record = replace(record, ratios=ratios_to(chunk.weights, chunk.named.items()))
    events = file_batch(record, source.stored, chunk.first + np.arange(len(counts)), chunk.numbers)
    return _Read(events, chunk.marks(), chunk.listing, chunk.cross_section)
