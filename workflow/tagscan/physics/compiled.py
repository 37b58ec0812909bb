"""The decorators of every compiled function."""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function, **options: bool) -> Function:
    """Cached only in a folder that the workflow keeps for this very state of the source."""
    cache = os.environ.get("TAGSCAN_KERNELS") == (numba.config.CACHE_DIR or False)
    return cast(Function, numba.njit(function, error_model="numpy", **{"cache": cache} | options))


def inner(function: Function) -> Function:
    """A kernel that neither makes nor returns an array, and so need not count references to any.

    Counting them in every call would take half of the detector's time.
    """
    return kernel(function, _nrt=False)


def inlined(function: Function) -> Function:
    """An `inner` one that is always merged into its caller, so that matrices stay in registers."""
    return kernel(function, _nrt=False, forceinline=True)
