"""`tagscan evaluate`, its Python API and `tagscan compare`."""

import sys
from dataclasses import replace

import correctionlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import special, stats
from sklearn.metrics import roc_auc_score, roc_curve

from support import Builder
from tagscan import roc
from tagscan.cli import main
from tagscan.cli.evaluate import _variations
from tagscan.compare import report as compare_report
from tagscan.compare.studies import load_all
from tagscan.data.candidates import join, read_sample
from tagscan.errors import UserError
from tagscan.evaluate.bootstrap import resampled_sums
from tagscan.evaluate.point import evaluate_point
from tagscan.performance import draw, measure, spool
from tagscan.performance.scores import NO_SCORE, Score
from tagscan.report import folder as report_folder
from tagscan.results import Results
from toy_tables import load, toy_jets, write_hdf5, write_root

JETS = toy_jets(20_000)
QUICK = {"at": 0.7, "resamples": 100}


def at(frame, tagger="score", metric="light_rejection", efficiency=0.7, **columns):
    wanted = {"tagger": tagger, "metric": metric, "at": efficiency} | columns
    (row,) = frame[(frame[list(wanted)] == pd.Series(wanted)).all(axis=1)].itertuples()
    return row


def by_sklearn(scores, jets=JETS, background=0, weights=None, efficiency=0.7):
    both = jets.flavour.isin([5, background]).to_numpy()
    weights = None if weights is None else weights[both]
    passed, tagged, _ = roc_curve(jets.flavour[both] == 5, scores[both], sample_weight=weights)
    return 1 / np.interp(efficiency, tagged, passed)


@pytest.fixture
def tagscan(tmp_path, monkeypatch, capsys):
    """Runs the command in this process; without figures, unless they are asked for."""
    monkeypatch.chdir(tmp_path)
    JETS.to_csv("jets.csv", index=False)

    def run(*words, figures=False):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "argv", ["tagscan", *" ".join(words).split(" ")])
            if not figures:
                patch.setattr(report_folder, "draw_figures", lambda _, folder: folder.mkdir())
                patch.setattr(compare_report, "comparison_figures", lambda _: ())
            main()
        return capsys.readouterr().out

    return run


EVALUATE = "evaluate jets.csv --label flavour --at 0.7 --resamples 100"


def test_values_are_scikit_learns_and_the_truths():
    weights = abs(JETS.w.to_numpy())
    found = measure(JETS[["good", "poor"]], JETS.flavour, weights, JETS.event, **QUICK)
    for name, label in (("light", 0), ("charm", 4)):
        for efficiency in (0.7, 0.83):
            ours = at(found.curves(), "poor", f"{name}_rejection", efficiency).value
            theirs = by_sklearn(JETS.poor, JETS, label, weights, efficiency)
            assert ours == pytest.approx(theirs, rel=1e-6)
    both = JETS.flavour.isin([5, 0])
    area = roc_auc_score(JETS.flavour[both] == 5, JETS.good[both], sample_weight=weights[both])
    assert found.metrics().query("metric == 'auc'").value.iloc[0] == pytest.approx(area, abs=1e-4)
    good = at(found.metrics(), "good")
    assert abs(good.value - 1 / stats.norm.sf(2.5 - stats.norm.ppf(0.7))) < 1.5 * (
        good.high - good.low
    )
    assert f"{(JETS.flavour == 15).sum()} jets are left out" in found.remarks[0]


def test_paired_errors_are_the_scatter_of_toys():
    def ratio(jets):
        return by_sklearn(jets.poor, jets, 4) / by_sklearn(jets.good, jets, 4)

    scatter = np.std(np.log([ratio(toy_jets(len(JETS), seed)) for seed in range(60)]))
    found = measure(JETS[["good", "poor"]], JETS.flavour, at=0.7)
    paired = at(found.ratios(), "poor", "charm_rejection")
    assert paired.ratio == pytest.approx(ratio(JETS), rel=1e-4)
    assert np.log(paired.high / paired.ratio) == pytest.approx(scatter, rel=0.3)


