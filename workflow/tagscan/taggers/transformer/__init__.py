"""A transformer over a set of tokens: one for the candidate, and one for each item of its lists."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from tagscan.arrays import Array, Awkward, Table
from tagscan.data.traits import Traits
from tagscan.errors import UserError, suggest
from tagscan.fields import Distinct, Integer, KeyFault, Number, Settings, Several
from tagscan.taggers.base import Tagger, TrainingSet, known_names

if TYPE_CHECKING:
    from tagscan.taggers.transformer.network import Network

_Size = Annotated[Integer, Field(ge=1, le=4096)]
_Weight = Annotated[Number, Field(ge=0, le=100)]
_TRACK_LISTS = {"tokens", "tracks"}  # A channel has at most one of these, with its truth.
_TASKS = {"origin_task": 0.5}  # by default, where there are tracks

TFLAT = {
    **{"width": 128, "blocks": 6, "heads": 4, "key_size": 128, "feed_forward": 384},
    **{"head": (256, 128), "norm": "post", "activation": "selu", "batch_norm": True},
    **{"dropout": 0.1, "learning_rate": 1e-4, "weight_decay": 1e-4, "batch_size": 256},
    **{"warm_up": 0, "final_rate": 0.1, "patience": 10, "epochs": 200, "optimiser": "adamw"},
}
"""Belle II's, from analysis/scripts/tflat in basf2."""


class WarmStart(Settings):
    """The further training that every point gets, nominal included."""

    epochs: Annotated[Integer, Field(ge=1, le=10_000)] = 2
    rate_scale: Annotated[Number, Field(gt=0, le=1)] = 0.3
    shared: bool = False  # Replicas then go on from the main training's first network.


class Transformer(Tagger):
    """The defaults suit a CPU."""

    libraries = ("torch",)
    longest_job = 3 * 3600
    library_megabytes = 1000

    kind: str = "transformer"
    preset: Literal["cpu", "tflat"] = "cpu"
    tokens: dict[str, Distinct[str]] = {}
    width: _Size = 48
    blocks: Annotated[Integer, Field(ge=1, le=48)] = 2
    heads: Annotated[Integer, Field(ge=1, le=64)] = 2
    key_size: _Size = 24
    feed_forward: _Size = 96
    head: Annotated[Several[_Size], Field(max_length=8)] = (64,)
    norm: Literal["pre", "post"] = "pre"
    activation: Literal["silu", "selu"] = "silu"
    batch_norm: bool = False
    dropout: Annotated[Number, Field(ge=0, lt=1)] = 0
    epochs: Annotated[Integer, Field(ge=1, le=10_000)] = 10
    patience: Annotated[Integer, Field(ge=1)] = 5
    batch_size: Annotated[Integer, Field(ge=8, le=65_536)] = 512
    optimiser: Literal["muon", "adamw"] = "muon"
    learning_rate: Annotated[Number, Field(gt=0, le=1)] = 0.004
    weight_decay: Annotated[Number, Field(ge=0, le=1)] = 0.02
    warm_up: Annotated[Number, Field(ge=0, lt=1)] = 0.03
    final_rate: Annotated[Number, Field(ge=0, le=1)] = 0.01
    origin_task: _Weight = 0
    vertex_task: _Weight = 0
    warm_start: WarmStart | None = None
    threads: Annotated[Integer, Field(ge=1, le=256)] = 1
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:[0-9]+)?)$")] = "auto"

    @model_validator(mode="before")
    @classmethod
    def _from_preset(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("preset") == "tflat":
            return TFLAT | {key: value for key, value in given.items() if value is not None}
        return given

    @model_validator(mode="after")
    def _tasks_have_tracks(self) -> Self:
        for task in ("origin_task", "vertex_task"):
            if getattr(self, task) and not _TRACK_LISTS & self.tokens.keys():
                raise KeyFault(task, "needs tracks among the `tokens`")
        return self

    @classmethod
    def inputs_in(cls, traits: Traits, given: dict[str, Any]) -> dict[str, Any]:
        lists, tokens = given.get("tokens", traits.tokens), {}
        if not isinstance(lists, dict):
            lists = dict.fromkeys(map(str, lists if isinstance(lists, list) else [lists]), "all")
        for name, columns in lists.items():
            if name not in traits.tokens:
                raise KeyFault(f"tokens.{name}", f"no such list. {suggest(name, traits.tokens)}")
            known = traits.tokens[name]
            tokens[name] = known_names(f"tokens.{name}", columns, known, {"all": known})
        tasks = _TASKS if _TRACK_LISTS & tokens.keys() and given.get("preset") != "tflat" else {}
        defaults = {"features": traits.own_token, **tasks}
        given = defaults | given
        return given | super().inputs_in(traits, given) | {"tokens": tokens}

    @property
    def lists(self) -> dict[str, tuple[str, ...]]:
        return self.tokens

    def auxiliary(self, candidates: Awkward) -> Awkward:
        tasks = self.origin_task or self.vertex_task
        return candidates[self.track_list][["origin", "start"]] if tasks else None

    @property
    def track_list(self) -> str:
        """The name of its list of tracks."""
        return (_TRACK_LISTS & self.tokens.keys()).pop()

    @property
    def cores(self) -> int:
        return self.threads

    @property
    def gpus(self) -> int:
        return int(self.device != "cpu")

    def require_libraries(self) -> None:
        if find_spec("torch") is None:
            raise UserError(
                "a transformer needs PyTorch. Install it with: pip install 'tagscan[transformer]', "
                "or in a checkout with: make transformer. On Linux that downloads about 3 GB, "
                "most of it for GPUs."
            )

    def stages(self) -> tuple[Self, Self] | None:
        if not (warm := self.warm_start):
            return None
        first = self.model_copy(update={"warm_start": None})
        further = {"epochs": warm.epochs, "learning_rate": warm.rate_scale * self.learning_rate}
        return first, first.model_copy(update=further)

    @property
    def shares_start(self) -> bool:
        return bool(self.warm_start and self.warm_start.shared)

    def network(self, outputs: int, training: bool = False) -> "Network":
        """Its untrained network."""
        from tagscan.taggers.transformer.network import Network

        return Network(self, outputs, training)

    def fit(self, training_set: TrainingSet) -> Table:
        from tagscan.taggers.transformer.fitting import fit

        return fit(self, training_set)

    def score(self, state: Table, candidates: Awkward) -> Array:
        self.require_libraries()
        from tagscan.taggers.transformer.network import Network
        from tagscan.taggers.transformer.tokens import Tokens

        network = Network.restored(self, state)
        logits = network.logits(Tokens(self, candidates, network))
        return logits[:, 0] if logits.shape[1] == 1 else logits

    def seconds_per_million(self, classes: int) -> float:
        return 3 * self.epochs * self.scoring_seconds_per_million()

    def scoring_seconds_per_million(self) -> float:
        """At fifteen tokens a candidate, on one core."""
        weights = self.width * (4 * self.heads * self.key_size + 2 * self.feed_forward)
        return 8 + self.blocks * weights / 1200

    def kilobytes_per_jet(self) -> float:
        return 3.0
