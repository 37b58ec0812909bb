import itertools

import awkward as ak
import numpy as np
import pytest

from support import differing, reconstructed
from tagscan.data.samples import ROLES, ShardId
from tagscan.errors import UserError
from tagscan.generate import higgs, truth_jets
from tagscan.generate.record import boost
from tagscan.sources.base import Jets
from tagscan.sources.higgs import Higgs
from tagscan.sources.pileup import MinimumBias


def test_a_fixed_seed_gives_the_events_of_this_version(b_shard, pool):
    """If this fails, stored samples are stale: raise the source's `version`, and renew these."""
    productions = b_shard[np.unique(np.asarray(b_shard.production), return_index=True)[1]]
    lists = b_shard.jets, b_shard.particles, productions.shared, pool.particles
    sums = b_shard.jets.pt, abs(b_shard.particles.vertex.x)
    assert (Higgs.version, MinimumBias.version) == (1, 1)
    assert [ak.count(items.pt) for items in lists] == [2558, 56157, 7124, 8040]
    found = [ak.sum(ak.values_astype(values, "f8")) for values in sums]
    assert found == pytest.approx([150708.21, 1301634.1], rel=1e-6)


def test_a_shard_holds_its_jets_under_both_labels(b_shard, light_shard):
    assert ak.sum(b_shard.jets.hadron == 5) >= 2000
    assert ak.sum(light_shard.jets.hadron == 0) >= 2000
    assert 0.003 < ak.mean(light_shard.jets.hadron > 0) < 0.03  # from gluon splitting
    assert ak.min(b_shard.jets.pt) > 15
    assert ak.max(abs(b_shard.jets.eta)) < 2.5
    assert ak.max(np.bincount(b_shard.production)) <= 25


def test_boosted_decays_keep_the_higgs_momentum_and_the_proper_lifetime():
    shard = ShardId(role="A", flavour="b", index=0)
    produced, decayed = next(higgs.factorised_events(Higgs(), shard, 3))
    parents = {name: np.repeat(column, 25) for name, column in produced.higgs.items()}
    quarks = boost(decayed.quarks, parents)
    for name in ("px", "py", "pz", "e"):
        total = quarks[name].reshape(-1, 2).sum(axis=1)
        np.testing.assert_allclose(total, parents[name], rtol=2e-3, atol=1e-6)

    def interval(p):
        return p["t"] ** 2 - p["x"] ** 2 - p["y"] ** 2 - p["z"] ** 2

    moved = boost(decayed.visible, parents)
    assert not np.allclose(moved["z"], decayed.visible["z"])
    np.testing.assert_allclose(interval(moved), interval(decayed.visible), rtol=1e-4, atol=1e-4)

    pruned = higgs.merge(produced, decayed, Jets(), higgs.clustering_reach(Jets())).jets
    full = higgs.merge(produced, decayed, Jets(), np.inf).jets
    assert np.isin(full["pt"].round(6), pruned["pt"].round(6)).mean() > 0.997


def test_the_plain_path_gives_jets_like_the_factorised(make_shard, b_shard):
    plain = make_shard("b", method="plain", jets_per_shard=400)
    assert plain.production.tolist() == list(range(len(plain)))
    ours, theirs = (reconstructed(shard) for shard in (b_shard, plain))
    for name in ("n_tracks", "sv_mass", "sv_fraction"):
        error = ak.std(theirs[name]) / np.sqrt(len(theirs))
        assert abs(ak.mean(ours[name]) - ak.mean(theirs[name])) < 4 * error


def test_pruned_and_unpruned_truth_give_the_same_features(make_shard, b_shard):
    unpruned = make_shard("b", keep={"min_pt": 0.01, "max_eta": 10, "photons": False})
    assert ak.count(unpruned.particles.pt) > ak.count_nonzero(b_shard.particles.charge)
    ours, theirs = (reconstructed(s, detector={"efficiency": 0.9}) for s in (b_shard, unpruned))
    assert not differing(ours, theirs)


