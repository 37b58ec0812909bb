"""Event files get the weight of their cross-sections, and the shower that they were made for."""

import awkward as ak
import numpy as np
import pytest
import pythia8mc
from hypothesis import given
from hypothesis import strategies as st

from event_files import hepmc_events, lhe_text, run_card, write_hepmc
from support import Builder, shipped
from tagscan.data.candidates import join, read_sample
from tagscan.data.events import read_events, read_header
from tagscan.data.productions import FileFacts, shares_of
from tagscan.errors import UserError
from tagscan.generate import lhe, pythia
from tagscan.generate.matching import shower_settings

QUICK = ["PartonLevel:MPI = off"]


@pytest.fixture
def study_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def study_of(texts=(), changes=None, **source):
        for number, text in enumerate(texts):
            (tmp_path / f"{number}.lhe").write_text(text)
        source = {"files": "*.lhe", "energy": None, "pythia": QUICK} | source
        small = {"sizes": dict.fromkeys(("A", "C", "validation", "test"), 10)}
        plain = {"label": "hadron", "scans": None, "trainings": "single"}
        plain["taggers"] = dict.fromkeys(shipped("quick").taggers) | {"fisher": {}}
        return shipped("quick", {"source": source, **small, **plain, **(changes or {})})

    return study_of


def shards_and_shares(study, folder):
    builder = Builder(study, folder)
    paths = [builder.shard(*names.values()) for names in builder.plan.shards("nominal")]
    facts = [study.source.facts(read_header(path)) for path in paths]
    return list(map(read_events, paths)), shares_of(facts)


def sample_of(study, folder):
    """The test sample, as the taggers read it."""
    builder = Builder(study, folder)
    paths = builder.candidates(builder.plan.test_parts())
    return join(read_sample(paths, study.sample("test")))


@pytest.mark.parametrize(
    ("strategy", "weight", "header"),
    [
        (3, lambda pb: 1.0, ""),
        (-4, lambda pb: pb, ""),
        (1, lambda pb: pb, ""),
        (2, lambda pb: 0.3, ""),
        (-4, lambda pb: 1.0, run_card(event_norm="unity")),
    ],
)
def test_a_slice_has_the_share_of_its_cross_section(study_of, tmp_path, strategy, weight, header):
    texts = [
        lhe_text([weight(pb)] * count, pt, strategy, [pb], header)
        for pb, count, pt in ((1000.0, 4, 60), (1000.0, 8, 61), (1.0, 20, 300))
    ]
    shards, shares = shards_and_shares(study_of(texts), tmp_path)
    assert [share.production for share in shares] == [1, 1, 2]
    sums = [s.factor * ak.sum(x.weight) for s, x in zip(shares, shards, strict=True)]
    expected = np.array([1000 / 3, 2000 / 3, 1]) / 1001
    assert np.divide(sums, sum(sums)) == pytest.approx(expected)
    assert [share.share for share in shares] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("strategy", "shares"), [(1, [2, 4]), (2, [30, 10]), (4, [6, 4]), (3, [3, 1])]
)
def test_a_files_processes_have_the_shares_that_its_strategy_means(tmp_path, strategy, shares):
    path = tmp_path / "two.lhe"
    path.write_text(lhe_text([1, 2, 3, 4] * 2, 60, strategy, [30, 10], processes=[1, 1, 1, 2]))
    processes, stored, _ = lhe.survey(path)
    weights, pb = lhe.weighted(lhe.read_head(path), processes, stored)
    found = np.bincount(processes, weights)[1:] / weights.sum()
    assert found == pytest.approx(np.divide(shares, sum(shares)))
    assert pb.value == pytest.approx({1: 6, 2: 40, 3: 40, 4: 2.5}[strategy])


