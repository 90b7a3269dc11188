"""A way to libc that passes our wrappers ends the pools, but only if it could harm them."""

import pytest

from guests import ALL_SPILLS, EXPECT_SPILL
from harness import LIBRARY, program


def place_after(shim, way, name, **options):
    """A wrapper that comes after ours keeps libc's symbol from being redirected."""
    wrapper = program("guest/bypass.c", "-shared", "-fPIC", f"-DWRAPS={name}")
    plugin = program("guest/bypass.c", "-shared", "-fPIC", f"-DFINDS={name}")
    env = {**EXPECT_SPILL, "LD_PRELOAD": f"{LIBRARY} {wrapper}"}
    command = [program("guest/bypass.c"), way, name, plugin]
    return shim(command, env=env, timeout=40, **ALL_SPILLS, **options).stdout


@pytest.mark.parametrize("pause", ["auto", "off"])
@pytest.mark.parametrize("name", ["madvise", "_Fork", "mmap"])
@pytest.mark.parametrize("way", ["namespace", "deep", "handle", "next"])
def test_blocks_act_as_heap_for_a_function_that_passes_us(shim, way, name, pause):
    assert place_after(shim, way, name, pause=pause) == "private\n"


@pytest.mark.parametrize("way", ["deep", "handle", "next"])
def test_a_harmless_function_leaves_the_pools_alone(shim, way):
    assert place_after(shim, way, "pread") == "shared\n"


def test_so_does_a_look_up_that_finds_our_wrapper(shim):
    assert place_after(shim, "next_from_program", "madvise") == "shared\n"
