"""Check reweighting against regenerated events, and measure what it costs.

    python benchmarks/modelling.py [ROW ...] [--folder FOLDER] [--cores N]

docs/systematics.md has the results. A folder that has run `paper` spares `cost` its samples.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from tagscan.arrays import Array, Table, concatenate, take
from tagscan.data.history import History
from tagscan.data.truth import Origin
from tagscan.evaluate.records import Measure, PointEvaluation, Series
from tagscan.evaluate.shifts import Shift, shift
from tagscan.flow import records
from tagscan.generate import pythia
from tagscan.generate.batch import block_of
from tagscan.generate.checks import setting_in
from tagscan.modelling.generator import with_weights
from tagscan.modelling.settings import Modelling
from tagscan.modelling.weights import event_weights
from tagscan.results import Results
from tagscan.sources.annihilation import Annihilation
from tagscan.sources.higgs import Higgs
from tagscan.sources.protons import Counts
from timing import Bench

B_HADRONS = (511, 521, 531, 541, 5122, 5132, 5232, 5332)
# Without these, the weights leave out soft emissions and temper the rest, which no setting of
# the shower itself does.
EXACT_SHOWER = ("FSRpTmin2Fac = 0", "muSoftCorr = off", "deltaAlphaSmax = 1")
STABLE = ("PDF:lepton = off", *(f"{pdg}:mayDecay = off" for pdg in B_HADRONS))
TWENTY = {
    "b_lifetime": (0.9, 1.1),
    "c_lifetime": (0.9, 1.1),
    "b_species.baryons": (0.85, 1.15),
    "c_species.Dplus": (0.97, 1.03),
    "b_multiplicity": (-0.06, 0.06),
    "c_multiplicity": (-0.05, 0.05),
    "splitting_bb": (0.5, 1.5),
    "splitting_cc": (0.5, 1.5),
    "kaon_rate": (0.9, 1.1),
    "lambda_rate": (0.9, 1.1),
}


def write_study(bench: Bench, name: str, **settings: Any) -> Path:
    """Write a study's file, and return the folder of its results."""
    (folder := bench.folder / "config/studies").mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    return Path("results", name)


def in_words(found: Shift | None) -> str:
    return f"{100 * found.value:+.2f} ± {100 * found.error:.2f}%" if found else "n/a"


def closure(bench: Bench) -> Iterator[str]:
    """Large shifts, each by weights and by Pythia's own setting, on what they should move."""
    longer = [f"{n}:tau0 = {1.5 * float(setting_in((), f'{n}:tau0') or 0)}" for n in B_HADRONS]
    cases: dict[str, tuple[dict[str, float], list[str]]] = {
        "lifetime": ({"b_lifetime": 1.5}, longer),
        "rb": ({"b_fragmentation": 0.2}, ["StringZ:rFactB = 1.055"]),
        "splitting": ({"splitting_bb": 0, "splitting_cc": 0}, ["TimeShower:nGluonToQuark = 3"]),
        "scale": ({"fsr_scale": 2}, ["TimeShower:renormMultFac = 4"]),
    }
    scans: dict[str, Any] = {}
    for name, (keys, lines) in cases.items():
        setting = [f"modelling.{key}" for key in keys]
        scans[name] = {"setting": setting, "values": {"weights": list(keys.values())}}
        scans[f"{name}new"] = {"setting": "source.pythia", "values": {"events": lines}}
        scans[f"{name}new"]["retrain"] = False
    alone = {name: {"kind": "variable", "features": name} for name in ("sv_fraction", "n_tracks")}
    # The shower's weights leave out that of multiple interactions too.
    lines = ["PartonLevel:MPI = off", *(f"UncertaintyBands:{line}" for line in EXACT_SHOWER)]
    results = write_study(
        bench,
        "closure",
        source={"pythia": lines, "jets_per_shard": "20k"},
        detector="paper",
        label="parton",
        sizes={"A": "20k", "C": "20k", "validation": "20k", "test": "60k"},
        trainings="single",
        replicas=0,
        taggers={"bdt": {"trees": 100, "learning_rate": 0.2}, **alone},
        evaluation={"working_points": [0.3, 0.6], "headline": 0.6},
        scans=scans,
    )
    bench.tagscan(results / "metrics.csv")

    def rate(point: str, tagger: str, of: str) -> Any:
        details = PointEvaluation.load(results / f"points/{point}/evaluation.npz").details
        return details[f"{tagger}/single/nominal/{of}/resampled"][int(tagger == "bdt"), 0]

    yield "| change | share that passes | reweighted | regenerated | pull |"
    watched = [
        ("bdt", "signal"),
        ("bdt", "light"),
        ("sv_fraction", "signal"),
        ("n_tracks", "light"),
    ]
    for name, (tagger, of) in ((name, own) for name in cases for own in watched):
        nominal, weights, events = (
            rate(point, tagger, of) for point in ("nominal", f"{name}_weights", f"{name}new_events")
        )
        apart = shift(weights, events)
        pull = f"{apart.value / apart.error:+.1f}" if apart else "n/a"
        shifts = " | ".join(in_words(shift(own, nominal)) for own in (weights, events))
        yield f"| {name} | {tagger}, {of} | {shifts} | {pull} |"


