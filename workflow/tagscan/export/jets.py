"""A sample's jets, tracks and nominal taggers' scores, as ROOT or in ATLAS's HDF5 layout."""

import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from tagscan.arrays import Awkward
from tagscan.data.candidates import read_sample
from tagscan.data.lists import columns, list_names, plain_columns, records
from tagscan.data.storage import Format, write_trees
from tagscan.export.hdf5 import write_hdf5
from tagscan.export.settings import JetsParams
from tagscan.modelling.candidates import reweighting
from tagscan.train.model import Model
from tagscan.train.templates import with_jet_weights

EXPORT = Format("exported jets", 1)


def export_jets(
    params: JetsParams,
    path: Path,
    shards: Sequence[Path],
    pool: Sequence[Path],
    models: Sequence[Path],
    history: Sequence[Path] = (),
) -> None:
    """Reconstruct a sample with all its columns, score it, and write it as `path`'s suffix says."""
    loaded = list(map(Model.load, models))
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        candidates = Path(folder, "candidates.root")
        params.reconstruction.run(shards, pool, candidates)
        read = read_sample(
            [candidates], params.sample, weigh=reweighting(params.modelling, history)
        )
        parts = (with_scores(part, loaded) for part in read)
        if path.suffix == ".root":
            _write_root(parts, path)
        else:
            most, seed = sum(params.sample.jets.values()), params.reconstruction.pipeline.seed
            write_hdf5(parts, most, loaded, seed, path)


def with_scores(candidates: Awkward, models: Sequence[Model]) -> Awkward:
    """The candidates with their jet weights, a field TAGGER_TRAINING for each training of each
    model, and a field weight_NAME for each named weight."""
    templates = {name: t for model in reversed(models) for name, t in model.templates.items()}
    weighted = with_jet_weights(candidates, templates)
    fields = {name: weighted[name] for name in weighted.fields}
    if "weights" in fields:
        named = columns(fields.pop("weights"))
        fields |= {"weight_" + re.sub(r"[^\w.=+-]", "_", name): own for name, own in named.items()}
    for model in models:
        fields |= {f"{model.params.name}_{t}": s for t, s in model.scores(candidates).items()}
    return records(fields)


def _write_root(parts: Iterable[Awkward], path: Path) -> None:
    with write_trees(path, EXPORT) as file:
        for part in parts:
            nested = {name.removesuffix("s"): part[name] for name in list_names(part)}
            file.extend("jets", plain_columns(part) | nested)
