"""What a finished study leaves behind, read as users would read it."""

import itertools
import json

import correctionlib
import numpy as np
import pandas as pd
import pytest
import uproot
from hepdata_validator.full_submission_validator import FullSubmissionValidator
from sklearn.metrics import roc_auc_score, roc_curve

from support import ROOT
from tagscan.data.samples import ROLES
from tagscan.errors import UserError
from tagscan.evaluate import point
from tagscan.evaluate.records import PointEvaluation
from tagscan.flow.plan import Plan
from tagscan.results import Results
from tagscan.study.library import Library

SERIES = ["point", "tagger", "training", "trained_on"]


@pytest.fixture(scope="module")
def results(finished):
    return Results(finished.results)


def test_stored_curves_are_those_of_the_scores_and_of_the_figure(results):
    for point_name, count in (("nominal", 66), ("resolution_1.5", 14)):
        curve = results.curves(point_name).query("tagger == 'bdt' and training == 'single'")
        curve = curve[(curve.trained_on == point_name) & curve.high.notna()]
        scores = results.scores("bdt", point_name)
        mistag, efficiency, _ = roc_curve(scores.label == 5, scores.single, drop_intermediate=False)
        assert count / 2 < len(curve) <= count
        expected = 1 / np.interp(curve["at"] - 1e-12, efficiency, mistag)
        np.testing.assert_allclose(curve.value, expected, rtol=1e-5)
        assert ((curve.low < curve.value) & (curve.value < curve.high)).all()
    drawn = results.figure("varied-resolution")
    drawn = drawn.query("series == '1.5' and quantity.str.endswith('rejection')")
    curve = curve[curve["at"] >= drawn.x.min()]  # The figure leaves out what few jets decide.
    assert len(curve) > 4
    np.testing.assert_allclose(
        drawn[["x", "value", "low"]], curve[["at", "value", "low"]], rtol=1e-5
    )


def test_files_and_columns_have_their_documented_names(finished, results):
    metrics, comparisons = results.metrics(), results.comparisons()
    assert list(metrics) == [*SERIES, "metric", "at", "value", "low", "high"]
    references = [f"ref_{name}" for name in SERIES]
    assert list(comparisons) == [
        *SERIES,
        *references,
        "metric",
        "at",
        "ratio",
        "low",
        "high",
        "errors",
    ]
    assert set(metrics.point) == {"nominal", "pileup_0.03", "resolution_1.5", "size_500_1000"}
    assert set(metrics.query("point == 'pileup_0.03'").trained_on) == {"nominal"}
    assert set(metrics.query("point == 'size_500_1000'").trained_on) == {"size_500_1000"}
    assert ((metrics.low <= metrics.value) & ~(metrics.value > metrics.high)).all()
    for table, form in itertools.product(("nominal", "systematics", "size"), ("md", "tex", "csv")):
        assert (finished.results / f"tables/{table}.{form}").stat().st_size
    for figure in ("rejection", "jet_weights", "output-bdt", "scan-size", "mistags"):
        assert (finished.results / f"figures/{figure}.pdf").read_bytes().startswith(b"%PDF")


def test_samples_are_disjoint_by_production_event_and_have_their_sizes(results):
    samples = {role: results.candidates(role) for role in ROLES}
    for one, other in itertools.combinations(samples.values(), 2):
        assert not set(one.group.tolist()) & set(other.group.tolist())
        # Nor is an event there twice under two numbers.
        assert not {*zip(one.pt.tolist(), one.eta.tolist(), strict=True)} & {
            *zip(other.pt.tolist(), other.eta.tolist(), strict=True)
        }
    counts = {role: np.bincount(jets.label)[[5, 0]].tolist() for role, jets in samples.items()}
    assert counts == {
        "A": [1000] * 2,
        "C": [2000] * 2,
        "validation": [1000] * 2,
        "test": [1000, 2000],
    }
    assert len(set(samples["test"].pt.tolist())) > 2995
    smaller = results.candidates("A", "size_500_1000")
    assert smaller.pt[:500].tolist() == samples["A"].pt[:500].tolist()
    assert smaller.weight_d0[:500].tolist() != samples["A"].weight_d0[:500].tolist()


def test_metrics_follow_from_the_stored_scores_by_scikit_learn(finished, results):
    with uproot.open(finished.results / "points/resolution_1.5/scores/bdt.root") as file:
        assert file["scores"].classname == "TTree"
        scores = file["scores"].arrays(library="np")
    rows = results.metrics().query(
        "point == 'resolution_1.5' and metric in ('light_rejection', 'auc')"
    )
    assert len(rows) == 8 * 3
    for row in rows.itertuples():
        column = scores[row.training + "_frozen" * (row.trained_on == "nominal")]
        mistag, efficiency, _ = roc_curve(scores["label"] == 5, column, drop_intermediate=False)
        if row.metric == "auc":
            assert row.value == pytest.approx(roc_auc_score(scores["label"] == 5, column), abs=1e-4)
        else:
            assert row.value == pytest.approx(
                1 / np.interp(row.at - 1e-12, efficiency, mistag), rel=1e-5
            )


