"""The four trainings, for any tagger: single, cascade, gated and pooled."""

import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tagscan import dilution, roc, seeds
from tagscan.arrays import Array, Table
from tagscan.errors import UserError
from tagscan.generate.settings import Role
from tagscan.reconstruct.candidates import Candidates, join, read_header, read_sample, short_names
from tagscan.reconstruct.channels import CHANNELS
from tagscan.reconstruct.settings import LIKELIHOODS
from tagscan.storage import Header
from tagscan.train.disjoint import require_disjoint
from tagscan.train.merit import merit, overall
from tagscan.train.model import SHARES, Model, discriminant, gate
from tagscan.train.selection import ranking
from tagscan.train.settings import Cascade, TrainOrder
from tagscan.train.taggers.base import Lesson, Tagger, Validation
from tagscan.train.templates import fit_templates, with_jet_weights
from tagscan.train.weights import class_weights

log = logging.getLogger(__name__)

_PROFILED_JETS = 100_000
_BOOKKEEPING = ("label", "group", "weight", "pt", "eta")


def train(order: TrainOrder, paths: Sequence[Path], checkpoints: Path | None = None) -> Model:
    """Fit on samples A and C, choose and calibrate on the validation sample."""
    tagger, templates = order.tagger, {}
    if weights := [name for name in LIKELIHOODS if name in tagger.features]:
        every = fit_templates(_parts(order, paths, "A", ["tracks"]), order.signal, order.background)
        templates = {name: every[name] for name in weights}
    model = Model(order, read_header(paths[0])["pipeline"], short_names(paths), templates, fits={})
    kept = {*tagger.features, *_BOOKKEEPING, *(f"n_{name}" for name in tagger.lists)}

    def load(role: Role) -> Iterator[Candidates]:
        for part in _parts(order, paths, role, model.lists):
            columns = with_jet_weights(part, templates).columns
            yield Candidates(
                {n: columns[n] for n in kept}, {n: part.lists[n] for n in tagger.lists}
            )

    samples = {role: join(list(load(role))) for role in order.samples}
    groups = {role: np.unique(sample.columns["group"]) for role, sample in samples.items()}
    require_disjoint({str(role): own for role, own in groups.items()})
    model = replace(model, groups=np.sort(np.concatenate(list(groups.values()))))
    return fit_all(model, samples, checkpoints)


def _parts(
    order: TrainOrder, paths: Sequence[Path], role: Role, lists: Collection[str]
) -> Iterator[Candidates]:
    """A replica redraws the production events of A and C; all taggers get the same draws."""
    for part in read_sample(paths, order.samples[role], lists):
        if order.replica and role != "validation":
            groups, which = np.unique(part.columns["group"], return_inverse=True)
            shard, event = np.divmod(groups, 10**9)
            rng = seeds.generator(order.seed, "replica", order.replica, int(shard[0]))
            draws = rng.poisson(1, event[-1] + 1)[event]
            part = part.rows(np.repeat(np.arange(len(part)), draws[which]))
        yield part


def fit_all(
    model: Model, samples: dict[Role, Candidates], checkpoints: Path | None = None
) -> Model:
    if model.order.tagger.select:
        model = _with_selection(model, samples)
    order = model.order
    trainer = _Trainer(order, samples["validation"], checkpoints)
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
        on_validation[name] = trainer.score(fits[name], trainer.validation)
        profiles |= trainer.training_profiles(name, fits[name], sample)
    if order.cascade is not None:
        stage1 = on_validation["single"]
        cut, fits["cascade"], trials = trainer.cascade(
            order.cascade, fits["single"], stage1, samples["C"]
        )
        on_validation["cascade"] = trainer.score(fits["cascade"], trainer.validation)
        on_validation["gated"] = gate(stage1, on_validation["cascade"], cut)
        profiles |= trainer.training_profiles("cascade", fits["cascade"], samples["C"])
        if len(order.cascade.cuts) > 1:
            trials += [{"training": n, "merit": trainer.merit(on_validation[n])} for n in taught]
        model = replace(model, cut=cut, cut_trials=trials)
    signal, weight, calibrations = trainer.is_signal, trainer.validation.columns["weight"], {}
    for name, scores in on_validation.items():
        profiles[f"{name}/validation"] = roc.thresholds(scores[signal], weight[signal], SHARES)
        if order.metric == "effective_efficiency":
            calibrations[name] = dilution.fit_calibration(scores, signal, weight)
    model = replace(model, fits=fits, calibrations=calibrations)
    profiles = {name: model.calibrated(name.partition("/")[0], p) for name, p in profiles.items()}
    return replace(model, profiles=profiles)


def _with_selection(model: Model, samples: dict[Role, Candidates]) -> Model:
    """Keep the leading features. Taggers with the same ones to choose from get the same."""
    order, tagger = model.order, model.order.tagger
    taught = join([samples["A"], samples["C"]])
    lesson = _Trainer(order, samples["validation"]).lesson(taught, "ranking").two_classes()
    seed = seeds.integer(order.seed, "ranking", order.replica, bits=31)
    ranked = ranking(tagger.features, replace(lesson, seed=seed))
    tagger = tagger.model_copy(update={"features": tuple(ranked)[: tagger.select]})
    log.info("selected: %s", ", ".join(tagger.features))
    return replace(model, order=order.model_copy(update={"tagger": tagger}), ranking=ranked)


