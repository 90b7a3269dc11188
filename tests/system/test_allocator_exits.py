"""Every way in which a block can leave an allocator is seen, or the block is not tracked."""

import pytest

from guests import ALL_SPILLS, EXPECT_SPILL
from harness import LIBRARY, SYSTEM_LIBRARIES, program, require, run
from swapping import was_swapped

JEMALLOC = SYSTEM_LIBRARIES / "libjemalloc.so.2"
# For each allocator, the scenarios of exits.cpp and the functions to play them with.
EXITS = {
    "libc.so.6": {
        "frees": "__libc_free",
        "resizes": "__libc_realloc",
        "is_absent": "sdallocx mallocx tc_free mi_free scalable_free",
    },
    JEMALLOC.name: {
        "frees": "dallocx sdallocx _ZdlPvm _ZdaPvm",
        "measures": "sallocx",
        "resizes": "rallocx",
        "grows_with_zeroes": "rallocx",
        "grows_in_place": "xallocx",
    },
    "libtcmalloc_minimal.so.4": {
        "frees": "tc_free tc_cfree tc_free_sized tc_delete cfree __libc_free _ZdlPv _ZdlPvm",
        "measures": "tc_malloc_size MallocExtension_GetAllocatedSize",
        "resizes": "tc_realloc __libc_realloc",
    },
    "libmimalloc.so.2": {
        "frees": "mi_free mi_cfree mi_free_size _ZdlPv _ZdlPvm",
        "measures": "mi_usable_size malloc_size",
        "resizes": "mi_realloc mi_realloc_aligned",
        "grows_with_zeroes": "mi_rezalloc",
        "grows_in_place": "mi_expand",
        "resizes_through_pointer": "mi_reallocarr",
    },
    "libtbbmalloc_proxy.so.2": {
        "frees": "scalable_free __libc_free _ZdlPv",
        "measures": "scalable_msize",
        "resizes": "scalable_realloc scalable_aligned_realloc",
    },
}
PLACES = pytest.mark.parametrize("spills", [True, False], ids=["spilled", "heap"])


def leaves_nothing(shim, command, spills, preload=""):
    env = {"LD_PRELOAD": f"{LIBRARY} {preload}", **(EXPECT_SPILL if spills else {})}
    stats = shim(command, env=env, **(ALL_SPILLS if spills else {})).stats
    assert stats["sites"] and [site for site in stats["sites"] if site["live_bytes"]] == []


def unknown_allocator(*flags):
    return program("binding/allocator.c", "-shared", "-fPIC", *flags)


@PLACES
@pytest.mark.parametrize("name", EXITS)
def test_an_allocators_own_functions_take_our_blocks(shim, name, spills):
    allocator = SYSTEM_LIBRARIES / name
    require(allocator)
    command = [program("binding/exits.cpp"), "deletes", "-"]
    for scenario, functions in EXITS[name].items():
        command += [word for function in functions.split() for word in (scenario, function)]
    run(command, env={"LD_PRELOAD": allocator})
    leaves_nothing(shim, command, spills, allocator)


@pytest.mark.parametrize("form", ["lazy", "now", "fixed", "library"])
@pytest.mark.parametrize("function", ["sdallocx", "__libc_free"])
def test_references_to_them_are_rebound_before_constructors(shim, function, form):
    require(JEMALLOC)
    flags = {
        "lazy": ["-Wl,-z,lazy"],
        "now": ["-Wl,-z,now"],
        "fixed": ["-no-pie", "-fno-pic"],
        "library": ["-shared", "-fPIC"],
    }[form]
    linked = ["-Wl,--no-as-needed", JEMALLOC] if function == "sdallocx" else []
    binary = program("binding/exits.cpp", f"-DLINKED={function}", *flags, *linked)
    if form == "library":  # it has main() too
        binary = program("binding/empty.c", binary, *linked)
    leaves_nothing(shim, [binary, "frees_by_reference", "-"], spills=True)


def test_an_unknown_allocator_gets_only_its_own_blocks(shim):
    env = {"LD_PRELOAD": f"{LIBRARY} {unknown_allocator('-DSIZES')}"}
    result = shim([program("binding/exits.cpp"), "frees", "own_free"], env=env, **ALL_SPILLS)
    assert "an allocator that we don't know" in result.stderr
    assert result.stats["peak_spilled_bytes"] == 0


@pytest.mark.parametrize("flags", [["-DSIZES"], []], ids=["sizes", "sizeless"])
def test_an_unknown_allocators_blocks_are_swapped_and_can_grow(shim, flags):
    command = [program("binding/host.c", "-rdynamic"), "grows_swapped_blocks", "own_free"]
    env = {"LD_PRELOAD": f"{LIBRARY} {unknown_allocator(*flags)}"}
    assert was_swapped(shim(command, env=env, limit="32M"))