def test_frozen_scores_are_the_nominal_models_on_the_varied_jets(results):
    applied = results.apply("bdt", results.candidates("test", "resolution_1.5"))
    stored = results.scores("bdt", "resolution_1.5")
    np.testing.assert_array_equal(applied["gated"], stored["gated_frozen"])
    assert not np.array_equal(stored["single"], stored["single_frozen"])


def test_comparisons_are_ratios_of_the_metrics_against_every_reference(results):
    values = results.metrics().set_index([*SERIES, "metric", "at"]).value.sort_index()
    rows = results.comparisons().query("metric == 'light_rejection' and at == 0.7")
    for row in rows.itertuples(index=False):
        assert row.ratio == pytest.approx(
            values[(*row[:4], *row[8:10])] / values[tuple(row[4:10])], rel=1e-4
        )
    pairs = {(row[:4], row[4:8]) for row in rows.itertuples(index=False)}
    nominal, frozen = (
        ("nominal", "bdt", "single", "nominal"),
        ("pileup_0.03", "bdt", "single", "nominal"),
    )
    assert {(frozen, nominal), (("nominal", "fisher", "single", "nominal"), nominal)} <= pairs
    assert (
        ("pileup_0.03", "bdt", "gated", "nominal"),
        ("pileup_0.03", "bdt", "pooled", "nominal"),
    ) in pairs
    assert set(rows.errors) == {"test"}


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # The validator leaves files open.
def test_the_hepdata_submission_is_valid(finished):
    validator = FullSubmissionValidator()
    assert validator.validate(archive=str(finished.results / "hepdata.zip")), (
        validator.get_messages()
    )


def test_correctionlib_gives_the_thresholds_and_efficiencies_of_the_scores(finished, results):
    corrections = correctionlib.CorrectionSet.from_string(
        (finished.results / "corrections.json").read_text()
    )
    jets, scores = results.candidates("test"), results.scores("bdt")
    tagged = scores["pooled"] >= corrections["bdt_pooled_threshold"].evaluate("70")
    fixed = results.metrics("nominal").query(
        "training == 'pooled' and metric == 'fixed_cut_efficiency'"
    )
    assert tagged[scores.label == 5].mean() == pytest.approx(fixed.value.iloc[1], rel=1e-5)
    inside = np.asarray(
        (jets.label == 5) & (jets.pt >= 45) & (jets.pt < 60) & (abs(jets.eta) < 0.5)
    )
    down, central, up = (
        corrections["bdt_pooled_efficiency"].evaluate("70", side, 5, 50.0, 0.2)
        for side in ("down", "central", "up")
    )
    assert down < central == pytest.approx(tagged[inside].mean())
    assert central < up <= 1


def test_provenance_has_settings_versions_and_resources(results):
    provenance = results.provenance()
    assert provenance["settings"]["detector"]["resolution"]["d0"]["constant"] == 0.01
    assert provenance["versions"]["pythia8mc"] == "8.317.2"
    assert provenance["stages"]["generate_shard"]["jobs"] == 11
    assert min(stage["megabytes"] for stage in provenance["stages"].values()) > 20


def test_declared_memory_covers_what_jobs_used(finished):
    records = [
        json.loads(f.read_text()) for f in finished.folder.glob("results/**/.receipts/*.json")
    ]
    assert len(records) > 40
    assert [r["rule"] for r in records if r["megabytes"] > r["requested"]["mem_mb"]] == []


def test_the_systematics_table_has_a_row_for_each_source(finished, results):
    table = pd.read_csv(finished.results / "tables/systematics.csv")
    rows = table.query("training == 'single' and metric == 'fixed_cut_efficiency' and at == 0.6")
    assert rows.up_point.tolist() == ["pileup_0.03", "resolution_1.5"]
    assert rows.down_point.isna().all()
    assert rows.up_high.iloc[1] < 1  # Smaller significances pass a fixed threshold less often.


def test_the_api_names_what_is_missing(results):
    with pytest.raises(UserError, match=r"Did you mean 'bdt\.npz'"):
        results.model("btd")


def test_a_sample_too_large_to_hold_is_evaluated_alike(finished, monkeypatch):
    plan = Plan("tiny", Library([ROOT / "tests", ROOT / "config"]).load("tiny"))
    order, folder = plan.evaluate_point("nominal").params, finished.results / "points/nominal"
    files = (
        [folder / "candidates/test_0.root"],
        [folder / f"scores/{t}.root" for t in order.taggers],
    )
    whole = PointEvaluation.load(folder / "evaluation.npz")
    for chunk, tolerance in ((2000, 1e-5), (1000, 0.1)):  # The second thins the thresholds.
        monkeypatch.setattr(point, "CHUNK", chunk)
        streamed = point.evaluate_point(order, *files)
        assert streamed.facts == whole.facts
        for measure, estimate in whole.metrics.items():
            found = streamed.metrics[measure]
            assert (found.value, found.low) == pytest.approx(
                (estimate.value, estimate.low), rel=tolerance
            )
        for name, detail in whole.details.items():
            if name.endswith("flat") and chunk == 1000:  # Its few jets feel the thinned thresholds.
                value, (_, low, high) = streamed.details[name].T[0], detail.T
                assert not ((value < low) | (value > high)).any()
            else:
                np.testing.assert_allclose(streamed.details[name], detail, rtol=1e-4)
