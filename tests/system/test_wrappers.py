"""Our wrappers of libc's functions leave a program what it would have reached without us."""

import platform
import shutil

import pytest

from guests import ALL_SPILLS
from harness import LIBRARY, MIB, SYSTEM_LIBRARIES, program, require, run
from swapping import was_swapped

CLONE_FILES, CLONE_PIDFD, CLONE_VFORK = 0x400, 0x1000, 0x4000
SHARED = ["-shared", "-fPIC"]
TLS_MODELS = ["-mtls-dialect=gnu", "-mtls-dialect=gnu2", "-ftls-model=initial-exec"]
LLD = "-fuse-ld=lld"  # GNU ld refuses a thread-local variable that has a name of libc's

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it names x86-64's versions")


def calls(*flags):
    return program("wrappers/calls.c", *flags)


def children_that_spilled(result):
    return sum(process["peak_spilled_bytes"] >= 100 * MIB for process in result.processes)


@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-Wl,-z,now", "-fPIC"])
@pytest.mark.parametrize("versions", [[], ["-Wl,--default-symver"]], ids=["plain", "versioned"])
def test_a_library_keeps_its_own_symbols_of_libcs_names(shim, flags, versions):
    source = "wrappers/namesakes.c"
    library = program(source, "-DLIBRARY", *SHARED, flags, *versions, name="libnamesakes.so")
    command = [program(source, flags, library)]
    result = shim(command, limit="64M")
    assert result.stdout == run(command).stdout == "179 41 2 126\n"
    assert result.stats  # it is written with glibc's write()


@pytest.mark.parametrize("definer", ["program", "library"])
def test_our_calls_pass_by_a_programs_own_symbols(shim, tmp_path, definer):
    source = "wrappers/own_names.c"
    definitions = "-DDEFINES"
    if definer == "library":
        definitions = program(source, definitions, "-DLIBRARY", *SHARED, name="libown.so")
    command = [program(source, "-fno-builtin", definitions)]
    result = shim(command, limit="64M", record=tmp_path / "run.spw")
    assert result.stdout == run(command).stdout == "89 8\n"
    assert children_that_spilled(result) == 1


@pytest.mark.parametrize("model", TLS_MODELS)
@pytest.mark.parametrize("versions", [[], ["-Wl,--default-symver"]], ids=["plain", "versioned"])
def test_a_library_keeps_its_thread_local_variables_of_libcs_names(shim, model, versions):
    require("ld.lld")
    source = "wrappers/thread_namesakes.c"
    library = program(source, "-DLIBRARY", *SHARED, model, *versions, name="libnamesakes.so")
    plugin = program(source, "-DPLUGIN", *SHARED, LLD, model, library)
    command = [program(source, LLD, library), plugin]
    assert shim(command, limit="64M").stdout == run(command).stdout == "1 1 1 42\n" * 2


def later_namesakes(*flags):
    require("ld.lld")
    source = "wrappers/later_namesakes.c"
    library = program(source, "-DLIBRARY", *SHARED, *flags, "-Wl,--default-symver", name="liblater.so")
    return [program(source), program(source, "-DPLUGIN", *SHARED, *flags, LLD, library)]


@pytest.mark.parametrize("name", ["accept", "setns", "forkpty"])
def test_a_versioned_library_that_is_opened_later_keeps_its_symbols(shim, name):
    command = later_namesakes("-DKIND=", f"-Daccept={name}")
    assert shim(command).stdout == run(command).stdout == "52\n" * 2


@pytest.mark.parametrize("model", TLS_MODELS)
def test_and_its_thread_local_variables(shim, model):
    command = later_namesakes("-DKIND=_Thread_local", model)
    assert shim(command).stdout == run(command).stdout == "52\n" * 2


def test_it_is_turned_away_if_glibc_has_that_name_in_two_versions(shim):
    command = later_namesakes("-DKIND=_Thread_local", "-Daccept=posix_spawn", "-mtls-dialect=gnu2")
    assert "its thread-local variable posix_spawn" in shim(command, check=False).stdout


