"""Evaluate every tagger and training at one point."""

import logging
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from tagscan.arrays import Array, Table, concatenate
from tagscan.data.candidates import file_shares, read_header, read_sample
from tagscan.data.lists import columns as columns_of
from tagscan.data.samples import Sample
from tagscan.data.scores import Scores, borrowed, open_columns
from tagscan.data.storage import nest
from tagscan.evaluate.bootstrap import resampling_weights
from tagscan.evaluate.details import Calibration, FixedCuts, Kinematics, Mistags
from tagscan.evaluate.estimates import Estimate
from tagscan.evaluate.flat import FlatEfficiency
from tagscan.evaluate.histograms import SIGNAL, Chunk, Histogram, roc_edges
from tagscan.evaluate.mixture import Weighted, mixture_at
from tagscan.evaluate.pairs import measure_pairs
from tagscan.evaluate.performance import Mixture, at_efficiencies, at_thresholds, tagging_power
from tagscan.evaluate.records import Measure, PointEvaluation, Series
from tagscan.evaluate.settings import CHUNK, CURVES, NOMINAL, EvaluateParams
from tagscan.evaluate.spectrum import Parts, matched
from tagscan.modelling.candidates import reweighting
from tagscan.train.model import threshold_at

log = logging.getLogger(__name__)

COLUMNS = ("label", "group", "weight", "pt", "eta", "cause")
_REPLICA_RESAMPLES = 2  # Away from nominal only their values count, but an estimate needs a spread.
_COLUMNS_A_PASS = 8  # over a sample that has to be read again for each pass


def evaluate_point(
    params: EvaluateParams,
    candidates: Sequence[Path],
    scores: Sequence[Path],
    nominal: Sequence[Path] = (),
    history: Sequence[Path] = (),
    nominal_history: Sequence[Path] = (),
) -> PointEvaluation:
    """Measure each column of the scores. `nominal` holds the candidates of `params.reference`."""
    here, before = Weighted(candidates, reweighting(params.modelling, history)), None
    parts = _parts(here, params.test)
    if reference := params.reference:
        before = Weighted(nominal, reweighting(reference.modelling, nominal_history))
        if reference.match_spectrum:
            parts = matched(parts, _parts(before, reference.test), params.test.names)
    sample, found = TestSample(params, parts), PointEvaluation()
    draws = resampling_weights(params.seed, params.evaluation.resamples)
    mixture = mixture_at(params, here, before, draws) if params.mixture else None
    for tagger, path in zip(params.taggers, scores, strict=True):
        with open_columns(path) as columns:
            if tagger in params.borrowed:
                columns = borrowed(columns, params.borrowed[tagger])
            measure_columns(params, sample, tagger, columns, found, draws, mixture)
            for column in columns if params.evaluation.pairs else ():
                series, own = _series(params, tagger, column), _draws_of(params, column, draws)
                measure_pairs(params, sample.chunks, series, column, own, found)
    files = [
        {"name": facts.name, "events": facts.events, **asdict(share)}
        for facts, share in file_shares(map(read_header, candidates)).values()
    ]
    facts = {"jets": dict(sample.counts), "production_events": sample.events, "files": files}
    if params.point == NOMINAL and here.weigh:
        stored = TestSample(params, _parts(Weighted(candidates, None), params.test))
        deque(stored.chunks(), maxlen=0)
        facts["effective_stored"] = stored.effective_counts()
    return replace(found, facts=facts | {"effective": sample.effective_counts()})


def _parts(candidates: Weighted, sample: Sample) -> Parts:
    def read() -> Iterator[Table]:
        for part in read_sample(candidates.paths, sample, COLUMNS, candidates.weigh):
            yield columns_of(part, COLUMNS)

    return read


