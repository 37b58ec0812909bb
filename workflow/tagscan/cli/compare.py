"""`tagscan compare`: finished studies side by side."""

from pathlib import Path
from typing import Any


def add_commands(commands: Any) -> None:
    """Add `compare` to the subcommands."""
    parser = commands.add_parser("compare", help="set finished studies side by side")
    parser.add_argument(
        "results",
        type=Path,
        nargs="+",
        metavar="RESULTS",
        help="folders such as results/paper, or of tagscan evaluate; the first is the reference",
    )
    parser.add_argument("--output", "-o", type=Path, required=True, metavar="FOLDER")
    parser.set_defaults(command=_compare)


def _compare(results: list[Path], output: Path) -> None:
    """Write the comparison, and say what it found."""
    from tagscan.compare.report import write_comparison
    from tagscan.compare.studies import load_all
    from tagscan.errors import UserError
    from tagscan.report.output_folder import filling

    studies = load_all(results)
    if output.resolve() in map(Path.resolve, results):
        raise UserError(f"--output {output}: is one of the studies. Choose another folder.")
    with filling(output, "compare") as draft:
        sentences = write_comparison(studies, draft)
    print(*sentences, f"\nReport: {(output / 'report.html').resolve()}", sep="\n")
