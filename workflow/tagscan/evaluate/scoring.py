"""Score the test sample, shard by shard."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tagscan.arrays import Table
from tagscan.data.candidates import read_header, read_sample, short_names
from tagscan.data.lists import columns
from tagscan.data.samples import Sample
from tagscan.data.scores import FROZEN, SCORES, tree_of
from tagscan.data.storage import write_trees
from tagscan.errors import UserError
from tagscan.train.disjoint import require_disjoint
from tagscan.train.model import Model

log = logging.getLogger(__name__)

_BESIDE_SCORES = ("label", "group", "weight")


def write_scores(
    test: Sample,
    path: Path,
    candidates: Sequence[Path],
    models: Sequence[Path],
    frozen: Sequence[Path],
    by_class: bool = False,
) -> None:
    """Write the scores of the models trained at this point, and of the `frozen` nominal ones."""
    loaded = [(Model.load(file), "") for file in models] + [(Model.load(f), FROZEN) for f in frozen]
    first, pipeline = loaded[0][0], read_header(candidates[0])["pipeline"]
    fields, done = {*_BESIDE_SCORES}.union(*(model.fields for model, _ in loaded)), 0
    with write_trees(path, SCORES) as file:
        for part in read_sample(candidates, test, fields):
            trees = {"scores": columns(part, _BESIDE_SCORES)}
            tested = np.unique(trees["scores"]["group"])
            for model, suffix in loaded:
                if model.shares_numbering(pipeline):
                    require_disjoint({"test": tested, "A, C or validation": model.groups})
                for training, scores in model.scores(part, by_class).items():
                    if not np.isfinite(scores).all():
                        raise UserError(f"taggers.{model.params.name}: some scores are not finite")
                    trees.setdefault(tree_of(model.params.replica), {})[training + suffix] = scores
            if alias := first.output_name:
                trees["scores"][alias] = trees["scores"][first.params.trainings[0] + loaded[0][1]]
            for tree, table in trees.items():
                file.extend(tree, table)
            log.info("%d candidates", done := done + len(part))
        profiles: dict[str, Table] = {}
        for model, suffix in loaded:
            table = profiles.setdefault(f"{tree_of(model.params.replica)}_profiles", {})
            table |= {t + suffix: model.profiles[f"{t}/validation"] for t in model.params.trainings}
        for tree, table in profiles.items():
            file.extend(tree, table)
        file.header = {
            "replicas": len(profiles) - 1,
            "test": test.model_dump(mode="json"),
            "candidates": short_names(candidates),
        }
