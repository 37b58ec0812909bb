"""Tables of jets with a known truth, and their files in every format."""

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import uproot
import yaml

from tagscan.ntuples.jets import Wanted, read_jets
from tagscan.ntuples.layout import Layout
from tagscan.ntuples.tally import Tally
from tagscan.study.library import Library

SEPARATION = {5: 2.5, 4: 1.0, 0: 0.0, 15: 1.0}
"""The mean of `good` for each label; its width is 1."""


def toy_jets(count, seed=0, jets_per_event=3):
    """`good` and `poor` are normal, and `poor` is `good` with noise. 2% of the labels are taus."""
    rng = np.random.default_rng(seed)
    label = rng.choice(list(SEPARATION), count, p=[0.3, 0.18, 0.5, 0.02])
    good = pd.Series(label).map(SEPARATION).to_numpy() + rng.standard_normal(count)
    columns = {"good": good, "poor": good + 0.7 * rng.standard_normal(count)}
    columns |= {"pt": 20 + rng.exponential(50, count), "eta": rng.uniform(-2.5, 2.5, count)}
    event = 7 + 3 * (np.arange(count) // jets_per_event)
    columns["w"] = rng.choice([-1.0, 1.0, 2.0], count, p=[0.05, 0.75, 0.2])[event // 3 - 2]
    floats = {name: column.round(4).astype("f4") for name, column in columns.items()}
    return pd.DataFrame({"event": event, "flavour": label.astype("i4"), **floats})


def toy_tracks(jets, seed=0):
    """A list for each jet, in which `d0` is wide for b jets. Some are empty."""
    rng = np.random.default_rng(seed)
    counts = rng.integers(0, 7, len(jets))
    width = np.repeat(np.where(jets.flavour == 5, 4.0, 1.0), counts)
    columns = {"d0": width * rng.standard_normal(counts.sum()), "z0": rng.random(counts.sum())}
    return ak.unflatten(ak.zip({n: c.astype("f4") for n, c in columns.items()}), counts)


def write_hdf5(path, jets, tracks=None, slots=8):
    """In ATLAS's layout: records, and tracks that are padded with NaN."""
    with h5py.File(path, "w") as file:
        file["jets"] = jets.to_records(index=False)
        if tracks is not None:
            valid = np.arange(slots) < np.asarray(ak.num(tracks))[:, None]
            padded = np.zeros(valid.shape, [*((n, "f4") for n in tracks.fields), ("valid", "?")])
            for name in tracks.fields:
                padded[name] = np.nan
                padded[name][valid] = ak.flatten(tracks[name])
            padded["valid"] = valid
            file["tracks"] = padded
    return path


def write_root(path, columns, tree="jets", rntuple=False):
    with uproot.recreate(path) as file:
        columns = {n: c if isinstance(c, ak.Array) else np.asarray(c) for n, c in columns.items()}
        (file.mkrntuple if rntuple else file.mktree)(tree, columns)
    return path


def by_event(jets, prefix="Jet_"):
    """A row for each event, with a list for each column of its jets."""
    first, counts = np.unique(jets.event, return_index=True, return_counts=True)[1:]
    own = {name: jets[name].to_numpy()[first] for name in ("event", "w")}
    return own | {
        prefix + n: ak.unflatten(jets[n].to_numpy(), counts) for n in jets if n not in own
    }


def read(path, columns=(), lists=None, rows=1000, **layout):
    """All jets of a file as a data frame, their lists, and the tally."""
    files = list(map(str, path if isinstance(path, list) else [path]))
    layout = Layout(files=files, **layout, lists=lists or {}).with_defaults()
    keys = {n: [k for k in own if k not in ("jet", "select")] for n, own in layout.lists.items()}
    tally = Tally()
    parts = list(read_jets(layout, Wanted({c: c for c in columns}, keys), rows, tally))
    frame = pd.concat([pd.DataFrame(p.known | p.columns) for p in parts], ignore_index=True)
    nested = {
        name: ak.concatenate(
            [ak.unflatten(ak.zip(p.lists[name][1]), p.lists[name][0]) for p in parts]
        )
        for name in keys
    }
    return frame, nested, tally


def load(folder, **study):
    """A study of a table, read as from a user's file."""
    from support import ROOT

    path = folder / "config/studies/own.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump({"channel": "table", "sizes": "all"} | study, sort_keys=False))
    return Library([folder / "config", ROOT / "config"]).load("own")
