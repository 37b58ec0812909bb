"""Apply stored models, with the detector that they were trained for, to a user's event files."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import loky
import numpy as np
from pydantic import ValidationError

from tagscan.arrays import Awkward, Table
from tagscan.data.events import read_events, read_header
from tagscan.data.lists import plain_columns
from tagscan.data.productions import FileFacts, shares_of
from tagscan.errors import UserError
from tagscan.export.jets import with_scores
from tagscan.fields import KeyFault
from tagscan.fingerprints import digest
from tagscan.flow import records
from tagscan.flow.samples import Stock
from tagscan.generate.cards import whole_lines
from tagscan.generate.checks import without_processes
from tagscan.generate.event_files import count_events, kind_of
from tagscan.generate.shards import generate_shard
from tagscan.generate.workers import using_cores
from tagscan.pipeline import Pipeline
from tagscan.sources.files import Files
from tagscan.train.model import Model

log = logging.getLogger(__name__)


def scored_files(models: Sequence[Model], pipeline: Pipeline, study: Path) -> Iterator[Table]:
    """One table for each of the pipeline's files. `event` counts through all of them from 0."""
    source = pipeline.source
    extras = sorted(pipeline.channel.extras({name for model in models for name in model.fields}))
    with tempfile.TemporaryDirectory() as folder:
        paths = {shard: Path(folder, shard.name) for shard in source.shards("test", {})}
        with using_cores(loky.cpu_count()):
            for shard, path in paths.items():
                generate_shard(source, shard, pipeline.seed, path)
        facts = [file for path in paths.values() if (file := source.facts(read_header(path)))]
        pool, done = _pool(pipeline, study, Path(folder)), 0
        for index, (path, factor) in enumerate(zip(paths.values(), _factors(facts), strict=True)):
            found = pipeline.candidates(events := read_events(path), pool, None, extras)
            # Files need not agree on their named weights, so only the nominal one is given.
            found = found[[name for name in found.fields if name != "weights"]]
            columns = plain_columns(with_scores(found[found.selected], models))
            place = columns.pop("event")
            del columns["group"], columns["selected"]
            yield {
                "event": place.astype("i8") + done,
                "event_number": np.asarray(
                    events.own_number[np.searchsorted(np.asarray(events.number), place)]
                ),
                "file": np.full(len(place), index, "i4"),
                **columns,
                "weight": factor * columns["weight"],
            }
            done += facts[index].events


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


def pipeline_for(
    models: Sequence[Model], files: Sequence[Path], study: Path, **given: Any
) -> Pipeline:
    """The study's stored pipeline, with these files in the place of its own events.

    `given` holds more `pythia` settings, `cross_sections` and the name of the `weight`.
    """
    for model in models:
        model.params.tagger.require_libraries()
    pipelines = [Pipeline.stored(model.pipeline) for model in models]
    if not pipelines[0].source.has_events:
        raise UserError(
            f"{study}: was trained on a table, and `tagscan score` reads events. Add the new files "
            "as source.variations, or export the tagger to ONNX."
        )
    # Each model lists only those of the user's features that it takes.
    shared: list[dict[str, Any]] = [model.pipeline | {"features": {}} for model in models]
    if any(own != shared[0] for own in shared):
        raise UserError(
            f"{study}: its models are from different runs. Finish the study, or use previous/"
        )
    for file in files:
        count_events(file)
    features = {name: given for own in pipelines for name, given in own.features.items()}
    pipeline = pipelines[0].model_copy(update={"features": features})
    if any(model.revision != pipeline.channel.revision for model in models):
        folder = study.resolve()
        log.warning(
            "%s: its taggers were trained on an earlier reconstruction of tracks and vertices, so "
            "their scores and thresholds no longer mean what its report says. To retrain them, "
            "run this in the study's project folder: tagscan run --cores all %s",
            study,
            folder.parent.name if folder.name == "previous" else folder.name,
        )
    own, stored, beams = pipeline.source, pipeline.source.stored, pipeline.source.collisions
    # Of the study's own Pythia settings, those of its process have no part in a file's shower.
    inherited = without_processes(own.pythia) if "lhe" in map(kind_of, files) else ()
    if own.decays and {"lhe"} < set(map(kind_of, files)):
        raise UserError("the study's decay table acts on LHE files alone: score the others apart")
    settings: dict[str, Any] = {
        "jets": stored.jets,
        "keep": stored.keep,
        "min_momentum": stored.min_momentum or None,
    }
    settings |= {
        "energy": beams.energy,
        "beams": beams.ids,
        "decay_long_lived": own.decay_long_lived,
        "decays": own.decays if set(map(kind_of, files)) == {"lhe"} else None,
    }
    settings |= given | {"files": list(map(str, files))}
    settings["pythia"] = (*inherited, *whole_lines(given.get("pythia") or (), "--pythia"))
    try:
        source, found = Files.model_validate(settings).inspected()
    except KeyFault as fault:
        option = {"files": "", "cross_sections": "--cross-section: "}.get(
            fault.key, f"--{fault.key}: "
        )
        raise UserError(f"{option}{fault}") from fault
    except ValidationError as error:
        raise UserError(f"--cross-section: {error.errors()[0]['msg']}") from error
    if not stored.jets:
        try:
            pipeline.channel.check(source, pipeline.detector)
        except KeyFault as fault:
            if fault.key == "source":
                raise UserError(f"{study}: event files cannot feed it: {fault}") from fault
        # Whole events are judged against the collision's energy.
        for name in (name for name, other in found.items() if not other.like(beams)):
            raise UserError(f"{name}: has the beams {found[name]}, but {study} is for {beams}")
    return pipeline.model_copy(
        update={"source": source, "channel": pipeline.channel.with_all_classes()}
    )


def _pool(pipeline: Pipeline, study: Path, scratch: Path) -> Awkward | None:
    """The study's own, if it lies beside the results; otherwise the same, generated again."""
    if pipeline.pileup is None:
        return None
    stock = Stock(pipeline.seed, pipeline.pileup)
    for results in study.resolve().parents[:2]:
        path = results / "_samples" / stock.key / "pileup_test.root"
        if records.key_of(path) == digest(stock.key, "test"):
            return read_events(path)
    generate_shard(pipeline.pileup, stock.params("test").shard, pipeline.seed, scratch / "pool")
    return read_events(scratch / "pool")
