import io
import pickle
import pickletools
import re
import zipfile

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from support import gaussian_jets
from tagscan.data.lists import lists, records
from tagscan.data.samples import Sample
from tagscan.errors import UserError
from tagscan.taggers import TAGGERS
from tagscan.taggers.fisher import Fisher
from tagscan.train.model import Model, threshold_at
from tagscan.train.settings import TrainParams
from tagscan.train.templates import fit_templates, with_jet_weights
from tagscan.train.trainings import fit_all
from tagscan.train.weights import class_weights

MEANS = {5: (1.5, 1), 0: (0, 0)}


@pytest.fixture
def samples():
    rng = np.random.default_rng(1)
    return {
        role: gaussian_jets(rng, n, MEANS)
        for role, n in (("A", 1000), ("C", 3000), ("validation", 2000))
    }


def trained(samples, **changes):
    names = {5: "b", 0: "light"}
    params = {
        "seed": 1,
        "name": "toy",
        "tagger": {"kind": "fisher", "features": ["sv_mass", "sv_fraction"]},
        "replica": 0,
        "trainings": ["single", "cascade", "gated", "pooled"],
        "samples": {"A": Sample(role="A", shards=("A_b_0",), jets={}, names=names, noun="jet")},
        "signal": 5,
        "shares": {0: 1},
        "reweight": False,
        "negative_weights": "drop",
        "cascade": {"keep": 0.85},
        "working_points": [],
    }
    for jets in samples.values():
        jets["group"] = np.arange(len(jets))
    return fit_all(Model(TrainParams(**params | changes), {}, [], {}, {}), samples)


def test_each_training_sees_the_jets_that_it_should(samples, monkeypatch):
    sets, fit = [], Fisher.fit
    monkeypatch.setattr(
        Fisher, "fit", lambda self, taught: sets.append(taught) or fit(self, taught)
    )
    model = trained(samples)
    single, pooled, stage2 = (np.asarray(taught.candidates.sv_mass) for taught in sets)
    a, c = (np.asarray(samples[role].sv_mass) for role in "AC")
    np.testing.assert_array_equal(single, a)
    np.testing.assert_array_equal(pooled, np.r_[a, c])
    np.testing.assert_array_equal(stage2, c[model.scores(samples["C"])["single"] >= model.cut])
    on_validation = model.scores(samples["validation"])["single"][:2000]
    assert np.mean(on_validation >= model.cut) == 0.85
    assert np.mean(on_validation >= threshold_at(model.profiles["single/validation"], 0.6)) == 0.6


def test_gating_ranks_failed_jets_by_stage_1_below_all_others(samples):
    model = trained(samples)
    scores = model.scores(samples["validation"])
    passed = scores["single"] >= model.cut
    assert scores["gated"][~passed].max() < scores["gated"][passed].min()
    for jets, stage in ((passed, "cascade"), (~passed, "single")):
        assert stats.spearmanr(scores["gated"][jets], scores[stage][jets]).statistic > 0.999999


def test_of_several_cuts_the_best_on_validation_is_taken(samples):
    model = trained(samples, cascade={"keep": [0.02, 0.75, 0.85, 0.99]}, working_points=[0.7])
    trials = [trial for trial in model.cut_trials if trial["training"] == "cascade"]
    assert [trial["asked"] for trial in trials] == [0.75, 0.85, 0.99]  # The first leaves too few.
    assert model.cut == max(trials, key=lambda trial: trial["merit"])["cut"]
    scores = model.scores(samples["validation"])["cascade"]
    passed = np.mean(scores[2000:] >= np.sort(scores[:2000])[600])
    assert max(trial["merit"][0] for trial in trials) == pytest.approx(1 / passed)


def test_a_raw_cut_is_accepted_and_a_tight_one_explained(samples):
    assert trained(samples, cascade={"score": 0.25}).cut == 0.25
    with pytest.raises(UserError, match=r"the cut 4.0 leaves 0 b jets.*sizes.C"):
        trained(samples, cascade={"score": 4})
    with pytest.raises(UserError, match="under a working point"):
        trained(samples, cascade={"score": 0.25, "min_jets": 1}, min_keep=0.9)


