"""Feed candidates to a user's ONNX model, in the shapes that it declares."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import awkward as ak
import numpy as np
import onnxruntime

from tagscan.arrays import Array, Awkward, Table, matrix
from tagscan.data.lists import lengths
from tagscan.errors import UserError, suggest
from tagscan.fields import KeyFault
from tagscan.ntuples.expressions import parse

if TYPE_CHECKING:
    from tagscan.taggers.onnx import Onnx

FEATURES = "features"
_TYPES = {"float": "f4", "double": "f8", "float16": "f2", "int64": "i8", "int32": "i4", "bool": "?"}
_AT_ONCE, _WITH_LISTS = 65_536, 256  # candidates
_QUIET = 4


class Runner:
    """Each fault is a KeyFault at the tagger's setting that would mend it."""

    def __init__(self, settings: "Onnx", model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, _QUIET
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's have no common class.
            raise KeyFault("file", f"onnxruntime cannot load {settings.file}: {error}") from error
        self._settings, self._inputs = settings, self._session.get_inputs()
        self._feeds = dict(self._matched())
        # ATLAS's models take one jet at a time, and its tracks as [track, column].
        alone = any(
            self._feeds[i.name] in settings.tokens and len(i.shape) == 2 for i in self._inputs
        )
        alone |= any(i.shape[:1] == [1] for i in self._inputs)
        self._step = 1 if alone else _WITH_LISTS if settings.tokens else _AT_ONCE

    def _matched(self) -> Iterator[tuple[str, str]]:
        """What each input gets: what `feeds` or its own name says, or else what alone fits it."""
        settings, names = self._settings, [one.name for one in self._inputs]
        masks = [f"{name}_{kind}" for name in settings.tokens for kind in ("mask", "padding")]
        known = [FEATURES, *settings.features, *settings.tokens, *masks]
        for name, feed in settings.feeds.items():
            for given, own in ((name, names), (feed, known)):
                if given not in own:
                    raise KeyFault(f"feeds.{name}", f"no '{given}'. {suggest(given, own)}")
        widths = {FEATURES: len(settings.features)} | {
            n: len(c) for n, c in settings.tokens.items()
        }
        for one in self._inputs:
            feed = settings.feeds.get(one.name, one.name)
            fitting = [n for n, width in widths.items() if _fits(one.shape, width, n != FEATURES)]
            if feed not in known and len(fitting) == 1 and "mask" not in one.name.lower():
                feed = fitting[0]
            if feed not in known or (feed in widths and feed not in fitting):
                offered = ", ".join(f"{width} columns in `{n}`" for n, width in widths.items())
                raise KeyFault(
                    "features",
                    f"the model's input '{one.name}' has the shape {one.shape}, and the tagger has "
                    f"{offered}. Name as many as it takes; `feeds` says which input gets what.",
                )
            if feed in settings.tokens and one.shape[1:] == [widths[feed]] * 2 and widths[feed] > 1:
                cause = f"'{one.name}' has as many slots as columns, so either could come first"
                raise KeyFault("file", f"the model's input {cause}. Export it with one more slot.")
            yield one.name, feed

    def scores(self, candidates: Awkward) -> Array:
        """One for each candidate."""
        settings, found = self._settings, [np.empty(0)]
        features = matrix(candidates, settings.features)
        lists = {
            name: (matrix(ak.flatten(candidates[name]), columns), lengths(candidates[name]))
            for name, columns in settings.tokens.items()
        }
        ends = {name: np.r_[0, np.cumsum(counts)] for name, (_, counts) in lists.items()}
        for start in range(0, len(features), self._step):
            stop = min(start + self._step, len(features))
            own = {
                name: (items[ends[name][start] : ends[name][stop]], counts[start:stop])
                for name, (items, counts) in lists.items()
            }
            found.append(self._run(features[start:stop], own))
        return np.concatenate(found)

    def _run(self, features: Array, lists: dict[str, tuple[Array, Array]]) -> Array:
        given = {FEATURES: features} | dict(zip(self._settings.features, features.T, strict=True))
        for one in (one for one in self._inputs if self._feeds[one.name] in lists):
            items, counts = lists[self._feeds[one.name]]
            given |= _padded(self._feeds[one.name], items, counts, one.shape)
        try:
            feeds = {
                one.name: _as_declared(given[self._feeds[one.name]], one) for one in self._inputs
            }
            outputs = self._session.run(None, feeds)
        except Exception as error:  # onnxruntime's have no common class.
            raise KeyFault("file", f"the model does not run on these inputs: {error}") from error
        columns: Table = {}
        for declared, values in zip(self._session.get_outputs(), outputs, strict=True):
            columns |= _columns(declared.name, values, len(features))
        reals = [name for name, column in columns.items() if column.dtype.kind == "f"]
        usual = "score" if "score" in columns else reals[0] if len(reals) == 1 else None
        if not (text := self._settings.output or usual):
            advice = "Name the signal's, or give an expression of them."
            raise KeyFault(
                "output", f"is required, as the model gives {', '.join(columns)}. {advice}"
            )
        try:
            expression = parse(text, columns)
            for name in expression.names - columns.keys():
                raise UserError(f"no column '{name}'. The model gives {', '.join(columns)}.")
            return np.asarray(expression(columns, len(features)).clip(-1e30, 1e30), "f8")
        except UserError as error:
            raise KeyFault("output", str(error)) from error


def _fits(shape: list[Any], width: int, is_list: bool) -> bool:
    """A list's columns may stand before its items, as in weaver's models."""
    if not is_list:
        return len(shape) <= 2 and (shape[-1] == width or not isinstance(shape[-1], int))
    return width in shape[1:] or (len(shape) == 3 and not isinstance(shape[-1], int))


def _padded(name: str, items: Array, counts: Array, shape: list[Any]) -> Table:
    """A list with zeros as padding, and its masks. A fixed length cuts longer lists."""
    if len(shape) == 2:
        return {
            name: items,
            f"{name}_mask": np.ones(len(items)),
            f"{name}_padding": np.zeros(len(items)),
        }
    columns_first = shape[2] != items.shape[1] and shape[1] == items.shape[1]
    fixed = shape[1 + columns_first]
    slots = fixed if isinstance(fixed, int) else max(counts.max(), 1)
    mask = np.arange(max(slots, counts.max())) < counts[:, None]
    tokens = np.zeros((*mask.shape, items.shape[1]), "f4")
    tokens[mask] = items
    tokens, mask = tokens[:, :slots], mask[:, :slots]
    tokens = tokens.swapaxes(1, 2) if columns_first else tokens
    return {name: tokens, f"{name}_mask": mask, f"{name}_padding": ~mask}


def _as_declared(values: Array, declared: Any) -> Array:
    """In the input's type, with an axis of one wherever it has that beyond ours."""
    ones = [axis for axis, size in enumerate(declared.shape) if size == 1]
    if extra := len(declared.shape) - values.ndim:
        values = np.expand_dims(values, ones[-extra:] or -1) if extra > 0 else values[0]
    return np.ascontiguousarray(values, _TYPES[declared.type.removeprefix("tensor(").rstrip(")")])


def _columns(name: str, values: Any, rows: int) -> Table:
    """NAME, or NAME[0], NAME[1] and so on. An output for each token is none of them."""
    if isinstance(values, list):  # scikit-learn's converter gives a mapping for each candidate.
        values = np.array([list(row.values()) if isinstance(row, dict) else row for row in values])
    if values.ndim > 2 or not values.size or (rows > 1 and values.shape[:1] != (rows,)):
        return {}
    found = values.reshape(rows, -1).T
    return {f"{name}[{i}]" if len(found) > 1 else name: own for i, own in enumerate(found)}
