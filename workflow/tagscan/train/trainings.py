"""The four trainings, for any tagger: single, cascade, gated and pooled."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tagscan import roc, seeds
from tagscan.arrays import Array, Table
from tagscan.errors import UserError
from tagscan.generate.settings import LABELS, Role
from tagscan.reconstruct.candidates import Candidates, join, read_header, read_sample, short_names
from tagscan.reconstruct.settings import LIKELIHOODS
from tagscan.storage import Header
from tagscan.train.model import SHARES, Model, discriminant, gate
from tagscan.train.settings import Cascade, TrainOrder
from tagscan.train.taggers.base import Lesson, Tagger
from tagscan.train.templates import fit_templates, with_jet_weights
from tagscan.train.weights import class_weights

log = logging.getLogger(__name__)

_PROFILED_JETS = 100_000
_BOOKKEEPING = ("label", "weight", "pt", "eta")


def train(order: TrainOrder, paths: Sequence[Path]) -> Model:
    """Fit on samples A and C, choose and calibrate on the validation sample."""
    templates = fit_templates(_parts(order, paths, "A"), order.signal, LABELS["light"])
    templates = {name: templates[name] for name in LIKELIHOODS if name in order.tagger.features}

    def load(role: Role) -> Candidates:
        kept = {*order.tagger.features, *_BOOKKEEPING}
        parts = (with_jet_weights(part, templates).columns for part in _parts(order, paths, role))
        return join([Candidates({name: columns[name] for name in kept}) for columns in parts])

    samples = {role: load(role) for role in order.samples}
    model = Model(order, read_header(paths[0])["pipeline"], short_names(paths), templates, fits={})
    return fit_all(model, samples)


def _parts(order: TrainOrder, paths: Sequence[Path], role: Role) -> Iterator[Candidates]:
    """A replica redraws the production events of A and C; all taggers get the same draws."""
    for part in read_sample(paths, order.samples[role]):
        if order.replica and role != "validation":
            groups, which = np.unique(part.columns["group"], return_inverse=True)
            shard, event = np.divmod(groups, 10**9)
            rng = seeds.generator(order.seed, "replica", order.replica, int(shard[0]))
            draws = rng.poisson(1, event[-1] + 1)[event]
            part = part.rows(np.repeat(np.arange(len(part)), draws[which]))
        yield part


def fit_all(model: Model, samples: dict[Role, Candidates]) -> Model:
    order = model.order
    trainer = _Trainer(order, samples["validation"])
    fits: dict[str, Table] = {}
    profiles: Table = {}
    on_validation: Table = {}
    taught = {"single": samples["A"]}
    if "pooled" in order.trainings:
        taught["pooled"] = join([samples["A"], samples["C"]])
    if order.trainings == ("pooled",):
        del taught["single"]
    for name, sample in taught.items():
        fits[name] = trainer.fit(order.tagger, trainer.lesson(sample, name), name)
        on_validation[name] = trainer.score(fits[name], trainer.signal)
        profiles |= trainer.training_profiles(name, fits[name], sample)
    if order.cascade is not None:
        stage1 = on_validation["single"]
        cut, fits["cascade"], trials = trainer.cascade(
            order.cascade, fits["single"], stage1, samples["C"]
        )
        on_validation["cascade"] = trainer.score(fits["cascade"], trainer.signal)
        on_validation["gated"] = gate(stage1, on_validation["cascade"], cut)
        profiles |= trainer.training_profiles("cascade", fits["cascade"], samples["C"])
        model = replace(model, cut=cut, cut_trials=trials)
        if order.working_points:
            trials += [{"training": name, **trainer.trial(fits[name])} for name in taught]
    for name, scores in on_validation.items():
        profiles[f"{name}/validation"] = roc.thresholds(
            scores, trainer.signal.columns["weight"], SHARES
        )
    return replace(model, fits=fits, profiles=profiles)


@dataclass
class _Trainer:
    order: TrainOrder
    validation: Candidates

    def __post_init__(self) -> None:
        self.labels = [self.order.signal, *self.order.shares]
        self.signal = self.validation.rows(self.validation.columns["label"] == self.order.signal)

    def lesson(self, sample: Candidates, name: str) -> Lesson:
        order = self.order
        target = np.argmax(sample.columns["label"][:, None] == self.labels, axis=1)
        positive = np.bincount(target, sample.columns["weight"] > 0, len(self.labels))
        if not positive.all():
            raise UserError(f"no jet of label {self.labels[positive.argmin()]} is left to train on")
        weight = class_weights(sample.columns, target, order.negative_weights, order.reweight)
        seed = seeds.integer(order.seed, "fit", order.tagger.seed, order.replica, name, bits=31)
        lesson = Lesson(sample, target, weight, tuple(order.shares.values()), seed)
        return lesson if weight.all() else lesson.rows(weight > 0)

    def fit(self, tagger: Tagger, lesson: Lesson, name: str) -> Table:
        log.info("%s: fitting %s jets", name, " + ".join(map(str, np.bincount(lesson.target))))
        try:
            return tagger.fit(lesson)
        except UserError as error:
            raise UserError(f"taggers.{self.order.name}, {name}: {error}") from error

    def score(self, state: Table, sample: Candidates) -> Array:
        output = self.order.tagger.score(state, sample)
        return discriminant(output, list(self.order.shares.values()))

    def training_profiles(self, name: str, state: Table, sample: Candidates) -> Table:
        """How the jets that it was taught score, for the overtraining check."""
        profiles = {}
        for kind, label in (("signal", self.order.signal), ("background", LABELS["light"])):
            jets = sample.rows(np.flatnonzero(sample.columns["label"] == label)[:_PROFILED_JETS])
            scores = self.score(state, jets)
            profiles[f"{name}/{kind}"] = roc.thresholds(scores, jets.columns["weight"], SHARES)
        return profiles

    def cascade(
        self, settings: Cascade, stage1: Table, on_validation: Array, sample: Candidates
    ) -> tuple[float, Table, list[Header]]:
        """Fit stage 2 on the jets of C that pass a cut on stage 1; of several cuts, the best."""
        lesson, weights = self.lesson(sample, "cascade"), self.signal.columns["weight"]
        scores = self.score(stage1, lesson.candidates)
        cuts = (
            roc.thresholds(on_validation, weights, np.array(settings.keep))
            if settings.keep
            else settings.cuts
        )
        states, trials, faults = [], [], []
        for asked, cut in zip(settings.cuts, np.array(cuts, "f4").tolist(), strict=True):
            survivors = lesson.rows(scores >= cut)
            counts = np.bincount(survivors.target, minlength=len(self.labels))
            kept = float(weights[on_validation >= cut].sum() / weights.sum())
            flavour = {n: name for name, n in LABELS.items()}[self.labels[counts.argmin()]]
            if counts.min() < settings.min_jets:
                faults.append(
                    f"the cut {asked} leaves {counts.min()} {flavour} jets of sample C for stage "
                    f"2, under cascade.min_jets ({settings.min_jets})"
                )
                continue
            if kept <= self.order.min_keep:
                faults.append(f"the cut {asked} keeps {kept:.0%} of b jets, under a working point")
                continue
            states.append(self.fit(self.order.tagger.for_stage2(), survivors, "cascade"))
            trial = {
                "training": "cascade",
                "asked": asked,
                "cut": cut,
                "keep": kept,
                "jets": counts.tolist(),
            }
            trials.append(trial | self.trial(states[-1]))
        if faults:
            log.info("skipped: %s", "; ".join(faults))
        if not states:
            advice = "Loosen the cut or enlarge sizes.C."
            raise UserError(f"cascade: for {self.order.name}, {'; '.join(faults)}. {advice}")
        best = int(np.argmax([np.log(trial["rejection"]).sum() for trial in trials]))
        return trials[best]["cut"], states[best], trials

    def trial(self, state: Table) -> Header:
        """The light-jet rejection on the validation sample, where there is a cut to choose."""
        if not self.order.working_points:
            return {"rejection": []}
        label, weight = self.validation.columns["label"], self.validation.columns["weight"]
        light, at = label == LABELS["light"], np.array(self.order.working_points)
        scores = self.score(state, self.validation)
        passed = roc.background_efficiency(scores, weight, label == self.order.signal, light, at)
        return {"rejection": (1 / np.maximum(passed, 1 / light.sum())).tolist()}
