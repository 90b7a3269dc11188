"""A signal handler, or xerbla, leaves a blocked call or acts in the middle of it."""

import re
import resource

import pytest
from blas_libraries import LIBRARIES, blocked_calls
from harness import program

MIB = 1 << 20


def interrupt(shim, scenario, routine, **options):
    flags = LIBRARIES["reference"].link_flags()
    binary = program("blas/interrupted.cpp", "-rdynamic", "-pthread", *flags)
    narrow = {} if routine == "dgemm" else {"block_columns": 40, "threshold": "4K"}
    options = {"limit": "30M", "page_cache": "drop", "verbose": 1, **narrow, **options}
    result = shim([binary, scenario, routine], timeout=30, **options)
    assert blocked_calls(result.stats, routine) > 0
    return result


@pytest.mark.parametrize(
    "scenario, routine",
    [
        ("jumps", "dgemm"),
        ("jumps", "dsyev"),
        ("jumps", "dgesvd"),
        ("jumps_from_another_stack", "dgemm"),
        ("jumps_from_a_stack_in_a_frame", "dgemm"),
        ("jumps_beside_other_calls", "dgemm"),
        ("jumps_by_context", "dgemm"),
        ("jumps_by_context", "dsyev"),
        ("throws", "dgemm"),
        ("ends_its_thread", "dgemm"),
        ("is_cancelled", "dsyev"),
        ("leaves_xerbla", "dgesvd"),
    ],
)
def test_a_call_that_is_left_leaves_nothing_behind(shim, scenario, routine):
    result = interrupt(shim, scenario, routine)
    assert re.findall(r"- ([^-]*) leased", result.stderr)[-1] == "0 B"


def test_setcontext_needs_no_record(shim):
    binary = program("blas/interrupted.cpp", "-rdynamic", "-pthread", *LIBRARIES["reference"].link_flags())
    shim([binary, "jumps_by_context", "dgemm"], limit="30M", stats="off", timeout=30)


def test_a_call_goes_on_after_a_jump_to_a_coroutine_and_back(shim):
    interrupt(shim, "visits_a_coroutine", "dgemm")


def test_a_jump_that_passes_glibc_by_does_not_crash_a_later_fork_or_exit(shim):
    interrupt(shim, "jumps_unseen", "dgemm")


def test_exit_handlers_meet_no_transfer(shim):
    assert interrupt(shim, "exits", "dgemm").stdout == "ended\n"


def test_a_handler_may_allocate_and_call_the_blas(shim):
    interrupt(shim, "calls_the_blas", "dgemm")


@pytest.mark.parametrize(
    "routine, options",
    [
        ("dgemm", {}),
        ("dgemm", {"pause": "off"}),
        ("dgesvd", {}),
        ("dsyev", {"pause": "off"}),
        ("dsyev", {"rlimits": {resource.RLIMIT_DATA: 200 * MIB}}),
    ],
    ids=["frozen", "copied", "kept square", "kept triangle", "shared workspace"],
)
def test_parent_and_children_finish_a_call_that_a_handler_forked_in(shim, routine, options):
    interrupt(shim, "forks", routine, **options)
