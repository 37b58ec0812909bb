"""The transformer as one would first write it: torch's encoder, on jets padded to one length."""

import time
from typing import Any

import numpy as np
import torch
from torch import nn

from tagscan.arrays import Awkward
from tagscan.data.lists import lengths
from tagscan.taggers.transformer.tokens import matrices


def epoch(settings: Any, jets: Awkward) -> tuple[float, int]:
    """Its seconds, and the length: that of the longest jet."""
    own, flat = (torch.from_numpy(np.arcsinh(matrix)) for matrix in matrices(settings, jets))
    counts, width = torch.from_numpy(lengths(jets.tokens)), settings.width
    real = torch.arange(int(counts.max()) + 1) <= counts[:, None]
    tracks = torch.zeros(*real[:, 1:].shape, flat.shape[1])
    tracks[real[:, 1:]] = flat
    embed_own, embed_tracks = (
        nn.Sequential(nn.Linear(x.shape[1], width), nn.SiLU(), nn.Linear(width, width), nn.SiLU())
        for x in (own, flat)
    )
    layer = nn.TransformerEncoderLayer(
        width, settings.heads, settings.feed_forward, 0, batch_first=True, norm_first=True
    )
    encoder = nn.TransformerEncoder(
        layer, settings.blocks, nn.LayerNorm(width), enable_nested_tensor=False
    )
    head = nn.Sequential(
        nn.Linear(width, settings.head[0]), nn.SiLU(), nn.Linear(settings.head[0], 1)
    )
    optimiser = torch.optim.AdamW(
        nn.ModuleList([embed_own, embed_tracks, encoder, head]).parameters(), fused=True
    )
    target = torch.from_numpy(np.asarray(jets.label) == 5).float()
    for count in (1000, len(jets)):  # The first pass warms up.
        start = time.process_time()
        for rows in torch.split(torch.randperm(count), settings.batch_size):
            mask = real[rows]
            x = torch.cat([embed_own(own[rows])[:, None], embed_tracks(tracks[rows])], 1)
            x = encoder(x, src_key_padding_mask=~mask)
            logits = head((x * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))[:, 0]
            optimiser.zero_grad()
            loss: Any = nn.functional.binary_cross_entropy_with_logits(logits, target[rows])
            loss.backward()
            optimiser.step()
    return time.process_time() - start, real.shape[1]
