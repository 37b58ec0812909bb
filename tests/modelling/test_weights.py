"""Each kind of weight against the law that it should give."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from support import shipped
from tagscan.data.candidates import rounded
from tagscan.data.history import History, Mark
from tagscan.errors import UserError
from tagscan.fields import KeyFault
from tagscan.modelling.settings import Modelling
from tagscan.modelling.weights import (
    event_weights,
    interpolation,
    multiplicity_weights,
    species_weights,
)
from tagscan.study.points import pipeline_at

COUNT = 200_000


def history_of(count=COUNT, events=None, **hadrons):
    """One hadron an event."""
    usual = {"pdg": 511, "lifetimes": 1.0, "charged": 5, "prompt": True}
    hadrons = {name: np.broadcast_to(v, count) for name, v in (usual | hadrons).items()}
    marks = {mark.column: np.ones(count, "u1") for mark in Mark}
    numbers = np.arange(count)
    return History(marks | (events or {}) | {"number": numbers}, hadrons | {"event": numbers})


def weights_of(history, **modelling):
    return event_weights(Modelling(**modelling), history)


@pytest.mark.parametrize("made_with", [1, 1.04])  # as Pythia's tables say, and as another generator
@pytest.mark.parametrize("scale", [0.5, 1.4])
def test_lifetimes_stay_exponential_with_the_scaled_mean(scale, made_with):
    times = np.random.default_rng(1).exponential(made_with, COUNT)
    weights = weights_of(history_of(lifetimes=rounded(times)), b_lifetime=scale)
    for cut in (0, 0.5, 2):
        expected = np.exp(-cut / (scale * made_with))
        assert np.mean(weights * (times > cut)) == pytest.approx(expected, rel=0.03)


def test_a_flavour_leaves_the_other_alone():
    pdg = np.array([511, -5122, 541, 421, -4122, 431])
    history = history_of(6, pdg=pdg, lifetimes=2.0)
    assert (weights_of(history, b_lifetime=1.1) != 1).tolist() == [True] * 3 + [False] * 3
    assert (weights_of(history, c_lifetime=1.1) != 1).tolist() == [False] * 3 + [True] * 3


def test_a_species_gets_its_scaled_share_and_charm_from_b_keeps_its_own():
    pdg, prompt = np.repeat([-411, 421, 4122, 411], [25, 60, 15, 10]), np.arange(110) < 100
    weights = weights_of(history_of(110, pdg=pdg, prompt=prompt), c_species={"Dplus": 1.4})
    shares = [weights[prompt & (abs(pdg) == own)].sum() for own in (411, 421, 4122)]
    assert shares == pytest.approx([35, 52, 13])
    assert (weights[~prompt] == 1).all()
    with pytest.raises(KeyFault, match="would make up 120% of all"):
        weights_of(history_of(110, pdg=pdg, prompt=prompt), c_species={"D0": 2})


@given(st.floats(-1, 1).filter(bool), st.integers(0, 1000))
def test_the_mean_multiplicity_moves_as_asked_and_the_species_stay(shift, seed):
    rng = np.random.default_rng(seed)
    pdg = rng.choice([511, -521], 2000)
    charged = 2 * rng.poisson(2.2, 2000) + (pdg == -521)
    weights = weights_of(history_of(2000, pdg=pdg, charged=charged), b_multiplicity=shift)
    assert np.average(charged, weights=weights) == pytest.approx(charged.mean() + shift)
    assert weights[pdg == 511].sum() == pytest.approx((pdg == 511).sum())


@pytest.mark.parametrize("scale", [0, 0.5, 2])
def test_splittings_follow_poisson_at_the_scaled_rate(scale):
    counts = np.random.default_rng(2).poisson(0.2, COUNT)
    weights = weights_of(history_of(events={"splitting_cc": counts}), splitting_cc=scale)
    found = np.bincount(counts, weights)[:3] / COUNT
    assert found == pytest.approx(stats.poisson.pmf(range(3), 0.2 * scale), abs=0.003)


def test_a_record_without_a_shower_is_refused():
    with pytest.raises(KeyFault, match="shows no gluon splitting"):
        weights_of(history_of(events={"splitting_light": np.zeros(COUNT)}), splitting_bb=2)


def test_events_without_partons_keep_their_weights():
    history = history_of(events={mark.column: np.zeros(COUNT) for mark in Mark})
    assert (weights_of(history, splitting_bb=0) == 1).all()


def test_more_short_kaons_leave_the_number_of_all_neutral_ones():
    rng = np.random.default_rng(3)
    short = rng.binomial(kaons := rng.poisson(3, COUNT), 0.5)
    history = history_of(events={"kaon_short": short, "kaon_long": kaons - short})
    weights = weights_of(history, kaon_rate=1.3)
    assert np.mean(weights * short) == pytest.approx(1.3 * 1.5, rel=0.01)
    assert np.mean(weights * kaons) == pytest.approx(3, rel=0.01)


@given(st.floats(-0.2, 0.2))
def test_interpolation_is_exact_for_a_parabola(at):
    nodes, parabola = np.array([-0.2, 0, 0.2]), np.polynomial.Polynomial([1, -2, 3])
    assert interpolation(nodes, at) @ parabola(nodes) == pytest.approx(parabola(at))


def test_at_a_node_the_weight_is_the_generators_own():
    own = {"tagscan_fsr_scale_0": np.array([0.5, 3]), "tagscan_fsr_scale_2": np.array([1.5, 0.2])}
    assert weights_of(history_of(2, events=own), fsr_scale=2) == pytest.approx([1.5, 0.2])


@pytest.mark.parametrize(
    ("study", "changes", "message"),
    [
        ("belle2", {"modelling": {"splitting_bb": 2}}, "splitting_bb: .*a B meson's decay is all"),
        ("lep_charm", {"modelling": {"isr_scale": 2}}, "isr_scale: .*lepton beams"),
        ("lhc", {"modelling": {"weight": "up"}}, "modelling.weight: .*has no weight 'up'"),
        ("lhc", {"modelling": {"b_lifetime": 2}}, "less than or equal to 1.5"),
        (
            "lhc",
            {"modelling": {"fsr_scale": 2}, "source": {"pythia": "PartonShowers:model = 2"}},
            "only with its default shower",
        ),
    ],
)
def test_what_cannot_be_reweighted_is_refused_with_the_reason(study, changes, message):
    with pytest.raises(UserError, match=message):
        shipped(study, changes | {"scans": None})


def test_the_generators_weights_join_a_users_own_and_spare_the_training_samples():
    own = ["UncertaintyBands:doVariations = on", "UncertaintyBands:List = {mine fsr:cNS=2}"]
    scans = {"fsr": {"setting": "modelling.fsr_scale", "values": 2}}
    study = shipped("lhc", {"source": {"pythia": own}, "scans": scans})
    assert pipeline_at(study, study, "A") == study.pipeline
    names = pipeline_at(study, study, "test").source.weight_names()
    assert names[:3] == ["mine", "tagscan_fsr_scale_0", "tagscan_fsr_scale_2"]


def test_a_shard_with_a_stray_hadron_or_two_does_not_stop_a_study():
    pdg = np.array([421, 411])
    np.testing.assert_array_equal(multiplicity_weights(pdg, np.array([2, 3]), -0.05), [1, 1])
    assert species_weights(pdg, {"Dplus": 2.5, "D0": 1}).mean() == pytest.approx(1)
    with pytest.raises(ValueError, match="200 hadrons cannot give a mean"):
        multiplicity_weights(np.tile(pdg, 100), np.tile([2, 3], 100), -0.05)
