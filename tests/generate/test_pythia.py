import os

import awkward as ak
import numpy as np
import pytest

from support import shipped
from tagscan.data.truth import Origin
from tagscan.errors import UserError
from tagscan.generate import higgs, pythia
from tagscan.generate.factorised import at_rest_lines
from tagscan.generate.record import from_record, next_events
from tagscan.sources.higgs import Higgs

DECAYS = [*at_rest_lines(Higgs().higgs_mass, ()), *higgs.decay_lines("b")]


def test_batches_have_the_vertices_of_the_plain_loop():
    batched, looped = (pythia.start(DECAYS, 1, "test") for _ in range(2))
    visible = next_events(batched, 20).visible
    expected = []
    for _ in range(20):
        assert looped.next()
        final = [p for p in looped.event if p.isFinal() and p.isVisible()]
        expected += [
            (p.id(), p.charge(), p.px(), p.xProd(), p.yProd(), p.zProd(), p.tProd()) for p in final
        ]
    found = np.stack([visible[name] for name in ("pdg", "charge", "px", *"xyzt")], axis=1)
    assert np.count_nonzero(found[:, 3]) > 100
    np.testing.assert_array_equal(found, expected)


def test_origins_agree_with_pythias_own_ancestry():
    batched, looped = (pythia.start(DECAYS, 2, "test") for _ in range(2))
    visible = next_events(batched, 30).visible
    expected = []
    for _ in range(30):
        looped.next()
        event = looped.event
        weak_b = [
            p.index() for p in event if p.idAbs() in (511, 521, 531, 541, 5122, 5132, 5232, 5332)
        ]
        descendants = {i for b in weak_b for i in event[b].daughterListRecursive()}
        expected += [p.index() in descendants for p in event if p.isFinal() and p.isVisible()]
    np.testing.assert_array_equal(visible["origin"] == Origin.BOTTOM, expected)


def test_streams_differ_even_if_pythias_own_seeds_collide():
    def first_momenta(purpose):
        generator = pythia.start([*DECAYS, "Random:seed = 5"], 1, purpose)
        return ak.to_list(pythia.next_batch(generator, 1).prt.p.px[0, 6:8])

    assert first_momenta("one") == first_momenta("one") != first_momenta("another")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("PartonLevel:MPX = off", "Pythia rejects.*not found in settings"),
        ("PartonLevel:MPI = of", "on or off"),
        ("StringZ:aLund = 0,5", "misread"),
        ("StringZ:aLund = 0. 5", "misread"),
        ("StringZ:aLund = 70", "rejects"),
        ("6:m0 = 172,5", "misread.*'172,5' is not a number"),
        ("6:m0 = 172500 MeV", "not a number in GeV"),
        ("6:m0 = heavy", "not a number"),
        ("23:onIfAny = 11,13", "not a number"),
        ("511:0:bRatio = 0,1", "not a number"),
        ("310:mayDecay = of", "on or off"),
        ("Random:seed = 4", "study's `seed`"),
        ("Beams:eCM = 13000", "source.energy"),
        ("25:m0 = 125", "higgs_mass"),
        ("SLHA:file = missing.slha", "no file 'missing.slha'"),
        ("include = missing.cmnd", "did not find file missing.cmnd"),
        ("Init:plugins = {libmine.so::Hook}", "cannot load plugins"),
        ("JetMatching:merge = on", "only on LHE files"),
        ("POWHEG:veto = 1", "needs a hook"),
        ("PartonLevel:earlyResDec = on", "method to plain"),
        ("HadronLevel:BoseEinstein = on", "method to plain"),
        ("HadronLevel:Rescatter = on", "method to plain"),
    ],
)
def test_bad_settings_are_refused_with_their_cause(line, cause):
    with pytest.raises(UserError, match=f"source.pythia: .*{cause}"):
        shipped("quick", {"source": {"pythia": line}})


def test_settings_that_pythia_reads_rightly_pass():
    lines = [
        *("6:m0 = 172.5 GeV", "23:onIfAny = 11 13 e and mu", "23:onMode = off", "Tune:pp 14"),
        *("9999:new = X Xbar 1 0 0 100", "9999:addChannel = on 1. 0 5 -5", "PartonLevel:MPI=OFF"),
        *("HadronLevel:BoseEinstein = on", "include = tunes/Monash2013.cmnd"),
    ]
    source = shipped("quick", {"source": {"pythia": lines, "method": "plain"}}).source
    assert source.pythia == tuple(lines)


def test_pythias_own_reason_for_a_failure_is_shown():
    with pytest.raises(UserError, match="all processes have vanishing cross sections"):
        pythia.start(["HardQCD:all = on", "PhaseSpace:pTHatMin = 90000"], 1, "test")


def test_another_installations_tables_are_ignored(monkeypatch):
    monkeypatch.setenv("PYTHIA8DATA", "/elsewhere/xmldoc")
    assert len(pythia.next_batch(pythia.start(DECAYS, 1, "test"), 2)) == 2
    assert os.environ["PYTHIA8DATA"] == "/elsewhere/xmldoc"


def test_what_pythia_calls_invisible_is_in_no_jet():
    pdg = np.array([90, 211, 1000012, 4900111, 9900012, 16, 22])
    record = dict.fromkeys(("px", "py", "pz", "e", *"xyzt"), np.zeros(7))
    record |= {"id": pdg, "status": np.sign(np.arange(7)), "mother1": np.zeros(7, int)}
    found = from_record(record, np.array([7]), np.ones(1), pythia.configured(()).particleData)
    assert found.visible["pdg"].tolist() == [211, 22]
