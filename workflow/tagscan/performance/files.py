"""The work of `tagscan evaluate`: from a user's files to metrics and the report."""

import json
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tagscan.evaluate.records import write_metrics
from tagscan.fields import KeyFault
from tagscan.flow.provenance import provenance_of
from tagscan.ntuples.formats import opened
from tagscan.ntuples.jets import Jets, Wanted, read_jets, require_columns
from tagscan.ntuples.layout import blamed_on
from tagscan.ntuples.tally import Tally
from tagscan.performance.evaluation import Request, evaluate
from tagscan.performance.scores import Score
from tagscan.report.corrections import write_corrections
from tagscan.report.findings import Findings
from tagscan.report.folder import write_results
from tagscan.report.output_folder import filling
from tagscan.sources.table import Table

_ROWS_AT_ONCE = 250_000
_WEIGHTS = r"(\w+_)?(event|evt|mc|mcevent)?_?(weight|wgt)"


def evaluate_files(
    source: Table,
    scores: Sequence[str],
    fractions: Mapping[str, Sequence[Any]],
    settings: Mapping[str, Any],
    folder: Path,
) -> Findings:
    """Measure these scores of a table, and write the results. Raises a KeyFault or a UserError."""
    table, paths = source.with_defaults(), [Path(name).resolve() for name in source.files]
    for name in (n for n, path in zip(source.files, paths, strict=True) if paths.count(path) > 1):
        raise KeyFault("files", f"{name} is given twice")
    with opened(Path(table.files[0]), table.tree) as first:
        columns = first.names
    with blamed_on("columns"):
        taggers = [Score.of(text, columns, list(table.classes)) for text in scores]
    unused = [name for name in columns if re.fullmatch(_WEIGHTS, name, re.IGNORECASE)]
    remarks = [f"To weight the jets by the column {name}, give --weight." for name in unused[:1]]
    request = Request(
        folder.resolve().name,
        table,
        taggers,
        fractions,
        settings,
        optional_classes=not source.classes,
        remarks=remarks * (table.weight is None),
    )
    for side in (None, *table.sides):
        with blamed_on("variations", inner=bool(side)):
            require_columns(table.varied(side).taking(request.wanted.columns, {}), request.wanted)
    with filling(folder, "evaluate") as draft:
        with tempfile.TemporaryDirectory(dir=draft) as scratch:
            findings = evaluate(request, _read, Path(scratch))
        _write(findings, draft)
    return findings


def _read(table: Table, wanted: Wanted, tally: Tally) -> Iterator[Jets]:
    return read_jets(table.taking(wanted.columns, {}), wanted, _ROWS_AT_ONCE, tally)


def _write(findings: Findings, folder: Path) -> None:
    """As a study's folder, so that `Results` and `tagscan compare` open it."""
    for name, evaluation in findings.points.items():
        (point := folder / "points" / name).mkdir(parents=True)
        evaluation.save(point / "evaluation.npz")
        write_metrics([evaluation], point / "metrics.csv")
    provenance = provenance_of(findings.name, findings.study)
    (folder / "provenance.json").write_text(json.dumps(provenance, indent=1))
    write_corrections(findings, folder / "corrections.json")
    write_results(findings, folder, provenance)
