"""puma's ROC plot, for benchmarks/ntuples.py. It runs in puma's own environment.

    python puma_roc.py results|arrays FILE FOLDER TAGGER...

`results` is puma's interface from a file to its plots. `arrays` is its leanest route, on which
the user reads the file and calls its functions.
"""

import importlib
import json
import sys
from pathlib import Path

import h5py
import numpy as np

FRACTION = 0.2
EFFICIENCIES = np.arange(30, 96) / 100
LABEL = "HadronConeExclTruthLabelID"


def from_results(path: str, folder: str, names: list[str]) -> None:
    plots = importlib.import_module("puma.hlplots")
    results = plots.Results(signal="bjets", sample="toy", output_dir=folder)
    shares = {"fc": FRACTION, "fu": 1 - FRACTION}
    flavours = ["ujets", "cjets", "bjets"]
    taggers = [plots.Tagger(name, output_flavours=flavours, fxs=dict(shares)) for name in names]
    taggers[0].reference = True
    results.load_taggers_from_file(taggers, path)
    results.plot_rocs(x_range=(EFFICIENCIES[0], EFFICIENCIES[-1]), resolution=len(EFFICIENCIES))


def from_arrays(path: str, folder: str, names: list[str]) -> None:
    puma, utils = importlib.import_module("puma"), importlib.import_module("ftag.utils")
    flavours = importlib.import_module("ftag").Flavours
    with h5py.File(path) as file:
        jets = file["jets"][:]
    plot = puma.RocPlot(n_ratio_panels=2, ylabel="Rejection", xlabel="b efficiency")
    found: dict[str, float] = {}
    members = {label: jets[LABEL] == label for label in (5, 4, 0)}
    for name in names:
        b, c, light = (jets[f"{name}_p{kind}"] for kind in "bcu")
        score = np.log((b + 1e-10) / (FRACTION * c + (1 - FRACTION) * light + 1e-10))
        for metric, kind, label in (("light", "ujets", 0), ("charm", "cjets", 4)):
            values = utils.calculate_rejection(
                score[members[5]], score[members[label]], EFFICIENCIES
            )
            classes = {"rej_class": flavours[kind], "signal_class": flavours["bjets"]}
            curve = puma.Roc(
                EFFICIENCIES, values, n_test=members[label].sum(), label=name, **classes
            )
            plot.add_roc(curve, reference=name == names[0])
            keys = (f"{name} {metric}_rejection {at:g}" for at in EFFICIENCIES)
            found |= dict(zip(keys, values.tolist(), strict=True))
    plot.set_ratio_class(1, flavours["ujets"])
    plot.set_ratio_class(2, flavours["cjets"])
    plot.draw()
    plot.savefig(str(Path(folder, "roc.pdf")))
    Path(folder, "rejections.json").write_text(json.dumps(found))


if __name__ == "__main__":
    route, path, folder, *names = sys.argv[1:]
    {"results": from_results, "arrays": from_arrays}[route](path, folder, names)
