"""The plan, in the shapes that Snakemake's rules ask for."""

import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from tagscan.errors import UserError
from tagscan.evaluate.settings import NOMINAL
from tagscan.flow import leftovers, previous, prune, receipts
from tagscan.flow.cluster import choose_status_command
from tagscan.flow.plan import Plan
from tagscan.flow.request import LIBRARY, read_request
from tagscan.flow.samples import Part, pool_tasks, sample_key, shard_tasks
from tagscan.flow.task import Task
from tagscan.generate.settings import ShardId


@contextmanager
def _plainly() -> Iterator[None]:
    """Snakemake would bury a message under a traceback; it lets an exit through."""
    try:
        yield
    except (UserError, OSError) as error:
        raise SystemExit(f"tagscan: {error}") from None


class Flow:
    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        settings = workflow.config_settings
        with _plainly():
            self._request = read_request([*map(Path, settings.configfiles or ())], settings.config)
        if (deployment := workflow.deployment_settings) and not shutil.which("conda"):
            # No job needs conda, but under --use-conda Snakemake would ask it for its folder.
            deployment.conda_base_path = deployment.conda_base_path or Path(sys.prefix)
        self._plans: dict[str, Plan] = {}
        self._tasks: dict[tuple[str, ...], Task] = {}

    def stage(self, rule: str) -> "Stage":
        return Stage(self, rule)

    def studies(self) -> list[str]:
        """Those that can be targets by name. The rest still run through `--config study=NAME`."""
        return [name for name in LIBRARY.study_names() if not self.workflow.is_rule(name)]

    def report_of(self, path: str, study: str | None = None) -> Callable[[Any], str]:
        """A study is read only once it is asked for, so that a broken one blocks no other."""

        def report(wildcards: Any) -> str:
            with _plainly():
                name = study or wildcards.get("study") or self._request.study
                return path.format(study=self.plan(name).name)

        return report

    @staticmethod
    def environment(wildcards: Any) -> None:
        """Ask conda for no other environment, even under --use-conda.

        The results' keys hold the versions of the libraries here, so the jobs must run here too.
        """

    def plan(self, name: str) -> Plan:
        if name not in self._plans:
            self._plans[name] = Plan(name, LIBRARY.load(name, self._request.overrides))
        return self._plans[name]

    def task(self, rule: str, wildcards: Any) -> Task:
        given = dict(wildcards.items())
        identity = (rule, *given.values())
        if identity not in self._tasks:
            with _plainly():
                if "sample" in given:
                    task = self._sample_task(**given)
                else:
                    task = getattr(self.plan(given.pop("study")), rule)(**given)
            self._tasks[identity] = task
        return self._tasks[identity]

    def _sample_task(self, sample: str, shard: str = "", part: str = "") -> Task:
        """A sample's path names no study, so find one that uses it."""
        for name in dict.fromkeys([*self._plans, self._request.study, *LIBRARY.study_names()]):
            with suppress(UserError):
                study = self.plan(name).study
                if shard and sample_key(study) == sample:
                    identity = dict(
                        zip(("role", "flavour", "index"), shard.split("_"), strict=True)
                    )
                    return shard_tasks(study, [ShardId.model_validate(identity)])[0]
                for task in pool_tasks(study, cast(Part, part)) if part else ():
                    if task.wildcards["sample"] == sample:
                        return task
        raise UserError(f"results/_samples/{sample}: no study has these settings")

    def start(self) -> None:
        # The limit on submissions protects a cluster. It also leaves a timer behind for every
        # finished job, which in a long local run come to take a tenth of a core.
        limit = self.workflow.scheduler.job_rate_limiter
        if self.workflow.local_exec and limit and limit.max_jobs / limit.timespan >= 100:
            self.workflow.scheduler.job_rate_limiter = None
        if not self.workflow.local_exec:
            choose_status_command(self.workflow.executor_settings)
        prune.mark_used(
            {key for job in self.workflow.dag.jobs if (key := job.wildcards.get("sample"))}
        )
        self._make_way()

    def _make_way(self) -> None:
        """Keep the last results, and then remove those that this run outdates and leaves be."""
        keys: dict[str, dict[Path, str]] = defaultdict(dict)
        for job in self.workflow.dag.needrun_jobs():
            if (study := job.wildcards.get("study")) and hasattr(Plan, job.rule.name):
                key = self.task(job.rule.name, job.wildcards).key
                keys[study] |= {Path(str(file)): key for file in job.output}
        with _plainly():
            for study, written in keys.items():
                outdated = leftovers.outdated_by(Path("results", study), written)
                previous.keep_previous(Path("results", study), [*written, *outdated])
                leftovers.remove(outdated)

    def announce(self) -> None:
        for job in self.workflow.dag.jobs:
            if job.rule.name == "write_report":
                folder = Path("results", job.wildcards.study)
                print(f"\n{(folder / 'tables/nominal.md').read_text(encoding='utf-8')}")
                print(f"Results: {folder.resolve()}\nReport:  {(folder / 'report.html').resolve()}")


@dataclass(frozen=True)
class Stage:
    """One rule's input, params and resource functions."""

    flow: Flow
    rule: str

    def needs(self, name: str, path: str) -> Callable[[Any], list[str]]:
        def files(wildcards: Any) -> list[str]:
            tasks = self.flow.task(self.rule, wildcards).needs[name]
            return [path.format(**task.wildcards) for task in tasks]

        return files

    def out_of_date(self, wildcards: Any) -> str:
        patterns = self.flow.workflow.get_rule(self.rule).output
        outputs = [
            Path(str(pattern.apply_wildcards(dict(wildcards.items())))) for pattern in patterns
        ]
        with _plainly():
            return str(receipts.signal(outputs, self.flow.task(self.rule, wildcards).key))

    def task(self, wildcards: Any) -> str:
        return self.flow.task(self.rule, wildcards).to_json()

    def priority(self, wildcards: Any) -> float:
        """Nominal trainings are the longest jobs, so they and what they need go first.

        The first reconstruction then also compiles the kernels while other cores still generate.
        """
        task = self.flow.task(self.rule, wildcards)
        if self.rule == "train_tagger":
            return 4 + task.cost.seconds
        part = task.wildcards.get("shard") or task.wildcards["part"]
        if part.startswith("test") or task.wildcards.get("point", NOMINAL) != NOMINAL:
            return 0
        return 3 if self.rule == "reconstruct_jets" else 1 + part.startswith("A")

    def threads(self, wildcards: Any) -> int:
        return self.flow.task(self.rule, wildcards).cost.threads

    def gpu(self, wildcards: Any) -> int:
        """None, unless the run was given some: a cluster without any would refuse the job."""
        offered = "gpu" in self.flow.workflow.resource_settings.resources
        return self.flow.task(self.rule, wildcards).cost.gpus if offered else 0

    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        return self.flow.task(self.rule, wildcards).cost.mem_mb(attempt)

    def runtime(self, wildcards: Any, attempt: int) -> int:
        return self.flow.task(self.rule, wildcards).cost.minutes(attempt)