def test_jets_of_one_event_count_once_and_chunks_change_nothing(monkeypatch):
    def interval(jets, events):
        found = at(measure(jets.good, jets.flavour, jets.w, events, **QUICK).metrics())
        return [found.value, found.low, found.high]

    once, fourfold = interval(JETS, JETS.event), pd.concat([JETS] * 4)
    monkeypatch.setattr(spool, "_CHUNK", 9000)
    monkeypatch.setattr("tagscan.performance._ROWS_AT_ONCE", 7000)
    assert interval(fourfold, fourfold.event) == pytest.approx(once, rel=0.01)
    value, low, high = interval(fourfold, None)
    assert value == pytest.approx(once[0])
    assert (high - low) / (once[2] - once[1]) == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("mark", [-1, np.nan])
@pytest.mark.parametrize("kind", ["log-odds", "probability", "classes"])
def test_a_jet_without_a_score_is_never_tagged(kind, mark):
    absent, scores = np.arange(len(JETS)) % 7 == 0, JETS.good.to_numpy() - 4
    expected = by_sklearn(np.where(absent, -99, scores))
    if kind != "log-odds":
        scores = special.expit(scores.astype("f8"))
    if kind == "classes":
        scores, absent = np.stack([scores, (1 - scores) / 2, (1 - scores) / 2], 1), absent[:, None]
    found = measure(np.where(absent, mark, scores), JETS.flavour, **QUICK)
    assert at(found.metrics()).value == pytest.approx(expected, rel=1e-6)
    assert "has no score" in found.remarks[-1]


def test_minus_one_is_a_score_where_it_is_like_its_neighbours():
    scores = (JETS.good.to_numpy() - 4).round(1)
    found = measure(scores, JETS.flavour, **QUICK)
    assert at(found.metrics()).value == pytest.approx(by_sklearn(scores), rel=1e-6)


def test_draw_uses_the_users_axes():
    found = measure(JETS[["good", "poor"]], JETS.flavour, **QUICK)
    top, bottom = Figure().subplots(2)
    draw(found, top, bottom, background="c", reference="poor")
    curve = found.curves().query("tagger == 'good' and metric == 'charm_rejection'")
    np.testing.assert_allclose(top.lines[0].get_xydata(), curve[["at", "value"]])
    ratios = found.ratios("poor").query("metric == 'charm_rejection'")
    np.testing.assert_allclose(bottom.lines[0].get_ydata(), ratios.ratio)
    assert [text.get_text() for text in top.get_legend().get_texts()] == ["good", "poor"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scores": JETS.good[1:]}, "one value for each of the 20000 labels"),
        ({"scores": JETS[["good", "poor"]].to_numpy()}, "2 probabilities a jet"),
        ({"scores": JETS[["good", "poor", "pt"]].to_numpy()}, "is no probability"),
        ({"scores": np.full(len(JETS), np.nan)}, "no b jet has a score"),
        ({"at": 70}, "at: must be less than 1"),
        ({"events": JETS.flavour}, "come from 3 events"),
        ({"labels": JETS.flavour == 5}, r"no jet is of the class b.*labels 1 \("),
        ({"weights": np.where(JETS.flavour == 0, -1, 1)}, "weights nearly cancel"),
        ({"fractions": {"c": 0.1}}, "fractions: only the probabilities"),
    ],
)
def test_the_function_names_a_fault(arguments, message):
    with pytest.raises(UserError, match=message):
        measure(**{"scores": JETS.good, "labels": JETS.flavour} | QUICK | arguments)


def test_the_command_agrees_with_a_study_of_the_same_jets(tagscan, tmp_path):
    source = {"files": "jets.csv", "label": "flavour", "weight": "w"}
    builder = Builder(
        load(tmp_path, source=source, taggers={"good": {"kind": "variable", "features": "good"}}),
        tmp_path,
    )
    params, paths = (
        builder.plan.evaluate_point("nominal").params,
        builder.candidates(builder.plan.test_parts()),
    )
    stored = evaluate_point(params, paths, [builder.scores("good")]).metrics
    theirs = next(e for m, e in stored.items() if m[1:] == ("light_rejection", 0.7))
    JETS.iloc[join(read_sample(paths, params.test)).event].to_parquet("test.parquet")
    tagscan("evaluate test.parquet --label flavour --weight w --score good --at 0.7 -o out")
    ours = at(Results("out").metrics(), "good")
    assert [ours.value, ours.low, ours.high] == pytest.approx(
        [theirs.value, theirs.low, theirs.high], rel=1e-3
    )


