"""The `tagscan` command. Each subcommand imports what it needs, so that --help answers at once."""

import argparse
import logging
import os
import shutil
import sys
import tempfile
from pathlib import Path

from tagscan import __version__
from tagscan.errors import UserError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tagscan",
        description="How good is a flavour tagger, how sure is that number, and how does it move?",
    )
    parser.add_argument("--version", action="version", version=f"tagscan {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser(
        "init", help="write config/ and profiles/ here, keeping any file that exists"
    )
    commands.add_parser(
        "run", help="run the workflow here, with Snakemake's arguments: run --cores 2 quick"
    )
    prune = commands.add_parser("prune", help="list the generated samples that no study uses")
    prune.add_argument("--delete", action="store_true", help="and remove them")
    score = commands.add_parser(
        "score", help="apply a study's detector and nominal taggers to your events"
    )
    score.add_argument("results", type=Path, help="a finished study, such as results/paper")
    score.add_argument("files", type=Path, nargs="+", help="LHE or HepMC files, plain or .gz")
    score.add_argument("--output", "-o", type=Path, required=True, help="the ROOT file to write")
    return parser


def main() -> None:
    if sys.argv[1:2] == ["run"]:
        run(sys.argv[2:])
    arguments = vars(_parser().parse_args())
    try:
        {"init": init, "prune": prune, "score": score}[arguments.pop("command")](**arguments)  # type: ignore[operator]
    except (UserError, OSError) as error:
        raise SystemExit(f"tagscan: {error}") from None


def run(arguments: list[str]) -> None:
    from tagscan.flow.fingerprints import WORKFLOW

    # Jobs run whichever `python` is first on the path, and the environment may not be activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(WORKFLOW / "Snakefile")]
    os.execve(sys.executable, [*command, *arguments], os.environ | {"PATH": path})


def init() -> None:
    from tagscan.flow.fingerprints import WORKFLOW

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
    from tagscan.flow.prune import unused_samples
    from tagscan.flow.receipts import size_of

    samples = unused_samples()
    for sample in samples:
        print(f"{sample}  {size_of(sample) / 1e6:.1f} MB")
        if delete:
            shutil.rmtree(sample)
    advice = "Removed." if delete else "To remove them: tagscan prune --delete"
    print(f"{len(samples)} unused. {advice}" if samples else "Every sample is in use.")


def score(results: Path, files: list[Path], output: Path) -> None:
    from tagscan.flow.scoring import scored_files
    from tagscan.results import Results
    from tagscan.storage import Format, write_trees

    if output.suffix != ".root" or not output.parent.is_dir():
        raise UserError(f"--output {output}: must end in .root, in a folder that exists")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tagscan").setLevel(logging.INFO)
    models, jets = Results(results).nominal_models(), 0
    with tempfile.TemporaryDirectory(dir=output.parent) as folder:
        draft = Path(folder, output.name)
        with write_trees(draft, Format("scored events", 1)) as file:
            for table in scored_files(models, files, results):
                file.extend("candidates", table)
                jets += len(table["event"])
            file.header = {"files": list(map(str, files)), "pipeline": models[0].pipeline}
        draft.replace(output)
    print(f"{output}: {jets} jets")
