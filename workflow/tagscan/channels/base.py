"""What every channel has: traits, classes, and a function from events to candidates."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field

from tagscan.arrays import Array, Awkward
from tagscan.cost import Cost
from tagscan.data.samples import Role, ShardId
from tagscan.data.traits import Classes, Traits
from tagscan.detector.settings import Detector
from tagscan.fields import KeyFault, Number, Settings, keys_under, require_known
from tagscan.sources.base import Source

if TYPE_CHECKING:
    from tagscan.detector.measure import Simulation

EXPORT = "export"
"""The extra of an export, which takes all that a channel can give."""
_MARGIN = 0.7  # Particles down to this share of a cut on momentum must be stored.
Mixture = dict[str, Annotated[Number, Field(gt=0)]]
AT_LEPTON_COLLIDERS: dict[str, Any] = {"primary_vertex": {"fitted": True}, "acceptance": {}}


@dataclass(frozen=True)
class Work:
    """One shard, and the means to reconstruct it."""

    events: Awkward
    wanted: Array  # for each event. A channel may skip the others; their candidates are dropped.
    source: Source
    simulation: "Simulation"
    extras: Collection[str]


class Channel(Settings):
    """A new one needs `traits`, `classes` and `candidates`. Its settings are keys of the study."""

    traits: ClassVar[Traits]
    revision: ClassVar[int] = 1
    """Raise this when the same settings give other features: stored models then say so."""
    source_defaults: ClassVar[dict[str, Any]] = {"kind": "higgs"}
    detector_defaults: ClassVar[dict[str, Any]] = {}
    parts: ClassVar[tuple[str, ...]] = ()
    """The parts of the detector that it uses, in the order in which they measure."""
    after_reconstruction: ClassVar[tuple[str, ...]] = ()
    """Those of its settings that change no candidate."""

    kind: str

    @property
    @abstractmethod
    def classes(self) -> Classes:
        """The signal and the backgrounds."""

    @abstractmethod
    def candidates(self, work: Work) -> Iterator[Mapping[str, Awkward]]:
        """The fields of a shard's candidates, in one chunk or several, by rising event.

        Beside features and lists: the row of its `event`, a `label`, `pt` and `eta`; and
        optionally a `cause` of mistags, and whether it is `selected` once a sample is counted.
        """

    def read(
        self, source: Source, shard: ShardId, role: Role | None, seed: int
    ) -> Iterator[Awkward]:
        """A sample's candidates in a shard, in pieces, from a source that has no events."""
        raise NotImplementedError

    @classmethod
    def prepared(cls, given: dict[str, Any]) -> tuple[dict[str, Any], Traits]:
        """A study as it is given, with whatever its source implies; and the traits that follow."""
        return given, cls.traits

    def parts_in(self, detector: Detector) -> tuple[str, ...]:
        """Its `parts`, and any more of this detector's that its settings ask for."""
        return self.parts

    def offered(self, source: Source) -> Collection[str]:
        """The fields that a user's own feature may read."""
        return {*self.traits.features, *self.traits.tokens, "tracks", "pt", "eta"}

    def check_inputs(
        self, source: Source, features: Collection[str], lists: Mapping[str, Sequence[str]]
    ) -> None:
        """Raise a KeyFault, at a key of a tagger, if the source cannot give it these."""

    def taking(
        self, source: Source, features: Collection[str], lists: Mapping[str, Sequence[str]]
    ) -> tuple[Self, Source]:
        """Itself and a source that has no events, as they are when they give only these inputs."""
        return self, source

    @property
    def labelling(self) -> str:
        """How its candidates are labelled, for the report, if there is a choice."""
        return ""

    def selection_label(self, source: Source) -> str:
        """Its selection of candidates in a few words, for figures."""
        return ""

    def seen_through(self, inputs: Collection[str]) -> object:
        """The cuts on what these inputs are made from. Taggers are compared on equal ones."""
        return None

    def extras(self, inputs: Collection[str]) -> set[str]:
        """Names for the optional work that these features and lists need."""
        return set()

    def with_all_classes(self) -> Self:
        """Itself for `tagscan score`, where no candidate may be dropped for its label."""
        return self

    def check(self, source: Source, detector: Detector) -> None:
        """Raise a KeyFault, at a key of the study, if these cannot feed it."""

    def idle(self, detector: Detector, inputs: Collection[str]) -> dict[str, str]:
        """The keys of the study that change none of these inputs, each with the reason."""
        return {}

    def cost(self, source: Source, detector: Detector, sizes: Collection[int]) -> Cost:
        """The cost of shards of these sizes, which pass through one at a time."""
        return Cost(0.3 + 3e-5 * sum(sizes), 450 + 0.016 * max(sizes), disk=2e-4 * sum(sizes))

    def _in_mixture(self, signal: str, mixture: Mixture, **spelt: str) -> Classes:
        """The classes where purity is the metric. The backgrounds count alike in training."""
        with keys_under("mixture"):
            require_known(mixture, self.traits.labels)
        for name in self.traits.labels.keys() - mixture.keys():
            raise KeyFault(f"mixture.{name}", "is required: give a share for every class")
        others = [name for name in reversed(self.traits.labels) if name != signal]
        shares = {name: share / sum(mixture.values()) for name, share in mixture.items()}
        return Classes(signal, dict.fromkeys(others, 1 / len(others)), shares, spelt)

    def _require_below_cuts(
        self, source: Source, detector: Detector, cuts: Mapping[str, float]
    ) -> None:
        """Raise a KeyFault unless all is stored that can pass these cuts, or that on photons."""
        cuts = {**cuts, "detector.photons.min_energy": detector.parts["photons"].min_energy}
        self._require_stored(source, {key: _MARGIN * cut for key, cut in cuts.items()})

    def _require_stored(self, source: Source, needs: Mapping[str, float]) -> None:
        """Raise a KeyFault unless whole events are stored, down to these momenta in GeV."""
        if source.stored.keep:
            raise KeyFault("source", "this channel needs whole events, not those of a jet source")
        for key, needed in needs.items():
            if source.stored.min_momentum > needed:
                cause = f"needs particles down to {needed:.3g} GeV, and only harder ones are stored"
                raise KeyFault("source.min_momentum", f"{key} {cause}")