def test_the_command_writes_the_report_and_names_taggers_after_columns(tagscan, tmp_path):
    JETS.rename(columns={"poor": "Jet.Old<b>"}).to_csv("jets.csv")
    said = tagscan(EVALUATE, "--score Jet.Old<b> good -o out", figures=True)
    row = at(Results("out").comparisons(), "good")
    assert (row.ref_tagger, row.errors) == ("Jet.Old<b>", "test")
    assert row.ratio == pytest.approx(by_sklearn(JETS.good) / by_sklearn(JETS.poor), rel=1e-3)
    page = (tmp_path / "out/report.html").read_text()
    assert "Jet.Old&lt;b&gt;" in page and "Jet.Old<b>" not in page and "image/png" in page
    assert "labels are outside the classes: 15" in page and "outside the classes: 15" in said


def test_probabilities_give_either_discriminant_and_a_scan_of_the_fraction(tagscan):
    logits = np.stack([JETS.good * m - m * m / 2 for m in (2.5, 1, 0)], 1) + JETS.eta.to_numpy()[
        :, None
    ] * [0, 0.3, 0]
    b, c, u = special.softmax(logits, axis=1).T
    write_hdf5("p.h5", JETS.assign(net_pb=b, net_pc=c, net_pu=u))
    start = EVALUATE.replace("jets.csv", "p.h5")
    tagscan(start, "--score net good --fraction c=0.1,0.6 -o out")
    for point, fraction in (("nominal", 0.1), ("fc_0.6", 0.6)):
        expected = by_sklearn(b / (fraction * c + (1 - fraction) * u))
        assert at(Results("out").metrics(), "net", point=point).value == pytest.approx(
            expected, rel=1e-4
        )
    tagscan(
        start, "--score D=net_pc,net_pu,net_pb --classes c=4,light=0,b=5 --fraction b=0.3 -o out"
    )
    swapped = JETS.assign(flavour=JETS.flavour.replace({4: 5, 5: 4}))
    expected = by_sklearn(c / (0.3 * b + 0.7 * u), swapped, 4)
    assert at(Results("out").metrics(), "D", "b_rejection").value == pytest.approx(
        expected, rel=1e-4
    )
    assert Results("out").metrics().point.unique().tolist() == ["nominal"]
    assert not (Results("out").folder / "points/fc_0.6").exists()


def test_varied_files_are_paired_by_event_whatever_their_order(tagscan):
    varied = JETS.assign(good=JETS.good + 0.05).sample(frac=0.99, random_state=0)
    write_root("up.root", varied)
    write_root("other.root", varied.assign(event=varied.event + 1))
    said = tagscan(
        EVALUATE,
        "--score good --varied jes_up=up.root other=other.root",
        "--varied-weight w_down=abs(w) -o out",
    )
    ratios, metric = Results("out").comparisons(), "fixed_cut_efficiency"
    paired, unpaired = (at(ratios, "good", metric, point=p) for p in ("jes_up", "other_up"))
    cut = np.quantile(JETS.good[JETS.flavour == 5], 0.3)
    assert paired.ratio == pytest.approx(
        (varied.good[varied.flavour == 5] >= cut).mean() / 0.7, rel=5e-4
    )
    assert paired.high - paired.low < (unpaired.high - unpaired.low) / 3
    assert (
        "0% of the events of the variation other_up" in said
        and "jes_up" not in said.split("###")[0]
    )
    assert {"jes", "other", "w"} <= set(pd.read_csv("out/tables/systematics.csv").source)
    sides = pd.read_csv("out/systematics.csv").dropna(subset="point")
    assert set(zip(sides.point, sides.side, strict=True)) >= {("w_down", "down"), ("jes_up", "up")}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--score god", "--score: jets.csv: no column 'god'. Near it: good"),
        ("--score good good", "--score: .*a name of its own"),
        ("--score good --weight ww", "--weight: jets.csv: no column 'ww'"),
        ("--score good --at 70", "--at: must be less than 1"),
        ("--score good --classes b=5", "--classes: give a signal and"),
        ("--score good --classes b=5,s=3", "no jet is of the class s"),
        ("--score good --select pt>9999", "The selection removes 20,000 jets"),
        ("--score good --varied jes=none.csv", "--varied: no file 'none.csv'"),
        ("--score good --varied-weight jesup=w jesdn=w", "--varied: .*the sides of one source"),
        ("--score x=good,poor", "gives 2 probabilities, but the classes are b, c, light"),
    ],
)
def test_the_command_names_a_fault_and_leaves_nothing(tagscan, tmp_path, words, message):
    with pytest.raises(SystemExit, match=message):
        tagscan(EVALUATE, words, "-o out")
    assert not (tmp_path / "out").exists()


