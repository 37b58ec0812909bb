"""What is measured, and how it is judged."""

from itertools import pairwise
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from tagscan.data.samples import Sample
from tagscan.data.traits import Metric
from tagscan.fields import Distinct, Fraction, Integer, KeyFault, Number, Settings, Several, Text
from tagscan.modelling.settings import Modelling

NOMINAL = "nominal"
CURVES = {"rejection": np.arange(30, 96) / 100, "purity": np.arange(5, 100) / 100}
"""The signal efficiencies of each metric's curve."""
CHUNK = 2_000_000
"""The most test candidates that an evaluation holds at once."""
_Edges = Annotated[Distinct[Annotated[Number, Field(ge=0)]], Field(min_length=2, max_length=30)]


class Pair(Settings):
    """Any class against any others, which count together as the test sample has them."""

    signal: str
    background: Distinct[str]
    mistag_rates: Annotated[Several[Fraction], Field(max_length=30)] = (0.1, 0.01, 0.001)
    working_points: Annotated[Several[Fraction], Field(max_length=30)] = ()
    label: Text = ""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.signal in self.background:
            raise KeyFault("background", f"'{self.signal}' is the signal")
        if not (self.mistag_rates or self.working_points):
            raise KeyFault("mistag_rates", "give some, or some working_points")
        return self

    @property
    def title(self) -> str:
        """Its label, or else its classes."""
        return self.label or f"{self.signal} against {' + '.join(self.background)}"

    def measured(self, name: str) -> dict[str, list[float]]:
        """Its metrics, if it has this name, and where each is taken."""
        return {
            f"{name}_efficiency": sorted(set(self.mistag_rates), reverse=True),
            f"{name}_rejection": sorted(set(self.working_points)),
        }


class Evaluation(Settings):
    working_points: Annotated[Distinct[Fraction], Field(max_length=30)] = (0.4, 0.5, 0.6, 0.7)
    headline: Fraction = 0.6
    resamples: Annotated[Integer, Field(ge=50, le=5000)] = 500
    pt_bins: _Edges = (0, 30, 45, 60, 90, 150, 1000)
    eta_bins: _Edges = (0, 0.5, 1, 1.5, 2, 2.5)
    pairs: Annotated[dict[str, Pair], Field(max_length=30)] = {}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.headline not in self.working_points:
            raise KeyFault("headline", f"{self.headline} must be one of the working_points")
        for key in ("pt_bins", "eta_bins"):
            if any(low >= high for low, high in pairwise(getattr(self, key))):
                raise KeyFault(key, "the edges must rise")
        return self


class Verdicts(Settings):
    reference: str | None = None
    p_value: Annotated[Number, Field(gt=0, le=0.1)] = 0.01


class Reference(Settings):
    """Nominal's test sample, for a point that takes its yields or its spectrum from it."""

    test: Sample
    modelling: Modelling
    match_spectrum: bool


class EvaluateParams(Settings):
    seed: int
    point: str
    taggers: tuple[str, ...]
    test: Sample
    metric: Metric
    causes: dict[str, tuple[int, ...]]
    signal: int
    backgrounds: dict[str, int]  # labels by the name that metrics call them
    mixture: dict[int, float]  # by label, what purity assumes
    evaluation: Evaluation
    modelling: Modelling = Modelling()
    reference: Reference | None = None
    borrowed: dict[str, int] = {}
    """The taggers whose frozen scores are another point's, each with its replicas here."""
    binned: bool = True  # whether frozen taggers' efficiencies are kept in bins, as nominal's are


class ScoreParams(Settings):
    test: Sample
    by_class: bool = False  # whether to keep each class's probability too
