"""Any signal against any backgrounds, and the confusion matrix, from each class's probability."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from tagscan import roc
from tagscan.arrays import Array, Table, concatenate
from tagscan.data.scores import Column
from tagscan.data.storage import nest
from tagscan.evaluate.details import Mistags
from tagscan.evaluate.estimates import Estimate, rejection, share
from tagscan.evaluate.histograms import SIGNAL, Chunk, Histogram, roc_edges
from tagscan.evaluate.records import Measure, PointEvaluation, Series
from tagscan.evaluate.settings import CHUNK, NOMINAL, EvaluateParams, Pair

BACKGROUND = "background"
MISTAG_CURVE = [float(f"{rate:.2g}") for rate in np.geomspace(1e-4, 0.8, 32)]
"""The mistag rates of a pair's curve, which is kept at nominal."""


def pair_discriminant(logs: Table, pair: Pair) -> Array:
    """ln(p_signal / the sum of the backgrounds' p), which ranks as p_signal's share of both."""
    background = np.logaddexp.reduce([logs[name] for name in pair.background], axis=0)
    return np.asarray(logs[pair.signal] - background)


def measure_pairs(
    params: EvaluateParams,
    chunks: Callable[[], Iterable[Chunk]],
    series: Series,
    column: Column,
    draws: Array,
    found: PointEvaluation,
) -> None:
    """Add one column's metrics in the study's pairs to `found`, after those of its training."""
    names, labels = params.test.names, {SIGNAL: params.signal, **params.backgrounds}
    keys = {names[label]: key for key, label in labels.items()}  # of each class in a chunk
    runs = {
        name: _PairRun(params, pair, keys, draws) for name, pair in params.evaluation.pairs.items()
    }
    confusion = np.zeros((len(names), len(names)))

    def scored() -> Iterator[tuple[Chunk, Table, dict[str, Array]]]:
        for chunk in chunks():
            logs = column.read_classes(names.values(), chunk.span)
            alone = {} if logs else {names[params.signal]: column.read(chunk.span)}
            if alone and len(names) == 2:
                alone |= dict.fromkeys(keys.keys() - alone.keys(), -alone[names[params.signal]])
            pairs = {
                name: run.pair for name, run in runs.items() if logs or run.pair.signal in alone
            }
            yield (
                chunk,
                logs,
                {
                    n: pair_discriminant(logs, p) if logs else alone[p.signal]
                    for n, p in pairs.items()
                },
            )

    for chunk, logs, scores in scored():
        for name, own in scores.items():
            runs[name].look(chunk, own)
        for row, name in enumerate(names.values() if logs and not column.replica else ()):
            members = chunk.classes[keys[name]]
            likeliest = np.argmax([own[members["row"]] for own in logs.values()], axis=0)
            confusion[row] += np.bincount(likeliest, members["weight"], len(names))
    runs = {name: run for name, run in runs.items() if run.start(with_causes=not column.replica)}
    for chunk, _, scores in scored():
        for name, run in runs.items():
            run.add(chunk, scores[name])
    for name, run in runs.items():
        for metric, at, estimate, listed in run.measured(name):
            kept, measure = found.metrics if listed else found.curves, Measure(series, metric, at)
            kept[measure] = kept[measure].with_replica(estimate) if column.replica else estimate
        if run.causes:
            rates = np.array([own.found()["causes"] for own in run.causes])
            found.details.update(nest(series.path, {f"pairs/{name}/causes": rates}))
    if confusion.any():
        shares = confusion / confusion.sum(axis=1, keepdims=True)
        found.details.update(nest(series.path, {"confusion": shares}))


class _PairRun:
    """One pair in one column: a first look finds its bins, and a second fills them."""

    def __init__(
        self, params: EvaluateParams, pair: Pair, keys: dict[str, str], draws: Array
    ) -> None:
        self.pair, self.causes = pair, list[Mistags]()
        self._params, self._keys, self._histogram = params, keys, Histogram(draws, None)
        self._seen: dict[str, list[tuple[Array, Array]]] = {SIGNAL: [], BACKGROUND: []}
        self._step = -(-sum(params.test.jets.values()) // CHUNK)

    def _own(self, chunk: Chunk) -> Chunk:
        others = [chunk.classes[self._keys[name]] for name in self.pair.background]
        signal = chunk.classes[self._keys[self.pair.signal]]
        return Chunk(chunk.span, {SIGNAL: signal, BACKGROUND: concatenate(others)})

    def look(self, chunk: Chunk, scores: Array) -> None:
        for name, members, own in self._own(chunk).split(scores):
            self._seen[name].append(
                (own[:: self._step].copy(), members["weight"][:: self._step].copy())
            )

    def start(self, with_causes: bool) -> bool:
        """Set the bins. False if the column has no score for this pair."""
        if not self._seen[SIGNAL]:
            return False
        scores, weights = map(np.concatenate, zip(*self._seen.pop(BACKGROUND), strict=True))
        listed = sorted(set(self.pair.mistag_rates), reverse=True)
        cuts = roc.thresholds(scores, weights, np.array([*listed, *MISTAG_CURVE]))
        self._histogram.edges = roc_edges(self._seen.pop(SIGNAL), self.pair.working_points, cuts)
        if with_causes and self._params.causes:
            self.causes = [
                Mistags(BACKGROUND, cut, self._params.causes) for cut in cuts[: len(listed)]
            ]
        return True

    def add(self, chunk: Chunk, scores: Array) -> None:
        own = self._own(chunk)
        self._histogram.add(own, scores)
        for causes in self.causes:
            causes.add(own, scores)

    def measured(self, name: str) -> Iterator[tuple[str, float, Estimate, bool]]:
        """Each metric, where it is taken, its estimate, and whether the study lists it."""
        histogram = self._histogram
        signal, background = histogram.shares(SIGNAL), histogram.shares(BACKGROUND)
        count = histogram.effective_count(BACKGROUND)
        (efficiency, listed), (rejected, working_points) = self.pair.measured(name).items()
        curve = MISTAG_CURVE if self._params.point == NOMINAL else ()
        # A rate at which not even one candidate is due says nothing.
        if rates := [r for r in dict.fromkeys((*listed, *curve)) if r * count >= 1]:
            for rate, own in zip(
                rates, roc.passing(background, signal, np.array(rates)), strict=True
            ):
                yield efficiency, rate, share(own), rate in listed
        if working_points:
            passed = roc.passing(signal, background, np.array(working_points))
            for at, own in zip(working_points, passed, strict=True):
                yield rejected, at, rejection(own, count), True
