"""The tables as a HEPData submission."""

import zipfile
from collections.abc import Iterator, Sequence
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
from tagscan.report.systematics import (
    Breakdown,
    breakdown,
    frozen_series,
    main_series,
    observables,
    pt_bins,
)
from tagscan.report.systematics_table import fixed_cut_metrics
from tagscan.report.tables import lines_of
from tagscan.study.points import table_points, value_at
from tagscan.study.schema import MEAN_RATIOS, SYSTEMATICS

Variable = dict[str, Any]
_Table = tuple[str, list[Variable], list[Variable]]  # its description, axes and columns
_ABOUT_ERRORS = (
    "Each source's error is its shift up (plus) and down (minus); a single one is mirrored. The "
    "test sample cannot tell an unresolved one from zero, so leave those out of a total."
)


def write_submission(findings: Findings, path: Path) -> None:
    """Write the study's tables as a ZIP archive for HEPData."""
    files = {}
    title = findings.study.title or findings.name
    documents: list[dict[str, Any]] = [
        {"comment": f"{title}. Simulation, by tagscan {__version__}."}
    ]
    for table, (description, independent, dependent) in _tables(findings):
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


def _tables(findings: Findings) -> Iterator[tuple[str, _Table]]:
    builders = {NOMINAL: _nominal, SYSTEMATICS: _systematics, MEAN_RATIOS: _mean_ratios}
    for table in table_points(findings.study):
        yield table, builders.get(table, _scan)(findings, table)
    if main_series(findings):
        yield f"{SYSTEMATICS}_breakdown", _breakdown(findings)
        if (by_pt := _breakdown_by_pt(findings))[2]:
            yield f"{SYSTEMATICS}_by_pt", by_pt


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
    value, plus, minus = map(
        _rounded, (found.value, found.high - found.value, found.low - found.value)
    )
    label = found.errors if isinstance(found, Ratio) else "test"
    errors = [{"label": f"stat ({label})", "asymerror": {"plus": plus, "minus": minus}}]
    # HEPData refuses an error of exactly zero.
    return {"value": value, "errors": errors} if plus or minus else {"value": value}


def _nominal(findings: Findings, table: str) -> _Table:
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


def _mean_ratios(findings: Findings, table: str) -> _Table:
    columns = [
        _column(f"ratio of {words}", c.subject, list(c.ratios(findings, metric).values()))
        for metric, words in findings.metrics.items()
        for c in replicated(findings)
    ]
    axis = _axis(findings.efficiency, [at or "all" for at in findings.working_points])
    return "Methods compared by the mean over their training replicas.", [axis], columns


def _subject(findings: Findings) -> str:
    return findings.study.traits.metric.replace("_", " ").capitalize()


def _scan(findings: Findings, table: str) -> _Table:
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


def _systematics(findings: Findings, table: str) -> _Table:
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
        for metric, words in fixed_cut_metrics(findings).items()
        for series in frozen_series(findings)
    ]
    where = f" at their fixed {percent(at)} threshold" if at else ""
    description = f"Shifts of the nominal taggers{where}."
    return description, [_axis("variation", names)], columns


def _with_sources(name: str, tagger: str, found: Sequence[Breakdown]) -> Variable:
    return _column(name, tagger, []) | {"values": list(map(_broken_down, found))}


def _broken_down(found: Breakdown) -> Variable:
    if not found.value > 0:
        return {"value": "-"}
    errors: list[Variable] = [{"label": "stat (test)", "symerror": _rounded(found.error)}]
    for scan, (down, up) in found.shifts.items():
        minus, plus = (
            _rounded(found.value * (own.value if own else -other.value if other else 0))
            for own, other in ((down, up), (up, down))
        )
        if plus or minus:
            label = f"sys,{scan}" + " (unresolved)" * (not found.is_resolved(scan))
            errors.append({"label": label, "asymerror": {"plus": plus, "minus": minus}})
    errors = errors if found.error else errors[1:]
    return {"value": _rounded(found.value)} | ({"errors": errors} if errors else {})


def _rounded(number: float) -> float:
    return float(f"{number:.5g}")


def _breakdown(findings: Findings) -> _Table:
    points = findings.working_points
    columns = [
        _with_sources(
            own.words, findings.label(s), [breakdown(findings, s, own, at) for at in points]
        )
        for s in main_series(findings)
        for own in observables(findings)
    ]
    axis = _axis(f"threshold, by its {findings.efficiency}", [at or "all" for at in points])
    return f"The nominal taggers, with each source of uncertainty. {_ABOUT_ERRORS}", [axis], columns


def _breakdown_by_pt(findings: Findings) -> _Table:
    at, edges = findings.headline, findings.study.evaluation.pt_bins
    bins = range(1, len(edges))
    columns = [
        _with_sources(
            own.words, findings.label(s), [breakdown(findings, s, own, at, n) for n in bins]
        )
        for s in main_series(findings)
        for own in observables(findings)
        if pt_bins(findings, s, own)
    ]
    spans = [{"low": edges[n - 1], "high": edges[n]} for n in bins]
    axis = {"header": {"name": "pT", "units": "GeV"}, "values": spans}
    return f"The same by pT{findings.at(at)}. {_ABOUT_ERRORS}", [axis], columns
