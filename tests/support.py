"""Project folders that tests run the workflow in, and shorthands for settings."""

import io
import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import chdir, redirect_stdout
from functools import partial
from pathlib import Path
from unittest.mock import patch

import awkward as ak
import numpy as np
import yaml

from tagscan.channels.base import EXPORT
from tagscan.cli.project import prune
from tagscan.data.events import PARTICLE_TYPES, events_of
from tagscan.data.lists import flat, lengths
from tagscan.fingerprints import digest
from tagscan.flow import samples
from tagscan.flow.plan import Plan
from tagscan.generate.shards import generate_shard
from tagscan.pipeline import Pipeline
from tagscan.results import Results
from tagscan.study.documents import Layer, merge
from tagscan.study.library import Library

ROOT = Path(__file__).parents[1]
TINY = ROOT / "tests/studies/tiny.yaml"
TAGSCAN = str(Path(sys.executable).with_name("tagscan"))
SUMMARIES = {"summarise_study", "draw_figures", "export_hepdata", "write_report"}


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.results = folder / "results/tiny"

    @classmethod
    def create(cls, folder):
        (folder / "config/studies").mkdir(parents=True)
        shutil.copy(TINY, folder / "config/studies")
        return cls(folder)

    def copy(self, folder):
        shutil.copytree(self.folder, folder, ignore=shutil.ignore_patterns(".snakemake"))
        return Project(folder)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def change(self, changes):
        path = self.folder / "config/studies/tiny.yaml"
        path.write_text(
            yaml.safe_dump(merge(yaml.safe_load(path.read_text()), changes), sort_keys=False)
        )

    def tagscan(self, *arguments, ok=True, **options):
        done = subprocess.run(
            [TAGSCAN, *map(str, arguments)],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )
        assert (done.returncode == 0) == ok, done.stdout
        return done

    def run(self, *arguments, cores=2, **options):
        return self.tagscan("run", "--cores", cores, *arguments, **options)

    def prune(self, delete=False):
        """What `tagscan prune` prints. In this process, which reads a decay table only once."""
        with chdir(self.folder), redirect_stdout(io.StringIO()) as printed:
            prune(delete)
        return printed.getvalue()

    def fails(self, *arguments):
        """The message, which must come without a traceback."""
        output = self.run("--dry-run", *arguments, ok=False).stdout
        assert "Traceback" not in output
        return output

    def would_run(self, *arguments, **options):
        """How many jobs of each rule."""
        output = self.run("--dry-run", *arguments, **options).stdout
        rules = Counter(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE))
        assert rules or "Nothing to be done" in output, output
        return {r: n for r, n in rules.items() if "_" in r}


class Builder:
    """Runs a plan's nominal jobs in this process, which spares Snakemake's and each job's start."""

    def __init__(self, study, folder):
        self.plan, self.folder = Plan("built", study), folder
        self._own = digest(study.model_dump(mode="json"))  # Studies share only their shards.

    def _built(self, name, write):
        path = self.folder / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            write(path)
        return path

    def shard(self, sample, name):
        params = self.plan.stocks[sample].params(name)
        write = partial(generate_shard, params.source, params.shard, params.seed)
        return self._built(f"_samples/{sample}/{name}.root", write)

    def candidates(self, parts):
        """The files of these parts, as `plan.test_parts` and `plan.training_parts` name them."""

        def write(point, part, path):
            with patch.object(samples, "_NOTES", self.folder / "notes"):
                names = self.plan.shards(point, part), self.plan.pool(point, part)
            shards, pool = ([self.shard(*one.values()) for one in own] for own in names)
            task = self.plan.reconstruct_jets(point, part)
            task.params.run(shards, pool, path)

        return [
            self._built(f"{self._own}/{point}/candidates/{part}.root", partial(write, point, part))
            for point, part in (names.values() for names in parts)
        ]

    def model(self, tagger):
        from tagscan.train.trainings import train

        params = self.plan.train_tagger("nominal", tagger).params
        paths = self.candidates(self.plan.training_parts("nominal", tagger))
        return self._built(
            f"{self._own}/{tagger}.npz", lambda path: train(params, paths).save(path)
        )

    def scores(self, tagger):
        from tagscan.evaluate.scoring import write_scores

        test = self.plan.score_tagger("nominal", tagger).params.test
        inputs = self.candidates(self.plan.test_parts()), [self.model(tagger)], []
        return self._built(
            f"{self._own}/{tagger}.root", lambda path: write_scores(test, path, *inputs)
        )


