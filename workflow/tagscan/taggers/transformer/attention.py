"""Softmax attention on a CPU, among the tokens of each candidate and without any padding.

The candidates' tokens follow one another, and `first` says where each candidate starts. The weights
are [head, token as a key, query among the tokens of its own candidate].
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tagscan.arrays import Array
from tagscan.physics.compiled import inlined, kernel
from tagscan.taggers.transformer.lanes import (
    LANES,
    at,
    exp_of_negative,
    filled,
    load,
    multiply,
    store,
)

_QUERY, _KEY, _VALUE = range(3)


def attend(projected: Tensor, first: Array, dropout: float) -> Tensor:
    """From [token, query or key or value, head, size] to [token, head, size]."""
    size = projected.shape[-1]
    whole = functional.pad(projected, (0, -size % LANES)) if size % LANES else projected
    mixed: Tensor = _Attention.apply(whole, first, np.float32(size**-0.5), dropout)  # type: ignore[no-untyped-call]
    return mixed[..., :size] if size % LANES else mixed


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, projected: Tensor, first: Array, scale: Any, dropout: float) -> Tensor:
        """The weighted sums of the values."""
        given, longest = projected.detach().contiguous().numpy(), int(np.diff(first).max())
        weights = torch.empty(given.shape[2], len(given), longest + -longest % LANES)
        _weigh(given, first, scale, weights.numpy())
        kept, mixed = functional.dropout(weights, dropout), torch.empty(projected[:, 0].shape)
        _mix(given, first, kept.numpy(), mixed.numpy())
        ctx.saved = given, first, scale, weights.numpy(), kept.numpy()
        return mixed

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor, None, None, None]:
        """The gradient for the queries, keys and values."""
        given, first, scale, weights, kept = ctx.saved
        back, found = outer[0].contiguous().numpy(), torch.empty(given.shape)
        _gradients(given, first, scale, weights, kept, back, found.numpy())
        return found, None, None, None


@inlined
def _transpose(rows: Array, scale: float, out: Array) -> None:
    for i in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            out[at(j), at(i)] = scale * rows[at(i), at(j)]


@kernel
def _weigh(projected: Array, first: Array, scale: float, weights: Array) -> None:
    """Set the weights to the softmax, over the keys, of each key times each query."""
    queries = np.zeros((projected.shape[3], weights.shape[2]), np.float32)
    for candidate in range(len(first) - 1):
        rows = slice(first[candidate], first[candidate + 1])
        for head in range(len(weights)):
            own, square = projected[rows, :, head], weights[head, rows]
            _transpose(own[:, _QUERY], scale, queries)
            multiply(own[:, _KEY], queries[:, : len(own)], square)
            for j in range(0, len(own), LANES):
                largest, total = load(square, 0, j), filled(0)
                for i in range(1, len(own)):
                    largest = max(largest, load(square, i, j))
                for i in range(len(own)):
                    weight = exp_of_negative(load(square, i, j) - largest)
                    store(weight, square, i, j)
                    total = total + weight
                factor = filled(1) / total
                for i in range(len(own)):
                    store(load(square, i, j) * factor, square, i, j)


@kernel
def _mix(projected: Array, first: Array, weights: Array, mixed: Array) -> None:
    for candidate in range(len(first) - 1):
        rows = slice(first[candidate], first[candidate + 1])
        for head in range(len(weights)):
            values = projected[rows, _VALUE, head]
            multiply(weights[head, rows, : len(values)].T, values, mixed[rows, head])


@kernel
def _gradients(
    projected: Array,
    first: Array,
    scale: float,
    weights: Array,
    kept: Array,
    outer: Array,
    found: Array,
) -> None:
    """`kept` are the weights after dropout, and `outer` is the gradient for the sums."""
    backs = np.zeros((projected.shape[3], weights.shape[2]), np.float32)
    slopes = np.empty((weights.shape[2], weights.shape[2]), np.float32)
    for candidate in range(len(first) - 1):
        rows = slice(first[candidate], first[candidate + 1])
        for head in range(len(weights)):
            own, out, back = projected[rows, :, head], found[rows, :, head], outer[rows, head]
            weight, used, count = weights[head, rows], kept[head, rows], len(own)
            multiply(used[:, :count], back, out[:, _VALUE])
            _transpose(back, scale, backs)
            multiply(own[:, _VALUE], backs[:, :count], slopes)
            for j in range(0, count, LANES):  # from the slope for a weight to that for its logit
                mean = filled(0)
                for i in range(count):
                    product = load(slopes, i, j) * load(used, i, j)
                    store(product, slopes, i, j)
                    mean = mean + product
                for i in range(count):
                    store(load(slopes, i, j) - mean * load(weight, i, j), slopes, i, j)
            multiply(slopes[:count, :count].T, own[:, _KEY], out[:, _QUERY])
            multiply(slopes[:count, :count], own[:, _QUERY], out[:, _KEY])
