"""Which rules a change reruns, by the jobs' keys. tests/workflow shows Snakemake obeying them."""

import ast
import re
from contextlib import chdir, contextmanager
from functools import cache
from pathlib import Path

import pytest
import yaml
from snakemake import api
from snakemake.settings.types import ResourceSettings

from event_files import hepmc_events, lhe_text, write_hepmc
from support import ROOT, SUMMARIES
from tagscan import fingerprints
from tagscan.channels import CHANNELS
from tagscan.data.samples import Split
from tagscan.detector.sections import Dependence, LeptonId
from tagscan.detector.settings import PARTS
from tagscan.errors import UserError
from tagscan.fields import Settings
from tagscan.flow.plan import Plan
from tagscan.flow.samples import Stock
from tagscan.sources import SOURCES
from tagscan.sources.protons import Counts
from tagscan.study.documents import Layer, as_document
from tagscan.study.library import Library
from tagscan.taggers import TAGGERS

LIBRARY = Library([ROOT / "config"])
REPORT = SUMMARIES | {"write_table", "export_corrections"}
EVALUATE = REPORT | {"evaluate_point"}
SCORE = EVALUATE | {"score_tagger"}
TRAIN = SCORE | {"train_tagger"}
REWEIGHT = TRAIN | {"reweight_jets"}
RECONSTRUCT = TRAIN | {"reconstruct_jets"}
GENERATE = RECONSTRUCT | {"generate_shard"}
EVERYTHING = GENERATE | {"generate_pool"}
POOL = RECONSTRUCT - {"train_tagger"} | {"generate_pool"}
LAYER = "[{radius: 30, radiation_lengths: 0.01, interaction_lengths: 0}]"


def under(root, changes, rules):
    """Cases for changes that are given one after another, with semicolons between."""
    return {f"{root}.{change.strip()}": rules for change in changes.split(";")}


OF_LAYERS = (
    *("detector.layers.pipe.radius: 9", "detector.groups.vertex.shift: 1"),
    *(f"detector.tracking.{key}: 5" for key in ("min_hits", "min_wires", "scattering_tail")),
    *(f"reconstruction.tracks.{key}: 1" for key in ("min_hits", "max_missing_inner_hits")),
)
ALL_CLASSES = "sizes.test: 1000 & scans.pileup: null"

