"""Studies of a table, planned and built in this process."""

import awkward as ak
import h5py
import numpy as np
import pytest
from scipy import stats

from support import Builder, shipped
from tagscan.data.candidates import join, read_sample
from tagscan.data.samples import ROLES
from tagscan.errors import UserError
from tagscan.evaluate.point import evaluate_point
from tagscan.flow.plan import Plan
from tagscan.ntuples.variations import SIDES
from tagscan.train.model import Model
from toy_tables import load, toy_jets, toy_tracks, write_hdf5

JETS = toy_jets(12_000)
TRACKS = toy_tracks(JETS)
SOURCE = {"files": "jets.h5", "label": "flavour"}
THEIRS = {"theirs": {"kind": "variable", "features": "good"}}
PLAIN = {"source": SOURCE, "taggers": THEIRS, "trainings": "single"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_hdf5(tmp_path / "jets.h5", JETS, TRACKS)
    return tmp_path


def sample(builder, role, tagger="theirs", point="nominal"):
    plan = builder.plan
    parts = plan.test_parts(point) if role == "test" else plan.training_parts(point, tagger)
    wanted = (
        plan.score_tagger(point, tagger).params.test if role == "test" else plan.study.sample(role)
    )
    return join(read_sample(builder.candidates(parts), wanted))


def rejections(builder):
    plan = builder.plan
    scores = [builder.scores(name) for name in plan.study.taggers]
    found = evaluate_point(
        plan.evaluate_point("nominal").params, builder.candidates(plan.test_parts()), scores
    )
    return {
        m.series.tagger: e for m, e in found.metrics.items() if m[1:] == ("light_rejection", 0.7)
    }


def test_all_jets_go_to_one_sample_each_and_an_events_jets_to_the_same(folder):
    # The second file has other events, under the same numbers.
    write_hdf5(folder / "more.h5", more := toy_jets(3000, seed=1), toy_tracks(more))
    study = load(folder, **PLAIN | {"source": SOURCE | {"files": "*.h5"}, "trainings": "pooled"})
    samples = {role: sample(Builder(study, folder), role) for role in ROLES}
    every = np.concatenate([jets.good[jets.flavour != 15] for jets in (JETS, more)])
    assert sorted(np.concatenate([s.good.to_numpy() for s in samples.values()])) == sorted(every)
    groups = [set(s.group.tolist()) for s in samples.values()]
    assert sum(map(len, groups)) == len(set().union(*groups))
    assert [len(s) / len(every) for s in samples.values()] == pytest.approx(
        [0.15, 0.35, 0.1, 0.4], abs=0.025
    )
    assert study.counts("test")["c"] == ak.sum(samples["test"].label == 4)
    taus = (JETS.flavour == 15).sum() + (more.flavour == 15).sum()
    assert f"{taus} jets are left out" in study.source.remarks[0]
    assert "poor" not in samples["test"].fields


def test_a_smaller_size_is_a_fair_share_of_a_sorted_file(folder):
    write_hdf5(folder / "jets.h5", JETS.sort_values("pt"))
    sizes = {"A": 100, "C": "all", "validation": "all", "test": "all"}
    found = sample(Builder(load(folder, **PLAIN, sizes=sizes), folder), "A")
    assert len(found) == 300
    assert stats.ks_2samp(found.pt.to_numpy(), JETS.pt).pvalue > 0.01


def test_taggers_learn_from_columns_and_lists(folder):
    taggers = THEIRS | {
        "fisher": {"features": ["good", "poor"], "replicas": 0},
        "transformer": {"epochs": 4, "width": 16, "blocks": 1, "batch_size": 64},
    }
    found = rejections(Builder(load(folder, **PLAIN | {"taggers": taggers}), folder))
    truth = 1 / stats.norm.sf(2.5 - stats.norm.ppf(0.7))
    for name in ("theirs", "fisher"):
        assert abs(found[name].value - truth) < 3 * (found[name].high - found[name].low) / 2
    assert found["transformer"].value > 4  # Chance gives 1.4, and only the tracks tell.


def test_a_replica_copes_with_large_event_numbers(folder):
    from tagscan.train.trainings import train

    write_hdf5(folder / "jets.h5", JETS.assign(event=JETS.event * 10**6 + 999_999))
    builder = Builder(load(folder, **PLAIN | {"taggers": {"fisher": {"features": "good"}}}), folder)
    paths = builder.candidates(builder.plan.training_parts("nominal", "fisher"))
    replica = train(builder.plan.train_tagger("nominal", "fisher.replica1").params, paths)
    assert 0.5 < len(replica.groups) / len(Model.load(builder.model("fisher")).groups) < 0.9


def test_variations_are_frozen_scans_of_the_same_events(folder):
    shuffled = JETS.assign(good=JETS.good + 1).sample(frac=1, random_state=0)
    for name, part in (("up1.h5", shuffled[:5000]), ("up2.h5", shuffled[5000:])):
        write_hdf5(folder / name, part)
    variations = {
        "JES shift": {"up": "up*.h5", "down": {"define": {"good": "good - 1"}}},
        "pileup": {"weight": "w"},
    }
    builder = Builder(
        load(folder, **PLAIN | {"source": SOURCE | {"variations": variations}}), folder
    )
    points = [names["point"] for names in builder.plan.points("systematics")]
    assert points == ["nominal", "jesshift_down", "jesshift_up", "pileup_up"]
    nominal, down, up, weighted = (sample(builder, "test", point=point) for point in points)
    for varied, shift in ((down, -1), (up, 1)):
        assert sorted(varied.group) == sorted(nominal.group)
        np.testing.assert_allclose(np.sort(varied.good), np.sort(nominal.good) + shift, atol=1e-5)
    assert set(weighted.weight) == {-1, 1, 2}
    assert builder.plan.retrained("jesshift_up", "theirs") == []


def work(folder, tagger="theirs", **study):
    plan = Plan("own", load(folder, **PLAIN | study))
    (names,) = plan.training_parts("nominal", tagger)[:1]
    return names, plan.reconstruct_jets("nominal", names["part"]).params


def test_only_what_a_tagger_reads_decides_its_candidates(folder):
    before = work(folder)
    more = {"define": {"twice": "2 * poor"}, "variations": {"pileup": {"weight": "w"}}}
    taggers = THEIRS | {"bdt": {"features": ["twice"]}}
    assert work(folder, source=SOURCE | more, taggers=taggers) == before
    write_hdf5(folder / "jets.h5", JETS.assign(good=JETS.good + 1), TRACKS)
    assert work(folder) != before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"taggers": {"bdt": {"features": ["god"]}}},
            "taggers.bdt.features: jets.h5 has no column 'god'. Near it: good",
        ),
        ({"taggers": {"bdt": {"features": ["flavour"]}}}, "'flavour' is the label or other truth"),
        ({"taggers": {"bdt": {"features": ["weight"]}}}, "name of truth"),
        ({"taggers": {"bdt": {}}}, "taggers.bdt.features: is required"),
        ({"taggers": {"bdt": {"features": ["tracks.d0"]}}}, "holds a list for each jet"),
        ({"taggers": {"transformer": {"origin_task": 1}}}, "origin_task: needs the tracks'"),
        ({"source": SOURCE | {"label": "flavor"}}, "source.label: jets.h5: no column 'flavor'"),
        ({"source": {"files": "jets.h5"}}, "source.label: is required. The columns"),
        ({"source": SOURCE | {"select": "ptt > 3"}}, "source.select: .*Near it: pt"),
        (
            {"source": SOURCE | {"classes": {"b": 5, "s": 3}}},
            r"no jet is of the class s.*labels 0 \(",
        ),
        ({"source": SOURCE | {"classes": {"b": 5, "s": 5}}}, "the label 5.0 is in two classes"),
        ({"source": SOURCE | {"files": ["jets.h5", "./jets.h5"]}}, "listed twice"),
        (
            {"source": SOURCE | {"variations": {"x": {"weight": "ww"}}}},
            "source.variations.x.up: .*'ww'",
        ),
        ({"source": SOURCE | {"variations": {"x": "no.h5"}}}, "source.variations.x.up: no file"),
        (
            {"sizes": 1000},
            r"sizes.A: the table has too few jets. It has A: \d+ b.*test: .*`sizes: all`",
        ),
        (
            {"taggers": {"bdt": {"features": "n_tracks"}, "transformer": {}}},
            "taggers.bdt.features: tagscan uses the name 'n_tracks' itself",
        ),
        (
            {"source": SOURCE | {"variations": {"x": {"define": {"goo": "poor"}}}}},
            "source.variations.x.up: defines 'goo', which is no column to vary. Near it: good",
        ),
        (
            {"source": SOURCE | {"variations": {f"J__1{s}": {"weight": "w"} for s in SIDES}}},
            "source.variations: J__1down and J__1up look like the sides of one source",
        ),
        ({"detector": "lhc"}, "detector: a table's jets pass through no detector"),
        ({"fractions": {"tau": 0.1}}, "fractions.tau: unknown key"),
    ],
)
def test_faults_are_named_before_any_job(folder, changes, message):
    with pytest.raises(UserError, match=f"yaml: .*{message}"):
        load(folder, **PLAIN | changes)