def _z_decays(lines: Sequence[str], keys: Collection[str]) -> tuple[History, Table]:
    """The history of Z -> bb events, and for each the mean x of its b hadrons and its particles."""
    source = Annihilation(events_per_shard=30_000, pythia=(*lines, *STABLE))
    weighted, histories, seen = with_weights(source, keys), [], []
    for batch in weighted.batches(source.shard("test", "b", 0), seed=1 + len(lines)):
        histories.append(block_of(batch, source.stored, 0).history["events"])
        heavy, count = take(batch.heavy, batch.heavy["origin"] == Origin.BOTTOM), len(batch.weight)
        energy, hadrons = (np.bincount(heavy["event"], w, count) for w in (heavy["e"], None))
        x = 2 * energy / np.maximum(hadrons, 1) / source.energy
        particles = np.bincount(batch.own["event"], minlength=count)
        seen.append({"number": x, "x of b hadrons": x, "particles": particles})
    events = concatenate(seen)
    return History(concatenate(histories) | {"number": events.pop("number")}, {}), events


def generator(bench: Bench) -> Iterator[str]:
    """Pythia's weights against its own settings, before any detector, where errors are small."""
    exact = [
        "TimeShower:pTmin = 2",
        "UncertaintyBands:FSRpTmin2Fac = 1",
        "UncertaintyBands:muSoftCorr = off",
    ]
    cases = [
        ("b_fragmentation", 0.2, [], "StringZ:rFactB = 1.055", "x of b hadrons"),
        ("b_fragmentation", -0.2, [], "StringZ:rFactB = 0.655", "x of b hadrons"),
        ("b_fragmentation", 0.1, [], "StringZ:rFactB = 0.955", "x of b hadrons"),
        ("fsr_scale", 2, exact, "TimeShower:renormMultFac = 4", "particles"),
        ("fsr_scale", 2, [], "TimeShower:renormMultFac = 4", "particles"),
    ]
    made = cache(_z_decays)
    yield "| change | mean | reweighted | regenerated | pull |"
    for key, value, shared, line, name in cases:
        with pythia.messages():
            (history, before), (_, after) = made((*shared,), (key,)), made((*shared, line), ())
        weights = event_weights(Modelling.model_validate({key: value}), history)
        (nominal, noise), (moved, moved_noise), (new, new_noise) = (
            _mean(*own)
            for own in ((before[name], None), (before[name], weights), (after[name], None))
        )
        paired = float(np.linalg.norm(moved_noise - noise))
        apart = float(np.linalg.norm(np.r_[noise, new_noise]))
        pull = (moved - new) / np.linalg.norm(np.r_[moved_noise, new_noise])
        shifts = (
            f"{100 * (own / nominal - 1):+.2f} ± {error / nominal:.2%}"
            for own, error in ((moved, paired), (new, apart))
        )
        title = f"{key} {value}" + ", all emissions varied" * bool(shared)
        yield f"| {title} | {name} | {' | '.join(shifts)} | {pull:+.1f} |"


