import logging
from dataclasses import replace

import awkward as ak
import numpy as np
import onnxruntime
import pytest
import torch
from scipy import stats
from sklearn.metrics import roc_auc_score

from support import padded
from tagscan.data.lists import lengths, lists, records
from tagscan.export.transformer import transformer_model
from tagscan.taggers.base import TrainingSet, Validation
from tagscan.taggers.transformer import Transformer, WarmStart, fitting
from tagscan.taggers.transformer.layouts import Packed, Padded
from tagscan.taggers.transformer.network import Block, Network
from tagscan.taggers.transformer.optimisers import Muon

INPUTS = {"features": ["pt"], "tokens": {"tracks": ["d0", "pt"], "photons": ["energy"]}}
SMALL = {"width": 16, "key_size": 8, "feed_forward": 32, "head": 16, "batch_size": 64, "epochs": 3}


def toy(seed, count):
    """Each track's d0 is a unit normal, about 1 for the signal and 0 otherwise."""
    rng, label = np.random.default_rng(seed), np.repeat([5, 0], count)
    columns = {"label": label, "pt": rng.exponential(30, 2 * count)}
    columns |= {
        "n_tracks": rng.integers(9, size=2 * count),
        "n_photons": rng.integers(3, size=2 * count),
    }
    signal = np.repeat(label == 5, columns["n_tracks"])
    tracks = {"d0": rng.normal(signal), "pt": rng.exponential(3, len(signal))}
    tracks |= dict.fromkeys(("origin", "start"), signal.astype("i1"))
    photons = {"energy": rng.random(columns["n_photons"].sum())}
    for name, items in (("tracks", tracks), ("photons", photons)):
        columns[name] = lists(records(items), columns[f"n_{name}"])
    return records(columns)


def training_set(tagger, count=1000, **changes):
    taught, held_out = (
        TrainingSet(
            tagger.inputs(jets),
            np.asarray(jets.label == 0).astype(int),
            np.ones(len(jets)),
            (1.0,),
            1,
            auxiliary=tagger.auxiliary(jets),
        )
        for jets in (toy(1, count), toy(2, 300))
    )
    return replace(
        taught, validation=Validation(held_out.candidates, None, lambda: held_out), **changes
    )


@pytest.fixture(scope="module", params=["cpu", "tflat"])
def fitted(request):
    settings = SMALL | {"preset": request.param, "blocks": 2, "learning_rate": 0.004}
    tagger = Transformer(**INPUTS, **settings, origin_task=0.5, vertex_task=0.5)
    return tagger, tagger.fit(training_set(tagger))


def test_it_comes_near_the_likelihood_ratio(fitted):
    tagger, state = fitted
    jets = toy(3, 3000)
    best = np.asarray(ak.sum(jets.tracks.d0 - 0.5, axis=1))
    found = tagger.score(state, jets)
    ours, ideal = (roc_auc_score(jets.label == 5, s) for s in (found, best))
    assert ours > ideal - 0.02
    assert stats.spearmanr(found, best).statistic > 0.9
    bare = (lengths(jets.tracks) == 0) & (lengths(jets.photons) == 0)
    assert bare.sum() > 100
    assert np.abs(found[bare]).mean() < 0.7  # Without a token, either class is as likely.
    np.testing.assert_allclose(tagger.score(state, jets[bare]), found[bare], atol=1e-5)


def test_scores_ignore_order_padding_and_truth(fitted):
    tagger, state = fitted
    jets, rng = toy(4, 100), np.random.default_rng(5)
    expected, tracks = tagger.score(state, jets), jets.tracks
    alone = [tagger.score(state, jets[[row]])[0] for row in range(0, 200, 9)]
    np.testing.assert_allclose(alone, expected[::9], atol=1e-5)
    order = ak.argsort(lists(rng.random(lengths(tracks).sum()), lengths(tracks)))
    shuffled = tracks[order][["d0", "pt"]]
    assert not ak.all(shuffled.d0 == tracks.d0)
    blind = ak.with_field(ak.with_field(jets, shuffled, "tracks"), np.zeros(200), "label")
    np.testing.assert_allclose(tagger.score(state, blind), expected, atol=1e-5)
    assert len(tagger.score(state, jets[np.zeros(200, bool)])) == 0


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:.*axis name:UserWarning")
@pytest.mark.parametrize("fitted", ["tflat"], indirect=True)
def test_onnx_agrees_whatever_the_padding_holds(fitted):
    tagger, state = fitted
    jets, model = toy(6, 50), transformer_model(tagger, state, 18)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    for rows, slots in ((np.arange(100), 8), (np.arange(100), 30), (np.arange(1), 8)):
        inputs = padded(jets[rows], tagger.features, tagger.tokens, slots)
        found = session.run(None, inputs)[0][:, 0]
        np.testing.assert_allclose(found, tagger.score(state, jets)[rows], atol=1e-4)
    assert b"site-packages" not in model.SerializeToString()


@pytest.mark.parametrize("norm", ["pre", "post"])
def test_a_block_is_torchs_encoder_layer(norm):
    torch.manual_seed(1)
    ours = Block(Transformer(**INPUTS, norm=norm))
    theirs = torch.nn.TransformerEncoderLayer(48, 2, 96, 0, "relu", 1e-6, True, norm == "pre")
    for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        mine.data = other.data
    x, mask = torch.randn(4, 6, 48), torch.arange(6) < torch.tensor([[1], [3], [6], [5]])
    expected = theirs(x, src_key_padding_mask=~mask)[mask]
    torch.testing.assert_close(ours(x.flatten(0, 1), Padded(mask))[mask.flatten()], expected)
    torch.testing.assert_close(ours(x[mask], Packed(mask.sum(1).numpy(), x.device)), expected)


