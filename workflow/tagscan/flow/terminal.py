"""What a run shows in place of Snakemake's own log: its plan, its progress, and any failure."""

import logging
import os
import re
import time
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

from tagscan.cost import Cost
from tagscan.flow import job as jobs
from tagscan.flow import records
from tagscan.flow.cluster import waits_in_groups
from tagscan.flow.forecast import Forecast, Work, disk, duration
from tagscan.flow.progress import Meter

if TYPE_CHECKING:
    from tagscan.flow.rules import Flow

_OTHER_JOB = Cost(5, 0)  # of a user's own rule, until one of its jobs has finished
_NOTHING_TO_DO = "Nothing to be done"
_WORTH_SAYING = ("Terminating", "Will exit", "Cancelling", "Waiting at most", "Trying to restart")
_ECHOES = re.compile(
    r"RuleException:\nCalledProcessError in file \S.*rules.\w+\.smk|Exiting because a job"
    r"|Shutting down|WorkflowError:\nAt least one job|Removing output files"
)
"""Snakemake's further words on a failure that has been shown with its cause."""
_MOST_FAILURES = 5  # that are shown in full


def watch(flow: "Flow") -> "Terminal | None":
    """Take the place of Snakemake's handler of the terminal, unless the user asked for its log.

    This is done from the Snakefile, not by `--logger`, so that it needs no profile or flag.
    """
    workflow, logger = flow.workflow, flow.workflow.logger_manager.logger
    asked = workflow.output_settings
    usual = next((h for h in logger.handlers if h.name == "DefaultStreamHandler"), None)
    if not usual or not workflow.is_main_process:
        return None
    if asked.verbose or asked.printshellcmds or asked.debug_dag or asked.quiet:
        return None
    logger.removeHandler(usual)
    logger.addHandler(terminal := Terminal(flow, usual))
    return terminal