# A new value for every setting, and the rules that it must rerun. `A & B` changes two together.
CHANGES = {
    "title: New": REPORT,
    "notes: Mind this.": REPORT,
    "seed: 2": EVERYTHING,
    f"channel: hemispheres & source: null & detector: opal & label: null & {ALL_CLASSES}": GENERATE,
    "source.card: ttbar & label: hadron": GENERATE,
    "source.files: events.lhe & label: hadron": GENERATE,
    "source.decay_long_lived: false": RECONSTRUCT,
    "source.decays: table.dec": GENERATE,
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
    "source.keep.neutral_hadrons: true": EVERYTHING,
    "further_tokens: identification": RECONSTRUCT,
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
    **under(
        "reconstruction",
        "vertex_tracks.max_d0: 5; vertex.min_v0_pt: 0.6; vertex.max_v0_angle: 0.1;"
        "vertex.min_v0_proper_length: 1; vertex.max_v0_z0_sin_theta: 10",
        RECONSTRUCT,
    ),
    "reconstruction.vertex.primary_seed: densest": RECONSTRUCT,
    # These need layers. The cases of `durham` change each by itself.
    **{f"{change} & detector.extends: idea & {change}": RECONSTRUCT for change in OF_LAYERS},
    **under("detector.acceptance", "min_theta: 25; max_theta: 140", RECONSTRUCT),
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
    "taggers.bdt.features: wide": RECONSTRUCT,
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
    "scans.resolution.values: [1.5, 2]": RECONSTRUCT,
    "scans.resolution.label: Widths": REPORT,
    "scans.resolution.systematic: false": EVALUATE,
    "scans.resolution.warm_start: false": REPORT,  # No tagger has one.
    "scans.resolution.replicas: true": REPORT,  # The study has none.
    "scans.resolution.ranked: false": REPORT,
    "scans.resolution.match_spectrum: true": EVALUATE,
    "scans.life: {setting: modelling.b_lifetime, values: 1.1}": EVALUATE,
    "scans.life: {setting: modelling.b_lifetime, values: 1.1, retrain: true}": REWEIGHT,
    # The generator's own weights are made for the test sample alone.
    "scans.fsr: {setting: modelling.fsr_scale, values: 2}": GENERATE - {"train_tagger"},
    "scans.tune: {setting: source.pythia, values: 'Tune:pp = 5', retrain: false}": (
        GENERATE - {"train_tagger"}
    ),
    **under(
        "modelling",
        "b_lifetime: 1.1; c_lifetime: 1.1; b_multiplicity: 0.1; c_multiplicity: 0.1;"
        "splitting_bb: 2; splitting_cc: 2; kaon_rate: 2; lambda_rate: 0.5",
        REWEIGHT,
    ),
    **under("modelling.b_species", "B0: 2; Bplus: 2; Bs: 2; baryons: 2", REWEIGHT),
    **under("modelling.c_species", "D0: 2; Dplus: 2; Ds: 2; baryons: 2", REWEIGHT),
    **under(
        "modelling",
        "b_fragmentation: 0.1; c_fragmentation: 0.1; fsr_scale: 2; isr_scale: 2;"
        "weight: hardHi & source.pythia: 'UncertaintyBands:doVariations = on'",
        GENERATE | REWEIGHT,
    ),
    "grids: {both: [pileup, resolution]}": RECONSTRUCT - {"train_tagger", "export_corrections"},
    "evaluation.working_points: [0.5, 0.6]": EVALUATE,
    "evaluation.headline: 0.7": EVALUATE,
    "evaluation.resamples: 200": EVALUATE,
    "evaluation.pt_bins: [0, 50]": EVALUATE,
    "evaluation.eta_bins: [0, 2]": EVALUATE,
    "evaluation.pairs: {both: {signal: b, background: light}}": SCORE,
    "verdicts.reference: fisher": REPORT,
    "verdicts.p_value: 0.05": REPORT,
    "published: cascade-b-tagging": REPORT,
    **under(
        "figures",
        "style: ATLAS; experiment: Mine; status: Internal; process: WH; selection: All;"
        "first: curves",
        REPORT,
    ),
}

PYTHIA = "pythia: ['Tune:pp = 5']"
JETS = "jets.radius: 0.5; jets.min_pt: 20; jets.max_eta: 2; jets.match: 0.2"
KEEP = "keep.min_pt: 0.2; keep.max_eta: 4; keep.photons: false; keep.neutral_hadrons: true"
CALORIMETER = "stochastic: 0.3; constant: 0.05; angle: 0.02; min_energy: 0.3; efficiency: 0.8"
ANY_SOURCE = under("source", f"{PYTHIA}; decays: table.dec", GENERATE) | {
    "source.decay_long_lived: false": RECONSTRUCT
}
ANY_CHANNEL = {
    "seed: 2": GENERATE,
    **under("detector", "field: 4; acceptance.min_theta: 25", RECONSTRUCT),
    "sizes.A: 900": TRAIN,
    "sizes.test: 900": SCORE,
    "taggers.bdt.depth: 2": TRAIN,
    "evaluation.resamples: 200": EVALUATE,
    "title: New": REPORT,
    **ANY_SOURCE,
}
AT_LEP = ANY_CHANNEL | {
    **under("source", "energy: 90; min_momentum: 0.04; events_per_shard: 5k", GENERATE),
    "source.candidates_per_event: 0.005": GENERATE,  # It adds shards.
}
SMALL = (
    "scans: null & verdicts: null & replicas: 0 & trainings: [single, cascade] & taggers: null & "
    "taggers.bdt.trees: 20 & sizes: {A: 1000, C: 1000, validation: 1000, test: 1000}"
)
OF_JETS = r"reconstruction\.(?!jets)"  # the cases that every channel with jets shares
ZH = "['HiggsSM:ffbar2HZ = on']"
HADRONS = "scans: null & label: hadron"

