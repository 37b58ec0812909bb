"""A study's jobs: what each is told, and the names that fill the paths of its inputs.

The rules alone say which job reads which. A method named after a rule takes that rule's wildcards.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, cast

from tagscan.channels.base import EXPORT
from tagscan.cost import Cost
from tagscan.data.samples import ROLES, Role, ShardId
from tagscan.data.truth import FLAVOURS
from tagscan.errors import UserError, suggest
from tagscan.evaluate.settings import NOMINAL, EvaluateParams, Reference, ScoreParams
from tagscan.export.settings import JetsParams, OnnxParams
from tagscan.fields import Settings
from tagscan.fingerprints import versions
from tagscan.flow import resources
from tagscan.flow.samples import Stock
from tagscan.pipeline import ReconstructParams
from tagscan.report.settings import ReportParams
from tagscan.study.inputs import Inputs
from tagscan.study.library import checked_point
from tagscan.study.points import Point, listed_points, modes, pipeline_at, settings_at, table_points
from tagscan.study.scans import Scan
from tagscan.study.schema import SYSTEMATICS, Study
from tagscan.train.settings import TWO_STAGE, TrainParams

_JETS_PER_BLOCK = 2_000_000
_WEIGHTED = "-weighted"  # ends the name of a part that has the weights of `modelling`
_START = ".start"  # ends the name of a model that a warm start goes on from
_NOT_OF_A_FIT = {"label": "", "trainings": None, "scans": "retrain", "replicas": None}
Names = list[dict[str, str]]
"""For each input file, the values of the fields in its path."""


@dataclass(frozen=True)
class Task:
    """What a job is told."""

    params: Settings
    cost: Cost
    outside: Any = None  # whatever else decides its output


class Plan:
    def __init__(self, name: str, study: Study) -> None:
        self.name, self.study = name, study
        self.stocks: dict[str, Stock] = {}  # those that it has named
        self._tables = cache(partial(table_points, study))
        self._listed = cache(partial(listed_points, study))
        self._point = cache(partial(checked_point, study))
        self._at = cache(lambda point: settings_at(study, self._point(point)))
        self._pipeline = cache(lambda point, role: pipeline_at(study, self._at(point), role))
        self._blocks, self._stock = cache(self._own_blocks), cache(self._own_stock)
        self._training, self._parts = cache(self._own_training), cache(self._own_parts)
        self._inputs, self._tested = cache(self._own_inputs), cache(self._own_tested)

    def reconstruct_jets(self, point: str, part: str) -> Task:
        """The candidates of a block of shards, with any extras that the part's name ends in."""
        extras, shards = tuple(part.split(".")[1:]), self._shards(point, part)
        inputs = self._inputs().get(extras, Inputs((), {}))
        params = self._reconstruction(point, _role(part), shards, inputs, extras)
        cost = self._cost(
            point, shards
        )  # Tokens take six times the room, and features little more.
        return Task(params, replace(cost, disk=cost.disk * (1 + 2.5 * len(extras))))

    def reweight_jets(self, point: str, part: str) -> Task:
        """Those candidates again, with the weights of the point's `modelling`."""
        jets = sum(map(self._at(point).source.size, self._shards(point, part)))
        return Task(self._at(point).modelling, resources.reweighting(jets))

    def train_tagger(self, point: str, model: str) -> Task:
        """One training, or one replica of it; with .start, the first stage of a warm start."""
        name, _, replica = model.removesuffix(_START).partition(".replica")
        params = self._training(point, name, model.endswith(_START))
        params = params.model_copy(update={"replica": int(replica or 0)})
        outside = versions(*params.tagger.libraries), params.tagger.fingerprint()
        return Task(params, resources.training(params), outside)

    def score_tagger(self, point: str, tagger: str) -> Task:
        """One tagger's scores on a point's test sample."""
        if not (models := self.retrained(point, tagger) + self.frozen(point, tagger)):
            raise UserError(f"taggers.{tagger}.scans: it is not evaluated at '{point}'")
        test, settings = self._at(point).sample("test"), self._at(point).taggers[tagger]
        cost = resources.scoring(sum(test.jets.values()), len(models), settings)
        return Task(ScoreParams(test=test, by_class=bool(self.study.evaluation.pairs)), cost)

    def evaluate_point(self, point: str) -> Task:
        """All metrics at one point."""
        study, classes, labels = self.study, self.study.classes, self.study.labels
        params = EvaluateParams(
            seed=study.seed,
            point=point,
            taggers=tuple(names["tagger"] for names in self.evaluated(point)),
            test=self._at(point).sample("test"),
            metric=study.traits.metric,
            causes=study.traits.causes,
            signal=labels[classes.signal],
            backgrounds={name: labels[own] for name, own in classes.backgrounds.items()},
            mixture={labels[name]: share for name, share in classes.mixture.items()},
            evaluation=study.evaluation,
            modelling=self._at(point).modelling,
            reference=self._reference(point),
            borrowed={
                names["tagger"]: self._replicas(point, names["tagger"])
                for names in self.scores(point)
                if names["scored_at"] != point
            },
            binned=len(scans := self._scans(point)) == 1 and scans[0].systematic,
        )
        columns = 2 * sum(
            len(study.trainings_of(name)) * (1 + self._replicas(point, name))
            for name in params.taggers
        )
        jets = sum(params.test.jets.values())
        return Task(params, resources.evaluation(jets, columns, study.evaluation.resamples))

    def write_table(self, table: str) -> Task:
        """One table. It is told of no scan but its own, so that others leave it be."""
        study, points = self.study, (self._point(names["point"]) for names in self.points(table))
        scans = {scan for point in points for scan, _ in point.values}
        scans |= {table, *study.grids.get(table, ())}
        if table == SYSTEMATICS:  # It names the sources that it has to leave out.
            scans |= {name for name, scan in study.scans.items() if scan.is_undecided}
        own = {
            "scans": {name: scan for name, scan in study.scans.items() if name in scans},
            "grids": {name: grid for name, grid in study.grids.items() if name == table},
        }
        params = ReportParams(name=self.name, study=study.model_copy(update=own), table=table)
        return Task(params, resources.SUMMARY)

    def export_corrections(self) -> Task:
        """The thresholds and maps, with their shifts in the table of systematics."""
        return self.write_table(SYSTEMATICS if SYSTEMATICS in self._tables() else NOMINAL)

    def summarise_study(self) -> Task:
        """A summary of the whole study."""
        return Task(ReportParams(name=self.name, study=self.study), resources.SUMMARY)

    export_hepdata = write_report = summarise_study

    def draw_figures(self) -> Task:
        """All figures."""
        jets = sum(self.study.sample("test").jets.values())
        return Task(self.summarise_study().params, resources.figures(jets, len(self.points())))

    def export_jets(self, point: str, role: Role, suffix: str) -> Task:
        """One sample with all its columns."""
        study = self._at(point)
        usual = study.traits.labels.items() <= FLAVOURS.items() and study.classes.signal == "b"
        if suffix == "h5" and not (usual and study.traits.metric == "rejection"):
            cause = "that layout is for jets, with b = 5 as the signal, light = 0 and any c = 4"
            raise UserError(f"exports/{point}/{role}.h5: {cause}. Ask for .root")
        inputs = Inputs.of(self.study.taggers.values())
        extras = (EXPORT, *inputs.extras(study))
        work = self._reconstruction(point, role, study.shards(role), inputs, extras)
        once = self._cost(point, study.shards(role))
        cost = Cost(once.seconds * (3 + len(study.taggers)), once.megabytes * 2)
        return Task(
            JetsParams(reconstruction=work, sample=study.sample(role), modelling=study.modelling),
            cost,
        )

    def export_onnx(self, tagger: str, training: str) -> Task:
        """One nominal model."""
        settings = self.study.taggers[self._tagger(tagger)]
        offered = [name for name in self.study.trainings_of(tagger) if name != "gated"]
        if settings.kind not in ("bdt", "ann", "transformer"):
            raise UserError(f"taggers.{tagger}: only bdt, ann and transformer export to ONNX")
        if training not in offered:
            advice = suggest(training, offered)
            raise UserError(f"{tagger} has no single model '{training}'. {advice}")
        return Task(OnnxParams(training=training), resources.SUMMARY)

    def shards(self, point: str, part: str = "", role: Role = "test") -> Names:
        """`sample` and `shard`: those of a block, or else of a whole sample."""
        if not self._at(point).source.has_events:
            return []
        shards = self._shards(point, part) if part else self._at(point).shards(role)
        sample = self._stock(point, _role(part or role), "source")
        return [{"sample": sample, "shard": shard.name} for shard in shards]

    def histories(self, point: str, part: str = "", role: Role = "test") -> Names:
        """Likewise, where the point's `modelling` needs their histories."""
        return self.shards(point, part, role) if self._at(point).modelling.needs_history else []

    def pool(self, point: str, part: str = "", role: Role = "test") -> Names:
        """`sample` and `pool`, where there is pile-up. The test sample has a pool of its own."""
        pool = "test" if _role(part or role) == "test" else "training"
        present = self._pipeline(point, "test").pileup
        return [{"sample": self._stock(point, "test", "pileup"), "pool": pool}] if present else []

    def test_parts(self, point: str = NOMINAL) -> Names:
        """`reconstructed_at` and `part`: a point's test sample, with all that its taggers take."""
        return self._parts(point, "test", self._tested(point).extras(self.study))

    def unweighted_parts(self, point: str = NOMINAL, part: str = "") -> Names:
        """Likewise without the weights of `modelling`: one part, or else the test sample."""
        parts = [part] if part else [names["part"] for names in self.test_parts(point)]
        at = self._simplest(point, lambda p: self._pipeline(p, _role(part or "test")))
        return [{"reconstructed_at": at, "part": own.removesuffix(_WEIGHTED)} for own in parts]

    def reference_parts(self, point: str) -> Names:
        """Likewise nominal's, where a point takes its yields or its spectrum from them."""
        return self.unweighted_parts() if self._reference(point) else []

    def reference_histories(self, point: str) -> Names:
        """`sample` and `shard`: the histories that those need."""
        return self.histories(NOMINAL) if self._reference(point) else []

    def training_parts(self, point: str, model: str) -> Names:
        """`reconstructed_at` and `part`: the samples that a model learns from and is chosen on."""
        tagger = model.partition(".")[0]
        roles = self._training(point, tagger, model.endswith(_START)).samples
        extras = self._extras(point, tagger)
        return [names for role in roles for names in self._parts(point, role, extras)]

    def start(self, point: str, model: str) -> Names:
        """`started_at` and `start`: the fit that a model goes on from, if it has a warm start.

        That is nominal's, unless the point changes the training itself or its scan says otherwise.
        """
        tagger = model.partition(".")[0]
        if not self._training(point, tagger, model.endswith(_START)).continues:
            return []

        cold = not all(scan.warm_start for scan in self._scans(point))

        def first(at: str) -> object:
            parts = self.training_parts(at, tagger + _START) if cold else None
            return self._training(at, tagger, True), parts

        start = tagger if self._at(point).taggers[tagger].shares_start else model
        return [{"started_at": self._simplest(point, first), "start": start + _START}]

    def retrained(self, point: str, tagger: str) -> Names:
        """`trained_at` and `model`: the training for a point, if it has one, and its replicas."""
        if not modes(self.study, self._point(point), self._tagger(tagger))[0]:
            return []
        at = self._simplest(
            point,
            lambda p: (
                self._training(p, tagger, False),
                self.training_parts(p, tagger),
                self.start(p, tagger),
            ),
        )
        return [{"trained_at": at, "model": model} for model in self._models(point, tagger)]

    def frozen(self, point: str, tagger: str) -> Names:
        """`model`: the nominal training and its replicas, if a point evaluates them."""
        wanted = modes(self.study, self._point(point), tagger)[1]
        return [{"model": model} for model in self._models(point, tagger) if wanted]

    def nominal_models(self) -> Names:
        """`model`: every tagger's nominal training and its replicas."""
        return [names for tagger in self.study.taggers for names in self.retrained(NOMINAL, tagger)]

    def evaluated(self, point: str = NOMINAL) -> Names:
        """`tagger`: those that a point evaluates."""
        study, where = self.study, self._point(point)
        return [{"tagger": name} for name in study.taggers if any(modes(study, where, name))]

    def scores(self, point: str) -> Names:
        """`tagger` and `scored_at`: a frozen tagger's scores do not depend on any weight."""
        found = []
        for names in self.evaluated(point):
            shared = self._at(point).modelling != self.study.modelling
            shared &= not modes(self.study, self._point(point), names["tagger"])[0]
            at = self._simplest(point, lambda p: self._pipeline(p, "test")) if shared else point
            found.append(names | {"scored_at": at})
        return found

    def taggers(self) -> Names:
        """`tagger`: all of them."""
        return self.evaluated()

    def points(self, table: str = "") -> Names:
        """`point`: those of a table, or else of all."""
        tables = self._tables()
        if table and table not in tables:
            raise UserError(f"study '{self.name}' has no table '{table}'. {suggest(table, tables)}")
        return [{"point": point.name} for point in tables.get(table) or self._listed()]

    def varied_points(self) -> Names:
        """`point`: nominal, and those of the table of systematics."""
        return self.points(SYSTEMATICS if SYSTEMATICS in self._tables() else NOMINAL)

    def tables(self) -> Names:
        """`table`: all of them."""
        return [{"table": table} for table in self._tables()]

    def _tagger(self, name: str) -> str:
        if name not in self.study.taggers:
            advice = suggest(name, self.study.taggers)
            raise UserError(f"study '{self.name}' has no tagger '{name}'. {advice}")
        return name

    def _extras(self, point: str, tagger: str) -> tuple[str, ...]:
        """Each set of extras has training files of its own, so a new tagger retrains no other."""
        return self._taken(point, self._tagger(tagger)).extras(self.study)

    def _taken(self, point: str, tagger: str) -> Inputs:
        """A point may change a tagger's inputs, and still evaluate nominal's model."""
        return Inputs.of(self._at(at).taggers[tagger] for at in (NOMINAL, point))

    def _own_tested(self, point: str) -> Inputs:
        """What the taggers take that share a point's test sample, so that it is made once."""
        shared = self._simplest(point, lambda p: self._pipeline(p, "test"))
        names = {names["tagger"] for at in (shared, point) for names in self.evaluated(at)}
        return Inputs.of(self._at(at).taggers[name] for at in (NOMINAL, point) for name in names)

    def _own_inputs(self) -> dict[tuple[str, ...], Inputs]:
        """What each set of extras stands for."""
        study = self.study
        known = [self._taken(p.name, name) for p in self._listed() for name in study.taggers]
        known += [self._tested(point.name) for point in self._listed()]
        return {inputs.extras(study): inputs for inputs in known}

    def _reconstruction(
        self, point: str, role: Role, shards: list[ShardId], inputs: Inputs, extras: tuple[str, ...]
    ) -> ReconstructParams:
        pipeline, own = inputs.pipeline(study := self._at(point)), study.shards(role)
        if study.source.has_events:
            pipeline = pipeline.model_copy(update={"source": self._pipeline(point, role).source})
        unstored = () if study.source.has_events else tuple(s for s in shards if s in own)
        return ReconstructParams(pipeline=pipeline, role=role, extras=extras, unstored=unstored)

    def _models(self, point: str, tagger: str) -> Iterator[str]:
        yield tagger
        for replica in range(self._replicas(point, tagger)):
            yield f"{tagger}.replica{replica + 1}"

    def _replicas(self, point: str, tagger: str) -> int:
        """Nominal has them; other points if the study or their scan asks."""
        asked = point == NOMINAL or any(scan.replicas for scan in self._scans(point))
        return self.study.replicas_of(tagger) if asked or self.study.replicas else 0

    def _simplest(self, point: str, work_at: Callable[[str], object]) -> str:
        """Nominal, or one of a grid's two scans alone, if the work is the same there."""
        simpler = [NOMINAL, *(Point((value,)).name for value in self._point(point).values), point]
        return next(other for other in simpler if work_at(other) == work_at(point))

    def _scans(self, point: str) -> list[Scan]:
        return [self.study.scans[scan] for scan, _ in self._point(point).values]

    def _reference(self, point: str) -> Reference | None:
        """Purity needs to know how a point changes the yields."""
        study, matching = self.study, any(scan.match_spectrum for scan in self._scans(point))
        changed = self._pipeline(point, "test") != self._pipeline(NOMINAL, "test")
        changed |= self._at(point).modelling != study.modelling
        if not (changed and (matching or study.classes.mixture)):
            return None
        test = study.sample("test")
        return Reference(test=test, modelling=study.modelling, match_spectrum=matching)

    def _own_stock(self, point: str, role: Role, source: str) -> str:
        stock = Stock(self.study.seed, getattr(self._pipeline(point, role), source))
        self.stocks[stock.key] = stock
        stock.note()
        return stock.key

    def _cost(self, point: str, shards: list[ShardId]) -> Cost:
        study = self._at(point)
        cost = study.channel.cost(study.source, study.detector, [*map(study.source.size, shards)])
        pool = 0.004 * study.pileup_pool.events if study.detector.pileup.present else 0
        return replace(cost, megabytes=cost.megabytes + pool)

    def _own_blocks(self, role: Role) -> dict[str, list[ShardId]]:
        """The shards of the study's own sizes, in blocks that are worth a job each."""
        blocks: list[list[ShardId]] = []
        room = 0
        for shard in self.study.shards(role):
            if (jets := self.study.source.size(shard)) > room:
                blocks.append([])
                room = _JETS_PER_BLOCK
            blocks[-1].append(shard)
            room -= jets
        return {f"{role}_{number}": block for number, block in enumerate(blocks)}

    def _shards(self, point: str, part: str) -> list[ShardId]:
        if (part := part.partition(".")[0]).count("_") > 1:  # It names a shard.
            part = part.partition("_")[2] if "_file_" in part else part  # All samples share a file.
            return [Stock(self.study.seed, self._at(point).source).params(part).shard]
        if part not in (blocks := self._blocks(_role(part))):
            raise UserError(f"candidates/{part}.root: no such block. {suggest(part, blocks)}")
        if (source := self._at(point).source) == self.study.source or not source.has_events:
            return blocks[part]
        own = set(self._at(point).shards(_role(part)))  # Other files may be fewer.
        return [shard for shard in blocks[part] if shard in own]

    def _own_parts(self, point: str, role: Role, extras: tuple[str, ...]) -> Names:
        """Blocks, and one by one the shards that a larger size has beyond them."""
        wanted, suffix = (
            self._at(point).shards(role),
            _WEIGHTED * bool(self._at(point).modelling.changed),
        )
        at = self._simplest(point, lambda p: (self._pipeline(p, role), self._at(p).modelling))
        blocks = {name: set(block) for name, block in self._blocks(role).items()}
        held = set[ShardId]().union(*blocks.values())
        parts = [name for name, block in blocks.items() if block & set(wanted)]
        beyond = [shard for shard in wanted if shard not in held]
        parts += [f"{role}_" * (shard.role == "file") + shard.name for shard in beyond]
        return [
            {"reconstructed_at": at, "part": ".".join([part, *extras]) + suffix} for part in parts
        ]

    def _own_training(self, point: str, name: str, first: bool) -> TrainParams:
        study = self._at(point)
        tagger, trainings = study.taggers[self._tagger(name)], study.trainings_of(name)
        cascade = study.cascade if TWO_STAGE & set(trainings) else None
        try:
            tagger.require_libraries()
        except UserError as error:
            raise UserError(f"study '{self.name}': taggers.{name}: {error}") from error
        roles = [role for role in ROLES if role != "test" and (role != "C" or study.uses_c(name))]
        if continues := bool((stages := tagger.stages()) and not first):
            roles = [role for role in roles if role != "C"]
        tagger = stages[continues] if stages else tagger
        classes, labels = study.classes, study.labels
        choosing = tagger.chooses or (cascade is not None and len(cascade.cuts) > 1)
        return TrainParams(
            seed=study.seed,
            name=name,
            tagger=tagger.model_copy(update=_NOT_OF_A_FIT),
            replica=0,
            trainings=trainings,
            samples={role: study.sample(role) for role in roles},
            signal=labels[classes.signal],
            shares={labels[name]: share for name, share in classes.shares.items()},
            reweight=study.reweight,
            negative_weights=study.negative_weights,
            cascade=cascade,
            min_keep=study.loosest_working_point if cascade and cascade.score else 0,
            working_points=study.evaluation.working_points if choosing else (),
            continues=continues,
            metric=study.traits.metric,
            mixture={labels[name]: share for name, share in classes.mixture.items() if choosing},
        )


def _role(part: str) -> Role:
    return cast(Role, part.partition("_")[0])
