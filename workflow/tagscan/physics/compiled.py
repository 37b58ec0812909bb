"""The decorators of every compiled function."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from tagscan.physics.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: bool) -> Function:
    """The function, compiled at its first call unless the user's cache has it already."""
    # Left unsaid, `fastmath` would be inherited from whichever kernel calls this one first.
    compiled = numba.njit(function, error_model="numpy", **{"fastmath": False} | options)
    compiled._cache = KernelCache(compiled)
    return cast(Function, compiled)


def inner(function: Function) -> Function:
    """A kernel that neither makes nor returns an array, and so need not count references to any.

    Counting them in every call would take half of the detector's time.
    """
    return kernel(function, _nrt=False)


def inlined(function: Function) -> Function:
    """An `inner` one that is always merged into its caller, so that matrices stay in registers."""
    return kernel(function, _nrt=False, forceinline=True)


def reordered(function: Function) -> Function:
    """An `inlined` one whose arithmetic the compiler may rearrange, and that meets no infinity.

    Its last digits then depend on the processor.
    """
    return kernel(function, _nrt=False, forceinline=True, fastmath=True)
