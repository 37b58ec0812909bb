"""What Snakemake reruns. The `project` copies have lost .snakemake/, so records alone decide."""

import os
import shutil

import pytest

from support import ROOT, SUMMARIES, Project, onnx_difference
from tagscan.errors import UserError
from tagscan.flow.previous import keep_previous
from tagscan.results import Results

SUMMARIES_ONCE = dict.fromkeys(SUMMARIES, 1)
ONE_FROZEN_POINT = {"reconstruct_jets": 1, "score_tagger": 1, "evaluate_point": 1}
ONE_POINT = ONE_FROZEN_POINT | {"reconstruct_jets": 4, "train_tagger": 1}


def test_a_second_run_does_nothing_nor_does_a_comment(finished, project):
    assert finished.would_run("tiny") == {}
    study = project.folder / "config/studies/tiny.yaml"
    study.write_text("# why\n" + study.read_text().replace("1000", "1k"))
    assert project.would_run("tiny") == {}


def test_one_table_or_point_builds_only_what_it_needs(empty, project):
    size = empty.would_run("results/tiny/tables/size.md")
    assert size == {
        **{"generate_shard": 11, "reconstruct_jets": 4, "train_tagger": 3, "score_tagger": 3},
        **{"evaluate_point": 2, "write_table": 1},
    }
    assert project.would_run("results/tiny/points/resolution_1.1/metrics.csv") == ONE_POINT
    assert project.would_run("results/tiny/points/pileup_0.1/metrics.csv") == ONE_FROZEN_POINT


def test_an_unlisted_point_works_by_target_and_stays_out_of_summaries(project):
    project.run("results/tiny/points/pileup_0.5/metrics.csv")
    assert set(Results(project.results).metrics("pileup_0.5").point) == {"pileup_0.5"}
    assert project.would_run("tiny") == {}
    assert not (project.results / "previous").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["results/tiny/points/resolution_1.10/metrics.csv"], "its name is 'resolution_1.1'"),
        (["results/tiny/tables/pilup.md"], "Did you mean 'pileup'"),
        (["tinny"], "Did you mean 'tiny'"),
        (["--config", "seed=2"], "--config overrides='{seed: ...}'"),
        (["--config", "overrides={sede: 2}"], "--config: overrides: sede: unknown key"),
        (["--configfile", "config/studies/tiny.yaml"], "run: tagscan run --cores all tiny"),
    ],
)
def test_a_wrong_command_gets_the_right_one(empty, arguments, message):
    assert message in empty.fails(*arguments)


def test_a_broken_study_blocks_no_other_and_may_have_a_rules_name(project):
    project.write("config/studies/broken.yaml", "extends: [")
    project.write("config/studies/train_tagger.yaml", "extends: tiny")
    assert project.would_run("tiny") == {}
    assert "broken.yaml, line 1" in project.fails("broken")
    shared = project.would_run("--config", "study=train_tagger")
    assert "reconstruct_jets" in shared
    assert not {"generate_shard", "generate_pool"} & set(shared)


def test_changes_rerun_their_own_part(project):
    project.change({"scans": {"resolution": {"values": [1.5, 2]}}})
    tables = {"write_table": 2, "export_corrections": 1}  # The maps hold every variation.
    assert project.would_run("tiny") == ONE_POINT | SUMMARIES_ONCE | tables
    project.write(
        "mine.yaml", "study: tiny\noverrides: {scans: null, taggers: {fisher: {features: sv_mass}}}"
    )
    found = project.would_run("--configfile", "mine.yaml")
    assert (found["train_tagger"], found["score_tagger"], found.get("reconstruct_jets")) == (
        1,
        1,
        None,
    )
    found = project.would_run(
        "tiny", "--config", "overrides={detector: {field: 4}, sizes: {C: 3k}}"
    )
    assert (found["generate_shard"], found.get("generate_pool")) == (2, None)


def test_a_change_of_source_reruns_that_stage_and_later_ones(project, tmp_path):
    code = tmp_path / "code"
    for name in ("workflow", "rules", "scripts", "config", "profiles"):
        shutil.copytree(ROOT / name, code / name, copy_function=shutil.copy)
    for name in ("Snakefile", "environment.yml"):
        shutil.copy(ROOT / name, code)
    env = os.environ | {"PYTHONPATH": str(code / "workflow")}

    def after_editing(*names, line="EDITED = True"):
        for name in names:
            with (code / "workflow/tagscan" / name).open("a") as file:
                file.write(f"{line}\n")
        return set(project.would_run("tiny", env=env))

    # Nothing reruns, although every file is newer than the results.
    assert after_editing("physics/helix.py", "train/model.py", line="# a comment") == set()
    assert after_editing("cli/score.py", "detector/muon_system.py") == set()
    assert after_editing("report/figures/scans.py") == {"draw_figures", "write_report"}
    found = after_editing("train/templates.py")
    assert found >= {"train_tagger", "score_tagger", "evaluate_point"}
    assert after_editing("physics/helix.py") - found == {"reconstruct_jets"}


