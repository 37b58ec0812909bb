"""Each tagger against its peer, on the nominal jets of `paper`. One core each.

Times leave out imports and reading. Rejections are of light jets, at 60% b efficiency.
"""

import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from tagscan import roc
from tagscan.arrays import Array, Awkward, matrix
from tagscan.channels.jets import PAPER as FEATURES
from tagscan.data.candidates import join
from tagscan.data.lists import columns, records
from tagscan.results import Results
from tagscan.taggers.base import TrainingSet, Validation, compress, fit_scaling, scaled
from tagscan.taggers.bdt import load_booster
from tagscan.train.merit import merit, overall
from timing import Bench, Used, against, alone

_IMPORTS = {"bdt": ["xgboost"], "svm": ["sklearn.svm", "sklearn.kernel_approximation"]}
SVC_JETS, EXACT_JETS = 100_000, 10_000


def _jets(study: Path, role: str) -> Awkward:
    jets = Results(study).candidates(role)
    return records(columns(jets, (*FEATURES, "label", "weight")))


def _training_set(jets: Awkward) -> TrainingSet:
    return TrainingSet(jets, np.asarray(jets.label == 0).astype(int), np.ones(len(jets)), (1.0,), 1)


def _rejection(jets: Awkward, scores: Array) -> str:
    b, weight = np.asarray(jets.label == 5), np.asarray(jets.weight)
    (passed,) = roc.background_efficiency(scores, weight, b, ~b, np.array([0.6]))
    return f"{1 / passed:.0f} ± {1 / passed / np.sqrt(passed * (~b).sum()):.0f}"


def _ours(study: Path, name: str, step: int = 1, changes: Any = None) -> tuple[float, Any]:
    """The seconds of the fit; then those of scoring, the state and the scores."""
    params = Results(study).model(name).params
    taught, held_out, tested = (_jets(study, role) for role in ("A", "validation", "test"))
    validation = Validation(
        held_out,
        lambda s: overall(merit(params, columns(held_out), s)),
        lambda: _training_set(held_out),
    )
    training_set = replace(_training_set(taught[::step]), validation=validation)
    tagger = params.tagger.model_copy(update=changes)
    for module in _IMPORTS.get(name, ()):
        import_module(module)
    if name == "ann":  # Its first fit imports numba.
        tagger.fit(_training_set(taught[::100]))
    start = time.monotonic()
    state = tagger.fit(training_set)
    fitted = time.monotonic()
    scores = tagger.score(state, tested)
    return fitted - start, (time.monotonic() - fitted, state, scores)


def _against_tmva(bench: Bench, name: str) -> Iterator[str]:
    study = bench.nominal()
    ours, taught, tested = alone(_ours, study, name), _jets(study, "A"), _jets(study, "test")
    yield f"{len(taught)} jets: {ours}; rejection {_rejection(tested, ours.found[2])}"
    if bench.peers:
        # TMVA's network gets the same compressed inputs as ours. Its trees need them too, since
        # they cut on an even grid.
        inputs = {
            "taught": compress(matrix(taught, FEATURES)),
            "tested": compress(matrix(tested, FEATURES)),
        }
        np.savez(
            bench.scratch / "jets.npz",
            is_signal=np.asarray(taught.label == 5),
            allow_pickle=False,
            **inputs,
        )
        script = Path(__file__).with_name("tmva.py").resolve()
        used = bench.command(
            [bench.peers / "bin/python", script, name, "jets.npz", "tmva.npz"], bench.scratch
        )
        with np.load(bench.scratch / "tmva.npz") as found:
            theirs = Used(float(found["seconds"]), used.megabytes)
            rejection = _rejection(tested, found["scores"])
        yield f"{against(ours, 'TMVA', theirs)}, rejection {rejection}"


def bdt(bench: Bench) -> Iterator[str]:
    return _against_tmva(bench, "bdt")


def ann(bench: Bench) -> Iterator[str]:
    return _against_tmva(bench, "ann")


def _forest(study: Path, by_xgboost: bool) -> tuple[float, Array]:
    """The CPU seconds to score the test sample with the stored model, and the scores."""
    model, tested = Results(study).model("bdt"), _jets(study, "test")
    state, booster = model.fits["single"], load_booster(model.fits["single"])
    for jets in (tested[:100], tested):  # The first pass compiles.
        start = time.process_time()
        if by_xgboost:
            scores = booster.inplace_predict(matrix(jets, FEATURES), predict_type="margin")
        else:
            scores = model.params.tagger.score(state, jets)
    return time.process_time() - start, scores


