"""Keep compiled kernels in the user's cache folder, each under a hash of all that decides it.

Numba's own cache misses a change in a function that a kernel calls or in a constant from another
file, and jobs that write its index together can load the wrong code. Here nothing is ever changed:
another state of the code, type of argument or processor has another file.
"""

import hashlib
import itertools
import os
import pickle
import secrets
import sys
import time
from contextlib import suppress
from enum import EnumType
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import bytecode, caching, compiler, extending, serialize

from tagscan.user_cache import keep

_LIBRARIES = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
_SECONDS_KEPT = 30 * 86400  # once a kernel has been compiled in another form


def _number_symbols_apart() -> None:
    """Numba numbers its symbols from 1, so kernels compiled by two processes could clash."""
    bytecode.FunctionIdentity._unique_ids = itertools.count(secrets.randbits(60))


_number_symbols_apart()
os.register_at_fork(after_in_child=_number_symbols_apart)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """The compiled forms of one kernel. Where none can be read or written, it just compiles."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """The kernel for these types of argument, or None if it has yet to be compiled."""
        target_context.refresh()
        try:
            stored = pickle.loads(self._path(sig, target_context.codegen()).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return compiler.CompileResult._rebuild(target_context, *stored)

    def save_overload(self, sig: Any, cres: Any) -> None:
        """Store a compiled kernel, whole or not at all, and remove its old forms."""
        if cres.library.has_dynamic_globals:  # It holds addresses in this process.
            return
        keep(path := self._path(sig, cres.codegen), serialize.dumps(cres._reduce()))
        with suppress(OSError):
            for other in path.parent.iterdir():
                if time.time() - other.stat().st_mtime > _SECONDS_KEPT:
                    other.unlink()

    def _path(self, sig: Any, codegen: Any) -> Path:
        settings = numba.config.BOUNDSCHECK, int(numba.config.OPT)
        state = _LIBRARIES, settings, codegen.magic_tuple(), _described((self._kernel, sig), {})
        name = f"{self._kernel.__module__}.{self._kernel.__name__}"
        key = hashlib.sha256(repr(state).encode()).hexdigest()[:32]
        return platformdirs.user_cache_path("tagscan") / "kernels" / name / key


def _described(value: Any, seen: dict[Any, int]) -> Any:
    """What the compiler takes from a value, in a form whose `repr` is the same in any process."""
    if isinstance(value, numba.core.dispatcher.Dispatcher):
        return sorted(value.targetoptions.items()), _described(value.py_func, seen)
    if isinstance(value, extending._Intrinsic):  # Its file may teach numba any types and operators.
        return value, Path(value._defn.__code__.co_filename).read_bytes()
    if isinstance(value, FunctionType):
        return seen[value] if value in seen else _function(value, seen)
    if isinstance(value, CodeType):
        names = value.co_names, value.co_varnames, value.co_freevars, value.co_argcount
        return value.co_code, names, _described(value.co_consts, seen)
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return _described(type(value), seen), [_described(item, seen) for item in value]
    if isinstance(value, numba.types.BaseTuple):  # Its `repr` lacks the names of any fields.
        return _described((getattr(value, "instance_class", None), *value.types), seen)
    if isinstance(value, EnumType):
        return value, list(value)
    if isinstance(value, type):
        return value, getattr(value, "_fields", ()), getattr(value, "_field_defaults", ())
    return value.__name__ if isinstance(value, ModuleType) else value


def _function(function: FunctionType, seen: dict[Any, int]) -> Any:
    """A function's code, with each constant and function that it names, bare or in a module."""
    seen[function] = len(seen)
    if _is_library(function.__module__):
        return function.__module__, function.__qualname__
    names, scopes, named = sorted(_names(function.__code__)), [function.__globals__], []
    for scope in scopes:
        for value in (scope[name] for name in names if name in scope):
            named.append(value)
            is_own = isinstance(value, ModuleType) and not _is_library(value.__name__)
            if is_own and not any(vars(value) is other for other in scopes):
                scopes.append(vars(value))
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return _described((function.__code__, function.__defaults__, *enclosed, *named), seen)


def _names(code: CodeType) -> set[str]:
    within = (_names(inner) for inner in code.co_consts if isinstance(inner, CodeType))
    return set(code.co_names).union(*within)


def _is_library(module: str) -> bool:
    """Whether one of the versions in _LIBRARIES stands for this module."""
    return module.partition(".")[0] in {"numba", "numpy", *sys.stdlib_module_names}
