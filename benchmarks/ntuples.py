"""Time `tagscan evaluate` beside puma making the same ROC plot from the same HDF5 file.

    python benchmarks/ntuples.py --puma PYTHON [--jets 10000000] [--folder FOLDER]

PYTHON is that of an environment with puma: pip install puma-hep. Each program has one core, and
its time is the CPU's, start-up included.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
from scipy import special

TAGGERS = {"DL1": 1.25, "GN1": 1.1, "GN2": 1.0}  # with the width of each one's noise
WORKING_POINTS = (0.6, 0.7, 0.77, 0.85)
_MEANS = {5: (2.9, 0.6, 0), 4: (0.4, 1.2, 0), 0: (0, 0.2, 1.7), 15: (0.3, 0.8, 0.3)}  # of logits
_AT_ONCE = 1_000_000


def write_jets(path: Path, count: int) -> None:
    """A file in ATLAS's layout, with three correlated taggers and four jets an event."""
    probabilities = [f"{name}_p{kind}" for name in TAGGERS for kind in "bcu"]
    fields = [("eventNumber", "i8"), ("HadronConeExclTruthLabelID", "i4")]
    fields += [(name, "f4") for name in ("pt", "eta", *probabilities)]
    rng = np.random.default_rng(1)
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("jets", (count,), fields)
        for start in range(0, count, _AT_ONCE):
            jets = np.empty(size := min(_AT_ONCE, count - start), fields)
            kind = rng.choice(len(_MEANS), size, p=[0.4, 0.1, 0.48, 0.02])
            jets["eventNumber"] = (start + np.arange(size)) // 4
            jets["HadronConeExclTruthLabelID"] = np.array(list(_MEANS))[kind]
            jets["pt"] = 1000 * (20 + rng.exponential(50, size))
            jets["eta"] = rng.uniform(-2.5, 2.5, size)
            shared = 0.8 * rng.standard_normal((size, 3))
            for name, width in TAGGERS.items():
                noise = width * (shared + 0.5 * rng.standard_normal((size, 3)))
                found = special.softmax(np.array(list(_MEANS.values()))[kind] + noise, axis=1)
                for own, column in zip("bcu", found.T, strict=True):
                    jets[f"{name}_p{own}"] = column
            dataset[start : start + size] = jets


def timed(words: Sequence[object], folder: Path) -> tuple[float, float]:
    """A command's CPU seconds, and its peak memory in MB."""
    one_core = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    with (folder / "output.log").open("w") as log:
        process = subprocess.Popen(
            list(map(str, words)), cwd=folder, stdout=log, stderr=log, env=os.environ | one_core
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise SystemExit((folder / "output.log").read_text())
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def compare(puma: Path, jets: int, folder: Path) -> None:
    """Print each program's time, and how far their rejections differ."""
    if not (path := folder / f"jets_{jets}.h5").exists():
        # A child inherits its parent's peak memory, so the parent must stay small.
        subprocess.run([sys.executable, __file__, "--write", path, "--jets", str(jets)], check=True)
    tagscan = Path(sys.executable).with_name("tagscan")
    at = ("--at", *WORKING_POINTS)
    ours, memory = timed(
        [tagscan, "evaluate", path, "--score", *TAGGERS, *at, "-o", "ours"], folder
    )
    print(f"{jets:,} jets\n  tagscan evaluate: {ours:.1f} s, {memory:.0f} MB", flush=True)
    script = Path(__file__).with_name("puma_roc.py").resolve()
    for route in ("results", "arrays"):
        with tempfile.TemporaryDirectory(dir=folder) as output:
            seconds, memory = timed([puma, script, route, path, output, *TAGGERS], folder)
            if route == "arrays":
                theirs = json.loads(Path(output, "rejections.json").read_bytes())
        print(f"  puma, from {route}: {seconds:.1f} s, {memory:.0f} MB; {seconds / ours:.1f} x")
    with (folder / "ours/metrics.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["high"] and row["at"]]
    keyed = {f"{row['tagger']} {row['metric']} {row['at']}": float(row["value"]) for row in rows}
    differences = [abs(keyed[key] / value - 1) for key, value in theirs.items() if key in keyed]
    print(f"  {len(differences)} rejections differ from puma's by at most {max(differences):.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--puma", type=Path, metavar="PYTHON")
    parser.add_argument("--jets", type=int, nargs="+", default=[1000, 10_000_000])
    parser.add_argument("--folder", type=Path, help="to keep the files in, for a later run")
    parser.add_argument("--write", type=Path, metavar="FILE", help="only write such a file")
    arguments = parser.parse_args()
    if arguments.write:
        return write_jets(arguments.write, arguments.jets[0])
    if not arguments.puma:
        parser.error("--puma is required")
    with tempfile.TemporaryDirectory() as scratch:
        (folder := (arguments.folder or Path(scratch)).resolve()).mkdir(parents=True, exist_ok=True)
        for jets in arguments.jets:
            compare(arguments.puma.absolute(), jets, folder)
    return None


if __name__ == "__main__":
    main()
