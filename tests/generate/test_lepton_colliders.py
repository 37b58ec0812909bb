import awkward as ak
import numpy as np
import pytest
from scipy import stats

from tagscan.data.truth import Signature
from tagscan.generate import upsilon
from tagscan.sources.annihilation import Annihilation
from tagscan.sources.upsilon import B_MASS, Upsilon


def test_fixed_seeds_give_the_events_of_this_version(make_events):
    """If this fails, stored samples are stale: raise the source's `version`, and renew these."""
    found = [
        (ak.count(pt), round(ak.sum(ak.values_astype(pt, "f8"))))
        for pt in (make_events("c", 600).particles.pt, make_events("B0", 5000).particles.pt)
    ]
    assert (Annihilation.version, found[0]) == (1, (25835, 38710))
    assert (Upsilon.version, found[1]) == (1, (55373, 17005))


def test_mesons_have_the_kinematics_of_the_upsilon():
    px, py, pz, e = upsilon.momenta(Upsilon().collisions, 20_000, np.random.default_rng(1)).T
    assert np.sqrt(e**2 - px**2 - py**2 - pz**2) == pytest.approx(B_MASS)
    beta = 3 / 11
    along = (pz - beta * e) / np.sqrt(1 - beta**2)
    p = np.sqrt(px**2 + py**2 + along**2)
    assert p == pytest.approx(np.sqrt(28 - B_MASS**2))
    assert stats.kstest(along / p, lambda c: (2 + 3 * c - c**3) / 4).pvalue > 0.01


@pytest.mark.parametrize(("flavour", "sign"), [("B0", 1), ("B0bar", -1)])
def test_each_event_is_one_unmixed_meson(make_events, flavour, sign):
    particles = make_events(flavour, 5000).particles
    assert len(particles) == 5000
    # Only a particle along the beam can hide its charge, and nothing can add momentum.
    assert ak.mean(ak.sum(particles.charge, axis=1) == 0) > 0.99
    assert ak.max(ak.sum(particles.p, axis=1)) < 5.6
    # An anti-b quark gives a positive lepton. Mixing would turn a fifth of them.
    primary = particles[particles.signature == Signature.PRIMARY_LEPTON.value]
    assert ak.mean(ak.num(primary)) == pytest.approx(0.25, abs=0.08)
    assert ak.mean(primary.charge[primary.pt > 1] == sign) > 0.95
    slow = particles[particles.signature == Signature.SLOW_PION.value]
    assert ak.max(slow.p) < 0.35
    assert ak.mean(slow.charge == -sign) > 0.75


def test_events_at_189_gev_include_radiative_returns(make_events):
    particles = make_events("mixed", 8000, energy=189, min_momentum=1).particles
    hadronic = ak.sum(particles.p[particles.pdg != 22], axis=1)
    assert 0.15 < ak.mean(hadronic > 110) < 0.5
    assert ak.min(particles.p) > 0.999
