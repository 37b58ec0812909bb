"""Weaver's Particle Transformer at its defaults, on the particles and vertices that ours takes."""

import time
from typing import Any

import numpy as np
import torch
from torch import Tensor
from weaver.nn.model.ParticleTransformer import ParticleTransformer
from weaver.utils.nn.optimizer.ranger import Ranger

from tagscan.arrays import Array, Awkward
from tagscan.data.lists import flat
from tagscan.taggers.transformer.tokens import Tokens

_BATCH, _RATE, _DECAYING = 128, 5e-3, 0.3  # weaver's: the rate falls to 1% over that last share


def _inputs(
    tokens: Tokens, jets: Awkward, names: list[str], rows: Array
) -> tuple[Array, list[Tensor]]:
    """The order of the jets; and [jet, column, token] of features, of momenta and of the mask.

    Features are scaled as ours are. A token without a momentum gets a soft one along the jet.
    """
    batch = tokens.batch(rows)
    places = torch.from_numpy(np.concatenate(batch.places)).argsort()
    features = torch.block_diag(  # type: ignore[no-untyped-call]
        *(torch.nn.functional.pad(x, (0, 1), value=1) for x in batch.tokens)
    )
    momenta = []
    for name, items in zip(["", *names], batch.items, strict=True):
        z, theta, phi = np.full(len(items), 1e-3), np.zeros(len(items)), np.zeros(len(items))
        if name and "e_fraction" in jets[name].fields:
            z, theta, phi = (
                flat(jets[name][c])[items] for c in ("e_fraction", "delta_theta", "delta_azimuth")
            )
        direction = (
            np.cos(theta) * np.cos(phi),
            np.cos(theta) * np.sin(phi),
            np.sin(theta),
            1.0001 + 0 * z,
        )
        momenta.append(torch.tensor(60 * z * np.array(direction)).T.float())
    padded = (batch.layout.padded(x[places]).mT for x in (features, torch.cat(momenta)))
    return batch.rows, [*padded, batch.layout.mask[:, None]]


def fit(ours: Any, jets: Awkward, target: Array, held_out: Awkward) -> tuple[float, Tensor]:
    """The CPU seconds of one epoch, without making its batches; and the held-out jets' logits."""
    names, seconds = list(ours.settings.tokens), 0.0
    batches = np.array_split(np.arange(len(jets)), len(jets) // _BATCH)
    columns = _inputs(ours.tokens, jets, names, batches[0])[1][0].shape[1]
    network = ParticleTransformer(columns, int(target.max()) + 1)
    optimiser = Ranger(network.parameters(), lr=_RATE)
    for number, batch in enumerate(batches):
        rows, inputs = _inputs(ours.tokens, jets, names, batch)
        start, late = time.process_time(), max(number / len(batches) - 1 + _DECAYING, 0)
        optimiser.param_groups[0]["lr"] = _RATE * 0.01 ** (late / _DECAYING)
        optimiser.zero_grad()
        loss: Any = torch.nn.functional.cross_entropy(network(*inputs), torch.tensor(target[rows]))
        loss.backward()
        optimiser.step()
        seconds += time.process_time() - start
    tokens, logits = (
        Tokens(ours.settings, held_out, ours.network),
        torch.empty(len(held_out), target.max() + 1),
    )
    network.eval()
    with torch.no_grad():
        for batch in np.array_split(np.argsort(tokens.lengths), len(held_out) // _BATCH):
            rows, inputs = _inputs(tokens, held_out, names, batch)
            logits[rows] = network(*inputs)
    return seconds, logits