def test_selection_keeps_the_features_that_matter(samples):
    rng, noise = np.random.default_rng(7), [f"noise_{i}" for i in range(8)]
    for sample in samples.values():
        for name in noise:
            sample[name] = rng.standard_normal(len(sample))
    features = [*noise[:4], "sv_fraction", "sv_mass", *noise[4:]]
    model = trained(samples, tagger={"kind": "fisher", "features": features, "select": 2})
    assert model.params.tagger.features == ("sv_mass", "sv_fraction") == tuple(model.ranking)[:2]
    assert sum(model.ranking.values()) == pytest.approx(1)
    assert len(model.fits["cascade"]["direction"]) == 2


def test_a_model_survives_saving(samples, tmp_path):
    model = trained(samples)
    model.save(tmp_path / "model.npz")
    again = Model.load(tmp_path / "model.npz").scores(samples["C"])
    for training, scores in model.scores(samples["C"]).items():
        np.testing.assert_array_equal(again[training], scores)


FEATURES = ["sv_mass", "sv_fraction"]
KINDS = {
    "bdt": {"trees": 30, "depth": 3, "learning_rate": 0.3},
    "ann": {"epochs": 5},
    "adaboost": {"trees": 20, "min_leaf": 200},
    "fisher": {},
    "svm": {"centres": 20, "width": 1, "c": 1, "background_weight": 1},
    "transformer": {
        **{"tokens": {"tokens": ["d0"]}, "origin_task": 0.5, "epochs": 2, "batch_size": 128},
        **{"width": 8, "blocks": 1, "key_size": 4, "feed_forward": 8, "learning_rate": 0.02},
    },
    "variable": {"features": ["sv_mass"]},
    "estimator": {
        "path": "sklearn.ensemble.RandomForestClassifier",
        "options": {"n_estimators": 5, "min_samples_leaf": 50},
    },
}
FOUR_CLASSES = {5: (2, 2), 0: (0, 0), 4: (0, 1), 15: (-1, 0)}


def with_truth(jets):
    zeros = np.zeros(2 * len(jets), "i1")
    tracks = records({"d0": zeros.astype("f4"), "origin": zeros, "start": zeros})
    jets["tokens"], jets["cause"] = lists(tracks, np.full(len(jets), 2)), jets.label
    return jets


@pytest.fixture(scope="module", params=KINDS)
def four_classes(request):
    """Each kind of tagger in all trainings, with its scores and all that it was handed."""
    rng, kind, sets, scored = np.random.default_rng(4), TAGGERS[request.param], [], []
    samples = {
        role: with_truth(gaussian_jets(rng, 400, FOUR_CLASSES))
        for role in ("A", "C", "validation", "test")
    }
    tested, fit, score = samples.pop("test"), kind.fit, kind.score
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kind, "fit", lambda *a: sets.append(a[1]) or fit(*a))
        patch.setattr(kind, "score", lambda *a: scored.append(a[2]) or score(*a))
        model = trained(
            samples,
            tagger={"kind": request.param, "features": FEATURES} | KINDS[request.param],
            shares={0: 0.6, 4: 0.3, 15: 0.1},
            cascade={"score": -1000},
            working_points=[0.6],
        )
        return model, tested, model.scores(tested), sets, scored


def test_every_training_works_for_four_classes(four_classes):
    _, tested, scores, sets, _ = four_classes
    assert [np.bincount(taught.target).tolist() for taught in sets] == [
        [count] * 4 for count in (400, 800, 400)
    ]
    assert list(scores) == ["single", "cascade", "gated", "pooled"]
    label = np.asarray(tested.label)
    for found in scores.values():
        for background in (0, 4, 15):
            pair = np.isin(label, (5, background))
            assert roc_auc_score(label[pair] == 5, found[pair]) > 0.88


def test_neither_fit_nor_score_can_reach_truth(four_classes):
    model, _, _, sets, scored = four_classes
    tagger, handed = model.params.tagger, list(scored)
    for taught in sets:
        handed += [taught.candidates, taught.validation.candidates]
        handed.append(taught.validation.as_trained().candidates)
        # Only a tagger with auxiliary tasks gets their targets, and apart from its inputs.
        targets = [] if taught.auxiliary is None else taught.auxiliary.fields
        assert targets == ["origin", "start"] * (tagger.kind == "transformer")
    assert scored
    for candidates in handed:
        # The form names every buffer, so nothing hides beneath a view either.
        stored = {column.rpartition(".")[2] for column in candidates.layout.form.columns()}
        assert stored == {*tagger.features, *["d0"] * bool(tagger.lists)}
        assert not candidates.attrs