def test_a_users_files_are_never_replaced(tagscan, tmp_path):
    tagscan(EVALUATE, "--score good -o out")
    (tmp_path / "out/tables/notes.txt").write_text("mine")
    with pytest.raises(SystemExit):
        tagscan(EVALUATE, "--score poor --select pt<0 -o out")
    assert Results("out").taggers() == ["good"]
    tagscan(EVALUATE, "--score poor -o out")
    assert Results("out").taggers() == ["poor"] and (tmp_path / "out/tables/notes.txt").exists()
    (tmp_path / "metrics.csv").write_text("mine")
    with pytest.raises(SystemExit, match="which tagscan evaluate did not write"):
        tagscan(EVALUATE, "--score good -o .")


def test_compare_pairs_only_the_studies_that_share_events(tagscan, tmp_path):
    toy_jets(len(JETS), seed=5).to_csv("other.csv")
    tagscan(EVALUATE, "--score good poor -o a/first")
    tagscan(EVALUATE, "--score good=poor -o b/first")
    tagscan(EVALUATE.replace("jets.csv", "other.csv"), "--score good -o other")
    said = tagscan("compare a/first b/first other -o out", figures=True)
    ratios = pd.read_csv("out/comparisons.csv")
    paired, unpaired = (at(ratios, "good", study=name) for name in ("b/first", "other"))
    within = at(Results("a/first").comparisons(), "poor")
    assert (paired.paired, unpaired.paired) == (True, False)
    assert (paired.ratio, paired.low) == pytest.approx((within.ratio, within.low), rel=1e-4)
    alone = [at(Results(name).metrics(), "good") for name in ("a/first", "other")]
    expected = np.hypot(*(np.log(e.high / e.low) / 2 for e in alone))
    assert np.log(unpaired.high / unpaired.ratio) == pytest.approx(expected, rel=0.1)
    assert "b/first and a/first share test events" in said
    assert (tmp_path / "out/figures/curves-light_rejection.pdf").exists()
    tagscan(EVALUATE, "--score good --classes c=4,light=0 -o charm")
    with pytest.raises(SystemExit, match="other tags b and charm c"):
        tagscan("compare other charm -o out")


def test_a_formula_of_a_column_without_a_score_has_none(tagscan):
    absent, pu = JETS.index % 7 == 0, special.expit(-JETS.good.astype("f8"))
    columns = {"pu": pu, "odds": pu / (1 - pu), "logit": 4 - JETS.good}
    JETS.assign(**{n: c.mask(absent, -1) for n, c in columns.items()}).to_csv("jets.csv")
    said = tagscan(EVALUATE, "--score a=1-pu b=-odds c=-logit d=good-0*pu -o out")
    for name in "abcd":
        assert at(Results("out").metrics(), name).value == pytest.approx(
            by_sklearn(JETS.good.mask(absent, -99)), rel=1e-4
        )
        assert f"{name} has no score" in said


@pytest.mark.parametrize(
    ("up", "down", "source"),
    [
        ("JET_NP_1__1up", "JET_NP_1__1down", "JET_NP_1"),
        ("np_1Up", "np_1Down", "np_1"),
        ("jes_up", "jes_dn", "jes"),
    ],
)
def test_the_usual_names_of_two_sides_are_one_source(up, down, source):
    given = {"varied": [], "varied_tree": [], "varied_weight": [f"{up}=a", f"{down}=b", "pileup=c"]}
    assert _variations(given) == {
        source: {"up": {"weight": "a"}, "down": {"weight": "b"}},
        "pileup": {"up": {"weight": "c"}},
    }


