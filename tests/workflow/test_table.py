"""The tutorial's study of a table, from its files to the report and the exports."""

import re

import numpy as np
import pytest
import uproot
import yaml

from support import ROOT
from tagscan.results import Results
from toy_tables import toy_jets, toy_tracks, write_root


def test_the_tutorials_study_runs(empty):
    text = (ROOT / "docs/ntuples_tutorial.md").read_text(encoding="utf-8")
    study, module = re.findall(r"```(?:yaml|python)\n(.*?)```", text, re.DOTALL)
    quicker = {"trainings": "pooled", "replicas": 0, "evaluation": {"resamples": 50}}
    empty.write("config/studies/mine.yaml", study + yaml.safe_dump(quicker))
    empty.write("mine.py", module)
    jets = toy_jets(9000).rename(columns={"good": "new", "poor": "old"})
    tracks = toy_tracks(jets)
    for name, own in (("jets", jets), ("jes_up", jets.assign(new=jets.new + 0.5))):
        write_root(empty.folder / f"{name}.root", dict(own) | {n: tracks[n] for n in tracks.fields})
    empty.run("mine", "results/mine/exports/nominal/test.root")

    folder = empty.folder / "results/mine"
    exported = uproot.open(folder / "exports/nominal/test.root")["jets"].arrays()
    np.testing.assert_array_equal(exported.theirs_pooled, jets.new.to_numpy()[exported.event])
    shifts = Results(folder).comparisons().query("metric == 'fixed_cut_efficiency' and at == 0.6")
    shifts = shifts.query("point == 'jes_up' and ref_point == 'nominal'").set_index("tagger").ratio
    assert shifts["bdt"] == 1  # It does not take `new`.
    assert shifts["theirs"] == pytest.approx(0.774 / 0.6, abs=0.08)
    assert "labels are outside the classes" in (folder / "report.html").read_text()
