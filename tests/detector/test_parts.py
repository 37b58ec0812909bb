"""Each part of a detector, on particles whose fate has a closed form."""

import awkward as ak
import numpy as np
import pytest

from support import events_with, shipped
from tagscan.channels.muons import Selection
from tagscan.data.truth import Fake
from tagscan.detector import ionisation, muon_system
from tagscan.detector.measure import Simulation
from tagscan.detector.particles import true_particles
from tagscan.detector.sections import Resolution
from tagscan.detector.settings import Detector
from tagscan.features.muons import muon_features
from tagscan.physics.constants import SPECIES


def detector_of(study, **changes):
    return shipped(study, {"detector": changes}).pipeline.detector


OPAL, BELLE2 = detector_of("lep_muon"), detector_of("belle2")


def gun(pdg, p, count, charge=1, eta=0.0):
    """One particle an event."""
    return events_with([1] * count, pdg=pdg, pt=p / np.cosh(eta), eta=eta, charge=charge)


def measured(events, detector):
    return Simulation(detector, 1).measure(events)


@pytest.mark.parametrize(("p", "eta"), [(4, 0), (30, 1.2)])
def test_a_muons_match_has_two_unit_normals(p, eta):
    exact = Resolution(**dict.fromkeys(Resolution.model_fields, 1e-9))
    detector = OPAL.model_copy(update={"resolution": exact, "material": ()})
    events = gun(-13, p, 20_000, eta=eta)
    found = measured(events, detector)
    assert ak.mean(ak.num(found.segments)) == pytest.approx(0.93, abs=0.015)
    features = muon_features(found, events, detector, Selection(max_match=100))
    for name in ("match_position", "match_direction"):
        assert np.mean(features[name] ** 2) == pytest.approx(2, rel=0.04)


def test_a_slow_muon_stops_in_the_absorber():
    found = measured(gun(13, 1.2, 2000, -1), OPAL)
    assert not ak.any(ak.num(found.segments))
    fired = np.asarray(ak.flatten(found.strips.fired)) > 0
    assert fired.mean(axis=0) == pytest.approx([0.9] * 6 + [0] * 3, abs=0.03)


@pytest.mark.parametrize(
    ("pdg", "mass", "c_tau", "share"), [(211, 0.1396, 7804, 1), (321, 0.4937, 3711, 0.636)]
)
def test_mesons_decay_in_flight_by_their_lifetime(pdg, mass, c_tau, share):
    particles, rng = true_particles(gun(pdg, 5, 200_000)), np.random.default_rng(1)
    decays, p, _, _ = muon_system._decays_in_flight(
        OPAL.parts["muon_system"], particles, OPAL.field, rng
    )
    assert decays.mean() == pytest.approx(
        share * (1 - np.exp(-2200 * mass / (5 * c_tau))), rel=0.07
    )
    # The muon's momentum is even between (m_mu / m)^2 of its parent's and all of it.
    assert p[decays].mean() / 5 == pytest.approx((1 + (0.10566 / mass) ** 2) / 2, abs=0.015)


def test_punch_through_rises_with_momentum_and_falls_with_thickness():
    def rate(p, lengths):
        detector = detector_of("lep_muon", muon_system={"interaction_lengths": lengths})
        causes = ak.flatten(measured(gun(2212, p, 50_000), detector).segments.cause)
        assert set(causes.tolist()) == {Fake.PUNCH_THROUGH}
        return len(causes) / 50_000

    assert np.exp(-7) < rate(4, 7) < rate(30, 7) / 2
    assert rate(30, 9) < rate(30, 7) / 3


def test_energy_loss_has_its_minimum_and_plateau():
    beta_gamma = np.geomspace(0.3, 1e5, 400)
    loss = ionisation.bethe_bloch(beta_gamma)
    assert 3 < beta_gamma[loss.argmin()] < 4.5
    assert loss.min() == pytest.approx(1, abs=0.05)
    assert 1.35 < loss[-1] / loss.min() < 1.6
    assert loss[-1] == pytest.approx(loss[-20], rel=1e-3)


@pytest.mark.parametrize(
    ("row", "species", "efficiency", "fakes"),
    [(0, 11, 0.92, 0.0025), (1, 13, 0.9, 0.04), (3, 321, 0.9, 0.06)],
)
def test_identification_has_belle_iis_working_points(row, species, efficiency, fakes):
    rng, p = np.random.default_rng(1), np.full(100_000, 2.0)
    part, kinds = BELLE2.parts["identification"], list(SPECIES.values())
    own, pions = (
        part.likelihoods(np.full(len(p), kinds.index(kind)), p, rng.standard_normal((3, len(p))))
        for kind in (species, 211)
    )
    assert own.sum(axis=0) == pytest.approx(1)
    cut = np.quantile(own[row] / own[2], 1 - efficiency)
    assert np.mean(pions[row] / pions[2] > cut) == pytest.approx(fakes, rel=0.25)


def test_photons_are_smeared_and_more_background_contains_less():
    events, found = gun(22, 1, 5000, 0), {}
    for mean in (0, 2, 5):
        detector = detector_of("belle2", background={"photons": mean}, material=[])
        found[mean] = np.asarray(ak.flatten(measured(events, detector).clusters.e))
    assert found[0].std() == pytest.approx(np.hypot(0.012, 0.017), rel=0.05)
    assert [len(p) / 5000 for p in found.values()] == pytest.approx([0.93, 2.93, 5.93], rel=0.03)
    assert set(found[0]) < set(found[2]) < set(found[5])


def test_the_acceptance_is_not_symmetric():
    forward, backward = (measured(gun(13, 2, 500, eta=eta), BELLE2) for eta in (1.7, -1.7))
    assert ak.sum(ak.num(forward.tracks)) > 450
    assert ak.sum(ak.num(backward.tracks)) == 0


def test_parts_measure_the_own_and_the_shared_particles_of_proton_collisions(b_shard):
    exact = {"stochastic": 0, "constant": 0, "angle": 0}
    detector = Detector(photons=exact, identification={"scale": 10})
    found = measured(b_shard, detector)
    particles = ak.concatenate([b_shard.particles, b_shard.shared], axis=1)
    photons, charged = particles[particles.pdg == 22], particles[particles.charge != 0]
    assert ak.sum(b_shard.shared.pdg == 22) > 1000
    assert ak.all(ak.num(found.clusters) == ak.num(photons))
    for name in ("pt", "pz"):
        ours, theirs = (ak.flatten(getattr(x, name)) for x in (found.clusters, photons))
        np.testing.assert_allclose(ours, theirs, rtol=1e-5)
    assert ak.all((found.tracks.kaon_id > 0.5) == (abs(charged.pdg) == 321))
