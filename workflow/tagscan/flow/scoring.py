"""Apply stored models, with the detector that they were trained for, to a user's event files."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from pydantic import ValidationError

from tagscan.arrays import Table
from tagscan.errors import UserError
from tagscan.fields import KeyFault
from tagscan.flow import receipts
from tagscan.flow.kernels import load_kernels
from tagscan.flow.samples import pool_of
from tagscan.generate.cards import whole_lines
from tagscan.generate.checks import without_processes
from tagscan.generate.event_files import count_events, kind_of
from tagscan.generate.pool import generate_pool
from tagscan.generate.productions import FileFacts, shares_of
from tagscan.generate.settings import ShardId, ShardOrder, Source
from tagscan.generate.shards import generate_shard
from tagscan.generate.sources import completed
from tagscan.generate.truth import PileupPool, read_pool, read_shard
from tagscan.reconstruct.settings import Pipeline, ReconstructOrder
from tagscan.train.model import Model

log = logging.getLogger(__name__)


def scored_files(models: Sequence[Model], source: Source, study: Path) -> Iterator[Table]:
    """One table a file. `event` counts through all the files from 0."""
    load_kernels(parent=platformdirs.user_cache_path("tagscan"), portable=False)
    from tagscan.export.jets import with_scores
    from tagscan.reconstruct.job import file_facts
    from tagscan.reconstruct.pipeline import reconstruct

    pipeline = Pipeline.model_validate(models[0].pipeline).model_copy(update={"source": source})
    order = ReconstructOrder(pipeline=pipeline, label="hadron", flavours=("b", "c", "light"))
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.root") for index in range(len(source.files))]
        for index, path in enumerate(paths):
            identity = ShardId(role="file", flavour="mixed", index=index)
            generate_shard(ShardOrder(seed=pipeline.seed, source=source, shard=identity), path)
        facts = list(file_facts(source, paths).values())
        pool, events = _pool(pipeline, study, Path(folder)), 0
        for index, factor in enumerate(_factors(facts)):
            shard = read_shard(paths[index])
            jets = reconstruct(order, shard, pool)
            columns = with_scores(jets.rows(jets.columns.pop("selected")), models).columns
            place = columns.pop("event")
            del columns["group"]
            yield {
                "event": place.astype("i8") + events,
                "event_number": shard.events["own_number"][
                    np.searchsorted(shard.events["number"], place)
                ],
                "file": np.full(len(place), index, "i4"),
                **columns,
                "weight": factor * columns["weight"],
            }
            events += facts[index].events


def _factors(facts: Sequence[FileFacts]) -> list[float]:
    """On each file's weights. Scores hold without them, so a missing cross-section is no error."""
    try:
        shares = shares_of(facts)
    except UserError as error:
        log.warning("`weight` is each file's own, and not by cross-section: %s", error)
        return [1.0] * len(facts)
    for file, share in zip(facts, shares, strict=True):
        log.info(
            "%s: production %d, %.3g%% of the weight",
            file.name,
            share.production,
            100 * share.share,
        )
    return [share.factor for share in shares]


def source_for(models: Sequence[Model], files: Sequence[Path], study: Path, **given: Any) -> Source:
    """The study's stored source, with these files in the place of its own events.

    `given` holds more `pythia` settings, `cross_sections` and the name of the `weight`.
    """
    if (channel := models[0].order.channel) != "jets":
        raise UserError(f"{study}: its channel is {channel}, and only jets are read from files")
    for model in models:
        model.order.tagger.require_libraries()
    if any(model.pipeline != models[0].pipeline for model in models):
        raise UserError(
            f"{study}: its models are from different runs. Finish the study, or use previous/"
        )
    for file in files:
        count_events(file)
    stored = Source.model_validate(models[0].pipeline["source"])
    # Of the study's own Pythia settings, those of its process have no part in a file's shower.
    inherited = without_processes(stored.pythia) if "lhe" in map(kind_of, files) else ()
    settings = stored.model_dump(include={"energy", "jets", "keep", "decay_long_lived"}) | given
    settings["pythia"] = (*inherited, *whole_lines(given.get("pythia") or (), "--pythia"))
    try:
        return completed(Source.model_validate(settings | {"files": list(map(str, files))}))[0]
    except KeyFault as fault:
        option = {"files": "", "cross_sections": "--cross-section: "}.get(
            fault.key, f"--{fault.key}: "
        )
        raise UserError(f"{option}{fault}") from fault
    except ValidationError as error:
        raise UserError(f"--cross-section: {error.errors()[0]['msg']}") from error


def _pool(pipeline: Pipeline, study: Path, scratch: Path) -> PileupPool | None:
    """The study's own, if it lies beside the results; otherwise the same, generated again."""
    if pipeline.pileup_pool is None:
        return None
    task = pool_of(pipeline.seed, pipeline.source, pipeline.pileup_pool, "test")
    for results in study.resolve().parents[:2]:
        path = results / "_samples" / task.wildcards["sample"] / "pileup_test.root"
        if receipts.key_of(path) == task.key:
            return read_pool(path)
    generate_pool(task.order, scratch / "pool.root")  # type: ignore[arg-type]
    return read_pool(scratch / "pool.root")
