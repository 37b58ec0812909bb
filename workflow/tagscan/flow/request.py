"""What the user asked for: config/config.yaml, then --configfile, then --config."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from tagscan.channels import CHANNELS
from tagscan.errors import UserError, suggest
from tagscan.fingerprints import WORKFLOW
from tagscan.study.documents import Layer, as_document, read_document
from tagscan.study.library import Library
from tagscan.study.schema import Study

LIBRARY = Library([Path("config"), WORKFLOW / "config"])
"""The working folder's files, then the shipped ones."""
_KEYS = ("study", "overrides")


@dataclass(frozen=True)
class Request:
    study: str
    overrides: tuple[Layer, ...]


def read_request(
    configfiles: Sequence[Path] = (),
    given: Mapping[str, Any] | None = None,
    foreign_keys: bool = False,
) -> Request:
    """The study and the overrides that these files and `--config` ask for.

    A Snakefile that includes ours may have `foreign_keys` of its own.
    """
    default = next(path for f in LIBRARY.folders if (path := f / "config.yaml").exists())
    layers = [Layer(str(path), read_document(path)) for path in (default, *configfiles)]
    layers.append(Layer("--config", as_document(dict(given or {}), "--config")))
    study, overrides = "paper", []
    for layer in layers:
        for key in layer.document:
            misspelt = get_close_matches(key, ["overrides"], cutoff=0.9)
            if key not in _KEYS and (misspelt or not foreign_keys):
                raise UserError(_unknown(layer, key, Path(layer.origin) in configfiles))
        study = str(layer.document.get("study") or study)
        if (changes := layer.document.get("overrides")) is not None:
            origin = f"{layer.origin}: overrides"
            overrides.append(Layer(origin, as_document(changes, origin)))
    return Request(study, tuple(overrides))


def _unknown(layer: Layer, key: str, is_configfile: bool) -> str:
    keys = {*Study.model_fields}.union(*(CHANNELS[name].model_fields for name in CHANNELS.paths))
    if key not in ("extends", *keys):
        return f"{layer.origin}: {key}: unknown key. {suggest(key, _KEYS)}"
    if is_configfile:
        name = Path(layer.origin).stem
        return (
            f"{layer.origin} is a study, which --configfile does not take. Keep it as "
            f"config/studies/{name}.yaml and run: tagscan run --cores all {name}"
        )
    return (
        f"{layer.origin}: {key}: the only keys are study and overrides. For a study's setting "
        f"write: --config overrides='{{{key}: ...}}'"
    )