def test_compare_says_what_its_ratios_rest_on(tagscan, tmp_path):
    tagscan(EVALUATE.replace("0.7", "0.725"), "--score good -o a")
    tagscan(EVALUATE, "--score good=poor --select pt>30 -o b")
    said = tagscan("compare a b -o out")
    assert "rejection of good (a) at 70% b efficiency." in said
    assert "differ in their selection (pt>30 against none)" in said and "weight (" not in said

    def marks(*studies):
        found = compare_report.Comparison(studies)
        return found.lines[1].marked(found.lines[0], "light_rejection", 0.7).mark

    a, b = load_all([tmp_path / "a", tmp_path / "b"])
    trained = {"taggers": {"good": {"kind": "fisher", "features": ["good"]}}}
    learnt = replace(b, settings=b.settings | trained)
    assert (marks(a, b), marks(a, learnt)) == ("", "*")
    (sentence,) = compare_report._opening(compare_report.Comparison([a, learnt]))
    assert sentence.endswith("the error leaves out the noise of training.")
    apart = (replace(s, evaluation=replace(s.evaluation, curves={})) for s in (a, b))
    (sentence,) = compare_report._opening(compare_report.Comparison([*apart]))
    assert "good (b) was not measured at 72.5%" in sentence

    tagscan(EVALUATE, "--score good -o c")
    with pytest.raises(SystemExit, match="which tagscan compare did not write"):
        tagscan("compare a b -o c")
    assert (tmp_path / "c/points/nominal/evaluation.npz").exists()
    with pytest.raises(SystemExit, match="which tagscan evaluate did not write"):
        tagscan(EVALUATE, "--score good -o out")


@given(st.integers(0, 1000), st.sampled_from(["f4", "f8"]), st.sampled_from([1e-8, 1, 1e25]))
def test_the_fast_routes_equal_the_plain_ones(seed, kind, scale):
    rng = np.random.default_rng(seed)
    scores = (scale * rng.standard_normal(70_000).round(seed % 5)).astype(kind)
    scores[:: 2 + seed] = -2e30
    edges = np.unique(rng.choice(scores, 1 + seed))
    above = len(edges) - np.searchsorted(edges, scores, "right")
    np.testing.assert_array_equal(roc.bins_of(scores, edges), 2 * above + np.isin(scores, edges))
    np.testing.assert_array_equal(roc._falling(scores), np.argsort(-scores, kind="stable"))
    bins, units = rng.geometric(0.2, 3000).clip(0, 39), rng.integers(seed % 7, 200, 3000)
    weights, draws = (
        rng.normal(1, 1, 3000),
        np.c_[np.ones(200), rng.poisson(1, (200, 4))].astype("f4"),
    )
    expected = np.stack([np.bincount(bins, weights * own[units], 40) for own in draws.T], 1)
    np.testing.assert_allclose(resampled_sums(bins, 40, units, weights, draws), expected, atol=1e-3)


def test_a_few_early_minus_ones_do_not_decide_for_a_later_spike():
    score, scores = Score("s", ("s",)), np.random.default_rng(1).standard_normal((2, 1000))
    scores[0, :3] = scores[1, :100] = -1
    assert [(score.values([own], ()) == NO_SCORE).sum() for own in scores][1] == 100


def test_a_masked_score_is_no_score():
    absent = (JETS.poor > 1).to_numpy()
    masked = np.ma.array(np.where(absent, 99, JETS.good), mask=absent)
    ours, theirs = (measure(s, JETS.flavour, **QUICK) for s in (masked, masked.filled(np.nan)))
    assert at(ours.metrics()).value == at(theirs.metrics()).value
    with pytest.raises(UserError, match="labels: some are masked"):
        measure(JETS.good, np.ma.array(JETS.flavour, mask=absent))


def test_a_map_holds_at_any_eta_if_the_table_has_none_and_has_errors_where_all_pass(tagscan):
    few = JETS.index.isin(JETS[JETS.flavour == 5].good.nlargest(3).index)
    JETS.assign(pt=np.where(few, 1000, 25)).drop(columns="eta").to_csv("jets.csv", index=False)
    tagscan(EVALUATE, "--score good -o out")
    efficiency = correctionlib.CorrectionSet.from_file("out/corrections.json")
    rate = efficiency["good_single_efficiency"].evaluate
    assert rate("70", "central", 5, 25.0, 2.0) == pytest.approx(0.7, abs=0.01)
    assert rate("70", "down", 5, 1000.0, 0.0) < 0.7 < rate("70", "central", 5, 1000.0, 0.0) == 1


def test_each_select_is_applied(tagscan):
    tagscan(EVALUATE, "--score good --select pt>50 --select eta>0 -o two")
    tagscan(EVALUATE, "--score good --select pt>50&&eta>0 -o one")
    assert Results("two").metrics().equals(Results("one").metrics())
