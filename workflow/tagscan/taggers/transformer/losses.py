"""The loss of the tag, and those of the auxiliary tasks, whose targets are the tracks' truth."""

import numpy as np
from torch import Tensor
from torch.nn import functional

from tagscan.arrays import Table, owners, pairs
from tagscan.taggers.transformer import Transformer
from tagscan.taggers.transformer.network import Network
from tagscan.taggers.transformer.tokens import Batch, Tokens


def cross_entropy(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """A single logit is that of the signal, class 0."""
    if logits.shape[1] == 1:
        logits = functional.pad(logits, (0, 1))
    return (functional.cross_entropy(logits, target, reduction="none") * weight).mean()


def auxiliary(
    settings: Transformer,
    network: Network,
    truth: Table,
    tokens: Tokens,
    batch: Batch,
    encoded: Tensor,
) -> Tensor | float:
    """Each track's origin; and for each pair, whether it starts from one point."""
    loss: Tensor | float = 0.0
    if not (settings.origin_task or settings.vertex_task):
        return loss
    kind = 1 + list(settings.lists).index(settings.track_list)
    items, places = batch.items[kind], batch.places[kind]
    if settings.origin_task and (given := (origins := truth["origin"][items]) >= 0).any():
        # With the classes first, the softmax runs along the tracks, and is several times as fast.
        logits = (
            network.origin(encoded).index_select(0, tokens.tensor(places[given])).T.contiguous()
        )
        origin = tokens.tensor(origins[given].astype("i8"))
        loss = loss - settings.origin_task * logits.log_softmax(0).gather(0, origin[None]).mean()
    if settings.vertex_task:
        known = np.flatnonzero((start := truth["start"][items]) >= 0)
        candidate = owners(batch.layout.counts)[places[known]]
        one, other = (known[side] for side in pairs(candidate, candidate))
        one, other = one[one < other], other[one < other]
        space = network.vertex(encoded)
        first, second = (space.index_select(0, tokens.tensor(places[k])) for k in (one, other))
        same = tokens.tensor(start[one] == start[other]).float()
        total = functional.binary_cross_entropy_with_logits(
            (first * second).sum(1) - 2, same, reduction="sum"
        )
        loss = loss + settings.vertex_task * total / max(len(one), 1)
    return loss