def _mean(values: Array, weights: Array | None) -> tuple[float, Array]:
    """A weighted mean, and each event's part in its error."""
    weights = np.ones(len(values)) if weights is None else weights
    mean = float(np.average(values, weights=weights))
    return mean, weights * (values - mean) / weights.sum()


def _generation_seconds(keys: Collection[str]) -> float:
    source, start = (
        with_weights(Higgs(jets_per_shard=Counts(light=8000)), keys),
        time.process_time(),
    )
    for _ in source.batches(source.shard("test", "light", 0), seed=1):
        pass
    return time.process_time() - start


def cost(bench: Bench) -> Iterator[str]:
    """Twenty points of `paper`: their CPU time and storage, and the error of one."""
    scans = {
        f"m{n}": {"setting": f"modelling.{key}", "sigma": list(sigma)}
        for n, (key, sigma) in enumerate(TWENTY.items())
    }
    # Replicas and the SVM, which no scan evaluates, are no part of a frozen point's work.
    taggers = {"svm": None}
    results = write_study(
        bench, "twenty", extends="paper", replicas=0, taggers=taggers, scans=scans
    )
    bench.tagscan(*(f"results/twenty/tables/{scan}.md" for scan in scans))
    evaluations = [*results.glob("points/m*/evaluation.npz")]
    built = dict(records.lineage(results.glob("tables/m*.md")))
    own = [*evaluations, *results.glob("tables/m*.md")]
    seconds = sum(built[path].cpu_seconds for path in own)
    yield f"{len(evaluations)} points and their tables: {seconds:.0f} CPU-s"
    histories = [path for path in built if path.name.startswith("history_")]
    events = [path.with_name(path.name.removeprefix("history_")) for path in histories]
    stored, points, shards = (
        sum(path.stat().st_size for path in paths) for paths in (histories, evaluations, events)
    )
    yield f"histories: {stored / shards:.1%} of their shards; evaluations: {points / 1e6:.1f} MB"

    with pythia.messages():
        plain, *others = (
            _generation_seconds(keys) for keys in ((), ["b_fragmentation"], ["fsr_scale"])
        )
    more = " and ".join(f"{own / plain - 1:.0%}" for own in others)
    yield f"Pythia's weights for fragmentation and for the shower make a shard take {more} longer"

    def efficiency(point: str) -> Any:
        measure = Measure(Series(point, "bdt", "single", "nominal"), "fixed_cut_efficiency", 0.6)
        found = PointEvaluation.load(results / f"points/{point}/evaluation.npz").metrics[measure]
        return found.value * (1 + np.r_[0, found.deviations])

    nominal, longer = efficiency("nominal"), efficiency("m0_1.1")
    paired, apart = shift(longer, nominal), np.sqrt(2) * nominal[1:].std(ddof=1) / nominal[0]
    assert paired
    yield (
        f"10% longer b lifetime: {in_words(paired)}; two separate samples give ± {apart:.2%}, "
        f"{apart / paired.error:.1f} times as much"
    )


def decays(bench: Bench) -> Iterator[str]:
    """Belle II's decay table under the BDT of `belle2`, trained on a fifth of its mesons."""
    results = write_study(
        bench,
        "decays",
        extends="belle2",
        sizes={"A": "50k", "C": "50k"},
        taggers={"transformer": None, "bdt": {"trees": 300, "learning_rate": 0.1}},
        figures=None,
    )
    bench.tagscan("results/decays/tables/decays.md")
    for point in ("nominal", "decays_Belle-II"):
        rows = Results(results).metrics(point).query("metric == 'effective_efficiency'")
        value, low, high = (rows[name].item() for name in ("value", "low", "high"))
        yield f"{point}: effective efficiency {value:.2%} ± {(high - low) / 2:.2%}"


def main() -> None:
    rows = {function.__name__: function for function in (closure, generator, cost, decays)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(rows)}; default all")
    parser.add_argument("--folder", type=Path, help="to work in, and keep; default a temporary one")
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.folder or Path(scratch, "project")).resolve()
        folder.mkdir(exist_ok=True)
        os.chdir(folder)  # Build records name their inputs from here.
        for name in arguments.rows or rows:
            for line in rows[name](Bench(folder, Path(scratch), None, arguments.cores)):
                print(line, flush=True)


if __name__ == "__main__":
    main()
