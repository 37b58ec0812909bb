import base64
import html
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import uproot
from sklearn.metrics import roc_curve

from tagscan.evaluate.records import Measure, PointEvaluation, Series
from tagscan.results import Results

AWKWARD = r'=1+1 <img src=x onerror="document.title=1"> $\bad{ 5%_&|'


@pytest.fixture(scope="module")
def replicated(finished, tmp_path_factory):
    """With replicas, a choice of cuts, a grid, awkward labels, and one tagger under two seeds."""
    project = finished.copy(tmp_path_factory.mktemp("replicated") / "project")
    network = {"kind": "ann", "epochs": 10, "trainings": "single", "scans": "none"}
    project.change(
        {
            "title": AWKWARD,
            "replicas": 3,
            "cascade": {"keep": [0.85, 0.95]},
            "taggers": {
                "bdt": None,
                "fisher": {"label": AWKWARD, "trainings": None, "scans": "frozen"},
                "ann": network,
                "again": network | {"seed": 1},
            },
            "scans": {"size": None, "pileup": {"label": AWKWARD}},
            "grids": {"both": ["pileup", "resolution"]},
            "verdicts": {"reference": "ann"},
        }
    )
    project.run("tiny")
    return project


@pytest.fixture(scope="module")
def by_default(finished, tmp_path_factory):
    """With replicas left to their default, but for one tagger; and a scan that changes nothing."""
    project = finished.copy(tmp_path_factory.mktemp("by_default") / "project")
    project.change(
        {
            "replicas": None,
            "trainings": ["single", "pooled"],
            "taggers": {"bdt": {"replicas": 0}, "fisher": {"trainings": None, "scans": None}},
            "scans": {
                "pileup": None,
                "far": {"setting": "detector.max_radius", "values": 1e9, "retrain": False},
            },
        }
    )
    project.run("tiny")
    return project


def test_replicas_at_nominal_give_retrained_points_their_training_noise(by_default):
    folder, results = by_default.results, Results(by_default.results)
    replicas = {
        str(p.relative_to(folder / "points")) for p in folder.glob("points/*/models/*.replica*")
    }
    assert replicas == {f"nominal/models/fisher.replica{n}.npz" for n in range(1, 6)}
    rows = results.comparisons().query(
        "ref_point == 'nominal' and point != 'nominal' and metric == 'auc' and training == 'single'"
    )
    errors = {(r.tagger, r.trained_on != "nominal"): r.errors for r in rows.itertuples()}
    assert {case for case, kind in errors.items() if kind == "test+training"} == {("fisher", True)}

    nominal = PointEvaluation.load(folder / "points/nominal/evaluation.npz").metrics
    below = nominal[Measure(Series("nominal", "fisher", "single", "nominal"), "auc", None)]
    for point, trainings in (("resolution_1.5", 2), ("size_500_1000", 3)):  # Half the jets: twice.
        here = PointEvaluation.load(folder / f"points/{point}/evaluation.npz").metrics
        above = here[Measure(Series(point, "fisher", "single", point), "auc", None)]
        variance = np.var(above.deviations - below.deviations, ddof=1)
        variance += trainings * np.var(np.log(below.replicas), ddof=1)
        row = rows.query("tagger == 'fisher' and trained_on == @point").iloc[0]
        assert 0.99 < np.log(row.high / row.ratio) / variance**0.5 < 1.15  # Student's factor


def test_a_tagger_without_replicas_is_marked_wherever_it_stands(by_default):
    tables = {p.stem: p.read_text(encoding="utf-8") for p in by_default.results.glob("tables/*.md")}
    assert "Noise from training is not measured for bdt" in tables["nominal"]
    assert re.search(r"fisher pooled +\| +± [\d.]+", tables["nominal"])
    starred = re.findall(r"(?m)^\| (\w+ \w+(?:, frozen)?) .*%\* \|", tables["resolution"])
    assert starred == ["bdt single", "bdt pooled"]
    assert "no effect" in tables["far"] and "0.000" not in tables["far"] + tables["systematics"]
    (sentence,) = (v for v in verdicts_of(by_default) if v.startswith("fisher pooled against"))
    assert sentence.endswith("(test-sample error only).")


def test_methods_are_compared_by_the_mean_of_their_replicas(by_default):
    table = pd.read_csv(by_default.results / "tables/mean_ratios.csv")
    assert table[["tagger", "training", "ref_training", "at"]].values.tolist() == [
        ["fisher", "pooled", "single", at] for at in (0.6, 0.7)
    ]
    with uproot.open(by_default.results / "points/nominal/scores/fisher.root") as file:
        is_b, ratios = file["scores/label"].array(library="np") == 5, []
        for replica in range(1, 6):
            curves = (
                roc_curve(is_b, file[f"replica{replica}/{t}"].array(), drop_intermediate=False)
                for t in ("single", "pooled")
            )
            single, pooled = (np.interp(0.7 - 1e-12, b, light) for light, b, _ in curves)
            ratios.append(single / pooled)
    row = table.iloc[1]
    assert row.ratio == pytest.approx(np.exp(np.log(ratios).mean()), rel=1e-5)
    assert row.low < row.ratio < row.high < row.upper_limit
    (sentence,) = (v for v in verdicts_of(by_default) if v.startswith("fisher, pooled against"))
    assert re.search("mean of 5 replicas: ×.* at 60%, ×.* at 70%", sentence)


