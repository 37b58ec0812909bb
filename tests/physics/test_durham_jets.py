import awkward as ak
import fastjet
import numpy as np
import pytest

from tagscan.arrays import offsets
from tagscan.physics.durham import exclusive_durham


@pytest.mark.filterwarnings("ignore:dcut and exclusive jets")
@pytest.mark.parametrize("count", [2, 5])
def test_the_jets_are_fastjets(count):
    rng = np.random.default_rng(count)
    sizes = np.r_[0, 1, count, rng.integers(0, 70, 200)]
    p = rng.standard_normal((sizes.sum(), 3)) * [1, 1, 5] * rng.exponential(size=(sizes.sum(), 1))
    momenta = np.column_stack([p, np.hypot(np.linalg.norm(p, axis=1), 0.14)])
    jets, jet_of = exclusive_durham(momenta.T.copy(), offsets(sizes), count)

    names, enough = ("px", "py", "pz", "E"), sizes >= count
    events = ak.unflatten(ak.zip(dict(zip(names, momenta.T, strict=True))), sizes)
    sequence = fastjet.ClusterSequence(
        ak.to_packed(ak.with_name(events[enough], "Momentum4D")),
        fastjet.JetDefinitionNoCast(fastjet.ee_kt_algorithm),
    )
    theirs = sequence.exclusive_jets(n_jets=count)
    theirs = ak.flatten(theirs[ak.argsort(theirs["E"], ascending=False)])
    np.testing.assert_allclose(jets, [theirs[name] for name in names], atol=1e-9)
    np.testing.assert_array_equal(jet_of >= 0, np.repeat(enough, sizes))
    sums = [np.bincount(jet_of + 1, part)[1:] for part in momenta.T]
    np.testing.assert_allclose(jets, sums, atol=1e-9)


def test_a_joined_pair_seeks_its_neighbour_anew_even_if_another_has_found_it():
    momenta = [
        [2.529, 0.018, 0.758, -0.808, -1.365],
        [0.65, 0.746, 1.157, 0.696, 0.214],
        [-0.516, -0.192, 1.41, 0.649, -0.568],
        [2.661, 0.77, 1.975, 1.249, 1.494],
    ]
    _, jet_of = exclusive_durham(np.array(momenta), np.array([0, 5]), 2)
    assert jet_of.tolist() == [1, 0, 0, 0, 0]  # as FastJet has it
