"""Our threads don't make getc() and its relatives lock, and nothing else about those changes."""

import pytest

from harness import LIBRARY, program, run


def byte_streams(scenario):
    return [program("wrappers/byte_streams.c", "-O0"), scenario]


@pytest.mark.parametrize("limit", [None, "1G"])
def test_any_mix_of_calls_gives_glibcs_results(shim, limit):
    assert shim(byte_streams("mixes"), limit=limit).stdout == run(byte_streams("mixes")).stdout != ""


def test_a_program_with_one_thread_takes_no_lock_beside_our_threads(shim):
    assert run(byte_streams("loses_locks")).stdout == "1\n"
    assert shim(byte_streams("loses_locks"), limit="1G").stdout == "0\n"


@pytest.mark.parametrize("limit", [None, "1G"])
@pytest.mark.parametrize("kind", ["posix_threads", "c11_threads"])
def test_a_second_thread_waits_for_the_lock(shim, kind, limit):
    """thrd_create() does not pass through our pthread_create()."""
    assert shim(byte_streams(kind), limit=limit).returncode == 0


def test_a_later_wrapper_gets_every_call(shim):
    env = {"LD_PRELOAD": f"{LIBRARY} {program('wrappers/later_wrapper.c', '-shared', '-fPIC')}"}
    assert shim(byte_streams("reads_thrice"), env=env).stdout == "fgetc\n" * 3
