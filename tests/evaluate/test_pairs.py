"""Pairs of classes, on Gaussian toys whose answer is known."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special, stats
from sklearn.metrics import confusion_matrix, roc_curve

from support import shipped
from tagscan.errors import UserError
from tagscan.evaluate import bootstrap
from tagscan.evaluate.histograms import Chunk
from tagscan.evaluate.pairs import measure_pairs
from tagscan.evaluate.records import Measure, PointEvaluation, Series
from tagscan.flow.plan import Plan

DRAWS = bootstrap.resampling_weights(1, 60)
SERIES = Series("x", "bdt", "pooled", "x")
MEANS = {"b": 4.0, "c": 2.0, "light": 0.0}
PAIRS = {
    "c_vs_light": {"signal": "c", "background": "light", "mistag_rates": [0.1, 0.02, 1e-5]},
    "c_vs_rest": {"signal": "c", "background": ["b", "light"], "working_points": 0.5},
    "b_vs_c": {"signal": "b", "background": "c", "mistag_rates": 0.1},
}


def params_with(pairs):
    study = shipped("lhc", {"evaluation": {"pairs": pairs}, "scans": None})
    return Plan("lhc", study).evaluate_point("nominal").params.model_copy(update={"point": "x"})


def measured(params, rng, count=1000, by_class=True, pieces=1):
    label = rng.permutation(np.repeat([5, 4, 0], count))
    x = rng.standard_normal(len(label)) + np.select([label == 5, label == 4], [4.0, 2.0])
    logs = special.log_softmax([-((x - mean) ** 2) / 2 for mean in MEANS.values()], axis=0)
    logs = dict(zip(MEANS, logs, strict=True))
    columns = {
        "label": label,
        "group": np.arange(len(x)),
        "weight": np.ones(len(x)),
        "cause": 0 * label,
    }
    chunks = [
        Chunk.of(
            {n: c[rows] for n, c in columns.items()}, {"signal": 5, **params.backgrounds}, rows[0]
        )
        for rows in np.array_split(np.arange(len(x)), pieces)
    ]
    column = SimpleNamespace(
        replica=0,
        read=lambda span: x[span],
        read_classes=lambda names, span: {name: logs[name][span] for name in names if by_class},
    )
    measure_pairs(params, lambda: chunks, SERIES, column, DRAWS, found := PointEvaluation())
    return found, label, logs


def test_central_values_and_the_confusion_matrix_are_scikit_learns():
    found, label, logs = measured(params_with(PAIRS), np.random.default_rng(1), pieces=3)
    p = {name: np.exp(own) for name, own in logs.items()}
    mistagged, tagged, _ = roc_curve(label == 4, p["c"] / (p["c"] + p["b"] + p["light"]))
    values = {measure[1:]: estimate.value for measure, estimate in found.metrics.items()}
    assert values["c_vs_rest_efficiency", 0.1] == pytest.approx(tagged[mistagged < 0.1].max())
    assert values["c_vs_rest_rejection", 0.5] == pytest.approx(1 / mistagged[tagged >= 0.5].min())
    assert ("c_vs_light_efficiency", 1e-5) not in values  # Not one jet is due there.
    likeliest = np.array([5, 4, 0])[np.argmax(list(p.values()), axis=0)]
    expected = confusion_matrix(label, likeliest, labels=[5, 4, 0], normalize="true")
    assert found.details[f"{SERIES.path}/confusion"] == pytest.approx(expected)


def test_a_single_score_is_measured_only_for_its_own_signal():
    found = measured(params_with(PAIRS), np.random.default_rng(2), by_class=False)[0]
    assert [measure.metric for measure in found.metrics] == ["b_vs_c_efficiency"]


def test_the_efficiency_at_a_mistag_rate_covers():
    params, rng = params_with({"c_vs_light": PAIRS["c_vs_light"]}), np.random.default_rng(3)
    true, measure = (
        stats.norm.sf(stats.norm.isf(0.02) - 2),
        Measure(SERIES, "c_vs_light_efficiency", 0.02),
    )
    estimates = [measured(params, rng)[0].metrics[measure] for _ in range(400)]
    covered = np.mean([own.low < true < own.high for own in estimates])
    print(f"an efficiency at a mistag rate: {covered}")
    assert covered == pytest.approx(0.68, abs=0.06)


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ({"x": {"signal": "c", "background": "lihgt"}}, "x.background: .*Did you mean 'light'"),
        ({"x": {"signal": "c", "background": ["c", "b"]}}, "'c' is the signal"),
        ({"light": {"signal": "c", "background": "b"}}, "another metric is named after this"),
    ],
)
def test_a_bad_pair_is_named(pairs, message):
    with pytest.raises(UserError, match=message):
        params_with(pairs)
