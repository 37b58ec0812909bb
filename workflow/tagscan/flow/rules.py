"""The functions that the rules are written with: inputs, keys, resources and the run's hooks."""

import inspect
import json
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from tagscan.cost import Cost
from tagscan.errors import UserError
from tagscan.evaluate.settings import NOMINAL
from tagscan.fingerprints import WORKFLOW, digest, fingerprint, modules_of
from tagscan.flow import closing, leftovers, previous, prune, records, samples
from tagscan.flow.cluster import prepare_executor
from tagscan.flow.forecast import Work
from tagscan.flow.plan import Names, Plan, Task
from tagscan.flow.request import LIBRARY, read_request
from tagscan.flow.terminal import watch
from tagscan.report.sample import scan_caveats

Wildcards = Any
_parameters = cache(lambda function: inspect.signature(function).parameters)


@contextmanager
def _plainly() -> Iterator[None]:
    """Snakemake would bury a message under a traceback; it lets an exit through."""
    try:
        yield
    except (UserError, OSError) as error:
        raise SystemExit(f"tagscan: {error}") from None


class Flow:
    """The studies that a run touches, and the key of each of their files."""

    def __init__(self, workflow: Any, checkpoints: Any) -> None:
        self.workflow, self._checkpoints = workflow, checkpoints
        settings = workflow.config_settings
        included = Path(workflow.main_snakefile).resolve().parent != WORKFLOW
        with _plainly():
            files = [*map(Path, settings.configfiles or ())]
            self._request = read_request(files, settings.config, foreign_keys=included)
        if (deployment := workflow.deployment_settings) and not shutil.which("conda"):
            # No job needs conda, but under --use-conda Snakemake would ask it for its folder.
            deployment.conda_base_path = deployment.conda_base_path or Path(sys.prefix)
        self._plans: dict[str, Plan] = {}
        self._steps: dict[str, Step] = {}
        self.key_of = cache(self._key_of)
        self._terminal = watch(self)

    def hook(self, name: str, own: Callable[[], object]) -> None:
        """Set a handler such as `onstart`. That of an including Snakefile runs after it."""
        register = getattr(self.workflow, name)
        register(lambda log: own())
        setattr(self.workflow, name, lambda later: register(lambda log: (own(), later(log))))

    def step(self, rule: str) -> "Step":
        """The functions for the rule of this name."""
        return self._steps.setdefault(rule, Step(self, rule))

    def studies(self) -> list[str]:
        """The studies that can be targets by name. The rest run through `--config study=NAME`."""
        return [name for name in LIBRARY.study_names() if not self.workflow.is_rule(name)]

    def report_of(self, path: str, study: str | None = None) -> Callable[[Wildcards], str]:
        """An input function. A study is read only then, so that a broken one blocks no other."""

        def report(wildcards: Wildcards) -> str:
            with _plainly():
                name = study or wildcards.get("study") or self._request.study
                return path.format(study=self.plan(name).name)

        return report

    def made_events(self, wildcards: Mapping[str, str]) -> list[str]:
        """The event files of a study that a user's own rules make."""
        rules = [rule for rule in self.workflow.rules if rule.name != "unknown_study"]
        names = LIBRARY.event_patterns(wildcards["study"], self._request.overrides)
        return [name for name in names if any(rule.is_producer(name) for rule in rules)]

    @staticmethod
    def environment(wildcards: Wildcards) -> None:
        """Ask conda for no other environment: keys hold the versions of the libraries here."""

    def plan(self, name: str) -> Plan:
        """A study's plan. It needs the event files, so any rule that makes them runs first."""
        if name not in self._plans:
            self._lift_rate_limit()
            if self.made_events({"study": name}):
                self._checkpoints.event_files.get(study=name)
            self._plans[name] = Plan(name, LIBRARY.load(name, self._request.overrides))
        return self._plans[name]

    def _lift_rate_limit(self) -> None:
        """The default limit on submissions protects a cluster. In a local run it only leaves a
        timer behind for each job, and those come to take a tenth of a core."""
        settings = self.workflow.scheduling_settings  # known only once the graph is being built
        limit = settings and self.workflow.local_exec and settings.max_jobs_per_timespan
        if limit and limit.max_jobs / limit.timespan >= 100:
            settings.max_jobs_per_timespan = None

    def stock(self, key: str) -> samples.Stock:
        """What a folder of results/_samples stands for. Its path names no study."""
        known = (plan.stocks.get(key) for plan in self._plans.values())
        if found := next(filter(None, known), None) or samples.noted(key):
            return found
        raise UserError(f"results/_samples/{key}: no study that was run here has these settings")

    def _producer(self, path: str) -> tuple["Step", Wildcards]:
        for step in self._steps.values():
            if (rule := self.workflow.get_rule(step.rule)).is_producer(path):
                return step, rule.get_wildcards(path)
        raise UserError(f"{path}: no rule makes it")

    def _key_of(self, path: str) -> str:
        step, wildcards = self._producer(path)
        return step.key(wildcards)

    def start(self) -> None:
        """Keep the last results, and then remove those that this run outdates and leaves be."""
        if not self.workflow.local_exec:
            prepare_executor(self.workflow.executor_settings)
        elif self.workflow.is_main_process and sys.platform == "linux":  # where forking is safe
            from tagscan.flow.local_jobs import fork_jobs

            fork_jobs(self._steps)
        dag = self.workflow.dag
        prune.mark_used({key for job in dag.jobs if (key := job.wildcards.get("sample"))})
        keys: dict[str, dict[Path, str]] = defaultdict(dict)
        with _plainly():
            for job in dag.needrun_jobs():
                if job.rule.name == "event_files":  # What new events change is not yet known.
                    previous.keep_previous(Path("results", job.wildcards.study), None)
                elif job.rule.name in self._steps and job.wildcards.get("study") in self._plans:
                    keys[job.wildcards.study] |= {Path(f): self.key_of(str(f)) for f in job.output}
            for study, written in keys.items():
                outdated = leftovers.outdated_by(Path("results", study), written)
                previous.keep_previous(Path("results", study), [*written, *outdated])
                leftovers.remove(outdated)

    def finish(self) -> None:
        """Tidy each study that now has its report, and show what was asked for."""
        if self._terminal:
            self._terminal.stop(succeeded=True)
        for job in (job for job in self.workflow.dag.jobs if job.rule.name == "write_report"):
            leftovers.remove(leftovers.left_over(Path("results", job.wildcards.study), self.key_of))
        self.show_results()

    def fail(self) -> None:
        """Say how far the run came."""
        if self._terminal:
            self._terminal.stop()

    def show_results(self) -> None:
        """Print the results that the run's targets name, as far as they exist."""
        dag, targets = self.workflow.dag, list[str]()
        for job in sorted(dag.targetjobs, key=lambda job: job.jobid):
            asked = [file for file in job.output if file in dag.targetfiles]
            targets += map(str, job.input if job.rule.norun else asked or job.output)

        def is_current(path: Path) -> bool:
            return records.key_of(path) == self.key_of(str(path))

        made = (target for target in targets if Path(target).exists())
        for text in closing.results_asked_for(made, self.plan, is_current):
            print(text, flush=True)

    def titles(self, studies: Collection[str]) -> list[str]:
        """For each of these studies that has been read: its name and title, and any caveats."""
        lines = []
        for plan in (plan for name, plan in self._plans.items() if name in studies):
            title = plan.study.title
            lines += [plan.name + f": {title}" * bool(title), *scan_caveats(plan.study)]
        return lines

    def work(
        self, rule: str, wildcards: Wildcards, needs: tuple[Hashable, ...] = ()
    ) -> Work | None:
        """What a job is expected to cost, if its rule is one of ours."""
        if rule not in self._steps:
            return None
        kind = wildcards.get("tagger") or wildcards.get("model", "").partition(".")[0]
        return Work(rule, kind, self._steps[rule].cost(wildcards), needs)

    def all_work(self, path: str) -> dict[Hashable, Work]:
        """The jobs that make a file from nothing, each under one of its outputs."""
        found: dict[Hashable, Work] = {}
        waiting, seen = [path], {path}
        while waiting:
            step, wildcards = self._producer(path := waiting.pop())
            needs = step.inputs(wildcards)
            if work := self.work(step.rule, wildcards, tuple(needs)):
                found[path] = work
            waiting += set(needs) - seen
            seen.update(needs)
        return found


