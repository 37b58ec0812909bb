"""The model: an embedding for each type of token, attention blocks, a masked mean and a head."""

from itertools import pairwise
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tagscan.arrays import Array, Table
from tagscan.data.storage import nest, unnest
from tagscan.data.truth import Origin, Signature
from tagscan.taggers.transformer import Transformer, devices
from tagscan.taggers.transformer.layouts import Padded
from tagscan.taggers.transformer.tokens import Batch, Tokens

_SCORED_AT_ONCE = 4096  # tokens, at a widest layer of 128: what stays in a CPU's cache
_ORIGINS, _VERTEX_SPACE = max(len(Origin), len(Signature)), 16


class _BatchNorm(nn.BatchNorm1d):
    """A batch may hold fewer than two tokens of some type; the running statistics then serve."""

    def forward(self, input: Tensor) -> Tensor:
        if self.training and len(input) < 2:
            known = self.running_mean, self.running_var, self.weight, self.bias
            return functional.batch_norm(input, *known, eps=self.eps)
        return super().forward(input)


def _perceptron(sizes: tuple[int, ...], settings: Transformer) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += [_BatchNorm(inputs)] * settings.batch_norm
        layers += [
            nn.Linear(inputs, outputs),
            nn.SELU() if settings.activation == "selu" else nn.SiLU(),
        ]
        layers += [nn.Dropout(settings.dropout)]
    return nn.Sequential(*layers)


class Embedding(nn.Module):
    unit: Tensor
    centre: Tensor
    spread: Tensor

    def __init__(self, columns: int, settings: Transformer) -> None:
        super().__init__()
        for name in ("unit", "centre", "spread"):
            self.register_buffer(name, torch.ones(columns))
        self.layers = _perceptron((columns, settings.width, settings.width), settings)

    def scaled(self, inputs: Tensor) -> Tensor:
        """Linear around a column's typical size and logarithmic beyond; then standardised."""
        return (torch.asinh(inputs / self.unit) - self.centre) / self.spread

    def fit_scaling(self, inputs: Array) -> None:
        """Learn the centre and spread of [token, column]."""
        if not len(sample := inputs.astype("f8")):
            return
        # No mean: the tracks of V0s lie a thousand times farther out than those of charm.
        median, large = np.quantile(np.abs(sample), [0.5, 0.9], axis=0)
        unit = np.maximum(median, large / 30)
        rare = np.abs(sample).mean(axis=0) / 10  # for a column that is nearly always nothing
        unit = np.where(unit > rare / 1000, unit, np.where(rare > 0, rare, 1))
        compressed = np.arcsinh(sample / unit)
        spread = compressed.std(axis=0)
        self.unit[:], self.centre[:] = torch.tensor(unit), torch.tensor(compressed.mean(axis=0))
        self.spread[:] = torch.tensor(np.where(spread > 1e-6, spread, 1))

    def forward(self, scaled: Tensor) -> Tensor:
        """From [token, column] to [token, width]."""
        embedded: Tensor = self.layers(scaled)
        return embedded


class Block(nn.Module):
    def __init__(self, settings: Transformer) -> None:
        super().__init__()
        width, inner = settings.width, settings.heads * settings.key_size
        self.settings = settings
        self.attention_in, self.attention_out = nn.Linear(width, 3 * inner), nn.Linear(inner, width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, settings.feed_forward),
            nn.ReLU(inplace=True),
            nn.Linear(settings.feed_forward, width),
            nn.Dropout(settings.dropout),
        )
        self.first_norm, self.second_norm = (nn.LayerNorm(width, eps=1e-6) for _ in range(2))

    def attend(self, x: Tensor, layout: Padded) -> Tensor:
        """Self-attention among each candidate's tokens, in [token, width]."""
        settings = self.settings
        projected = self.attention_in(x).unflatten(1, (3, settings.heads, settings.key_size))
        mixed = layout.attend(projected, settings.dropout * self.training)
        return cast(Tensor, self.attention_out(mixed.flatten(1)))

    def forward(self, x: Tensor, layout: Padded) -> Tensor:
        """One block of the encoder, on [token, width]."""
        if self.settings.norm == "post":
            x = self.first_norm(self.attend(x, layout).add_(x))
            return cast(Tensor, self.second_norm(self.feed_forward(x).add_(x)))
        x = self.attend(self.first_norm(x), layout).add_(x)
        return cast(Tensor, self.feed_forward(self.second_norm(x)).add_(x))


