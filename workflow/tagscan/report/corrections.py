"""Working-point thresholds and efficiency maps, in correctionlib's JSON schema, version 2."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from tagscan.arrays import Array
from tagscan.evaluate.records import Series
from tagscan.generate.settings import LABELS
from tagscan.report.findings import Findings

Node = dict[str, Any]
_INPUTS = {
    "working_point": ("string", "b efficiency in per cent, such as '60'"),
    "systematic": ("string", "central, or down or up by the test sample's 68% error"),
    "flavour": ("int", "5, 4 or 0"),
    "pt": ("real", "GeV"),
    "abseta": ("real", "|eta|"),
}


def write_corrections(findings: Findings, path: Path) -> None:
    corrections = [
        build(findings, series)
        for series in findings.series()
        for build in (_threshold, _efficiency)
    ]
    description = findings.study.title or findings.name
    document = {"schema_version": 2, "description": description, "corrections": corrections}
    path.write_text(json.dumps(document, allow_nan=False))


def _category(name: str, content: dict[Any, Any]) -> Node:
    items = [{"key": key, "value": value} for key, value in content.items()]
    return {"nodetype": "category", "input": name, "content": items}


def _correction(
    findings: Findings, series: Series, output: str, about: str, inputs: int, by_point: list[Any]
) -> Node:
    keys = (f"{at * 100:.6g}" for at in findings.working_points)
    return {
        "name": f"{series.tagger}_{series.training}_{output}",
        "description": about,
        "version": 1,
        "inputs": [
            {"name": name, "type": kind, "description": description}
            for name, (kind, description) in list(_INPUTS.items())[:inputs]
        ],
        "output": {"name": output, "type": "real"},
        "data": _category("working_point", dict(zip(keys, by_point, strict=True))),
    }


def _threshold(findings: Findings, series: Series) -> Node:
    about = "A jet is tagged if its score is at or above this. Set on the validation sample."
    thresholds = findings.detail(series, "thresholds").tolist()
    return _correction(findings, series, "threshold", about, 1, thresholds)


def _efficiency(findings: Findings, series: Series) -> Node:
    classes = {"signal": "b", **findings.study.backgrounds}
    maps = {LABELS[f]: findings.detail(series, f"{name}/map") for name, f in classes.items()}
    by_point = [
        _category(
            "systematic",
            {
                side: _category(
                    "flavour", {n: _map(findings, m[point, ..., i], side) for n, m in maps.items()}
                )
                for i, side in enumerate(("central", "down", "up"))
            },
        )
        for point in range(len(findings.working_points))
    ]
    about = "The share of test jets tagged. A bin that has no jet holds 0, from 0 down to 1 up."
    return _correction(findings, series, "efficiency", about, len(_INPUTS), by_point)


def _map(findings: Findings, values: Array, side: str) -> Node:
    settings = findings.study.evaluation
    return {
        "nodetype": "multibinning",
        "inputs": ["pt", "abseta"],
        "edges": [list(map(float, edges)) for edges in (settings.pt_bins, settings.eta_bins)],
        "content": np.nan_to_num(values, nan=float(side == "up")).round(8).ravel().tolist(),
        "flow": "clamp",
    }
