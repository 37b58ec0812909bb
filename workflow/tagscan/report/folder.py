"""All summaries in one process, for evaluations that no workflow made."""

from pathlib import Path
from typing import Any

from tagscan.report.figures.gallery import draw_figures
from tagscan.report.findings import Findings
from tagscan.report.page import write_page
from tagscan.report.summary import write_summary
from tagscan.report.table_files import write_table
from tagscan.study.points import table_points


def write_results(findings: Findings, folder: Path, provenance: dict[str, Any]) -> None:
    """Write the CSV files, tables/, figures/ and report.html in a new folder."""
    write_summary(
        findings, *(folder / f"{n}.csv" for n in ("metrics", "comparisons", "systematics"))
    )
    (folder / "tables").mkdir()
    for table in table_points(findings.study):
        files = (folder / "tables" / f"{table}.{suffix}" for suffix in ("md", "tex", "csv"))
        write_table(findings, table, *files)
    draw_figures(findings, folder / "figures")
    write_page(findings, folder / "figures", provenance, folder / "report.html")
