"""Between awkward lists of records, and the flat arrays that files and kernels hold."""

from collections.abc import Iterable, Mapping

import awkward as ak
import numpy as np

from tagscan.arrays import Array, Awkward, Table, column, offsets


def records(columns: Mapping[str, Awkward], name: str | None = None) -> Awkward:
    """One record a row. `name` may be that of a `vector` type, such as Momentum3D."""
    contents = [  # ak.zip would copy the fields of a structured array.
        ak.contents.NumpyArray(own) if isinstance(own, np.ndarray) else ak.to_layout(own)
        for own in columns.values()
    ]
    (length,) = {len(content) for content in contents}
    parameters = {"__record__": name} if name else None
    return ak.Array(ak.contents.RecordArray(contents, list(columns), length, parameters=parameters))


def fields_of(structured: Array) -> Table:
    """Views of the fields of a structured array."""
    return {name: structured[name] for name in structured.dtype.names or ()}


def lists(items: Awkward, counts: Array) -> Awkward:
    """Consecutive items as lists of these lengths, without a copy."""
    content = ak.to_layout(items)
    return ak.Array(ak.contents.ListOffsetArray(ak.index.Index64(offsets(counts)), content))


def grouped(items: Awkward, owner: Array, count: int) -> Awkward:
    """Flat items as `count` lists: each in the list of its `owner`, in their present order."""
    if (np.diff(owner) < 0).any():
        items = ak.to_packed(items[np.argsort(owner, kind="stable")])
    return lists(items, np.bincount(owner, minlength=count))


def with_fields(nested: Awkward, fields: Mapping[str, Awkward]) -> Awkward:
    """Lists of records with further fields, each given for all items in turn."""
    items = ak.flatten(nested)
    kept = {name: items[name] for name in items.fields}
    return lists(
        records(kept | dict(fields), items.layout.purelist_parameter("__record__")), lengths(nested)
    )


def lengths(nested: Awkward) -> Array:
    """The length of each list."""
    if isinstance(layout := nested.layout, ak.contents.ListOffsetArray):  # ak.num is slow to start.
        return np.asarray(np.diff(layout.offsets.data), "i8")
    return np.asarray(ak.num(nested))


def flat(nested: Awkward) -> Array:
    """All numbers of all lists in turn."""
    layout = nested.layout
    if isinstance(layout, ak.contents.ListOffsetArray) and layout.content.is_numpy:
        return np.asarray(layout.content.data[layout.offsets[0] : layout.offsets[-1]])
    return np.asarray(ak.flatten(nested))


def columns(array: Awkward, names: Iterable[str] | None = None) -> Table:
    """These fields of flat records, or all of them."""
    return {name: column(array, name) for name in (array.fields if names is None else names)}


def structured(array: Awkward, dtype: np.dtype[np.void]) -> Array:
    """Flat records as kernels take them. Each field of `dtype` is an attribute of the array."""
    rows = np.empty(len(array), dtype)
    for name in dtype.names or ():
        rows[name] = np.asarray(getattr(array, name))
    return rows


def list_names(array: Awkward) -> list[str]:
    """The fields of these records that hold lists."""
    return [name for name in array.fields if array[name].ndim > 1]


def plain_columns(array: Awkward) -> Table:
    """The fields of these records that hold one number each."""
    return columns(array, [n for n in array.fields if array[n].ndim == 1 and not array[n].fields])
