"""Adam's steps for a network with one layer of sigmoid nodes, in single precision.

The candidates run along the last axis. NumPy does the products, sums and tanh, and kernels all that
lies between them, since most of a step would else go on starting small operations.
sigmoid(x) = (1 + tanh(x / 2)) / 2, so the products take the weights halved.
"""

import math

import numpy as np

from tagscan.arrays import Array
from tagscan.physics.compiled import inner

_MOMENTUM, _MEMORY = 0.9, 0.999
_HALF, _ONE, _QUARTER = np.float32(0.5), np.float32(1), np.float32(0.25)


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
        self._second, self._biases = self.layers[1][:, :-1], self.layers[1][:, -1]

    def find_slopes(self, inputs: Array, wanted: Array, weight: Array) -> None:
        """Find a batch's gradient. `inputs` end in a row of ones; `wanted` has one per output."""
        hidden = (self.layers[0] * _HALF) @ inputs
        np.tanh(hidden, hidden)
        error = self._errors(hidden, wanted, weight)
        totals, products = np.add.reduce(error, 1), error @ hidden.T
        _to_derivatives(hidden)
        for k in range(len(error)):
            sums = hidden @ (inputs * error[k]).T
            _add_slopes(k, totals, products, sums, self.layers[1], *self.slopes)

    def step(self, rate: float) -> None:
        """Move the weights down the slopes, and clear those."""
        self._steps += 1
        rate = rate * math.sqrt(1 - _MEMORY**self._steps) / (1 - _MOMENTUM**self._steps)
        _adam(self._weights, self._slope, self._moments, rate, self._decay)

    def _errors(self, hidden: Array, wanted: Array, weight: Array) -> Array:
        """[output, candidate]: the slope of the mean loss in each logit."""
        halved = self._second * _HALF
        logits: Array = halved @ hidden
        offsets = np.add.reduce(halved, 1)
        if len(logits) == 1:
            logits += self._biases[0] + offsets[0]
            logits *= _HALF
            _to_errors(np.tanh(logits, logits), wanted, weight, _HALF, _HALF)
            return logits
        logits += (self._biases + offsets)[:, None]
        shares: Array = np.exp(logits - logits.max(axis=0))
        shares /= shares.sum(axis=0)
        _to_errors(shares, wanted, weight, _ONE, np.float32(0))
        return shares


@inner
def _to_errors(
    values: Array, wanted: Array, weight: Array, scale: np.float32, shift: np.float32
) -> None:
    """Replace values, which give probabilities once scaled and shifted, by weighted errors."""
    count = np.float32(len(weight))
    for k in range(len(values)):
        for i in range(len(weight)):
            values[k, i] = (values[k, i] * scale + shift - wanted[k, i]) * (weight[i] / count)


@inner
def _to_derivatives(tanh: Array) -> None:
    for j in range(len(tanh)):
        for i in range(tanh.shape[1]):
            tanh[j, i] = _ONE - tanh[j, i] * tanh[j, i]


@inner
def _add_slopes(
    k: int, totals: Array, products: Array, sums: Array, second: Array, below: Array, above: Array
) -> None:
    """Output k's part in the slopes of the layers `below` and `above` the hidden nodes."""
    above[k, -1] = totals[k]
    for j in range(len(below)):
        above[k, j] = (products[k, j] + totals[k]) * _HALF
        for i in range(below.shape[1]):
            below[j, i] += second[k, j] * _QUARTER * sums[j, i]


@inner
def _adam(weights: Array, slopes: Array, moments: Array, rate: float, decay: float) -> None:
    """Kingma and Ba (2015), with the bias's correction in `rate`."""
    mean, square = moments[0], moments[1]
    for i in range(len(weights)):
        slope, slopes[i] = slopes[i] + np.float32(decay) * weights[i], 0
        mean[i] += np.float32(1 - _MOMENTUM) * (slope - mean[i])
        square[i] += np.float32(1 - _MEMORY) * (slope * slope - square[i])
        weights[i] -= np.float32(rate) * mean[i] / (np.sqrt(square[i]) + np.float32(1e-8))
