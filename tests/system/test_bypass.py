"""A way to libc that passes our wrappers ends the pools, but only if it could harm them."""

import pytest

from guests import ALL_SPILLS, EXPECT_SPILL
from harness import LIBRARY, program


def place_after(shim, way, name, **options):
    """A wrapper that comes after ours keeps libc's symbol from being redirected."""
    wrapper = program("guest/bypass.c", "-shared", "-fPIC", f"-DWRAPS={name}")
    role = {"wrapper": "WRAPS", "version": "ASKS"}.get(way, "FINDS")
    plugin = program("guest/bypass.c", "-shared", "-fPIC", f"-D{role}={name}")
    env = {**EXPECT_SPILL, "LD_PRELOAD": f"{LIBRARY} {wrapper}"}
    command = [program("guest/bypass.c"), way, name, plugin]
    return shim(command, env=env, timeout=40, **ALL_SPILLS, **options).stdout


@pytest.mark.parametrize("pause", ["auto", "off"])
@pytest.mark.parametrize("name", ["madvise", "_Fork", "mmap"])
@pytest.mark.parametrize("way", ["namespace", "deep", "handle", "next", "wrapper", "version", "found_dlvsym"])
def test_blocks_act_as_heap_for_a_function_that_passes_us(shim, way, name, pause):
    assert place_after(shim, way, name, pause=pause) == "private\n"


@pytest.mark.parametrize("way", ["deep", "handle", "next", "wrapper", "version", "found_dlvsym"])
def test_a_harmless_function_leaves_the_pools_alone(shim, way):
    assert place_after(shim, way, "pread") == "shared\n"


def test_so_does_a_look_up_that_finds_our_wrapper(shim):
    assert place_after(shim, "next_from_program", "madvise") == "shared\n"


def test_dlvsym_in_a_library_that_came_with_the_program_keeps_blocks_on_the_heap(shim):
    wrapper = program("guest/bypass.c", "-shared", "-fPIC", "-DWRAPS=madvise")
    plugin = program("guest/bypass.c", "-shared", "-fPIC", "-DASKS=madvise")
    command = [program("guest/bypass.c"), "version", "madvise", plugin]
    env = {"LD_PRELOAD": f"{LIBRARY} {wrapper} {plugin}"}
    assert shim(command, env=env, timeout=40, **ALL_SPILLS).stdout == "private\n"


def test_a_wrapper_that_is_opened_later_calls_ours(shim):
    """It could be reached past us, as by dlvsym() on its handle."""
    plugin = program("guest/bypass.c", "-shared", "-fPIC", "-DWRAPS=madvise")
    command = [program("guest/bypass.c"), "behind", "madvise", plugin]
    assert shim(command, env=EXPECT_SPILL, timeout=40, **ALL_SPILLS).stdout == "shared\n"