class Terminal(LogHandlerBase):
    """A handler of Snakemake's log. All that it does not know goes on to the `usual` one."""

    writes_to_stream, writes_to_file = True, False
    has_filter = has_formatter = True
    needs_rulegraph = False

    def __init__(self, flow: "Flow", usual: Any) -> None:
        super().__init__(flow.workflow.output_settings, None)
        self._flow, self._usual = flow, usual
        self._meter: Meter | None = None
        self._would_run = ""
        self._jobs: dict[Hashable, Any] = {}
        self._executing, self._shown = False, 0  # failures
        self._explained: set[tuple[Hashable, int | None]] = set()  # jobs, with their attempts

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self._show(record)
        except Exception:  # As in any handler: a fault of the display must not end the run.
            self.handleError(record)

    def _show(self, record: logging.LogRecord) -> None:
        event, text = getattr(record, "event", None), str(record.msg)
        if event == LogEvent.WORKFLOW_STARTED:
            self._executing = True
        elif text.startswith("Assuming unrestricted shared filesystem"):
            pass
        elif not self._executing or self.common_settings.dryrun:
            self._usual.handle(record)
            if event == LogEvent.RUN_INFO and not self._jobs:  # Later, its jobs count as finished.
                self._would_run = self._plan(Forecast(self._new_work(), self._cores))
            elif text.startswith("This was a dry-run"):
                self._say(self._would_run)
        elif handle := self._handlers.get(event):
            handle(record)
        elif text.startswith(_NOTHING_TO_DO):
            self._usual.handle(record)
            self._flow.show_results()
        elif record.levelno > logging.INFO:
            if not (_ECHOES.match(text) and (self._explained or "CalledProcessError" in text)):
                self._say(self._usual.format(record))
        elif text.startswith(_WORTH_SAYING) or not _is_snakemakes(record):
            self._say(text)

    def stop(self, succeeded: bool = False) -> None:
        """Take the bar away, and say how the run ended."""
        if meter := self._meter:
            meter.stop()
            self._meter, taken = None, duration(time.monotonic() - meter.started)
            done, count = len(meter.forecast.finished), len(meter.forecast.jobs)
            if done < count and not succeeded:
                logs = ", ".join(
                    map(os.path.relpath, self._flow.workflow.logger_manager.get_logfile())
                )
                self._say(
                    f"Stopped after {taken}. {done} of {count} jobs are finished and kept: the "
                    f"same command goes on from there.\nSnakemake's full log: {logs}"
                )
            else:
                self._say(f"Finished {_count(done, 'job')} in {taken}.")

    def close(self) -> None:
        self.stop()
        super().close()

    @property
    def _handlers(self) -> dict[Any, Callable[[Any], None]]:
        return {
            LogEvent.RUN_INFO: self._begin,
            LogEvent.JOB_INFO: self._started,
            LogEvent.JOB_FINISHED: self._finished,
            LogEvent.JOB_ERROR: self._failure,
            LogEvent.GROUP_ERROR: self._group_failure,
        }

    @property
    def _cores(self) -> int:
        workflow = self._flow.workflow
        slots = workflow.resource_settings.cores if workflow.local_exec else workflow.nodes
        return int(slots or 1)

    def _queues(self, job: Any) -> bool:
        """Whether the time since a job was submitted includes a queue, and its whole group."""
        return not (self._flow.workflow.local_exec or job.is_local)

    def _say(self, text: str) -> None:
        if self._meter:
            self._meter.say(text)
        else:
            print(text, file=self._usual.stream, flush=True)

    def _new_work(self) -> dict[Hashable, Work]:
        """The jobs that must run and are not yet known, but for those that only name targets."""
        dag, found = self._flow.workflow.dag, {}
        waits = {} if self._flow.workflow.local_exec else waits_in_groups(dag)
        for job in dag.needrun_jobs():
            if (name := job.jobid) not in self._jobs and not job.rule.norun:
                self._jobs[name], needs = job, tuple(own.jobid for own in dag.job_dependencies(job))
                needs += waits.get(name, ())
                other = Work(job.rule.name, "", _OTHER_JOB, needs)
                found[name] = self._flow.work(job.rule.name, job.wildcards, needs) or other
        return found

    def _plan(self, forecast: Forecast) -> str:
        named = [dict(job.wildcards.items()) for job in self._jobs.values()]
        lines = self._flow.titles({own["study"] for own in named if "study" in own})
        points = len({(own.get("study"), own["point"]) for own in named if "point" in own})
        counts = {"point": points, "job": len(named)}
        size = " and ".join(_count(count, noun) for noun, count in counts.items() if count)
        if not size:
            return "Only the targets are left to confirm."
        local = self._flow.workflow.local_exec
        where = _count(forecast.cores, "core") if local else "the cluster, plus the queue"
        needs = (
            f"about {duration(forecast.outlook()[1])} on {where}, and {disk(forecast.jobs)} of disk"
        )
        return "\n".join([*lines, f"{size}: {needs}."])

    def _begin(self, record: Any) -> None:
        forecast = Forecast(self._new_work(), self._cores)
        self._say(self._plan(forecast))
        os.environ[jobs.WATCHED] = "1"
        self._meter = Meter(forecast, self._usual.stream, not self.common_settings.nocolor)

    def _started(self, record: Any) -> None:
        if meter := self._meter:
            with meter.lock:
                if record.jobid not in self._jobs and (more := self._new_work()):
                    meter.forecast.add(more)  # A checkpoint has brought them to light.
                    meter.say(f"{len(more)} more jobs, now that the event files are there.")
                if job := self._jobs.get(record.jobid):
                    meter.forecast.start(job.jobid, None if self._queues(job) else time.monotonic())

    def _finished(self, record: Any) -> None:
        if (meter := self._meter) and (job := self._jobs.get(record.job_id)):
            built = records.read(Path(job.output[0])) if self._queues(job) and job.output else None
            with meter.lock:
                meter.forecast.finish(
                    record.job_id, time.monotonic(), built.seconds if built else None
                )

    def _group_failure(self, record: Any) -> None:
        """Snakemake names every job of the group, though one was the cause."""
        members = [self._jobs[own["jobid"]] for own in record.job_error_info]
        causes = [job for job in members if job.log and jobs.failure_in(Path(job.log[0]))]
        begun = [job for job in members if job.log and Path(job.log[0]).exists()]
        unfinished = [job for job in begun if not records.key_of(Path(job.output[0]))]
        for job in causes or (unfinished or members)[:1]:
            self._explain(job, None, record.aux_logs)
        self._explained |= {(job.jobid, job.attempt) for job in members}

    def _failure(self, record: Any) -> None:
        if meter := self._meter:
            with meter.lock:
                meter.forecast.running.pop(record.jobid, None)
        job = self._jobs.get(record.jobid)
        if (attempt := (record.jobid, job and job.attempt)) in self._explained:
            return  # Snakemake names it again at the end.
        if job and self._flow.work(job.rule.name, job.wildcards):
            self._explain(job, record.rule_msg, record.log[len(job.log) :])
        else:
            self._say(self._usual.format(record))
        self._explained.add(attempt)

    def _explain(self, job: Any, executors_words: str | None, more_logs: list[str]) -> None:
        logs = [*map(str, job.log), *more_logs]
        cause = job.log and jobs.failure_in(Path(logs[0]))
        self._shown += 1
        if self._shown > _MOST_FAILURES:
            self._say(f"tagscan: {job.output[0]} failed too. Log: {', '.join(logs)}")
        else:
            cause = cause or executors_words or _silence(logs)
            self._say(f"\ntagscan: {job.output[0]}: {cause}\nLog: {', '.join(logs)}\n")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" + "s" * (number != 1)


def _silence(logs: list[str]) -> str:
    """For a job that ended without naming a cause."""
    texts = (Path(log).read_text(errors="replace") for log in logs[:1] if Path(log).exists())
    lines = "".join(texts).splitlines()[-5:]
    ending = "".join(f"\n    {line}" for line in lines)
    return "it ended with no message, as when it is killed or runs out of memory." + (
        f" Its log ends:{ending}" * bool(lines)
    )


def _is_snakemakes(record: logging.LogRecord) -> bool:
    """Rather than a message of the user's own Snakefile."""
    return any(part.startswith("snakemake") for part in Path(record.pathname).parts[-4:-1])
