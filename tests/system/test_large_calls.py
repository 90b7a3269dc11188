"""Calls large enough for sliced panels and padded columns. Every entry of a result is checked."""

import json

import pytest

from blas_libraries import tiling_of
from harness import COMMAND, MIB, program, run

SHAPE = (2003, 2501, 5001)
CAP = {"limit": "40M", "workspace_cap": "26M"}


def exact():
    return program("blas/exact.c", "-llapack", "-lblas", "-lm")


def planned(*words, **options):
    flags = [f"--{name.replace('_', '-')}={size}" for name, size in (options or CAP).items()]
    return json.loads(run([COMMAND, "plan", "--json", "--held", "4M", *flags, *words]).stdout)


@pytest.mark.parametrize("beta, page_cache", [(0, "drop"), (-2, "drop"), (3, "auto")])
@pytest.mark.parametrize(
    "layout, slicing",
    [("NN", "a_by_depth"), ("NT", "none"), ("TN", "b_by_columns"), ("TT", "b_by_depth")],
)
def test_products_in_slices(shim, layout, slicing, beta, page_cache):
    accumulate = ["--accumulate"] if beta else []
    assert planned("dgemm", *SHAPE, "--transpose", layout, *accumulate)["slicing"] == slicing
    result = shim([exact(), "gemm", layout, *SHAPE, beta], page_cache=page_cache, verbose=1, **CAP)
    assert result.stats["routines"]["dgemm"]["blocked_calls"] == 1
    assert tiling_of(result)["slicing"] == slicing


@pytest.mark.parametrize("flags, beta", [("UT", 0), ("LT", 3), ("UN", -2), ("LN", 0)])
def test_triangles_in_slices(shim, flags, beta):
    stats = shim([exact(), "syrk", flags, 3001, 3001, 4001, beta], page_cache="drop", **CAP).stats
    assert stats["routines"]["dsyrk"]["blocked_calls"] == 1


@pytest.mark.parametrize("beta", [0, 3])
def test_a_tall_result_is_written_from_padded_columns(shim, beta):
    shape = (70001, 259, 257)
    assert 8192 < planned("dgemm", *shape, limit="96M")["tile_rows"] < shape[0] / 2
    result = shim([exact(), "gemm", "NN", *shape, beta], page_cache="drop", limit="96M", verbose=1)
    assert result.stats["routines"]["dgemm"]["blocked_calls"] == 1
    assert 8192 < tiling_of(result)["tile_rows"] < shape[0] / 2


@pytest.mark.parametrize("threshold", ["1M", "4K"])
def test_a_few_sides_are_eliminated_without_reading_l_again(shim, threshold):
    order = 3001
    command = [exact(), "gesv", order, 3, 0]
    stats = shim(command, page_cache="drop", threshold=threshold, **CAP).stats
    beyond_factoring = stats["counters"]["read_bytes"] - planned("dgetrf", order)["read_bytes"]
    assert beyond_factoring == pytest.approx(8 * order**2 / 2, abs=16 * MIB)


def test_a_singular_matrix_leaves_a_few_sides_as_they_were(shim):
    stats = shim([exact(), "gesv", 3001, 3, 2500], page_cache="drop", **CAP).stats
    assert stats["routines"]["dgesv"]["blocked_calls"] == 1


def test_a_factor_on_the_heap_is_not_swapped_again_for_each_block(shim):
    """The factor takes 31 MiB, and the right-hand sides 305 MiB."""
    command = [program("one_call.c", "-llapack", "-lblas", "-lm"), "dgesv", 2000, 20000]
    stats = shim(command, limit="160M", page_cache="drop").stats
    assert stats["routines"]["dgesv"]["blocked_calls"] == 1
    assert stats["swap"]["written_bytes"] < 200 * MIB
