"""Users' features, PyTorch modules and ONNX models."""

import sys

import awkward as ak
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from sklearn.metrics import roc_auc_score

from support import Builder, shipped
from tagscan.data.candidates import join, read_sample
from tagscan.errors import UserError
from tagscan.export.onnx import export_onnx
from tagscan.flow.plan import Plan
from tagscan.study.inputs import Inputs
from tagscan.train.model import Model
from toy_tables import load, toy_jets, toy_tracks, write_hdf5

JETS = toy_jets(5000)
TRACKS = toy_tracks(JETS)
PLAIN = {"source": {"files": "jets.h5", "label": "flavour"}, "trainings": "single", "replicas": 0}
FEATURES = """
import awkward as ak
import numpy as np

def spread(jets):
    return float(np.loadtxt("scale.txt")) * ak.sum(abs(jets.tracks.d0), axis=1) + jets["poor"]

def cheat(jets):
    return jets.label

def gaps(jets):
    return ak.max(jets.tracks.d0, axis=1)

def per_token(jets):
    return jets.sv_significance / (1 + ak.num(jets.tokens)) + jets.sv_distance
"""
MODULES = """
import torch
from torch import nn

class Sets(nn.Module):
    def __init__(self, features, tokens, outputs, width=8, floor=1):
        super().__init__()
        self.each = nn.Sequential(nn.Linear(tokens["tracks"], width), nn.ReLU())
        self.all, self.floor = nn.Linear(width + features, outputs), floor

    def forward(self, features, tokens, masks):
        mask = masks["tracks"][..., None]
        mean = (self.each(tokens["tracks"]) * mask).sum(1) / mask.sum(1).clamp(min=self.floor)
        return self.all(torch.cat([mean, features], 1))

class Leaky(Sets):
    def forward(self, features, tokens, masks):
        mean = (self.each(tokens["tracks"]) * masks["tracks"][..., None]).mean(1)
        return self.all(torch.cat([mean, features], 1))

class Holder:
    def fit(self, x, y, sample_weight=None):
        self.net = nn.Sequential(nn.BatchNorm1d(x.shape[1]), nn.Linear(x.shape[1], 3))
        self.device = torch.device("cpu")
        self.optimiser = torch.optim.Adam(self.net.parameters(), 0.1)
        for _ in range(40):
            self.optimiser.zero_grad()
            nn.functional.cross_entropy(self.net(torch.tensor(x)), torch.tensor(y)).backward()
            self.optimiser.step()
        self.net.eval()

    def predict_proba(self, x):
        return self.net(torch.tensor(x, device=self.device)).softmax(1).detach().numpy()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    write_hdf5(tmp_path / "jets.h5", JETS, TRACKS)
    for name, text in (("own_features.py", FEATURES), ("own_nets.py", MODULES), ("scale.txt", "2")):
        (tmp_path / name).write_text(text)
    yield tmp_path
    for name in ("own_features", "own_nets"):
        sys.modules.pop(name, None)


def scored(folder, tagger, **study):
    """The test sample, and this tagger's scores of it."""
    builder = Builder(load(folder, **PLAIN | study, taggers={"mine": tagger}), folder)
    jets = join(
        read_sample(
            builder.candidates(builder.plan.test_parts()), builder.plan.study.sample("test")
        )
    )
    return jets, Model.load(builder.model("mine")).scores(jets)["single"]


def area(jets, scores):
    return roc_auc_score(np.asarray(jets.label) == 5, scores)


SPREAD = {"spread": {"path": "own_features.spread", "files": "scale.txt"}}


def test_a_feature_reads_the_columns_and_lists_that_it_names(folder):
    jets, scores = scored(folder, {"kind": "variable", "features": "spread"}, features=SPREAD)
    expected = 2 * ak.sum(abs(TRACKS.d0), axis=1).to_numpy() + JETS.poor.to_numpy()
    np.testing.assert_allclose(scores, expected[jets.event], rtol=1e-5, atol=1e-5)
    assert "good" not in jets.fields


@pytest.mark.parametrize(
    ("function", "message"), [("cheat", "Truth is hidden"), ("gaps", "gave None, NaN or inf for")]
)
def test_a_feature_sees_no_truth_and_leaves_no_gap(folder, function, message):
    with pytest.raises(UserError, match=f"features.x: own_features.{function} .*{message}"):
        scored(
            folder,
            {"kind": "variable", "features": "x"},
            features={"x": f"own_features.{function}"},
        )


