import gzip

import pytest

from event_files import lhe_text
from support import ROOT
from tagscan.errors import UserError
from tagscan.study.library import Library, checked_point
from tagscan.study.points import listed_points, settings_at, table_points, variations

CLEAN = """\
extends: quick
seed: 7
sizes:
  A: 25000
detector:
  resolution: {phi: 0.001}
  efficiency: 1.0
scans:
  resolution:
    values: [0.5, 2.0]
"""


@pytest.fixture
def load(tmp_path):
    library = Library([tmp_path, ROOT / "config"])

    def load(text, **others):
        for name, content in {"studies/mine.yaml": text, **others}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        return library.load("mine")

    return load


@pytest.mark.parametrize("name", Library([ROOT / "config"]).study_names())
def test_shipped_studies_are_valid(name):
    assert Library([ROOT / "config"]).load(name).title


def test_the_paper_study_lists_the_papers_points():
    study = Library([ROOT / "config"]).load("paper")
    assert {row.point for row in study.published} <= {point.name for point in listed_points(study)}
    assert len(study.published) == 64


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        "---\n# é\n" + CLEAN.replace("\n", "  # why\n\n"),
        *(
            CLEAN.replace("25000", n)
            for n in ("25_000", "25k", "25K", "2.5e4", "'25000'", "25000.0", "0.025M", "025000")
        ),
        *(
            CLEAN.replace("0.001", n)
            for n in ("1e-3", "1E-3", '"0.001"', ".001", "{constant: 1e-3}")
        ),
        CLEAN.replace("1.0", "1").replace("2.0", "2"),
        CLEAN.replace("extends: quick", "extends: quick.yaml"),
    ],
)
def test_ordinary_variations_give_the_clean_result(load, typed):
    assert load(typed).model_dump_json() == load(CLEAN).model_dump_json()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sede: 2", "mine.yaml: sede: unknown key. Did you mean 'seed'"),
        ("detector: {resolution: {do: 1}}", "mine.yaml: detector.resolution.do: unknown key"),
        ("taggers: {bdt: {tree: 5}}", "taggers.bdt.tree: unknown key. Did you mean 'trees'"),
        (
            "taggers: {mine: {kind: btd}}",
            "taggers.mine.kind: unknown kind 'btd'. Did you mean 'bdt'",
        ),
        ("taggers: {bdt: {features: [sv_mas]}}", "Did you mean 'sv_mass'"),
        ("taggers: {my tagger: {kind: bdt}}", "Free text goes in `label`"),
        (
            "taggers: {x: {kind: estimator, path: sklearn.svm.Nope}}",
            "taggers.x.path: cannot import",
        ),
        (
            "taggers: {x: {kind: estimator, path: sklearn.svm.SVC, options: {kernal: rbf}}}",
            "'kernel'",
        ),
        (
            "taggers: {x: {kind: estimator, path: sklearn.svm.SVC, options: {C: -1}}}",
            "x.options.*'C'",
        ),
        ("taggers: {adaboost: {}}", "adaboost.min_leaf: 7000 allows no split"),
        ("detector: {primary_vertex: {fitted: true, z: 1}}", "z: has no effect"),
        ("reconstruction: {jets: {min_pt: 10}}", "only jets above source.jets.min_pt"),
        ("scans: {pilup: null}", "scans.pilup: is null, but there is nothing"),
        ("sede: null", "sede: unknown key"),
        ("seed: 1\nseed: 2", "mine.yaml, line 3: the key 'seed' is given twice"),
        ("sizes:\n\tA: 5k", "mine.yaml, line 3: found a tab"),
        ("sizes:\xa0\n  A: 5k", "non-breaking spaces"),
        ("seed:", "mine.yaml: seed: has no value"),
        ("sizes: {A:5k}", "Put a space after the colon"),
        ("seed: 1.5", "seed: must be a valid integer"),
        ("sizes: {A: '25,000'}", "sizes.A.*expected a number"),
        ("sizes: {A: 5}", "sizes.A: has 5 b jets"),
        ("sizes: {A: 1e9}", "allowed: 10 to 100000000"),
        ("detector: {efficiency: 95}", "detector.efficiency: must be a fraction"),
        ("detector: {efficiency: 95%}", "expected a number"),
        ("detector: {field: .nan}", "expected a number"),
        ("detector: {resolution: {d0: 10}}", "the units are mm"),
        ("detector: {resolution: {d0: {pt: [0, 1], values: [0.1]}}}", "d0.values: needs 1 row"),
        (
            "detector: {pileup: {mean: 1M}}",
            "detector.pileup.mean: must be less than or equal to 1000",
        ),
        ("detector: lch", "detector: there is no config/detectors/lch.yaml. Did you mean 'lhc'"),
        (
            "scans: {pileup: {values: [1e6]}}",
            "scans.pileup.values: point 'pileup_1000000'.*equal to 10",
        ),
        (
            "scans: {pileup: {values: [0.03, 0.030]}}",
            "scans.pileup.values: the value 0.03 is listed twice",
        ),
        ("scans: {size: {values: [5k]}}", "each needs 2 number"),
        (
            "scans: {x: {setting: detector.feild, values: [1]}}",
            "scans.x.setting.*Did you mean 'field'",
        ),
        ("scans: {x: {setting: detector.tails, values: [1]}}", "Its keys: fraction, scale"),
        ("scans: {x: {setting: seed, values: [2]}}", "'seed' cannot be scanned"),
        ("scans: {x: {setting: source.jets_per_shard.b, values: 500}}", "cannot be scanned"),
        ("scans: {size: {retrain: false}}", "no tagger is evaluated"),
        ("scans: {nominal: {setting: detector.field, values: [1]}}", "another table has this name"),
        ("grids: {both: [pileup, resolutoin]}", "Did you mean 'resolution'"),
        ("cascade: {keep: 0.65}", "cascade.keep: 0.65 must lie above every working point"),
        ("cascade: {score: 1}", "set the other to null"),
        ("sizes: {C: 40}\nscans: null", "sizes.C: the cascade cut leaves at most 3. b jets"),
        (
            "source: {pythia: ['Foo:bar = on']}",
            "mine.yaml: source.pythia: Pythia rejects 'Foo:bar = on'",
        ),
        ("source: {card: ttbar}", "only Higgs samples have a parton label"),
        ("source: {files: missing.lhe}", "source.files: no file 'missing.lhe'"),
        ("reconstruction: {tracks: {min_pt: 0.3}}", "Lower source.keep.min_pt"),
        ("reconstruction: {tracks: {cone: 0.9}}", "source.keep.max_eta"),
        ("evaluation: {working_points: [60, 70]}", "working_points.0: must be less than 1"),
        ("evaluation: {working_points: [0.7]}", "0.6 must be one of the working_points"),
        ("flavours: [b, c, light]", "sizes.test: has 0 c jets"),
    ],
)
def test_faults_name_the_file_the_key_and_the_cause(load, line, message):
    with pytest.raises(UserError, match=message):
        load(f"extends: quick\n{line}\n")