# For each other channel or source: a study, changes to it, and the cases for its own settings.
OTHERS = {
    "durham": (
        "fcc_small",
        f"{SMALL} & published: null & evaluation: null",
        ANY_CHANNEL
        | {
            c.partition(" & ")[0].replace("densest", "hardest"): rules
            for c, rules in CHANGES.items()
            if re.match(OF_JETS, c)
        }
        | dict.fromkeys(OF_LAYERS, RECONSTRUCT)
        | under(
            "source",
            "energy: 250; higgs_mass: 120; min_momentum: 0.04; events_per_shard: 5k",
            GENERATE,
        )
        | under("source", "candidates_per_event: 0.1; decays_per_event: 5", GENERATE)
        | under("detector.photons", CALORIMETER.replace("0.3;", "0.4;"), RECONSTRUCT)
        | under("detector.neutral_hadrons", CALORIMETER.replace("0.3;", "0.4;"), RECONSTRUCT)
        | under(
            "detector.cluster_counting",
            "method: dedx; efficiency: 0.5; dedx_resolution: 0.1",
            RECONSTRUCT,
        )
        | under(
            "detector.timing",
            "resolution: 9; efficiency: 0; radius: 900; half_length: 900",
            RECONSTRUCT,
        )
        | under(
            "reconstruction",
            "n_jets: 4; max_neutrals: 2; token_tracks.cone: 1; token_tracks.min_pt: 1;"
            "token_tracks.max_z0_sin_theta: 1; token_tracks.min_hits: 1;"
            "token_tracks.max_missing_inner_hits: 1",
            RECONSTRUCT,
        )
        | {"flavours: [c, b]": RECONSTRUCT, f"label: hadron & source.card: {ZH}": GENERATE},
    ),
    "lepton_card": (
        "fcc_small",
        f"{SMALL} & published: null & evaluation: null & source.card: {ZH}",
        ANY_SOURCE
        | under(
            "source",
            "card: ['HiggsSM:all = on']; energy: 250; min_momentum: 0.04; events_per_shard: 5k;"
            "candidates_per_event: 0.1; beams: [13, -13]",
            GENERATE,
        ),
    ),
    "hemispheres": (
        "lep_charm",
        SMALL,
        AT_LEP
        | {c: rules for c, rules in CHANGES.items() if re.match(OF_JETS, c)}
        | under("detector.photons", CALORIMETER, RECONSTRUCT)
        | under("detector.neutral_hadrons", CALORIMETER, RECONSTRUCT)
        | under(
            "reconstruction",
            "y_cut: 0.03; events.min_tracks: 5; events.min_energy: 0.4; events.max_cos_thrust: 0.7",
            RECONSTRUCT,
        )
        | {
            "further_tokens: neutrals": RECONSTRUCT,
            "signal: b": TRAIN,
            "mixture.b: 0.5": EVALUATE,
            "detector.ionisation.overlap: 0.1": REPORT,
        },
    ),
    "muons": (
        "lep_muon",
        SMALL,
        AT_LEP
        | under("detector.ionisation", "resolution: 0.05; overlap: 0.1", RECONSTRUCT)
        | under(
            "detector.muon_system",
            "coil_radius: 2000; radius: 6000; interaction_lengths: 9; radiation_lengths: 70;"
            "energy_loss: 2; coverage: 0.8; layer_efficiency: 0.8; position: 3; direction: 0.01;"
            "resolution_scale: 2",
            RECONSTRUCT,
        )
        | under("reconstruction", "min_momentum: 3; max_cos_theta: 0.8; max_match: 5", RECONSTRUCT)
        | {"mixture.muon: 0.2": EVALUATE, "detector.photons.angle: 0.02": REPORT},
    ),
    "b_mesons": (
        "belle2",
        f"{SMALL} & detector.identification: null",
        ANY_CHANNEL
        | under(
            "source", "electron_energy: 7.01; positron_energy: 4.01; events_per_shard: 5k", GENERATE
        )
        | under("detector.photons", CALORIMETER, RECONSTRUCT)
        | under("detector.background", "photons: 9; energy: 0.1", RECONSTRUCT)
        | under(
            "detector.identification",
            "momentum: 2; electron: 2; muon: 2; kaon: 2; proton: 2; scale: 2",
            RECONSTRUCT,
        )
        | under(
            "reconstruction",
            "max_dr: 5; max_dz: 5; max_tracks: 5; max_photons: 5; max_pair_chi2: 5;"
            "kaon_window: 0.03; lambda_window: 0.03",
            RECONSTRUCT,
        ),
    ),
    "card": (
        "tiny",
        f"{HADRONS} & source.card: ttbar",
        ANY_SOURCE
        | under(
            "source",
            f"card: ['Top:all = on']; energy: 13000; jets_per_shard: 500; {JETS}; {KEEP};"
            "hadronisations: 2",
            GENERATE,
        ),
    ),
    "files": (
        "tiny",
        f"{HADRONS} & source: null & source.files: events.hepmc",
        under(
            "source",
            "decays: table.dec & source.files: events.lhe;"
            "files: events.lhe; weight: up; pythia: ['310:mayDecay = on']; decay_long_lived: false;"
            f"{JETS}; {KEEP}; min_momentum: 0.05 & channel: hemispheres & detector: opal &"
            " label: null & mixture: {b: 1, c: 1, light: 1} & sizes.test: 1000",
            GENERATE,
        )
        | under(
            "source",
            "split: {A: 0.2}; cross_sections: {events.hepmc: 3}; energy: 7000;beams: [2212, -2212]",
            RECONSTRUCT,
        ),
    ),
}

