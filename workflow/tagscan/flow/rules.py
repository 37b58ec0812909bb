"""A run as the rules see it: its studies, the key of each of their files, and its hooks."""

import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from tagscan.errors import UserError
from tagscan.fingerprints import WORKFLOW
from tagscan.flow import closing, leftovers, previous, prune, records, samples
from tagscan.flow.cluster import prepare_executor
from tagscan.flow.forecast import Work
from tagscan.flow.plan import Plan
from tagscan.flow.request import LIBRARY, Request, read_request
from tagscan.flow.steps import Step, Wildcards, plainly
from tagscan.flow.terminal import watch
from tagscan.report.sample import scan_caveats


class Flow:
    """The studies that a run touches, and the key of each of their files."""

    def __init__(self, workflow: Any, checkpoints: Any) -> None:
        self.workflow, self._checkpoints = workflow, checkpoints
        self._read_request()  # A fault shows at once.
        if (deployment := workflow.deployment_settings) and not shutil.which("conda"):
            # No job needs conda, but under --use-conda Snakemake would ask it for its folder.
            deployment.conda_base_path = deployment.conda_base_path or Path(sys.prefix)
        self._plans: dict[str, Plan] = {}
        self._steps: dict[str, Step] = {}
        self.key_of = cache(self._key_of)
        self._terminal = watch(self)

    def _read_request(self) -> Request:
        workflow, settings = self.workflow, self.workflow.config_settings
        included = Path(workflow.main_snakefile).resolve().parent != WORKFLOW
        given = [*map(Path, settings.configfiles or ())]
        named = [path for path in map(Path, workflow.configfiles) if path not in given] * included
        with plainly():
            files = [*(path for path in named if path.exists()), *given]
            return read_request(files, settings.config, foreign_keys=included)

    @cached_property
    def _request(self) -> Request:
        """Only once the rules are read, as an including Snakefile may name a `configfile` late."""
        return self._read_request()

    def hook(self, name: str, own: Callable[[], object]) -> None:
        """Set a handler such as `onstart`. That of an including Snakefile runs after it."""
        register = getattr(self.workflow, name)
        register(lambda log: own())
        setattr(self.workflow, name, lambda later: register(lambda log: (own(), later(log))))

    def step(self, rule: str) -> Step:
        """The functions for the rule of this name."""
        return self._steps.setdefault(rule, Step(self, rule))

    def studies(self) -> list[str]:
        """The studies that can be targets by name. The rest run through `--config study=NAME`."""
        return [name for name in LIBRARY.study_names() if not self.workflow.is_rule(name)]

    def report_of(self, path: str, study: str | None = None) -> Callable[[Wildcards], str]:
        """An input function. A study is read only then, so that a broken one blocks no other."""

        def report(wildcards: Wildcards) -> str:
            with plainly():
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

    def _producer(self, path: str) -> tuple[Step, Wildcards]:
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
        with plainly():
            for job in dag.needrun_jobs():
                if job.rule.name == "event_files":  # What new events change is not yet known.
                    previous.keep_previous(Path("results", job.wildcards.study), None)
                elif job.rule.name in self._steps and job.wildcards.get("study") in self._plans:
                    keys[job.wildcards.study] |= {Path(f): self.key_of(str(f)) for f in job.output}
            for study, written in keys.items():
                outdated = leftovers.outdated_by(Path("results", study), written, self.key_of)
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