@given(st.integers(0, 10**6), st.integers(1, 10))
def test_splitting_a_weighted_production_changes_no_events_weight(seed, parts):
    rng = np.random.default_rng(seed)
    weights, other = (
        50 * rng.exponential(size=2000),
        FileFacts(events=9, weight=9, cross_section=(3, 0)),
    )

    def factors(pieces):
        files = [
            FileFacts(
                events=len(own),
                weight=own.sum(),
                cross_section=(own.mean(), own.std() / len(own) ** 0.5),
                stated=(50, 1),
            )
            for own in pieces
        ]
        return [share.factor for share in shares_of([*files, other])]

    whole, split = factors([weights]), factors(np.array_split(weights, parts))
    assert split == pytest.approx([whole[0]] * parts + [whole[1]])


def test_hepmc_slices_reach_the_sample_with_their_weights(study_of, tmp_path):
    for seed, pb in ((1, (1e6, 1e3)), (2, (1.002e6, 1e3)), (3, (1e4, 10))):
        (tmp_path / f"run{seed}/deep").mkdir(parents=True)
        events = hepmc_events(150, seed, [{"nominal": 1.0, "up": 1.5}], pb=pb)
        write_hepmc(tmp_path / f"run{seed}/deep/z.hepmc", events)

    def weights(**source):
        study = study_of(
            files="**/*.hepmc",
            pythia=None,
            changes={"sizes": {"A": 10, "C": 10, "validation": 10, "test": 30}},
            **source,
        )
        jets = sample_of(study, tmp_path)
        assert (study.source.energy, study.source.beams) == (91.2, (11, -11))
        first = np.unique(np.asarray(jets.group) // 10**9, return_index=True)[1]
        # A named weight is scaled with the nominal one.
        np.testing.assert_allclose(jets.weights["up"], 1.5 * jets.weight)
        return np.asarray(jets.weight[first] / jets.weight[first[0]])

    assert weights() == pytest.approx([1, 1, 2e4 / 1.001e6])
    by_hand = {"run1/**/*.hepmc": "4", "run[23]/deep/z.hepmc": "2"}
    assert weights(cross_sections=by_hand) == pytest.approx([1, 0.25, 0.25])


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ({"cross_section": None}, "b states no cross-section, but a does"),
        ({"cross_section": (30, 20)}, "too rough to tell whether they are one production"),
        ({"marks": (2, 3)}, "a and b have events in common"),
        ({"weight": -20}, "sum to zero or less"),
    ],
)
def test_files_that_cannot_be_weighted_are_refused(second, cause):
    common = {"events": 10, "weight": 10, "cross_section": (10, 0.1)}
    files = [FileFacts(name="a", marks=(1, 2), **common), FileFacts(name="b", **common | second)]
    with pytest.raises(UserError, match=cause):
        shares_of(files)


def test_files_that_overlap_in_part_are_refused(study_of, tmp_path):
    events = list(hepmc_events(40))
    write_hepmc(tmp_path / "all.hepmc", events)
    write_hepmc(tmp_path / "end.hepmc", events[30:], "hepmc2")
    with pytest.raises(UserError, match=r"all.hepmc and end.hepmc have events in common"):
        shards_and_shares(study_of(files="*.hepmc", pythia=None), tmp_path)


MLM = run_card(ickkw=1, xqcut=20, maxjetflavor=4)


@pytest.mark.parametrize(
    ("header", "source", "cause"),
    [
        (MLM, {}, "0.lhe: .*MLM matching.*JetMatching:nJetMax"),
        (run_card(ickkw=3, parton_shower="PYTHIA8"), {}, "FxFx matching.*nJetMax.*qCut"),
        (run_card(ickkw=4, parton_shower="PYTHIA8"), {}, "ickkw = 4"),
        (run_card(ickkw=0, ktdurham="3d1", ptlund=-1), {}, "asks for CKKW-L"),
        (run_card(parton_shower="HERWIG6"), {}, "counter-terms are for the shower of HERWIG6"),
        ("", {"pythia": "JetMatching:qCut = 30"}, "would do nothing"),
        ("", {"pythia": "POWHEG:veto = 1"}, "source.pythia: POWHEG:veto needs a hook"),
        ("", {"pythia": "HardQCD:all = on"}, "source.pythia: .*mix this process in"),
        ("", {"energy": 13000}, "source.energy: is 13000, but the beams of its events give 14000"),
        ("", {"weight": "Default"}, "source.weight: names a weight of HepMC files"),
        ("", {"cross_sections": {"9.lhe": 1}}, "'9.lhe' matches none of the files"),
        ("", {"cross_sections": {"0.lhe": 1, "*": 2}}, "both match 0.lhe"),
    ],
)
def test_what_cannot_be_applied_is_refused_before_any_job(study_of, header, source, cause):
    with pytest.raises(UserError, match=cause):
        study_of([lhe_text([1.0], header=header)], **source)