class TestSample:
    """The test sample in chunks. Each call of `parts` gives its flat COLUMNS anew, in order."""

    def __init__(self, params: EvaluateParams, parts: Parts) -> None:
        self._params, self._parts = params, parts
        self.fits_in_memory = sum(params.test.jets.values()) <= CHUNK
        self.signal_step = -(-params.test.jets[params.signal] // (CHUNK // 2))
        self._held = list(self._read()) if self.fits_in_memory else None

    def chunks(self) -> Iterable[Chunk]:
        """Its chunks in turn. After a whole pass, it knows its `counts` and `events`."""
        return self._held or self._read()

    def effective_counts(self) -> dict[str, float]:
        """By class, the number of unweighted candidates that would be as precise."""
        return {name: float(sums[0] ** 2 / (sums[1] or 1)) for name, sums in self._sums.items()}

    def _read(self) -> Iterator[Chunk]:
        labels = {SIGNAL: self._params.signal, **self._params.backgrounds}
        self.counts: Counter[str] = Counter()
        self.events, self._sums = 0, {name: np.zeros(2) for name in labels}
        for columns in self._joined():
            chunk = Chunk.of(columns, labels, self.counts.total())
            self.counts.update({name: len(m["row"]) for name, m in chunk.classes.items()})
            for name, members in chunk.classes.items():
                self._sums[name] += [np.sum(members["weight"] ** n, dtype="f8") for n in (1, 2)]
            yield chunk

    def _joined(self) -> Iterator[Table]:
        parts: list[Table] = []
        for part in self._parts():
            if parts and sum(len(p["label"]) for p in (*parts, part)) > CHUNK:
                yield concatenate(parts)
                parts = []
            parts.append(part)
            self.events += len(np.unique(part["group"]))
        yield concatenate(parts)


def measure_columns(
    params: EvaluateParams,
    sample: TestSample,
    tagger: str,
    columns: Sequence[Scores],
    found: PointEvaluation,
    draws: Array,
    mixture: Mixture | None = None,
) -> None:
    """Add the metrics of one tagger's columns to `found`. A training comes before its replicas."""
    step = 1 if sample.fits_in_memory else _COLUMNS_A_PASS
    for start in range(0, len(columns), step):
        runs = [
            _Run(params, tagger, c, _draws_of(params, c, draws), first=c is columns[0])
            for c in columns[start : start + step]
        ]
        _fill(runs, sample)
        for run in runs:
            log.info("%s, replica %d", run.series.path, run.column.replica)
            run.record(found, mixture)


def _series(params: EvaluateParams, tagger: str, column: Scores) -> Series:
    return Series(params.point, tagger, column.training, NOMINAL if column.frozen else params.point)


def _draws_of(params: EvaluateParams, column: Scores, draws: Array) -> Array:
    """Replicas have all resamples at nominal, where methods are compared by their mean."""
    if not column.replica or params.point == NOMINAL:
        return draws
    return np.ascontiguousarray(draws[:, : 1 + _REPLICA_RESAMPLES])


class _Run:
    """One column of scores, on its way to metrics."""

    def __init__(
        self, params: EvaluateParams, tagger: str, column: Scores, draws: Array, first: bool
    ) -> None:
        self.params, self.column, self.histogram = params, column, Histogram(draws, None)
        self.series = _series(params, tagger, column)
        settings, nominal = params.evaluation, params.point == NOMINAL
        self.cuts: dict[float, float] = {}
        self.efficiencies: list[float] = []
        if params.metric in CURVES:
            profile, curve = (
                column.profile(),
                CURVES[params.metric][:: 1 if nominal else 5].tolist(),
            )
            self.cuts = {at: threshold_at(profile, at) for at in sorted(settings.working_points)}
            self.efficiencies = sorted({*settings.working_points, *curve})
        self.details = [] if column.replica else self._details(first)

    def _details(
        self, first: bool
    ) -> list[Calibration | FixedCuts | FlatEfficiency | Kinematics | Mistags]:
        if not self.cuts:
            return [Calibration(self.histogram)]
        params, settings = self.params, self.params.evaluation
        mistags = Mistags(
            next(iter(params.backgrounds)), self.cuts[settings.headline], params.causes
        )
        if params.point != NOMINAL:
            fixed = FixedCuts(list(self.cuts.values()), settings, self.histogram.draws)
            return [mistags, fixed] if params.binned and self.column.frozen else [mistags]
        kinematics = Kinematics(list(self.cuts.values()), settings, self.histogram.draws)
        flat = FlatEfficiency(self.histogram, list(self.cuts), settings.pt_bins)
        return [mistags, kinematics, flat] if first else [mistags, kinematics]

    def record(self, found: PointEvaluation, mixture: Mixture | None) -> None:
        """A training comes before its replicas."""
        for measure, estimate in self._estimates(mixture).items():
            listed = measure.at is None or measure.at in self.cuts
            kept = found.metrics if listed else found.curves
            if self.column.replica:
                estimate = kept[measure].with_replica(estimate)
            kept[measure] = estimate
        for part in self.details:
            details = part.found() | {"thresholds": np.array(list(self.cuts.values()))}
            found.details.update(nest(self.series.path, details))

    def _estimates(self, mixture: Mixture | None) -> dict[Measure, Estimate]:
        if mixture:  # A replica has only the first few resamples.
            count = self.histogram.draws.shape[1]
            mixture = Mixture({name: ratio[:count] for name, ratio in mixture.backgrounds.items()})
        if not self.cuts:
            measured = list(tagging_power(self.histogram))
        else:
            measured = list(at_efficiencies(self.histogram, self.efficiencies, mixture))
            if self.series.trained_on == NOMINAL:
                measured += at_thresholds(self.histogram, self.cuts, mixture)
        return {Measure(self.series, metric, at): estimate for metric, at, estimate in measured}


def _fill(runs: Sequence[_Run], sample: TestSample) -> None:
    """A first pass finds the bins, from all the signal or, if that is large, from every n-th."""
    pieces: dict[_Run, list[tuple[Array, Array]]] = {run: [] for run in runs if run.cuts}
    held: dict[_Run, Array] = {}  # A sample of one chunk need not be read again.
    for chunk in sample.chunks() if pieces else ():
        rows, weights = (
            chunk.classes[SIGNAL][n][:: sample.signal_step].copy() for n in ("row", "weight")
        )
        for run, own in pieces.items():
            scores = run.column.read(chunk.span)
            own.append((scores[rows], weights))
            if sample.fits_in_memory:
                held[run] = scores
    for run, own in pieces.items():
        run.histogram.edges = roc_edges(own, run.efficiencies, run.cuts.values())
    for chunk in sample.chunks():
        for run in runs:
            scores = held.pop(run) if run in held else run.column.read(chunk.span)
            for part in (run.histogram, *run.details):
                part.add(chunk, scores)
