"""A sample's jets, tracks and nominal taggers' scores, as ROOT or in ATLAS's HDF5 layout."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import awkward as ak

from tagscan.export.hdf5 import write_hdf5
from tagscan.export.settings import JetsOrder
from tagscan.reconstruct.candidates import Candidates, read_sample
from tagscan.reconstruct.job import reconstruct_shards
from tagscan.storage import Format, write_trees
from tagscan.train.model import Model
from tagscan.train.templates import with_jet_weights

EXPORT = Format("exported jets", 1)


def export_jets(
    order: JetsOrder,
    path: Path,
    shards: Sequence[Path],
    pool: Sequence[Path],
    models: Sequence[Path],
) -> None:
    loaded = list(map(Model.load, models))
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        candidates = Path(folder, "candidates.root")
        reconstruct_shards(order.recipe, shards, pool, candidates)
        parts = (with_scores(part, loaded) for part in read_sample([candidates], order.sample))
        if path.suffix == ".root":
            _write_root(parts, path)
        else:
            most, seed = sum(order.sample.jets.values()), order.recipe.pipeline.seed
            write_hdf5(parts, most, loaded, seed, path)


def with_scores(candidates: Candidates, models: Sequence[Model]) -> Candidates:
    """Add the jet weights, and a column TAGGER_TRAINING for each training of each model."""
    templates = {name: t for model in reversed(models) for name, t in model.templates.items()}
    columns = dict(with_jet_weights(candidates, templates).columns)
    for model in models:
        columns |= {f"{model.order.name}_{t}": s for t, s in model.scores(candidates).items()}
    return Candidates(columns, candidates.lists)


def _write_root(parts: Iterable[Candidates], path: Path) -> None:
    with write_trees(path, EXPORT) as file:
        for part in parts:
            lists = {
                name.removesuffix("s"): ak.unflatten(ak.zip(table), part.counts(name))
                for name, table in part.lists.items()
            }
            file.extend("jets", part.columns | lists)