def test_many_libraries_with_thread_local_variables_can_be_opened(shim, tmp_path):
    """glibc keeps them in lists of about 64, and lengthens those only after it has bound one."""
    library = program("wrappers/thread_locals.c", "-DLIBRARY", *SHARED)
    copies = [shutil.copy(library, tmp_path / f"lib{i}.so") for i in range(140)]
    assert shim([program("wrappers/thread_locals.c"), *copies]).stdout == "28\n"


def test_a_linked_wrapper_that_asks_for_a_version_gets_glibcs(shim):
    library = program("wrappers/by_version.c", "-DLIBRARY", *SHARED, name="libby_version.so")
    assert shim([program("wrappers/by_version.c", library)], stats="off").stdout == "/dev/null\n"


def test_a_linked_wrapper_of_clone_stays_behind_ours(shim):
    command = [calls(program("wrappers/later_wrapper.c", *SHARED)), "clones", 0]
    result = shim(command, **ALL_SPILLS)
    assert result.stdout == "clone\n", "it gets the program's call, and none of ours"
    assert children_that_spilled(result) == 2


def test_a_later_wrapper_gets_its_calls(shim):
    env = {"LD_PRELOAD": f"{LIBRARY} {program('wrappers/later_wrapper.c', *SHARED)}"}
    assert shim([calls(), "calls_wrapped"], env=env).stdout == "capset\nmlockall\nmunlockall\n"


def test_a_later_wrapper_may_be_an_indirect_function(shim):
    wrappers = [program(f"wrappers/{kind}_wrapper.c", *SHARED) for kind in ["indirect", "later"]]
    env = {"LD_PRELOAD": f"{LIBRARY} {wrappers[0]} {wrappers[1]}"}
    assert shim([calls(), "calls_wrapped"], env=env).stdout == "capset\nmlockall\nchosen\n"


def test_a_first_call_does_not_wait_for_the_loader(shim):
    library = program("wrappers/first_calls.c", "-DLIBRARY", *SHARED, name="libstaying.so")
    assert shim([program("wrappers/first_calls.c", "-rdynamic"), library], timeout=20).stdout == "-4\n"


@pytest.mark.parametrize("scenario", ["forks_during_walk", "forks_withdrawn"])
def test_a_child_does_not_wait_for_another_threads_walk(shim, scenario):
    assert shim([calls(), scenario], limit="64M").returncode == 0


def test_a_timeout_holds_if_glibc_is_redirected_early(shim):
    preloaded = f"{LIBRARY} {program('wrappers/imports_dlvsym.c', *SHARED)}"
    result = shim([program("wrappers/long_wait.c")], env={"LD_PRELOAD": preloaded}, limit="32M")
    assert was_swapped(result) and int(result.stdout) >= 1500  # what it slept before any pause


@pytest.mark.parametrize("flags", [CLONE_VFORK, CLONE_VFORK | CLONE_FILES])
def test_an_unattended_child_is_made_without_our_threads(shim, flags):
    result = shim([calls(), "clones", flags], **ALL_SPILLS)
    assert [process["peak_spilled_bytes"] for process in result.processes] == [40 * MIB]


def test_a_child_with_a_pidfd_sets_itself_up(shim):
    assert children_that_spilled(shim([calls(), "clones", CLONE_PIDFD], **ALL_SPILLS)) == 2


@pytest.mark.parametrize("binding", ["now", "lazy"])
def test_the_old_posix_spawn_falls_back_on_the_shell(shim, tmp_path, binding):
    script = tmp_path / "script"
    script.write_text("echo ran\n")
    script.chmod(0o700)
    assert shim([calls(f"-Wl,-z,{binding}"), "spawns", script]).stdout == "ran\nran\n"


def test_the_old_pthread_kill_fails_for_a_thread_that_has_ended(shim):
    assert shim([calls(), "awaits_end"], timeout=20).returncode == 0


def test_a_second_liburing_counts_as_raw_code(shim, tmp_path):
    first = SYSTEM_LIBRARIES / "liburing.so.2"
    require(first)
    second = shutil.copy(first, tmp_path / "liburing-copy.so")
    command = [calls("-Wl,--no-as-needed", first), "opens_second_copy", second]
    assert "stay on the heap" in shim(command, **ALL_SPILLS).stderr
