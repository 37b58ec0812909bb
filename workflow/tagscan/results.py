"""The Python API: open what a study stored, with the settings that it was stored with."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tagscan.data.candidates import join, read_sample
from tagscan.data.lists import records
from tagscan.data.samples import ROLES, Sample
from tagscan.data.scores import SCORES
from tagscan.data.storage import Header, read_trees
from tagscan.errors import UserError, suggest
from tagscan.evaluate.records import PointEvaluation
from tagscan.evaluate.settings import NOMINAL
from tagscan.flow.records import record_path
from tagscan.train.model import Model
from tagscan.train.templates import with_jet_weights

log = logging.getLogger(__name__)

_NAMES = ("point", "tagger", "training", "trained_on")


class Results:
    """A folder such as results/paper, or results/paper/previous."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        if not (self.folder / "points").is_dir():
            raise UserError(
                f"{folder}: holds no results of a study; give a folder like results/paper"
            )

    def metrics(self, point: str | None = None) -> pd.DataFrame:
        """The metrics of all listed points, or of one point, listed or not."""
        return self._table(f"points/{point}/metrics.csv" if point else "metrics.csv")

    def comparisons(self) -> pd.DataFrame:
        """The paired ratios between points, taggers and trainings."""
        return self._table("comparisons.csv")

    def systematics(self) -> pd.DataFrame:
        """Each source's shifts down and up, and their total."""
        return self._table("systematics.csv")

    def curves(self, point: str = NOMINAL) -> pd.DataFrame:
        """A point's rejection or purity against the signal efficiency `at`, with its 68% band.

        The columns are those of `metrics`. At a lower limit `high` is NaN.
        """
        stored = PointEvaluation.load(self._file(f"points/{point}/evaluation.npz"))
        drawn = {measure[:2] for measure in stored.curves}
        rows = [
            (*measure.series, measure.metric, measure.at, found.value, found.low, found.high)
            for measure, found in (stored.curves | stored.metrics).items()
            if measure[:2] in drawn
        ]
        table = pd.DataFrame(rows, columns=[*_NAMES, "metric", "at", "value", "low", "high"])
        return table.sort_values([*_NAMES, "metric", "at"], ignore_index=True)

    def figure(self, name: str) -> pd.DataFrame:
        """All the numbers that a figure such as `rejection` shows, its ratios among them."""
        words = dict.fromkeys(("quantity", "series", "variable"), str)
        path = self._file(f"figures/{name}.csv")
        return pd.read_csv(path, dtype=words, keep_default_na=False, na_values=[""])

    def provenance(self) -> dict[str, Any]:
        """The provenance, with the resolved study under `settings`."""
        return dict(json.loads(self._file("provenance.json").read_bytes()))

    def taggers(self, point: str = NOMINAL) -> list[str]:
        """The names of the taggers that were evaluated at a point."""
        return list(self.metrics(point)["tagger"].unique())

    def model(self, tagger: str, point: str = NOMINAL) -> Model:
        """A tagger as it was trained at a point."""
        metrics = self.folder / "points" / point / "metrics.csv"
        if point != NOMINAL and record_path(metrics).exists() and not metrics.exists():
            log.warning("%s is from earlier settings of the study. Build it again.", metrics.parent)
        return Model.load(self._file(f"points/{point}/models/{tagger}.npz"))

    def scores(self, tagger: str, point: str = NOMINAL) -> pd.DataFrame:
        """One row a test jet, in the order of `candidates("test", point)`."""
        with read_trees(self._scores_file(tagger, point), SCORES) as file:
            return pd.DataFrame(file.read("scores"))

    def candidates(self, role: str = "test", point: str = NOMINAL) -> Any:
        """An awkward array with a record for each candidate, and in it lists such as `tracks`."""
        if role not in ROLES:
            raise UserError(f"no sample '{role}'. {suggest(role, ROLES)}")
        trained_here = self.metrics(point).query("trained_on == point")["tagger"].unique()
        stored = self.folder / "points" / point / "models"
        models = [self.model(t, point) for t in trained_here if (stored / f"{t}.npz").exists()]
        # Taggers that need other columns have the same candidates in other files.
        if role == "test":
            headers = [self._scores_header(tagger, point) for tagger in self.taggers(point)]
            stores = {tuple(header["candidates"]): Sample(**header["test"]) for header in headers}
        else:
            starts = (stored / f"{m.params.name}.start.npz" for m in models if m.params.continues)
            taught = [*models, *(Model.load(path) for path in starts if path.exists())]
            taught = [model for model in taught if role in model.params.samples]
            stores = {tuple(model.candidates): model.params.samples[role] for model in taught}
        if not stores:
            raise UserError(f"{self.folder}: no tagger used sample {role} at '{point}'")
        fields: dict[str, Any] = {}
        for files, sample in stores.items():
            jets = join(read_sample([self._file(f"points/{name}") for name in files], sample))
            fields |= {name: jets[name] for name in jets.fields}
        models = models or [self.model(tagger) for tagger in self.taggers(point)]
        templates = {name: t for model in models for name, t in model.templates.items()}
        return with_jet_weights(records(fields), templates)

    def apply(self, tagger: str, jets: Any, point: str = NOMINAL) -> pd.DataFrame:
        """Score an array from `candidates`: one column a training."""
        return pd.DataFrame(self.model(tagger, point).scores(jets))

    def score_files(
        self,
        files: Sequence[str | Path],
        pythia: Sequence[str] = (),
        cross_sections: Mapping[str, float] | None = None,
        weight: str | None = None,
    ) -> pd.DataFrame:
        """Apply the nominal detector and taggers to event files, as `tagscan score` does."""
        from tagscan.flow.scoring import pipeline_for, scored_files

        models, paths = self.nominal_models(), list(map(Path, files))
        pythia = [pythia] if isinstance(pythia, str) else pythia
        given = {"pythia": pythia, "cross_sections": cross_sections, "weight": weight}
        pipeline = pipeline_for(models, paths, self.folder, **given)
        parts = scored_files(models, pipeline, self.folder)
        return pd.concat(map(pd.DataFrame, parts), ignore_index=True)

    def nominal_models(self) -> list[Model]:
        """All taggers as they were trained at nominal."""
        return list(map(self.model, self.taggers()))

    def _scores_header(self, tagger: str, point: str) -> Header:
        with read_trees(self._scores_file(tagger, point), SCORES) as file:
            return file.header

    def _scores_file(self, tagger: str, point: str) -> Path:
        folder = self.folder / "points" / point
        if (
            point != NOMINAL
            and (folder / "metrics.csv").exists()
            and not (folder / "scores").exists()
        ):
            raise UserError(
                f"{folder}: has no scores of its own. A point that only reweights takes nominal's; "
                f"exports/{point}/test.root has its jets with their weights."
            )
        return self._file(f"points/{point}/scores/{tagger}.root")

    def _file(self, name: str) -> Path:
        path = self.folder / name
        if not path.is_file():
            others = (other.name for other in path.parent.glob("[!.]*"))
            raise UserError(f"{path}: not built, or removed. {suggest(path.name, others)}")
        return path

    def _table(self, name: str) -> pd.DataFrame:
        names = dict.fromkeys([*_NAMES, *(f"ref_{name}" for name in _NAMES)], str)
        return pd.read_csv(self._file(name), dtype=names, keep_default_na=False, na_values=[""])
