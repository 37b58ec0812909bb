"""Jets in the HDF5 layout of ATLAS's puma and salt."""

import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
from scipy import special

from tagscan import seeds
from tagscan.arrays import Array, Awkward, Table
from tagscan.data.lists import columns, lengths, list_names, plain_columns
from tagscan.data.storage import Format
from tagscan.train.model import Model
from tagscan.train.templates import with_jet_weights

HDF5 = Format("exported jets", 2)
MAX_TRACKS = 40  # as in ATLAS's files
_CLASSES = ("bjets", "cjets", "ujets")  # by `flavour_label`
_IN_MEV = ("pt", "sv_mass", "lepton_pt_rel", "sv2_mass", "chain_mass", "chain_corrected_mass")
# puma divides every variable with "pt" or "mass" in its name by 1000, and "lepton" has "pt".
_RENAMED = {f"lepton_{name}": f"lep_{name}" for name in ("fraction", "d0_significance")}
_SHUFFLED_AT_ONCE = 50_000  # jets


def write_hdf5(
    parts: Iterable[Awkward], most: int, models: Sequence[Model], seed: int, path: Path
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


def _records(part: Awkward, models: Sequence[Model]) -> Iterator[tuple[str, Array]]:
    """The structured arrays `jets` [jet] and `tracks` [jet, slot]."""
    label = np.asarray(part.label)
    # A table's columns have the user's own names and units, all but pt.
    theirs = models[0].pipeline.get("channel", {}).get("kind") == "table"
    jets = plain_columns(part)
    if theirs:
        jets["pt"] = 1000 * jets["pt"]
        lists = {name: _padded(part[name]) for name in list_names(part)}
    else:
        jets, lists = _in_atlas_units(jets), {"tracks": _in_atlas_units(_padded(part.tracks))}
    jets |= dict(_probabilities(part, models))
    jets["HadronConeExclTruthLabelID"] = label
    jets["flavour_label"] = np.select([label == 5, label == 4], [0, 1], 2).astype("i4")
    for name, table in ({"jets": jets} | lists).items():
        dtype = [(field, column.dtype) for field, column in table.items()]
        yield name, np.rec.fromarrays(list(table.values()), dtype)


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


def _probabilities(part: Awkward, models: Sequence[Model]) -> Iterator[tuple[str, Array]]:
    """TAGGER_TRAINING_pb, _pc and _pu, from which puma rebuilds the same order of jets."""
    for model in models:
        for training in model.params.trainings:
            name = f"{model.params.name}_{training}"
            output = np.asarray(part[name])
            if training in model.fits and len(model.params.shares) > 1:
                output = model.output(training, with_jet_weights(part, model.templates))
            if output.ndim == 2:
                b, light, charm = special.softmax(output.astype("f8"), axis=1).T
            else:
                # Odds as they are; any other score drawn in, so that no probability reaches 0 or 1.
                odds = model.params.tagger.score_name == "log-odds" and training != "gated"
                logit = output.astype("f8") if odds else np.arcsinh(output.astype("f8"))
                b, light, charm = special.expit(logit), special.expit(-logit), np.zeros(len(logit))
            for suffix, values in (("pb", b), ("pc", charm), ("pu", light)):
                yield f"{name}_{suffix}", values.astype("f4")


def _padded(tracks: Awkward) -> Table:
    """[jet, track], by any falling |d0| significance; `valid` marks the real ones."""
    if "d0_significance" in tracks.fields:
        tracks = tracks[ak.argsort(abs(tracks.d0_significance), ascending=False)]
    tracks = tracks[:, :MAX_TRACKS]
    padded, valid = {}, np.arange(MAX_TRACKS) < lengths(tracks)[:, None]
    for name, column in columns(ak.flatten(tracks)).items():
        padded[name] = np.full(valid.shape, np.nan if column.dtype.kind == "f" else 0, column.dtype)
        padded[name][valid] = column
    return padded | {"valid": valid}