def holds_a_pickle(data):
    """Whether these bytes have one at any place, or in any archive or array within them."""
    if data.startswith(b"PK") and zipfile.is_zipfile(io.BytesIO(data)):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return any(holds_a_pickle(archive.read(name)) for name in archive.namelist())
    if data.startswith(b"\x93NUMPY"):
        try:
            return holds_a_pickle(np.load(io.BytesIO(data), allow_pickle=False).tobytes())
        except ValueError:
            return True
    starts = [0, *(found.start() for found in re.finditer(rb"\x80[\x02-\x05]", data))]
    return any(begins_with_a_pickle(data[start:]) for start in starts)


def begins_with_a_pickle(data):
    """Of the kind that runs code, which is one that names a global."""
    try:
        names = {opcode.name for opcode, _, _ in pickletools.genops(data)}
    except (ValueError, DeprecationWarning):
        return False
    return bool(names & {"GLOBAL", "STACK_GLOBAL"} and names & {"REDUCE", "NEWOBJ", "BUILD"})


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_the_search_for_pickles_finds_them(protocol):
    def archive(array):
        np.savez_compressed(file := io.BytesIO(), array=array)
        return file.getvalue()

    def as_array(data):
        return np.frombuffer(data, np.uint8)

    pickled = b"prefix" * bool(protocol) + pickle.dumps(Fisher(features=FEATURES), protocol)
    assert holds_a_pickle(archive(as_array(archive(as_array(pickled)))))
    assert holds_a_pickle(archive(np.array([{}])))
    assert not holds_a_pickle(archive(np.arange(1000.0)))


def test_no_stored_model_holds_a_pickle(four_classes, tmp_path):
    model, tested, scores, *_ = four_classes
    model.save(path := tmp_path / "model.npz")
    assert not holds_a_pickle(path.read_bytes())
    for training, found in Model.load(path).scores(tested).items():
        np.testing.assert_array_equal(found, scores[training])


def test_jet_weights_are_the_known_log_likelihood_ratio():
    rng, n = np.random.default_rng(2), 100_000
    columns = {"label": np.repeat([5, 0], n), "weight": np.ones(2 * n)}

    def tracks(significance, counts):
        names = ("d0_significance", "z0_significance")
        return {"tracks": lists(records(dict.fromkeys(names, significance)), np.array(counts))}

    significance = rng.standard_normal(4 * n) + np.repeat([1, 0], 2 * n)
    templates = fit_templates([records(columns | tracks(significance, [2] * 2 * n))], 5, 0)
    jets = records(tracks(np.array([-0.9, 0.4, 1.4, 1e9]), [1, 0, 2, 1]))
    weights = np.asarray(with_jet_weights(jets, templates).weight_d0)
    # For unit normals one apart, ln(b/u) = S - 1/2; where neither has a track, it is nothing.
    np.testing.assert_allclose(weights, [-1.4, 0, 0.8, 0], atol=0.1)


def test_reweighting_gives_the_classes_one_spectrum():
    rng, target = np.random.default_rng(3), np.repeat([0, 1], [20_000, 60_000])
    columns = {"pt": 20 + rng.exponential(np.where(target, 30, 45)), "weight": np.ones(len(target))}
    columns["eta"] = rng.normal(0, np.where(target, 1.3, 1))
    weight = class_weights(columns, target, "drop", reweight=True)
    assert np.bincount(target, weight) == pytest.approx([40_000, 40_000])
    for values in (columns["pt"], np.abs(columns["eta"])):
        high = values > np.median(values)
        one, other = (np.average(high[target == t], weights=weight[target == t]) for t in (0, 1))
        assert one == pytest.approx(other, abs=0.015)


def test_negative_weights_follow_the_stated_policy():
    columns, target = {"weight": np.array([2.0, -1, 1, 1])}, np.array([0, 0, 1, 1])
    assert class_weights(columns, target, "drop", False) == pytest.approx([2, 0, 1, 1])
    assert class_weights(columns, target, "absolute", False) == pytest.approx([4 / 3, 2 / 3, 1, 1])
