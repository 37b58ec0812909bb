"""The functions that one rule is written with: its inputs, key, parameters and resources."""

import inspect
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tagscan.cost import Cost
from tagscan.errors import UserError
from tagscan.evaluate.settings import NOMINAL
from tagscan.fingerprints import digest, fingerprint, modules_of
from tagscan.flow import records
from tagscan.flow.plan import Names, Task

if TYPE_CHECKING:
    from tagscan.flow.rules import Flow

Wildcards = Any
_parameters = cache(lambda function: inspect.signature(function).parameters)


@contextmanager
def plainly() -> Iterator[None]:
    """Snakemake would bury a message under a traceback; it lets an exit through."""
    try:
        yield
    except (UserError, OSError) as error:
        raise SystemExit(f"tagscan: {error}") from None


@dataclass(frozen=True)
class Step:
    """One rule's input, params and resource functions."""

    flow: "Flow"
    rule: str
    _inputs: list[Callable[[Wildcards], list[str]]] = field(default_factory=list)
    _tasks: dict[tuple[str, ...], Task] = field(default_factory=dict)

    def reads(self, path: str, names: Callable[..., Names] | None = None) -> Any:
        """An input: the path, filled by the job's wildcards and each of these names of its plan.

        The keys of these files count in the job's own.
        """

        def files(wildcards: Wildcards) -> list[str]:
            given = dict(wildcards.items())
            with plainly():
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
            with plainly():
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
        with plainly():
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
