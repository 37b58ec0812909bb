"""Existing scores as a study without training, which the usual evaluation and report can take."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import ValidationError, model_validator

from tagscan.data.samples import ALL, ROLES
from tagscan.fields import KeyFault, faults_in
from tagscan.performance.scores import Score
from tagscan.sources.table import Table
from tagscan.sources.table_contents import Found
from tagscan.study.schema import Study


class Scored(Study):
    """Its table has been read, and all of it is the test sample. Any text may name a tagger."""

    def completed(self) -> Self:
        return self

    def check_steps(self) -> None:
        pass

    def check_sizes(self) -> None:
        pass

    @model_validator(mode="after")
    def _names(self) -> Self:
        return self


def scored_study(
    source: Table,
    found: Found,
    scores: Sequence[Score],
    fractions: Mapping[str, Sequence[Any]],
    settings: Mapping[str, Any],
) -> Scored:
    """Of each class's `fractions` the first is nominal, and the others are scanned.

    Raises a KeyFault on a bad setting.
    """
    taggers = {
        score.name: {
            "kind": "variable",
            "features": "score",
            "scans": "retrain" if score.has_classes else "frozen",
        }
        for score in scores
    }
    scans = {
        f"f{name.lower().replace('_', '')}": {
            "setting": f"fractions.{name}",
            "values": list(values[1:]),
            "label": f"{name} fraction",
            "systematic": False,
        }
        for name, values in fractions.items()
        if values[1:]
    }
    given = {
        **{"channel": "table", "sizes": ALL, "trainings": "single", "taggers": taggers},
        "source": source.model_copy(update={"found": found}).model_dump(),
        "fractions": {name: values[0] for name, values in fractions.items()},
        "verdicts": {"reference": scores[0].name},
        "scans": scans,
    }
    try:
        return Scored.model_validate(given | dict(settings))
    except ValidationError as error:
        keys, cause = next(faults_in(error))
        raise KeyFault(".".join(keys), cause) from error


def holding(counts: Mapping[str, int], remarks: Sequence[str] = ()) -> Found:
    """What a table of so many jets of each class holds."""
    return Found(jets={role: dict(counts) for role in ROLES}, per_file=(0,), remarks=tuple(remarks))
