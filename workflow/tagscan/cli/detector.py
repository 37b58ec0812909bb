"""`tagscan detector`: a design's track widths, its drawing, or its YAML from a Delphes card."""

import sys
from pathlib import Path
from typing import Any

from tagscan.errors import UserError

_DRAWINGS = (".pdf", ".png", ".svg")
_MAX_ROWS = 100_000


def add_commands(commands: Any) -> None:
    """Add `detector` to the subcommands."""
    parser = commands.add_parser(
        "detector",
        help="print or draw a detector's track widths, or convert a Delphes card",
        description="Prints CSV: the widths of a pion's track, in mm, rad and as a fraction of pT.",
    )
    parser.add_argument(
        "name", help="such as idea; or a YAML file; or a Delphes card, ending in .tcl"
    )
    parser.add_argument(
        "--pt",
        type=float,
        nargs="+",
        default=[0.5, 1, 3, 10, 100],
        metavar="GEV",
        help="%(default)s",
    )
    parser.add_argument(
        "--theta",
        type=float,
        nargs="+",
        default=[90, 45, 20],
        metavar="DEGREES",
        help="%(default)s",
    )
    parser.add_argument(
        "--start", type=float, default=0, metavar="MM", help="the radius at which the pion is made"
    )
    parser.add_argument(
        "--output",
        "-o",
        type=Path,
        metavar="FILE",
        help=f"a drawing ({', '.join(_DRAWINGS)}); or for a Delphes card, a new .yaml",
    )
    parser.set_defaults(command=_detector)


def _detector(
    name: str, pt: list[float], theta: list[float], start: float, output: Path | None
) -> None:
    import csv

    import numpy as np

    from tagscan.detector.design import widths
    from tagscan.evaluate.records import cell
    from tagscan.flow.request import LIBRARY
    from tagscan.study.detectors import as_yaml, read_detector

    for option, values, low, high in (
        ("pt", pt, 0.01, 1e4),
        ("theta", theta, 0.1, 179.9),
        ("start", [start], 0, 2e4),
    ):
        for value in (value for value in values if not low <= value <= high):
            raise UserError(f"--{option} {value:g}: must lie between {low:g} and {high:g}")
    if len(pt) * len(theta) > _MAX_ROWS:
        raise UserError(f"--pt and --theta: give at most {_MAX_ROWS} combinations")
    converts = bool(output and output.suffix in (".yaml", ".yml"))
    if output:
        _check_output(output, converts, name)
    document, detector = read_detector(LIBRARY, name)
    if output and converts:
        output.write_text(as_yaml(document, Path(name).name), encoding="utf-8")
    if output and not converts:
        from tagscan.report.figures.detector import save_drawing

        save_drawing(detector, Path(name).stem, theta, output)
    table = widths(detector, np.array(pt)[:, None], np.array(theta), start)
    rows = zip(*(column.tolist() for column in table.values()), strict=True)
    csv.writer(sys.stdout, lineterminator="\n").writerows([table, *(map(cell, r) for r in rows)])


def _check_output(output: Path, converts: bool, name: str) -> None:
    if not converts and output.suffix.lower() not in _DRAWINGS:
        raise UserError(f"--output {output}: must end in {', '.join(_DRAWINGS)} or .yaml")
    if not output.parent.is_dir():
        raise UserError(f"--output {output}: there is no folder {output.parent}")
    if converts and not name.lower().endswith(".tcl"):
        raise UserError(
            f"--output {output}: only a Delphes card converts. Write `extends: {name}`."
        )
    if converts and output.exists():
        raise UserError(f"--output {output}: exists, and may hold your edits. Remove it first.")
