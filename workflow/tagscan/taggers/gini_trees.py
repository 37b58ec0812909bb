"""AdaBoost's inner loops, on features cut into at most 256 bins.

scikit-learn's AdaBoostClassifier does the same, but sorts the jets anew at every node, which is
some fifty times slower. A node is a row as in forest.py, followed by a leaf's vote.
"""

import math

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import kernel


@kernel
def _histogram(binned: Array, rows: Array, signed: Array) -> Array:
    """[feature, bin, (jets, weight, signal less background)]"""
    sums = np.zeros((binned.shape[1], 256, 3))
    for row in rows:
        value = signed[row]
        for feature in range(binned.shape[1]):
            cell = binned[row, feature]
            sums[feature, cell, 0] += 1
            sums[feature, cell, 1] += abs(value)
            sums[feature, cell, 2] += value
    return sums


@kernel
def _best_split(sums: Array, min_leaf: int) -> tuple[int, int, float]:
    """The split that lowers the weighted Gini index most, or feature -1; and the node's balance."""
    jets, weight, balance = sums[0, :, 0].sum(), sums[0, :, 1].sum(), sums[0, :, 2].sum()
    best, feature, last = balance**2 / weight + 1e-12 * weight, -1, 0
    for candidate in range(len(sums)):
        n, w, s = 0.0, 0.0, 0.0
        for cell in range(255):
            n, w, s = (
                n + sums[candidate, cell, 0],
                w + sums[candidate, cell, 1],
                s + sums[candidate, cell, 2],
            )
            if n >= min_leaf and jets - n >= min_leaf and 0 < w < weight:
                purity = s**2 / w + (balance - s) ** 2 / (weight - w)
                if purity > best:
                    best, feature, last = purity, candidate, cell
    return feature, last, balance


@kernel
def _partition(column: Array, rows: Array, last: int, spare: Array) -> int:
    left = right = 0
    for row in rows:
        goes_left = column[row] <= last
        rows[left], spare[right] = row, row
        left, right = left + goes_left, right + 1 - goes_left
    for k in range(right):
        rows[left + k] = spare[k]
    return left


@kernel
def boost(
    binned: Array, is_signal: Array, weight: Array, trees: int, min_leaf: int
) -> tuple[Array, Array, Array]:
    """The nodes of all trees, each tree's root among them, and its weight in the vote."""
    count = len(weight)
    signed = np.where(is_signal, weight, -weight) / weight.sum()
    spare, verdict = np.empty(count, np.int64), np.empty(count, np.int8)
    nodes, roots, votes = [(0, 0, 0, 0)][:0], [0][:0], [0.0][:0]
    for _ in range(trees):
        rows, root = np.arange(count), len(nodes)
        nodes.append((-1, 0, 0, 0))
        open_nodes = [(root, 0, count, _histogram(binned, rows, signed))]
        while open_nodes:
            node, start, stop, sums = open_nodes.pop()
            feature, last, balance = _best_split(sums, min_leaf)
            if feature < 0:
                nodes[node] = (-1, 0, 0, 1 if balance > 0 else -1)
                for row in rows[start:stop]:
                    verdict[row] = nodes[node][3]
                continue
            middle = start + _partition(binned[:, feature], rows[start:stop], last, spare)
            nodes[node] = (feature, last, len(nodes), 0)
            left_is_smaller = middle - start < stop - middle
            smaller = rows[start:middle] if left_is_smaller else rows[middle:stop]
            part = _histogram(binned, smaller, signed)
            left, right = (part, sums - part) if left_is_smaller else (sums - part, part)
            open_nodes.append((len(nodes), start, middle, left))
            open_nodes.append((len(nodes) + 1, middle, stop, right))
            nodes.extend([(-1, 0, 0, 0), (-1, 0, 0, 0)])
        error = 0.0
        for row in range(count):
            error += max(-signed[row] * verdict[row], 0.0)
        if error >= 0.5 - 1e-12:
            break
        roots.append(root)
        votes.append(math.log((1 - error) / max(error, 1e-12)))
        if error == 0:
            break
        # The misclassified jets and the rest each end up with half of the weight.
        for row in range(count):
            signed[row] *= 0.5 / (error if signed[row] * verdict[row] < 0 else 1 - error)
    return np.array(nodes), np.array(roots), np.array(votes)
