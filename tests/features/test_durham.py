import awkward as ak
import numpy as np
import pytest
from scipy import stats

from event_files import zh_lhe_text
from support import ROOT, differing, events_with, shipped
from tagscan.channels.base import EXPORT
from tagscan.data.events import read_events
from tagscan.data.truth import Origin
from tagscan.detector.measure import Simulation
from tagscan.errors import UserError
from tagscan.features.tracks import JetTracks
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


def test_decays_at_rest_are_boosted_to_the_energy_of_a_higgs_boson(events):
    particles, groups = events["ud"].particles, np.asarray(events["ud"].production)
    assert np.bincount(groups).tolist() == [20] * 15
    energy = (240**2 + 125**2 - 91.19**2) / (2 * 240)
    assert np.median(ak.sum(particles.p, axis=1)) == pytest.approx(energy, rel=0.03)


def test_the_primary_vertex_holds_among_the_tracks_of_b_hadrons(events):
    pipeline = study_of().pipeline
    measured = Simulation(pipeline.detector, 1).measure(events["b"])
    found = JetTracks(measured, pipeline.detector, pipeline.channel.reconstruction)._primaries
    assert np.mean(abs(found["z"]) > 0.05) < 0.025  # It is 0.09 from the hardest tracks.


def test_a_late_k_short_is_seen_by_its_tracks_or_else_by_the_calorimeter():
    def jets_with(flight):
        pions = {"pt": 10, "phi": np.pi / 2, "x": 0, "y": flight, "pdg": 211, "eta": 0.0206}
        rest = {"pt": 30, "phi": np.pi / 2 - 0.9, "x": 0, "y": 0, "pdg": 211, "eta": 0}
        rows = [pions, pions | {"eta": -0.0206}, rest, rest | {"phi": -2}]
        values = {name: np.tile([row[name] for row in rows], 100) for name in pions}
        values |= {"charge": np.tile([1, -1], 200), "index": np.tile(range(4), 100)}
        values["origin"] = Origin.STRANGE * (values["y"] > 0)
        return study_of().pipeline.candidates(events_with([4] * 100, **values), None, "test", [])[
            ::2
        ]

    inside, beyond = jets_with(1200), jets_with(2200)
    # It lies 0.55 from the axis, and its tracks miss the collision by 25 mm along z.
    assert np.median(inside.k_short_fraction) == pytest.approx(0.4, abs=0.03)
    assert np.median(inside.n_tokens) == 3 and np.median(inside.hadron_fraction) == 0
    assert np.median(beyond.hadron_fraction) == pytest.approx(0.4, abs=0.03)


def test_pieces_of_a_shard_have_the_same_tracks_and_identification(events):
    simulation = Simulation(study_of().pipeline.detector, 1)
    pieces = list(simulation.in_pieces(events["c"], 130))
    assert [len(piece) for piece in pieces] == [130, 130, 40]
    whole, names = simulation.measure(events["c"]), ["d0", "particle", "dndx", "kaon_chi2"]
    assert not differing(ak.concatenate([p.tracks[names] for p in pieces]), whole.tracks[names])
    photons = ak.concatenate([ak.sum(p.clusters.e[p.is_photon], axis=1) for p in pieces])
    assert np.corrcoef(photons, ak.sum(whole.clusters.e[whole.is_photon], axis=1))[0, 1] > 0.995


@pytest.mark.parametrize(
    "change",
    [
        {"groups": {"inner": {"shift": 5}, "vertex": {"material_scale": 1.5}}},
        {"groups": {"vertex": {"resolution_scale": 2}}, "timing": {"resolution": 10}},
        {"layers": {"pipe": {"radiation_lengths": 0.01}}, "cluster_counting": {"efficiency": 0}},
        "cld",
    ],
)
def test_another_detector_stays_paired_with_the_nominal_one(events, change):
    def pulls(study):
        nested = Simulation(study.pipeline.detector, 1).measure(events["ud"]).tracks
        tracks = ak.flatten(nested[(nested.origin == Origin.PROMPT.value) & (nested.pt > 1)])
        return dict(zip(tracks.key.tolist(), (tracks.d0 / tracks.d0_error).tolist(), strict=True))

    study = study_of(detector=change, scans=None)
    one, other = pulls(study), pulls(study_of())
    both = np.transpose([(one[key], other[key]) for key in one.keys() & other.keys()])
    assert both.shape[1] > 0.95 * len(other) and 0.9 < stats.spearmanr(*both).statistic < 1
    tokens = study.pipeline.candidates(events["ud"][:50], None, "A", []).tokens
    assert np.isfinite(np.asarray(ak.flatten(tokens, axis=None))).all()
    assert ak.any(tokens.dndx) == ("groups" in change)


def test_zh_jets_by_their_hadrons_are_of_their_shards_class_or_of_none(events):
    study = study_of(label="hadron", evaluation={"pairs": None})
    assert {shard.flavour for shard in study.shards("A")} == {"b", "c", "light"}
    labels = study.pipeline.candidates(events["c"], None, "A", []).label
    assert set(labels.tolist()) == {4, -1} and ak.mean(labels == 4) > 0.96


def test_the_jets_of_an_lhe_file_go_by_the_higgs_decay(tmp_path):
    (tmp_path / "zh.lhe").write_text(zh_lhe_text([5, 4, 3, 2, 1, 21, 0]))
    lines = ["23:onMode = off", "23:onIfAny = 12", "25:onMode = off", "25:onIfAny = 24"]
    files = {"files": str(tmp_path / "zh.lhe"), "pythia": lines}
    pipeline = study_of(source=files, sizes="all").pipeline
    generate_shard(pipeline.source, pipeline.source.shard("file", "mixed", 0), 1, tmp_path / "e")
    events = read_events(tmp_path / "e")
    labels = pipeline.candidates(events, None, None, []).label
    assert labels.tolist() == np.repeat([5, 4, 3, 1, 1, 21, -1], 2).tolist()
    with pytest.raises(UserError, match=r"no event of .* has a Higgs boson"):
        pipeline.candidates(ak.with_field(events, 0, "higgs_decay"), None, None, [])
