"""What training, evaluation and the report know of a channel's candidates."""

from dataclasses import dataclass, field
from typing import Literal

Metric = Literal["rejection", "purity", "effective_efficiency"]

TRUTH = frozenset({"label", "cause", "origin", "start", "group", "event", "weight", "weights"})
"""The fields of candidates and of their lists that no tagger may take as an input."""
LIKELIHOODS = {"weight_d0": "d0_significance", "weight_z0": "z0_significance"}
"""Features that training makes from a column of `tracks`, since their templates belong to it."""
REAL_HEAVY_FLAVOUR = "real heavy flavour"


@dataclass(frozen=True)
class Plot:
    """A figure of some inputs, side by side."""

    axes: dict[str, str]  # the label of each column's axis
    of: str | None = None  # the list that has these columns, if they are not the candidate's own
    where: str | None = None  # Only the candidates in which this column is not zero are shown.
    tail: float = 0.01  # the share left out on either side


@dataclass(frozen=True)
class Traits:
    """The classes, inputs and metric of one channel."""

    noun: str  # for one candidate
    labels: dict[str, int]  # by the name of the class
    metric: Metric
    feature_sets: dict[str, tuple[str, ...]]  # The first is the default.
    own_token: tuple[str, ...] = ()  # the default features of the candidate's own token
    tokens: dict[str, tuple[str, ...]] = field(default_factory=dict)  # lists, and their columns
    causes: dict[str, tuple[int, ...]] = field(default_factory=dict)  # of mistags, by `cause`
    plots: dict[str, Plot] = field(default_factory=dict)  # by the name of the figure
    figure_names: dict[str, str] = field(default_factory=dict)  # in place of the usual ones
    has_kinematics: bool = True  # Without, the candidates' `pt` is zero.

    def __post_init__(self) -> None:
        if leaked := TRUTH & {*self.features, *self.own_token}.union(*self.tokens.values()):
            raise ValueError(f"{', '.join(sorted(leaked))}: truth cannot be a tagger's input")

    @property
    def features(self) -> tuple[str, ...]:
        """The features of all sets."""
        return tuple(dict.fromkeys(f for names in self.feature_sets.values() for f in names))


@dataclass(frozen=True)
class Classes:
    """The parts that a study gives to a channel's classes."""

    signal: str
    shares: dict[str, float]  # of the backgrounds in training, the main one first
    mixture: dict[str, float] = field(default_factory=dict)  # of all, that purity assumes
    spelt: dict[str, str] = field(default_factory=dict)  # in metrics, where that differs

    @property
    def backgrounds(self) -> dict[str, str]:
        """The backgrounds, by the name that metrics call them."""
        return {self.spelt.get(name, name): name for name in self.shares}
