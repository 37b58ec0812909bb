"""The mixture at a point: the study's, changed as the point changes each class's yield.

A thicker absorber makes fewer fake muons, but those that remain look more like muons. At a fixed
mixture it would seem to do harm.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tagscan.arrays import Array
from tagscan.data.candidates import Reweighting, read_shards
from tagscan.data.lists import columns as columns_of
from tagscan.evaluate.bootstrap import resampled_sums, units_of
from tagscan.evaluate.performance import Mixture
from tagscan.evaluate.settings import EvaluateParams


class Weighted(NamedTuple):
    """Files of candidates, and what gives them their weights if those are not the stored ones."""

    paths: Sequence[Path]
    weigh: Reweighting | None


def mixture_at(
    params: EvaluateParams, here: Weighted, nominal: Weighted | None, draws: Array
) -> Mixture:
    """The mixture in each resample. There is no `nominal` where the yields are nominal's."""
    labels = [params.signal, *params.backgrounds.values()]
    shares = np.outer([params.mixture[label] for label in labels], np.ones(draws.shape[1]))
    if nominal:
        shares *= _yields(here, labels, draws) / _yields(nominal, labels, draws)
    return Mixture(dict(zip(params.backgrounds, shares[1:] / shares[0], strict=True)))


def _yields(candidates: Weighted, labels: list[int], draws: Array) -> Array:
    """[class, resample], in all events of the test shards: the same events at every point."""
    total = np.zeros((len(labels), draws.shape[1]))
    for part in read_shards(candidates.paths, ["group"], candidates.weigh):
        columns = columns_of(part)
        classes = np.argmax(columns["label"][:, None] == labels, axis=1)
        units = units_of(columns["group"])
        total += resampled_sums(classes, len(labels), units, columns["weight"], draws)
    return total