@dataclass(frozen=True)
class Step:
    """One rule's input, params and resource functions."""

    flow: Flow
    rule: str
    _inputs: list[Callable[[Wildcards], list[str]]] = field(default_factory=list)
    _tasks: dict[tuple[str, ...], Task] = field(default_factory=dict)

    def reads(self, path: str, names: Callable[..., Names] | None = None) -> Any:
        """An input: the path, filled by the job's wildcards and each of these names of its plan.

        The keys of these files count in the job's own.
        """

        def files(wildcards: Wildcards) -> list[str]:
            given = dict(wildcards.items())
            with _plainly():
                plan = self.flow.plan(given["study"])
                found = (
                    names(plan, **{k: given[k] for k in _parameters(names) if k in given})
                    if names
                    else [{}]
                )
            return [path.format(**given | own) for own in found]

        self._inputs.append(files)
        return files

    def inputs(self, wildcards: Wildcards) -> list[str]:
        """The files that a job reads."""
        return [path for files in self._inputs for path in files(wildcards)]

    def cost(self, wildcards: Wildcards) -> Cost:
        """What a job is expected to use."""
        return self._task(wildcards).cost

    def key(self, wildcards: Wildcards) -> str:
        """A hash that changes whenever the job's outputs would."""
        if sample := wildcards.get("sample"):
            return digest(sample, wildcards.get("shard") or wildcards.get("part"))
        task = self._task(wildcards)
        code = fingerprint(self.rule, self.modules(wildcards))
        params = task.params.model_dump(mode="json")
        return digest(self.rule, code, params, self._upstream(wildcards), task.outside)

    def modules(self, wildcards: Wildcards) -> frozenset[str]:
        """The modules that define a job's settings."""
        return frozenset(modules_of(self._task(wildcards).params))

    def _upstream(self, wildcards: Wildcards) -> list[list[str]]:
        return [list(map(self.flow.key_of, files(wildcards))) for files in self._inputs]

    def _task(self, wildcards: Wildcards) -> Task:
        given = dict(wildcards.items())
        if (identity := tuple(given[name] for name in sorted(given))) not in self._tasks:
            with _plainly():
                if sample := given.pop("sample", None):
                    params = self.flow.stock(sample).params(*given.values())
                    task = Task(params, params.source.cost(params.shard))
                else:
                    task = getattr(self.flow.plan(given.pop("study")), self.rule)(**given)
            self._tasks[identity] = task
        return self._tasks[identity]

    def trigger(self, wildcards: Wildcards) -> str:
        """An input that is newer than the job's outputs exactly if they are stale or damaged."""
        patterns, given = self.flow.workflow.get_rule(self.rule).output, dict(wildcards.items())
        outputs = [str(pattern.apply_wildcards(given)) for pattern in patterns]
        with _plainly():
            return str(records.trigger([*map(Path, outputs)], self.flow.key_of(outputs[0])))

    def task(self, wildcards: Wildcards) -> str:
        """All that the job's script is told, as JSON."""
        params = self._task(wildcards).params.model_dump(mode="json")
        upstream = sorted({key for keys in self._upstream(wildcards) for key in keys})
        return json.dumps({"params": params, "key": self.key(wildcards), "upstream": upstream})

    def priority(self, wildcards: Wildcards) -> float:
        """Nominal trainings are the longest jobs, so they and what they need go first.

        The first reconstruction then also compiles the kernels while other cores still generate.
        """
        if self.rule == "train_tagger":
            return 4 + self.cost(wildcards).seconds
        part = wildcards.get("shard") or wildcards.get("part")
        if part.startswith("test") or wildcards.get("point", NOMINAL) != NOMINAL:
            return 0
        return 3 if self.rule == "reconstruct_jets" else 1 + int(part.startswith("A"))

    def threads(self, wildcards: Wildcards) -> int:
        """The cores that the job uses."""
        return self.cost(wildcards).threads

    def gpu(self, wildcards: Wildcards) -> int:
        """No GPU, unless the run was given some: a cluster without any would refuse the job."""
        offered = "gpu" in self.flow.workflow.resource_settings.resources
        return self.cost(wildcards).gpus if offered else 0

    def mem_mb(self, wildcards: Wildcards, attempt: int, threads: int) -> int:
        """The memory to request."""
        return self.cost(wildcards).mem_mb(attempt, threads)

    def runtime(self, wildcards: Wildcards, attempt: int) -> int:
        """The minutes to request."""
        return self.cost(wildcards).minutes(attempt)
