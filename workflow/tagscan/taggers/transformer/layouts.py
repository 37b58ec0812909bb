"""Which tokens belong to which candidate, and the two operations that need to know.

All other layers take a batch's tokens as one array, [token, width], candidate after candidate.
"""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tagscan.arrays import Array, offsets, owners, rows_of
from tagscan.taggers.transformer.attention import attend


class Padded:
    """Every candidate has as many tokens, of which `mask`, [candidate, slot], marks the real."""

    def __init__(self, mask: Tensor) -> None:
        self.mask = mask

    def padded(self, tokens: Tensor) -> Tensor:
        """From [token, ...] to [candidate, slot, ...]."""
        return torch.unflatten(tokens, 0, self.mask.shape)

    def unpadded(self, slots: Tensor) -> Tensor:
        """The inverse of `padded`."""
        return slots.flatten(0, 1)

    def attend(self, projected: Tensor, dropout: float) -> Tensor:
        """From [token, query or key or value, head, size] to [token, head, size]."""
        query, key, value = (part.transpose(1, 2) for part in self.padded(projected).unbind(2))
        mask = self.mask[:, None, None]
        found = functional.scaled_dot_product_attention(query, key, value, mask, dropout)
        return self.unpadded(found.transpose(1, 2))

    def mean(self, tokens: Tensor) -> Tensor:
        """From [token, width] to [candidate, width]."""
        return (self.padded(tokens) * self.mask[..., None]).sum(1) / self.mask.sum(1, keepdim=True)


class Packed(Padded):
    """Only real tokens are held. A GPU pads them for attention alone, and a CPU not at all."""

    def __init__(self, counts: Array, device: torch.device) -> None:
        self.counts, self.device = counts, device
        super().__init__(self._tensor(np.arange(counts.max()) < counts[:, None]))

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    @cached_property
    def _slots(self) -> Tensor:
        return self._tensor(rows_of(np.arange(len(self.counts)) * self.counts.max(), self.counts))

    def padded(self, tokens: Tensor) -> Tensor:
        empty = tokens.new_zeros((self.mask.numel(), *tokens.shape[1:]))
        return super().padded(empty.index_copy_(0, self._slots, tokens))

    def unpadded(self, slots: Tensor) -> Tensor:
        return super().unpadded(slots).index_select(0, self._slots)

    def attend(self, projected: Tensor, dropout: float) -> Tensor:
        if self.device.type != "cpu":
            return super().attend(projected, dropout)
        return attend(projected, offsets(self.counts), dropout)

    def mean(self, tokens: Tensor) -> Tensor:
        if self.device.type != "cpu":
            return super().mean(tokens)
        sums = tokens.new_zeros((len(self.counts), tokens.shape[1]))
        sums = sums.index_add(0, self._tensor(owners(self.counts)), tokens)
        return sums / self._tensor(self.counts)[:, None]
