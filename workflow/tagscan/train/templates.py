"""Jet weights: the sum over tracks of ln(b(S) / u(S)), equation 1 of the b-tagging paper."""

from collections.abc import Iterable

import numpy as np

from tagscan.arrays import Array, Awkward, Table, owners
from tagscan.data.candidates import ROUNDED_OFF
from tagscan.data.lists import flat, lengths, records
from tagscan.data.traits import LIKELIHOODS

# Even in asinh(S / 2): 0.25 wide around zero, and 13% of S in the tails, out to about 400.
_BINS, _LIMIT, _SCALE = 96, 6.0, 2.0
EDGES = _SCALE * np.sinh(np.linspace(-_LIMIT, _LIMIT, _BINS + 1))
_PRIOR_TRACKS = 2


def _computed_bins(significance: Array) -> Array:
    """A NaN falls beyond all bins."""
    with np.errstate(invalid="ignore"):
        position = (np.arcsinh(significance / _SCALE) + _LIMIT) * (_BINS / (2 * _LIMIT))
    return np.asarray(np.nan_to_num(np.clip(position, 0, _BINS - 1), nan=_BINS).astype("u1"))


_BIN_OF_ROUNDED = _computed_bins(np.arange(0, 2**32, 2**ROUNDED_OFF, dtype="u4").view("f4"))


def _bins(significance: Array) -> Array:
    """Stored tracks are `rounded`, so their few values can be looked up."""
    if significance.dtype == "f4":
        bits = significance.view("u4")
        if not np.bitwise_or.reduce(bits) % 2**ROUNDED_OFF:
            return np.asarray(_BIN_OF_ROUNDED.take(bits >> ROUNDED_OFF))
    return _computed_bins(significance)


def fit_templates(parts: Iterable[Awkward], signal: int, background: int) -> Table:
    """For each weight, the share of tracks in each bin: a row for signal, one for background.

    A few tracks are added to each bin, split evenly, so that an empty bin has no opinion.
    """
    counts = {feature: np.zeros((2, _BINS)) for feature in LIKELIHOODS}
    tracks = 0
    for part in parts:
        jet = owners(lengths(part.tracks))
        tracks += len(jet)
        for row, label in enumerate((signal, background)):
            weight = np.asarray(part.weight * (part.label == label))[jet]
            for feature, column in LIKELIHOODS.items():
                counts[feature][row] += np.bincount(_bins(flat(part.tracks[column])), weight, _BINS)
    templates = {}
    for feature, histogram in counts.items():
        histogram = np.maximum(histogram, 0)
        share = histogram / np.maximum(histogram.sum(axis=1, keepdims=True), 1e-300)
        share += _PRIOR_TRACKS / max(tracks, 1)
        templates[feature] = share / share.sum(axis=1, keepdims=True)
    return templates


def with_jet_weights(candidates: Awkward, templates: Table) -> Awkward:
    """The candidates with the weights as fields. A jet without a track has zero."""
    if not templates:
        return candidates
    tracks, fields = candidates.tracks, {name: candidates[name] for name in candidates.fields}
    jet = owners(lengths(tracks))
    for feature, (b, u) in templates.items():
        ratios = np.log(b / u).take(_bins(flat(tracks[LIKELIHOODS[feature]])))
        fields[feature] = np.bincount(jet, ratios, minlength=len(candidates)).astype("f4")
    return records(fields)
