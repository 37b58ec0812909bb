import awkward as ak
import numpy as np
import pytest

from tagscan.arrays import offsets
from tagscan.physics.anti_kt import small_events_jets
from tagscan.physics.jets import anti_kt


@pytest.mark.parametrize(("radius", "min_pt"), [(0.4, 15.0), (0.2, 0.0), (1.0, 5.0)])
def test_the_jets_are_fastjets_to_the_bit_and_in_its_order(radius, min_pt):
    rng = np.random.default_rng(1)
    counts = np.r_[1, 2, 16, 17, 400, rng.integers(1, 150, 200)]
    count = counts.sum()
    spread = rng.choice([0.1, 2], count)  # A narrow jet lies where phi wraps around.
    pt, eta, phi = rng.lognormal(0, 1.3, count), *rng.normal(0, spread, (2, count))
    px, py, pz = pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta)
    e = np.sqrt(px**2 + py**2 + pz**2 + rng.choice([0, 0.14, 0.94], count) ** 2)
    theirs = anti_kt(
        ak.unflatten(ak.zip({"px": px, "py": py, "pz": pz, "e": e}), counts), radius, min_pt
    )
    ours, events = small_events_jets(np.array([px, py, pz, e]), offsets(counts), radius, min_pt)
    assert len(events) > 200
    assert events.tolist() == np.repeat(np.arange(len(counts)), ak.num(theirs)).tolist()
    assert ours.tolist() == [ak.flatten(theirs[name]).tolist() for name in ("px", "py", "pz", "e")]