# For each kind of tagger: the settings to start from, and changes that must each retrain it.
KINDS = {
    "bdt": ("", "trees: 30; depth: 2; learning_rate: 0.2; min_child_weight: 1; subsample: 0.5"),
    "ann": ("", "hidden: 5; hidden_stage2: 5; epochs: 5; learning_rate: 0.2; weight_decay: 0"),
    "adaboost": ("min_leaf: 100", "trees: 30; min_leaf: 50"),
    "fisher": ("", "features: [sv_mass, sv_fraction]"),
    "svm": ("", "solver: exact; centres: 50; width: 1; c: 1; background_weight: 1"),
    "transformer": (
        "trainings: pooled, warm_start: {}",
        "preset: tflat; tokens: {tokens: d0}; width: 8; blocks: 1; heads: 1; key_size: 8;"
        "feed_forward: 8; head: 8; norm: post; activation: selu; batch_norm: true; dropout: 0.1;"
        "epochs: 2; patience: 2; batch_size: 64; learning_rate: 0.1; weight_decay: 0; warm_up: 0;"
        "final_rate: 1; origin_task: 0; vertex_task: 1; threads: 2; device: cpu;"
        "optimiser: adamw; warm_start.epochs: 1; warm_start.rate_scale: 1;"
        "warm_start.shared: true & taggers.own.replicas: 2",
    ),
    "variable": ("features: weight_d0", "features: weight_z0"),
    "estimator": (
        "path: sklearn.svm.SVC",
        "path: sklearn.svm.LinearSVC; options: {C: 2}; files: table.dec",
    ),
}
ANY_TAGGER = under(
    "taggers.own", "features: sv_mass; select: 1; seed: 1; trainings: single; replicas: 2", TRAIN
) | {"taggers.own.label: Mine": REPORT, "taggers.own.scans: frozen": SCORE}


def study_with(change="", name="tiny"):
    layers = []
    for part in filter(None, change.split(" & ")):
        path, _, value = part.partition(": ")
        document = yaml.load(value, yaml.BaseLoader)
        for key in reversed(path.split(".")):
            document = {key: document}
        layers.append(Layer("change", as_document(document, "change")))
    return Library([ROOT / "tests", *LIBRARY.folders]).load(name, layers)


@pytest.fixture(scope="module")
def flow(tmp_path_factory):
    """The Snakefile's own, in a folder with two files of events."""
    with chdir(tmp_path_factory.mktemp("flow")), api.SnakemakeApi() as snakemake:
        Path("events.lhe").write_text(lhe_text([1.0]))
        Path("table.dec").write_text("Decay D0\n1 K- pi+ PHSP;\nEnddecay\n")
        write_hepmc(Path("events.hepmc"), hepmc_events(2, 1))
        workflow = snakemake.workflow(ResourceSettings(cores=1), snakefile=ROOT / "Snakefile")
        yield workflow._workflow.globals["flow"]