def verdicts_of(project):
    page = (project.results / "report.html").read_text(encoding="utf-8")
    return [
        html.unescape(re.sub("</?strong>", "", item)) for item in re.findall("<li>(.*)</li>", page)
    ]


def test_without_replicas_only_frozen_shifts_are_judged(finished):
    verdicts = verdicts_of(finished)
    judged = [text for text in verdicts if "significant" in text]
    assert judged
    assert all("frozen" in text for text in judged)
    row = (
        Results(finished.results)
        .comparisons()
        .query(
            "point == 'nominal' and training == 'cascade' and ref_training == 'pooled' "
            "and at == 0.6"
        )
    )
    (sentence,) = (
        text for text in verdicts if text.startswith("bdt, cascade against pooled at 60%: ×")
    )
    assert float(sentence.split("×")[1].split()[0]) == pytest.approx(row.ratio.iloc[0], abs=0.006)


def test_a_tagger_against_itself_with_other_seeds_is_not_significant(replicated):
    (null,) = (text for text in verdicts_of(replicated) if text.startswith("again against ann"))
    assert null.endswith("not significant.")
    results = Results(replicated.results)
    assert not results.scores("ann")["single"].equals(results.scores("again")["single"])
    assert set(results.comparisons().query("metric == 'auc'").errors) == {"test+training"}
    assert "training (3 replicas)" in (replicated.results / "tables/pileup.md").read_text(
        encoding="utf-8"
    )
    assert {"cascade_cut-fisher.png", "grid-both.png"} <= {
        f.name for f in (replicated.results / "figures").iterdir()
    }


def test_users_text_stays_text_in_tables(replicated):
    tables = replicated.results / "tables"
    assert pd.read_csv(tables / "nominal.csv").label[0] == f"'{AWKWARD} single"
    assert r"\$\textbackslash{}bad\{ 5\%\_\&$|$" in (tables / "pileup.tex").read_text(
        encoding="utf-8"
    )
    rows = [
        line
        for line in (tables / "nominal.md").read_text(encoding="utf-8").splitlines()
        if line.startswith("|")
    ]
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in rows} == {4}


@pytest.mark.skipif(
    not shutil.which("chromium") and not os.environ.get("CI"), reason="needs chromium"
)
@pytest.mark.parametrize("width", [1366, 390])
def test_the_page_renders_alone_in_a_browser(replicated, tmp_path, width):
    page = (replicated.results / "report.html").read_text(encoding="utf-8")
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    assert 1 <= len(re.findall("<p>", page)) <= 6
    # A headless window cannot be as narrow as a phone, but a frame can.
    probe = """<script>addEventListener("load", () => {
        const page = frames[0].document;
        page.querySelectorAll("details").forEach(fold => fold.open = true);
        document.body.innerText = [
            [...page.images].filter(image => image.naturalWidth > 300).length, page.images.length,
            page.documentElement.scrollWidth <= frames[0].innerWidth, page.title
        ].join(";")})</script>"""
    frame = f'<iframe width="{width}" srcdoc="{html.escape(page)}"></iframe>'
    (tmp_path / "report.html").write_text(f'<meta charset="utf-8">{frame}{probe}', encoding="utf-8")
    quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
    command = ["chromium", "--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet)]
    command += ["--no-sandbox"] * (os.geteuid() == 0)
    command += [f"--user-data-dir={tmp_path / 'profile'}", "--window-size=1500,800", "--dump-dom"]
    dom = subprocess.check_output(
        [*command, (tmp_path / "report.html").as_uri()], text=True, timeout=60
    )
    figures = len(list((replicated.results / "figures").glob("*.png")))
    assert f"<body>{figures};{figures};true;{html.escape(AWKWARD, quote=False)}</body>" in dom


def test_every_figure_of_the_page_holds_its_pdf_and_its_numbers(finished):
    page = (finished.results / "report.html").read_text(encoding="utf-8")
    links = re.findall(r'<a download="([^"]+)" href="data:[^,]+,([^"]+)"', page)
    files = [p for suffix in ("pdf", "csv") for p in finished.results.glob(f"figures/*.{suffix}")]
    assert {name: base64.b64decode(data) for name, data in links} == {
        p.name: p.read_bytes() for p in files
    }


def test_snakemakes_own_report_has_the_captions(project):
    project.run("tiny", "--report", "workflow.html")
    page = (project.folder / "workflow.html").read_text(encoding="utf-8")
    assert "The mistag rate at the headline threshold" in page
    assert "says which errors it shows" in page
