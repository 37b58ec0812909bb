"""Measure existing scores: at nominal, at other fractions, and in each variation."""

import shutil
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from tagscan.arrays import Array
from tagscan.errors import UserError
from tagscan.evaluate.bootstrap import resampling_weights
from tagscan.evaluate.histograms import SIGNAL
from tagscan.evaluate.point import TestSample, measure_columns
from tagscan.evaluate.records import PointEvaluation
from tagscan.evaluate.settings import CHUNK, NOMINAL, EvaluateParams
from tagscan.fields import KeyFault
from tagscan.flow.plan import Plan
from tagscan.ntuples import survey
from tagscan.ntuples.jets import Jets, Wanted
from tagscan.ntuples.tally import Tally
from tagscan.performance.scores import NO_SCORE, Score
from tagscan.performance.spool import Spool, SpooledSample, SpooledScores
from tagscan.performance.study import holding, scored_study
from tagscan.report.findings import Findings
from tagscan.sources.table import Table
from tagscan.study.library import checked_point
from tagscan.study.points import listed_points, settings_at
from tagscan.study.schema import Study

MAX_TAGGERS = 30
_FEWEST = 20  # jets of a class, and events: with fewer, some resamples would have none
Read = Callable[[Table, Wanted, Tally], Iterable[Jets]]


@dataclass(frozen=True)
class Request:
    """What is to be measured."""

    name: str
    source: Table
    scores: Sequence[Score]
    fractions: Mapping[str, Sequence[Any]]  # by class: nominal's, and any to scan
    settings: Mapping[str, Any]  # of the study
    optional_classes: bool  # whether the classes are only the default ones
    remarks: Sequence[str] = ()

    @property
    def wanted(self) -> Wanted:
        """The columns of its scores."""
        columns = {column: column for score in self.scores for column in score.columns}
        return Wanted(columns, are_scores=True)


@dataclass
class _Reading:
    spool: Spool
    tally: Tally = field(default_factory=Tally)
    unscored: Counter[tuple[str, bool]] = field(default_factory=Counter)  # by tagger and is-signal
    events: int = 0


def evaluate(request: Request, read: Read, scratch: Path) -> Findings:
    """The findings of a request. Each file is read once; its jets then wait in `scratch`."""
    source, names = request.source, [score.name for score in request.scores]
    if not 0 < len(names) <= MAX_TAGGERS or len(set(names)) < len(names):
        raise KeyFault("columns", f"give 1 to {MAX_TAGGERS} scores, each under a name of its own")
    # A first study, before any reading, refuses bad settings and knows the points.
    draft = _study(request, source, dict.fromkeys(source.labels, 1))
    at = {p.name: settings_at(draft, checked_point(draft, p.name)) for p in listed_points(draft)}
    sides = {point: cast(Table, study.source).variation for point, study in at.items()}
    shares = {point: at[point].classes.shares for point in at if not sides[point]}
    nominal = _read(request, source.varied(None), shares, read, scratch / NOMINAL)
    kept, remarks = _usable_classes(request, nominal.tally)
    remarks = [*request.remarks, *survey.remarks(source, nominal.tally), *remarks]
    remarks += _score_remarks(request, shares[NOMINAL], nominal, draft.loosest_working_point)
    counts = {name: nominal.tally.jets[label] for name, label in kept.labels.items()}
    study = _study(request, kept, counts)
    plan, points = Plan(request.name, study), {}
    draws = resampling_weights(study.seed, study.evaluation.resamples)
    profiles = {key: nominal.spool.profile(key) for key in _keys(request, shares)}
    for point, side in sides.items():
        reading = nominal
        if side:
            varied, own = kept.varied(side), {NOMINAL: shares[NOMINAL]}
            reading = _read(request, varied, own, read, scratch / "varied")
            survey.require_classes(varied, reading.tally)
            survey.require_pairing(source, nominal.tally, varied, reading.tally)
            remarks += survey.pairing_remarks(side, nominal.tally, reading.tally)
        params = cast(EvaluateParams, plan.evaluate_point(point).params)
        points[point] = _measured(params, reading, profiles, draws, frozen=bool(side))
        shutil.rmtree(scratch / "varied", ignore_errors=True)
    return Findings(request.name, _study(request, kept, counts, remarks), points)


