"""Compare the layered tracker's widths with those of Delphes's TrackCovariance, on its own cards.

    micromamba create -p ~/peers -c conda-forge delphes
    python benchmarks/tracker.py ~/peers [--all]

Both get the same positive pions. Delphes reports each track's errors, and ours are those that the
track is smeared with. The table gives our width over Delphes's: its lowest and its highest value.
"""

import argparse
import re
import subprocess
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pyhepmc
import uproot

from tagscan.detector.delphes import read_card
from tagscan.detector.design import widths
from tagscan.detector.settings import Detector
from tagscan.physics.constants import PION

CARDS = ("IDEA", "FCCeeDetWithSiTracking")
PT = (0.5, 1, 2, 3, 5, 10, 30, 100)
THETA = {90: "barrel", 70: "barrel", 45: "barrel", 30: "forward", 20: "forward", 15: "forward"}
START = (0, 5, 16, 25, 50)  # mm from the beam: inside the pipe, and beyond one to three layers
_AROUND = """
set ExecutionPath {{ParticlePropagator TrackSmearing TreeWriter}}
module ParticlePropagator ParticlePropagator {{
  set InputArray Delphes/stableParticles
  set Radius 2.25
  set HalfLength 2.5
  set Bz $B
}}
{module}
module TreeWriter TreeWriter {{
  add Branch TrackSmearing/tracks Track Track
}}
"""


def delphes_widths(peers: Path, card: Path, pions: pd.DataFrame, folder: Path) -> pd.DataFrame:
    with pyhepmc.open(folder / "pions.hepmc", "w") as file:
        for number, (pt, theta, start) in enumerate(pions.to_numpy().tolist()):
            cot, event = 1 / np.tan(np.radians(theta)), pyhepmc.GenEvent()
            momentum = (pt, 0, pt * cot, np.sqrt(pt**2 * (1 + cot**2) + PION**2))
            vertex = pyhepmc.GenVertex((start, 0, start * cot, 0))
            vertex.add_particle_in(pyhepmc.GenParticle(momentum, 310, 2))
            vertex.add_particle_out(pyhepmc.GenParticle(momentum, 211, 1))
            event.add_vertex(vertex)
            event.event_number, event.weights = number, [1.0]
            file.write(event)
    text = card.read_text()
    field, module = (
        re.findall(pattern, text)[0]
        for pattern in (r"(?m)^set B .*", r"(?ms)^module TrackCovariance.*?^\}")
    )
    module = module.replace("TrackMergerPre/tracks", "ParticlePropagator/chargedHadrons")
    (folder / "card.tcl").write_text(field + _AROUND.format(module=module))
    words = [peers / "bin/DelphesHepMC3", "card.tcl", f"{card.stem}.root", "pions.hepmc"]
    subprocess.run(list(map(str, words)), cwd=folder, check=True, capture_output=True)
    with uproot.open(folder / f"{card.stem}.root") as root:
        tree, names = (
            root["Delphes"],
            {"d0": "ErrorD0", "z0": "ErrorDZ", "error": "ErrorPT", "pt": "PT"},
        )
        found = {
            ours: [next(iter(own), np.nan) for own in tree[f"Track.{theirs}"].array().tolist()]
            for ours, theirs in names.items()
        }
    table = pd.DataFrame(found)  # Its error on pT is that on 1/pT, times the smeared pT squared.
    return table.assign(relative_pt=table.pop("error") / table.pop("pt") ** 2 * pions.pt)[
        ["d0", "z0", "relative_pt"]
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, help="a conda environment that holds delphes")
    parser.add_argument("--all", action="store_true", help="print every pion")
    arguments = parser.parse_args()
    peers, rows = arguments.peers.resolve(), [(p, t, s) for s, p, t in product(START, PT, THETA)]
    pions = pd.DataFrame(rows, columns=["pt", "theta", "start"])
    for name in CARDS:
        card = peers / f"cards/delphes_card_{name}.tcl"
        with tempfile.TemporaryDirectory() as folder:
            theirs = delphes_widths(peers, card, pions, Path(folder))
        detector = Detector.model_validate(read_card(card))
        ours = pd.concat(
            pd.DataFrame(widths(detector, np.array(PT)[:, None], np.array([*THETA]), start))
            for start in START
        ).reset_index()
        ratios = pions.join(ours[theirs.columns] / theirs)
        if arguments.all:
            print(ratios.round(3).to_string())
        ratios["relative_pt"] = ratios.relative_pt.where(ratios.pt >= 2)
        ratios["region"] = ratios.pop("theta").map(THETA)
        lost = [int(side.d0.isna().sum()) for side in (ours, theirs)]
        print(
            f"\n{name}: of {len(pions)} pions we find no track for {lost[0]}, Delphes for {lost[1]}"
        )
        print(ratios.drop(columns="pt").groupby(["start", "region"]).agg(["min", "max"]).round(3))


if __name__ == "__main__":
    main()
