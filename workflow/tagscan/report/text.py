"""The results of a study or of one point in a few lines of Markdown, which also suit a terminal."""

import textwrap

from tagscan.evaluate.records import Measure
from tagscan.report.findings import Findings
from tagscan.report.markup import capitalised, markdown
from tagscan.report.opening import opening
from tagscan.report.table_files import markdown_table
from tagscan.report.tables import Block, point_blocks, value_cell
from tagscan.report.verdicts import warnings

_WIDTH = 100


def study_text(findings: Findings) -> str:
    """Each tagger's headline numbers, and the sentences that open the report."""
    metrics, at = list(findings.metrics)[:3], findings.headline
    rows = [
        [findings.label(series), *(value_cell(findings, Measure(series, m, at)) for m in metrics)]
        for series in map(findings.main, findings.combined_taggers)
    ]
    header = [capitalised(findings.at(at).strip() or "tagger"), *map(findings.heading, metrics)]
    table = markdown_table(Block(findings.study.title or findings.name, header, rows, ""))
    sentences = (
        textwrap.fill(markdown(sentence), _WIDTH, initial_indent="- ", subsequent_indent="  ")
        for sentence in (*opening(findings), *warnings(findings))
    )
    return "\n".join([table.rstrip(), "", *sentences, ""])


def point_text(findings: Findings, point: str) -> str:
    """A point's metrics, and their changes from nominal if the findings have that too."""
    return "\n".join(map(markdown_table, point_blocks(findings, point)))