@pytest.fixture
def jobs_of(flow):
    """The key of each job that a study's report needs, by its rule and wildcards."""
    steps = [(flow.workflow.get_rule(name), step) for name, step in flow._steps.items()]

    @cache
    def job_of(path):
        rule, step = next(pair for pair in steps if pair[0].is_producer(path))
        found = rule.get_wildcards(path)
        return step, found, (step.rule, *(v for k, v in found.items() if k != "study"))

    def jobs_of(study):
        flow._plans["tiny"] = Plan("tiny", study)
        flow.key_of.cache_clear()
        for _, step in steps:
            step._tasks.clear()
        found, waiting = {}, ["results/tiny/report.html"]
        while waiting:
            step, wildcards, job = job_of(path := waiting.pop())
            if job not in found:
                found[job] = flow.key_of(path)
                waiting += [path for files in step._inputs for path in files(wildcards)]
        return found

    return jobs_of


def rerun(before, after):
    return {job for job, key in after.items() if before.get(job) != key}


def rules_rerun(before, after):
    return {job[0] for job in rerun(before, after)}


def settings_of(settings, *path):
    for key, value in settings:
        whole = isinstance(value, Counts | Dependence | LeptonId | Split)
        if isinstance(value, Settings) and not whole:
            yield from settings_of(value, *path, *[key] * (key != "channel"))
        elif key != "kind":
            yield ".".join((*path, key))


def value_at(study, path):
    found = study.model_dump()
    for key in path.split("."):
        found = (found or {}).get(key)
    return found


def check_cases(jobs_of, name, start, cases, settings):
    """Each of these settings has a case, and each case changes its own and reruns its rules."""
    paths = {case: case.partition(": ")[0] for case in cases}
    study = study_with(start, name)
    untried = [
        s for s in settings(study) if not any(f"{p}.".startswith(f"{s}.") for p in paths.values())
    ]
    assert untried == []
    before, idle, wrong = jobs_of(study), [], {}
    for case, expected in cases.items():
        changed = study_with(f"{start} & {case}", name)
        if value_at(changed, paths[case]) == value_at(study, paths[case]):
            idle.append(case)
        if (found := rules_rerun(before, jobs_of(changed))) != expected:
            wrong[case] = found ^ expected
    assert (idle, wrong) == ([], {})


def test_every_setting_reruns_exactly_what_depends_on_it(jobs_of):
    def settings(study):
        found = [*settings_of(study), *settings_of(study.taggers["bdt"], "taggers", "bdt")]
        return [path for path in found if path != "features"]  # Those are in test_own_code.py.

    check_cases(jobs_of, "tiny", "", CHANGES, settings)


@pytest.mark.parametrize("other", OTHERS)
def test_so_does_every_setting_of_another_channel_or_source(jobs_of, other, monkeypatch):
    # Only for files that name no beams do `source.beams` and `source.energy` count.
    monkeypatch.setattr("tagscan.generate.files.beams_of", lambda *_: None)

    def settings(study):
        yield from settings_of(study.source, "source")
        yield from settings_of(study.channel) if other in CHANNELS.paths else ()
        for part in study.channel.parts * (other in CHANNELS.paths):
            yield from settings_of(study.detector.parts[part], "detector", part)

    check_cases(jobs_of, *OTHERS[other], settings)


@pytest.mark.parametrize("kind", KINDS)
def test_so_does_every_setting_of_every_kind_of_tagger(jobs_of, kind):
    given, changes = KINDS[kind]
    start = (
        "scans.pileup: null & scans.size: null & taggers: null & "
        f"taggers.own: {{{given}}} & taggers.own.kind: {kind}"
    )
    cases = ANY_TAGGER | under("taggers.own", changes, TRAIN)
    check_cases(
        jobs_of, "tiny", start, cases, lambda s: settings_of(s.taggers["own"], "taggers", "own")
    )


def test_the_cases_take_in_every_channel_source_and_part(flow):
    studies = [study_with(), *(study_with(start, name) for name, start, _ in OTHERS.values())]
    assert {study.channel.kind for study in studies} | {"table"} == set(CHANNELS.paths)
    assert {study.source.kind for study in studies} | {"pileup", "table"} == set(SOURCES.paths)
    assert {part for study in studies for part in study.channel.parts} == set(PARTS.paths)
    # Those two need a user's files; tests/ntuples/test_own_code.py shows what reruns them.
    assert {*KINDS, "module", "onnx"} == set(TAGGERS.paths)


