"""One reconstruction job. Jets, which have many short ones, import no other channel."""

from collections.abc import Sequence
from pathlib import Path

from tagscan.generate.productions import FileFacts, named
from tagscan.generate.settings import Source
from tagscan.generate.truth import read_facts
from tagscan.reconstruct import pipeline as jets
from tagscan.reconstruct.candidates import write_candidates
from tagscan.reconstruct.ee.settings import EeOrder
from tagscan.reconstruct.settings import ReconstructOrder


def reconstruct_shards(
    order: ReconstructOrder | EeOrder, shards: Sequence[Path], pools: Sequence[Path], path: Path
) -> None:
    header = order.model_dump(mode="json")
    if isinstance(order, EeOrder):
        from tagscan.reconstruct.ee import pipeline as ee

        found = ee.candidates_of(order.pipeline, shards)
    else:
        found = jets.candidates_of(order, shards, pools)
        if order.pipeline.source.files:
            facts = file_facts(order.pipeline.source, shards)
            header["files"] = {shard: one.model_dump() for shard, one in facts.items()}
    write_candidates(path, header, found)


def file_facts(source: Source, shards: Sequence[Path]) -> dict[str, FileFacts]:
    """By the name of each of these shards, what is known of the event file that it holds."""
    identities, facts = zip(*map(read_facts, shards), strict=True)
    names = [source.files[identity.index] for identity in identities]
    found = named(facts, names, source.cross_sections)
    return {identity.name: one for identity, one in zip(identities, found, strict=True)}


def compile_kernels(order: ReconstructOrder | EeOrder | None) -> None:
    if isinstance(order, EeOrder):
        from tagscan.reconstruct.ee import pipeline as ee

        ee.compile_kernels(order.pipeline)
    else:
        jets.compile_kernels()
