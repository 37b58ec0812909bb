"""Adam's steps for a network with one layer of sigmoid nodes, in single precision.

The candidates run along the last axis, so that the processor takes several at a time. A block of
them goes forwards and backwards while it is still in the cache.
"""

import math

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import inner, reordered

_MOMENTUM, _MEMORY = 0.9, 0.999
_BLOCK = 512
_ZERO, _ONE, _SATURATED = np.float32(0), np.float32(1), np.float32(20)


class Descent:
    """Lowers the weighted cross-entropy by changing two layers, [node, input and then bias]."""

    def __init__(self, first: Array, second: Array, decay: float) -> None:
        self._weights = np.concatenate([first.ravel(), second.ravel()], dtype="f4")
        self._moments, self._decay, self._steps = np.zeros((2, len(self._weights)), "f4"), decay, 0
        self._slope = np.zeros_like(self._weights)
        self.layers, self.slopes = (
            (a[: first.size].reshape(first.shape), a[first.size :].reshape(second.shape))
            for a in (self._weights, self._slope)
        )
        # A block's hidden nodes and a row of ones; its outputs; and a spare row.
        rows = (len(first) + 1, len(second), 1)
        self._room = tuple(np.ones((count, _BLOCK), "f4") for count in rows)

    def find_slopes(self, inputs: Array, wanted: Array, weight: Array) -> None:
        """Find a batch's gradient. `inputs` end in a row of ones; `wanted` has one per output."""
        _add_slopes(inputs, wanted, weight, self.layers, self.slopes, self._room)

    def step(self, rate: float) -> None:
        """Move the weights down the slopes, and clear those."""
        self._steps += 1
        rate = rate * math.sqrt(1 - _MEMORY**self._steps) / (1 - _MOMENTUM**self._steps)
        _adam(self._weights, self._slope, self._moments, rate, self._decay)


@reordered
def _add_slopes(
    inputs: Array,
    wanted: Array,
    weight: Array,
    layers: tuple[Array, Array],
    slopes: tuple[Array, Array],
    room: tuple[Array, ...],
) -> None:
    """Back-propagation of the mean loss."""
    (first, second), (hidden, errors, spare) = layers, room
    share = _ONE / np.float32(len(weight))
    for start in range(0, len(weight), _BLOCK):
        count = min(_BLOCK, len(weight) - start)
        for j in range(len(first)):
            _weighted_sum(first[j], inputs, start, hidden[j, :count])
            _sigmoid(hidden[j, :count])
        for k in range(len(second)):
            _weighted_sum(second[k], hidden, 0, errors[k, :count])
        if len(second) == 1:
            _sigmoid(errors[0, :count])
        else:
            _softmax(errors, spare[0, :count])
        for k in range(len(second)):
            error, truth, own = errors[k, :count], wanted[k, start:], weight[start:]
            for n in range(count):
                error[n] = (error[n] - truth[n]) * own[n] * share
            _add_products(error, hidden, 0, slopes[1][k])
        for j in range(len(first)):
            error, node = spare[0, :count], hidden[j]
            _weighted_sum(second[:, j], errors, 0, error)
            for n in range(count):
                error[n] *= node[n] * (_ONE - node[n])
            _add_products(error, inputs, start, slopes[0][j])


@reordered
def _weighted_sum(factors: Array, rows: Array, start: int, total: Array) -> None:
    """total = factors @ rows[:, start:]. Four rows at a time spare most of the stores."""
    for n in range(len(total)):
        total[n] = _ZERO
    for i in range(0, len(rows) - 3, 4):
        a, b, c, d = rows[i, start:], rows[i + 1, start:], rows[i + 2, start:], rows[i + 3, start:]
        p, q, r, s = factors[i], factors[i + 1], factors[i + 2], factors[i + 3]
        for n in range(len(total)):
            total[n] += p * a[n] + q * b[n] + r * c[n] + s * d[n]
    for i in range(len(rows) // 4 * 4, len(rows)):
        a, p = rows[i, start:], factors[i]
        for n in range(len(total)):
            total[n] += p * a[n]


@reordered
def _add_products(values: Array, rows: Array, start: int, totals: Array) -> None:
    """totals += rows[:, start:] @ values"""
    for i in range(len(rows)):
        row, total = rows[i, start:], _ZERO
        for n in range(len(values)):
            total += values[n] * row[n]
        totals[i] += total


@reordered
def _sigmoid(values: Array) -> None:
    for n in range(len(values)):
        values[n] = _ONE / (_ONE + _exp(-values[n]))


@reordered
def _softmax(logits: Array, spare: Array) -> None:
    """In place, for as many candidates as `spare` holds."""
    for n in range(len(spare)):
        spare[n] = logits[0, n]
    for row in logits:
        for n in range(len(spare)):
            spare[n] = row[n] if row[n] > spare[n] else spare[n]
    for row in logits:
        for n in range(len(spare)):
            row[n] = _exp(row[n] - spare[n])
    for n in range(len(spare)):
        spare[n] = _ZERO
    for row in logits:
        for n in range(len(spare)):
            spare[n] += row[n]
    for row in logits:
        for n in range(len(spare)):
            row[n] /= spare[n]


@reordered
def _exp(x: np.float32) -> np.float32:
    """The 16th power of Padé's [3/3] approximant at x / 16, which gives probabilities to 1e-6.

    The C library's exponential takes one number at a time, and would be most of a fit.
    """
    x = _SATURATED if x > _SATURATED else -_SATURATED if x < -_SATURATED else x
    y = x * np.float32(1 / 16)
    even = _ONE + y * y * np.float32(1 / 10)
    odd = y * (np.float32(1 / 2) + y * y * np.float32(1 / 120))
    power = (even + odd) / (even - odd)
    for _ in range(4):
        power *= power
    return power


@inner
def _adam(weights: Array, slopes: Array, moments: Array, rate: float, decay: float) -> None:
    """Kingma and Ba (2015), with the bias's correction in `rate`."""
    mean, square = moments[0], moments[1]
    for i in range(len(weights)):
        slope, slopes[i] = slopes[i] + np.float32(decay) * weights[i], 0
        mean[i] += np.float32(1 - _MOMENTUM) * (slope - mean[i])
        square[i] += np.float32(1 - _MEMORY) * (slope * slope - square[i])
        weights[i] -= np.float32(rate) * mean[i] / (np.sqrt(square[i]) + np.float32(1e-8))
