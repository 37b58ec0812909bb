"""Cards, paths, options and published values are read as written, or refused."""

import os
import shutil

import numpy as np
import pytest

from event_files import lhe_text
from support import ROOT, gaussian_jets, shipped
from tagscan import fingerprints
from tagscan.errors import UserError
from tagscan.flow.samples import Stock
from tagscan.generate import pythia
from tagscan.study.library import Library
from tagscan.study.published import unmatched
from tagscan.taggers.base import TrainingSet

CARD = "extends: lhc\nsource: {card: own.cmnd}"
TOP = "Top:gg2ttbar = on\n"


def sample_key(study):
    return Stock(study.seed, study.pipeline.source).key


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Load a study in a working folder that also holds these files."""
    monkeypatch.chdir(tmp_path)

    def load(text, files=None):
        for name, content in {"config/studies/mine.yaml": text, **(files or {})}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content, encoding="utf-8")
        return Library([tmp_path / "config", ROOT / "config"]).load("mine")

    return load


def test_a_users_own_file_is_never_swapped_for_the_shipped_one(load):
    own = {"ttbar.cmnd": f"{TOP}6:m0 = 180", "lhc.yaml": "field: 4\nmax_eta: 2.5"}
    study = load("extends: lhc\nsource: {card: ttbar.cmnd}\ndetector: lhc.yaml\nscans: null", own)
    assert (study.source.card[-1], study.detector.field) == ("6:m0 = 180", 4)
    assert load("extends: lhc").detector.field == 2


@pytest.mark.parametrize(
    ("line", "files", "cause"),
    [
        ("source: {card: cards/ttbar.cmnd}", {}, "source.card: no file 'cards/ttbar.cmnd'"),
        ("detector: ../mine/lhc.yaml", {}, "detector: no file '../mine/lhc.yaml'"),
        (
            "source: {card: ttbar.cmnd}",
            {"ttbar.cmnd": TOP, "config/cards/ttbar.cmnd": "Top:all = on"},
            "could be ./ttbar.cmnd or .*config/cards/ttbar.cmnd",
        ),
        (
            "source: {card: ttbar.cmnd}",
            {"config/studies/ttbar.cmnd": TOP},
            "so write .*config/studies/ttbar.cmnd",
        ),
    ],
)
def test_a_missing_or_ambiguous_path_is_refused(load, line, files, cause):
    with pytest.raises(UserError, match=cause):
        load(f"extends: lhc\n{line}", files)


def test_a_card_gives_the_settings_that_pythia_reads_from_it(load, tmp_path):
    card = f"""\
{TOP}Main:numberOfEvents = 10
UncertaintyBands:doVariations = on
UncertaintyBands:List = {{
  hi fsr:muRfac=0.5,
  lo fsr:muRfac=2.0
}}
include = masses.cmnd
24:m0 = 80.1 ! as measured
"""
    study = load(CARD, {"own.cmnd": card, "masses.cmnd": "6:m0 = 171\n23:m0 = 90"})
    ours, theirs = pythia.configured(study.source.card), pythia.configured(())
    assert theirs.readFile("own.cmnd")

    def state(generator):
        bands = [band.strip() for band in generator.settings.wvec("UncertaintyBands:List")]
        return bands, list(map(generator.particleData.m0, (6, 23, 24)))

    assert (
        state(ours)
        == state(theirs)
        == (["hi fsr:muRfac=0.5", "lo fsr:muRfac=2.0"], [171, 90, 80.1])
    )
    inline = load(f"extends: lhc\nsource:\n  card: |\n    Next:numberCount = 0\n    {TOP}")
    assert inline.source.card == (TOP.strip(),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "Main:subrun = 0\n6:m0 = 170\nMain:subrun = 1\n6:m0 = 175",
            "own.cmnd: has the subruns 0, 1",
        ),
        (
            "UncertaintyBands:List = {\n a fsr:muRfac=2",
            "own.cmnd: .*lacks its value or its closing",
        ),
        ("/* old */\n6:m0 = 170", "own.cmnd, line 2: for Pythia a comment that starts with /\\*"),
        ("'6:m0 = 170',", "own.cmnd, line 2: Pythia would take"),
        ("include = own.cmnd", "forms a cycle"),
        ("Init:plugins = {libhook.so::Hook}", "source.card: .*cannot load plugins"),
        ("6:m0 = 172,5", "source.card: Pythia would misread"),
    ],
)
def test_a_card_that_would_be_misread_is_refused(load, text, cause):
    with pytest.raises(UserError, match=cause):
        load(CARD, {"own.cmnd": TOP + text})


def test_a_card_that_leaves_decays_to_a_simulation_gets_them_back(load):
    card = {"own.cmnd": f"{TOP}ParticleDecays:limitTau0 = on\n310:mayDecay = off\n6:mayDecay = off"}
    restored = ("ParticleDecays:limitTau0 = off", "310:mayDecay = on")
    assert load(CARD, card).source.pythia == restored
    assert load(CARD.replace("}", ", decay_long_lived: false}"), card).source.pythia == ()


def test_an_edit_to_a_file_that_a_card_includes_or_names_makes_another_sample(load):
    files = {"own.cmnd": f"{TOP}include = more.cmnd", "more.cmnd": "SLHA:file = spectrum.slha"}
    files["spectrum.slha"] = "BLOCK MASS\n 25 125.0\n"
    keys = [sample_key(load(CARD, files)), sample_key(load(CARD, files))]
    keys.append(sample_key(load(CARD, files | {"spectrum.slha": "BLOCK MASS\n 25 126.0\n"})))
    keys.append(sample_key(load(CARD, files | {"more.cmnd": "6:m0 = 170"})))
    assert keys[0] == keys[1] and len(set(keys)) == 3


def test_event_files_are_known_by_their_content(load, tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints, "_SETTLED_NS", 0)
    text, study = lhe_text([1.0] * 200), "extends: lhc\nsource: {card: null, files: NAME}"
    first = sample_key(load(study.replace("NAME", "a.lhe"), {"a.lhe": text}))
    shutil.copy(tmp_path / "a.lhe", tmp_path / "b.lhe")
    os.utime(tmp_path / "b.lhe", (1, 1))
    assert sample_key(load(study.replace("NAME", "b.lhe"))) == first
    head, _, tail = text.rpartition("4 1 1.0")
    (tmp_path / "b.lhe").write_text(f"{head}4 1 2.0{tail}")
    os.utime(tmp_path / "b.lhe", (1, 1))  # Size, date and first events are as they were.
    assert sample_key(load(study.replace("NAME", "b.lhe"))) != first


def test_released_samples_keep_their_keys():
    released = {
        "paper": ["249e2679bee7b95d", "4086a4b1f0dbf3c1"],
        "quick": ["3d512116e06fb0b9", "597677b55eb19ebe"],
        "lhc": ["8444917d927fd6bd", "f3cc01f6e4142551"],
        "lep_charm": ["9983c59506acf146"],
        "lep_muon": ["1899908186b4b96e"],
        "belle2": ["2ededa5c085ce0a0"],
    }
    found = {}
    for name in released:
        found[name] = [sample_key(study := shipped(name))]
        if study.channel.kind == "jets":
            found[name].append(Stock(study.seed, study.pileup_pool.source(study.source)).key)
    assert found == released


ESTIMATORS = """\
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

