"""Score the test sample, shard by shard, and read the scores back."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tagscan.arrays import Array, Table
from tagscan.errors import UserError
from tagscan.reconstruct.candidates import read_sample, short_names
from tagscan.score.settings import ScoreOrder
from tagscan.storage import Format, TreeReader, read_trees, write_trees
from tagscan.train.disjoint import require_disjoint
from tagscan.train.model import Model

log = logging.getLogger(__name__)

SCORES = Format("scores", 1)
FROZEN = "_frozen"


@dataclass(frozen=True)
class Column:
    """The scores of one training, or of one of its replicas."""

    name: str
    replica: int
    _file: TreeReader

    @property
    def training(self) -> str:
        return self.name.removesuffix(FROZEN)

    @property
    def frozen(self) -> bool:
        return self.name.endswith(FROZEN)

    def read(self, span: slice) -> Array:
        return self._file.column(_tree(self.replica), self.name, span.start, span.stop)

    def profile(self) -> Array:
        """Of its validation signal, from which thresholds come."""
        return self._file.column(f"{_tree(self.replica)}_profiles", self.name)


def _tree(replica: int) -> str:
    return f"replica{replica}" if replica else "scores"


def write_scores(
    order: ScoreOrder,
    path: Path,
    candidates: Sequence[Path],
    models: Sequence[Path],
    frozen: Sequence[Path],
) -> None:
    loaded = [(Model.load(file), "") for file in models] + [(Model.load(f), FROZEN) for f in frozen]
    first = loaded[0][0]
    lists, done = {name for model, _ in loaded for name in model.lists}, 0
    with write_trees(path, SCORES) as file:
        for part in read_sample(candidates, order.test, lists):
            trees = {"scores": {name: part.columns[name] for name in ("label", "group", "weight")}}
            tested = np.unique(part.columns["group"])
            for model, suffix in loaded:
                require_disjoint({"test": tested, "A, C or validation": model.groups})
                for training, scores in model.scores(part).items():
                    if not np.isfinite(scores).all():
                        raise UserError(f"taggers.{model.order.name}: some scores are not finite")
                    trees.setdefault(_tree(model.order.replica), {})[training + suffix] = scores
            if alias := first.output_name:
                trees["scores"][alias] = trees["scores"][first.order.trainings[0] + loaded[0][1]]
            for tree, table in trees.items():
                file.extend(tree, table)
            log.info("%d candidates", done := done + len(part))
        profiles: dict[str, Table] = {}
        for model, suffix in loaded:
            table = profiles.setdefault(f"{_tree(model.order.replica)}_profiles", {})
            table |= {t + suffix: model.profiles[f"{t}/validation"] for t in model.order.trainings}
        for tree, table in profiles.items():
            file.extend(tree, table)
        file.header = {
            "replicas": len(profiles) - 1,
            "test": order.test.model_dump(mode="json"),
            "candidates": short_names(candidates),
        }


@contextmanager
def open_columns(path: Path) -> Iterator[list[Column]]:
    with read_trees(path, SCORES) as file:
        replicas = range(file.header["replicas"] + 1)
        yield [Column(name, n, file) for name in file.columns("scores_profiles") for n in replicas]
