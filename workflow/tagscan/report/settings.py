"""What the summaries are told."""

from tagscan.fields import Settings
from tagscan.reconstruct.settings import Sample
from tagscan.study.schema import Study


class ReportOrder(Settings):
    name: str
    study: Study
    test: Sample | None = None
    table: str | None = None
