"""LaTeX itself says whether a table compiles and fits."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from findings import invented_findings
from support import ROOT, shipped
from tagscan.report.latex import latex, latex_tables
from tagscan.report.markup import Quantity
from tagscan.report.tables import Block, blocks_of
from tagscan.study.points import table_points

pytestmark = pytest.mark.skipif(
    not shutil.which("pdflatex") and not os.environ.get("CI"), reason="needs pdflatex"
)


def faults(blocks, folder, size=10):
    """What LaTeX says against these tables in an A4 article that loads no package."""
    tables = latex_tables(blocks)
    start = f"\\documentclass[a4paper,{size}pt]{{article}}\\begin{{document}}\n"
    text = f"{start}{tables}\\end{{document}}"
    (folder / "tables.tex").write_text(text, encoding="ascii")
    command = ["pdflatex", "-interaction=batchmode", "-no-shell-escape", "tables.tex"]
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, timeout=120)
    log = (folder / "tables.log").read_text(errors="replace")
    assert "Output written" in log
    return re.findall(r"(?m)^(?:! |Overfull|Missing character|.*Float too large).*", log)


def printed(folder):
    return subprocess.check_output(["pdftotext", "-layout", folder / "tables.pdf", "-"], text=True)


def test_every_table_of_every_shipped_study_compiles_and_fits(tmp_path):
    blocks = []
    for path in sorted((ROOT / "config/studies").glob("*.yaml")):
        findings = invented_findings(shipped(path.stem))
        blocks += [b for table in table_points(findings.study) for b in blocks_of(findings, table)]
    assert len(blocks) > 100
    assert faults(blocks, tmp_path) == []


def test_symbols_are_printed_and_commands_are_not_run(tmp_path):
    labels = [
        "κ ≥ 1, √s → ∞",
        "e⁺e⁻, σ(d₀) in µm",
        "Crème Å",
        r"\input{x} 5% & $a_b^c$ #~",
        "[*] 漢",
    ]
    block = Block("Λ ± 1", ["Source", "<|>"], [[label, Quantity(2, 1, 3)] for label in labels], "Ω")
    assert faults([block], tmp_path) == []
    assert latex("q ≠ 0 --- é") == r"q $\neq$ 0 -{}-{}- \'{e}"
    text = "".join(printed(tmp_path).split())
    assert [
        part for part in ("κ≥1", "√", "→∞", r"\input{x}5%&", "U+6F22") if part not in text
    ] == []


@pytest.mark.parametrize("size", [10, 11, 12])
def test_any_table_fits_and_keeps_its_numbers(tmp_path, size):
    rng, blocks, numbers = np.random.default_rng(size), [], iter(range(100_000, 200_000))
    letters = list("WMmw iIl.,_%κ→√ABCabcdefgh012" + " " * 3)

    def words(most):
        return "".join(rng.choice(letters, rng.integers(1, most))).strip() or "x"

    for rows, columns in ((1, 1), (3, 40), (90, 2), (45, 9), (6, 4), (12, 6)):
        cells = [
            [Quantity(n := next(numbers), n - 40, n + 70) for _ in range(columns)]
            for _ in range(rows)
        ]
        header = [words(200), *(words(60) for _ in range(columns))]
        blocks.append(
            Block(words(200), header, [[words(90), *row] for row in cells], "Errors: 68%.")
        )
    blocks.append(Block("W" * 200, ["W" * 200, "M" * 60], [["m" * 200, "W" * 60]], ""))
    assert faults(blocks, tmp_path, size) == []
    assert sorted(map(int, re.findall(r"\b1\d{5}\b", printed(tmp_path)))) == list(
        range(100_000, next(numbers))
    )


def test_every_part_of_a_wide_table_names_its_rows():
    header = ["Source", "Value", *"abcdefghijkl"]
    block = Block("", header, [["lifetime", "0.99", *[Quantity(2, 1, 3)] * 12]], "", names=2)
    text = latex_tables([block])
    assert text.count("lifetime & 0.99 &") == text.count("Source") > 1
    assert text.count(r"\pm") == 12