def test_beams_come_from_the_files_and_must_agree(study_of, tmp_path):
    assert study_of([lhe_text([1.0], beam=6500)]).source.energy == 13000
    with pytest.raises(UserError, match=r"at 13000 GeV, but 1.lhe has 2212 on 2212 at 14000"):
        study_of([lhe_text([1.0], beam=6500), lhe_text([2.0])])
    write_hepmc(tmp_path / "z.hepmc", hepmc_events(2))
    with pytest.raises(UserError, match=r"detector.pileup: is of protons"):
        study_of(files="z.hepmc", pythia=None, changes={"detector": {"pileup": {"mean": 5}}})
    with pytest.raises(UserError, match="already showered"):
        study_of(files="z.hepmc")


def test_nlo_files_get_their_shower_and_the_user_has_the_last_word(tmp_path):
    def shower(header, *own):
        (tmp_path / "nlo.lhe").write_text(lhe_text([1.0], header=header))
        return pythia.configured(shower_settings(lhe.read_head(tmp_path / "nlo.lhe"), own))

    found = shower(run_card(parton_shower="PYTHIA8", ickkw=0), "TimeShower:MEcorrections = on")
    flags = ("TimeShower:globalRecoil", "SpaceShower:MEcorrections", "TimeShower:MEcorrections")
    assert list(map(found.flag, flags)) == [True, False, True]
    assert not shower(run_card(ickkw=0, ktdurham=-1)).flag("TimeShower:globalRecoil")
    assert shower("<!-- file generated with POWHEG-BOX-V2 -->").mode("SpaceShower:pTmaxMatch") == 1
    own = ("JetMatching:nJetMax = 1", "JetMatching:qCut = 25")
    found = shower(run_card(parton_shower="PYTHIA8", ickkw=3, ptj=12), *own)
    assert (found.flag("JetMatching:doFxFx"), found.parm("JetMatching:qCutME")) == (True, 12)


def test_mlm_vetoes_as_in_plain_pythia_and_events_keep_their_places(study_of, tmp_path):
    count = 400
    text = lhe_text(np.arange(1.0, count + 1), header=MLM)
    (events,), _ = shards_and_shares(
        study_of([text], pythia=[*QUICK, "JetMatching:nJetMax = 1"]), tmp_path
    )
    assert ak.all(events.weight == events.number + 1)

    plain = pythia.configured(
        [
            *("Print:quiet = on", "Beams:frameType = 4", "Beams:LHEF = 0.lhe", *QUICK),
            *("JetMatching:merge = on", "JetMatching:setMad = off", "JetMatching:qCut = 30"),
            *("JetMatching:nQmatch = 4", "JetMatching:nJetMax = 1", "JetMatching:coneRadius = 1"),
            "JetMatching:etaJetMax = 1000",
        ]
    )
    pythia8mc.CombineMatchingInput().setHook(plain)
    assert plain.init()
    kept = int(ak.num(plain.nextBatch(count, "skip"), axis=0))
    assert 0.3 * count < kept < 0.85 * count
    assert len(events) == pytest.approx(kept, abs=3 * (count / 2) ** 0.5)


def test_places_survive_up_to_the_largest_file():
    places = np.array([0, 1, 999_999])
    for alpha in (0.0078, 0.0075468, 0.1):
        marked = round(alpha / 1e-7) * lhe._ALPHA_STEP + (places + 0.5) * lhe._PLACE_STEP
        assert lhe.places_of(marked).tolist() == places.tolist()
