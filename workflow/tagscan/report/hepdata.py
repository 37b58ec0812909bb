"""The tables as a HEPData submission."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from tagscan import __version__
from tagscan.evaluate.estimates import Estimate, Ratio
from tagscan.evaluate.records import Measure
from tagscan.evaluate.settings import NOMINAL
from tagscan.report.findings import Findings
from tagscan.report.markup import percent
from tagscan.report.methods import replicated
from tagscan.report.tables import frozen_series, lines_of, systematic_metrics
from tagscan.study.points import table_points, value_at
from tagscan.study.schema import MEAN_RATIOS, SYSTEMATICS

Variable = dict[str, Any]


def write_submission(findings: Findings, path: Path) -> None:
    """Write the study's tables as a ZIP archive for HEPData."""
    files = {}
    title = findings.study.title or findings.name
    documents: list[dict[str, Any]] = [
        {"comment": f"{title}. Simulation, by tagscan {__version__}."}
    ]
    for table in table_points(findings.study):
        builders = {NOMINAL: _nominal, SYSTEMATICS: _systematics, MEAN_RATIOS: _mean_ratios}
        builder = builders.get(table, _scan)
        description, independent, dependent = builder(findings, table)
        data = {"independent_variables": independent, "dependent_variables": dependent}
        file = f"table_{table}.yaml"
        files[file] = yaml.safe_dump(data, sort_keys=False)
        keywords = [{"name": "cmenergies", "values": [findings.study.source.collisions.energy]}]
        documents.append(
            {"name": table, "description": description, "keywords": keywords, "data_file": file}
        )
    files["submission.yaml"] = yaml.safe_dump_all(documents, sort_keys=False)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)


def _axis(name: str, values: Sequence[float | str]) -> Variable:
    return {"header": {"name": name}, "values": [{"value": value} for value in values]}


def _column(name: str, tagger: str, found: Sequence[Estimate | Ratio | None]) -> Variable:
    qualifiers = [{"name": "tagger", "value": tagger}]
    return {"header": {"name": name}, "qualifiers": qualifiers, "values": list(map(_entry, found))}


def _entry(found: Estimate | Ratio | None) -> Variable:
    if found is None:
        return {"value": "-"}
    if found.high != found.high:
        return {"value": f"> {found.value:.4g}"}
    value, plus, minus = (
        float(f"{number:.5g}")
        for number in (found.value, found.high - found.value, found.low - found.value)
    )
    label = found.errors if isinstance(found, Ratio) else "test"
    errors = [{"label": f"stat ({label})", "asymerror": {"plus": plus, "minus": minus}}]
    # HEPData refuses an error of exactly zero.
    return {"value": value, "errors": errors} if plus or minus else {"value": value}


def _nominal(findings: Findings, table: str) -> tuple[str, list[Variable], list[Variable]]:
    points = findings.working_points
    columns = [
        _column(
            words, findings.label(s), [findings.estimate(Measure(s, metric, at)) for at in points]
        )
        for metric, words in findings.metrics.items()
        for s in findings.series()
    ]
    axis = _axis(findings.efficiency, [at or "all" for at in points])
    return f"{_subject(findings)} of each tagger.{findings.assumption}", [axis], columns


def _mean_ratios(findings: Findings, table: str) -> tuple[str, list[Variable], list[Variable]]:
    columns = [
        _column(f"ratio of {words}", c.subject, list(c.ratios(findings, metric).values()))
        for metric, words in findings.metrics.items()
        for c in replicated(findings)
    ]
    axis = _axis(findings.efficiency, [at or "all" for at in findings.working_points])
    return "Methods compared by the mean over their training replicas.", [axis], columns


def _subject(findings: Findings) -> str:
    return findings.study.traits.metric.replace("_", " ").capitalize()


def _scan(findings: Findings, table: str) -> tuple[str, list[Variable], list[Variable]]:
    study, at = findings.study, findings.headline
    points, axes = table_points(study)[table], []
    for scan in study.grids.get(table, (table,)):
        values = [value_at(study, point, scan) for point in points]
        for i, setting in enumerate(study.scans[scan].setting):
            axes.append(_axis(setting, [v.numbers[i] if v.numbers else v.label for v in values]))
    columns = [
        _column(words, label, [findings.estimate(Measure(series, metric, at)) for series in line])
        for metric, words in findings.metrics.items()
        for label, line in lines_of(findings, points).items()
    ]
    return (
        f"{_subject(findings)}{findings.at(at)} in the scan '{table}'.{findings.assumption}",
        axes,
        columns,
    )


def _systematics(findings: Findings, table: str) -> tuple[str, list[Variable], list[Variable]]:
    at, names = findings.headline, [point.name for point in table_points(findings.study)[table][1:]]
    columns = [
        _column(
            f"{words}, over nominal",
            findings.label(series),
            [
                findings.ratio(Measure(series._replace(point=name), metric, at), series)
                for name in names
            ],
        )
        for metric, words in systematic_metrics(findings).items()
        for series in frozen_series(findings)
    ]
    where = f" at their fixed {percent(at)} threshold" if at else ""
    description = f"Shifts of the nominal taggers{where}."
    return description, [_axis("variation", names)], columns
