"""Steps by name. A step's file is imported only once a study uses it."""

import importlib
import sys
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from tagscan.errors import suggest
from tagscan.fields import KeyFault, Settings

Step = TypeVar("Step", bound=Settings)


def imported(path: str, key: str) -> Any:
    """What an import path names. Modules in the working folder are found too."""
    module, _, name = path.rpartition(".")
    if "" not in sys.path:
        sys.path.append("")
    try:
        return getattr(importlib.import_module(module), name)
    except Exception as error:  # whatever a user's module raises
        raise KeyFault(key, f"cannot import {path}: {error}") from error


@dataclass(frozen=True)
class Registry(Generic[Step]):
    """The shipped steps of one sort. A user's own goes by its import path, as in `mine.Step`."""

    base: type[Step]
    key: str  # under which a study names the step
    paths: dict[str, str]

    def __getitem__(self, name: str) -> type[Step]:
        if name not in self.paths and "." not in name:
            fault = f"unknown {self.key} '{name}'" if name else "is required"
            raise KeyFault(self.key, f"{fault}. {suggest(name, self.paths)}")
        step = imported(self.paths.get(name, name), self.key)
        if not (isinstance(step, type) and issubclass(step, self.base)):
            raise KeyFault(self.key, f"{name} is not a subclass of {self.base.__name__}")
        return step

    def validate(self, given: Any) -> Any:
        """The step that a mapping of settings names under `kind`."""
        is_mapping = isinstance(given, dict)
        return self[str(given.get("kind") or "")].model_validate(given) if is_mapping else given