def test_a_feature_of_generated_jets_gets_the_optional_work_that_it_needs(b_shard):
    own = {
        "features": {"x": "own_features.per_token"},
        "taggers": {"bdt": {"features": ["paper", "x"]}},
    }
    study = shipped("quick", own)
    jets = Inputs.of([study.taggers["bdt"]]).pipeline(study).candidates(b_shard, None, None, ())
    expected = jets.sv_significance / (1 + jets.n_tokens) + jets.sv_distance
    np.testing.assert_allclose(jets.x, expected, rtol=1e-6)
    assert ak.std(jets.x) > 0


def test_an_edit_reruns_only_the_taggers_that_it_touches(folder):
    taggers = {
        "fisher": {"features": ["spread"]},
        "bdt": {"features": ["good"]},
        "net": {"kind": "module", "path": "own_nets.Sets", "files": "table.txt"},
    }

    def work():
        plan = Plan("own", load(folder, **PLAIN, features=SPREAD, taggers=taggers))
        parts = {name: plan.training_parts("nominal", name)[0]["part"] for name in taggers}
        return {
            name: (plan.reconstruct_jets("nominal", part), plan.train_tagger("nominal", name))
            for name, part in parts.items()
        }

    (folder / "table.txt").write_text("1")
    before = work()
    for file, text, touched in (
        ("own_features.py", f"# poor good\n{FEATURES}", set()),
        ("own_features.py", FEATURES.replace("abs(", "np.square("), {"fisher"}),
        ("scale.txt", "3", {"fisher"}),
        ("own_nets.py", MODULES.replace("ReLU", "GELU"), {"net"}),
        ("table.txt", "2", {"net"}),
    ):
        (folder / file).write_text(text)
        after = work()
        assert {name for name in taggers if after[name] != before[name]} == touched, file
        before = after


def test_a_module_learns_from_the_tracks_and_a_candidate_scores_alike_in_any_company(folder):
    tagger = {"kind": "module", "path": "own_nets.Sets", "options": {"width": 12}}
    jets, scores = scored(folder, tagger | {"epochs": 6, "batch_size": 64, "learning_rate": 0.03})
    assert area(jets, scores) > 0.85
    model = Model.load(next(folder.glob("*/mine.npz")))
    np.testing.assert_allclose(model.scores(jets[::97])["single"], scores[::97], atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"options": {"depth": 3}}, "options: .*unexpected keyword argument 'depth'"),
        ({"options": {"floor": 0}}, "path: forward gives NaN"),
        ({"path": "own_nets.Leaky", "options": {"width": 64}}, "path: .* changes with its padding"),
        ({"width": 3}, "width: unknown key"),
        ({"files": "none.txt"}, "files: no file 'none.txt'"),
    ],
)
def test_a_module_is_tried_before_any_job(folder, settings, message):
    with pytest.raises(UserError, match=f"taggers.mine.{message}"):
        load(
            folder,
            **PLAIN,
            taggers={"mine": {"kind": "module", "path": "own_nets.Sets"} | settings},
        )


def test_an_estimator_may_hold_a_module(folder):
    tagger = {"kind": "estimator", "path": "own_nets.Holder", "features": ["good", "poor"]}
    jets, scores = scored(folder, tagger)
    assert area(jets, scores) == pytest.approx(area(jets, np.asarray(jets.good)), abs=0.01)


def save_graph(nodes, inputs, outputs, **constants):
    declared = [
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in own.items()]
        for own in (inputs, outputs)
    ]
    arrays = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    graph = helper.make_graph(
        [helper.make_node(*node[:3], **dict(node[3:])) for node in nodes],
        "theirs",
        *declared,
        arrays,
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8),
        "m.onnx",
    )


def test_our_own_export_comes_back_with_the_same_scores(folder):
    features = ["poor", "good"]
    ours = scored(folder, {"kind": "bdt", "features": features})[1]
    export_onnx(next(folder.glob("*/mine.npz")), "single", folder / "m.onnx")
    theirs = scored(folder, {"kind": "onnx", "file": "m.onnx", "features": features})[1]
    np.testing.assert_allclose(theirs, ours, atol=1e-4)