def test_a_dataset_of_truth_is_no_default_list(folder):
    with h5py.File(folder / "jets.h5", "a") as file:
        for name in ("truth_hadrons", "hadrons", "GenPart", "flows"):
            file[name] = file["tracks"][:]
    study = load(folder, **PLAIN | {"taggers": {"transformer": {}}})
    assert study.taggers["transformer"].tokens.keys() == {"tracks", "flows"}
    assert "Of the list flows, taggers take d0, z0." in study.source.remarks


def test_remarks_count_absent_inputs_and_name_what_is_varied_in_vain(folder):
    absent = JETS.index % 9 == 0
    write_hdf5(folder / "jets.h5", JETS.assign(good=JETS.good.mask(absent)))
    variations = {
        "unread": {"define": {"poor": "2 * poor"}, "pt": "1.1 * pt"},
        "indirect": {"define": {"step": "1", "good": "good + step"}},
        "cut": {"define": {"eta": "eta + 0.1"}},
    }
    source = SOURCE | {"define": {"x": "2 * good"}, "select": "eta < 9", "variations": variations}
    study = PLAIN | {"source": source, "taggers": {"fisher": {"features": "x"}}}
    remarks = load(folder, **study).source.remarks
    count = (absent & (JETS.flavour != 15)).sum()
    assert f"Taggers get -999 where an input has no value: x in {count:,} jets." in remarks
    (idle,) = (text for text in remarks if text.startswith("The variation"))
    assert "unread_up changes poor and pt, which no tagger" in idle
    assert load(folder, **study).source.remarks == remarks


def test_rows_without_event_numbers_must_match(folder):
    write_hdf5(folder / "up.h5", JETS[1:])
    source = SOURCE | {"group": "none", "variations": {"jes": "up.h5"}}
    with pytest.raises(UserError, match="cannot be matched row by row"):
        load(folder, **PLAIN | {"source": source})


def test_a_generator_has_no_all():
    with pytest.raises(UserError, match="`all` is for a table or event files"):
        shipped("quick", {"sizes": "all"})
