"""Each use of what only newer kernels have, under a filter that answers as Linux 4.18 would."""

import pytest

from blas_libraries import blocked_calls
from guests import ALL_SPILLS, OPENBLAS, after_spillway, on_old_kernel, steps
from harness import MIB, PYTHON
from peaks import assert_within
from swapping import play, was_swapped
from test_dense import OPENBLAS as WITH_OPENBLAS
from test_dense import TRANSPOSING
from test_direct_io import direct_transfers


@pytest.fixture
def old_shim(shim):
    return lambda command, **options: shim(on_old_kernel(command), **options)


@pytest.mark.alone
def test_a_blocked_call_needs_no_populating_and_no_word_on_alignment(old_shim):
    command = steps("gemm 2500 2500 2 gemm 60001 100 2", blas=OPENBLAS)
    variables = {**after_spillway("filesystem.c"), "FILESYSTEM": 0xEF53}
    result = old_shim(command, env=variables, limit="32M", page_cache="drop")
    assert blocked_calls(result.stats, "dgemm") == 2 and min(direct_transfers(result)) > 0
    assert_within(result.stats["peak_rss_bytes"], 32 * MIB)


@pytest.mark.alone
def test_the_band_of_a_transposing_copy_is_read_once_without_populating(old_shim):
    command = [PYTHON, "-c", TRANSPOSING % (16000, 1000, 1000)]
    options = {"limit": "140M", "page_cache": "drop", "pause": "off", "timeout": 60}
    result = old_shim(command, env=WITH_OPENBLAS, **options)
    assert int(result.stdout) < 2.5 * 122 * MIB
    assert_within(result.stats["overshoot_bytes"], 0)


@pytest.mark.alone
def test_swapped_operands_are_blocked_without_paging_out(old_shim):
    result = old_shim(steps("gemm 2000 2000 2000", blas=OPENBLAS), limit="80M", page_cache="drop")
    assert blocked_calls(result.stats, "dgemm") == 1 and was_swapped(result)
    assert_within(result.stats["peak_rss_bytes"], 80 * MIB)


@pytest.mark.parametrize("scenario", ["discards_without_descriptors", "reallocates"])
def test_the_helper_starts_without_close_range(old_shim, scenario):
    assert was_swapped(play(old_shim, "swapped.c", scenario))


def test_spilled_memory_outlasts_its_descriptors_and_a_fork(old_shim):
    script = "alloc 64M fill hugepage closeall check fork check free alloc 64M fill check"
    result = old_shim(steps(script), **ALL_SPILLS)
    assert result.stdout.split().count("disk") == 2
