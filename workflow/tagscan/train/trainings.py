"""The four trainings, for any tagger: single, cascade, gated and pooled."""

import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tagscan import dilution, roc, seeds
from tagscan.arrays import Array, Awkward, Table
from tagscan.data.candidates import join, read_header, read_sample, short_names, stored_fields
from tagscan.data.lists import columns
from tagscan.data.samples import Role
from tagscan.data.storage import Header
from tagscan.data.traits import LIKELIHOODS
from tagscan.errors import UserError
from tagscan.taggers.base import Tagger, TrainingSet, Validation
from tagscan.train.disjoint import require_disjoint
from tagscan.train.joining import joined
from tagscan.train.merit import merit, overall
from tagscan.train.model import SHARES, Model, discriminant, gate
from tagscan.train.selection import ranking
from tagscan.train.settings import Cascade, TrainParams
from tagscan.train.templates import fit_templates, with_jet_weights
from tagscan.train.weights import class_weights

log = logging.getLogger(__name__)

_PROFILED_JETS = 100_000
_DRAWS = 2**20  # A table's event numbers may be any size.
_BOOKKEEPING = ("label", "group", "weight", "pt", "eta")


def train(
    params: TrainParams,
    paths: Sequence[Path],
    checkpoints: Path | None = None,
    start: Path | None = None,
) -> Model:
    """Fit on samples A and C, or go on from the model in `start`; choose and calibrate on the
    validation sample."""
    tagger, templates = params.tagger, {}
    stored = stored_fields(paths[0])  # A table may have its own.
    if weights := [name for name in LIKELIHOODS if name in {*tagger.features} - {*stored}]:
        every = fit_templates(
            _parts(params, paths, "A", ["tracks"]), params.signal, params.background
        )
        templates = {name: every[name] for name in weights}
    header = read_header(paths[0])
    pipeline, revision = header["pipeline"], header.get("revision", 1)
    model = Model(params, pipeline, short_names(paths), templates, fits={}, revision=revision)
    kept = sorted({*tagger.features, *tagger.lists, *_BOOKKEEPING})
    groups: dict[str, list[Array]] = {role: [] for role in params.samples}

    def read(*roles: Role) -> Iterator[Awkward]:
        for role in (role for role in roles if role in params.samples):
            for part in _parts(params, paths, role, model.fields):
                groups[role].append(np.unique(np.asarray(part.group)))
                yield with_jet_weights(part, templates)[kept]

    samples: dict[Role, Awkward]
    if params.trainings == ("pooled",):  # No fit tells them apart, and a second join takes memory.
        samples = {"A": joined(read("A", "C")), "validation": joined(read("validation"))}
    else:
        samples = {role: joined(read(role)) for role in params.samples}
    distinct = {role: np.unique(np.concatenate(own)) for role, own in groups.items()}
    require_disjoint(distinct)
    model = replace(model, groups=np.sort(np.concatenate(list(distinct.values()))))
    if start:
        first = Model.load(start)
        tagger = tagger.model_copy(update={"features": first.params.tagger.features})
        params, seen = params.model_copy(update={"tagger": tagger}), model.groups
        if first.shares_numbering(pipeline):
            seen = np.union1d(first.groups, seen)
        model = replace(model, params=params, fits=first.fits, ranking=first.ranking, groups=seen)
    return fit_all(model, samples, checkpoints)


def _parts(
    params: TrainParams, paths: Sequence[Path], role: Role, fields: Collection[str]
) -> Iterator[Awkward]:
    """A replica redraws the production events of A and C; all taggers get the same draws."""
    for part in read_sample(paths, params.samples[role], {*fields, *_BOOKKEEPING}):
        if params.replica and role != "validation":
            groups, which = np.unique(np.asarray(part.group), return_inverse=True)
            shard, event = np.divmod(groups, 10**9)
            rng = seeds.generator(params.seed, "replica", params.replica, int(shard[0]))
            draws = rng.poisson(1, min(event.max() + 1, _DRAWS))[event % _DRAWS]
            part = join([part[np.repeat(np.arange(len(part)), draws[which])]])
        yield part


