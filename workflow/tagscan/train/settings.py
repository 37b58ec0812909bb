"""How a tagger is trained."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from tagscan.data.samples import Role, Sample
from tagscan.data.traits import Metric
from tagscan.fields import Distinct, Fraction, Integer, Number, Settings
from tagscan.taggers import AnyTagger
from tagscan.taggers.base import Training

TWO_STAGE = {"cascade", "gated"}


class Cascade(Settings):
    """The cut on stage 1: the share of validation signal to `keep`, or a raw `score`.

    Of several values, the best on the validation sample is taken.
    """

    keep: Annotated[Distinct[Fraction], Field(max_length=50)] | None = None
    score: Annotated[Distinct[Number], Field(max_length=50)] | None = None
    min_jets: Annotated[Integer, Field(ge=1)] = 50

    @model_validator(mode="after")
    def _one_kind_of_cut(self) -> Self:
        if (self.keep is None) == (self.score is None):
            raise ValueError("give `keep` or `score`, and set the other to null")
        return self

    @property
    def cuts(self) -> tuple[float, ...]:
        """The values to try, of whichever kind."""
        return self.keep or self.score or ()


class TrainParams(Settings):
    """One tagger's training, or one replica of it. The model stores these."""

    seed: int
    name: str
    tagger: AnyTagger
    replica: int
    trainings: tuple[Training, ...]
    samples: dict[Role, Sample]
    signal: int
    shares: dict[int, float]  # by label, each background's share in the discriminant
    reweight: bool
    negative_weights: Literal["drop", "absolute"]
    cascade: Cascade | None = None
    min_keep: float = 0  # the share of signal that a raw cut must exceed
    working_points: tuple[float, ...]  # at which cascade cuts and settings are compared
    continues: bool = False  # from the fit of a warm start, and then on sample A alone
    metric: Metric = "rejection"
    mixture: dict[int, float] = {}  # by label, what purity assumes

    @property
    def background(self) -> int:
        """The label of the main background."""
        return next(iter(self.shares))
