"""What a run prints."""

import re

from tagscan.results import Results

POINT = "results/tiny/points/resolution_1.5/metrics.csv"
BROKEN = """
class Broken:
    def fit(self, x, y, sample_weight=None):
        1 / 0
    def predict_proba(self, x): ...
"""
OWN_RULE = """
from tagscan.fingerprints import WORKFLOW
include: WORKFLOW / "Snakefile"
rule mine:
    output: "mine.txt"
    shell: "exit 3"
"""


def test_a_study_prints_its_plan_its_progress_and_its_headline(finished):
    lines = finished.output.splitlines()
    (plan,) = re.findall(
        r"(?m)^4 points and (\d+) jobs: about .* on 2 cores, and \d+ MB of disk", finished.output
    )
    assert f"Finished {plan} jobs in" in finished.output
    assert any(re.match(r" *\d+% after .* left; \d+ of", line) for line in lines)
    assert len(lines) < 60 and not re.search(r"\.snakemake|_samples|\x1b|jobid", finished.output)
    metrics = Results(finished.results).metrics("nominal")
    best = metrics.query("metric == 'light_rejection' and at == 0.6 and training == 'single'").value
    shown = re.search(r"has a light-jet rejection of ([\d.]+)", " ".join(finished.output.split()))
    assert abs(best - float(shown[1])).min() <= 0.5
    assert (finished.results / "summary.md").read_text(encoding="utf-8") in finished.output
    assert lines[-1] == f"Report:  {finished.results / 'report.html'}"
    (log,) = (finished.folder / ".snakemake/log").iterdir()
    assert log.read_text().count("Finished jobid") == int(plan) + 1


def test_a_table_and_a_point_end_with_their_numbers_even_if_nothing_runs(project):
    output = project.run("results/tiny/tables/size.tex", POINT).stdout
    assert "Nothing to be done" in output
    assert (project.results / "tables/size.md").read_text(encoding="utf-8") in output
    row = (
        Results(project.results)
        .metrics("resolution_1.5")
        .query("metric == 'light_rejection'")
        .iloc[1]
    )
    point = output.partition("“detector.resolution_scale” at 1.5 instead of 1")[2]
    cells = re.search(rf"\| bdt {row.training} +\|.*\| +([\d.]+) [±+].*\|\n", point)
    assert abs(float(cells[1]) - row.value) <= 0.5
    assert "Relative change from nominal" in point


def test_a_failure_shows_its_cause_and_its_log_once(project):
    project.write("broken.py", BROKEN)
    project.change({"taggers": {"own": {"kind": "estimator", "path": "broken.Broken"}}})
    output = project.run("results/tiny/points/nominal/models/own.npz", ok=False).stdout
    assert output.count("division by zero") == 1 and "Traceback" not in output
    (log,) = re.findall(r"(?m)^Log: (.*)", output)
    assert "division by zero" in (project.folder / log).read_text()
    assert "0 of 1 jobs are finished" in output and len(output.splitlines()) < 12


def test_a_users_own_rule_fails_in_snakemakes_words(empty):
    empty.write("Snakefile", OWN_RULE)
    output = empty.run("mine.txt", "--snakefile", "Snakefile", ok=False).stdout
    assert output.count("Error in rule mine") == 1 and "exit 3" in output


def test_the_full_log_is_a_flag_away_and_a_dry_run_lists_its_jobs(project):
    (project.results / "tables/size.md").unlink()
    dry = project.run("results/tiny/tables/size.md", "--dry-run").stdout
    assert "rule write_table:" in dry and "1 job: about" in dry
    full = project.run("results/tiny/tables/size.md", "-p").stdout
    assert "rule write_table:" in full and "### Light-jet rejection" in full


def test_the_list_of_studies_has_titles_and_the_jobs_that_a_run_has(finished, empty):
    assert "tagscan studies" in " ".join(empty.tagscan("--help").stdout.split())
    empty.write("config/studies/broken.yaml", "extends: tiny\nsed: 2")
    rows = empty.tagscan("studies", "tiny", "broken", "quick", "--cores", 2).stdout.splitlines()
    jobs = re.search(r"Finished (\d+) jobs", finished.output)[1]
    assert rows[1].split()[:3] == ["tiny", "4", jobs]
    assert "Did you mean 'seed'" in rows[2] and rows[3].endswith("on small samples")
