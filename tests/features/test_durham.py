import awkward as ak
import numpy as np
import pytest
from scipy import stats

from support import ROOT, differing, events_with, shipped
from tagscan.channels.base import EXPORT
from tagscan.data.events import read_events
from tagscan.detector.measure import Simulation
from tagscan.errors import UserError
from tagscan.generate.shards import generate_shard
from tagscan.physics.constants import KAON, PION
from tagscan.study.detectors import read_detector
from tagscan.study.library import Library

IDEA = read_detector(Library([ROOT / "config"]), "idea")[1]
CARD = """! As the FCC writes its cards.
Random:setSeed = on
Main:numberOfEvents = 1000
Beams:idA = 11
Beams:idB = -11
Beams:eCM = 250
Beams:allowMomentumSpread = off
Beams:allowVertexSpread = on
Beams:sigmaVertexX = 9.70e-3
Beams:sigmaVertexZ = 0.64
HiggsSM:ffbar2HZ = on
23:onMode = off
23:onIfAny = 12 14 16
25:onMode = off
25:onIfAny = 4 5
"""


def study_of(**changes):
    return shipped("fcc_small", {"source": {"events_per_shard": 300}, "published": None} | changes)


def generated(study, flavour, folder):
    source = study.pipeline.source
    generate_shard(source, source.shard("A", flavour, 0), 1, folder / f"{flavour}.root")
    return read_events(folder / f"{flavour}.root")


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    study, folder = study_of(), tmp_path_factory.mktemp("zh")
    return {flavour: generated(study, flavour, folder) for flavour in study.labels}


@pytest.fixture(scope="module")
def jets(events):
    pipeline = study_of().pipeline
    return {name: pipeline.candidates(own, None, "A", [EXPORT]) for name, own in events.items()}


def identified(pdg, pt, **parts):
    detector = IDEA.model_validate(IDEA.model_dump() | parts).with_only(
        ["cluster_counting", "timing"]
    )
    events = events_with([1] * 4000, pt=pt, eta=0.01, pdg=pdg, charge=1)
    tracks = ak.flatten(Simulation(detector, 1).measure(events).tracks)
    return tracks[(tracks.origin == 0) & (tracks.end > 3000)]


def test_cluster_counting_separates_kaons_from_pions_as_poisson_says():
    pions, kaons = (identified(pdg, 10, timing={"efficiency": 0}) for pdg in (211, 321))
    assert ak.mean(pions.gas_path) == pytest.approx(1655, rel=0.005)
    assert ak.std(pions.dndx) == pytest.approx((ak.mean(pions.dndx) / 165.5) ** 0.5, rel=0.04)
    assert (ak.mean(pions.dndx), ak.mean(kaons.dndx)) == pytest.approx((16.0, 14.1), rel=0.005)
    assert stats.kstest(np.asarray(kaons.kaon_chi2), stats.chi2(1).cdf).pvalue > 0.001
    assert ak.mean(kaons.pion_chi2) == pytest.approx(1 + 1.9**2 * 165.5 / 16, rel=0.1)


def test_timing_measures_the_mass_of_a_slow_particle():
    for pdg, mass in ((211, PION), (321, KAON)):
        tracks = identified(pdg, 1.5, cluster_counting={"efficiency": 0})
        assert ak.mean(tracks.tof_mass_squared) == pytest.approx(mass**2, abs=0.002)
        length = 2 * 2502 * np.arcsin(2250 / 2 / 2502)
        width = 2 * 1.5 * np.hypot(1.5, mass) * 30 * 0.2998 / length
        assert ak.std(tracks.tof_mass_squared) == pytest.approx(width, rel=0.05)
    curling = identified(321, 0.5, cluster_counting={"efficiency": 0})
    assert not ak.any(curling.tof_mass_squared) and not ak.any(curling.pion_chi2)


def test_two_jets_rebuild_the_higgs_boson(jets):
    pairs = ak.unflatten(jets["ud"], 2)
    momenta = ak.zip(
        {n: pairs[n] for n in ("pt", "eta", "phi")} | {"e": pairs.jet_energy},
        with_name="Momentum4D",
    )
    assert np.median((momenta[:, 0] + momenta[:, 1]).mass) == pytest.approx(125, rel=0.025)
    shares = jets["ud"].charged_fraction + jets["ud"].hadron_fraction
    assert ak.max(shares) < 1 + 1e-6 and ak.mean(jets["ud"].charged_fraction) == pytest.approx(
        0.62, abs=0.05
    )


def test_each_flavour_looks_as_it_should(jets):
    def mean(name):
        return {flavour: ak.mean(own[name]) for flavour, own in jets.items()}

    assert {flavour: set(own.label.tolist()) for flavour, own in jets.items()} == {
        **{"b": {5}, "c": {4}, "s": {3}, "ud": {1}, "g": {21}, "tau": {15}}
    }
    assert len({own.group[0] for own in jets.values()}) == 6
    chain, tracks, kaons = mean("chain_tracks"), mean("n_charged"), mean("leading_kaon_fraction")
    assert chain["b"] > 1.5 * chain["c"] > 3 * chain["ud"]
    assert tracks["g"] > 1.3 * tracks["ud"] > 5 * tracks["tau"]
    assert kaons["s"] > 1.6 * kaons["ud"]
    assert mean("k_short_fraction")["s"] > 1.3 * mean("k_short_fraction")["ud"]
    for own in jets.values():
        for name in (*study_of().traits.features[2:], "tokens", "neutrals", "vertices"):
            assert np.isfinite(np.asarray(ak.flatten(own[name], axis=None))).all(), name


def test_no_input_sees_a_particles_origin(events, jets):
    blinded = ak.with_field(events["b"], 0 * events["b"].particles.origin, ("particles", "origin"))
    found = study_of().pipeline.candidates(blinded, None, "A", [EXPORT])
    assert differing(found, jets["b"]) == {"cause", "tokens.origin"}


def test_a_card_runs_with_its_own_beams_and_either_label(tmp_path):
    (tmp_path / "zh.cmnd").write_text(CARD)
    card = {"source": {"card": str(tmp_path / "zh.cmnd"), "events_per_shard": 200}}
    others = {"evaluation": {"pairs": None}, "flavours": ["b", "c"]}
    by_decay, by_hadron = (study_of(**card, **others, label=label) for label in ("decay", "hadron"))
    assert by_decay.source.collisions.energy == 250
    with pytest.raises(UserError, match="is 365, but the beams of its events give 250"):
        study_of(source=card["source"] | {"energy": 365}, **others)
    assert "beam_spot" in by_decay.source.remarks[0]
    events = generated(by_decay, "mixed", tmp_path)
    one, other = (s.pipeline.candidates(events, None, "A", []).label for s in (by_decay, by_hadron))
    assert set(one.tolist()) == {4, 5}
    assert ak.mean(one == other) > 0.9
    (tmp_path / "zh.cmnd").write_text(CARD.replace("idB = -11", "idB = 2212"))
    with pytest.raises(UserError, match=r"source.card: .*needs two leptons"):
        study_of(**card, **others)


def test_zh_below_its_threshold_is_refused():
    with pytest.raises(UserError, match=r"source.energy: ZH needs 216.2 GeV"):
        study_of(source={"energy": 91.2})
