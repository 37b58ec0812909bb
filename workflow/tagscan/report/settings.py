"""What the summaries are told."""

from tagscan.fields import Settings
from tagscan.study.schema import Study


class ReportParams(Settings):
    name: str
    study: Study
    table: str | None = None
