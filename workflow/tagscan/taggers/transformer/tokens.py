"""Candidates as batches of tokens.

A batch is a random draw, so that neither its gradient nor its batch statistics depend on the
number of tokens. Within it, candidates of like length form a group, and only that is padded.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import awkward as ak
import numpy as np
import torch
from torch import Tensor

from tagscan.arrays import Array, Awkward, matrix, offsets, rows_of
from tagscan.data.lists import lengths
from tagscan.taggers.transformer import Transformer

if TYPE_CHECKING:
    from tagscan.taggers.transformer.network import Network

_GROUP_RATIO = 1.35  # of the longest to the shortest in a group
_SCALED_AT_ONCE = 2**16


class Batch(NamedTuple):
    rows: Array  # the candidates, in the order of the outputs
    items: list[Array]  # for each type of token, its rows in the list
    tokens: list[Tensor]  # for each type, [token, column]
    slots: list[Tensor]  # for each type, where its tokens stand among all groups' slots
    masks: list[Tensor]  # for each group, [candidate, slot]: whether it holds a token


def matrices(settings: Transformer, candidates: Awkward) -> list[Array]:
    """The inputs of each type of token, the candidate's own first. Nothing else is ever read."""
    return [matrix(candidates, settings.features)] + [
        matrix(ak.flatten(candidates[name]), columns) for name, columns in settings.tokens.items()
    ]


class Tokens:
    def __init__(self, settings: Transformer, candidates: Awkward, network: "Network") -> None:
        self._device = network.device
        self._inputs = [
            _scaled(inputs, embedding.scaled, self._device)
            for inputs, embedding in zip(
                matrices(settings, candidates), network.embeddings, strict=True
            )
        ]
        self._counts = [np.ones(len(candidates), np.int64)]
        self._counts += [lengths(candidates[name]) for name in settings.tokens]
        self._first = [offsets(counts) for counts in self._counts]
        self.lengths: Array = np.sum(self._counts, axis=0)

    def batch(self, rows: Array) -> Batch:
        """These candidates as one batch."""
        rows = rows[np.argsort(self.lengths[rows], kind="stable")]
        kinds = np.ceil(np.log(np.maximum(self.lengths[rows], 4)) / np.log(_GROUP_RATIO))
        groups = np.split(self.lengths[rows], np.flatnonzero(np.diff(kinds)) + 1)
        masks = [self.tensor(np.arange(group[-1]) < group[:, None]) for group in groups]
        start = offsets(np.repeat([g[-1] for g in groups], [len(g) for g in groups]))[:-1]
        items, slots = [], []
        for counts, first in zip(self._counts, self._first, strict=True):
            items.append(rows_of(first[rows], counts[rows]))
            slots.append(self.tensor(rows_of(start, counts[rows])))
            start = start + counts[rows]
        tokens = [
            x.index_select(0, self.tensor(i)) for x, i in zip(self._inputs, items, strict=True)
        ]
        return Batch(rows, items, tokens, slots, masks)

    def tensor(self, array: Array) -> Tensor:
        """An array on the network's device."""
        return torch.from_numpy(array).to(self._device)


def _scaled(inputs: Array, scale: Callable[[Tensor], Tensor], device: torch.device) -> Tensor:
    """In place, and bit by bit: the tokens are most of a training job's memory."""
    tensor = torch.from_numpy(inputs).to(device)
    for part in tensor.split(_SCALED_AT_ONCE):  # type: ignore[no-untyped-call]
        part.copy_(scale(part))
    return tensor
