"""Time tagscan beside what a physicist would use instead, on the same cores.

    python benchmarks/compare.py [ROW ...] [--peers FOLDER] [--folder FOLDER] [--cores N]

Delphes and TMVA are optional: micromamba create -p FOLDER -c conda-forge delphes. The machine
should be idle. `paper` starts from nothing; the later rows use its nominal point, and build that
if it is missing.
"""

import argparse
import os
import platform
import tempfile
from pathlib import Path

import fcc
import hepmc
import ntuples
import stages
import studies
import taggers
import transformer
from timing import Bench

ROWS = {
    "paper": studies.paper,
    "reruns": studies.reruns,
    "quick": studies.quick,
    "outputs": studies.outputs,
    "scale": studies.scale,
    "generation": stages.generation,
    "point": stages.point,
    "layers": stages.layers,
    "fcc": fcc.fcc,
    "hepmc": hepmc.hepmc,
    "spread": hepmc.spread,
    "evaluate": ntuples.evaluate,
    "bdt": taggers.bdt,
    "ann": taggers.ann,
    "forest": taggers.forest,
    "adam": taggers.adam,
    "svm": taggers.svm,
    "transformer": transformer.encoder,
    "epoch": transformer.epoch,
    "weaver": transformer.weaver,
    "tflat": transformer.tflat,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; default all")
    parser.add_argument("--peers", type=Path, help="a conda environment that holds delphes")
    parser.add_argument("--folder", type=Path, help="to keep the results in, for a later run")
    parser.add_argument("--cores", type=int, default=2, help="for whole studies; stages take one")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no row {', '.join(unknown)}. The rows: {', '.join(ROWS)}")
    if arguments.peers and not (arguments.peers / "bin/DelphesPythia8").exists():
        parser.error(f"--peers {arguments.peers}: holds no bin/DelphesPythia8")
    os.environ.update(
        dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    )
    print(f"{platform.platform()}, {os.cpu_count()} cores. Memory is the largest process's peak.\n")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.folder or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        bench = Bench(
            folder, Path(scratch), arguments.peers and arguments.peers.resolve(), arguments.cores
        )
        for name in arguments.rows or ROWS:
            for line in ROWS[name](bench):
                print(f"{name:12}{line}", flush=True)


if __name__ == "__main__":
    main()
