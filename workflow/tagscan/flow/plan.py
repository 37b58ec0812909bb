"""A study's tasks. Each public method stands for the rule of its name, and takes its wildcards."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import cast

from tagscan.errors import UserError, suggest
from tagscan.evaluate.settings import EvaluateOrder
from tagscan.export.settings import JetsOrder, OnnxOrder
from tagscan.fields import Settings
from tagscan.flow import resources
from tagscan.flow.fingerprints import digest, fingerprint, versions
from tagscan.flow.resources import Cost
from tagscan.flow.samples import pool_tasks, sample_of, shard_tasks, shards_of, size_of
from tagscan.flow.task import Task
from tagscan.generate.settings import ROLES, Role, ShardId
from tagscan.report.settings import ReportOrder
from tagscan.score.settings import ScoreOrder
from tagscan.study.channels import AnyStudy
from tagscan.study.library import checked_point
from tagscan.study.points import Point, listed_points, modes, settings_at, table_points
from tagscan.train.settings import TWO_STAGE, TrainOrder

_JETS_PER_BLOCK = 2_000_000
_NOT_OF_A_FIT = {"label": "", "trainings": None, "scans": "retrain", "replicas": None}
_NO_SCANS: dict[str, object] = {"scans": {}, "grids": {}}


class Plan:
    def __init__(self, name: str, study: AnyStudy) -> None:
        self.name, self.study = name, study
        self._at = cache(partial(settings_at, study))
        self._point = cache(partial(checked_point, study))
        self._parts = cache(self._own_parts)
        self._reconstruct = cache(self._reconstruct_task)
        self._train = cache(self._train_task)
        self._score = cache(self._score_task)
        self._evaluate = cache(self._evaluate_task)

    def reconstruct_jets(self, point: str, part: str) -> Task:
        role, _, which = part.partition("_")
        flavour, _, index = which.rpartition("_")
        blocks = self._parts(cast(Role, role))
        if part in blocks:
            return self._reconstruct(self._point(point), part, blocks[part])
        if not flavour:
            raise UserError(f"candidates/{part}.root: no such block. {suggest(part, blocks)}")
        shard = ShardId.model_validate({"role": role, "flavour": flavour, "index": index})
        return self._reconstruct(self._point(point), part, (shard,))

    def train_tagger(self, point: str, model: str) -> Task:
        tagger, _, replica = model.partition(".replica")
        return self._train(self._point(point), self._tagger(tagger), int(replica or 0))

    def score_tagger(self, point: str, tagger: str) -> Task:
        if not any(modes(self.study, self._point(point), self._tagger(tagger))):
            raise UserError(f"taggers.{tagger}.scans: it is not evaluated at '{point}'")
        return self._score(self._point(point), tagger)

    def evaluate_point(self, point: str) -> Task:
        return self._evaluate(self._point(point))

    def write_table(self, table: str) -> Task:
        points = table_points(self.study)
        if table not in points:
            raise UserError(f"study '{self.name}' has no table '{table}'. {suggest(table, points)}")
        # A table's order holds no scan but its own, so that another's new value leaves it be.
        scans = {scan for point in points[table] for scan, _ in point.values} | {table}
        scans |= set(self.study.grids.get(table, ()))
        own = {
            "scans": {name: scan for name, scan in self.study.scans.items() if name in scans},
            "grids": {name: grid for name, grid in self.study.grids.items() if name == table},
        }
        order = ReportOrder(name=self.name, study=self.study.model_copy(update=own), table=table)
        needs = {"evaluations": [self._evaluate(point) for point in points[table]]}
        return self._task("write_table", {"table": table}, order, resources.SUMMARY, needs)

    def summarise_study(self) -> Task:
        return self._summary("summarise_study")

    def export_hepdata(self) -> Task:
        return self._summary("export_hepdata")

    def export_corrections(self) -> Task:
        order = ReportOrder(name=self.name, study=self.study.model_copy(update=_NO_SCANS))
        needs = {"evaluations": [self._evaluate(Point())]}
        return self._task("export_corrections", {}, order, resources.SUMMARY, needs)

    def draw_figures(self) -> Task:
        nominal, test = Point(), sample_of(self.study, "test")
        return self._summary(
            "draw_figures",
            resources.figures(sum(test.jets.values()), len(listed_points(self.study))),
            candidates=self._candidates(nominal, "test"),
            models=[
                task for tagger in self.study.taggers for task in self._models(nominal, tagger)
            ],
            scores=[self._score(nominal, tagger) for tagger in self.study.taggers],
        )

    def write_report(self) -> Task:
        return self._summary(
            "write_report",
            summary=[self.summarise_study()],
            tables=[self.write_table(table) for table in table_points(self.study)],
            figures=[self.draw_figures()],
            hepdata=[self.export_hepdata()],
            corrections=[self.export_corrections()],
        )

    def export_jets(self, point: str, role: str, suffix: str) -> Task:
        where, sample = self._point(point), cast(Role, role)
        study, shards = self._at(where), shards_of(self._at(where), sample)
        if suffix == "h5" and study.channel != "jets":
            raise UserError(f"exports/{point}/{role}.h5: that layout is for jets. Ask for .root")
        order = JetsOrder(recipe=study.recipe(sample, True), sample=sample_of(study, sample))
        needs = self._truth(study, sample, shards)
        needs["models"] = [self._models(Point(), tagger)[0] for tagger in study.taggers]
        once = resources.reconstruction(order.recipe, [size_of(study, shard) for shard in shards])
        cost = Cost(once.seconds * (3 + len(study.taggers)), once.megabytes * 2)
        return self._task(
            "export_jets", {"point": point, "role": role, "suffix": suffix}, order, cost, needs
        )

    def export_onnx(self, tagger: str, training: str) -> Task:
        settings = self.study.taggers[self._tagger(tagger)]
        offered = [name for name in self.study.trainings_of(tagger) if name != "gated"]
        if settings.kind not in ("bdt", "ann", "transformer"):
            raise UserError(f"taggers.{tagger}: only bdt, ann and transformer export to ONNX")
        if training not in offered:
            raise UserError(
                f"{tagger} has no single model '{training}'. {suggest(training, offered)}"
            )
        wildcards = {"tagger": tagger, "training": training}
        needs = {"models": self._models(Point(), tagger)[:1]}
        order = OnnxOrder(training=training)
        return self._task("export_onnx", wildcards, order, resources.SUMMARY, needs)

    def _tagger(self, name: str) -> str:
        if name not in self.study.taggers:
            advice = suggest(name, self.study.taggers)
            raise UserError(f"study '{self.name}' has no tagger '{name}'. {advice}")
        return name

    def _task(
        self,
        rule: str,
        wildcards: Mapping[str, str],
        order: Settings,
        cost: Cost,
        needs: Mapping[str, Sequence[Task]],
        *also: object,
    ) -> Task:
        upstream = {name: [task.key for task in tasks] for name, tasks in needs.items()}
        key = digest(rule, fingerprint(rule), order.model_dump(mode="json"), upstream, *also)
        return Task({"study": self.name, **wildcards}, key, order, cost, needs)

    def _summary(self, rule: str, cost: Cost = resources.SUMMARY, **needs: list[Task]) -> Task:
        order = ReportOrder(name=self.name, study=self.study, test=sample_of(self.study, "test"))
        needs["evaluations"] = [self._evaluate(point) for point in listed_points(self.study)]
        return self._task(rule, {}, order, cost, needs)

    def _shared(self, point: Point, task_at: Callable[[Point], Task]) -> Task:
        """The same task at a simpler point, if what this point changes leaves it as it is."""
        simpler = [Point(), *(Point((value,)) for value in point.values), point]
        return next(task_at(other) for other in simpler if task_at(other).key == task_at(point).key)

    def _own_parts(self, role: Role) -> dict[str, tuple[ShardId, ...]]:
        """The shards of the study's own sizes, in blocks that are worth a job each."""
        blocks: list[list[ShardId]] = []
        room = 0
        for shard in shards_of(self.study, role):
            jets = size_of(self.study, shard)
            if jets > room:
                blocks.append([])
                room = _JETS_PER_BLOCK
            blocks[-1].append(shard)
            room -= jets
        return {f"{role}_{number}": tuple(block) for number, block in enumerate(blocks)}

    def _candidates(self, point: Point, role: Role) -> list[Task]:
        """Blocks, and one by one the shards that a larger size has beyond them."""
        wanted = shards_of(self._at(point), role)
        parts = {n: block for n, block in self._parts(role).items() if set(block) & set(wanted)}
        held = {shard for block in parts.values() for shard in block}
        parts |= {shard.name: (shard,) for shard in wanted if shard not in held}
        return [
            self._shared(point, partial(self._reconstruct, part=name, shards=shards))
            for name, shards in parts.items()
        ]

    def _truth(
        self, study: AnyStudy, role: Role, shards: Sequence[ShardId]
    ) -> dict[str, list[Task]]:
        pool = pool_tasks(study, "test" if role == "test" else "training")
        return {
            "shards": shard_tasks(study, shards),
            "pool": pool if study.detector.pileup.present else [],
        }

    def _reconstruct_task(self, point: Point, part: str, shards: tuple[ShardId, ...]) -> Task:
        study, role = self._at(point), cast(Role, part.partition("_")[0])
        order = study.recipe(role)
        cost = resources.reconstruction(order, [size_of(study, shard) for shard in shards])
        wildcards = {"point": point.name, "part": part}
        return self._task(
            "reconstruct_jets", wildcards, order, cost, self._truth(study, role, shards)
        )

    def _models(self, point: Point, tagger: str, tested: Point | None = None) -> list[Task]:
        """The training itself, then the replicas that it has where it is `tested`."""
        replicas = self.study.replicas_of(tagger, at_nominal=not (tested or point).values)
        return [
            self._shared(point, partial(self._train, name=tagger, replica=replica))
            for replica in range(replicas + 1)
        ]

    def _train_task(self, point: Point, name: str, replica: int) -> Task:
        study = self._at(point)
        tagger, trainings = study.taggers[name], study.trainings_of(name)
        cascade = study.cascade if TWO_STAGE & set(trainings) else None
        try:
            tagger.require_libraries()
        except UserError as error:
            raise UserError(f"study '{self.name}': taggers.{name}: {error}") from error
        roles = [role for role in ROLES if role != "test" and (role != "C" or study.uses_c(name))]
        classes, labels = study.classes, study.labels
        choosing = tagger.chooses or (cascade is not None and len(cascade.cuts) > 1)
        order = TrainOrder(
            seed=study.seed,
            name=name,
            tagger=tagger.model_copy(update=_NOT_OF_A_FIT),
            replica=replica,
            trainings=trainings,
            samples={role: sample_of(study, role) for role in roles},
            signal=labels[classes.signal],
            shares={labels[name]: share for name, share in classes.shares.items()},
            reweight=study.reweight,
            negative_weights=study.negative_weights,
            cascade=cascade,
            min_keep=study.loosest_working_point if cascade and cascade.score else 0,
            working_points=study.evaluation.working_points if choosing else (),
            channel=study.channel,
            mixture={labels[name]: share for name, share in classes.mixture.items() if choosing},
        )
        wildcards = {"point": point.name, "model": f"{name}.replica{replica}" if replica else name}
        needs = {"candidates": [task for role in roles for task in self._candidates(point, role)]}
        outside = versions(*tagger.libraries), tagger.fingerprint()
        return self._task(
            "train_tagger", wildcards, order, resources.training(order), needs, outside
        )

    def _score_task(self, point: Point, tagger: str) -> Task:
        retrained, frozen = modes(self.study, point, tagger)
        needs = {
            "candidates": self._candidates(point, "test"),
            "models": self._models(point, tagger) if retrained else [],
            "frozen": self._models(Point(), tagger, point) if frozen else [],
        }
        order = ScoreOrder(test=sample_of(self.study, "test"), kind=self.study.taggers[tagger].kind)
        cost = resources.scoring(
            sum(order.test.jets.values()),
            len(needs["models"]) + len(needs["frozen"]),
            self._at(point).taggers[tagger],
        )
        return self._task(
            "score_tagger", {"point": point.name, "tagger": tagger}, order, cost, needs
        )

    def _evaluate_task(self, point: Point) -> Task:
        study, classes, labels = self.study, self.study.classes, self.study.labels
        taggers = tuple(name for name in study.taggers if any(modes(study, point, name)))
        order = EvaluateOrder(
            seed=study.seed,
            point=point.name,
            taggers=taggers,
            test=sample_of(study, "test"),
            channel=study.channel,
            signal=labels[classes.signal],
            backgrounds={name: labels[own] for name, own in classes.backgrounds.items()},
            mixture={labels[name]: share for name, share in classes.mixture.items()},
            evaluation=study.evaluation,
        )
        here, nominal = self._candidates(point, "test"), self._candidates(Point(), "test")
        needs = {
            "candidates": here,
            "nominal": nominal if classes.mixture and here[0].key != nominal[0].key else [],
            "scores": [self._score(point, tagger) for tagger in taggers],
        }
        columns = 2 * sum(
            len(study.trainings_of(name)) * (1 + study.replicas_of(name, not point.values))
            for name in taggers
        )
        jets = sum(order.test.jets.values())
        cost = resources.evaluation(jets, columns, study.evaluation.resamples)
        return self._task("evaluate_point", {"point": point.name}, order, cost, needs)