def test_a_warm_start_goes_on_from_nominals_fit_on_sample_a():
    own = "taggers.net: {kind: transformer, trainings: pooled, warm_start: {}} & replicas: 2"
    plan = Plan("tiny", study_with(own))

    def started_at(point, plan=plan):
        (found,) = plan.start(point, "net.replica1")
        assert found["start"] == "net.replica1.start"
        return found["started_at"]

    def samples(model):
        parts = plan.training_parts("resolution_1.5", model)
        return {names["part"].partition("_")[0] for names in parts}

    assert started_at("nominal") == started_at("resolution_1.5") == "nominal"
    assert (samples("net"), samples("net.start")) == ({"A", "validation"}, {"A", "C", "validation"})
    assert plan.start("nominal", "net.start") == plan.start("nominal", "bdt") == []
    further, first = (plan.train_tagger("nominal", name).params for name in ("net", "net.start"))
    assert further == plan.train_tagger("resolution_1.5", "net").params
    assert further.tagger.learning_rate < first.tagger.learning_rate
    # Nominal's network has seen more jets than a point with fewer may.
    assert started_at("size_500_1000") == "size_500_1000"
    asking = Plan("tiny", study_with("replicas: null & scans.resolution.replicas: true"))
    counts = [len(asking.retrained(p, "bdt")) for p in ("resolution_1.5", "size_500_1000")]
    assert counts == [6, 1]
    shared = Plan("tiny", study_with(f"{own} & taggers.net.warm_start.shared: true"))
    assert shared.start("resolution_1.5", "net.replica1")[0]["start"] == "net.start"
    cold = Plan("tiny", study_with(f"{own} & scans.resolution.warm_start: false"))
    assert started_at("resolution_1.5", cold) == "resolution_1.5"
    with pytest.raises(UserError, match=r"taggers\.net\.warm_start: is for single and pooled"):
        study_with("taggers.net: {kind: transformer, warm_start: {}}")


def test_a_change_stays_within_its_tagger_its_point_or_its_new_shards(jobs_of):
    before = jobs_of(study_with())

    def jobs(change, *rules):
        return {job[1:] for job in rerun(before, jobs_of(study_with(change))) if job[0] in rules}

    deeper = jobs("taggers.bdt.depth: 2", "train_tagger", "score_tagger")
    assert {tagger for _, tagger in deeper} == {"bdt"}
    new_value = "scans.resolution.values: [1.5, 2]"
    assert {job[0] for job in jobs(new_value, *RECONSTRUCT - REPORT)} == {"resolution_2"}
    assert jobs(new_value, "write_table") == {("resolution",), ("systematics",)}
    assert {job[1] for job in jobs("sizes.C: 3000", "generate_shard")} == {"C_b_2", "C_light_2"}
    larger = "scans.size.values: [[500, 1000], [1000, 3000]]"
    assert jobs(larger, "reconstruct_jets") == {("nominal", "C_b_2"), ("nominal", "C_light_2")}
    depth = "scans.depth: {setting: taggers.bdt.depth, values: 2}"
    assert jobs(depth, "reconstruct_jets", "train_tagger") == {("depth_2", "bdt")}
    mass = "scans.mass: {setting: source.higgs_mass, values: 125}"
    assert {job[0] for job in jobs(mass, *RECONSTRUCT - REPORT)} == {"mass_125"}
    assert len({sample for sample, _ in jobs(mass, "generate_shard")}) == 1


@pytest.mark.parametrize(
    ("name", "start", "tagger"),
    [
        ("tiny", "", "{kind: bdt, features: wide}"),
        ("tiny", "", "{kind: transformer}"),
        ("lep_charm", SMALL, "{kind: transformer}"),
        ("belle2", SMALL, "{kind: transformer}"),
    ],
)
def test_adding_a_tagger_with_more_inputs_retrains_no_other(jobs_of, name, start, tagger):
    before, after = (
        jobs_of(study_with(c, name)) for c in (start, f"{start} & taggers.new: {tagger}")
    )
    jobs = {job for job in rerun(before, after) if job[0] not in SCORE}
    assert not jobs & before.keys()
    # Its further inputs go in files of their own.
    jobs -= {job for job in jobs if job[-1].endswith((".wide", ".tokens"))}
    assert {(job[0], job[-1]) for job in jobs} == {("train_tagger", "new")}


