"""A user's own feature: a Python function of the candidates' awkward array."""

import re
from collections.abc import Callable, Collection
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from tagscan.arrays import Array, Awkward
from tagscan.data.traits import TRUTH
from tagscan.errors import UserError, suggest
from tagscan.fields import KeyFault, Settings, Several
from tagscan.fingerprints import digest, own_code, own_files, words_in
from tagscan.registry import imported


class Feature(Settings):
    """`mine.function` alone stands for its `path`."""

    path: str
    files: Several[str] = ()  # of data that it reads
    needs: Several[str] = ()  # the fields that it reads; those that its code spells out are added
    code: str = ""  # a hash of its code and files, once the study is read

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        return super()._known_keys({"path": given} if isinstance(given, str) else given)  # type: ignore[operator]

    def completed(self, offered: Collection[str], readable: Callable[[str], bool]) -> Self:
        """With the hash of its code, and with the offered, readable fields that it names."""
        if not re.fullmatch(r"\w+(\.\w+)+", self.path):
            raise KeyFault("path", "expected MODULE.FUNCTION, as in mine.mass_per_track")
        if not callable(imported(self.path, "path")):
            raise KeyFault("path", f"{self.path} is no function")
        for name in (name for name in self.needs if name not in offered):
            raise KeyFault("needs", f"no field '{name}'. {suggest(name, offered)}")
        named = words_in(self.path.rpartition(".")[0]) & {*offered}
        needs = {*self.needs, *filter(readable, named)}
        return self.model_copy(update={"needs": tuple(sorted(needs)), "code": self._code()})

    def _code(self) -> str:
        return digest(own_code(self.path), own_files(self.files))

    def values(self, name: str, candidates: Awkward) -> Array:
        """One finite number for each candidate. The function sees no truth."""
        import awkward as ak

        try:
            function, code = imported(self.path, "path"), self._code()
        except KeyFault as fault:
            raise UserError(f"features.{name}.{fault.key}: {fault}") from fault
        if code != self.code:
            raise UserError(
                f"features.{name}: {self.path} or its files have changed since the study was read. "
                "Run the study again."
            )
        if not len(candidates):
            return np.empty(0, "f4")
        try:
            given = function(_without_truth(candidates))
            values = ak.to_numpy(ak.fill_none(given, np.nan)).astype("f4")
        except Exception as error:  # whatever a user's function raises
            cause = str(error).partition("\n")[0]
            advice = " Truth is hidden from it. List any other field in its `needs`."
            advice *= isinstance(error, AttributeError | ak.errors.FieldNotFoundError)
            raise UserError(
                f"features.{name}: {self.path} failed with {type(error).__name__}: {cause}.{advice}"
            ) from error
        if values.shape != (len(candidates),):
            cause = f"gave the shape {values.shape} for {len(candidates)} candidates"
            raise UserError(f"features.{name}: {self.path} {cause}, and not one number each")
        if bad := np.count_nonzero(~np.isfinite(values)):
            raise UserError(
                f"features.{name}: {self.path} gave None, NaN or inf for {bad} of {len(values)} "
                "candidates. Give them a number, as with ak.fill_none(x, 0) or np.nan_to_num."
            )
        return np.asarray(values)


def _without_truth(candidates: Awkward) -> Awkward:
    from tagscan.data.lists import list_names

    seen = candidates[[name for name in candidates.fields if name not in {*TRUTH, "selected"}]]
    for name in list_names(seen):
        seen[name] = seen[name][[column for column in seen[name].fields if column not in TRUTH]]
    return seen
