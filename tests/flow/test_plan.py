"""Which rules a change reruns, by the tasks' keys. tests/workflow shows Snakemake obeying them."""

import ast

import yaml

from event_files import lhe_text
from support import ROOT, SUMMARIES
from tagscan.detect.settings import Dependence, LeptonId
from tagscan.fields import Settings
from tagscan.flow import fingerprints
from tagscan.flow.plan import Plan
from tagscan.flow.samples import sample_key
from tagscan.generate.settings import Counts, Split
from tagscan.study.documents import Layer, as_document
from tagscan.study.library import Library

LIBRARY = Library([ROOT / "config"])
RULES = {
    "shards": "generate_shard",
    "pool": "generate_pool",
    "candidates": "reconstruct_jets",
    "nominal": "reconstruct_jets",
    "models": "train_tagger",
    "frozen": "train_tagger",
    "scores": "score_tagger",
    "evaluations": "evaluate_point",
    "tables": "write_table",
    "summary": "summarise_study",
    "figures": "draw_figures",
    "hepdata": "export_hepdata",
    "corrections": "export_corrections",
}
REPORT = SUMMARIES | {"write_table", "export_corrections"}
EVALUATE = REPORT | {"evaluate_point"}
SCORE = EVALUATE | {"score_tagger"}
TRAIN = SCORE | {"train_tagger"}
RECONSTRUCT = TRAIN | {"reconstruct_jets"}
GENERATE = RECONSTRUCT | {"generate_shard"}
EVERYTHING = GENERATE | {"generate_pool"}
POOL = RECONSTRUCT - {"train_tagger"} | {"generate_pool"}
LAYER = "[{radius: 30, radiation_lengths: 0.01, interaction_lengths: 0}]"

