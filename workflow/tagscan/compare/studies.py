"""Finished studies as their folders hold them, and the ratios between their numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from tagscan.channels import CHANNELS
from tagscan.errors import UserError
from tagscan.evaluate.estimates import Estimate, Ratio, independent_scatter, log_replicas, ratio
from tagscan.evaluate.records import Measure, PointEvaluation, Series
from tagscan.evaluate.settings import NOMINAL
from tagscan.fields import KeyFault
from tagscan.ntuples.layout import NONE
from tagscan.results import Results
from tagscan.taggers import TAGGERS

MAX_STUDIES = 10
_SIGMAS = 5  # of a correlation between resamples, beyond which it is no chance

_DEFINING = ("label", "mixture", "charm_fraction")


@dataclass(frozen=True, eq=False)
class Finished:
    """One study's nominal point. Its settings stay as stored, whichever version stored them."""

    name: str
    settings: dict[str, Any]
    evaluation: PointEvaluation
    simulated: tuple[str, ...] = ()  # its beams, and its process with the selection

    @classmethod
    def load(cls, name: str, folder: Path) -> "Finished":
        """The study, or the output of `tagscan evaluate`, in a folder."""
        results, stored = Results(folder), folder / "points" / NOMINAL / "evaluation.npz"
        if not (stored.is_file() and (folder / "provenance.json").is_file()):
            raise UserError(f"{folder}: is not finished. Run its study up to the report.")
        provenance = results.provenance()
        simulated = tuple(provenance.get("simulated", ()))
        evaluation, taggers = PointEvaluation.load(stored), provenance["settings"]["taggers"]
        # Replicas that share a first fit do not show how far another study's training may differ.
        shared = {n for n, own in taggers.items() if (own.get("warm_start") or {}).get("shared")}
        for stored_with in (evaluation.metrics, evaluation.curves):
            for measure in (m for m in stored_with if m.series.tagger in shared):
                stored_with[measure] = replace(stored_with[measure], replicas=np.empty(0))
        return cls(name, provenance["settings"], evaluation, simulated)

    @cached_property
    def signal(self) -> str | None:
        """The name of its signal, unless its channel can no longer be read."""
        try:
            channel = CHANNELS[self.settings.get("channel", "jets")]
            own = channel.model_fields.keys() - {"reconstruction"} & self.settings.keys()
            return channel.model_validate({key: self.settings[key] for key in own}).classes.signal
        except (KeyFault, ValidationError):
            return None

    @property
    def series(self) -> list[Series]:
        """All its taggers and trainings."""
        return list(dict.fromkeys(measure.series for measure in self.evaluation.metrics))

    @property
    def leading(self) -> list[Series]:
        """Each tagger's first training, the reference's first. Variables count only alone."""
        taggers, firsts = self.settings["taggers"], {s.tagger: s for s in reversed(self.series)}
        names = [name for name in taggers if taggers[name]["kind"] != "variable"] or list(taggers)
        reference = self.settings.get("verdicts", {}).get("reference") or "bdt"
        return [firsts[name] for name in sorted(names, key=lambda name: name != reference)]

    @property
    def metrics(self) -> list[str]:
        """The names of its metrics, the main one first. A fixed cut means another in each study."""
        names = dict.fromkeys(measure.metric for measure in self.evaluation.metrics)
        return [name for name in names if not name.startswith("fixed_cut")]

    def label(self, series: Series) -> str:
        """A series in words, with the study's name."""
        trainings = [own for own in self.series if own.tagger == series.tagger]
        tagger = self.settings["taggers"][series.tagger].get("label") or series.tagger
        return tagger + f" {series.training}" * (len(trainings) > 1) + f" ({self.name})"

    def learns(self, series: Series) -> bool:
        """Whether a tagger was trained. One that can no longer be read counts as such."""
        try:
            return bool(TAGGERS.validate(self.settings["taggers"][series.tagger]).learns)
        except (KeyFault, ValidationError):
            return True

    @property
    def choice_of_jets(self) -> dict[str, str]:
        """What defines its metrics, in words; for a table, its selection, classes and weight."""
        found = {key: str(self.settings[key]) for key in _DEFINING if key in self.settings}
        for name, pair in self.settings.get("evaluation", {}).get("pairs", {}).items():
            found[f"pair {name}"] = f"{pair['signal']} against {' + '.join(pair['background'])}"
        if (source := self.settings.get("source", {})).get("kind") != "table":
            return found
        classes = (f"{name}={','.join(own)}" for name, own in sorted(source["classes"].items()))
        return found | {
            "selection": source.get("select") or NONE,
            "classes": " ".join(classes),
            "weight": source.get("weight") or NONE,
        }

    def estimate(self, measure: Measure) -> Estimate | None:
        """At a working point or on a curve, if it was measured."""
        return self.evaluation.metrics.get(measure) or self.evaluation.curves.get(measure)

    def curve(self, series: Series, metric: str) -> list[float]:
        """The values of `at` along a curve, in rising order."""
        stored = (*self.evaluation.curves, *self.evaluation.metrics)
        return sorted({m.at for m in stored if m[:2] == (series, metric) and m.at})

    @property
    def resampling(self) -> tuple[int, int]:
        """The seed and the number of its resamples, which decide their weights."""
        return self.settings["seed"], len(next(iter(self.evaluation.metrics.values())).deviations)


