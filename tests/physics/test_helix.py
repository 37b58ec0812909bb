import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate

from tagscan.physics.constants import CURVATURE_PER_TESLA
from tagscan.physics.helix import perigee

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
    d0, z0, phi0, _ = perigee(x + 0.1, y, 5.0, phi, cot, CURVATURE_PER_TESLA * 2 * charge / pt)
    expected = [-d0 * np.sin(phi0), d0 * np.cos(phi0), z0, pt * np.cos(phi0), pt * np.sin(phi0)]
    assert end[:5] == pytest.approx(expected, abs=1e-5)
