"""`tagscan evaluate`: metrics, paired comparisons and the report, from scores that exist."""

import argparse
import gc
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tagscan.errors import UserError

_EXAMPLES = """examples:
  tagscan evaluate jets.csv --label flavour --score old new --output results/mine
  tagscan evaluate nano.root --score Jet_btagDeepFlavB Jet_btagPNetB --select 'Jet_pt > 30' -o nano
  tagscan evaluate ttbar.h5 --score DL1dv01 GN2v01 --fraction c=0.2,0.05,0.1 --output atlas
"""
_SCORE = (
    "a column, NAME=EXPRESSION, NAME=PB,PC,PU, or the NAME of NAME_pb, NAME_pc and NAME_pu; the "
    "first is the reference"
)
_FRACTION = "a background's share in D: c=0.2. Further values are scanned"
_VARIED = "a systematic variation; NAME may end in _up or _down"
_SIDED = r"(.+?)(?:_+1(?=[ud])|[_.-]+|(?=[UD]))((?i:up|down|dn))"  # jes_up, jesUp and JES__1up
_OPTIONS = {
    **{"files": "", "columns": "--score", "taggers": "--score", "variations": "--varied"},
    **dict.fromkeys(("fractions", "scans", "channel"), "--fraction"),
    **dict.fromkeys(("working_points", "headline"), "--at"),
}
"""The option that stands for a key of the study, where the two differ."""


def add_commands(commands: Any) -> None:
    """Add `evaluate` to the subcommands."""
    parser = commands.add_parser(
        "evaluate",
        help="measure and compare the scores in your ntuples, with no study file",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(command=_evaluate)
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="ROOT, HDF5, Parquet or text")
    add("--output", "-o", type=Path, required=True, metavar="FOLDER")
    add("--score", required=True, metavar="COLUMN", **many, help=_SCORE)
    add("--label", metavar="COLUMN", help="the true class; NanoAOD, ATLAS and Delphes need none")
    add("--classes", metavar="NAME=LABEL,...", help="b=5,c=4,light=0; the first is the signal")
    add("--at", metavar="EFFICIENCY", **many, help="0.7 0.6 0.77 0.85; the first is the headline")
    add("--weight", metavar="COLUMN", help="each jet's or event's weight, or none")
    add("--group", metavar="COLUMN", **many, help="what numbers the events, or none")
    add("--select", metavar="EXPRESSION", action="append", help="as in 'pt > 20 && abs(eta) < 2.5'")
    add("--tree", metavar="NAME", help="of a ROOT or HDF5 file that has several")
    add("--fraction", metavar="CLASS=VALUE,...", default=[], **many, help=_FRACTION)
    for option, what in (("", "FILES"), ("-weight", "COLUMN"), ("-tree", "TREE")):
        add(f"--varied{option}", metavar=f"NAME={what}", default=[], **many, help=_VARIED)
    add("--pt", metavar="COLUMN", help="in GeV, as in 'pt / 1000'")
    add("--eta", metavar="COLUMN")
    add("--pt-bins", metavar="EDGE", **many, help="0 30 45 60 90 150 1000")
    add("--resamples", metavar="N", help="of the bootstrap: 500")
    add("--title", help="of the report")
    add("--style", help="of the figures: an experiment's, such as ATLAS or CMS")


def _evaluate(
    files: list[str],
    output: Path,
    score: list[str],
    classes: str | None,
    at: list[str] | None,
    fraction: list[str],
    pt_bins: list[str] | None,
    resamples: str | None,
    title: str | None,
    style: str | None,
    **columns: Any,
) -> None:
    """Write the results, and show the main table."""
    gc.set_threshold(100_000)  # Imports and figures make many objects, and little garbage.
    from pydantic import ValidationError

    from tagscan.fields import KeyFault, faults_in
    from tagscan.performance import WORKING_POINTS
    from tagscan.performance.files import evaluate_files
    from tagscan.report.opening import opening
    from tagscan.sources.table import Table, files_of

    points = [part for word in at for part in word.split(",")] if at else WORKING_POINTS
    evaluation = {"working_points": points, "headline": points[0]}
    settings = {
        "title": title or f"Scores in {Path(files[0]).name}"[:200],
        "evaluation": evaluation | {"pt_bins": pt_bins, "resamples": resamples},
        "figures": {"style": style, "first": "curves"},
    }
    fractions: dict[str, list[str]] = {}
    for name, text in _pairs("--fraction", fraction, "c=0.2"):
        fractions.setdefault(name, []).extend(text.split(","))
    cuts = columns.pop("select") or [None]
    columns["select"] = " && ".join(f"({cut})" for cut in cuts) if cuts[1:] else cuts[0]
    given = {"classes": _classes(classes), "variations": _variations(columns)}
    try:
        source = Table.model_validate(columns | given | {"files": files_of(files)})
        findings = evaluate_files(source, score, fractions, settings, output)
    except ValidationError as error:
        keys, cause = next(faults_in(error))
        raise _blamed(keys, cause) from error
    except KeyFault as fault:
        raise _blamed(fault.key.split("."), str(fault)) from fault
    print(*findings.study.source.remarks, sep="\n")
    print(f"\n{(output / 'tables/nominal.md').read_text(encoding='utf-8')}")
    print(*opening(findings), f"\nReport: {(output / 'report.html').resolve()}", sep="\n")
    gc.freeze()


def _blamed(keys: Sequence[str], cause: str) -> UserError:
    key = keys[keys[0] in ("source", "evaluation", "figures") and len(keys) > 1]
    option = _OPTIONS.get(key, f"--{key.replace('_', '-')}")
    return UserError(f"{option}: {cause}" if option else cause)


def _pairs(option: str, texts: Sequence[str], example: str) -> list[tuple[str, str]]:
    for text in (text for text in texts if not re.fullmatch("[^=]+=.+", text)):
        raise UserError(f"{option} {text}: expected NAME=VALUE, as in {example}")
    return [(name.strip(), value.strip()) for name, _, value in (t.partition("=") for t in texts)]


def _classes(text: str | None) -> dict[str, list[str]]:
    """A label without a name belongs to the class before it: light=0,1,2,3,21."""
    classes: dict[str, list[str]] = defaultdict(list)
    parts = re.split(r"[,;\s]+(?=[^,;\s=]+\s*=)", text.strip()) if text else []
    for name, labels in _pairs("--classes", parts, "b=5,c=4,light=0"):
        classes[name] += filter(None, map(str.strip, labels.split(",")))
    return dict(classes)


def _variations(options: dict[str, Any]) -> dict[str, Any]:
    """Take the three --varied options out of these, as a table's `variations`."""
    found: dict[str, Any] = defaultdict(lambda: defaultdict(dict))
    for option, key in (("varied", "files"), ("varied_weight", "weight"), ("varied_tree", "tree")):
        flag = f"--{option.replace('_', '-')}"
        for name, value in _pairs(flag, options.pop(option), "jes_up=..."):
            sided = re.fullmatch(_SIDED, name)
            side = "down" if sided and sided[2].lower() != "up" else "up"
            own = found[sided[1] if sided else name][side]
            if key in own and key != "files":
                raise UserError(f"{flag}: {name} is given twice")
            own[key] = [*own.get(key, ()), value] if key == "files" else value
    return {name: dict(sides) for name, sides in found.items()}
