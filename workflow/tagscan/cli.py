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
    commands.add_parser("snakefile", help="print the path that your own Snakefile can include")
    commands.add_parser(
        "run", help="run the workflow here, with Snakemake's arguments: run --cores 2 quick"
    )
    prune = commands.add_parser("prune", help="list the generated samples that no study uses")
    prune.add_argument("--delete", action="store_true", help="and remove them")
    score = commands.add_parser(
        "score", help="apply a study's detector and nominal taggers to your events"
    )
    score.add_argument("results", type=Path, help="a finished study, such as results/paper")
    score.add_argument("files", type=Path, nargs="+", help="LHE or HepMC files, maybe compressed")
    score.add_argument("--output", "-o", type=Path, required=True, help="the ROOT file to write")
    score.add_argument(
        "--pythia",
        action="append",
        default=[],
        metavar="SETTING",
        help="for showers and decays, as 'Tune:pp = 21' or 'include = my.cmnd'; may be repeated",
    )
    score.add_argument(
        "--cross-section",
        action="append",
        default=[],
        metavar="FILES=PB",
        help="of the production that a file or pattern holds, as 'low/*.lhe=1e6'; may be repeated",
    )
    score.add_argument("--weight", metavar="NAME", help="the HepMC weight to use; the nominal one")
    return parser


def main() -> None:
    """Run the subcommand, and show a user's fault without a traceback."""
    if sys.argv[1:2] == ["run"]:
        run(sys.argv[2:])
    arguments = vars(_parser().parse_args())
    try:
        globals()[arguments.pop("command")](**arguments)
    except (UserError, OSError) as error:
        raise SystemExit(f"tagscan: {error}") from None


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


def score(
    results: Path,
    files: list[Path],
    output: Path,
    pythia: list[str],
    cross_section: list[str],
    weight: str | None,
) -> None:
    """Write the scored candidates of event files."""
    from tagscan.data.storage import Format, write_trees
    from tagscan.flow.scoring import pipeline_for, scored_files
    from tagscan.results import Results

    form = Format("scored events", 1)
    if output.suffix != ".root" or not output.parent.is_dir():
        raise UserError(f"--output {output}: must end in .root, in a folder that exists")
    if output.exists() and not form.describes(output):
        raise UserError(f"--output {output}: exists, and is not an output of tagscan score")
    for text in (text for text in cross_section if "=" not in text):
        raise UserError(f"--cross-section {text}: expected FILES=PB, as in 'low/*.lhe=1e6'")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("tagscan").setLevel(logging.INFO)
    models, jets = Results(results).nominal_models(), 0
    by_hand = dict(text.rsplit("=", 1) for text in cross_section)
    pipeline = pipeline_for(
        models, files, results, pythia=pythia, cross_sections=by_hand, weight=weight
    )
    with tempfile.TemporaryDirectory(dir=output.parent) as folder:
        draft = Path(folder, output.name)
        with write_trees(draft, form) as file:
            for table in scored_files(models, pipeline, results):
                file.extend("candidates", table)
                jets += len(table["event"])
            file.header = {
                "files": list(map(str, files)),
                "source": pipeline.source.model_dump(),
                "pipeline": models[0].pipeline,
            }
        draft.replace(output)
    print(f"{output}: {jets} {pipeline.channel.traits.noun}s")
