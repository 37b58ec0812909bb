import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from tagscan.detect import deviates
from tagscan.detect.helix import CURVATURE_PER_TESLA, perigee

coordinate = st.floats(-60, 60)


@given(coordinate, coordinate, st.floats(-3.1, 3.1), st.floats(0.5, 50), st.sampled_from([-1, 1]))
def test_the_perigee_is_where_the_lorentz_force_takes_the_particle(x, y, phi, pt, charge):
    cot, field = 1.3, np.array([0, 0, 2.0])

    def motion(_, state):  # by transverse path length, in mm and GeV
        direction = state[3:] / pt
        return [*direction, *(0.299792458e-3 * charge * np.cross(direction, field))]

    def nearest(_, state):
        return state[0] * state[3] + state[1] * state[4]

    start = np.array([x + 0.1, y, 5, pt * np.cos(phi), pt * np.sin(phi), pt * cot])
    span = (0, -np.copysign(200, nearest(0, start)))
    end = integrate.solve_ivp(motion, span, start, events=nearest, rtol=1e-10, atol=1e-10).y_events[
        0
    ][0]
    d0, z0, phi0 = perigee(x + 0.1, y, 5.0, phi, cot, CURVATURE_PER_TESLA * 2 * charge / pt)
    expected = [-d0 * np.sin(phi0), d0 * np.cos(phi0), z0, pt * np.cos(phi0), pt * np.sin(phi0)]
    assert end[:5] == pytest.approx(expected, abs=1e-5)


def test_deviates_are_normal_uniform_and_uncorrelated():
    keys = [np.uint64(deviates.child(np.uint64(7), i)) for i in range(20_000)]
    draws = np.array(
        [(*deviates.normals(k, 1), *deviates.normals(k, 2), deviates.uniform(k, 0)) for k in keys]
    )
    for column in draws.T[:4]:
        assert stats.kstest(column, "norm").pvalue > 0.001
    assert stats.kstest(draws[:, 4], "uniform").pvalue > 0.001
    neighbours = np.hstack([draws[1:], draws[:-1]])
    assert np.abs(np.corrcoef(neighbours.T) - np.eye(10)).max() < 0.03
