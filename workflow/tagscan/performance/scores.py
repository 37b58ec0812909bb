"""A user's scores: one column, or the probabilities of the classes, from which D is built."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tagscan.arrays import Array
from tagscan.errors import UserError
from tagscan.ntuples.sentinel import MAX_PROBABILITY, MinusOne

NO_SCORE = -2e30
"""Below any score, so that a jet without one is never tagged."""
_LARGEST = 1e30
_EPSILON = 1e-10  # as in ATLAS's discriminant: a probability may be exactly 0
_SUFFIXES = {"light": ("u", "light", "l", "uds", "udsg")}
_MAX_NAME = 60


@dataclass
class Score:
    """One tagger. It has one column, or one for each class in turn."""

    name: str
    columns: tuple[str, ...]
    _minus_one: MinusOne = field(default_factory=MinusOne)

    @classmethod
    def of(cls, text: str, known: Collection[str], classes: Sequence[str]) -> "Score":
        """From a column, an expression, NAME=either, NAME=P1,P2,P3, or the NAME of NAME_pb."""
        named = None if text in known else re.fullmatch(r"([\w.+ -]+)=(?!=)(.+)", text)
        name, given = (named[1].strip(), named[2].strip()) if named else (text, text)
        columns = [given] if given in known else re.split(r",(?![^(]*\))", given)
        if given not in known and any(f"{given}_p{c}" in known for c in classes):
            columns = [_probability_of(given, own, known) for own in classes]
        if len(columns) not in (1, len(classes)):
            raise UserError(
                f"'{text}' gives {len(columns)} probabilities, but the classes are "
                f"{', '.join(classes)}: give one for each, in that order"
            )
        return cls(name, tuple(column.strip() for column in columns))

    def __post_init__(self) -> None:
        if not re.match(r"\w", self.name) or len(self.name) > _MAX_NAME:
            raise UserError(
                f"'{self.name}' cannot name a tagger, which takes up to {_MAX_NAME} characters and "
                "starts with a letter. Write NAME=... before it."
            )

    @property
    def has_classes(self) -> bool:
        """Whether it is built from probabilities."""
        return len(self.columns) > 1

    def values(self, columns: Sequence[Array], shares: Sequence[float]) -> Array:
        """One number for each jet, in the precision of its columns.

        From probabilities it is D = ln(p_signal / sum of share * p over the backgrounds).
        """
        columns = [c.astype(np.promote_types(c.dtype, "f4"), copy=False) for c in columns]
        if not self.has_classes:
            (values,) = columns
            absent = np.isnan(values) | self._is_sentinel(values)
            return np.where(absent, NO_SCORE, values.clip(-_LARGEST, _LARGEST))
        for name, column in zip(self.columns, columns, strict=True):
            if (most := np.fmax.reduce(column, initial=0)) > MAX_PROBABILITY:
                raise UserError(f"'{name}' holds {most:g}, so it is no probability")
        rest = sum(share * column for share, column in zip(shares, columns[1:], strict=True))
        with np.errstate(all="ignore"):
            found = np.log((columns[0] + _EPSILON) / (rest + _EPSILON))
        return np.where(np.all([column >= 0 for column in columns], axis=0), found, NO_SCORE)

    def _is_sentinel(self, values: Array) -> Array:
        """Where -1 stands for no score."""
        exactly = np.asarray(values == -1)
        is_none = exactly.any() and self._minus_one.is_none(self.columns[0], values)
        return np.asarray(exactly & is_none)

    def in_words(self, classes: Sequence[str], shares: Mapping[str, float]) -> str:
        """Its discriminant as a sentence."""
        terms = (f"{shares[n]:g} {c}" for n, c in zip(classes[1:], self.columns[1:], strict=True))
        return f"{self.name} is ln({self.columns[0]} / ({' + '.join(terms)}))."


def _probability_of(tagger: str, name: str, known: Collection[str]) -> str:
    columns = [f"{tagger}_p{suffix}" for suffix in _SUFFIXES.get(name, (name,))]
    for column in (column for column in columns if column in known):
        return column
    raise UserError(
        f"{tagger} has no column {columns[0]}, for the class {name}. Name one for each class, "
        f"as in {tagger}=P1,P2,P3."
    )
