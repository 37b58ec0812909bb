"""What the export jobs are told."""

from tagscan.data.samples import Sample
from tagscan.fields import Settings
from tagscan.modelling.settings import Modelling
from tagscan.pipeline import ReconstructParams


class JetsParams(Settings):
    reconstruction: ReconstructParams
    sample: Sample
    modelling: Modelling = Modelling()


class OnnxParams(Settings):
    training: str