def _study(
    request: Request, source: Table, counts: Mapping[str, int], remarks: Sequence[str] = ()
) -> Study:
    fractions = {n: own for n, own in request.fractions.items() if n in source.classes or own[1:]}
    fractions = dict(request.fractions) if source is request.source else fractions
    if fractions and not any(score.has_classes for score in request.scores):
        raise KeyFault("fractions", "only the probabilities of classes have a use for it")
    return scored_study(
        source, holding(counts, remarks), request.scores, fractions, request.settings
    )


def _keys(request: Request, points: Iterable[str]) -> list[tuple[str, str]]:
    """The columns of scores, as (tagger, point)."""
    return [(s.name, p) for s in request.scores for p in points if s.has_classes or p == NOMINAL]


def _read(
    request: Request,
    table: Table,
    shares: Mapping[str, Mapping[str, float]],
    read: Read,
    folder: Path,
) -> _Reading:
    signal, *backgrounds = request.source.labels
    reading, scores = (
        _Reading(Spool(folder, table.labels.values())),
        {s.name: s for s in request.scores},
    )
    for jets in read(table, request.wanted, reading.tally):
        found: dict[Hashable, Array] = {}
        for name, point in _keys(request, shares):
            columns = [jets.columns[column] for column in scores[name].columns]
            found[name, point] = scores[name].values(
                columns, [shares[point][n] for n in backgrounds]
            )
        for name in scores:
            labels = jets.known["label"][found[name, NOMINAL] < 0.75 * NO_SCORE]
            reading.unscored[name, False] += len(labels)
            reading.unscored[name, True] += int(np.count_nonzero(labels == table.labels[signal]))
        if len(jets.known["label"]):
            reading.spool.add(jets.file, jets.known, found)
    reading.events = reading.spool.finish()
    return reading


def _usable_classes(request: Request, tally: Tally) -> tuple[Table, list[str]]:
    """Of the default classes, a file need not have every background."""
    source, remarks = request.source, []
    counts = {name: tally.jets[label] for name, label in source.labels.items()}
    thin = [name for name in list(counts)[1:] if counts[name] < _FEWEST]
    if request.optional_classes and len(thin) < len(counts) - 1:
        classes = {name: own for name, own in source.classes.items() if name not in thin}
        source = source.model_copy(update={"classes": classes})
        remarks = [f"The class {n} is left out: it has {counts[n]} jets." for n in thin]
    survey.require_classes(source, tally)
    if len(tally.marks) < _FEWEST:
        raise UserError(
            f"{survey.files_in_words(source)}: its jets come from {len(tally.marks)} events"
            + f", as numbered by {' and '.join(source.group or ())}" * survey.has_groups(source)
            + f". Errors need at least {_FEWEST}. If that is no event number, name another group."
        )
    return source, remarks


def _score_remarks(
    request: Request, shares: Mapping[str, float], reading: _Reading, loosest: float
) -> Iterator[str]:
    signal, label = next(iter(request.source.labels.items()))
    for score in request.scores:
        if score.has_classes:
            yield score.in_words(list(request.source.labels), shares)
        if not (count := reading.unscored[score.name, False]):
            continue
        scored = 1 - reading.unscored[score.name, True] / reading.tally.jets[label]
        if not scored:
            raise UserError(f"{score.name}: no {signal} jet has a score; all are NaN or negative")
        yield (
            f"{score.name} has no score (NaN or -1) for {count:,} jets. They count, and rank last."
        )
        if scored < loosest:
            yield (
                f"Only {scored:.1%} of the {signal} jets have a score from {score.name}: a higher "
                "efficiency takes jets without one, at random."
            )


def _measured(
    params: EvaluateParams,
    reading: _Reading,
    profiles: Mapping[tuple[str, str], Array],
    draws: Array,
    frozen: bool,
) -> PointEvaluation:
    labels, jets = {SIGNAL: params.signal, **params.backgrounds}, reading.tally.jets
    step, found = -(-jets[params.signal] // (CHUNK // 2)), PointEvaluation()
    sample = cast(TestSample, SpooledSample(reading.spool, labels, step))
    for tagger in params.taggers:
        key = tagger, NOMINAL if frozen else params.point
        column = SpooledScores(reading.spool, key, profiles[key], frozen)
        try:
            measure_columns(params, sample, tagger, [column], found, draws)
        except UserError as error:
            cause = str(error).removeprefix("sizes.test: ").removesuffix(" Enlarge it.")
            raise UserError(f"the sample is too small: {cause}") from error
    facts = {
        "jets": {name: jets[label] for name, label in labels.items()},
        "effective": {name: reading.spool.effective_count(k) for name, k in labels.items()},
        "production_events": reading.events,
    }
    return replace(found, facts=facts)
