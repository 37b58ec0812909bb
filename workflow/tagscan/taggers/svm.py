"""A support vector machine with a Gaussian kernel and a soft margin that squares its slacks.

It minimises |w|^2 / 2 + C sum_i weight_i max(0, 1 - y_i f(x_i))^2. With plain slacks, f is
flat wherever one class dominates, which is just where a tagger's working points lie.
"""

import logging
from itertools import product
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from tagscan.arrays import Array, Awkward, Table, matrix
from tagscan.fields import Distinct, Integer, KeyFault, Number
from tagscan.taggers.base import Tagger, TrainingSet, fit_scaling, scaled

log = logging.getLogger(__name__)

MAX_EXACT = 20_000
_SEARCHED = 50_000  # The settings are compared on at most this many candidates.
_KERNEL_VALUES = 2**18  # computed at a time
_Choices = Annotated[Distinct[Annotated[Number, Field(ge=1e-4, le=1e4)]], Field(max_length=20)]


class Svm(Tagger):
    libraries = ("scikit-learn", "scipy")
    score_name = "margin"
    chooses = True

    kind: str = "svm"
    solver: Literal["nystroem", "exact"] = "nystroem"
    centres: Annotated[Integer, Field(ge=1, le=5000)] = 300
    width: _Choices = (0.5, 1, 2)
    c: _Choices = (0.1, 1, 10)
    background_weight: _Choices = (1, 4, 16)

    def check_sizes(self, smallest: int, largest: int) -> None:
        if self.solver == "exact" and largest > MAX_EXACT:
            cause = f"exact takes up to {MAX_EXACT} candidates, and a fit could get {largest}"
            raise KeyFault("solver", f"{cause}. Use nystroem.")

    def fit(self, training_set: TrainingSet) -> Table:
        features = matrix(training_set.candidates, self.features)
        state, rng = fit_scaling(features), np.random.default_rng(training_set.seed)
        order = rng.permutation(len(features))
        x, weight = (
            scaled(state, features)[order].astype("f8"),
            training_set.two_class_weight()[order],
        )
        y, weight = np.where(training_set.target[order] == 0, 1.0, -1.0), weight / weight.mean()
        chosen, expansion = self._search(
            training_set, state, x[:_SEARCHED], y[:_SEARCHED], weight[:_SEARCHED]
        )
        log.info("width %g, C %g, background weight %g", *chosen)
        width, c, background = chosen
        cost = c * weight * np.where(y > 0, 1, background)
        if self.solver == "exact":
            expansion = exact(x, y, cost, self._gamma(width))
        elif len(x) > _SEARCHED:
            expansion = _Nystroem(x, self._gamma(width), self.centres, training_set.seed).solve(
                y, cost
            )
        return state | expansion | {"chosen": np.array(chosen)}

    def _gamma(self, width: float) -> float:
        """The unit of width is the standardised features' rms distance from their mean."""
        return 1 / (2 * width**2 * len(self.features))

    def _search(
        self, training_set: TrainingSet, scaling: Table, x: Array, y: Array, weight: Array
    ) -> tuple[tuple[float, float, float], Table]:
        """The width, C and background weight that do best on the validation sample."""
        fits: dict[tuple[float, float, float], Table] = {}
        merits: list[float] = []
        for width in self.width:
            machine, here = _Nystroem(x, self._gamma(width), self.centres, training_set.seed), []
            for background, c in product(self.background_weight, self.c):
                here.append(machine.solve(y, c * weight * np.where(y > 0, 1, background)))
                fits[width, c, background] = here[-1]
            if len(self.width) * len(here) == 1:
                return next(iter(fits.items()))
            assert training_set.validation is not None
            stacked = {n: np.stack([fit[n] for fit in here], axis=-1) for n in ("dual", "bias")}
            scores = self.score(scaling | here[0] | stacked, training_set.validation.candidates)
            merits += map(training_set.validation.merit, scores.T)
        return list(fits.items())[int(np.argmax(merits))]

    def score(self, state: Table, candidates: Awkward) -> Array:
        x, vectors = scaled(state, matrix(candidates, self.features)).astype("f8"), state["vectors"]
        step = max(_KERNEL_VALUES // len(vectors), 1)
        blocks = np.split(x, range(step, len(x), step))
        parts = [kernel(block, vectors, float(state["gamma"])) @ state["dual"] for block in blocks]
        return np.asarray(np.concatenate(parts) + state["bias"])

    def seconds_per_million(self, classes: int) -> float:
        return 2000.0 if self.solver == "exact" else self.centres**2 / 500

    def scoring_seconds_per_million(self) -> float:
        return (MAX_EXACT if self.solver == "exact" else self.centres) / 80

    def kilobytes_per_jet(self) -> float:
        return 200.0 if self.solver == "exact" else 0.5 + 0.012 * self.centres


def kernel(x: Array, vectors: Array, gamma: float) -> Array:
    """exp(-gamma |x - v|^2), for every pair."""
    exponent = x @ (2 * gamma * vectors.T)
    exponent -= gamma * (x * x).sum(axis=1, keepdims=True)
    exponent -= gamma * (vectors * vectors).sum(axis=1)
    return np.asarray(np.exp(exponent, out=exponent))


def exact(x: Array, y: Array, cost: Array, gamma: float) -> Table:
    """By libsvm: squared slacks are a hard margin with 1 / 2C added to the kernel's diagonal."""
    from sklearn.svm import SVC

    matrix = kernel(x, x, gamma)
    matrix[np.diag_indices(len(x))] += 1 / (2 * cost)
    machine = SVC(kernel="precomputed", C=1e12).fit(matrix, y)
    found = {"vectors": x[machine.support_], "dual": machine.dual_coef_[0]}
    return found | {"bias": np.array(machine.intercept_[0]), "gamma": np.array(gamma)}


class _Nystroem:
    """The same problem, within the span of some of the candidates."""

    def __init__(self, x: Array, gamma: float, centres: int, seed: int) -> None:
        from sklearn.kernel_approximation import Nystroem

        self._map = Nystroem(gamma=gamma, n_components=min(centres, len(x)), random_state=seed)
        self._mapped = np.ones((len(x), self._map.fit(x).n_components + 1), "f4")
        for start in range(0, len(x), 4096):
            self._mapped[start : start + 4096, :-1] = self._map.transform(x[start : start + 4096])
        self._mapped[:, :-1] -= (mean := self._mapped[:, :-1].mean(axis=0, dtype="f8"))
        self._mean, self._w = mean, np.zeros(self._mapped.shape[1])

    def solve(self, y: Array, cost: Array) -> Table:
        """Starts from the last solution."""
        w = self._w = _newton(self._mapped, y, cost, self._w)
        return {
            "vectors": self._map.components_,
            "dual": self._map.normalization_.T @ w[:-1],
            "bias": np.array(w[-1] - self._mean @ w[:-1]),
            "gamma": np.array(self._map.gamma),
        }


def _newton(mapped: Array, y: Array, cost: Array, w: Array) -> Array:
    """The finite Newton method of Keerthi and DeCoste (2005). The last weight is the bias."""
    ridge = np.append(np.ones(len(w) - 1), 1e-6)

    def loss(w: Array, f: Array) -> float:
        return float(ridge @ w**2 / 2 + cost @ np.maximum(1 - y * f, 0) ** 2)

    f = (mapped @ w.astype("f4")).astype("f8")
    for _ in range(100):
        inside, before = np.flatnonzero(y * f < 1), loss(w, f)
        root = np.sqrt(2 * cost[inside])
        rows = mapped[inside]
        rows *= root.astype("f4")[:, None]
        slope = ridge * w + (root * (f - y)[inside]).astype("f4") @ rows
        curvature = (rows.T @ rows).astype("f8")
        # A little damping makes up for the rounding of single precision.
        curvature += np.diag(ridge + 1e-6 * np.diag(curvature))
        step = -np.linalg.solve(curvature, slope)
        change, length = mapped @ step.astype("f4"), 1.0
        while length > 1e-4 and loss(w + length * step, f + length * change) > before:
            length /= 2
        w, f = w + length * step, f + length * change
        if before - loss(w, f) < 1e-4 * before:
            break
    return w