# A new value for every setting, and the rules that it must rerun. `A & B` changes two together.
CHANGES = {
    "title: New": REPORT,
    "seed: 2": EVERYTHING,
    "channel: jets": set(),
    "source.card: ttbar & label: hadron": GENERATE,
    "source.files: ANY_FILE & label: hadron": GENERATE,
    "source.split: {A: 0.2} & source.files: ANY_FILE & label: hadron": GENERATE,
    "source.cross_sections: {ANY_FILE: 3} & source.files: ANY_FILE & label: hadron": GENERATE,
    "source.beams: [2212, 2212]": set(),
    "source.weight: null": set(),
    "source.decay_long_lived: false": RECONSTRUCT,
    "source.method: plain": GENERATE,
    "source.energy: 13000": EVERYTHING,
    "source.higgs_mass: 125": GENERATE,
    "source.decays_per_event: 10": GENERATE,
    "source.jets_per_shard: 500": GENERATE,
    "source.pythia: ['Tune:pp = 5']": GENERATE,
    **{
        f"source.jets.{k}": GENERATE
        for k in ("radius: 0.5", "min_pt: 20", "max_eta: 2", "match: 0.2")
    },
    **{f"source.keep.{k}": EVERYTHING for k in ("min_pt: 0.2", "max_eta: 4", "photons: false")},
    "pileup_pool.events: 200": POOL,
    "pileup_pool.pythia: ['Tune:pp = 5']": POOL,
    f"detector.material: {LAYER}": RECONSTRUCT,
    **{
        f"detector.{change}": RECONSTRUCT
        for change in (
            *(
                "field: 4",
                "max_eta: 2.4",
                "max_radius: 100",
                "resolution_scale: 2",
                "mismodel_scale: 2",
            ),
            *(f"resolution.{k}: 0.002" for k in ("d0", "z0", "phi", "cot_theta", "inverse_pt")),
            *("tails.fraction: 0.1", "tails.scale: 2", "efficiency: 0.8", "efficiency_scale: 0.8"),
            *("fakes.rate: 0.1", "fakes.d0: 1", "fakes.z0: 2", "leptons.min_pt: 4"),
            *(f"leptons.{k}: {{efficiency: 1, fake_rate: 0}}" for k in ("electron", "muon")),
            *(f"primary_vertex.{k}" for k in ("fitted: true", "xy: 0.01", "z: 0.01", "scale: 2")),
            *("beam_spot.xy: 0.01", "beam_spot.z: 40"),
            *(
                "jet_resolution.axis: 0.01",
                "jet_resolution.pt: 0.1",
            ),
        )
    },
    **{
        f"reconstruction.{change}": RECONSTRUCT
        for change in (
            *(f"tracks.{k}: 0.6" for k in ("cone", "min_pt", "max_d0", "max_z0_sin_theta")),
            *(
                "jets.min_pt: 30",
                "jets.max_eta: 2",
                "token_tracks.max_d0: 5",
                "significance_with_vertex_error: false",
            ),
            *(
                f"vertex.{k}: 3"
                for k in ("min_significance", "max_track_chi2", "max_pair_chi2", "material_window")
            ),
            *(f"vertex.{k}: 0.03" for k in ("kaon_window", "lambda_window", "photon_mass")),
        )
    },
    # Training with pile-up needs its own half of the pool.
    "detector.pileup.luminosity: 0.01": RECONSTRUCT | {"generate_pool"},
    "detector.pileup.mean: 5 & scans.pileup: null": RECONSTRUCT | {"generate_pool"},
    "label: hadron": RECONSTRUCT,
    "flavours: [b, c, light] & sizes.test.c: 100": GENERATE,
    "sizes.A: 900": TRAIN,
    "sizes.C: 3000": GENERATE,
    "sizes.validation: 900": TRAIN,
    "sizes.test.b: 900": SCORE,
    **{
        f"taggers.bdt.{change}": TRAIN
        for change in (
            *(
                "trees: 30",
                "depth: 2",
                "learning_rate: 0.2",
                "min_child_weight: 1",
                "subsample: 0.5",
            ),
            *("seed: 1", "features: sv_mass", "select: 3", "trainings: single"),
        )
    },
    "taggers.bdt.kind: fisher & taggers.bdt.trees: null & taggers.bdt.learning_rate: null": TRAIN,
    "taggers.bdt.replicas: 2": TRAIN,
    "taggers.bdt.label: Trees": REPORT,
    "taggers.bdt.scans: frozen & scans.size: null": SCORE,
    "trainings: [single, pooled]": TRAIN,
    "cascade.keep: 0.8": TRAIN,
    "cascade.score: 0 & cascade.keep: null": TRAIN,
    "cascade.min_jets: 20": TRAIN,
    "replicas: 2": TRAIN,
    "charm_fraction: 0.1": REPORT,  # There is no charm here.
    "reweight: true": TRAIN,
    "negative_weights: absolute": TRAIN,
    "scans.resolution.values: [1.5, 2]": RECONSTRUCT - {"export_corrections"},
    "scans.resolution.label: Widths": REPORT - {"export_corrections"},
    "grids: {both: [pileup, resolution]}": RECONSTRUCT - {"train_tagger", "export_corrections"},
    "evaluation.working_points: [0.5, 0.6]": EVALUATE,
    "evaluation.headline: 0.7": EVALUATE,
    "evaluation.resamples: 200": EVALUATE,
    "evaluation.pt_bins: [0, 50]": EVALUATE,
    "evaluation.eta_bins: [0, 2]": EVALUATE,
    "verdicts.reference: fisher": REPORT,
    "verdicts.p_value: 0.05": REPORT,
    "published: cascade-b-tagging": REPORT,
}


def study_with(change=""):
    layers = []
    for part in filter(None, change.split(" & ")):
        path, _, value = part.partition(": ")
        document = yaml.load(value, yaml.BaseLoader)
        for key in reversed(path.split(".")):
            document = {key: document}
        layers.append(Layer("change", as_document(document, "change")))
    return Library([ROOT / "tests", *LIBRARY.folders]).load("tiny", layers)


def jobs_of(study):
    found, waiting = {}, [("write_report", Plan("tiny", study).write_report())]
    while waiting:
        rule, task = waiting.pop()
        if (job := (rule, *task.wildcards.values())) not in found:
            found[job] = task.key
            waiting += [(RULES[name], t) for name, tasks in task.needs.items() for t in tasks]
    return found


def rerun(before, after):
    return {job for job, key in after.items() if before.get(job) != key}


def settings_of(settings, path=()):
    for key, value in settings:
        whole = isinstance(value, Counts | Dependence | LeptonId | Split)
        if isinstance(value, Settings) and not whole:
            yield from settings_of(value, (*path, key))
        else:
            yield ".".join((*path, key))


