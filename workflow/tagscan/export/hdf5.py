"""Jets in the HDF5 layout of ATLAS's puma and salt."""

import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import h5py
import numpy as np
from scipy import special

from tagscan import seeds
from tagscan.arrays import Array, Lists, Table
from tagscan.reconstruct.candidates import Candidates
from tagscan.storage import Format
from tagscan.train.model import Model
from tagscan.train.templates import with_jet_weights

HDF5 = Format("exported jets", 2)
MAX_TRACKS = 40  # as in ATLAS's files
_CLASSES = ("bjets", "cjets", "ujets")  # by `flavour_label`
_IN_MEV = ("pt", "sv_mass", "lepton_pt_rel")
# puma divides every variable with "pt" or "mass" in its name by 1000, and "lepton" has "pt".
_RENAMED = {f"lepton_{name}": f"lep_{name}" for name in ("fraction", "d0_significance")}
_SHUFFLED_AT_ONCE = 50_000  # jets


def write_hdf5(
    parts: Iterable[Candidates], most: int, models: Sequence[Model], seed: int, path: Path
) -> None:
    """Write up to `most` jets in a random order: other tools take the first N for a sample."""
    rng, piles = seeds.generator(seed, "export"), math.ceil(most / _SHUFFLED_AT_ONCE)
    # Dealing into piles at random, and shuffling each, is a full shuffle in bounded memory.
    with tempfile.TemporaryDirectory(dir=path.parent) as folder, h5py.File(path, "w") as file:
        types = {}
        for part in parts:
            pile_of = rng.integers(piles, size=len(part))
            for name, rows in _records(part, models):
                types[name] = np.dtype((rows.dtype, rows.shape[1:]))
                for pile in range(piles):
                    with Path(folder, f"{name}{pile}").open("ab") as sink:
                        rows[pile_of == pile].tofile(sink)
        for pile in range(piles):
            tables = {n: np.fromfile(Path(folder, f"{n}{pile}"), kind) for n, kind in types.items()}
            order = rng.permutation(len(tables["jets"]))
            for name, rows in tables.items():
                _append(file, name, rows[order])
        file.attrs.update(format=HDF5.name, version=HDF5.version)
        file["jets"].attrs["flavour_label"] = _CLASSES


def _records(part: Candidates, models: Sequence[Model]) -> Iterator[tuple[str, Array]]:
    """The structured arrays `jets` [jet] and `tracks` [jet, slot]."""
    label = part.columns["label"]
    jets = _in_atlas_units(part.columns) | dict(_probabilities(part, models))
    jets["HadronConeExclTruthLabelID"] = label
    jets["flavour_label"] = np.select([label == 5, label == 4], [0, 1], 2).astype("i4")
    tracks = _padded(_in_atlas_units(part.lists["tracks"]), jets["n_tracks"])
    for name, table in (("jets", jets), ("tracks", tracks)):
        yield (
            name,
            np.rec.fromarrays(list(table.values()), [(n, c.dtype) for n, c in table.items()]),
        )


def _in_atlas_units(table: Table) -> Table:
    return {_RENAMED.get(n, n): 1000 * c if n in _IN_MEV else c for n, c in table.items()}


def _append(file: h5py.File, name: str, rows: Array) -> None:
    if name not in file:
        shape = rows.shape[1:]
        file.create_dataset(
            name, (0, *shape), rows.dtype, maxshape=(None, *shape),
            chunks=(100 if shape else 2000, *shape), compression="lzf",
        )  # fmt: skip
    start = len(file[name])
    file[name].resize(start + len(rows), axis=0)
    file[name][start:] = rows


def _probabilities(part: Candidates, models: Sequence[Model]) -> Iterator[tuple[str, Array]]:
    """TAGGER_TRAINING_pb, _pc and _pu, from which puma rebuilds the same order of jets."""
    for model in models:
        for training in model.order.trainings:
            name = f"{model.order.name}_{training}"
            output = part.columns[name]
            if training in model.fits and len(model.order.shares) > 1:
                output = model.output(training, with_jet_weights(part, model.templates))
            if output.ndim == 2:
                b, light, charm = special.softmax(output.astype("f8"), axis=1).T
            else:
                # Odds as they are; any other score drawn in, so that no probability reaches 0 or 1.
                odds = model.order.tagger.score_name == "log-odds" and training != "gated"
                logit = output.astype("f8") if odds else np.arcsinh(output.astype("f8"))
                b, light, charm = special.expit(logit), special.expit(-logit), np.zeros(len(logit))
            for suffix, values in (("pb", b), ("pc", charm), ("pu", light)):
                yield f"{name}_{suffix}", values.astype("f4")


def _padded(tracks: Table, counts: Array) -> Table:
    """[jet, track], by falling |d0| significance; `valid` marks the real ones."""
    lists = Lists(counts)
    jet, (order, slot) = lists.owner, lists.falling(np.abs(tracks["d0_significance"]))
    kept = slot < MAX_TRACKS
    padded = {}
    for name, column in (tracks | {"valid": np.ones(len(jet), bool)}).items():
        fill = np.nan if column.dtype.kind == "f" else 0
        padded[name] = np.full((len(counts), MAX_TRACKS), fill, column.dtype)
        padded[name][jet[kept], slot[kept]] = column[order][kept]
    return padded
