"""The figures, read back from their files and from matplotlib's own geometry."""

import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from findings import normal_findings, true_rejection
from tagscan.report.figures import curves, scans
from tagscan.report.figures.forest import Row, forest
from tagscan.report.figures.gallery import draw_figures, measured_figures
from tagscan.report.figures.sheet import Sheet, Stamp
from tagscan.report.figures.style import SMALL, styled, typeset
from tagscan.report.markup import Quantity

LONG = "A label of two hundred letters, with $signs$, κ → √s and \\commands, " * 3


@pytest.fixture(scope="module")
def folder(gridded, tmp_path_factory):
    draw_figures(gridded[0], folder := tmp_path_factory.mktemp("drawn") / "figures")
    return folder


def numbers(folder, name):
    return pd.read_csv(folder / f"{name}.csv")


def texts_outside(sheet):
    """Those that the edge of the figure cuts. Ticks beyond an axis's limits are never drawn."""
    figure = sheet.figure
    figure.canvas.draw()
    boxes = [axis.get_tightbbox() for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)]
    ticks = {t for a in figure.axes for axis in (a.xaxis, a.yaxis) for t in axis.findobj(Text)}
    texts = [text for text in figure.findobj(Text) if text.get_text() and text not in ticks]
    found = zip(
        [*boxes, *(text.get_window_extent() for text in texts)], [*boxes, *texts], strict=True
    )
    whole = figure.bbox.padded(1)
    return [
        what
        for box, what in found
        if box and not (whole.contains(*box.min) and whole.contains(*box.max))
    ]


def test_every_figure_has_its_three_files(folder):
    names = {file.stem for file in folder.iterdir()}
    assert {"shifts", "comparisons", "gain-both", "varied-pileup", "flat_efficiency"} <= names
    for name in names:
        assert (folder / f"{name}.png").exists() and (folder / f"{name}.pdf").exists()
        assert numbers(folder, name).value.notna().any()


@pytest.mark.skipif(
    not shutil.which("pdffonts") and not os.environ.get("CI"), reason="needs poppler"
)
def test_every_pdf_embeds_truetype_and_says_what_was_simulated(folder):
    for path in folder.glob("*.pdf"):
        done = subprocess.run(["pdffonts", path], capture_output=True, text=True, check=True)
        fonts = [line.split()[1:5] for line in done.stdout.splitlines()[2:]]
        assert fonts and all(font == ["CID", "TrueType", "Identity-H", "yes"] for font in fonts)
        assert not done.stderr  # such as a font that is not of its declared type
        text = "".join(subprocess.check_output(["pdftotext", path, "-"], text=True).split())
        assert [
            w for w in ("Ours", "SimulationInternal", "√s=14TeV", "WH", "15GeV") if w not in text
        ] == []


def test_the_numbers_of_varied_curves_are_the_true_ones(gridded, folder):
    table = numbers(folder, "varied-resolution").query("series == '0.5'")
    curve, ratio = (rows for _, rows in table.groupby("quantity", sort=False))
    truth = true_rejection(2.6, curve.x)
    assert len(curve) > 10 and set(curve.variable) == {"b efficiency"}
    assert (abs(curve.value - truth) < 2 * (curve.high - curve.low)).all()
    truth /= true_rejection(2.2, curve.x)
    assert (abs(ratio.value - truth) < 2 * (ratio.high - ratio.low)).all()


def test_taggers_of_one_label_are_told_apart(folder):
    assert set(numbers(folder, "rejection").series) == {"Trees (bdt)", "Trees (fisher)"}


def test_a_grids_panels_share_one_colour_scale(gridded):
    with styled():
        ((_, sheet),) = scans.heat_maps(gridded[0])
    meshes = [panel.axes.collections[0] for panel in sheet.panels.flat]
    values = np.concatenate([mesh.get_array().ravel() for mesh in meshes])
    assert len(meshes) == 3 and {mesh.get_clim() for mesh in meshes} == {
        (values.min(), values.max())
    }


def test_a_lone_curve_has_no_panel_of_ratios(tiny):
    study = tiny({"scans": None, "trainings": "single", "taggers": {"fisher": None}})
    with styled():
        ((_, sheet),) = curves.performance_curves(normal_findings(study, lambda series, pt: 1.5))
    assert len(sheet.figure.axes) == 1


