"""The mixture at a point: the study's, changed as the point changes each class's yield.

A thicker absorber makes fewer fake muons, but those that remain look more like muons. At a fixed
mixture it would seem to do harm.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tagscan.arrays import Array
from tagscan.data.candidates import read_shards
from tagscan.data.lists import columns as columns_of
from tagscan.evaluate.bootstrap import resampled_sums, units_of
from tagscan.evaluate.performance import Mixture
from tagscan.evaluate.settings import EvaluateParams


def mixture_at(
    params: EvaluateParams, here: Sequence[Path], nominal: Sequence[Path], draws: Array
) -> Mixture:
    """The mixture in each resample. `nominal` is empty where the candidates are nominal's."""
    labels = [params.signal, *params.backgrounds.values()]
    shares = np.outer([params.mixture[label] for label in labels], np.ones(draws.shape[1]))
    if nominal:
        shares *= _yields(here, labels, draws) / _yields(nominal, labels, draws)
    return Mixture(dict(zip(params.backgrounds, shares[1:] / shares[0], strict=True)))


def _yields(paths: Sequence[Path], labels: list[int], draws: Array) -> Array:
    """[class, resample], in all events of the test shards: the same events at every point."""
    total = np.zeros((len(labels), draws.shape[1]))
    for part in read_shards(paths, ["group"]):
        columns = columns_of(part)
        classes = np.argmax(columns["label"][:, None] == labels, axis=1)
        units = units_of(columns["group"])
        total += resampled_sums(classes, len(labels), units, columns["weight"], draws)
    return total
