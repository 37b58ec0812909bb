"""The loss of the tag, and those of the auxiliary tasks, whose targets are the tracks' truth."""

import torch
from torch import Tensor
from torch.nn import functional

from tagscan.arrays import Table
from tagscan.taggers.transformer import Transformer
from tagscan.taggers.transformer.network import Network, by_group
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
    slots: Tensor,
) -> Tensor | float:
    """Each track's origin; and for each pair, whether it starts from one point."""
    loss: Tensor | float = 0.0
    if not (settings.origin_task or settings.vertex_task):
        return loss
    kind = 1 + list(settings.lists).index(settings.track_list)

    def in_slots(column: str) -> Tensor:
        values = tokens.tensor(truth[column][batch.items[kind]]).long()
        return values.new_full((len(slots),), -1).index_copy_(0, batch.slots[kind], values)

    if settings.origin_task:
        total = functional.cross_entropy(
            network.origin(slots), in_slots("origin"), ignore_index=-1, reduction="sum"
        )
        loss = loss + settings.origin_task * total / max(len(batch.items[kind]), 1)
    if settings.vertex_task:
        sums, pairs = [], []
        groups = (by_group(x, batch.masks) for x in (network.vertex(slots), in_slots("start")))
        for place, start in zip(*groups, strict=True):
            logits = place @ place.transpose(1, 2) - 2
            both = ((start[:, None] >= 0) & (start[..., None] >= 0)).triu(1).float()
            same = (start[:, None] == start[..., None]).float()
            sums.append(
                functional.binary_cross_entropy_with_logits(logits, same, both, reduction="sum")
            )
            pairs.append(both.sum())
        loss = loss + settings.vertex_task * torch.stack(sums).sum() / torch.stack(
            pairs
        ).sum().clamp(1)
    return loss