@dataclass
class _Trainer:
    order: TrainOrder
    validation: Candidates
    checkpoints: Path | None = None

    def __post_init__(self) -> None:
        self.labels, self.channel = (
            [self.order.signal, *self.order.shares],
            CHANNELS[self.order.channel],
        )
        self.is_signal = self.validation.columns["label"] == self.order.signal

    def lesson(self, sample: Candidates, name: str) -> Lesson:
        order = self.order
        target = np.argmax(sample.columns["label"][:, None] == self.labels, axis=1)
        positive = np.bincount(target, sample.columns["weight"] > 0, len(self.labels))
        if not positive.all():
            missing = self.channel.names[self.labels[positive.argmin()]]
            raise UserError(f"no {missing} {self.channel.noun} is left to train on")
        weight = class_weights(sample.columns, target, order.negative_weights, order.reweight)
        seed = seeds.integer(order.seed, "fit", order.tagger.seed, order.replica, name, bits=31)
        lesson = Lesson(sample, target, weight, tuple(order.shares.values()), seed)
        return lesson if weight.all() else lesson.rows(weight > 0)

    def fit(
        self, tagger: Tagger, lesson: Lesson, name: str, cut: tuple[Table, float] | None = None
    ) -> Table:
        """For stage 2, `cut` is stage 1 and the cut on it that the lesson passed."""
        counts = " + ".join(map(str, np.bincount(lesson.target)))
        log.info("%s: fitting %s %ss", name, counts, self.channel.noun)
        # Only jets have a discriminant of three classes; elsewhere it is signal against the rest.
        shaped = Lesson.two_classes if self.order.metric != "rejection" else lambda same: same

        def held_out() -> Lesson:
            found = self.lesson(self.validation, name)
            return shaped(
                found.rows(self.score(cut[0], found.candidates) >= cut[1]) if cut else found
            )

        validation = Validation(
            self.validation, lambda scores: overall(self.merit(scores)), held_out
        )
        file = self.checkpoints and self.checkpoints / f"{name}_{cut[1] if cut else ''}.npz"
        try:
            return tagger.fit(replace(shaped(lesson), validation=validation, checkpoint=file))
        except UserError as error:
            raise UserError(f"taggers.{self.order.name}, {name}: {error}") from error

    def score(self, state: Table, sample: Candidates) -> Array:
        output = self.order.tagger.score(state, sample)
        return discriminant(output, list(self.order.shares.values()))

    def merit(self, on_validation: Array) -> list[float]:
        return merit(self.order, self.validation.columns, on_validation)

    def training_profiles(self, name: str, state: Table, sample: Candidates) -> Table:
        """How the jets that it was taught score, for the overtraining check."""
        profiles = {}
        for kind, label in (("signal", self.order.signal), ("background", self.order.background)):
            jets = sample.rows(np.flatnonzero(sample.columns["label"] == label)[:_PROFILED_JETS])
            scores = self.score(state, jets)
            profiles[f"{name}/{kind}"] = roc.thresholds(scores, jets.columns["weight"], SHARES)
        return profiles

    def cascade(
        self, settings: Cascade, stage1: Table, on_validation: Array, sample: Candidates
    ) -> tuple[float, Table, list[Header]]:
        """Fit stage 2 on the jets of C that pass a cut on stage 1; of several cuts, the best."""
        lesson, names, noun = self.lesson(sample, "cascade"), self.channel.names, self.channel.noun
        signal = on_validation[self.is_signal]
        weights = self.validation.columns["weight"][self.is_signal]
        scores = self.score(stage1, lesson.candidates)
        cuts = (
            roc.thresholds(signal, weights, np.array(settings.keep))
            if settings.keep
            else settings.cuts
        )
        states, trials, faults = [], [], []
        for asked, cut in zip(settings.cuts, np.array(cuts, "f4").tolist(), strict=True):
            survivors = lesson.rows(scores >= cut)
            counts = np.bincount(survivors.target, minlength=len(self.labels))
            kept = float(weights[signal >= cut].sum() / weights.sum())
            if counts.min() < settings.min_jets:
                faults.append(
                    f"the cut {asked} leaves {counts.min()} {names[self.labels[counts.argmin()]]} "
                    f"{noun}s of sample C for stage 2, under cascade.min_jets ({settings.min_jets})"
                )
                continue
            if kept <= self.order.min_keep:
                faults.append(
                    f"the cut {asked} keeps {kept:.0%} of {names[self.order.signal]} {noun}s, "
                    "under a working point"
                )
                continue
            state = self.fit(self.order.tagger.for_stage2(), survivors, "cascade", (stage1, cut))
            found = self.merit(self.score(state, self.validation)) if len(cuts) > 1 else []
            trial = {"asked": asked, "cut": cut, "keep": kept, "jets": counts.tolist()}
            states.append(state)
            trials.append({"training": "cascade", **trial, "merit": found})
        if faults:
            log.info("skipped: %s", "; ".join(faults))
        if not states:
            advice = "Loosen the cut or enlarge sizes.C."
            raise UserError(f"cascade: for {self.order.name}, {'; '.join(faults)}. {advice}")
        best = int(np.argmax([overall(trial["merit"]) for trial in trials]))
        return trials[best]["cut"], states[best], trials
