import gzip
import re

import yaml

from event_files import hepmc_events, lhe_text, run_card, write_hepmc, zh_lhe_text
from support import ROOT
from tagscan.study.library import Library

DIJETS = ["HardQCD:qq2qq = on", "PhaseSpace:pTHatMin = 60", "PartonLevel:MPI = off"]


def test_every_example_of_the_page_on_events_loads(tmp_path, monkeypatch):
    """An example that is no whole study changes the first one."""
    monkeypatch.chdir(tmp_path)
    for folder in ("runs/1", "zh", "mlm", "low", "high", "studies"):
        (tmp_path / folder).mkdir(parents=True)
    for folder, header in (("runs/1", ""), ("mlm", run_card(ickkw=1, xqcut=20))):
        text = lhe_text([1.0], header=header)
        (tmp_path / folder / "a.lhe.gz").write_bytes(gzip.compress(text.encode()))
    (tmp_path / "zh/a.lhe").write_text(zh_lhe_text([5]))
    for seed, folder in enumerate(("low", "high")):
        weights = [{"0": 1.0, "MUR1_MUF1": 1.0, "MUR2_MUF1": 0.9}]
        write_hepmc(tmp_path / folder / "a.hepmc", hepmc_events(1, seed, weights, lines=DIJETS))
    page = (ROOT / "docs/events.md").read_text(encoding="utf-8")
    first, *others = map(yaml.safe_load, re.findall(r"(?s)```yaml\n(.*?)```", page))
    assert len(others) > 5
    for example in (first, *others):
        (tmp_path / "studies/mine.yaml").write_text(yaml.safe_dump(first | example))
        study = Library([tmp_path, ROOT / "config"]).load("mine")
        assert study.source.kind == "files"