def reconstructed(shard, pool=None, label="parton", detector=None, **reconstruction):
    """The jets of these events, with all the features and track columns of an export."""
    channel = {"kind": "jets", "label": label, "flavours": ("b", "c", "light")}
    pipeline = Pipeline(
        seed=1,
        source=shard.attrs["source"],
        detector=detector or {},
        channel=channel | {"reconstruction": reconstruction},
    )
    return pipeline.candidates(shard, pool, None, [EXPORT])


def events_with(counts, jets=None, **values):
    """Events with so many particles each. A value is for all particles, and is otherwise zero."""
    counts, numbers = np.asarray(counts, "i4"), np.arange(len(counts), dtype="i4")
    own = {
        name: np.full(counts.sum(), values.get(name, 0), t) for name, t in PARTICLE_TYPES.items()
    }
    trees = {
        "events": {"n_particles": counts, "production": 0 * numbers, "number": numbers},
        "productions": {"n_particles": np.zeros(1, "i4"), "weight": np.ones(1)},
        "own_particles": own,
        "shared_particles": {name: column[:0] for name, column in own.items()},
    }
    if jets:
        trees["jets"] = {name: np.full(len(counts), value, "f4") for name, value in jets.items()}
        trees["jets"]["event"] = numbers
    return events_of(trees, {"shard": {"role": "test", "flavour": "light", "index": 0}})


def numbers_in(array, prefix=""):
    """All numbers of each field, however deep, by a name such as `tracks.pt`."""
    if not array.fields:
        return {prefix[:-1]: np.asarray(ak.flatten(array, axis=None))}
    parts = (numbers_in(array[name], f"{prefix}{name}.") for name in array.fields)
    return {name: values for part in parts for name, values in part.items()}


def differing(ours, theirs):
    """The fields in which two awkward arrays are not exactly equal."""
    ours, theirs = numbers_in(ours), numbers_in(theirs)
    return {n for n in ours | theirs if not np.array_equal(ours.get(n), theirs.get(n))}


def shipped(name, overrides=None):
    layers = [Layer("test", overrides)] if overrides else []
    return Library([ROOT / "config"]).load(name, layers)


def gaussian_jets(rng, count, means):
    """`count` jets of each label, with sv_mass and sv_fraction normal about that label's means."""
    label = np.repeat(list(means), count)
    x = rng.standard_normal((len(label), 2)) + np.repeat(list(means.values()), count, axis=0)
    columns = {
        "sv_mass": x[:, 0],
        "sv_fraction": x[:, 1],
        "pt": 20 + rng.exponential(40, len(label)),
    }
    columns |= {"eta": rng.uniform(-2, 2, len(label)), "weight": np.ones(len(label))}
    columns = {name: column.astype("f4") for name, column in columns.items()}
    return ak.zip(columns | {"label": label, "n_tracks": np.zeros(len(label), int)})


def padded(candidates, features, tokens, slots):
    """The inputs of an exported transformer, with NaN as padding."""
    inputs = {"features": np.stack([np.asarray(candidates[f], "f4") for f in features], axis=1)}
    for name, columns in tokens.items():
        mask = inputs[f"{name}_mask"] = np.arange(slots) < lengths(candidates[name])[:, None]
        inputs[name] = np.full((*mask.shape, len(columns)), np.nan, "f4")
        inputs[name][mask] = np.stack([flat(candidates[name][c]) for c in columns], axis=1)
    return inputs


def onnx_difference(folder, tagger, training):
    """The most by which an exported model differs from the stored scores of the test sample."""
    import onnxruntime

    session = onnxruntime.InferenceSession(folder / f"exports/{tagger}.{training}.onnx")
    names = json.loads(session.get_modelmeta().custom_metadata_map["features"])
    jets = Results(folder).candidates("test")
    features = np.stack([jets[name].to_numpy() for name in names], axis=1, dtype="f4")
    (scores,) = session.run(["score"], {"features": features})
    return np.abs(scores - Results(folder).scores(tagger)[training]).max()
