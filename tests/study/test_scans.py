import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from event_files import lhe_text
from support import ROOT, shipped
from tagscan.errors import UserError
from tagscan.flow.samples import Stock
from tagscan.generate.checks import setting_in
from tagscan.sources.lepton_card import LeptonCard
from tagscan.study.library import Library, checked_point
from tagscan.study.points import (
    counted_elsewhere,
    overlapping,
    point_label,
    points_of,
    scan_values,
    settings_at,
    sources,
    variations,
)
from tagscan.study.scans import Scan, Value
from tagscan.study.schema import Study


@pytest.fixture
def scanned(tmp_path, monkeypatch):
    """A study with the one scan `x`, as a job gets it: through JSON."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "studies").mkdir()

    def load(scan, parent="lhc", more=""):
        (tmp_path / "studies/base.yaml").write_text(f"extends: {parent}\nscans: null\n{more}")
        (tmp_path / "studies/mine.yaml").write_text(f"extends: base\nscans:\n  x: {{{scan}}}")
        study = Library([tmp_path, ROOT / "config"]).load("mine")
        again = Study.model_validate(json.loads(json.dumps(study.model_dump(mode="json"))))
        assert again.model_dump() == study.model_dump()
        return again

    return load


def names(study):
    return [point.name for point in points_of(study, "x")]


def at(study, name):
    return settings_at(study, checked_point(study, name))


def test_a_named_detector_replaces_the_studys_and_its_own_is_nominal(scanned):
    study = scanned("setting: detector, values: [paper, lhc], label: Detector")
    assert names(study) == ["x_paper", "nominal"]
    assert [value.label for value in scan_values(study, "x")] == ["paper", "lhc"]
    assert at(study, "x_paper").detector == Library([ROOT / "config"]).load("paper").detector
    assert point_label(study, checked_point(study, "x_paper")) == "Detector: paper"


def test_null_removes_an_entry_and_a_mapping_merges(scanned):
    study = scanned("setting: detector.material.1, values: {gone: null, far: {radius: 40}}")
    assert names(study) == ["nominal", "x_gone", "x_far"]
    assert [layer.radius for layer in at(study, "x_gone").detector.material][:2] == [24, 50.5]
    moved = at(study, "x_far").detector.material[1]
    assert (moved.radius, moved.radiation_lengths) == (40, 0.019)


def test_words_and_switches_are_values(scanned):
    study = scanned("setting: label, values: hadron", "quick")
    assert [value.label for value in scan_values(study, "x")] == ["parton", "hadron"]
    assert at(study, "x_hadron").channel.label == "hadron"
    study = scanned("setting: detector.primary_vertex.fitted, values: [no, yes]")
    assert names(study) == ["x_no", "nominal"]


def test_pythia_settings_come_after_the_studys_own(scanned):
    own = "source: {pythia: 'StringZ:rFactB = 1.05'}"
    study = scanned("setting: source.pythia, values: ['PartonShowers:model = 2']", more=own)
    lines = at(study, "x_PartonShowers-model-2").source.pythia
    assert lines == ("StringZ:rFactB = 1.05", "PartonShowers:model = 2")
    study = scanned("setting: 'source.pythia.StringZ:rFactB', values: [1.2, 0.9, 1.05]", more=own)
    assert names(study) == ["x_0.9", "nominal", "x_1.2"]
    assert at(study, "x_1.1").source.pythia[-1] == "StringZ:rFactB = 1.1"


def test_files_can_take_the_place_of_a_card(scanned, tmp_path):
    for name, weights in (("a", [1.0, 2.0]), ("b", [3.0])):
        (tmp_path / f"{name}.lhe").write_text(lhe_text(weights))
    study = scanned("setting: source.files, values: {Other shower: '*.lhe'}, nominal: Pythia 8")
    source = at(study, "x_Other-shower").source
    assert (source.kind, source.files, source.jets.min_pt) == ("files", ("a.lhe", "b.lhe"), 20)
    assert [value.label for value in scan_values(study, "x")] == ["Pythia 8", "Other shower"]


@pytest.mark.parametrize(
    ("scan", "expected"),
    [
        ("setting: detector.field, values: [1, 1.5, 3, 4]", ["x_1.5", "x_3"]),
        ("setting: detector.field, values: [1, 1.5, 3], sigma: [1, 2.5]", ["x_1", "x_2.5"]),
        ("setting: detector.field, values: [1, 1.5, 3], sigma: 1", ["x_1", None]),
        ("setting: detector.field, values: [1, 3], systematic: no", [None, None]),
        ("setting: 'source.pythia.Tune:pp', values: [14, 18, 21]", ["x_18", "x_21"]),
        ("setting: 'source.pythia.Tune:pp', values: [18, 19, 21]", [None, None]),
        ("setting: detector, values: paper", [None, "x_paper"]),
        ("setting: detector.field, values: {weak: 1, strong: 3}", ["x_weak", "x_strong"]),
        ("setting: detector.field, values: {a: 1, b: 3, c: 4}", [None, None]),
        ("setting: detector.field, values: {a: 1, b: 3, c: 4}, sigma: [a, c]", ["x_a", "x_c"]),
    ],
)
def test_the_points_down_and_up(scanned, scan, expected):
    assert [point and point.name for point in variations(scanned(scan), "x")] == expected


@pytest.mark.parametrize(
    ("scan", "message"),
    [
        ("setting: detector, values: [lch]", "scans.x.values: .*Did you mean 'lhc'"),
        ("setting: detector.field, values: [4 T]", "x.values: .*field: expected a number"),
        ("setting: detector.feild, values: [null]", "x.setting: .*Did you mean 'field'"),
        ("setting: source.files, values: [none.lhe]", "x.values: .*no file 'none.lhe'"),
        ("setting: source.pythia, values: ['Foo:bar = 1']", "x.values: .*Pythia rejects"),
        ("setting: 'source.pythia.Tune:p', values: [4]", "x.values: .*Pythia rejects"),
        ("setting: source.pythia, values: ['a = 1', 'a = -1']", "would have one name"),
        ("setting: detector.field, values: {a: 1}, sigma: b", "x.sigma: no value 'b'"),
        ("setting: flavours, values: [[b, light]]", "cannot be scanned"),
        ("setting: detector, values: [paper], nominal: paper", "is called nominal"),
    ],
)
def test_a_bad_value_is_named(scanned, scan, message):
    with pytest.raises(UserError, match=message):
        scanned(scan)


def test_a_part_that_the_channel_needs_cannot_be_removed(scanned):
    with pytest.raises(UserError, match="cannot do without this part"):
        scanned("setting: detector.identification, values: [null]", "belle2")


def test_a_word_must_be_listed_to_be_a_target(scanned):
    with pytest.raises(UserError, match=r"does not list 'papr'. Did you mean 'x_paper'"):
        checked_point(scanned("setting: detector, values: paper"), "x_papr")


@given(st.text(min_size=1).filter(str.strip))
def test_any_title_gives_a_safe_name(title):
    name = Value.of("word", 1, title).name
    assert 0 < len(name) <= 40
    assert name.isascii()
    assert name.replace("-", "").replace(".", "").replace("_", "").isalnum()


def test_a_named_layer_is_removed_and_a_layered_detector_swapped(scanned):
    study = scanned("setting: detector.layers.vertex1, values: [null]", "quick", "detector: idea")
    assert set(study.detector.layers) - set(at(study, "x_none").detector.layers) == {"vertex1"}
    study = scanned("setting: detector, values: [idea, cld]", "quick", "detector: idea")
    assert names(study) == ["nominal", "x_cld"]
    assert at(study, "x_cld").detector.layers != study.detector.layers


def test_numbered_weights_are_names():
    scan = Scan(setting="modelling.weight", values=[1003, "1002"])
    assert [(value.items, value.numbers) for value in scan.values] == [
        (("1003",), None),
        (("1002",), None),
    ]


def test_a_frozen_weight_cannot_be_crossed_with_a_training():
    scans = {"x": {"setting": "modelling.b_lifetime", "values": 1.1}}
    with pytest.raises(UserError, match=r"grids.both: .*`retrain: true`"):
        shipped("quick", {"scans": scans, "grids": {"both": ["size", "x"]}})


@pytest.mark.parametrize(
    ("scan", "parent", "more", "message"),
    [
        ("setting: taggers.transformer.preset, values: [tflat]", "lhc", "", "two taggers"),
        ("setting: further_tokens, values: [identification]", "lhc", "", "cannot be scanned"),
        ("setting: detector.timing, values: {hgtd: {resolution: 30}}", "lhc", "", "would see it"),
        (
            "setting: source.decay_long_lived, values: [false]",
            "quick",
            "source: {pythia: '310:mayDecay = off'}",
            "scan true",
        ),
        (
            "setting: source.energy, values: [13000]",
            "lhc",
            "source: {card: null, jets_per_shard: null, energy: null, files: own.lhe}",
            "set it to 14000 GeV",
        ),
    ],
)
def test_a_change_that_a_point_would_lack_is_refused(
    scanned, tmp_path, scan, parent, more, message
):
    (tmp_path / "own.lhe").write_text(lhe_text([1]))
    with pytest.raises(UserError, match=message):
        scanned(scan, parent, more)


def test_a_part_that_only_a_point_has_reaches_the_tagger_on_request(scanned):
    scan = "setting: detector.timing, values: {hgtd: {resolution: 30}}"
    study = scanned(scan, more="further_tokens: identification")
    assert "timing" in at(study, "x_hgtd").pipeline.detector.parts


def test_a_setting_counts_once_in_the_total_unless_each_scan_states_its_sigma():
    scans = {
        "tracks": {"setting": "detector.efficiency_scale", "sigma": 0.98},
        "gbb": {"setting": "modelling.splitting_bb", "sigma": [0.5, 1.5]},
        "less": {"setting": "detector.field", "values": [1.9]},
        "more": {"setting": "detector.field", "values": [2.1]},
    }
    study = shipped("quick", {"scans": scans})
    assert counted_elsewhere(study) == {"efficiency": "tracks"}
    assert {*scans, "splitting"} <= {*sources(study)} and "efficiency" not in sources(study)
    assert overlapping(study) == [("splitting", "gbb"), ("less", "more")]


def test_a_users_source_has_samples_of_its_own():
    shipped_one = shipped("fcc_small").source
    own = shipped_one.model_copy(update={"kind": "mine.Other"})
    assert Stock(1, own).key != Stock(1, shipped_one).key


def test_editing_a_file_that_a_lepton_card_names_makes_new_samples(tmp_path):
    keys = set()
    for text in ("BLOCK MASS", "BLOCK MASS\n25 125"):
        (path := tmp_path / "x.slha").write_text(text)
        keys.add(Stock(1, LeptonCard(card=(f"SLHA:file = {path}",))).key)
    assert len(keys) == 2


def test_a_scanned_tune_keeps_the_settings_that_the_study_names(scanned):
    own = "source: {pythia: ['Tune:pp = 14', 'StringZ:rFactB = 0.5']}"
    lines = at(
        scanned("setting: source.pythia.Tune:pp, values: [21]", "quick", own), "x_21"
    ).source.lines
    assert [setting_in(lines, name) for name in ("Tune:pp", "StringZ:rFactB")] == [21, 0.5]
