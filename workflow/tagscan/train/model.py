"""A trained tagger in all its trainings, and its stored form."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tagscan import dilution
from tagscan.arrays import Array, Awkward, Table
from tagscan.data.storage import Format, Header, nest, read_arrays, unnest, write_arrays
from tagscan.train.settings import TrainParams
from tagscan.train.templates import with_jet_weights

log = logging.getLogger(__name__)

MODEL = Format("model", 3)
_METRICS_IN_VERSION_2 = {"jets": "rejection", "b_mesons": "effective_efficiency"}

SHARES = np.unique(np.concatenate([np.geomspace(1e-4, 1e-2, 41)[:-1], np.arange(10, 1001) / 1000]))
"""A profile gives the score at or above which each of these shares of a sample lies."""


def discriminant(output: Array, shares: Sequence[float]) -> Array:
    """D_b = ln(p_b / (f_c p_c + (1 - f_c) p_light)) from class logits; other scores pass as is."""
    if output.ndim == 2:
        with np.errstate(divide="ignore"):
            background = np.logaddexp.reduce(output[:, 1:] + np.log(shares), axis=1)
        output = output[:, 0] - background
    return output.astype("f4")


def gate(stage1: Array, stage2: Array, cut: float) -> Array:
    """Negative under the cut, in stage 1's order; positive from it on, in stage 2's."""
    return np.where(stage1 >= np.float32(cut), np.exp(np.arcsinh(stage2)), stage1 - np.float32(cut))


@dataclass(frozen=True)
class Model:
    params: TrainParams
    pipeline: Header  # the settings of the candidates that it was trained on
    candidates: list[str]  # their files, under the study's points/
    templates: Table
    fits: dict[str, Table]  # the states of `single`, `cascade` (stage 2) and `pooled`
    cut: float | None = None  # on stage 1
    cut_trials: list[Header] = field(default_factory=list)
    profiles: Table = field(default_factory=dict)  # by TRAINING/SAMPLE
    calibrations: Table = field(default_factory=dict)  # by training, where the score is a qr
    ranking: dict[str, float] = field(default_factory=dict)  # of the features, if it selects
    groups: Array = field(default_factory=lambda: np.empty(0, "i8"))  # that it has seen, sorted
    revision: int = 1  # of the channel that made its candidates

    @property
    def order(self) -> TrainParams:
        """Its `params`, under their name in stored models."""
        return self.params

    @property
    def fields(self) -> set[str]:
        """The fields of candidates that scoring needs."""
        tagger = self.params.tagger
        return {*tagger.features, *tagger.lists, *["tracks"] * bool(self.templates)}

    @property
    def output_name(self) -> str | None:
        """Belle II's own name for the score of this model."""
        return "qrTFLAT" if self.calibrations and self.params.tagger.kind == "transformer" else None

    def shares_numbering(self, pipeline: Header) -> bool:
        """Whether its `groups` mean the same events in this pipeline. Other files number theirs
        alike."""
        return bool(self.pipeline["source"].get("files") == pipeline["source"].get("files"))

    def output(self, fit: str, candidates: Awkward) -> Array:
        """One fit's raw output, for candidates that have their jet weights."""
        return self.params.tagger.score(self.fits[fit], self.params.tagger.inputs(candidates))

    def scores(self, candidates: Awkward, by_class: bool = False) -> Table:
        """The candidates' scores, with a column for each training. With `by_class`, a training
        that tells several classes apart also gives their log-probabilities, as TRAINING.CLASS."""
        trainings = self.params.trainings
        candidates = with_jet_weights(candidates, self.templates)
        needed = set(trainings) | ({"single", "cascade"} if "gated" in trainings else set())
        shares = list(self.params.shares.values())
        tagger, inputs = self.params.tagger, self.params.tagger.inputs(candidates)
        outputs = {fit: tagger.score(self.fits[fit], inputs) for fit in needed & {*self.fits}}
        scores = {fit: discriminant(output, shares) for fit, output in outputs.items()}
        if self.cut is not None and "gated" in trainings:
            scores["gated"] = gate(scores["single"], scores["cascade"], self.cut)
        found: Table = {
            training: self.calibrated(training, scores[training]) for training in trainings
        }
        names = [*map(self.params.samples["A"].name, (self.params.signal, *self.params.shares))]
        for fit in (t for t in trainings if by_class and t in outputs and outputs[t].ndim == 2):
            logs = outputs[fit] - np.logaddexp.reduce(outputs[fit], axis=1, keepdims=True)
            found |= {f"{fit}.{n}": own.astype("f4") for n, own in zip(names, logs.T, strict=True)}
        return found

    def calibrated(self, training: str, scores: Array) -> Array:
        """Raw scores as qr, if this training is calibrated."""
        calibration = self.calibrations.get(training)
        return scores if calibration is None else dilution.calibrated(scores, calibration)

    def save(self, path: Path) -> None:
        """Write it as a NumPy archive."""
        header = {
            "order": self.params.model_dump(mode="json"),
            "pipeline": self.pipeline,
            "candidates": self.candidates,
            "fits": list(self.fits),
            "cut": self.cut,
            "cut_trials": self.cut_trials,
            "ranking": self.ranking,
            "revision": self.revision,
        }
        arrays = nest("templates", self.templates) | nest("profiles", self.profiles)
        arrays |= nest("calibrations", self.calibrations)
        arrays["group_steps"] = np.diff(self.groups, prepend=0)  # Steps compress to nearly nothing.
        for name, state in self.fits.items():
            arrays |= nest(f"fits/{name}", state)
        write_arrays(path, MODEL, header, arrays)

    @classmethod
    def load(cls, path: Path) -> "Model":
        """Read a model of any version."""
        header, arrays = read_arrays(path, MODEL)
        if channel := header["order"].pop("channel", None):
            header["order"]["metric"] = _METRICS_IN_VERSION_2.get(channel, "purity")
        if header["version"] == 1:
            header["ranking"] = {}
            for trial in header["cut_trials"]:
                trial["merit"] = trial.pop("rejection")
        if header["order"]["tagger"]["kind"] == "transformer":
            header["order"]["tagger"].setdefault("optimiser", "adamw")  # the only one before Muon
        params = TrainParams.model_validate(header["order"])
        if header["version"] < 3:
            arrays["group_steps"] = np.empty(0, "i8")
            if params.samples["A"].from_files:
                log.warning(
                    "%s was trained on its own validation jets, so its thresholds are wrong. "
                    "Run its study again.",
                    path,
                )
        return cls(
            params,
            header["pipeline"],
            header["candidates"],
            unnest("templates", arrays),
            {name: unnest(f"fits/{name}", arrays) for name in header["fits"]},
            header["cut"],
            header["cut_trials"],
            unnest("profiles", arrays),
            unnest("calibrations", arrays),
            header["ranking"],
            np.cumsum(arrays["group_steps"]),
            header.get("revision", 1),
        )


def threshold_at(profile: Array, efficiency: float) -> float:
    """The threshold as a score can hold it, so that a cut in any precision passes the same jets."""
    return float(profile.dtype.type(np.interp(efficiency, SHARES, profile)))
