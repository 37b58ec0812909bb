"""Give candidates the weights of a changed model: as they are read, or in a copy of their file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tagscan.arrays import Array
from tagscan.data.candidates import Reweighting, copy_reweighted
from tagscan.data.history import PREFIX, read_history
from tagscan.errors import UserError, suggest
from tagscan.fields import KeyFault
from tagscan.modelling.settings import Modelling
from tagscan.modelling.weights import event_weights


@dataclass(frozen=True)
class _Modelled:
    modelling: Modelling
    histories: dict[str, Path]  # by shard

    def __call__(self, shard: str, names: Sequence[str], column: Callable[[str], Array]) -> Array:
        weights = column(self._weight_column(shard, names))
        if not np.isfinite(weights).all():
            raise UserError(
                f"modelling.weight: in the shard {shard}, '{self.modelling.weight}' is not a "
                "number for some events. Choose another weight, or mend the file."
            )
        if not self.modelling.needs_history:
            return weights
        history = read_history(self.histories[shard])
        try:
            factors = event_weights(self.modelling, history)
        except KeyFault as fault:
            raise UserError(f"modelling.{fault.key}: in the shard {shard}, {fault}") from fault
        rows = np.searchsorted(history.events["number"], column("event"))
        return np.asarray(weights * factors[rows])

    def _weight_column(self, shard: str, names: Sequence[str]) -> str:
        """Pythia hands its weights on in lower case."""
        if (wanted := self.modelling.weight) is None:
            return "weight"
        alike = [name for name in names if name.lower() == wanted.lower()]
        if wanted not in names and len(alike) != 1:
            raise UserError(
                f"modelling.weight: the shard {shard} has no weight '{wanted}' that all its "
                f"sample's files have. {suggest(wanted, names)}"
            )
        return f"weight_{names.index(wanted if wanted in names else alike[0])}"


def reweighting(modelling: Modelling, histories: Sequence[Path]) -> Reweighting | None:
    """What reading candidates takes to give them this model's weights; None if nothing changes."""
    by_shard = {path.stem.removeprefix(PREFIX): path for path in histories}
    return _Modelled(modelling, by_shard) if modelling.changed else None


def write_reweighted(
    modelling: Modelling, path: Path, candidates: Sequence[Path], history: Sequence[Path]
) -> None:
    """Write a file of candidates again, with this model's weights."""
    weigh = reweighting(modelling, history)
    assert weigh is not None
    copy_reweighted(candidates[0], path, weigh)
