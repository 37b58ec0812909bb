import runpy
from collections import namedtuple
from enum import IntEnum
from types import ModuleType

import numpy as np
import pytest

from tagscan.physics.compiled import kernel

SOURCE = """
@kernel
def scaled(x):
    return {formula}

@kernel
def outer(x):
    return scaled(x) + 1
"""
Pair, Swapped = namedtuple("Pair", "a b"), namedtuple("Pair", "b a")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def called(argument=2.0, formula="x * TABLE[1]", table=(0, 3), before="", **more):
    """The result of a kernel that is defined afresh, and whether it came from the cache."""
    scope = {"__name__": __name__, "kernel": kernel, "TABLE": np.array(table)} | more
    exec(before + SOURCE.format(formula=formula), scope)
    return scope["outer"](argument), bool(scope["outer"].stats.cache_hits)


def test_a_kernel_compiles_again_only_when_what_it_uses_changes():
    assert called() == (7, False)
    assert called(before="\n\nUNRELATED = 1\n") == (7, True)
    assert called(table=(0, 4)) == (9, False)
    assert called(formula="x + TABLE[1]") == (6, False)
    assert called() == (7, True)


def test_the_order_of_an_arguments_fields_counts():
    assert called(Pair(1.0, 5.0), "x.a") == (2, False)
    assert called(Swapped(1.0, 5.0), "x.a") == (6, False)


def test_a_constant_in_an_enum_or_in_another_module_counts():
    for value in (3, 4):
        (module := ModuleType("mine")).K = value
        assert called(2.0, "x * mine.K", mine=module) == (2 * value + 1, False)
        kinds = IntEnum("Kinds", {"A": value})
        assert called(2.0, "x * Kinds.A.value", Kinds=kinds) == (2 * value + 1, False)


def test_an_edit_of_an_intrinsic_counts(tmp_path):
    for instruction, expected in (("fadd", 7), ("fmul", 10)):
        (file := tmp_path / "lowered.py").write_text(
            "from numba.extending import intrinsic\n@intrinsic\ndef own(_, x):\n"
            f"    return x(x), lambda _, builder, __, given: builder.{instruction}(*given, *given)"
        )
        assert called(3.0, "own(x)", own=runpy.run_path(file)["own"]) == (expected, False)


def test_a_damaged_cache_is_mended(cache):
    called()
    for file in cache.glob("tagscan/kernels/*/*"):
        file.write_bytes(file.read_bytes()[:1000])
    assert [called(), called()] == [(7, False), (7, True)]


def test_a_cache_that_cannot_be_written_is_done_without(cache):
    cache.write_text("a file in the folder's place")
    assert called() == (7, False)
