"""Compare factorised generation with plain Pythia: in jet observables and in rejection.

    python benchmarks/factorisation.py [--jets B LIGHT] [--cores N]

Errors are by production event. One bdt, trained on a sample of its own, judges both.
"""

import argparse
import tempfile
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats

from tagscan.arrays import Array, Awkward
from tagscan.channels.jets import PAPER, Jets
from tagscan.data.candidates import join
from tagscan.data.events import read_events
from tagscan.data.lists import plain_columns
from tagscan.data.samples import Role
from tagscan.data.truth import FLAVOURS as LABELS
from tagscan.detector.settings import Detector
from tagscan.evaluate.bootstrap import resampling_weights
from tagscan.evaluate.histograms import SIGNAL, Chunk, Histogram, roc_edges
from tagscan.evaluate.performance import at_efficiencies
from tagscan.generate.shards import generate_shard
from tagscan.pipeline import Pipeline
from tagscan.sources.higgs import Higgs
from tagscan.taggers.base import TrainingSet
from tagscan.taggers.bdt import Bdt
from tagscan.train.templates import fit_templates, with_jet_weights

SEED = 1
FLAVOURS = ("b", "light")
SHARD_JETS = 20_000
OBSERVABLES = ("pt", "abs_eta", "n_tracks", *PAPER)
WORKING_POINTS = (0.5, 0.6, 0.7, 0.8)


def generated(
    workers: Executor, folder: Path, method: str, role: Role, jets: list[int]
) -> tuple[Higgs, list[tuple[Path, Future[None]]]]:
    """Start the shards that hold so many b and light jets."""
    per_shard = min(SHARD_JETS, max(jets))
    source = Higgs.model_validate({"method": method, "jets_per_shard": per_shard})
    shards = source.shards(role, dict(zip(FLAVOURS, jets, strict=True)))
    paths = {folder / f"{method}_{shard.name}.root": shard for shard in shards}
    return source, [
        (path, workers.submit(generate_shard, source, shard, SEED, path))
        for path, shard in paths.items()
    ]


def candidates_of(source: Higgs, shards: list[tuple[Path, Future[None]]]) -> Awkward:
    """The jets of these shards, once they are written."""
    channel, parts = Jets(label="parton"), []
    pipeline = Pipeline(seed=SEED, source=source, detector=Detector(), channel=channel)
    for path, job in shards:
        job.result()
        parts.append(pipeline.candidates(read_events(path), None, None, ()))
    return join(parts)


def measurements(
    jets: Awkward, scores: Array, reference: Awkward
) -> dict[str, tuple[float, float]]:
    """Means, shares above the reference's 90% quantile, and rejections; each with its error."""
    draws, found = resampling_weights(SEED, 1000), {}
    chunk = Chunk.of(plain_columns(jets), {SIGNAL: LABELS["b"], "light": LABELS["light"]})
    for flavour, members in zip(FLAVOURS, chunk.classes.values(), strict=True):
        total = np.bincount(members["unit"], minlength=len(draws)) @ draws
        for name in OBSERVABLES:
            values = members[name].astype(float)
            edge = np.quantile(np.asarray(reference[name][reference.label == LABELS[flavour]]), 0.9)
            for what, term in (("mean", values), ("tail", values > edge)):
                resampled = np.bincount(members["unit"], term, len(draws)) @ draws / total
                found[f"{flavour} {name}, {what}"] = resampled[0], resampled[1:].std()
    signal = chunk.classes[SIGNAL]
    histogram = Histogram(
        draws, roc_edges([(scores[signal["row"]], signal["weight"])], WORKING_POINTS)
    )
    histogram.add(chunk, scores)
    for metric, at, e in at_efficiencies(histogram, WORKING_POINTS):
        found[f"{metric} {at or ''}"] = e.value, (e.high - e.low) / 2
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--jets", type=int, nargs=2, default=[20_000, 60_000], help="plain b and light jets"
    )
    parser.add_argument("--cores", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(arguments.cores) as workers:
        start = partial(generated, workers, Path(folder))
        samples = {
            "plain": start("plain", "test", arguments.jets),
            "factorised": start("factorised", "test", [2 * jets for jets in arguments.jets]),
            "training": start("factorised", "A", [min(SHARD_JETS, max(arguments.jets))] * 2),
        }
        jets = {name: candidates_of(*sample) for name, sample in samples.items()}

    templates = fit_templates([jets["training"]], LABELS["b"], LABELS["light"])
    for name, sample in jets.items():
        jets[name] = with_jet_weights(sample, templates)
        jets[name]["abs_eta"] = abs(sample.eta)
    taught, tagger = jets.pop("training"), Bdt(features=PAPER)
    target = np.asarray(taught.label == LABELS["light"]).astype(int)
    state = tagger.fit(TrainingSet(taught, target, np.ones(len(taught)), (1.0,), SEED))
    plain, fast = (measurements(s, tagger.score(state, s), taught) for s in jets.values())

    print(f"\n{'':36}{'plain':>22}{'factorised':>22}{'pull':>7}")
    pulls = []
    for name, (value, error) in plain.items():
        pulls.append((fast[name][0] - value) / np.hypot(error, fast[name][1]))
        cells = (f"{v:11.4g} ± {e:8.2g}" for v, e in (plain[name], fast[name]))
        print(f"{name:36}{''.join(cells)}{pulls[-1]:7.1f}")
    largest = np.abs(pulls).max()
    chance = 1 - (1 - 2 * stats.norm.sf(largest)) ** len(pulls)
    print(
        f"\n{len(pulls)} pulls: rms {np.sqrt(np.mean(np.square(pulls))):.2f}, largest {largest:.1f}"
    )
    print(f"Independent unbiased pulls give a larger one {chance:.0%} of the time.")


if __name__ == "__main__":
    main()
