"""Arithmetic in numba on eight floats at a time, and the product of small matrices.

A candidate has some twenty tokens. At that size a call of BLAS costs more than its arithmetic, and
numba's own loops are too short for it to vectorise.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from tagscan.arrays import Array
from tagscan.physics.compiled import inlined

LANES = 8
at = types.uintp  # An unsigned index needs no test for counting from the end.
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):  # type: ignore[misc]
    """Eight floats in one register."""


@register_model(_Lanes)
class _InRegister(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _Lanes("lanes")


def _address(context: Any, builder: Any, kind: Any, array: Any, *index: Any) -> Any:
    own = context.make_array(kind)(context, builder, array)
    first = cgutils.get_item_pointer(context, builder, kind, own, index)
    return builder.bitcast(first, _VECTOR.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column : column + LANES], of a matrix with contiguous rows."""

    def code(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.load(_address(context, builder, matrix, *given), align=4, typ=_VECTOR)

    return _LANES(matrix, types.intp, types.intp), code


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, values: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Put the values where `load` would take them from."""

    def code(context: Any, builder: Any, _: Any, given: Any) -> None:
        builder.store(given[0], _address(context, builder, matrix, *given[1:]), align=4)

    return types.void(values, matrix, types.intp, types.intp), code


@intrinsic  # type: ignore[untyped-decorator]
def filled(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def code(_: Any, builder: Any, __: Any, given: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), given[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _LANES(types.float32), code


def _lane_by_lane(function: Any, instruction: Callable[..., Any]) -> None:
    """Let kernels call this function of two numbers on lanes."""
    type_callable(function)(lambda _: lambda a, b: _LANES if a == b == _LANES else None)
    lower_builtin(function, _Lanes, _Lanes)(
        lambda _, builder, __, given: instruction(builder, *given)
    )


_lane_by_lane(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_lane_by_lane(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_lane_by_lane(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_lane_by_lane(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_lane_by_lane(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@inlined
def exp_of_negative(x: Any) -> Any:
    """exp(x) within 1e-6, as the 16th power of a series. Under -24 it stays the same."""
    y = max(filled(-24), x) * filled(1 / 16)
    series = filled(1)
    for order in range(7, 0, -1):
        series = filled(1) + series * (y * filled(1 / order))
    for _ in range(4):
        series = series * series
    return series


@inlined
def _added(sums: Any, factor: float, row: Any) -> Any:
    return (
        sums[0] + row[0] * filled(factor),
        sums[1] + row[1] * filled(factor),
        sums[2] + row[2] * filled(factor),
    )


@inlined
def multiply(left: Array, right: Array, out: Array) -> None:
    """Set `out` to left @ right. The rows of both need room for a whole number of LANES.

    It sums blocks of four rows by three LANES, which just fit the registers. A block that would
    reach past an edge repeats the last row or lanes instead.
    """
    last, end = len(left) - 1, (right.shape[1] - 1) // LANES * LANES
    for i in range(0, len(left), 4):
        rows = at(i), at(min(i + 1, last)), at(min(i + 2, last)), at(min(i + 3, last))
        for j in range(0, right.shape[1], 3 * LANES):
            columns = j, min(j + LANES, end), min(j + 2 * LANES, end)
            a = b = c = d = filled(0), filled(0), filled(0)
            for k in range(left.shape[1]):
                own = load(right, k, j), load(right, k, columns[1]), load(right, k, columns[2])
                a, b = _added(a, left[rows[0], at(k)], own), _added(b, left[rows[1], at(k)], own)
                c, d = _added(c, left[rows[2], at(k)], own), _added(d, left[rows[3], at(k)], own)
            for n in range(3):
                store(a[n], out, rows[0], columns[n])
                store(b[n], out, rows[1], columns[n])
                store(c[n], out, rows[2], columns[n])
                store(d[n], out, rows[3], columns[n])