class Network(nn.Module):
    def __init__(self, settings: Transformer, outputs: int, training: bool = False) -> None:
        super().__init__()
        width, kinds = settings.width, (settings.features, *settings.tokens.values())
        self.embeddings = [Embedding(len(columns), settings) for columns in kinds]
        self.embed = nn.ModuleList(self.embeddings)
        self.blocks = nn.ModuleList(Block(settings) for _ in range(settings.blocks))
        self.norm = nn.LayerNorm(width) if settings.norm == "pre" else nn.Identity()
        self.head = _perceptron((width, *settings.head), settings)
        self.output = nn.Linear((width, *settings.head)[-1], outputs)
        self.origin = nn.Linear(width, _ORIGINS) if settings.origin_task else nn.Identity()
        self.vertex = nn.Linear(width, _VERTEX_SPACE) if settings.vertex_task else nn.Identity()
        self.widest = max(3 * settings.heads * settings.key_size, settings.feed_forward, 64)
        self.device = devices.chosen(settings.device, training)
        self.to(self.device)

    def encode(self, tokens: Tensor, layout: Padded) -> tuple[Tensor, Tensor]:
        """From embedded tokens to the logits, and to the tokens in their context."""
        for block in self.blocks:
            tokens = block(tokens, layout)
        tokens = self.norm(tokens)
        return self.output(self.head(layout.mean(tokens))), tokens

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The logits [candidate, output], and the encoded [token, width]."""
        embedded = torch.cat([e(x) for e, x in zip(self.embeddings, batch.tokens, strict=True)])
        places = torch.from_numpy(np.concatenate(batch.places)).to(self.device)
        laid_out = torch.empty_like(embedded).index_copy_(0, places, embedded)
        return self.encode(laid_out, batch.layout)

    @torch.inference_mode()
    def logits(self, tokens: Tokens) -> Array:
        """[candidate, output] for all candidates, in their order."""
        self.eval()
        order = np.argsort(tokens.lengths, kind="stable")
        room = _SCORED_AT_ONCE * (256 if self.device.type == "cuda" else 1) * 128 // self.widest
        starts = np.flatnonzero(np.diff(np.cumsum(tokens.lengths[order]) // room)) + 1
        logits = np.empty((len(order), self.output.out_features), "f4")
        for batch in map(tokens.batch, np.split(order, starts) if len(order) else ()):
            logits[batch.rows] = self(batch)[0].cpu().numpy()
        return logits

    def hidden_matrices(self) -> list[Tensor]:
        """The weights of all linear layers but those that give an output."""
        layers = (layer for own in (self.embed, self.blocks, self.head) for layer in own.modules())
        return [layer.weight for layer in layers if isinstance(layer, nn.Linear)]

    def arrays(self) -> Table:
        """Its weights as plain arrays."""
        return nest("weights", {n: t.cpu().numpy().copy() for n, t in self.state_dict().items()})

    def load(self, state: Table) -> None:
        """Take its weights from a fitted state."""
        self.load_state_dict({n: torch.tensor(a) for n, a in unnest("weights", state).items()})

    @staticmethod
    def restored(settings: Transformer, state: Table) -> "Network":
        """The network of a fitted state, ready to score."""
        network = settings.network(len(state["weights/output.bias"]))
        network.load(state)
        return network.eval()
