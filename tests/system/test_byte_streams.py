"""Our threads don't make getc() and its relatives lock, and nothing else about those changes."""

import platform

import pytest

from harness import LIBRARY, program, run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it makes a raw system call")


def byte_streams(scenario, *flags):
    return [program("wrappers/byte_streams.c", "-O0", *flags), scenario]


@pytest.mark.parametrize("limit", [None, "1G"])
def test_any_mix_of_calls_gives_glibcs_results(shim, limit):
    assert shim(byte_streams("mixes"), limit=limit).stdout == run(byte_streams("mixes")).stdout != ""


@pytest.mark.parametrize("flag", ["-Wl,-z,lazy", "-Wl,-z,now", "-no-pie"])
def test_a_program_with_one_thread_takes_no_lock_beside_our_threads(shim, flag):
    command = byte_streams("loses_locks", flag)
    assert run(command).stdout == "1\n"
    assert shim(command, limit="1G").stdout == "0\n"


@pytest.mark.parametrize("limit", [None, "1G"])
@pytest.mark.parametrize("kind", ["posix_threads", "c11_threads", "other_namespace", "unseen_fork"])
def test_a_second_thread_waits_for_the_lock(shim, kind, limit):
    """Only the first kind passes through our pthread_create()."""
    assert shim(byte_streams(kind), limit=limit).returncode == 0


def test_a_resolver_may_use_a_stream_and_a_function_keeps_its_address(shim):
    source = "wrappers/early_streams.c"
    library = program(source, "-DLIBRARY", "-shared", "-fPIC", name="libearly.so")
    assert shim([program(source, library)], limit="1G").stdout == "42 1\n"


def test_a_later_wrapper_gets_every_call(shim):
    env = {"LD_PRELOAD": f"{LIBRARY} {program('wrappers/later_wrapper.c', '-shared', '-fPIC')}"}
    assert shim(byte_streams("reads_thrice"), env=env).stdout == "fgetc\n" * 3