def test_no_two_shards_share_event_numbers():
    identities = itertools.product((*ROLES, "file"), ("b", "c", "light", "mixed"), (0, 1, 99_999))
    firsts = sorted(ShardId(role=r, flavour=f, index=i).first_group for r, f, i in identities)
    assert np.diff(firsts).min() >= 10**9
    assert firsts[-1] < 2**53  # so that they survive as doubles


def test_the_pool_has_elastic_events_and_the_total_cross_section(pool):
    assert pool.attrs["cross_section"] == pytest.approx(101.5, rel=0.01)
    assert 0.15 < ak.mean(pool.elastic) < 0.3
    assert not ak.any(ak.num(pool.particles[pool.elastic]))


def test_a_card_gives_all_flavours_and_no_lepton_jets(make_shard):
    card = [
        "Top:gg2ttbar = on",
        "24:onMode = off",
        "24:onIfAny = 11 13 15",
        "PartonLevel:MPI = off",
    ]
    shard = make_shard("mixed", card=card, jets_per_shard={"b": 100, "light": 100})
    assert 1.5 < ak.sum(shard.jets.hadron == 5) / len(shard) < 2.1
    jets = reconstructed(shard, label="hadron")
    assert ak.mean(jets.n_tracks <= 1) < 0.03  # With its two leptons an event would give 0.3.


def test_pythias_named_weights_reach_the_candidates(make_shard):
    card = [
        *("HardQCD:hardbbbar = on", "PhaseSpace:pTHatMin = 60", "PartonLevel:MPI = off"),
        "UncertaintyBands:doVariations = on",
        "UncertaintyBands:List = {soft fsr:muRfac=2.0, hard fsr:muRfac=0.5}",
    ]
    events = make_shard("mixed", card=card, jets_per_shard={"b": 300})
    jets = reconstructed(events, label="hadron")
    own = events[np.searchsorted(np.asarray(events.number), np.asarray(jets.event))]
    assert {"soft", "hard"} <= set(jets.weights.fields)
    assert not differing(jets.weights, own.weights)
    for name in jets.weights.fields:  # A shower is unitary.
        ratio = events.weights[name] / events.weight
        assert ak.mean(ratio) == pytest.approx(1, abs=4 * ak.std(ratio) / len(ratio) ** 0.5)
    # A larger coupling favours the events in which a smaller one is unlikely.
    assert ak.corr(events.weights.soft, events.weights.hard) < -0.3


def test_hadron_labels_prefer_b_and_need_a_hard_hadron_nearby():
    axes = {"event": np.arange(4), "eta": np.zeros(4), "phi": np.full(4, 3.1)}
    hadrons = {
        "event": np.array([0, 0, 1, 1, 2, 3]),
        "origin": np.array([3, 4, 3, 4, 4, 4]),
        "pt": np.array([9, 9, 9, 4, 9, 9]),
        "eta": np.array([0, 0.2, 0, 0, 0.31, 0]),
        "phi": np.array([3.1, 3.1, 3.1, 3.1, 3.1, -3.1]),
    }
    assert truth_jets.hadron_label(axes, hadrons).tolist() == [5, 4, 0, 5]


def test_prompt_leptons_are_no_jets_but_those_from_hadrons_are():
    axes = {"event": np.arange(5), "pt": np.full(5, 30.0), "eta": np.zeros(5), "phi": np.zeros(5)}
    visible = {"event": np.arange(5), **dict.fromkeys(("px", "e"), np.full(5, 20.0))}
    visible |= dict.fromkeys(("py", "pz"), np.zeros(5))
    visible |= {"pdg": np.array([13, -15, 211, 13, 211]), "origin": np.array([0, 0, 2, 4, 0])}
    assert truth_jets.without_prompt_leptons(axes, visible, 0.4)["event"].tolist() == [3, 4]


def test_a_second_process_is_noticed(make_shard):
    with pytest.raises(UserError, match="not every event has one Higgs"):
        make_shard("b", pythia=["Top:qqbar2ttbar = on"])
