"""Working-point thresholds and efficiency maps, in correctionlib's JSON schema, version 2."""

import json
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tagscan.arrays import Array, Table
from tagscan.dilution import R_EDGES
from tagscan.evaluate.records import Series
from tagscan.fields import SIDES
from tagscan.report.findings import Findings
from tagscan.report.systematics import frozen_series, thin_sources

Node = dict[str, Any]
_INPUTS = {
    "working_point": ("string", "signal efficiency in per cent, such as '60'"),
    "systematic": (
        "string",
        "central; down or up by the test sample's 68% error; or down_NAME or up_NAME for a source",
    ),
    "flavour": ("int", "the label, such as 5, 4 or 0"),
    "pt": ("real", "GeV"),
    "abseta": ("real", "|eta|"),
}


def write_corrections(findings: Findings, path: Path) -> None:
    """Write every nominal training's corrections."""
    corrections = [
        build(findings, series)
        for series in findings.series()
        for build in ((_threshold, _efficiency) if findings.has_thresholds else (_wrong_tag,))
    ]
    description = findings.study.title or findings.name
    if thin := ", ".join(thin_sources(findings)):
        description += f". These sources rest on too few effective events to be trusted: {thin}."
    document = {"schema_version": 2, "description": description, "corrections": corrections}
    path.write_text(json.dumps(document, allow_nan=False))


def _category(name: str, content: dict[Any, Any]) -> Node:
    items = [{"key": key, "value": value} for key, value in content.items()]
    return {"nodetype": "category", "input": name, "content": items}


def _by_working_point(findings: Findings, values: list[Any]) -> Node:
    keys = (f"{at * 100:.6g}" for at in sorted(findings.study.evaluation.working_points))
    return _category("working_point", dict(zip(keys, values, strict=True)))


def _correction(
    series: Series, output: str, about: str, inputs: dict[str, tuple[str, str]], data: Node
) -> Node:
    return {
        "name": f"{series.tagger}_{series.training}_{output}",
        "description": about,
        "version": 1,
        "inputs": [
            {"name": name, "type": kind, "description": description}
            for name, (kind, description) in inputs.items()
        ],
        "output": {"name": output, "type": "real"},
        "data": data,
    }


def _threshold(findings: Findings, series: Series) -> Node:
    about = "A jet is tagged if its score is at or above this."
    thresholds = findings.detail(series, "thresholds").tolist()
    inputs = {"working_point": _INPUTS["working_point"]}
    return _correction(series, "threshold", about, inputs, _by_working_point(findings, thresholds))


def _varied(findings: Findings, series: Series, read: Callable[[Series], Array]) -> Table:
    """By down_NAME and up_NAME, what `read` gives under each source. A side that a source lacks
    mirrors the other, and a bin that is empty at either point stays as it is."""
    central, found = read(series), dict[str, Array]()
    for scan, pair in findings.sources.items() if series in frozen_series(findings) else ():
        shifts = [np.nan_to_num(read(series._replace(point=p.name)) - central) for p in pair if p]
        if len(shifts) == 1:
            shifts = [shifts[0] if point else -shifts[0] for point in pair]
        found |= {f"{side}_{scan}": central + own for side, own in zip(SIDES, shifts, strict=True)}
    return found


def _efficiency(findings: Findings, series: Series) -> Node:
    classes = {"signal": findings.study.classes.signal, **findings.study.classes.backgrounds}
    maps: dict[str, dict[int, Array]] = defaultdict(dict)  # by systematic and label
    for name, flavour in classes.items():
        own = np.moveaxis(findings.detail(series, f"{name}/map"), -1, 0)
        varied = _varied(findings, series, partial(findings.detail, name=f"{name}/cells"))
        for side, values in (*zip(("central", *SIDES), own, strict=True), *varied.items()):
            maps[side][findings.study.labels[flavour]] = values
    by_point = [
        _category(
            "systematic",
            {
                side: _category("flavour", {n: _map(findings, m[at], side) for n, m in own.items()})
                for side, own in maps.items()
            },
        )
        for at in range(len(findings.working_points))
    ]
    about = "The share of test jets tagged. A bin that has no jet holds 0, from 0 down to 1 up."
    return _correction(series, "efficiency", about, _INPUTS, _by_working_point(findings, by_point))


def _wrong_tag(findings: Findings, series: Series) -> Node:
    def wrong(own: Series) -> Array:
        return np.asarray((1 - findings.detail(own, "calibration")[2]) / 2)

    central, error = wrong(series), findings.detail(series, "calibration")[3] / 2
    sides = {"central": central, "down": central - error, "up": central + error}
    binning = {"nodetype": "binning", "input": "r", "edges": R_EDGES.tolist(), "flow": "clamp"}
    nodes = {
        side: binning | {"content": np.nan_to_num(own, nan=0.5).clip(0, 1).round(8).tolist()}
        for side, own in (sides | _varied(findings, series, wrong)).items()
    }
    inputs = {"systematic": _INPUTS["systematic"], "r": ("real", "|qr|")}
    about = "The share of test mesons given the wrong flavour. A bin that has none holds 0.5."
    return _correction(series, "wrong_tag", about, inputs, _category("systematic", nodes))


def _map(findings: Findings, values: Array, side: str) -> Node:
    """Along an axis that a user's table lacks, all its jets are in the first bin."""
    settings, source = findings.study.evaluation, findings.study.source
    edges = [[*map(float, own)] for own in (settings.pt_bins, settings.eta_bins)]
    for axis, name in enumerate(("pt", "eta")):
        if getattr(source, name, name) is None:
            values, edges[axis] = values.take([0], axis), [edges[axis][0], edges[axis][-1]]
    return {
        "nodetype": "multibinning",
        "inputs": ["pt", "abseta"],
        "edges": edges,
        "content": np.nan_to_num(values.astype("f8"), nan=float(side == "up"))
        .clip(0, 1)  # Negative weights can take a sparse bin beyond.
        .round(8)
        .ravel()
        .tolist(),
        "flow": "clamp",
    }