@contextmanager
def patched(target, name, value):
    """Fingerprints are cached for the length of a run, which this stands for."""
    caches = (fingerprints.versions, fingerprints.fingerprint)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(target, name, value)
            for cached in caches:
                cached.cache_clear()
            yield
    finally:
        for cached in caches:
            cached.cache_clear()


@pytest.mark.parametrize(
    ("library", "rules"),
    [
        ("xgboost-cpu", TRAIN),
        ("numba", RECONSTRUCT),
        ("fastjet", EVERYTHING),
        ("matplotlib", {"draw_figures", "write_report"}),
    ],
)
def test_a_librarys_version_reruns_the_stage_that_it_decides(jobs_of, library, rules):
    before, version = jobs_of(study_with()), fingerprints.metadata.version
    with patched(fingerprints.metadata, "version", lambda n: "99" if n == library else version(n)):
        assert rules_rerun(before, jobs_of(study_with())) == rules


def edited(pattern, edit):
    """As if the source files that match had this edit."""
    read = Path.read_bytes
    return patched(Path, "read_bytes", lambda p: edit(read(p)) if p.match(pattern) else read(p))


def test_a_comment_or_a_docstring_reruns_nothing(jobs_of):
    def reworded(text):
        text = re.sub(rb'(?m)^( *)"""(?=[A-Z])', rb'\1"""Reworded. ', text)
        return b'"""A new docstring."""\n\n# A new comment.\n' + text

    studies = study_with(), study_with(SMALL, "lep_muon")
    before = list(map(jobs_of, studies))
    with edited("*.py", reworded):
        assert b"Reworded" in (fingerprints.PACKAGE / "detector/muon_system.py").read_bytes()
        assert list(map(jobs_of, studies)) == before


@pytest.mark.parametrize(
    ("file", "name", "rules"),
    [
        ("detector/muon_system.py", "tiny", set()),
        ("detector/muon_system.py", "lep_muon", RECONSTRUCT),
        ("features/jets.py", "tiny", RECONSTRUCT),
        ("taggers/svm.py", "tiny", set()),
        ("taggers/forest.py", "tiny", TRAIN),
        ("scripts/score_tagger.py", "tiny", SCORE),
        ("study/schema.py", "tiny", REPORT),
    ],
)
def test_an_edit_to_code_reruns_the_jobs_that_import_it(jobs_of, file, name, rules):
    study = study_with(SMALL * (name != "tiny"), name)
    before = jobs_of(study)
    with edited(file, lambda text: text + b"\nEDITED = True\n"):
        assert rules_rerun(before, jobs_of(study)) == rules


def test_every_module_that_a_stage_imports_is_fingerprinted(jobs_of):
    # These run a job, but decide none of its numbers.
    exempt = {"fingerprints.py", "flow/job.py"}
    hashed, digest = [], fingerprints.code_digest
    with patched(fingerprints, "code_digest", lambda files: hashed.append(files) or digest(files)):
        jobs_of(study_with())
        for name, start, _ in OTHERS.values():
            jobs_of(study_with(start, name))

    @cache
    def imported_by(file):
        names = set()
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
            elif isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
        paths = {fingerprints.PACKAGE.parent / f"{name.replace('.', '/')}.py" for name in names}
        return {path for path in paths if path.exists() and not any(map(path.match, exempt))}

    scripts = {file.stem for files in hashed for file in files if file.parent.name == "scripts"}
    assert scripts == RECONSTRUCT
    for files in hashed:
        assert all(ROOT in file.parents and ".venv" not in file.parts for file in files)
        assert set().union(*map(imported_by, files)) <= files


def test_studies_share_events_where_their_sources_agree():
    studies = {name: LIBRARY.load(name) for name in LIBRARY.study_names()}
    keys = {name: Stock(study.seed, study.pipeline.source).key for name, study in studies.items()}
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
