"""Look-ups that land in libc reach our wrappers: RTLD_DEEPBIND, dlsym() on a handle, dlvsym()."""

import re

import pytest

from guests import ALL_SPILLS, EXPECT_SPILL
from harness import BUILD, LIBRARY, MIB, PROGRAMS, SYSTEM_LIBRARIES, conda, program, require, run
from peaks import assert_within
from swapping import LACKS_FEATURE, was_swapped


def host(*flags):
    return program("binding/host.c", "-rdynamic", *flags)


def plugin(*flags):
    return program("binding/plugin.c", "-shared", "-fPIC", *flags, name="plugin.so")


def with_wrapper(*flags):
    return {"LD_PRELOAD": f"{LIBRARY} {program('binding/wrapper.c', '-shared', '-fPIC', *flags)}"}


@pytest.mark.parametrize("form", ["now", "lazy", "dependency", "no_start_files"])
def test_a_plugin_frees_spilled_blocks_from_its_constructor_on(shim, form):
    library = plugin("-nostartfiles") if form == "no_start_files" else plugin()
    if form == "dependency":
        library = program("binding/empty.c", "-shared", "-Wl,--no-as-needed", library)
    env = {**EXPECT_SPILL, "LAZY": 1 if form == "lazy" else None}
    assert shim([host(), "plugin_frees", library], env=env, **ALL_SPILLS).stderr == ""


def test_a_plugins_free_leaves_no_stale_entry(shim):
    sites = shim([host(), "grows_after_plugin_frees", plugin()]).stats["sites"]
    assert sites and not any(site["live_bytes"] for site in sites)


def test_realloc_does_not_trust_a_stale_entry(shim):
    symbols = run(["nm", "-D", SYSTEM_LIBRARIES / "libc.so.6"]).stdout
    place = re.search(r"^(\w+) . free@", symbols, re.M)[1]
    assert shim([host(), "grows_after_unseen_frees", place]).stats["sites"]


def test_a_plugin_keeps_its_own_malloc(shim):
    assert shim([host(), "plugin_keeps_its_malloc", plugin("-DOWN_MALLOC")]).stderr == ""


def test_every_export_is_reached(shim):
    names = run(["nm", "-D", "--defined-only", "-j", LIBRARY]).stdout.split()
    assert shim([host(), "finds_wrappers", plugin(), *names], stats="off").stderr == ""


@pytest.mark.parametrize("scenario", ["plugin_discards", "discards_by_handle"])
def test_swapped_memory_is_discarded(shim, scenario):
    assert was_swapped(shim([host(), scenario, plugin()], limit="32M"))


def test_a_look_up_by_version(shim):
    command = [host('-DVERSION="GLIBC_2.2.5"'), "frees_by_version"]
    assert shim(command, env=EXPECT_SPILL, **ALL_SPILLS).stderr == ""


@pytest.mark.parametrize("flags", [[], ["-DBY_HANDLE"]], ids=["next", "handle"])
@pytest.mark.parametrize(
    "way, obstacle", [("wrapper", None), ("plugin", "deep_binding"), ("handle", "past_wrappers")]
)
def test_a_wrapper_after_us_never_gets_us_back(shim, flags, way, obstacle):
    command = [host(), f"presses_with_{way}", plugin()]
    result = shim(command, env=with_wrapper(*flags), limit="32M")
    assert result.stats["swap"]["obstacle"] == obstacle


def test_a_wrapper_is_not_called_before_its_constructor(shim):
    wrapper = program("binding/early_wrapper.c", "-shared", "-fPIC")
    assert shim(["echo", "ran"], env={"LD_PRELOAD": f"{LIBRARY} {wrapper}"}).stdout == "ran\n"


def test_a_libc_that_cannot_be_changed(shim):
    result = shim([host(), "plugin_frees_with_libc_sealed", plugin()], limit="32M", check=False)
    if result.returncode == LACKS_FEATURE:
        pytest.skip("this kernel has no mseal()")
    assert result.returncode == 0 and "its symbol table can't be changed" in result.stderr
    assert result.stats["swap"]["obstacle"] == "deep_binding"


def test_look_ups_and_frees_make_no_call_that_a_filter_forbids(shim):
    command = [host(), "frees_in_a_sandbox"]
    assert shim(command, env=EXPECT_SPILL, stats="off", **ALL_SPILLS).returncode == 0


def test_only_libuv_goes_without_a_ring_and_only_for_the_pause(shim):
    other, libuv = (program("binding/ring.c", "-rdynamic", *flags) for flags in ([], ["-DLIBUV"]))
    if run([libuv]).stdout != "ring\n":
        pytest.skip("this machine has no io_uring")
    assert shim([libuv]).stdout == "none\n"
    assert shim([other]).stdout == shim([libuv], pause="off").stdout == "ring\n"
    assert shim([libuv], env={"UV_USE_IO_URING": 1}).stdout == "ring\n"


def keeps_to(shim, command, limit_mib, env=None):
    result = shim(command, env=env, limit=f"{limit_mib}M")
    assert result.stdout == run(command, env=env).stdout
    assert was_swapped(result)
    assert_within(result.stats["peak_rss_bytes"], limit_mib * MIB)


@pytest.mark.alone
def test_php_is_swapped(shim):
    require("php")
    options = ["-n", "-d", "extension=mbstring", "-d", "memory_limit=-1"]
    keeps_to(shim, ["php", *options, PROGRAMS / "binding/records.php"], 80)


@pytest.mark.alone
def test_julia_is_swapped(shim):
    command = [conda("julia") / "bin/julia", "--startup-file=no", PROGRAMS / "binding/records.jl"]
    keeps_to(shim, command, 350, env={"JULIA_DEPOT_PATH": f"{BUILD}/julia:"})