def test_every_setting_reruns_exactly_what_depends_on_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ANY_FILE").write_text(lhe_text([1.0]))
    study = study_with()
    changed = [change.partition(": ")[0] + "." for change in CHANGES]
    names = [*settings_of(study), *settings_of(study.taggers["bdt"], ("taggers", "bdt"))]
    assert [name for name in names if not any(c.startswith(f"{name}.") for c in changed)] == []
    before = jobs_of(study)
    found = {c: {job[0] for job in rerun(before, jobs_of(study_with(c)))} for c in CHANGES}
    assert {c: rules ^ CHANGES[c] for c, rules in found.items() if rules != CHANGES[c]} == {}


def test_a_change_stays_within_its_tagger_its_point_or_its_new_shards():
    before = jobs_of(study_with())

    def jobs(change, *rules):
        return {job[1:] for job in rerun(before, jobs_of(study_with(change))) if job[0] in rules}

    assert {job[2] for job in jobs("taggers.bdt.depth: 2", "train_tagger", "score_tagger")} == {
        "bdt"
    }
    new_value = "scans.resolution.values: [1.5, 2]"
    assert {job[1] for job in jobs(new_value, *RECONSTRUCT - REPORT)} == {"resolution_2"}
    assert {job[1] for job in jobs(new_value, "write_table")} == {"resolution", "systematics"}
    assert {job[1] for job in jobs("sizes.C: 3000", "generate_shard")} == {"C_b_2", "C_light_2"}
    larger = "scans.size.values: [[500, 1000], [1000, 3000]]"
    assert {job[1:] for job in jobs(larger, "reconstruct_jets")} == {
        ("nominal", "C_b_2"),
        ("nominal", "C_light_2"),
    }
    depth = "scans.depth: {setting: taggers.bdt.depth, values: 2}"
    assert jobs(depth, "reconstruct_jets", "train_tagger") == {("tiny", "depth_2", "bdt")}


def test_a_librarys_version_reruns_the_stage_that_it_decides(monkeypatch):
    before, version = jobs_of(study_with()), fingerprints.metadata.version
    caches = (fingerprints.versions, fingerprints.fingerprint)
    for library, rules in (
        ("xgboost-cpu", TRAIN),
        ("numba", RECONSTRUCT),
        ("fastjet", EVERYTHING),
        ("matplotlib", {"draw_figures", "write_report"}),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(
                fingerprints.metadata,
                "version",
                lambda name, new=library: "99" if name == new else version(name),
            )
            for cache in caches:
                cache.cache_clear()
            assert {job[0] for job in rerun(before, jobs_of(study_with()))} == rules
    for cache in caches:
        cache.cache_clear()


def test_every_module_that_a_stage_imports_is_fingerprinted_by_then():
    # Settings reach a job through its order; the rest here decide no number.
    exempt = ("errors.py", "settings.py", "__init__.py", "schema.py", "flow/")
    covered = set()
    for rule in fingerprints.SOURCES:
        files = fingerprints.source_files(rule)
        own = set(files) | covered
        covered = own if rule in SCORE - REPORT | {"reconstruct_jets", "train_tagger"} else covered
        for file in files:
            imports = [
                n
                for n in ast.walk(ast.parse(file.read_text() if file.suffix == ".py" else ""))
                if isinstance(n, ast.ImportFrom)
            ]
            for name in (
                f"{n.module}{part}"
                for n in imports
                for part in ("", *(f".{a.name}" for a in n.names))
            ):
                path = fingerprints.PACKAGE.parent / f"{name.replace('.', '/')}.py"
                if path.exists() and not any(part in str(path) for part in exempt):
                    assert path in own, f"{rule}: {file.name} imports {name}"


def test_studies_share_events_where_their_sources_agree():
    keys = {name: sample_key(LIBRARY.load(name)) for name in LIBRARY.study_names()}
    assert keys["paper"] == keys["verdict"] == keys["verdict_hadron"] == keys["paper_modern"]
    assert len({keys["paper"], keys["quick"], keys["lhc"]}) == 3


def test_resources_grow_with_the_input_and_on_retry():
    small, large = (Plan("x", study_with(f"sizes.C: {n}")) for n in ("100k", "5M"))
    one, ten = (plan.train_tagger("nominal", "bdt").cost for plan in (small, large))
    assert ten.mem_mb(1) > one.mem_mb(1) > one.megabytes
    assert ten.minutes(1) > one.minutes(1)
    assert (one.mem_mb(2) > one.mem_mb(1), one.minutes(2) > one.minutes(1)) == (True, True)
    assert (
        len({plan.reconstruct_jets("nominal", "C_0").cost.megabytes for plan in (small, large)})
        == 1
    )
