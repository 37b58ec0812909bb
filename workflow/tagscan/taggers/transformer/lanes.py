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


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column : column + LANES], of a matrix with contiguous rows."""

    def code(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.load(_address(context, builder, matrix, *given), align=4, typ=_VECTOR)

    return _LANES(matrix, types.intp, types.intp), code


@intrinsic
def store(_: Any, values: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Put the values where `load` would take them from."""

    def code(context: Any, builder: Any, _: Any, given: Any) -> None:
        builder.store(given[0], _address(context, builder, matrix, *given[1:]), align=4)

    return types.void(values, matrix, types.intp, types.intp), code


@intrinsic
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
def multiply(left: Array, right: Array, out: Array) -> None:
    """Set `out` to left @ right. The rows of both need room for a whole number of LANES."""
    last = len(left) - 1
    for first in range(0, len(left), 4):  # Four sums side by side hide the time that each takes.
        rows = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        for j in range(0, right.shape[1], LANES):
            a = b = c = d = filled(0)
            for k in range(left.shape[1]):
                own = load(right, k, j)
                a = a + own * filled(left[at(rows[0]), at(k)])
                b = b + own * filled(left[at(rows[1]), at(k)])
                c = c + own * filled(left[at(rows[2]), at(k)])
                d = d + own * filled(left[at(rows[3]), at(k)])
            store(a, out, rows[0], j)
            store(b, out, rows[1], j)
            store(c, out, rows[2], j)
            store(d, out, rows[3], j)