def chain(**options):
    return make_pipeline(StandardScaler(), ExtraTreesClassifier(n_estimators=3))
"""


def test_options_have_their_types_and_inner_estimators_their_seeds(load, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    options = "{flip: no, on: ON, word: 'no', n: 1e3, k: [5, off], x: None, name: gini}"
    line = f"own: {{kind: estimator, path: chains.chain, features: sv_mass, options: {options}}}"
    tagger = load(f"extends: quick\ntaggers:\n  {line}", {"chains.py": ESTIMATORS}).taggers["own"]
    expected = {
        "flip": False,
        "on": True,
        "word": "no",
        "n": 1000.0,
        "k": [5, False],
        "name": "gini",
    }
    in_job = type(tagger).model_validate_json(tagger.model_dump_json())
    assert tagger.options == in_job.options == expected | {"x": None}
    jets = gaussian_jets(np.random.default_rng(1), 200, {5: (1, 1), 0: (0, 0)})
    others = gaussian_jets(np.random.default_rng(2), 200, {5: (1, 1), 0: (0, 0)})
    target, weight = np.asarray(jets.label == 0).astype(int), np.ones(400)
    one, again, other = (
        tagger.score(tagger.fit(TrainingSet(jets, target, weight, (1.0,), seed)), others)
        for seed in (1, 1, 2)
    )
    assert np.array_equal(one, again) and not np.array_equal(one, other)


@pytest.mark.parametrize(
    ("setting", "more", "reason"),
    [
        ("detector.tails.scale", "", "detector.tails.fraction is 0"),
        ("detector.fakes.d0", "", "detector.fakes.rate is 0"),
        ("detector.leptons.min_pt", "", "no tagger uses leptons"),
        ("detector.beam_spot.z", "", "neither pile-up nor a fitted vertex"),
        ("reconstruction.vertex.material_window", "", "no material"),
        ("charm_fraction", "", "has no c"),
        ("cascade.keep", "trainings: single\ntaggers: {svm: null}", "no tagger has a cascade"),
    ],
)
def test_a_scan_that_cannot_act_is_refused(load, setting, more, reason):
    value = 2 if "tails" in setting else 0.95
    with pytest.raises(UserError, match=f"scans.x.setting: .* has no effect .*{reason}"):
        load(f"extends: quick\nscans: {{x: {{setting: {setting}, values: {value}}}}}\n{more}")


def test_a_scan_may_act_only_together_with_another(load):
    scale = "x: {setting: detector.tails.scale, values: 5}"
    share = "y: {setting: detector.tails.fraction, values: 0.1}"
    assert "x" in load(f"extends: quick\nscans: {{{scale}, {share}}}\ngrids: {{xy: [x, y]}}").scans


HEADER, ROW = "point,tagger,training,metric,at,value,error", "bdt,single,light_rejection,0.6,274,23"
PUBLISHED = "extends: quick\npublished: values.csv"


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\nresolution_1.250,{ROW}",
        f"\ufeff# a source\r\n\r\n{HEADER.title()},\r\n,,,,\r\nresolution_1.25,{ROW},\r\n",
        f"{HEADER}\nresolution_1.25,{ROW}".replace(",", "; "),
        f"note,{HEADER}\nTable 3,resolution_1.25,{ROW}".replace(",", "\t"),
    ],
)
def test_published_values_as_people_save_them(load, text):
    (row,) = load(PUBLISHED, {"values.csv": text}).published
    assert (row.point, row.training, row.at, row.error) == ("resolution_1.25", "single", 0.6, 23)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (f"nominal,{ROW}".replace("bdt", "BDT"), "no tagger 'BDT'. Did you mean 'bdt'"),
        (f"resolution_1.3,{ROW}", "no point 'resolution_1.3'"),
        (f"nominal,{ROW}".replace("light_", ""), "no metric 'rejection'"),
        (f"nominal,{ROW}".replace("0.6", "60"), "at: must be less than 1"),
        (f"resolution_1.25,{ROW}".replace("0.6", "0.65"), "not among evaluation.working_points"),
        (f"vertex_1.25,{ROW}", "bdt is not trained at 'vertex_1.25'"),
        (f"nominal,{ROW}".replace("274", "1,333"), "has 8 cells"),
        (f"nominal,{ROW}".replace("274", "n/a"), "value: expected a number"),
    ],
)
def test_a_published_row_that_matches_nothing_is_refused_by_its_line(load, row, cause):
    with pytest.raises(UserError, match=f"^values.csv, line 2: .*{cause}"):
        load(PUBLISHED, {"values.csv": f"{HEADER}\n{row}"})


def test_only_an_inherited_table_may_hold_more_than_is_measured():
    assert not list(unmatched(shipped("paper")))
    assert "no point 'pileup_0.015'" in next(unmatched(shipped("quick")))[1]


@pytest.mark.parametrize(
    ("text", "files", "message"),
    [
        (
            "source:\n  pythia:\n    PartonLevel:MPI = off\n    PartonLevel:ISR = off",
            {},
            "skip Parton",
        ),
        ("source: {card: own.cmnd}", {"own.cmnd": f"/* a */\n{TOP}/*\n*/"}, "line 1: for Pythia"),
        (
            "source: {card: own.cmnd}",
            {"own.cmnd": f"{TOP}-411:onMode = off"},
            "line 2: Pythia would",
        ),
        ("detector: {tof: {kind: timing}}", {}, "under the key timing"),
        (
            "detector: my/a.yaml",
            {"my/a.yaml": "extends: lhc.yaml", "my/lhc.yaml": ""},
            "my/lhc.yaml",
        ),
    ],
)
def test_what_would_be_passed_over_in_silence_is_refused(load, text, files, message):
    with pytest.raises(UserError, match=message):
        load(f"extends: lhc\n{text}", files)
