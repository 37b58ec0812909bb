"""A reweighted point and the table of systematics, against the scores of a finished study."""

import zipfile
from contextlib import chdir

import correctionlib
import numpy as np
import pandas as pd
import pytest
import yaml

from support import ROOT
from tagscan.data.candidates import join, read_sample
from tagscan.data.history import read_history
from tagscan.evaluate.point import evaluate_point
from tagscan.evaluate.records import Measure, PointEvaluation, Series
from tagscan.flow.plan import Plan
from tagscan.modelling.candidates import write_reweighted
from tagscan.modelling.settings import Modelling
from tagscan.report.findings import Findings
from tagscan.report.systematics import few_effective
from tagscan.results import Results
from tagscan.study.documents import Layer
from tagscan.study.library import Library

SCAN = {"setting": "modelling.b_lifetime", "values": [1.4]}


@pytest.fixture(scope="module")
def longer(finished, tmp_path_factory):
    """The plan, the inputs and the evaluation of a point with a longer lifetime."""
    study = Library([ROOT / "tests", ROOT / "config"]).load(
        "tiny", [Layer("", {"scans": {"x": SCAN}})]
    )
    plan, points = Plan("tiny", study), finished.results / "points"
    with chdir(tmp_path_factory.mktemp("notes")):
        histories = plan.histories("x_1.4")
    inputs = {
        "candidates": [
            points / "{reconstructed_at}/candidates/{part}.root".format(**names)
            for names in plan.unweighted_parts("x_1.4")
        ],
        "scores": [
            points / "{scored_at}/scores/{tagger}.root".format(**n) for n in plan.scores("x_1.4")
        ],
        "history": [
            finished.folder / "results/_samples/{sample}/history_{shard}.root".format(**names)
            for names in histories
        ],
    }
    return plan, inputs, evaluate_point(plan.evaluate_point("x_1.4").params, **inputs)


def test_a_reweighted_point_is_nominals_scores_with_the_lifetimes_weights(
    finished, longer, tmp_path
):
    plan, inputs, evaluation = longer
    results = Results(finished.results)
    jets, scores = results.candidates("test"), results.scores("bdt")["single"].to_numpy()
    history, is_b = read_history(inputs["history"][0]), np.asarray(jets.label) == 5
    hadrons = pd.DataFrame(history.hadrons).query("500 < abs(pdg) < 600 or abs(pdg) > 5000")
    densities = np.exp(-hadrons.lifetimes / 1.4) / 1.4 / np.exp(-hadrons.lifetimes)
    by_event = densities.groupby(history.events["number"][hadrons.event]).prod()
    weights = by_event.reindex(np.asarray(jets.event)[is_b], fill_value=1).to_numpy()
    series = Series("x_1.4", "bdt", "single", "nominal")
    passes = scores[is_b] >= evaluation.details[f"{series.path}/thresholds"][0]
    found = evaluation.metrics[Measure(series, "fixed_cut_efficiency", 0.6)].value
    assert found == pytest.approx(np.average(passes, weights=weights), rel=1e-5)
    assert found > passes.mean() + 0.02

    # Training reads the same weights from a copy.
    modelling = plan.reweight_jets("x_1.4", "test_0").params
    write_reweighted(modelling, tmp_path / "copy.root", inputs["candidates"], inputs["history"])
    copied = join(read_sample([tmp_path / "copy.root"], plan.study.sample("test")))
    assert np.asarray(copied.weight)[is_b] == pytest.approx(weights, rel=1e-5)
    assert copied.tracks.d0_significance.tolist() == jets.tracks.d0_significance.tolist()


def test_too_few_effective_events_are_said(finished, longer):
    plan, inputs, evaluation = longer
    nominal = PointEvaluation.load(finished.results / "points/nominal/evaluation.npz")
    assert 300 < evaluation.facts["effective"]["signal"] < 900
    findings = Findings("tiny", plan.study, {"nominal": nominal, "x_1.4": evaluation})
    assert few_effective(findings, "x_1.4") == ""

    # The study's own weights are judged too.
    strong = Modelling(kaon_rate=2, lambda_rate=0, b_lifetime=0.5, b_multiplicity=1, c_lifetime=0.5)
    own = {"point": "nominal", "modelling": strong, "borrowed": {}}
    params = plan.evaluate_point("x_1.4").params.model_copy(update=own)
    findings = Findings("tiny", plan.study, {"nominal": evaluate_point(params, **inputs)})
    assert "The weights of nominal leave only" in few_effective(findings, "nominal")


def test_the_table_corrections_and_hepdata_give_the_shift_of_the_scores(finished):
    results = Results(finished.results)
    corrections = correctionlib.CorrectionSet.from_file(str(finished.results / "corrections.json"))
    cut, rates = corrections["bdt_single_threshold"].evaluate("60"), {}
    for point, column in (("nominal", "single"), ("resolution_1.5", "single_frozen")):
        jets, tagged = (
            results.candidates("test", point),
            results.scores("bdt", point)[column] >= cut,
        )
        is_b, in_pt = np.asarray(jets.label == 5), np.asarray((jets.pt >= 45) & (jets.pt < 60))
        in_cell = in_pt & np.asarray(abs(jets.eta) < 0.5)
        rates[point] = np.array([tagged[is_b & own].mean() for own in (True, in_pt, in_cell)])
    nominal, varied = rates.values()

    table = pd.read_csv(finished.results / "systematics.csv")
    rows = table.query("training == 'single' and quantity == 'efficiency' and at == 0.6")
    shifts = rows.query("source == 'resolution' and (pt_from.isna() or pt_from == 45)")["shift"]
    assert shifts.tolist() == pytest.approx((varied / nominal - 1)[:2], abs=1e-5)
    whole = rows[rows.pt_from.isna()]
    seen = whole.query("resolved == True and source != 'Total'")
    total = whole.query("side == 'resolved'")["shift"].item()
    assert total == pytest.approx(np.sqrt((seen["shift"] ** 2 - seen.error**2).sum()), rel=1e-4)
    assert 0 < total < whole.query("side == 'limit'")["shift"].item()

    up, down = (
        corrections["bdt_single_efficiency"].evaluate("60", f"{side}_resolution", 5, 50.0, 0.2)
        for side in ("up", "down")
    )
    assert (up, down) == pytest.approx((varied[2], 2 * nominal[2] - varied[2]))

    with zipfile.ZipFile(finished.results / "hepdata.zip") as archive:
        columns = yaml.safe_load(archive.read("table_systematics_breakdown.yaml"))
    entry = columns["dependent_variables"][0]["values"][0]
    (own,) = (error for error in entry["errors"] if error["label"] == "sys,resolution")
    assert own["asymerror"]["plus"] == pytest.approx(varied[0] - nominal[0], rel=1e-3)
