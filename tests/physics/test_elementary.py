import math

import numpy as np

from tagscan.physics import elementary


def test_each_function_is_the_c_librarys():
    rng = np.random.default_rng(1)
    for x in (0.0, math.pi, -math.pi, 1e-9, *rng.uniform(-7, 7, 2000)):
        found = (*elementary.cos_sin(x), *elementary.cosh_sinh(x), elementary.asinh(x**5))
        expected = (math.cos(x), math.sin(x), math.cosh(x), math.sinh(x), math.asinh(x**5))
        np.testing.assert_allclose(found, expected, rtol=1e-15, atol=2e-15)
