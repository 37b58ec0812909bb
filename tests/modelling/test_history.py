"""What is kept of an event's making, against Pythia's own record and a file of the same events."""

from collections import Counter

import numpy as np
import pytest

from event_files import Z_TO_QUARKS, hepmc_events, write_hepmc
from tagscan.data.events import read_events
from tagscan.data.history import Mark, read_history
from tagscan.generate import pythia
from tagscan.generate.batch import block_of, whole
from tagscan.generate.record import next_events
from tagscan.generate.shards import generate_shard
from tagscan.modelling.generator import with_weights
from tagscan.modelling.settings import Modelling
from tagscan.modelling.weights import event_weights
from tagscan.sources import SOURCES
from tagscan.sources.base import Stored

EVENTS = 120
WEAK = {511, 521, 531, 5122, 5132, 5232, 5332, 411, 421, 431, 4122, 4132, 4232, 4332}


def shard_of(folder, source, flavour):
    paths = folder / "events.root", folder / "history.root"
    role = "file" if source.kind == "files" else "test"
    generate_shard(source, source.shard(role, flavour, 0), 1, *paths)
    return read_events(paths[0]), read_history(paths[1])


@pytest.fixture(scope="module")
def direct():
    record = next_events(pythia.start(Z_TO_QUARKS, 1, "file"), EVENTS)
    return block_of(whole(record), Stored(), 0).history


def test_it_holds_what_a_walk_through_pythias_record_finds(direct):
    generator, hadrons, marks = pythia.start(Z_TO_QUARKS, 1, "file"), [], Counter()
    event = generator.event

    def charged(particle):
        if particle.isFinal():
            return int(particle.isCharged())
        strange = particle.isHadron() and particle.tau0() > 1
        return 0 if strange else sum(charged(event[i]) for i in particle.daughterList())

    for _ in range(EVENTS):
        generator.next()
        for p in event:
            if p.idAbs() in WEAK and abs(p.eta()) < 5:
                hadrons.append((p.id(), p.tau() / p.tau0(), charged(p)))
            marks["splitting_cc"] += (p.id(), abs(p.status()), event[p.mother1()].id()) == (
                4,
                51,
                21,
            )
            marks["kaon_short"] += p.id() == 310 and p.tProd() < 1e-3
            if p.idAbs() == 3122 and p.tProd() < 1e-3:
                marks["lambda_charged"] += 2212 in (event[i].idAbs() for i in p.daughterList())
    pdg, lifetimes, multiplicity = zip(*hadrons, strict=True)
    assert direct["hadrons"]["pdg"].tolist() == list(pdg)
    assert direct["hadrons"]["lifetimes"] == pytest.approx(lifetimes, rel=1e-3)
    assert direct["hadrons"]["charged"].tolist() == list(multiplicity)
    assert {name: direct["events"][name].sum() for name in marks} == marks
    assert min(marks.values()) > 0


def test_a_hepmc_file_of_the_same_events_gives_the_same(direct, tmp_path):
    path = write_hepmc(tmp_path / "z.hepmc", hepmc_events(EVENTS, shift=(0.1, 0, 20)))
    source = SOURCES["files"](files=str(path), min_momentum=0.1)
    history = shard_of(tmp_path, source, "mixed")[1]
    for mark in Mark:
        assert history.events[mark.column].tolist() == direct["events"][mark.column].tolist(), mark
    for name, column in direct["hadrons"].items():
        assert np.sort(history.hadrons[name]) == pytest.approx(np.sort(column), rel=2e-3)
    assert "already showered" in source.cannot_reweight("b_fragmentation")


def test_factorised_weights_are_each_decays_own_and_ours_stay_out_of_the_events(tmp_path):
    own = ["UncertaintyBands:doVariations = on", "UncertaintyBands:List = {mine fsr:muRfac=2}"]
    source = SOURCES["higgs"](jets_per_shard=500, decays_per_event=100, pythia=own)
    events, history = shard_of(tmp_path, with_weights(source, ["fsr_scale"]), "b")
    assert events.weights.fields == ["mine"]
    assert len(set(events.weights.mine[events.production == 0].tolist())) > 20
    ours = event_weights(Modelling(fsr_scale=2), history)
    assert ours == pytest.approx(np.asarray(events.weights.mine), rel=1e-3)
    assert history.events["number"].tolist() == events.number.tolist()


def test_each_meson_of_the_upsilon_has_its_own_hadrons(tmp_path):
    events, history = shard_of(tmp_path, SOURCES["upsilon"](events_per_shard=300), "B0")
    mesons = history.hadrons["pdg"] == 511
    assert history.hadrons["event"][mesons].tolist() == list(range(len(events)))
    assert history.hadrons["lifetimes"][mesons].mean() == pytest.approx(1, abs=0.2)


def test_fragmentation_weights_close_with_pythias_own_setting():
    """Without a shower or decays, the b hadrons' x shows r_b in few events."""
    bare = [*Z_TO_QUARKS, "23:onMode = off", "23:onIfAny = 5", "PartonLevel:FSRinResonances = off"]
    source = SOURCES["annihilation"](pythia=[*bare, "HadronLevel:Decay = off"])

    def mean_x(lines, weight=None):
        record = next_events(pythia.start(lines, 1, "x"), 8000)
        heavy = record.visible["e"] * (np.abs(record.visible["pdg"]) // 100 % 10 == 5)
        heavy += record.visible["e"] * (np.abs(record.visible["pdg"]) // 1000 % 10 == 5)
        x = np.bincount(record.visible["event"], heavy) / 91.2
        return x.mean(), np.average(x, weights=record.ratios.get(weight))

    weighted = with_weights(source, ["b_fragmentation"]).pythia
    nominal, reweighted = mean_x(weighted, "tagscan_b_fragmentation_2")
    regenerated = mean_x([*source.pythia, "StringZ:rFactB = 1.055"])[0]
    assert reweighted - nominal == pytest.approx(regenerated - nominal, rel=0.15)
