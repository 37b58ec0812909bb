"""The results of a study or of one point in a few lines of Markdown, which also suit a terminal."""

import textwrap
from dataclasses import replace

from tagscan.report.findings import Findings
from tagscan.report.markup import markdown
from tagscan.report.opening import opening
from tagscan.report.table_files import markdown_table
from tagscan.report.tables import headline_block, point_blocks
from tagscan.report.verdicts import warnings

_WIDTH = 100


def study_text(findings: Findings) -> str:
    """Each tagger's headline numbers, and the sentences that open the report."""
    title = findings.study.title or findings.name
    table = markdown_table(replace(headline_block(findings), title=title, note=""))
    sentences = (
        textwrap.fill(markdown(sentence), _WIDTH, initial_indent="- ", subsequent_indent="  ")
        for sentence in (*opening(findings), *warnings(findings))
    )
    return "\n".join([table.rstrip(), "", *sentences, ""])


def point_text(findings: Findings, point: str) -> str:
    """A point's metrics, and their changes from nominal if the findings have that too."""
    return "\n".join(map(markdown_table, point_blocks(findings, point)))
