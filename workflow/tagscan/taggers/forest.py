"""Sum a forest's leaves for many candidates at once, on features cut into at most 256 bins.

A node is a row that starts (feature, last bin of the left side, left child). The right child
follows the left, children follow their parent, and a leaf has the feature -1. Every node is tried
on a whole block of candidates, which for shallow trees is quicker than following each one down.
"""

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import kernel

_BLOCK = 4096


@kernel
def binned(features: Array, edges: Array) -> Array:
    """[feature, candidate]: how many of the feature's 255 rising edges lie under its value."""
    bins = np.empty((features.shape[1], len(features)), np.uint8)
    for column in range(len(bins)):
        own = edges[column]
        for row in range(len(features)):
            value, found = features[row, column], 0
            for step in (128, 64, 32, 16, 8, 4, 2, 1):
                found += step * (own[found + step - 1] < value)
            bins[column, row] = found
    return bins


def leaf_sums(bins: Array, nodes: Array, roots: Array, values: Array, starts: Array) -> Array:
    """[output, candidate]. The trees add to the outputs in turn, from `starts`."""
    ends = np.append(roots, len(nodes))
    totals = np.repeat(starts.astype("f4")[:, None], bins.shape[1], axis=1)
    places = np.empty((2, _BLOCK), np.min_scalar_type(np.diff(ends).max()))
    _add_leaves(bins, nodes, ends, values.astype("f4"), totals, places[0], places[1, :2])
    return totals


@kernel
def _add_leaves(
    bins: Array, nodes: Array, ends: Array, values: Array, totals: Array, at: Array, typed: Array
) -> None:
    """`typed` gives numbers the narrow type of `at`, so that the loops take many at a time."""
    for start in range(0, bins.shape[1], _BLOCK):
        for tree in range(len(ends) - 1):
            root, block = ends[tree], totals[tree % len(totals), start : start + _BLOCK]
            at[:] = 0
            for node in range(root, ends[tree + 1]):
                if nodes[node, 0] >= 0:
                    typed[0], typed[1] = node - root, nodes[node, 2] - root
                    here, left, last = typed[0], typed[1], np.uint8(nodes[node, 1])
                    typed[1] += 1
                    right, column = typed[1], bins[nodes[node, 0], start:]
                    for k in range(len(block)):
                        child = left if column[k] <= last else right
                        at[k] = child if at[k] == here else at[k]
            leaves = values[root:]
            for k in range(len(block)):
                block[k] += leaves[at[k]]
