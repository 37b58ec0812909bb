"""The samples as a tagger gets them are disjoint and complete, for every source and channel."""

from itertools import combinations

import numpy as np
import pytest

from event_files import hepmc_events, lhe_text, write_hepmc
from support import Builder, shipped
from tagscan.errors import UserError
from tagscan.evaluate import scoring
from tagscan.taggers.fisher import Fisher
from tagscan.train import trainings

SIZES = {"A": 20, "C": 30, "validation": 25, "test": 35}
QUICK = {"pythia": ["PartonLevel:MPI = off"]}
QUARTERS = {"split": {"A": 0.25, "C": 0.25, "validation": 0.25}}
SOURCES = {
    "factorised": ("quick", {"jets_per_shard": 100, "decays_per_event": 10, **QUICK}),
    "plain": ("quick", {"jets_per_shard": 100, "method": "plain", **QUICK}),
    "card": ("quick", {"jets_per_shard": 100, "card": "ttbar", "higgs_mass": None, **QUICK}),
    "lhe": ("quick", {"files": "*.lhe", **QUARTERS, **QUICK}),
    "hepmc": ("quick", {"files": "*.hepmc", **QUARTERS}),
    "hemispheres": ("lep_charm", {"events_per_shard": 100}),
    "muons": ("lep_muon", {"events_per_shard": 1000, "candidates_per_event": 0.04}),
    "b_mesons": ("belle2", {"events_per_shard": 100}),
}


def builder_of(source, folder):
    name, settings = SOURCES[source]
    for number in (1, 2):
        if source == "lhe":
            (folder / f"{number}.lhe").write_text(lhe_text([1.0] * 200, pt=100.0 + number))
        elif source == "hepmc":
            write_hepmc(folder / f"{number}.hepmc", hepmc_events(300, number))
    parent = shipped(name)
    changes = {
        "source": settings,
        "sizes": SIZES,
        "trainings": ["single", "pooled"],
        "taggers": dict.fromkeys(parent.taggers) | {"fisher": {"trainings": None}},
        **dict.fromkeys(("scans", "verdicts", "published")),
    }
    if name == "quick":
        changes["label"] = "hadron"
    return Builder(shipped(name, changes), folder)


@pytest.mark.parametrize("source", SOURCES)
def test_a_tagger_gets_disjoint_and_complete_samples(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    builder, fitted, scored, truth = builder_of(source, tmp_path), [], [], {}
    fit, score, inputs = Fisher.fit, Fisher.score, Fisher.inputs

    def noting_truth(tagger, candidates):
        """A tagger is not told which candidates it has, so note that as its inputs are taken."""
        seen = inputs(tagger, candidates)
        truth[id(seen)] = seen, candidates
        return seen

    monkeypatch.setattr(Fisher, "inputs", noting_truth)
    monkeypatch.setattr(Fisher, "fit", lambda *a: fitted.append(a[1]) or fit(*a))
    monkeypatch.setattr(Fisher, "score", lambda *a: scored.append(a[2]) or score(*a))
    monkeypatch.setattr(scoring, "_BESIDE_SCORES", (*scoring._BESIDE_SCORES, "pt", "eta"))
    builder.model("fisher")
    scored.clear()
    builder.scores("fisher")
    single, pooled = (taught.candidates for taught in fitted)

    def rows(*handed):
        tables = [truth[id(seen)][1] for seen in handed]
        names = ("group", "label", "pt", "eta")
        return {row for t in tables for row in zip(*(t[n].tolist() for n in names), strict=True)}

    assert rows(single) < rows(pooled)
    samples = {
        "A": rows(single),
        "C": rows(pooled) - rows(single),
        "validation": rows(fitted[0].validation.candidates),
        "test": rows(*scored),
    }
    for role, sample in samples.items():
        counts = np.unique([label for _, label, *_ in sample], return_counts=True)[1]
        assert counts.tolist() == [SIZES[role]] * len(builder.plan.study.labels), role
    for one, other in combinations(samples.values(), 2):
        assert not {row[0] for row in one} & {row[0] for row in other}
        # Nor is an event there twice, under two numbers.
        assert not {row[2:] for row in one if row[2]} & {row[2:] for row in other}


def test_overlapping_samples_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    builder = builder_of("b_mesons", tmp_path)
    task, model = builder.plan.train_tagger("nominal", "fisher"), builder.model("fisher")
    paths, samples = (
        builder.candidates(builder.plan.training_parts("nominal", "fisher")),
        task.params.samples,
    )
    twice = task.params.model_copy(update={"samples": samples | {"validation": samples["C"]}})
    with pytest.raises(UserError, match="C and validation share 60 production events"):
        trainings.train(twice, paths)
    with pytest.raises(UserError, match="test and A, C or validation share 20 production"):
        scoring.write_scores(samples["A"], tmp_path / "scores.root", paths, [model], [])
