"""The weights that training jets get. Test jets keep their event's weight, sign and all."""

import numpy as np

from tagscan.arrays import Array, Table
from tagscan.errors import UserError

_PT_BINS, _ETA_BINS = 12, 5


def class_weights(columns: Table, target: Array, negative: str, reweight: bool) -> Array:
    """Every class gets the same total, so that a tagger's output is a likelihood ratio."""
    event = columns["weight"]
    weight = np.abs(event) if negative == "absolute" else np.maximum(event, 0)
    if reweight:
        weight = weight * _to_common_spectrum(columns, target, weight)
    if not (totals := np.bincount(target, weight)).all():
        raise UserError(
            "reweight: the classes share no bin of pT and |eta|, so none can be matched"
        )
    return np.asarray(weight * (len(target) / len(totals) / totals)[target])


def _to_common_spectrum(columns: Table, target: Array, weight: Array) -> Array:
    """Match every class, in bins of pT and |eta|, to the lowest of their densities.

    No factor is then above one, so no rare jet is blown up.
    """
    cell = np.zeros(len(target), np.intp)
    for values, bins in ((columns["pt"], _PT_BINS), (np.abs(columns["eta"]), _ETA_BINS)):
        edges = np.quantile(values, np.arange(1, bins) / bins)
        cell = cell * bins + np.searchsorted(edges, values)
    density = np.zeros((target.max() + 1, _PT_BINS * _ETA_BINS))
    np.add.at(density, (target, cell), weight)
    density /= density.sum(axis=1, keepdims=True)
    return np.asarray(density.min(axis=0)[cell] / np.maximum(density[target, cell], 1e-300))