def load_all(folders: Sequence[Path]) -> list[Finished]:
    """The studies, each under as much of its path as tells it from the others."""
    paths = [folder.resolve() for folder in folders]
    if not 2 <= len(set(paths)) == len(paths) <= MAX_STUDIES:
        raise UserError(f"give 2 to {MAX_STUDIES} different folders of results")

    def name(path: Path) -> str:
        ends = (path.parts[-n:] for n in range(1, len(path.parts) + 1))
        own = next(end for end in ends if sum(p.parts[-len(end) :] == end for p in paths) == 1)
        return "/".join(own)

    studies = [
        Finished.load(name(path), folder) for path, folder in zip(paths, folders, strict=True)
    ]
    for first, other in ((studies[0], other) for other in studies[1:]):
        if not {*first.metrics} & {*other.metrics} - {"auc"}:
            measured = (f"{s.name} measures {', '.join(s.metrics)}" for s in (first, other))
            raise UserError(f"the studies have no metric in common: {'; '.join(measured)}")
        if first.signal and other.signal and first.signal.lower() != other.signal.lower():
            raise UserError(
                f"{first.name} tags {first.signal} and {other.name} {other.signal}, so their "
                "metrics mean different things"
            )
    return studies


def share_events(one: Finished, other: Finished) -> bool:
    """Whether their resamples move together, which only the same events can make them do.

    This needs no record of the events, so it holds for any mix of tables and generated samples.
    """
    if one.resampling != other.resampling:
        return False
    ours, theirs = (
        [
            e.deviations
            for m, e in s.evaluation.metrics.items()
            if m.at is None and e.deviations.any()
        ]
        for s in (one, other)
    )
    if not (ours and theirs):
        return False
    strongest = np.corrcoef(ours, theirs)[: len(ours), len(ours) :].max()
    return bool(np.arctanh(min(strongest, 0.999)) * np.sqrt(len(ours[0]) - 3) > _SIGMAS)


def ratio_of(above: Estimate | None, below: Estimate | None, paired: bool) -> Ratio | None:
    """With the noise of training, where both have replicas."""
    if not (above and below):
        return None
    if paired:
        same = above.value == below.value and np.array_equal(above.deviations, below.deviations)
        return ratio(replace(above, replicas=np.empty(0)) if same else above, below)
    scatter = independent_scatter([(log_replicas(own), 1.0) for own in (above, below)])
    # Two resamples of opposite sign, whose variance is the sum of both estimates'.
    spread = np.sqrt(sum(own.deviations.var(ddof=1) for own in (above, below)) / 2)
    above = replace(above, deviations=np.array([spread, -spread]))
    return ratio(above, replace(below, deviations=np.zeros(2)), scatter)