@pytest.mark.parametrize(
    ("jet", "tracks", "axis"),
    [([1, 1], ["n", 2], 0), (["b", 1], ["b", "n", 2], 1), (["b", 1], ["b", 2, 4], 2)],
    ids=["one jet at a time", "padded", "columns first, and cut to four"],
)
def test_an_onnx_model_gets_its_lists_as_it_declares_them(folder, jet, tracks, axis):
    nodes = [
        ("ReduceSumSquare", ["track_features", "axis"], ["sums"], ("keepdims", 0)),
        ("Add", ["sums", "jet_features"], ["p"]),
    ]
    save_graph(
        nodes, {"jet_features": jet, "track_features": tracks}, {"p": [jet[0], 2]}, axis=[axis]
    )
    tagger = {
        "kind": "onnx",
        "file": "m.onnx",
        "features": "good",
        "tokens": {"tracks": ["z0", "d0"]},
    }
    jets, scores = scored(folder, tagger | {"output": "p[1] - 2 * p[0]"})
    seen = TRACKS[:, :4] if axis == 2 else TRACKS
    expected = ak.sum(seen.d0**2 - 2 * seen.z0**2, axis=1).to_numpy() - JETS.good.to_numpy()
    np.testing.assert_allclose(scores, expected[jets.event], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, r"output: is required, as the model gives p\[0\], p\[1\]"),
        ({"output": "p[2]"}, r"output: no column 'p\[2\]'"),
        ({"features": "good"}, r"features: the model's input 'x' has the shape \['b', 2\]"),
        ({"file": "scale.txt"}, "file: scale.txt is no whole ONNX model"),
    ],
)
def test_an_onnx_model_is_tried_before_any_job(folder, settings, message):
    save_graph([("Softmax", ["x"], ["p"])], {"x": ["b", 2]}, {"p": ["b", 2]})
    tagger = {"kind": "onnx", "file": "m.onnx", "features": ["good", "poor"]}
    with pytest.raises(UserError, match=f"taggers.mine.{message}"):
        load(folder, **PLAIN, taggers={"mine": tagger | settings})


def test_an_onnx_model_is_frozen_through_detector_scans_and_its_edit_reruns_it(folder):
    def plan():
        tagger = {"kind": "onnx", "file": "m.onnx", "features": ["sv_mass", "pt"], "output": "p[0]"}
        scan = {"setting": "detector.resolution.d0", "values": [0.1]}
        return Plan(
            "quick", shipped("quick", {"taggers": {"mine": tagger}, "scans": {"width": scan}})
        )

    save_graph([("Softmax", ["x"], ["p"])], {"x": ["b", 2]}, {"p": ["b", 2]})
    before = plan()
    assert (before.retrained("width_0.1", "mine"), before.frozen("width_0.1", "mine")) == (
        [],
        [{"model": "mine"}],
    )
    key = before.train_tagger("nominal", "mine").outside
    save_graph([("Sigmoid", ["x"], ["p"])], {"x": ["b", 2]}, {"p": ["b", 2]})
    assert plan().train_tagger("nominal", "mine").outside != key


@pytest.mark.parametrize(
    ("kind", "shape", "message"),
    [
        ("Mean", ["b", "n", 2], "padding"),
        ("Max", ["b", "n", 2], "padding"),
        ("Mean", ["b", 2, 2], "as many"),
    ],
)
def test_an_onnx_model_whose_list_is_unclear_is_refused(folder, kind, shape, message):
    mean = (f"Reduce{kind}", ["tracks", "axes"], ["score"], ("keepdims", 0))
    save_graph([mean], {"tracks": shape}, {"score": ["b"]}, axes=[1, 2])
    tagger = {"kind": "onnx", "file": "m.onnx", "features": "good"}
    with pytest.raises(UserError, match=f"taggers.mine.file: .*{message}"):
        load(folder, **PLAIN, taggers={"mine": tagger | {"tokens": {"tracks": ["z0", "d0"]}}})


def test_an_export_takes_nan_as_its_training_did(folder):
    write_hdf5("jets.h5", JETS.assign(good=JETS.good.where(JETS.good > 0)), TRACKS)
    scored(folder, {"kind": "bdt", "features": ["good", "poor"]})
    export_onnx(next(folder.glob("*/mine.npz")), "single", folder / "m.onnx")
    jets = np.array([[np.nan, 0], [-np.inf, 0], [-999, 0], [np.inf, 0]], "f4")
    gap, low, filled, high = onnxruntime.InferenceSession("m.onnx").run(None, {"features": jets})[0]
    assert gap == low == filled < high
