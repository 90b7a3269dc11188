"""Calls that go whole to the BLAS: why they do, and what a later one need not load again."""

import pytest

from blas_libraries import LIBRARIES
from guests import after_spillway, guest
from harness import MIB, program, run
from test_blas_lookup import mock


def outcomes(result, routine):
    return result.stats["routines"][routine]["outcomes"]


def solve(order):
    """It checks its own answer."""
    return [program("one_call.c", *LIBRARIES["openblas"].link_flags()), "dgesv", order, 3]


def test_later_calls_find_a_shared_operand_resident(shim):
    """Between calls early eviction leaves a quarter of the window, which has to hold the 16 MiB."""
    binary, options = guest("shared_operands.c"), {"limit": "128M", "page_cache": "drop"}
    once, repeated = shim([binary, "once"], **options), shim([binary, "four_times"], **options)
    assert outcomes(repeated, "dgemm") == {"fits": 4}
    assert 14 * MIB <= once.stats["counters"]["cache_loaded_bytes"] <= 18 * MIB
    assert repeated.stats["counters"]["cache_loaded_bytes"] <= 18 * MIB
    assert repeated.stats["counters"]["cache_avoided_bytes"] >= 3 * 16 * MIB
    assert repeated.stats["disk_read_bytes"] < 2 * 16 * MIB
    assert once.stats["last_cache_miss"] == "evicted"


def test_a_solve_on_the_heap_is_not_blocked_when_that_would_save_nothing(shim):
    """The reserve takes the whole limit, so no call fits."""
    result = shim(solve(400), limit="32M", guard="32M", threshold="16M")
    assert outcomes(result, "dgesv") == {"no_saving": 1}


def test_bad_arguments_are_counted_as_such(shim):
    binary = program("blas/bad_arguments.c", "-rdynamic", *LIBRARIES["openblas"].link_flags())
    result = shim([binary], block_columns=2)
    reported = [line for line in result.stdout.splitlines() if "xerbla" in line]
    counted = [outcomes(result, name).get("bad_argument", 0) for name in result.stats["routines"]]
    assert sum(counted) == len(reported) > 200
    assert len(counted) > 128 and "others" not in result.stats["routines"]


def test_a_library_whose_integers_cannot_be_probed(shim):
    result = shim([program("blas/caller.c", mock("only"))], block_columns=2)
    assert outcomes(result, "dgemm") == {"unknown_integers": 1}


def test_matmul_on_sections_with_no_contiguous_dimension(shim):
    binary = program("blas/matmul.f90", "-cpp", "-DWP=8", "-finline-matmul-limit=0")

    def unsupported(*words):
        result = shim([binary, 70, 90, 110, *words], block_columns=7)
        assert result.stdout == "all agree\n"
        return outcomes(result, "matmul").get("unsupported_layout", 0)

    assert unsupported("scattered") - unsupported() == 3


def test_a_result_that_overlaps_an_input_gets_the_librarys_own_answer(shim):
    command = [guest("shared_operands.c"), "result_is_an_input"]
    result = shim(command, block_columns=7)
    assert outcomes(result, "dgemm") == {"overlapping_operands": 1}
    assert result.stdout == run(command).stdout


@pytest.mark.alone
def test_the_calls_inside_a_fallback_do_not_wait_for_it(shim):
    """It computes for a tenth of the two seconds after which a call gives up waiting."""
    binary = program("blas/any_call.c", *LIBRARIES["openblas"].link_flags())
    words = "A=10x260000 10 260000 A 10 ZEROES ZEROES ZEROES 780001 INFO".split()
    env = {"OPENBLAS_NUM_THREADS": 1}
    result = shim([binary, "dgeqp3_", "d", 0, *words], env=env, limit="20M", pause="off")
    assert outcomes(result, "dgeqp3") == {"unsupported_layout": 1}
    assert result.stats["routines"]["dgeqp3"]["seconds"] < 2


def test_a_factorisation_with_no_memory_for_its_list_of_blocks(shim):
    order, bytes_per_column = 301, 16
    variables = after_spillway("refusing_malloc.c", f"-DREFUSED_BYTES={order * bytes_per_column}")
    assert outcomes(shim(solve(order), block_columns=32), "dgesv") == {"blocked": 1}
    refused = shim(solve(order), block_columns=32, env=variables)
    assert outcomes(refused, "dgesv") == {"no_workspace": 1}
