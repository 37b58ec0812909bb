"""A transformer as ONNX: from padded lists and their masks, to `logits`."""

import onnx
import torch
from torch import Tensor, nn

from tagscan.arrays import Table
from tagscan.taggers.transformer import Transformer
from tagscan.taggers.transformer.layouts import Padded
from tagscan.taggers.transformer.network import Network


class _Padded(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: list[Tensor]) -> Tensor:
        """The features; then each list's tokens and its mask. Padding may hold anything."""
        features = inputs[0]
        masks = [torch.ones_like(features[:, :1], dtype=torch.bool), *inputs[2::2]]
        embedded = []
        for tokens, mask, embedding in zip(
            [features[:, None], *inputs[1::2]], masks, self.network.embeddings, strict=True
        ):
            scaled = embedding.scaled(torch.where(mask[..., None], tokens, 0))
            embedded.append(embedding(scaled.flatten(0, 1)).unflatten(0, mask.shape))
        layout = Padded(torch.cat(masks, 1))
        return self.network.encode(layout.unpadded(torch.cat(embedded, 1)), layout)[0]


def transformer_model(settings: Transformer, state: Table, opset: int) -> onnx.ModelProto:
    """The fitted network as an ONNX graph."""
    rows = torch.export.Dim("candidates")
    names, examples, shapes = ["features"], [torch.ones(3, len(settings.features))], [{0: rows}]
    for number, (name, columns) in enumerate(settings.tokens.items()):
        names += [name, f"{name}_mask"]
        examples += [torch.ones(3, 5 + number, len(columns)), torch.ones(3, 5 + number).bool()]
        shapes += [{0: rows, 1: torch.export.Dim(f"n_{name}")}] * 2
    program = torch.onnx.export(
        _Padded(Network.restored(settings, state).cpu()).eval(),
        (examples,),
        input_names=names,
        output_names=["logits"],
        dynamic_shapes=(shapes,),
        opset_version=opset,
        verbose=False,
    )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The exporter notes each node's source line, with the paths of this machine.
    for node in model.graph.node:
        del node.metadata_props[:]
    return model