def fit_all(model: Model, samples: dict[Role, Awkward], checkpoints: Path | None = None) -> Model:
    """The model with all its trainings, fitted on samples that have their jet weights.

    It goes on from any fits that the model has.
    """
    if model.params.tagger.select and not model.ranking:
        model = _with_selection(model, samples)
    params = model.params
    trainer = _Trainer(params, samples["validation"], checkpoints)
    fits: dict[str, Table] = {}
    profiles: Table = {}
    on_validation: Table = {}
    taught = {"single": samples["A"]} if params.trainings != ("pooled",) else {}
    if "pooled" in params.trainings:
        taught["pooled"] = _pooled(samples)
    for name, sample in taught.items():
        training_set = trainer.training_set(sample, name + " further" * params.continues)
        training_set = replace(training_set, start=model.fits.get(name))
        fits[name] = trainer.fit(params.tagger, training_set, name)
        on_validation[name] = trainer.score(fits[name], trainer.held_out)
        profiles |= trainer.training_profiles(name, fits[name], sample)
    if params.cascade is not None:
        stage1 = on_validation["single"]
        cut, fits["cascade"], trials = trainer.cascade(
            params.cascade, fits["single"], stage1, samples["C"]
        )
        on_validation["cascade"] = trainer.score(fits["cascade"], trainer.held_out)
        on_validation["gated"] = gate(stage1, on_validation["cascade"], cut)
        profiles |= trainer.training_profiles("cascade", fits["cascade"], samples["C"])
        if len(params.cascade.cuts) > 1:
            trials += [{"training": n, "merit": trainer.merit(on_validation[n])} for n in taught]
        model = replace(model, cut=cut, cut_trials=trials)
    signal, weight, calibrations = trainer.is_signal, trainer.truth["weight"], {}
    for name, scores in on_validation.items():
        profiles[f"{name}/validation"] = roc.thresholds(scores[signal], weight[signal], SHARES)
        if params.metric == "effective_efficiency":
            calibrations[name] = dilution.fit_calibration(scores, signal, weight)
    model = replace(model, fits=fits, calibrations=calibrations)
    profiles = {name: model.calibrated(name.partition("/")[0], p) for name, p in profiles.items()}
    return replace(model, profiles=profiles)


def _pooled(samples: dict[Role, Awkward]) -> Awkward:
    return join([samples["A"], samples["C"]]) if "C" in samples else samples["A"]


def _with_selection(model: Model, samples: dict[Role, Awkward]) -> Model:
    """Keep the leading features. Taggers with the same ones to choose from get the same."""
    params, tagger = model.params, model.params.tagger
    taught = _pooled(samples)
    training_set = (
        _Trainer(params, samples["validation"]).training_set(taught, "ranking").two_classes()
    )
    seed = seeds.integer(params.seed, "ranking", params.replica, bits=31)
    ranked = ranking(tagger.features, replace(training_set, seed=seed))
    tagger = tagger.model_copy(update={"features": tuple(ranked)[: tagger.select]})
    log.info("selected: %s", ", ".join(tagger.features))
    return replace(model, params=params.model_copy(update={"tagger": tagger}), ranking=ranked)


