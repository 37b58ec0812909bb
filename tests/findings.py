"""Findings without a run: from normal scores whose truth is known, or with invented numbers."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import norm

from tagscan.evaluate.bootstrap import resampling_weights
from tagscan.evaluate.estimates import Estimate
from tagscan.evaluate.point import TestSample as Sample
from tagscan.evaluate.point import measure_columns
from tagscan.evaluate.records import Measure, PointEvaluation, Series
from tagscan.flow.plan import Plan
from tagscan.report.findings import Findings
from tagscan.study.points import listed_points, modes
from tagscan.train.model import SHARES


def series_of(study, point):
    for tagger in study.taggers:
        for trained_on, wanted in zip(
            (point.name, "nominal"), modes(study, point, tagger), strict=True
        ):
            if wanted:
                yield from (
                    Series(point.name, tagger, t, trained_on) for t in study.trainings_of(tagger)
                )


def true_rejection(separation, efficiency):
    """Of a unit normal background, by a signal that lies so far above it."""
    return 1 / norm.sf(separation - norm.ppf(efficiency))


@dataclass
class Column:
    training: str
    frozen: bool
    scores: np.ndarray
    separation: float
    replica: int = 0

    def read(self, span):
        return self.scores[span]

    def profile(self):
        return (self.separation + norm.isf(SHARES.clip(1e-6, 1 - 1e-6))).astype("f4")


def normal_findings(study, separation, seed=0):
    """Evaluate scores that are unit normal, with the signal `separation(series, pt)` higher.

    All series share most of their noise, as taggers on the same jets do.
    """
    rng, plan, points = np.random.default_rng(seed), Plan("toy", study), {}
    counts = study.sample("test").jets
    label = np.repeat(list(counts), list(counts.values()))
    jets = {"label": label, "group": np.arange(len(label)), "weight": np.ones(len(label), "f4")}
    jets |= {"pt": rng.uniform(20, 200, len(label)), "eta": rng.uniform(-2.5, 2.5, len(label))}
    jets |= {"cause": rng.integers(0, 6, len(label))}
    shared = rng.standard_normal(len(label))
    draws = resampling_weights(study.seed, study.evaluation.resamples)
    for point in listed_points(study):
        params, found = plan.evaluate_point(point.name).params, PointEvaluation()
        sample = Sample(params, lambda: [jets])
        for tagger in params.taggers:
            columns = []
            for series in (s for s in series_of(study, point) if s.tagger == tagger):
                shift = separation(series, jets["pt"])
                noise = 0.96 * shared + 0.28 * rng.standard_normal(len(label))
                scores = (noise + shift * (label == params.signal)).astype("f4")
                columns.append(Column(series.training, series.frozen, scores, np.mean(shift)))
            measure_columns(params, sample, tagger, columns, found, draws)
        found.facts.update(jets=dict(sample.counts), production_events=sample.events)
        points[point.name] = found
    return Findings("toy", study, points)


def invented_findings(study):
    """Every metric that the study has, with numbers as wide to print as real ones get."""
    rng, points = np.random.default_rng(0), {}
    thresholds = study.traits.metric != "effective_efficiency"
    metrics = [*study.metrics, *(f"fixed_cut_{n}" for n in ("efficiency", *study.metrics))]
    for point in listed_points(study):
        found = points[point.name] = PointEvaluation()
        for series in series_of(study, point):
            shape = (len(study.evaluation.working_points), len(study.evaluation.pt_bins), 21)
            for name in ("signal", *study.classes.backgrounds):
                rates = rng.uniform(0.1, 0.5) * rng.uniform(0.97, 1.03, shape)
                found.details[f"{series.path}/{name}/resampled"] = rates
            replicas = study.replicas_of(series.tagger) * bool(study.replicas or not point.values)
            for metric in metrics if thresholds else study.metrics:
                for at in study.evaluation.working_points if thresholds else [None]:
                    value = rng.uniform(0.3, 0.9) * (2e4 if "rejection" in metric else 1)
                    deviations = 0.1 * rng.standard_normal(20)
                    again = value * rng.uniform(0.9, 1.1, replicas)
                    estimate = Estimate(
                        value, 0.9 * value, 1.2 * value, deviations, again, deviations
                    )
                    found.metrics[Measure(series, metric, at)] = estimate
    return Findings("invented", study, points)
