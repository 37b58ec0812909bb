"""Why our network beats the paper's: retrain it the paper's way, on the same jets.

    python benchmarks/paper_network.py results/paper

The paper trains its 7-14-1 network by plain back-propagation, with a rate of 0.8 and a momentum of
0.5, and mentions no transformation of the inputs. Rejections are on the validation sample, as the
mean and standard deviation over seeds.
"""

import sys
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from tagscan import roc
from tagscan.arrays import Array
from tagscan.reconstruct.settings import FEATURE_SETS
from tagscan.results import Results

SEEDS = range(3)
WORKING_POINTS = np.array([0.6, 0.7])


def main() -> None:
    results = Results(sys.argv[1])
    taught, judged = results.candidates("A"), results.candidates("validation")
    x, y = (
        np.stack([s[n].to_numpy() for n in FEATURE_SETS["paper"]], axis=1) for s in (taught, judged)
    )
    is_b = judged.label.to_numpy() == 5

    def rejection(scores: Array) -> Array:
        return 1 / roc.background_efficiency(scores, np.ones(len(y)), is_b, ~is_b, WORKING_POINTS)

    print(f"{'ours':38}", rejection(results.apply("ann", judged)["single"].to_numpy()).round())
    inputs = {
        "standardised asinh": [
            (np.arcsinh(s) - np.arcsinh(x).mean(0)) / np.arcsinh(x).std(0) for s in (x, y)
        ],
        "standardised": [(s - x.mean(0)) / x.std(0) for s in (x, y)],
        "scaled to 0-1": [(s - x.min(0)) / np.ptp(x, axis=0) for s in (x, y)],
        "as they are": [x, y],
    }
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name, (train, validation) in inputs.items():
        found = []
        for seed in SEEDS:
            network = MLPClassifier(
                (14,), activation="logistic", solver="sgd", learning_rate_init=0.8, momentum=0.5,
                nesterovs_momentum=False, max_iter=100, n_iter_no_change=100, random_state=seed,
            )  # fmt: skip
            network.fit(train.astype(float), taught.label.to_numpy() == 5)
            found.append(rejection(network.predict_proba(validation.astype(float))[:, 1]))
        print(
            f"the paper's way, {name:21}",
            np.mean(found, 0).round(),
            "±",
            np.std(found, 0, ddof=1).round(),
        )


if __name__ == "__main__":
    main()
