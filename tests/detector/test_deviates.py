import numpy as np
from scipy import stats

from tagscan.detector import deviates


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