def test_a_fault_is_blamed_on_the_file_that_has_it(load):
    with pytest.raises(UserError, match=r"detectors/own.yaml: feild: unknown key"):
        load("extends: quick\ndetector: own", **{"detectors/own.yaml": "extends: paper\nfeild: 4"})


def test_an_empty_detector_file_is_not_the_default_detector(load):
    with pytest.raises(UserError, match=r"own.yaml: holds no setting"):
        load("extends: quick\ndetector: own", **{"detectors/own.yaml": "# to do\n"})


def test_an_unset_limit_counts_as_infinite(load):
    study = load("extends: quick\nscans: {r: {setting: detector.max_radius, values: [50, 100]}}")
    assert [point and point.name for point in variations(study, "r")] == ["r_100", None]


def test_a_card_without_charm_generates_none(load):
    assert load("extends: lhc\nflavours: [b, light]").pipeline.source.jets_per_shard.c == 0


def test_the_same_events_under_two_names_are_refused(load, tmp_path):
    text = lhe_text([1.0, 2.0]).encode()
    files = {"events/a.lhe": text, "events/a.lhe.gz": gzip.compress(text)}
    with pytest.raises(UserError, match=r"source.files: .*begin with the same events"):
        load(f"extends: lhc\nsource: {{card: null, files: {tmp_path}/events/a*}}", **files)


