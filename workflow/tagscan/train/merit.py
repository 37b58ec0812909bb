"""The study's own metric on the validation sample, by which cuts and settings are chosen."""

import numpy as np

from tagscan import dilution, roc
from tagscan.arrays import Array, Table
from tagscan.train.settings import TrainParams


def merit(params: TrainParams, columns: Table, scores: Array) -> list[float]:
    """One value a working point, or the one effective efficiency."""
    label, weight = columns["label"], columns["weight"]
    signal, at = label == params.signal, np.array(params.working_points)
    if params.metric == "effective_efficiency":
        calibration = dilution.fit_calibration(scores, signal, weight)
        bins = dilution.bins_of(dilution.calibrated(scores, calibration))
        sums = (np.bincount(bins[m], weight[m], 2 * dilution.R_BINS) for m in (signal, ~signal))
        return [float(dilution.effective_efficiency(*sums))]
    shares = {k: share for k, share in params.mixture.items() if k != params.signal}
    shares = shares or {params.background: 1.0}
    rates = [roc.background_efficiency(scores, weight, signal, label == k, at) for k in shares]
    passed = np.average(rates, axis=0, weights=list(shares.values()))
    found = 1 / np.maximum(passed, 1 / np.isin(label, list(shares)).sum())
    if params.metric == "purity":
        found = roc.purity(at, found, params.mixture[params.signal])
    return list(map(float, found))


def overall(merits: list[float]) -> float:
    """The higher, the better: the logarithm of their product."""
    return float(np.log(np.maximum(merits, 1e-12)).sum())