def forest(bench: Bench) -> Iterator[str]:
    """Our scorer of shallow trees against xgboost's own prediction, on one model."""
    study = bench.nominal()
    ours, theirs = (alone(_forest, study, by_xgboost) for by_xgboost in (False, True))
    yield against(ours, "inplace_predict", theirs)
    largest = np.abs(ours.found - theirs.found).max()
    yield f"CPU time for {len(ours.found)} jets. The log-odds differ by at most {largest:.2g}."


def _adam(study: Path, roles: str, shuffle: bool | None) -> tuple[float, str]:
    """The CPU seconds of a fit, and its rejection: ours, or with `shuffle` scikit-learn's."""
    from sklearn.neural_network import MLPClassifier

    tagger: Any = Results(study).model("ann").params.tagger
    taught, tested = join(_jets(study, role) for role in roles), _jets(study, "test")
    taught = join([taught[np.random.default_rng(1).permutation(len(taught))]])
    start = time.process_time()
    if shuffle is None:
        state = tagger.fit(_training_set(taught))
        return time.process_time() - start, _rejection(tested, tagger.score(state, tested))
    batch = int(np.clip(len(taught) // 64, 64, 4096))  # as in taggers/ann.py
    network = MLPClassifier(
        (tagger.hidden,),
        "logistic",
        alpha=tagger.weight_decay * batch,
        batch_size=batch,
        learning_rate_init=tagger.learning_rate,
        max_iter=tagger.epochs,
        n_iter_no_change=tagger.epochs,
        shuffle=shuffle,
        random_state=1,
    )
    scaling = fit_scaling(features := matrix(taught, FEATURES))
    with warnings.catch_warnings(action="ignore"):  # that it ran for all its epochs
        network.fit(scaled(scaling, features), np.asarray(taught.label == 5))
    seconds = time.process_time() - start
    scores = network.predict_proba(scaled(scaling, matrix(tested, FEATURES)).astype("f8"))[:, 1]
    return seconds, _rejection(tested, scores)


def adam(bench: Bench) -> Iterator[str]:
    """Our trainer against scikit-learn's: the same network, batches, epochs and precision."""
    study = bench.nominal()
    for roles in ("A", "AC"):
        ours = alone(_adam, study, roles, None)
        for shuffle in (True, False):
            theirs = alone(_adam, study, roles, shuffle)
            times = against(ours, f"MLPClassifier(shuffle={shuffle})", theirs)
            yield f"{' + '.join(roles)}: {times}; rejections {ours.found} and {theirs.found}"
    yield "CPU time. Only ours lowers its rate at the end."


def _svc(study: Path, options: dict[str, Any]) -> tuple[float, Array]:
    from sklearn.svm import SVC

    taught, tested = _jets(study, "A"), _jets(study, "test")
    scaling, step = fit_scaling(matrix(taught, FEATURES)), len(tested) // SVC_JETS
    start = time.monotonic()
    machine = SVC(**options).fit(
        scaled(scaling, matrix(taught, FEATURES)), np.asarray(taught.label == 5)
    )
    fitted = time.monotonic()
    scores = machine.decision_function(scaled(scaling, matrix(tested, FEATURES)[::step]))
    return fitted - start + (time.monotonic() - fitted) * step, scores


def svm(bench: Bench) -> Iterator[str]:
    study = bench.nominal()
    fit, tested = alone(_ours, study, "svm"), _jets(study, "test")
    (scoring, state, scores), rows = fit.found, np.arange(0, len(tested), len(tested) // SVC_JETS)
    ours, part, (width, c, weight) = (
        Used(fit.seconds + scoring, fit.megabytes),
        tested[rows],
        state["chosen"],
    )
    yield f"Search, fit and scoring of {len(tested)} jets; rejection {_rejection(tested, scores)}"
    yield f"SVC scores {SVC_JETS} and is scaled; on those ours has {_rejection(part, scores[rows])}"
    chosen = {"gamma": float(state["gamma"]), "C": c, "class_weight": {False: weight, True: 1}}
    for name, options in (("SVC", {}), ("SVC at our settings", chosen)):
        theirs = alone(_svc, study, options)
        yield f"{against(ours, name, theirs)}, rejection {_rejection(part, theirs.found)}"
    step, same = (
        len(_jets(study, "A")) // EXACT_JETS,
        {"width": (width,), "c": (c,), "background_weight": (weight,)},
    )
    for solver in ("nystroem", "exact"):
        used = alone(_ours, study, "svm", step, same | {"solver": solver})
        rejection = _rejection(tested, used.found[2])
        yield f"{solver} on {EXACT_JETS} jets: {used}; rejection {rejection}"