@dataclass
class _Trainer:
    params: TrainParams
    validation: Awkward
    checkpoints: Path | None = None

    def __post_init__(self) -> None:
        self.labels, self.words = (
            [self.params.signal, *self.params.shares],
            self.params.samples["A"],
        )
        self.held_out = self.params.tagger.inputs(self.validation)
        self.truth = columns(self.validation, ("label", "weight"))
        self.is_signal = self.truth["label"] == self.params.signal

    def training_set(self, sample: Awkward, name: str) -> TrainingSet:
        params, truth = self.params, columns(sample, _BOOKKEEPING)
        target = np.argmax(truth["label"][:, None] == self.labels, axis=1)
        positive = np.bincount(target, truth["weight"] > 0, len(self.labels))
        if not positive.all():
            missing = self.words.name(self.labels[positive.argmin()])
            raise UserError(f"no {missing} {self.words.noun} is left to train on")
        weight = class_weights(truth, target, params.negative_weights, params.reweight)
        seed = seeds.integer(params.seed, "fit", params.tagger.seed, params.replica, name, bits=31)
        inputs, shares = params.tagger.inputs(sample), tuple(params.shares.values())
        found = TrainingSet(
            inputs, target, weight, shares, seed, auxiliary=params.tagger.auxiliary(sample)
        )
        return found if weight.all() else found.rows(weight > 0)

    def fit(
        self,
        tagger: Tagger,
        training_set: TrainingSet,
        name: str,
        cut: tuple[Table, float] | None = None,
    ) -> Table:
        """For stage 2, `cut` is stage 1 and the cut on it that the training set passed."""
        counts = " + ".join(map(str, np.bincount(training_set.target)))
        log.info("%s: fitting %s %ss", name, counts, self.words.noun)
        # Only a rejection has a discriminant of several classes. The rest have two.
        shaped = TrainingSet.two_classes if self.params.metric != "rejection" else lambda same: same

        def held_out() -> TrainingSet:
            found = self.training_set(self.validation, name)
            return shaped(
                found.rows(self.score(cut[0], found.candidates) >= cut[1]) if cut else found
            )

        validation = Validation(self.held_out, lambda scores: overall(self.merit(scores)), held_out)
        file = self.checkpoints and self.checkpoints / f"{name}_{cut[1] if cut else ''}.npz"
        try:
            return tagger.fit(replace(shaped(training_set), validation=validation, checkpoint=file))
        except UserError as error:
            raise UserError(f"taggers.{self.params.name}, {name}: {error}") from error

    def score(self, state: Table, inputs: Awkward) -> Array:
        output = self.params.tagger.score(state, inputs)
        return discriminant(output, list(self.params.shares.values()))

    def merit(self, on_validation: Array) -> list[float]:
        return merit(self.params, self.truth, on_validation)

    def training_profiles(self, name: str, state: Table, sample: Awkward) -> Table:
        """How the jets that it was taught score, for the overtraining check."""
        profiles = {}
        for kind, label in (("signal", self.params.signal), ("background", self.params.background)):
            jets = sample[np.flatnonzero(np.asarray(sample.label) == label)[:_PROFILED_JETS]]
            scores = self.score(state, self.params.tagger.inputs(jets))
            profiles[f"{name}/{kind}"] = roc.thresholds(scores, np.asarray(jets.weight), SHARES)
        return profiles

    def cascade(
        self, settings: Cascade, stage1: Table, on_validation: Array, sample: Awkward
    ) -> tuple[float, Table, list[Header]]:
        """Fit stage 2 on the jets of C that pass a cut on stage 1; of several cuts, the best."""
        training_set, name, noun = (
            self.training_set(sample, "cascade"),
            self.words.name,
            self.words.noun,
        )
        signal = on_validation[self.is_signal]
        weights = self.truth["weight"][self.is_signal]
        scores = self.score(stage1, training_set.candidates)
        cuts = (
            roc.thresholds(signal, weights, np.array(settings.keep))
            if settings.keep
            else settings.cuts
        )
        states, trials, faults = [], [], []
        for asked, cut in zip(settings.cuts, np.array(cuts, "f4").tolist(), strict=True):
            survivors = training_set.rows(scores >= cut)
            counts = np.bincount(survivors.target, minlength=len(self.labels))
            kept = float(weights[signal >= cut].sum() / weights.sum())
            if counts.min() < settings.min_jets:
                faults.append(
                    f"the cut {asked} leaves {counts.min()} {name(self.labels[counts.argmin()])} "
                    f"{noun}s of sample C for stage 2, under cascade.min_jets ({settings.min_jets})"
                )
                continue
            if kept <= self.params.min_keep:
                faults.append(
                    f"the cut {asked} keeps {kept:.0%} of {name(self.params.signal)} {noun}s, "
                    "under a working point"
                )
                continue
            state = self.fit(self.params.tagger.for_stage2(), survivors, "cascade", (stage1, cut))
            found = self.merit(self.score(state, self.held_out)) if len(cuts) > 1 else []
            trial = {"asked": asked, "cut": cut, "keep": kept, "jets": counts.tolist()}
            states.append(state)
            trials.append({"training": "cascade", **trial, "merit": found})
        if faults:
            log.info("skipped: %s", "; ".join(faults))
        if not states:
            advice = "Loosen the cut or enlarge sizes.C."
            raise UserError(f"cascade: for {self.params.name}, {'; '.join(faults)}. {advice}")
        best = int(np.argmax([overall(trial["merit"]) for trial in trials]))
        return trials[best]["cut"], states[best], trials
