"""`tagscan score`: a study's detector and nominal taggers, applied to a user's events."""

import logging
import tempfile
from pathlib import Path
from typing import Any

from tagscan.errors import UserError


def add_commands(commands: Any) -> None:
    """Add `score` to the subcommands."""
    score = commands.add_parser(
        "score", help="apply a study's detector and nominal taggers to your events"
    )
    score.add_argument("results", type=Path, help="a finished study, such as results/paper")
    score.add_argument("files", type=Path, nargs="+", help="LHE, HepMC or Delphes files")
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
    score.set_defaults(command=_score)


def _score(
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
