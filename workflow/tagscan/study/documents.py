"""YAML as people type it: read strictly, merged by `extends`, and blamed by file and key."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import yaml

from tagscan.errors import UserError
from tagscan.fields import parse_number

Document = dict[str, Any]
_MAX_BYTES = 1_000_000
_NULLS = ("null", "Null", "NULL", "~")
_MERGE = "tag:yaml.org,2002:merge"


class Quoted(str):
    """Text that stood in quotes, so that 'no' can be told from no."""

    __slots__ = ()


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the schema to read, since YAML 1.1 misreads 1e-3, 010 and no."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        "<": [pair for pair in yaml.SafeLoader.yaml_implicit_resolvers["<"] if pair[0] == _MERGE]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key '{key.value}' is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def construct_scalar(self, node: Any) -> str:
        text = str(super().construct_scalar(node))
        return Quoted(text) if getattr(node, "style", None) else text


def read_document(path: Path) -> Document:
    """The settings in a YAML file, with every scalar still text."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise UserError(f"{path}: a settings file may have up to {_MAX_BYTES} bytes")
        if (document := yaml.load(path.read_bytes(), _TextLoader)) is None:
            raise UserError(f"{path}: holds no setting")
        return as_document(document, str(path))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = error.problem or ""
        if "'\\t'" in problem:
            problem = "found a tab; YAML takes only spaces for indenting and between words"
        elif "\xa0".encode() in path.read_bytes():
            problem += "; the file has non-breaking spaces, which YAML does not take for spaces"
        raise UserError(f"{path}, line {line}: {problem}") from error
    except yaml.YAMLError as error:
        raise UserError(f"{path}: not UTF-8 text; save it as UTF-8 ({error})") from error
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from error
    except RecursionError as error:
        raise UserError(f"{path}: an alias contains itself") from error


def as_document(given: Any, origin: str) -> Document:
    """A mapping of settings, with its nulls read. `origin` names it in errors."""
    if not isinstance(given, dict):
        raise UserError(f"{origin}: expected `key: value` pairs, as in {{seed: 2}}, got {given!r}")
    document: Document = _with_nulls(given, origin, ())
    return document


def _with_nulls(given: Any, origin: str, keys: tuple[str, ...]) -> Any:
    if isinstance(given, dict):
        return {str(k): _with_nulls(v, origin, (*keys, str(k))) for k, v in given.items()}
    if isinstance(given, list):
        return [_with_nulls(item, origin, keys) for item in given]
    if given == "":
        advice = "Put a space after the colon." if ":" in keys[-1] else "To remove it, write null."
        raise UserError(f"{origin}: {'.'.join(keys)}: has no value. {advice}")
    return None if given in _NULLS else given


def merge(base: Document, changes: Document) -> Document:
    """Mappings merge, anything else replaces, and null removes.

    A null with nothing to remove stays, so that the schema can refuse a misspelt key.
    """
    merged = dict(base)
    for key, value in changes.items():
        if value is None and merged.get(key) is not None:
            del merged[key]
        elif isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = merge(merged[key], value)
        else:
            merged[key] = value
    return merged


@dataclass(frozen=True)
class Layer:
    """One file's part in a study. A detector file's keys stand under `detector`."""

    origin: str
    document: Document
    prefix: str = ""


def blame(layers: Sequence[Layer], keys: Sequence[str]) -> str:
    """The file and key to look at: the last file that spells out most of the key."""

    def depth(layer: Layer) -> int:
        found: Any = layer.document
        for reached, key in enumerate(keys):
            if not isinstance(found, dict) or key not in found:
                return reached
            found = found[key]
        return len(keys)

    layer = max(reversed(layers), key=depth)
    key = ".".join(keys[1:] if layer.prefix and depth(layer) else keys)
    return f"{layer.origin}: {key}" if key else layer.origin


def typed(given: Any) -> Any:
    """Read text as YAML would, for options whose types no schema gives."""
    if isinstance(given, dict):
        return {key: typed(value) for key, value in given.items()}
    if isinstance(given, list):
        return [typed(value) for value in given]
    if not isinstance(given, str):
        return given
    for read in (int, float, parse_number):
        with suppress(ValueError):
            return read(given)
    words = {"true": True, "false": False, "none": None}
    if not isinstance(given, Quoted):
        words |= {"yes": True, "no": False, "on": True, "off": False}
    return words.get(given.lower(), str(given))
