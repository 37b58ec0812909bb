"""The commands that run and tend a project: `init`, `snakefile`, `run` and `prune`."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any


def add_commands(commands: Any) -> None:
    """Add these commands to the subcommands."""
    commands.add_parser(
        "init", help="write config/ and profiles/ here, keeping any file that exists"
    ).set_defaults(command=init)
    commands.add_parser(
        "snakefile", help="print the path that your own Snakefile can include"
    ).set_defaults(command=snakefile)
    commands.add_parser(
        "run", help="run the workflow here, with Snakemake's arguments: run --cores 2 quick"
    )
    parser = commands.add_parser("prune", help="list the generated samples that no study uses")
    parser.add_argument("--delete", action="store_true", help="and remove them")
    parser.set_defaults(command=prune)


def run(arguments: list[str]) -> None:
    """Become Snakemake, on the shipped workflow."""
    from tagscan.fingerprints import WORKFLOW

    # Jobs run whichever `python` is first on the path, and the environment may not be activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(WORKFLOW / "Snakefile")]
    os.execve(sys.executable, [*command, *arguments], os.environ | {"PATH": path})


def snakefile() -> None:
    """Print the path of the shipped workflow."""
    from tagscan.fingerprints import WORKFLOW

    print(WORKFLOW / "Snakefile")


def init() -> None:
    """Copy the shipped settings and profiles into the working folder."""
    from tagscan.fingerprints import WORKFLOW

    written = kept = 0
    for source in sorted(
        file for name in ("config", "profiles") for file in (WORKFLOW / name).rglob("*.*")
    ):
        target = source.relative_to(WORKFLOW)
        if target.exists():
            kept += 1
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)  # without its mode: the installation may be read-only
            written += 1
    print(f"Wrote {written} files under config/ and profiles/, and kept {kept} that were there.")
    print("Next: tagscan run --cores 2 quick")


def prune(delete: bool) -> None:
    """List the samples that no study uses, and remove them if asked."""
    from tagscan.flow.prune import kept_for, release, unused_samples
    from tagscan.flow.records import size_of

    unused = 0
    for sample in unused_samples():
        reason = kept_for(sample)
        print(f"{sample}  {size_of(sample) / 1e6:.1f} MB" + f"  kept: {reason}" * bool(reason))
        unused += not reason
        if delete:
            (release if reason else shutil.rmtree)(sample)
    advice = "Removed." if delete else "To remove them: tagscan prune --delete"
    print(f"{unused} unused. {advice}" if unused else "Every sample is in use.")
