"""What the report says, against scores whose truth is known."""

import re

import numpy as np
import pandas as pd
import pytest

from findings import invented_findings, normal_findings, true_rejection
from support import shipped
from tagscan.evaluate.estimates import Estimate
from tagscan.evaluate.records import Measure, Series
from tagscan.evaluate.shifts import Shift, total
from tagscan.generate.processes import process_words
from tagscan.report.answers import leading, methods
from tagscan.report.findings import Findings
from tagscan.report.grids import gains
from tagscan.report.markup import Quantity
from tagscan.report.opening import opening
from tagscan.report.sample import stamp_words
from tagscan.report.systematics import Breakdown
from tagscan.report.systematics_table import total_cells
from tagscan.report.table_files import write_table
from tagscan.report.verdicts import caveats, warnings


def first_number(sentence, after):
    found = re.search(rf"{re.escape(after)} ([+−]?[\d.]+) (?:± |\+)([\d.]+)", sentence)
    return float(found[1].replace("−", "-")), float(found[2])


def true_double_ratio(separations, at):
    a, b, c, d = (true_rejection(separation, at) for separation in separations)
    return (d / c) / (b / a)


def test_the_opening_gives_the_true_numbers_in_the_scans_words(gridded):
    findings, by_point = gridded
    truth = {point: true_rejection(separation, 0.6) for point, separation in by_point.items()}
    level, kind, largest, second, grid, total = opening(findings)
    for sentence, after, expected in (
        (level, "rejection of", truth["nominal"]),
        (kind, "Trees (fisher) has", true_rejection(1.7, 0.6) / truth["nominal"]),
        (largest, "0.5 instead of 1 gives", 100 * (truth["resolution_0.5"] / truth["nominal"] - 1)),
        (second, "0.03 instead of 0:", 100 * (truth["pileup_0.03"] / truth["nominal"] - 1)),
        (grid, "a double ratio of", true_double_ratio(by_point.values(), 0.6)),
    ):
        value, error = first_number(sentence, after)
        assert abs(value - expected) < 3 * error < 0.5 * abs(expected)
    assert largest.startswith(
        "“Scale of the widths” moves the light-jet rejection of Trees (bdt) most"
    )
    assert "2 sources of uncertainty, less" in total
    assert not re.search("resolution_|pileup_", " ".join(opening(findings)))


def test_a_grids_table_has_its_double_ratios_at_every_working_point(gridded, tmp_path):
    findings, by_point = gridded
    write_table(findings, "both", *(tmp_path / name for name in ("t.md", "t.tex", "t.csv")))
    table = pd.read_csv(tmp_path / "t.csv").query("tagger == 'bdt' and metric == 'light_rejection'")
    corner = table.dropna(subset="double_ratio")
    assert set(corner.point) == {"pileup_0.03+resolution_0.5"} and len(corner) == 4
    for row in corner.itertuples():
        truth = true_double_ratio(by_point.values(), row.at)
        assert abs(row.double_ratio - truth) < 3 * (row.double_high - row.double_ratio)
    assert "Double ratio of light-jet rejection" in (tmp_path / "t.md").read_text("utf-8")


def test_the_interval_of_a_double_ratio_covers_the_truth(tiny):
    frozen = {"retrain": False}
    study = tiny(
        {
            "sizes": {"test": {"b": 2000, "light": 4000}},
            "trainings": "single",
            "taggers": {"fisher": None},
            "scans": {"size": None, "resolution": frozen},
            "grids": {"both": ["resolution", "pileup"]},
            "evaluation": {"resamples": 60},
        }
    )
    by_point = {
        "nominal": 1.6,
        "resolution_1.5": 1.3,
        "pileup_0.03": 1.4,
        "pileup_0.03+resolution_1.5": 1.2,
    }
    like, pulls = Series("any", "bdt", "single", "nominal"), []
    for seed in range(30):
        findings = normal_findings(study, lambda series, pt: by_point[series.point], seed)
        for at in (0.6, 0.7):
            (found,) = (
                g.double for g in gains(findings, "both", like, "light_rejection", at) if g.double
            )
            error = np.log(found.high / found.value)
            pulls.append(np.log(found.value / true_double_ratio(by_point.values(), at)) / error)
    assert abs(np.mean(pulls)) < 0.45 and 0.7 < np.std(pulls) < 1.3


def test_a_scan_that_changes_nothing_is_not_called_a_shift(tiny):
    study = tiny({"trainings": "single", "scans": {"size": None, "resolution": None}})
    assert opening(normal_findings(study, lambda series, pt: 1.5))[-1].startswith("No scan moves")


def test_mistag_rates_at_a_flat_efficiency_follow_each_bins_separation(tiny):
    changes = {"scans": None, "trainings": "single", "taggers": {"fisher": None}}
    bins = {"pt_bins": [0, 10, 60, 120, 200]}  # No jet is under 20 GeV.
    study = tiny(changes | {"sizes": {"test": 60_000}, "evaluation": bins})
    separations = np.array([1.0, 1.6, 2.3])
    findings = normal_findings(study, lambda _, pt: separations[np.searchsorted([60, 120], pt)])
    for at, rows in zip(
        (0.6, 0.7), findings.detail(findings.main("bdt"), "light/flat"), strict=True
    ):
        value, low, high = rows[1:].T
        assert np.isnan(rows[0]).all()
        assert (abs(value - 1 / true_rejection(separations, at)) < 1.5 * (high - low)).all()
        assert ((high - low) < 0.15 * value).all()