def test_a_cycle_is_named(load):
    with pytest.raises(UserError, match="forms a cycle, mine -> other -> mine"):
        load("extends: other", **{"studies/other.yaml": "extends: mine"})


def test_mappings_merge_lists_replace_and_null_removes(load):
    study = load("extends: paper\ntaggers: {ann: null, bdt: {depth: 2}}\ntrainings: [pooled]")
    assert "ann" not in study.taggers
    assert (study.taggers["bdt"].depth, study.taggers["bdt"].trees) == (2, 500)
    assert (study.trainings, study.title) == (("pooled",), "")


def test_naming_a_detector_replaces_the_inherited_one(load):
    assert load("extends: lhc\ndetector: paper").detector == load("extends: paper").detector
    changed = load("extends: lhc\ndetector: {field: 4}").detector
    assert (changed.field, len(changed.material)) == (4, 5)


def test_a_cards_comments_and_steering_do_not_count(load):
    card = "Main:numberOfEvents = 10\r\nRandom:seed = 3\n! note\n"
    card += "Top:gg2ttbar  =  on ! gg\n/*\nTop:all = on\n*/\n"
    study = load("extends: lhc\nsource: {card: own}", **{"cards/own.cmnd": card})
    assert study.source.card == ("Top:gg2ttbar = on",)


def test_any_number_can_be_scanned_and_two_scans_make_a_grid(load):
    study = load(
        "extends: lhc\nscans:\n  ibl: {setting: detector.material.1.radius, values: [30, 33.25]}\n"
        "  depth: {setting: taggers.bdt.depth, values: 2}\n"
        "  d0: {setting: detector.resolution.d0.scattering, values: [1e-5]}\n"
        "grids: {both: [depth, ibl]}"
    )
    tables = {name: [p.name for p in points] for name, points in table_points(study).items()}
    assert tables["ibl"] == ["ibl_30", "nominal"]
    assert tables["d0"] == ["d0_0.00001", "nominal"]
    assert tables["both"] == ["ibl_30+depth_2", "depth_2", "ibl_30", "nominal"]
    changed = settings_at(study, checked_point(study, "ibl_30+depth_2"))
    assert (changed.detector.material[1].radius, changed.taggers["bdt"].depth) == (30, 2)


def test_a_number_of_the_source_can_be_scanned(load):
    study = load("extends: quick\nscans: {mass: {setting: source.higgs_mass, values: 125}}")
    assert [point.name for point in table_points(study)["mass"]] == ["nominal", "mass_125"]
    assert settings_at(study, checked_point(study, "mass_125")).source.higgs_mass == 125


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("resolution_1.10", "its name is 'resolution_1.1'"),
        ("size_15k_75k", "its name is 'size_15000_75000'"),
        ("resolutoin_1.1", "Did you mean 'resolution_1.1'"),
        ("resolution_2+pileup_0.1", "its name is 'pileup_0.1\\+resolution_2'"),
        ("size_15000", "named like 'size_2000_4000'"),
        ("efficiency_1.5", "efficiency_scale: must be less than or equal to 1"),
    ],
)
def test_a_misspelt_point_gets_its_right_name(load, name, message):
    with pytest.raises(UserError, match=message):
        checked_point(load("extends: quick"), name)
