"""Project folders that tests run the workflow in, and shorthands for settings."""

import re
import shutil
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from tagscan.flow.plan import Plan
from tagscan.generate.ee.settings import EventsOrder
from tagscan.generate.ee.shards import generate_events
from tagscan.generate.shards import generate_shard
from tagscan.reconstruct.candidates import Candidates
from tagscan.reconstruct.settings import Pipeline, ReconstructOrder
from tagscan.score.scores import write_scores
from tagscan.study.documents import Layer, merge
from tagscan.study.library import Library
from tagscan.train.trainings import train

ROOT = Path(__file__).parents[1]
TINY = ROOT / "tests/studies/tiny.yaml"
KERNELS = ROOT / ".snakemake/tagscan/kernels"
TAGSCAN = str(Path(sys.executable).with_name("tagscan"))
SUMMARIES = {"summarise_study", "draw_figures", "export_hepdata", "write_report"}


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.results = folder / "results/tiny"
        (folder / ".snakemake/tagscan").mkdir(parents=True)
        KERNELS.mkdir(parents=True, exist_ok=True)
        (folder / ".snakemake/tagscan/kernels").symlink_to(KERNELS)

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
    """Runs a plan's tasks in this process, which spares Snakemake's and each job's start."""

    def __init__(self, study, folder):
        self.plan, self.folder = Plan("built", study), folder

    def _built(self, task, write):
        path = self.folder / task.key
        if not path.exists():
            write(path)
        return path

    def shard(self, task):
        write = generate_events if isinstance(task.order, EventsOrder) else generate_shard
        return self._built(task, partial(write, task.order))

    def candidates(self, task):
        from tagscan.reconstruct.job import reconstruct_shards

        def write(part, path):
            reconstruct_shards(part.order, list(map(self.shard, part.needs["shards"])), [], path)

        return [self._built(part, partial(write, part)) for part in task.needs["candidates"]]

    def model(self, tagger):
        task = self.plan.train_tagger("nominal", tagger)
        return self._built(task, lambda path: train(task.order, self.candidates(task)).save(path))

    def scores(self, tagger):
        task = self.plan.score_tagger("nominal", tagger)
        inputs = self.candidates(task), [self.model(tagger)], []
        return self._built(task, lambda path: write_scores(task.order, path, *inputs))


def reconstructed(shard, pool=None, label="parton", detector=None, **reconstruction):
    from tagscan.reconstruct.pipeline import reconstruct

    pipeline = Pipeline(
        seed=1,
        source={"jets_per_shard": 2000},
        detector=detector or {},
        reconstruction=reconstruction,
        further_features=True,
        all_track_columns=True,
    )
    order = ReconstructOrder(pipeline=pipeline, label=label, flavours=("b", "c", "light"))
    return reconstruct(order, shard, pool)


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
    return Candidates(columns | {"label": label, "n_tracks": np.zeros(len(label), int)})


def padded(candidates, features, tokens, slots):
    """The inputs of an exported transformer, with NaN as padding."""
    inputs = {"features": candidates.matrix(features)}
    for name, columns in tokens.items():
        mask = inputs[f"{name}_mask"] = np.arange(slots) < candidates.counts(name)[:, None]
        inputs[name] = np.full((*mask.shape, len(columns)), np.nan, "f4")
        inputs[name][mask] = np.stack([candidates.lists[name][c] for c in columns], axis=1)
    return inputs
