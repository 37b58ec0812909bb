"""`tagscan studies`: what can be run here, and what it costs."""

import os
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


def add_commands(commands: Any) -> None:
    """Add this command to the subcommands."""
    parser = commands.add_parser("studies", help="list the studies, each with its title and cost")
    parser.add_argument("names", nargs="*", metavar="STUDY", help="only these")
    parser.add_argument(
        "--cores", type=int, default=os.cpu_count(), help="to give times for (default: all here)"
    )
    parser.set_defaults(command=studies)


def studies(names: list[str], cores: int) -> None:
    """Print a line for each study: its points, jobs, time and disk from nothing, and its title."""
    from tagscan.errors import UserError, suggest
    from tagscan.flow.forecast import Forecast, disk, duration
    from tagscan.flow.request import LIBRARY

    known = LIBRARY.study_names()
    for name in (name for name in names if name not in known):
        raise UserError(f"no study '{name}'. {suggest(name, known)}")
    if cores < 1:
        raise UserError(f"--cores: must be at least 1, got {cores}")
    row = f"{{:<{max(map(len, names or known))}}}  {{:>6}}  {{:>5}}  {{:>8}}  {{:>7}}  {{}}".format
    with _flow() as flow:
        print(row("study", "points", "jobs", "time", "disk", "title"))
        for name in names or known:
            title = ""
            try:
                plan = flow.plan(name)
                title, jobs = plan.study.title, flow.all_work(f"results/{name}/report.html")
            except (UserError, OSError, SystemExit) as error:
                cause = textwrap.shorten(str(error).removeprefix("tagscan: "), 200)
                print(row(name, *"----", f"{title} [cannot run: {cause}]".strip()), flush=True)
                continue
            time = duration(Forecast(jobs, cores).outlook()[1])
            print(row(name, len(plan.points()), len(jobs), time, disk(jobs), title), flush=True)
    print(f"\nTime and disk are estimates, from nothing and on {cores} core{'s' * (cores > 1)}.")
    print(f"To run one: tagscan run --cores {cores} STUDY")


@contextmanager
def _flow() -> Iterator[Any]:
    """The Snakefile's own, since the rules alone say which job reads which."""
    from snakemake.api import SnakemakeApi
    from snakemake.settings.types import OutputSettings, ResourceSettings

    from tagscan.fingerprints import WORKFLOW

    with SnakemakeApi(OutputSettings(enable_file_logging=False)) as snakemake:
        workflow = snakemake.workflow(ResourceSettings(cores=1), snakefile=WORKFLOW / "Snakefile")
        yield workflow._workflow.globals["flow"]