@pytest.mark.parametrize(("heads", "size", "spread"), [(2, 24, 1), (1, 5, 1), (3, 40, 4)])
def test_attention_and_its_gradient_are_torchs(heads, size, spread):
    torch.manual_seed(size)
    layout = Packed(np.array([1, 7, 2, 8, 25, 9, 70, 3]), torch.device("cpu"))
    projected = (spread * torch.randn(125, 3, heads, size)).requires_grad_()
    outer = torch.randn(125, heads, size)
    ours, theirs = layout.attend(projected, 0), Padded.attend(layout, projected.double(), 0).float()
    close = {"atol": 1e-5 * spread**3, "rtol": 1e-4}
    torch.testing.assert_close(ours, theirs, **close)
    slopes = (torch.autograd.grad(found, projected, outer)[0] for found in (ours, theirs))
    torch.testing.assert_close(*slopes, **close)
    torch.testing.assert_close(layout.mean(ours.flatten(1)), Padded.mean(layout, ours.flatten(1)))


def test_attention_with_dropout_has_the_slope_of_its_values():
    torch.manual_seed(1)
    layout = Packed(np.array([3, 11]), torch.device("cpu"))
    projected, step, outer = (
        torch.randn(14, 3, 2, 8),
        torch.randn(14, 3, 2, 8),
        torch.randn(14, 2, 8),
    )

    def loss(x, dropout=0.4):
        torch.manual_seed(2)
        return (layout.attend(x, dropout) * outer).sum()

    (slope,) = torch.autograd.grad(loss(projected.requires_grad_()), projected)
    difference = (loss(projected + 0.003 * step) - loss(projected - 0.003 * step)) / 0.006
    assert (slope * step).sum().item() == pytest.approx(difference.item(), rel=0.005)
    assert abs(loss(projected) - loss(projected, 0)) > 0.1


def test_muon_steps_as_torchs_does():
    torch.manual_seed(1)
    start = [torch.randn(shape) for shape in ((12, 30), (30, 12), (9, 20))]
    ours, theirs = ([torch.nn.Parameter(x.clone()) for x in start] for _ in range(2))
    one = Muon(ours, weight_decay=0.1)
    one.param_groups[0]["lr"] = 0.05
    other = torch.optim.Muon(theirs, 0.1, weight_decay=0.05, adjust_lr_fn="match_rms_adamw")
    for _ in range(4):
        for a, b in zip(ours, theirs, strict=True):
            a.grad = b.grad = torch.randn_like(a)
        one.step()
        other.step()
    for x, a, b in zip(start, ours, theirs, strict=True):  # Theirs has only 8 bits.
        assert (a - b).norm() < 0.03 * (b - x).norm()


def test_a_warm_start_goes_on_from_its_weights(fitted):
    tagger, state = fitted
    further = tagger.model_copy(update={"warm_start": WarmStart(epochs=1)}).stages()[1]
    warm, cold = (further.fit(training_set(further, 100, start=own)) for own in (state, None))
    assert warm["history"][0, 2] < state["history"][:, 2].min() + 0.02 < cold["history"][0, 2]
    np.testing.assert_array_equal(warm["weights/embed.1.unit"], state["weights/embed.1.unit"])


def test_the_published_size_has_its_weights():
    columns = {"tracks": [f"t{i}" for i in range(27)], "photons": [f"p{i}" for i in range(6)]}
    network = Network(Transformer(preset="tflat", features=list("abcd"), tokens=columns), 1)

    def dense(inputs, outputs, batch_norm=False):
        return (inputs + 1) * outputs + 2 * inputs * batch_norm

    embeddings = sum(dense(n, 128, True) + dense(128, 128, True) for n in (27, 6, 4))
    block = 3 * dense(128, 512) + dense(512, 128) + dense(128, 384) + dense(384, 128) + 4 * 128
    head = dense(128, 256, True) + dense(256, 128, True) + dense(128, 1)
    assert sum(p.numel() for p in network.parameters()) == embeddings + 6 * block + head


def test_a_killed_fit_resumes_and_ends_the_same(tmp_path, monkeypatch, caplog):
    tagger = Transformer(**INPUTS, **SMALL, dropout=0.1, batch_norm=True)
    taught, run = (
        training_set(tagger, 200, checkpoint=tmp_path / "kept/fit.npz"),
        fitting.Training.run,
    )
    whole = tagger.fit(replace(taught, checkpoint=None))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(fitting.Training, "run", lambda *a: run(*a) / (a[1] != 2))
        tagger.fit(taught)
    with caplog.at_level(logging.INFO):
        resumed = tagger.fit(taught)
    assert ("resuming after 2" in caplog.text, caplog.text.count("on validation")) == (True, 1)
    for name, array in whole.items():
        np.testing.assert_array_equal(resumed[name], array, err_msg=name)


def test_it_stops_early_and_keeps_the_best_round():
    tagger = Transformer(**INPUTS, **SMALL | {"epochs": 500, "patience": 3, "warm_up": 0})
    taught = training_set(tagger, 20)
    state = tagger.fit(taught)
    losses, held_out = state["history"][:, 2], taught.validation.as_trained()
    assert len(losses) == losses.argmin() + 4 < 500
    signed = tagger.score(state, held_out.candidates) * (1 - 2 * held_out.target)
    assert np.logaddexp(0, -signed).mean() == pytest.approx(losses.min(), rel=1e-4)