@pytest.mark.parametrize("has_equal_inputs", [True, False])
def test_taggers_are_compared_on_equal_inputs_where_a_scan_has_them(has_equal_inputs):
    scans = dict.fromkeys(
        shipped("lhc").scans.keys() - {"tracks"} if has_equal_inputs else (), None
    )
    changes = {"scans": scans or None, "sizes": {"test": {"b": 4000, "c": 500, "light": 8000}}}
    study = shipped("lhc", changes | {"evaluation": {"resamples": 50}, "replicas": 0})

    def separation(series, pt):
        more_tracks = series.point != "nominal" and not series.frozen
        return 2.4 if series.tagger == "transformer" else 1.5 + 0.4 * more_tracks

    findings = normal_findings(study, separation)
    sentence = opening(findings)[1]
    assert sentence.startswith("On equal inputs" if has_equal_inputs else "On unequal inputs")
    value, error = first_number(sentence, "has")
    truth = true_rejection(2.4, 0.7) / true_rejection(1.9 if has_equal_inputs else 1.5, 0.7)
    assert abs(value - truth) < 3 * error
    trees = [found.inputs for found in methods(findings) if found.series.tagger == "bdt"]
    assert trees == [""]


def test_published_values_that_a_study_inherits_but_does_not_measure_take_one_short_line():
    (line,) = caveats(invented_findings(shipped("verdict")))
    assert "48 are left out" in line and len(line) < 100


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("paper", ("pp, √s = 14 TeV", "WH", "pT > 15 GeV")),
        ("lhc", ("pp, √s = 13.6 TeV", "top pairs", "pT > 20 GeV")),
        ("lep_muon", ("e⁺e⁻, √s = 189 GeV", "hadrons", "p > 2 GeV")),
        ("belle2", ("e⁺e⁻, √s = 10.58 GeV", "(4S)", "mesons")),
    ],
)
def test_a_study_has_words_for_its_beams_process_and_selection(name, words):
    beams, sample = stamp_words(shipped(name))
    process, selection = sample.split("; ")
    assert beams == words[0] and words[1] in process and words[2] in selection


def test_a_cards_process_is_named_by_what_it_switches_on():
    lines = ["HardQCD:all = off", "Top:gg2ttbar = on", "top:qqbar2ttbar on", "PartonLevel:all = on"]
    assert process_words([*lines, "LeptoQuark:gg2LQLQbar = on"]) == "top pairs + LeptoQuark"


def test_the_opening_gives_the_headline_of_each_named_pair(tiny):
    pair = {"signal": "b", "background": "light", "mistag_rates": [0.1, 0.01]}
    study = tiny({"scans": None, "evaluation": {"pairs": {"b_vs_light": pair}}})
    findings = invented_findings(study)
    measure = Measure(findings.main(leading(findings)), "b_vs_light_efficiency", 0.01)
    findings.points["nominal"].metrics[measure] = Estimate(0.75, 0.73, 0.77, np.zeros(20))
    assert (
        opening(findings)[1] == "Its efficiency at 1% mistags is 75.0 ± 2.0% for b against light."
    )


def test_a_scan_of_parametric_material_is_said_to_leave_the_widths_alone():
    scan = {"setting": "detector.material.1.radius", "values": [40]}
    assert not warnings(invented_findings(shipped("lhc")))
    (sentence,) = warnings(invented_findings(shipped("lhc", {"scans": {"layer": scan}})))
    assert "leaves the track widths alone" in sentence


def test_a_shift_that_leaves_no_background_is_the_largest(tiny):
    study = tiny({"trainings": "single", "taggers": {"fisher": None}, "scans": {"size": None}})
    by_point = {"nominal": 1.5, "pileup_0.03": 9.0, "resolution_1.5": 0.8}
    sentence = opening(normal_findings(study, lambda series, pt: by_point[series.point]))[1]
    assert sentence.startswith("“detector.pileup.luminosity” moves") and "more than +" in sentence


def test_an_optimum_inside_a_scan_is_found(tiny):
    scans = {"size": None, "pileup": None, "resolution": {"values": [0.5, 1.5, 2]}}
    study = tiny({"trainings": "single", "taggers": {"fisher": None}, "scans": scans})
    findings = normal_findings(study, lambda s, pt: 1.5 + 0.6 * (s.point == "resolution_1.5"))
    assert ": 1.5 instead of 1 gives +" in opening(findings)[1]


@pytest.mark.parametrize(
    ("error", "shown"),
    [(0.012, "0.988 ± 0.012"), (0.0012, "0.988 ± 0.001"), (1.2e-4, "0.9877 ± 0.0001")],
)
def test_a_small_error_is_not_rounded_to_zero(error, shown):
    assert str(Quantity(0.98766, 0.98766 - error, 0.98766 + error)) == shown


def test_settings_that_move_together_are_named_by_one_number(tiny):
    scans = {
        "both": {
            "setting": ["modelling.splitting_bb", "modelling.splitting_cc"],
            "values": [[0, 0]],
        },
        "size": {"values": [[500, 500]]},
    }
    findings = Findings("tiny", tiny({"scans": scans, "sizes": {"C": 1000}}), {})
    assert findings.point_label("both_0_0").endswith("at 0 instead of 1")
    assert findings.value_labels("size") == ["500 + 500", "1k + 1k"]


def test_sources_without_any_effect_have_no_limit():
    still = Shift(0.0, np.zeros(9), np.zeros(9))
    assert (
        total_cells(Breakdown(1, 0, {"x": (still, None)}, total([[still]], 0.01))) == ("none",) * 3
    )
