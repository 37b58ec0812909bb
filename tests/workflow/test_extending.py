"""A user's own steps, and a user's own Snakefile."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from scipy.stats import norm

from event_files import hepmc_events, write_hepmc
from support import ROOT, TAGSCAN, reconstructed, shipped
from tagscan.results import Results

TOY = """\
channel: toy.Colours
sizes: {A: 2000, C: 2000, validation: 2000, test: 8000}
taggers: {centred: {kind: toy.Centred}, bdt: {trees: 60, depth: 2, learning_rate: 0.2}}
trainings: single
replicas: 0
evaluation: {working_points: 0.6, resamples: 50}
scans:
  width: {setting: detector.meter.width, values: 2, retrain: false}
  step: {setting: source.step, values: 0.25, retrain: false}
"""
FROM_FILES = """\
channel: hemispheres
source: {files: events/z.hepmc, split: {A: 0.3, C: 0.1, validation: 0.2}}
sizes: {A: 15, C: 10, validation: 10, test: 20}
signal: b
taggers: {fisher: {features: [n_displaced, sv_mass]}}
trainings: single
replicas: 0
evaluation: {resamples: 50}
"""


def test_a_channel_from_outside_with_four_classes_gets_its_report(empty):
    shutil.copy(ROOT / "tests/plugins/toy.py", empty.folder)
    empty.write("config/studies/toy.yaml", TOY)
    empty.run("toy")
    results = Results(empty.folder / "results/toy")
    assert "green-pion rejection" in (results.folder / "report.html").read_text("utf-8")
    rows = results.metrics().query("metric == 'green_rejection'")
    for point, separation in (("nominal", 1), ("width_2", 0.5), ("step_0.25", 0.25)):
        found = rows[rows.point == point].value.tolist()
        assert found == pytest.approx([1 / norm.sf(norm.isf(0.6) + separation)] * 2, rel=0.07)
    assert {"blue_rejection", "grey_rejection"} < set(results.metrics().metric)

    code = (empty.folder / "toy.py").read_text()
    empty.write("toy.py", code.replace("Gaussian error", "normal error"))
    assert empty.would_run("toy") == {}
    empty.write("toy.py", code.replace("+ noise", "- noise"))
    assert empty.would_run("toy")["reconstruct_jets"] == 5


def test_a_wide_tagger_retrains_no_other(project):
    before = Results(project.results).metrics()
    project.change({"taggers": {"fisher_wide": {"features": "wide", "scans": "none"}}})
    project.change({"taggers": {"fisher_wide": {"trainings": "single"}}})
    assert project.would_run("tiny")["train_tagger"] == 1
    project.run(target := "results/tiny/metrics.csv")
    after = Results(project.results).metrics()
    assert after[after.tagger != "fisher_wide"].value.tolist() == before.value.tolist()
    assert {"sv_mass", "n_displaced"} < set(Results(project.results).candidates("A").fields)
    assert project.would_run(target) == {}


def test_the_documented_snakefile_makes_our_events_and_reads_our_results(empty):
    manual = (ROOT / "docs/running.md").read_text("utf-8")
    (example,) = re.findall(r"(?s)```\w*\n(from tagscan\.fingerprints.*?)```", manual)
    empty.write(
        "Snakefile", example.replace("ttbar.lhe", "z.hepmc").replace("my_generator", "cat z")
    )
    with (empty.folder / "Snakefile").open("a") as file:
        file.write('\nonstart:\n    print("starting for", config["who"])\n')
    empty.write("plot.py", "import shutil\nshutil.copy(snakemake.input[0], snakemake.output[0])")
    empty.write("config/studies/mine.yaml", FROM_FILES)
    command = [Path(TAGSCAN).with_name("snakemake"), "--cores", "2", "plots/mine.pdf"]
    command += ["--config", "who=me"]
    seen = []
    for seed, options in ((1, []), (2, ["--forcerun", "my_events"])):
        write_hepmc(empty.folder / "z", hepmc_events(400, seed))
        done = subprocess.run(
            [*command, *options], cwd=empty.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        assert "starting for me" in done.stdout
        seen.append((empty.folder / "plots/mine.pdf").read_text())
        assert seen[-1] == (empty.folder / "results/mine/metrics.csv").read_text()
    assert "purity" in seen[0]
    assert seen[0] != seen[1]
    assert (empty.folder / "results/mine/previous/metrics.csv").read_text() == seen[0]
    assert len(list(empty.folder.glob("results/_samples/*/"))) == 2


def test_an_including_snakefiles_configfile_counts(empty):
    empty.write("my.yaml", "study: tiny\noverrides: {sede: 2}")
    include = 'from tagscan.fingerprints import WORKFLOW\ninclude: WORKFLOW / "Snakefile"\n'
    empty.write("Snakefile", f'{include}configfile: "my.yaml"')
    command = [Path(TAGSCAN).with_name("snakemake"), "-n", "results/tiny/metrics.csv"]
    done = subprocess.run(command, cwd=empty.folder, capture_output=True, text=True)
    assert "my.yaml: overrides: sede: unknown key" in done.stdout + done.stderr


def test_a_part_from_outside_acts_in_a_shipped_channel(b_shard, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests/plugins")
    detector = shipped("quick", {"detector": {"cap": {"kind": "toy.Blinkers"}}}).pipeline.detector
    usual, blinkered = (
        reconstructed(b_shard, detector=own)
        for own in (detector.model_dump(exclude={"cap"}), detector)
    )
    up, down = abs(usual.phi - 1.57) < 1, abs(usual.phi + 1.57) < 1
    assert blinkered[up].sv_mass.tolist() == usual[up].sv_mass.tolist()
    assert sum(blinkered[down].n_tracks) == 0 < sum(usual[down].n_tracks)
