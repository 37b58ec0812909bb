"""A `bdt`, `ann` or `transformer` as ONNX: from its inputs, in the tagger's order, to `score`."""

import json
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from tagscan import __version__
from tagscan.arrays import Array, Table, owners
from tagscan.ntuples.candidates import LARGEST
from tagscan.taggers.bdt import flattened, load_booster
from tagscan.taggers.transformer import Transformer
from tagscan.train.model import Model
from tagscan.train.templates import EDGES

Graph = tuple[list[onnx.NodeProto], Table]  # nodes, and their constants
_OPSET = 18


def export_onnx(source: Path, training: str, path: Path) -> None:
    """Write one training of a stored model as ONNX."""
    model = Model.load(source)
    tagger, state = model.params.tagger, model.fits[training]
    shares = list(model.params.shares.values()) if model.params.metric == "rejection" else [1.0]
    if isinstance(tagger, Transformer):
        from tagscan.export.transformer import transformer_model

        exported = transformer_model(tagger, state, _OPSET)
    else:
        shape: list[str | int] = ["candidates", len(tagger.features)]
        inputs = [helper.make_tensor_value_info("features", TensorProto.FLOAT, shape)]
        exported = helper.make_model(
            helper.make_graph([], "tagger", inputs, []),
            opset_imports=[helper.make_opsetid("", _OPSET), helper.make_opsetid("ai.onnx.ml", 3)],
            ir_version=8,
        )
        _append(exported, _trees(state) if tagger.kind == "bdt" else _network(state))
    if (missing := model.pipeline["source"].get("missing")) is not None:
        _fill_gaps(exported, missing)
    _append(exported, _discriminant(shares))
    _append(exported, _calibration(model.calibrations.get(training)))
    del exported.graph.output[:]
    for name in filter(None, ("score", model.output_name)):
        exported.graph.node.append(helper.make_node("Identity", ["calibrated"], [name]))
        exported.graph.output.append(
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["candidates"])
        )
    exported.graph.name = f"{model.params.name}_{training}"
    exported.producer_name, exported.producer_version = "tagscan", __version__
    log_ratios = {name: np.log(b / u).tolist() for name, (b, u) in model.templates.items()}
    about = {
        "features": tagger.features,
        "tokens": tagger.tokens if isinstance(tagger, Transformer) else {},
        "template_edges": EDGES.tolist(),
        "template_log_ratios": log_ratios,
    }
    helper.set_model_props(exported, {key: json.dumps(value) for key, value in about.items()})
    onnx.checker.check_model(exported)
    onnx.save(exported, path)


def _append(model: onnx.ModelProto, part: Graph) -> None:
    model.graph.node.extend(part[0])
    model.graph.initializer.extend(numpy_helper.from_array(a, name) for name, a in part[1].items())


def _fill_gaps(model: onnx.ModelProto, missing: float) -> None:
    """Put in the place of NaN and infinities what a table's tagger got for them in training."""
    graph, nodes = model.graph, []
    real = {one.name for one in graph.input if one.type.tensor_type.elem_type == TensorProto.FLOAT}
    for node in graph.node:
        node.input[:] = [name + "_filled" * (name in real) for name in node.input]
    for name in sorted(real):
        nodes += [
            helper.make_node("Greater", [name, "minus_infinity"], [f"{name}_known"]),
            helper.make_node("Clip", [name, "least", "most"], [f"{name}_clipped"]),
            helper.make_node(
                "Where", [f"{name}_known", f"{name}_clipped", "gap"], [f"{name}_filled"]
            ),
        ]
    nodes += graph.node
    del graph.node[:]
    constants = {"gap": missing, "minus_infinity": -np.inf, "least": -LARGEST, "most": LARGEST}
    _append(model, (nodes, {name: np.array(value, "f4") for name, value in constants.items()}))


def _network(state: Table) -> Graph:
    nodes = [
        helper.make_node("Asinh", ["features"], ["compressed"]),
        helper.make_node("Sub", ["compressed", "centre"], ["centred"]),
        helper.make_node("Div", ["centred", "spread"], ["scaled"]),
        helper.make_node("Gemm", ["scaled", "hidden_weights", "hidden_biases"], ["sums"]),
        helper.make_node("Sigmoid", ["sums"], ["hidden"]),
        helper.make_node("Gemm", ["hidden", "output_weights", "output_biases"], ["logits"]),
    ]
    return nodes, {name: value.astype("f4") for name, value in state.items()}


def _trees(state: Table) -> Graph:
    forest = flattened(load_booster(state))
    left, roots, base = forest["left"], forest["roots"], forest["starts"].tolist()
    tree, leaf = owners(np.diff(roots, append=len(left))), left < 0
    node, outputs = np.arange(len(left)) - roots[tree], len(base)
    columns = {
        **{"nodes_treeids": tree, "nodes_nodeids": node, "nodes_featureids": forest["feature"]},
        **{"nodes_truenodeids": left * ~leaf, "nodes_falsenodeids": left + 1},
        **{"nodes_values": forest["values"], "nodes_modes": np.where(leaf, "LEAF", "BRANCH_LT")},
        **{"target_treeids": tree[leaf], "target_nodeids": node[leaf]},
        **{"target_ids": tree[leaf] % outputs, "target_weights": forest["values"][leaf]},
    }
    lists = {name: column.tolist() for name, column in columns.items()}
    ensemble = helper.make_node(
        "TreeEnsembleRegressor", ["features"], ["logits"], domain="ai.onnx.ml",
        n_targets=outputs, base_values=base, **lists,
    )  # fmt: skip
    return [ensemble], {}


def _discriminant(shares: list[float]) -> Graph:
    constants = {"zero": np.array(0)}
    if len(shares) == 1:
        return [helper.make_node("Gather", ["logits", "zero"], ["raw"], axis=1)], constants
    nodes = [
        helper.make_node("Softmax", ["logits"], ["probabilities"], axis=1),
        helper.make_node("Gather", ["probabilities", "zero"], ["signal"], axis=1),
        helper.make_node("MatMul", ["probabilities", "shares"], ["background"]),
        helper.make_node("Div", ["signal", "background"], ["odds"]),
        helper.make_node("Log", ["odds"], ["raw"]),
    ]
    return nodes, constants | {"shares": np.array([0, *shares], "f4")}


def _calibration(knots: Array | None) -> Graph:
    """A broken line is its first value plus a clipped ramp for each piece."""
    if knots is None:
        return [helper.make_node("Identity", ["raw"], ["calibrated"])], {}
    x, y = knots
    ramps = {"starts": x[:-1], "stops": x[1:], "slopes": np.diff(y) / np.diff(x), "lowest": y[0]}
    nodes = [
        helper.make_node("Unsqueeze", ["raw", "last_axis"], ["column"]),
        helper.make_node("Min", ["column", "stops"], ["capped"]),
        helper.make_node("Sub", ["capped", "starts"], ["beyond"]),
        helper.make_node("Relu", ["beyond"], ["ramps"]),
        helper.make_node("MatMul", ["ramps", "slopes"], ["rise"]),
        helper.make_node("Add", ["rise", "lowest"], ["calibrated"]),
    ]
    return nodes, {n: np.array(a, "f4") for n, a in ramps.items()} | {"last_axis": np.array([1])}
