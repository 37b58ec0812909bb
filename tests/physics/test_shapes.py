from itertools import product

import awkward as ak
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from tagscan.physics import shapes
from tagscan.physics.jets import durham

NAMES = ("px", "py", "pz", "e")


def one_set(rows):
    columns = {name: [own] for name, own in zip(NAMES, np.transpose(rows).tolist(), strict=True)}
    return ak.zip(columns, with_name="Momentum4D")


def drawn(seed, count):
    """Massless particles: their momenta as rows, their sizes, and the same as one set."""
    p = np.random.default_rng(seed).standard_normal((count, 3)) * [1, 1, 3]
    size = np.linalg.norm(p, axis=1)
    return p, size, one_set(np.column_stack([p, size]))


LOCAL_MAXIMUM = pytest.mark.xfail(
    strict=True, reason="The search from the four hardest misses the axis in one such set of 800."
)


@pytest.mark.parametrize(
    ("seed", "count"),
    [*product(range(5), range(2, 10)), pytest.param(30841, 9, marks=LOCAL_MAXIMUM)],
)
def test_the_thrust_is_that_of_the_best_partition(seed, count):
    p, size, momenta = drawn(seed, count)
    best = np.linalg.norm(np.array(list(product((1, -1), repeat=count))) @ p, axis=1).max()
    assert shapes.thrust(momenta)[0] == pytest.approx([best / size.sum()], rel=2e-3)


@given(st.integers(0, 10**6), st.integers(2, 9))
def test_shapes_are_their_definitions(seed, count):
    p, size, momenta = drawn(seed, count)
    (value,), (axis,) = shapes.thrust(momenta)
    assert value == pytest.approx(np.abs(p @ [axis.px, axis.py, axis.pz]).sum() / size.sum())
    weights = np.outer(size, size)
    moments = [
        np.average(special.eval_legendre(n, p @ p.T / weights), weights=weights) for n in (2, 3, 4)
    ]
    assert shapes.fox_wolfram(momenta)[0] == pytest.approx(moments, abs=1e-9)
    spread = np.linalg.svd(np.vstack([p, np.zeros(3)]), compute_uv=False)[::-1] ** 2
    found = shapes.sphericity_eigenvalues(momenta)[0]
    assert found == pytest.approx(spread / spread.sum(), abs=1e-9)

    beta = p.sum(axis=0) / size.sum()
    gamma = 1 / np.sqrt(1 - beta @ beta)
    at_rest = p + np.outer(gamma**2 / (1 + gamma) * p @ beta - gamma * size, beta)
    (ours,) = shapes.in_rest_frame(momenta, shapes.total(momenta))
    expected = [*at_rest.T, gamma * (size - p @ beta)]
    np.testing.assert_allclose([getattr(ours, name) for name in NAMES], expected, atol=1e-7)


def test_durham_splits_a_jet_at_its_y():
    momenta = one_set([[30, 0, 0, 30], [8, 6, 0, 10], [-40, 0, 0, 40.0]])
    y = 2 * 10**2 * (1 - 0.8) / 80**2
    assert ak.num(durham(momenta, 0.99 * y)).tolist() == [3]
    assert sorted(durham(momenta, 1.01 * y).e[0]) == pytest.approx([40, 40])
