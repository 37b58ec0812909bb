"""`tagscan evaluate` against puma, making the same ROC plot from the same HDF5 file.

Each program has one core, and its time is the CPU's, start-up included.
"""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import h5py
import numpy as np
from scipy import special

from timing import Bench, Used, against, alone

TAGGERS = {"DL1": 1.25, "GN1": 1.1, "GN2": 1.0}  # with the width of each one's noise
WORKING_POINTS = (0.6, 0.7, 0.77, 0.85)
_MEANS = {5: (2.9, 0.6, 0), 4: (0.4, 1.2, 0), 0: (0, 0.2, 1.7), 15: (0.3, 0.8, 0.3)}  # of logits
_AT_ONCE = 1_000_000
_ROUTES = {"results": "puma's Results", "arrays": "puma's functions, on arrays read by hand"}


def write_jets(path: Path, count: int) -> tuple[float, None]:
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
    return 0, None


def _timed(words: Sequence[object], folder: Path) -> Used:
    """A command's CPU time. It may keep its bytecode, as an installed program has it."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    with (folder / "output.log").open("w") as log:
        process = subprocess.Popen(
            list(map(str, words)), cwd=folder, stdout=log, stderr=log, env=environment
        )
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise SystemExit((folder / "output.log").read_text())
    return Used(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def _compared(python: str, jets: int, folder: Path) -> Iterator[str]:
    # A child inherits its parent's peak memory, so the parent must stay small.
    alone(write_jets, path := folder / "jets.h5", jets)
    tagscan, at = Path(sys.executable).with_name("tagscan"), ("--at", *WORKING_POINTS)
    ours = _timed([tagscan, "evaluate", path, "--score", *TAGGERS, *at, "-o", "ours"], folder)
    script = Path(__file__).with_name("puma_roc.py").resolve()
    for route, name in _ROUTES.items():
        output = Path(tempfile.mkdtemp(dir=folder))
        theirs = _timed([python, script, route, path, output, *TAGGERS], folder)
        yield f"{against(ours, name, theirs)} ({jets} jets)"
    expected = json.loads((output / "rejections.json").read_bytes())
    with (folder / "ours/metrics.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["high"] and row["at"]]
    found = {f"{row['tagger']} {row['metric']} {row['at']}": float(row["value"]) for row in rows}
    differences = [abs(found[key] / value - 1) for key, value in expected.items() if key in found]
    yield f"{len(differences)} rejections differ from puma's by at most {max(differences):.1e}."


def evaluate(bench: Bench) -> Iterator[str]:
    """It needs puma-hep in the Python that the variable PUMA_PYTHON names."""
    if not (python := shutil.which(os.environ.get("PUMA_PYTHON", ""))):
        yield "Skipped: set PUMA_PYTHON to the Python of an environment with puma-hep."
        return
    python = str(Path(python).absolute())
    list(_compared(python, 1000, bench.scratch))  # Both fill their caches of fonts and bytecode.
    for jets in (1000, 10_000_000):
        yield from _compared(python, jets, bench.scratch)