def test_the_last_finished_results_outlive_reruns_failed_or_not(project):
    kept = ("metrics.csv", "tables/size.md", "report.html", "points/nominal/models/bdt.npz")
    first = {name: (project.results / name).read_bytes() for name in kept}
    for _ in range(2):
        output = project.run(
            "tiny", "--config", "overrides={cascade: {min_jets: 800}}", ok=False
        ).stdout
        assert "Loosen the cut or enlarge sizes.C" in output
        assert "Log: results/tiny/logs/" in output
        assert {name: (project.results / "previous" / name).read_bytes() for name in kept} == first
    project.run("tiny", "--config", "overrides={taggers: {bdt: {depth: 2}}, scans: null}")
    assert {name: (project.results / "previous" / name).read_bytes() for name in kept} == first
    assert Results(project.results / "previous").model("bdt").order.tagger.depth == 4
    assert not (project.results / "tables/size.md").exists()
    assert [path.parent.name for path in project.results.glob("points/*/metrics.csv")] == [
        "nominal"
    ]
    assert (project.results / "previous/points/pileup_0.03/metrics.csv").exists()

    # Back to the first settings, whose intermediate files are older than what was built since.
    shutil.rmtree(project.folder / ".snakemake/metadata", ignore_errors=True)
    assert project.would_run("results/tiny/tables/nominal.md")["train_tagger"] == 1


def test_a_partial_run_leaves_no_point_of_earlier_settings_beside_nominal(project, caplog):
    point = next(project.results.glob("points/size_*")).name
    project.change({"taggers": {"bdt": {"depth": 2}}})
    project.run("results/tiny/tables/nominal.md")
    results = Results(project.results)
    with pytest.raises(UserError, match=point):
        results.metrics(point)
    assert results.model("bdt", point).fits and "from earlier settings" in caplog.text
    assert len(Results(project.results / "previous").metrics(point))


def test_a_point_built_after_the_last_copy_is_kept_too(project):
    keep_previous(project.results, None)
    shutil.copytree(project.results / "points/nominal", project.results / "points/later")
    keep_previous(project.results, None)
    assert (project.results / "previous/points/later/metrics.csv").exists()


def test_results_that_lost_their_hidden_files_are_kept_too(project):
    for hidden in list(project.results.rglob(".receipts")):
        shutil.rmtree(hidden)
    (project.results / ".finished.json").unlink()
    keep_previous(project.results, [project.results / "metrics.csv"])
    assert Results(project.results / "previous").model("bdt").fits


def test_prune_removes_only_what_nothing_uses(project):
    samples = project.folder / "results/_samples"
    (samples / "my_events").mkdir()
    used = set(samples.iterdir())
    shutil.copytree(next(iter(used)), samples / ("0" * 16))
    project.change({"seed": 2})  # The stored results still rest on the old samples.
    assert "1 unused" in project.prune()
    assert len(list(samples.iterdir())) == len(used) + 1
    project.write("config/studies/broken.yaml", "extends: nothing")
    with pytest.raises(UserError, match="cannot tell"):
        project.prune(delete=True)
    (project.folder / "config/studies/broken.yaml").unlink()
    project.tagscan("prune", "--delete")
    assert set(samples.iterdir()) == used


def test_prune_keeps_the_samples_of_renamed_results(project):
    project.change({"seed": 2})
    for name in ("results/renamed", "archive/first try"):
        (project.folder / name).parent.mkdir(exist_ok=True)
        project.results = project.results.rename(project.folder / name)
        assert "Every sample is in use" in project.prune(delete=True)
    (project.results / "provenance.json").unlink()  # as in a study that is not finished
    assert "Every sample is in use" in project.prune(delete=True)
    shutil.rmtree(project.results)
    assert "2 unused" in project.prune()


def test_prune_keeps_the_samples_of_a_project_behind_a_link(project, tmp_path):
    other, samples = Project.create(tmp_path / "other"), project.folder / "results/_samples"
    (other.folder / "results").mkdir()
    (other.folder / "results/_samples").symlink_to(samples)
    other.change({"seed": 2})
    before = set(samples.iterdir())
    assert "behind a link" in other.prune(delete=True)
    other.run("results/tiny/points/nominal/candidates/A_0.root", "--until", "generate_shard")
    (own,) = set(samples.iterdir()) - before
    assert f"{other.folder} uses it too" in project.prune(delete=True)
    assert set(samples.iterdir()) == before | {own}
    other.change({"seed": 3})
    other.prune(delete=True)
    assert set(samples.iterdir()) == before


def test_no_old_export_or_score_stays_beside_new_results(project):
    onnx, corrections = "exports/bdt.cascade.onnx", "corrections.json"
    project.run(f"results/tiny/{onnx}")
    assert onnx_difference(project.results, "bdt", "cascade") < 1e-4
    project.write("results/tiny/exports/mine.onnx", "not ours")
    old = {name: (project.results / name).read_bytes() for name in (onnx, corrections)}
    project.change({"taggers": {"bdt": {"depth": 2}, "fisher": None}, "scans": None})
    project.run(f"results/tiny/{corrections}")
    assert (project.results / corrections).read_bytes() != old[corrections]
    for name in (onnx, "report.html", "metrics.csv", "points/resolution_1.5/scores/bdt.root"):
        assert not (project.results / name).exists(), name
    assert {name: (project.results / "previous" / name).read_bytes() for name in old} == old

    project.run("tiny", f"results/tiny/{onnx}")
    assert [path.name for path in project.results.glob("points/*/scores/[!.]*")] == ["bdt.root"]
    assert {path.name for path in project.results.glob("exports/*.onnx")} == {
        "bdt.cascade.onnx",
        "mine.onnx",
    }


def test_use_conda_runs_in_this_environment_and_a_cut_that_leaves_no_jet_is_named(project):
    scan = "{setting: reconstruction.jets.min_pt, values: 5000, retrain: false}"
    cut = f"overrides={{scans: {{hard: {scan}}}}}"
    target = "results/tiny/points/hard_5000/metrics.csv"
    output = project.run(target, "--use-conda", "--config", cut, ok=False).stdout
    assert (project.results / "points/hard_5000/candidates/test_0.root").exists()
    assert "reconstruction.jets: these cuts leave no" in output
    assert (project.results / "report.html").exists()
