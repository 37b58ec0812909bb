"""A user's PyTorch module on the lists of tokens, trained by the transformer's loop."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from pydantic import create_model

from tagscan.arrays import Array, Awkward, Table
from tagscan.data.traits import Traits
from tagscan.errors import UserError
from tagscan.fields import KeyFault, Several
from tagscan.fingerprints import digest, own_code, own_files
from tagscan.taggers.base import Tagger, TrainingSet
from tagscan.taggers.transformer import Transformer

if TYPE_CHECKING:
    from tagscan.taggers.transformer.network import Network

_LOOP = (
    *("tokens", "epochs", "patience", "batch_size", "learning_rate", "weight_decay", "warm_up"),
    *("final_rate", "warm_start", "threads", "device"),
)
"""The transformer's settings that are not of its architecture."""
if TYPE_CHECKING:
    _Loop = Transformer
else:
    _own = {key: Transformer.model_fields[key] for key in _LOOP}
    _Loop = create_model("Loop", __base__=Tagger, **{k: (f.annotation, f) for k, f in _own.items()})


class Module(_Loop):
    """`path(features, tokens, outputs, **options)` makes it, from its numbers of columns.

    Its `forward(features, tokens, masks)` gets [candidate, column], and by the name of each list
    [candidate, slot, column] and [candidate, slot]. It gives logits, [candidate, output].
    """

    libraries = Transformer.libraries
    longest_job = Transformer.longest_job
    library_megabytes = Transformer.library_megabytes

    kind: str = "module"
    path: str
    options: dict[str, Any] = {}
    files: Several[str] = ()  # of data that it reads

    @classmethod
    def inputs_in(cls, traits: Traits, given: dict[str, Any]) -> dict[str, Any]:
        found = Transformer.inputs_in(traits, given)
        return {key: found[key] for key in ("features", "tokens")}

    @property
    def _carrier(self) -> "_Carrier":
        own = {key: getattr(self, key) for key in ("features", *_LOOP)}
        return _Carrier(module=self, **own, origin_task=0, vertex_task=0, optimiser="adamw")

    @property
    def lists(self) -> Mapping[str, Sequence[str]]:  # type: ignore[override]
        return self.tokens

    @property
    def cores(self) -> int:
        return self.threads

    @property
    def gpus(self) -> int:
        return self._carrier.gpus

    def require_libraries(self) -> None:
        self._carrier.require_libraries()

    def fingerprint(self) -> str:
        """A hash of its code and files, once it has scored some made-up candidates."""
        try:
            self.require_libraries()
        except UserError as error:
            raise KeyFault("kind", str(error)) from error
        from tagscan.taggers.module_network import try_out

        files = own_files(self.files)
        try_out(self)
        return digest(own_code(self.path), files)

    def stages(self) -> tuple[Self, Self] | None:
        return Transformer.stages(self)

    @property
    def shares_start(self) -> bool:
        return self._carrier.shares_start

    def fit(self, training_set: TrainingSet) -> Table:
        return self._carrier.fit(training_set)

    def score(self, state: Table, candidates: Awkward) -> Array:
        return self._carrier.score(state, candidates)

    def seconds_per_million(self, classes: int) -> float:
        return 3 * self._carrier.seconds_per_million(classes)

    def scoring_seconds_per_million(self) -> float:
        return 3 * self._carrier.scoring_seconds_per_million()

    def kilobytes_per_jet(self) -> float:
        return self._carrier.kilobytes_per_jet()


class _Carrier(Transformer):
    """A transformer whose network is the user's."""

    module: Module

    def network(self, outputs: int, training: bool = False) -> "Network":
        from tagscan.taggers.module_network import Carrying

        return Carrying(self, self.module, outputs, training)
