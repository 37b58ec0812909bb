"""The ranking of a study's scans for each signal, and the noise that a shared warm start shows."""

import numpy as np

from findings import invented_findings
from support import shipped
from tagscan.evaluate.estimates import Estimate
from tagscan.evaluate.records import Measure, Series
from tagscan.report.opening import opening
from tagscan.report.priorities import priorities

FACTORS = {
    "b_vs_uds": {},
    "c_vs_uds": {"radius_18.7": 0.9, "pipe_0.0137": 0.95, "design_cld": 1.2},
    "s_vs_ud": {"counting_none": 0.5, "splitting_0_0": 3, "simulation_Gaussian-true": 2},
}


def test_each_signal_has_its_retrained_shifts_by_their_size():
    findings, rng = invented_findings(shipped("fcc")), np.random.default_rng(1)
    for point, found in findings.points.items():
        for series in findings.series(point):
            for name, factors in FACTORS.items():
                value = 0.3 * factors.get(point, 1) * (0.1 if series.frozen else 1)
                replicas = value * np.array([1.001, 0.999, 1, 1])[: 4 * (point == "nominal")]
                found.metrics[Measure(series, f"{name}_efficiency", 0.01)] = Estimate(
                    value, 0.99 * value, 1.01 * value, 0.002 * rng.standard_normal(50), replicas
                )
    ranked = {
        name: [(e.scan, round(e.change.value, 2)) for e in effects if e.significant]
        for name, effects in priorities(findings).items()
    }
    assert ranked == {
        "b_vs_uds": [],
        "c_vs_uds": [("design", 1.2), ("radius", 0.9), ("pipe", 0.95)],
        "s_vs_ud": [("counting", 0.5)],
    }
    (sentence,) = (text for text in opening(findings) if "largest relative shift" in text)
    assert "in the retrained Transformer's efficiency at 1% mistags" in sentence
    assert "for b against ud + s is not significant" in sentence
    assert "for s against ud comes from “Cluster counting” (none instead of all: −50" in sentence


def test_replicas_of_a_shared_start_serve_only_shifts_that_share_it():
    changes = {"taggers": {"bdt": {"replicas": 4}}, "scans": {"hits": {"warm_start": False}}}
    findings = invented_findings(shipped("fcc", changes))
    nominal = Series("nominal", "transformer", "pooled", "nominal")

    def has_noise(point, reference=nominal):
        series = nominal._replace(point=point, trained_on=point)
        return findings.ratio(Measure(series, "ud_rejection", 0.9), reference).with_training

    assert has_noise("radius_18.7")
    assert not has_noise("hits_2")
    assert not has_noise("nominal", nominal._replace(tagger="bdt"))
