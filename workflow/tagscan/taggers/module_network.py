"""A user's module in the place of the transformer's layers. The inputs are scaled as for those."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tagscan.arrays import Table, offsets
from tagscan.errors import UserError
from tagscan.fields import KeyFault
from tagscan.registry import imported
from tagscan.taggers.transformer import Transformer
from tagscan.taggers.transformer.layouts import Padded
from tagscan.taggers.transformer.network import Network

if TYPE_CHECKING:
    from tagscan.taggers.module import Module


def built(settings: "Module", outputs: int) -> nn.Module:
    """The user's module, untrained."""
    kind = imported(settings.path, "path")
    sizes = {"features": len(settings.features), "outputs": outputs}
    tokens = {name: len(columns) for name, columns in settings.tokens.items()}
    try:
        module = kind(**sizes, tokens=tokens, **settings.options)
    except Exception as error:  # whatever a user's code raises
        call = f"{settings.path}(features=, tokens=, outputs=, **options)"
        raise KeyFault(
            "options" if settings.options else "path", f"{call} failed: {error}"
        ) from error
    if not isinstance(module, nn.Module):
        raise KeyFault("path", f"{settings.path} gives no torch.nn.Module")
    return module


def try_out(settings: "Module") -> None:
    """Raise a KeyFault unless it gives logits, for empty lists too, whatever the padding."""
    mask, module = torch.arange(8) < torch.tensor([8, 4, 0])[:, None], built(settings, 2).eval()
    rng, masks = torch.Generator().manual_seed(0), dict.fromkeys(settings.tokens, mask)
    features = torch.randn(3, len(settings.features), generator=rng)
    # Columns of one sign show a maximum or a minimum that takes the padding in.
    tokens = {
        name: mask[..., None] * (torch.rand(3, 8, len(own), generator=rng) + 0.5) * signs
        for name, own in settings.tokens.items()
        for signs in [(-1.0) ** torch.arange(1, len(own) + 1)]
    }
    fewer = ({name: own[1:, :4] for name, own in given.items()} for given in (tokens, masks))
    try:
        logits = torch.as_tensor(module(features, tokens, masks))
        unpadded = torch.as_tensor(module(features[1:], *fewer))
    except Exception as error:  # whatever a user's code raises
        raise KeyFault("path", f"forward(features, tokens, masks) failed: {error}") from error
    if logits.shape != (3, 2):
        cause = f"forward gives the shape {tuple(logits.shape)} for 3 candidates and outputs=2"
        raise KeyFault("path", f"{cause}; it must be (candidates, outputs)")
    if not logits.isfinite().all():
        raise KeyFault("path", "forward gives NaN or inf, as a mean over an empty list would")
    if not torch.allclose(unpadded[0], logits[1], rtol=1e-3, atol=1e-5):
        raise KeyFault(
            "path",
            "a candidate's output changes with its padding or with the others in its batch. Leave "
            "out what `masks` marks as absent; for a mean, divide by the mask's sum.",
        )


class _Placed(nn.Module):
    """A token's columns and then a 1, at their own place among those of all types of token."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.padding = before, after

    def forward(self, scaled: Tensor) -> Tensor:
        return functional.pad(functional.pad(scaled, (0, 1), value=1), self.padding)


class Carrying(Network):
    def __init__(self, loop: Transformer, settings: "Module", outputs: int, training: bool) -> None:
        least = dict.fromkeys(("width", "heads", "key_size", "feed_forward"), 1)
        super().__init__(loop.model_copy(update=least | {"blocks": 0}), outputs, training)
        widths = np.array([len(own) + 1 for own in (settings.features, *settings.tokens.values())])
        self.ends, self.names = offsets(widths).tolist(), list(settings.tokens)
        for embedding, start, stop in zip(self.embeddings, self.ends, self.ends[1:], strict=False):
            embedding.layers = nn.Sequential(_Placed(start, self.ends[-1] - stop))
        self.path, self.module = settings.path, built(settings, outputs).to(self.device)

    def encode(self, embedded: Tensor, layout: Padded) -> tuple[Tensor, Tensor]:
        every = functional.pad(layout.padded(embedded), (0, 0, 0, int(layout.mask.shape[1] < 2)))
        tokens, present = {}, {}
        for name, start, stop in zip(self.names, self.ends[1:], self.ends[2:], strict=False):
            own = every[:, 1:, start:stop]
            order = own[..., -1].argsort(
                dim=1, descending=True, stable=True
            )  # The real ones first.
            own = own.gather(1, order[..., None].expand_as(own))
            tokens[name], present[name] = own[..., :-1], own[..., -1] > 0
        return self.module(every[:, 0, : self.ends[1] - 1], tokens, present), embedded

    def load(self, state: Table) -> None:
        try:
            super().load(state)
        except RuntimeError as error:
            raise UserError(
                f"{self.path} has other layers than when it was trained. Run its study again."
            ) from error
