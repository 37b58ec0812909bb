"""What the export jobs are told."""

from tagscan.fields import Settings
from tagscan.reconstruct.settings import ReconstructOrder, Sample


class JetsOrder(Settings):
    recipe: ReconstructOrder
    sample: Sample


class OnnxOrder(Settings):
    training: str
