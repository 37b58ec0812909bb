"""Candidates as batches of tokens."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import awkward as ak
import numpy as np
import torch
from torch import Tensor

from tagscan.arrays import Array, Awkward, matrix, offsets, rows_of
from tagscan.data.lists import lengths
from tagscan.taggers.transformer import Transformer
from tagscan.taggers.transformer.layouts import Packed

if TYPE_CHECKING:
    from tagscan.taggers.transformer.network import Network

_SCALED_AT_ONCE = 2**13  # candidates


class Batch(NamedTuple):
    rows: Array  # the candidates, in the order of the outputs
    items: list[Array]  # for each type of token, its rows in the list
    tokens: list[Tensor]  # for each type, [token, column]
    places: list[Array]  # for each type, where its tokens stand in the layout
    layout: Packed


def matrices(settings: Transformer, candidates: Awkward) -> Iterator[Array]:
    """The inputs of each type of token, the candidate's own first. Nothing else is ever read."""
    yield matrix(candidates, settings.features)
    for name, columns in settings.tokens.items():
        yield matrix(ak.flatten(candidates[name]), columns)


class Tokens:
    """The scaled inputs of some candidates, on a network's device."""

    def __init__(
        self, settings: Transformer, candidates: Awkward, network: "Network", half: bool = False
    ) -> None:
        """A training's tokens are much of its memory, and can be held at `half` the precision."""
        self._device = network.device
        self._counts = [np.ones(len(candidates), np.int64)]
        self._counts += [lengths(candidates[name]) for name in settings.tokens]
        self._first = [offsets(counts) for counts in self._counts]
        self.lengths: Array = np.sum(self._counts, axis=0)
        kind = torch.float16 if half else torch.float32
        self._inputs = [
            torch.empty(first[-1], len(embedding.unit), dtype=kind, device=self._device)
            for first, embedding in zip(self._first, network.embeddings, strict=True)
        ]
        for start in range(0, len(candidates), _SCALED_AT_ONCE):
            for number, given in enumerate(
                matrices(settings, candidates[start:][:_SCALED_AT_ONCE])
            ):
                place = self._inputs[number][self._first[number][start] :][: len(given)]
                place.copy_(network.embeddings[number].scaled(self.tensor(given)))

    def batch(self, rows: Array) -> Batch:
        """These candidates as one batch."""
        rows = rows[np.argsort(self.lengths[rows], kind="stable")]  # Like loops run faster.
        start, items, places = offsets(self.lengths[rows])[:-1], [], []
        for counts, first in zip(self._counts, self._first, strict=True):
            items.append(rows_of(first[rows], counts[rows]))
            places.append(rows_of(start, counts[rows]))
            start = start + counts[rows]
        tokens = [
            inputs.index_select(0, self.tensor(own)).float()
            for inputs, own in zip(self._inputs, items, strict=True)
        ]
        return Batch(rows, items, tokens, places, Packed(self.lengths[rows], self._device))

    def tensor(self, array: Array) -> Tensor:
        """An array on the network's device."""
        return torch.from_numpy(array).to(self._device)