@pytest.mark.parametrize("values", [(430, 440), (1.1, 1.9), (90, 700), (2, 4000), (1e-6, 1)])
def test_a_logarithmic_axis_has_several_labels_over_any_range(values):
    with styled():
        sheet = Sheet((1.15,))
        sheet.panel.line([0, 1], values, "")
        sheet.panel.log_scale()
        sheet.finish(Stamp())
    low, high = sheet.panel.axes.get_ylim()
    assert 2 <= sum(low <= tick <= high for tick in sheet.panel.axes.get_yticks()) <= 7


@pytest.mark.parametrize("slope", [-1, 0, 1])
def test_a_legend_stays_clear_of_the_data(slope):
    x = np.linspace(0, 1, 50)
    with styled():
        sheet = Sheet((2.0,))
        for number in range(4):
            sheet.panel.line(x, number + 10 * slope * x, f"curve number {number}")
        sheet.panel.legend("A title")
        sheet.finish(Stamp())
        axes = sheet.panel.axes
        box = axes.get_legend().get_window_extent()
    assert (
        sum(
            box.count_contains(axes.transData.transform(line.get_xydata()))
            for line in axes.lines[:4]
        )
        == 0
    )


def test_a_forest_draws_the_numbers_that_it_prints():
    rows = [Row("up", {"change": Quantity(1.25, 1.2, 1.3, percent=True)}, "Widths")]
    with styled():
        axes = forest(rows, "Change (%)", 0).panel.axes
    bar, marker, _ = (np.ravel(line.get_xdata()) for line in axes.lines)
    assert [*bar, *marker] == pytest.approx([20, 30, 25])
    assert "+25.0 ± 5.0%" in [text.get_text() for text in axes.texts]


@pytest.mark.parametrize("style", ["ATLAS", "ALICE", "LHCb"])
def test_the_longest_labels_stay_inside_the_figure(tiny, style):
    scan = {"label": LONG[:200]}
    study = tiny(
        {
            "trainings": "single",
            "taggers": {"bdt": {"label": LONG[:200]}},
            "scans": {"size": None, "pileup": scan, "resolution": scan},
            "grids": {"both": ["resolution", "pileup"]},
        }
    )
    findings = normal_findings(study, lambda series, pt: 1.5)
    stamp = Stamp(style, "Work in progress", "pp, √s = 13.6 TeV", LONG, italic=True)
    with styled(style):
        sheets = [own for family in measured_figures(findings) for own in family]
        for name, sheet in sheets[("ATLAS", "ALICE", "LHCb").index(style) :: 3]:
            sheet.finish(stamp)
            assert (name, texts_outside(sheet)) == (name, [])


def test_a_curve_ends_where_few_candidates_pass(tiny):
    study = tiny({"scans": None, "trainings": "single", "taggers": {"fisher": None}})
    with styled():
        ((_, sheet),) = curves.performance_curves(normal_findings(study, lambda series, pt: 2.6))
    passing = [2000 / value for *_, value, _, _ in sheet.panel.numbers()]
    assert 3 < min(passing) < 10 and max(passing) > 200


def test_a_cut_stays_on_one_line_and_lines_fill_their_room():
    text = "WH, H (120 GeV) → quark pairs; R = 0.4 jets, pT > 15 GeV, |η| < 2.5"
    with styled():
        figure = Sheet().figure
        for room in np.arange(1.5, 5, 0.25):
            lines = typeset(text, room)
            assert figure.text(0, 0, lines, size=SMALL).get_window_extent().width <= room * 161
            assert "|η| < 2.5" in lines and "> 15 GeV" in lines
        whole = figure.text(0, 0, typeset(text), size=SMALL).get_window_extent().width / 160
    assert "\n" not in typeset(text, 1.03 * whole)


def test_a_frozen_tagger_has_the_open_marker_even_alone():
    with styled():
        axes = forest([Row("", {"frozen": Quantity(2, 1, 3)})], "Ratio").panel.axes
    assert axes.lines[1].get_markerfacecolor() == "white"


def test_ratios_that_differ_only_by_rounding_get_short_labels():
    with styled():
        sheets = Sheet(), forest([Row("", {"x": Quantity(1, 1, 1 + 1e-15, percent=True)})], "", 0)
        sheets[0].panel.line([0, 1], [1, 1 + 1e-12], "")
        for sheet in sheets:
            sheet.finish(Stamp())
            assert texts_outside(sheet) == []
    assert sheet.panel.axes.get_xlim() == pytest.approx((-0.1, 0.1))
    assert "no effect" in [text.get_text() for text in sheet.panel.axes.texts]
