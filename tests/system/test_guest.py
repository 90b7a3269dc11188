"""Inside someone else's process: the program finds everything as it would without us."""

import json
import re
import resource
import shutil
import signal

import pytest

from blas_libraries import FAMILIES, LAPACK, LEVEL_2, LEVEL_3, LINPACK, MORE_LEVEL_3
from guests import ALL_SPILLS, EXPECT_SPILL, guest, read_until_waiting, scenarios, steps
from harness import COMMAND, LIBRARY, MIB, SYSTEM_LIBRARIES
from harness import program, require, run, shim_variables, started
from test_counted import COUNTED

ALLOCATORS = ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"]


@pytest.fixture
def spilling(shim):
    """Runs a command with every large allocation on disk."""

    def run_spilling(command, env=None, **options):
        variables = {**EXPECT_SPILL, **(env or {})}
        return shim(command, env=variables, **{**ALL_SPILLS, "timeout": 120, **options})

    return run_spilling


@pytest.mark.parametrize("scenario", scenarios("allocator.c"))
def test_the_allocator_acts_as_glibc_does(shim, spilling, scenario):
    command = [guest("allocator.c"), scenario]
    run(command)
    assert spilling(command).stats["peak_spilled_bytes"] > 0
    assert shim(command).stats["peak_spilled_bytes"] == 0


def test_new_and_exceptions(spilling):
    command = [guest("objects.cpp")]
    assert spilling(command).stdout == "thrown through 3 frames\nbad_alloc\n" == run(command).stdout


@pytest.mark.parametrize("name", ALLOCATORS)
def test_an_allocator_after_us_serves_what_we_forward(spilling, name):
    require(SYSTEM_LIBRARIES / name)
    preload = {"LD_PRELOAD": f"{LIBRARY} {SYSTEM_LIBRARIES / name}"}
    for source, scenario in [
        ("allocator.c", "realloc_keeps_data"),
        ("allocator.c", "aligned_forms"),
        ("forks.c", "handlers_allocate_and_write"),
    ]:
        assert "allocator" not in spilling([guest(source), scenario], env=preload).stderr


@pytest.mark.parametrize("name", ALLOCATORS)
def test_an_allocator_before_us_draws_a_warning(shim, name):
    require(SYSTEM_LIBRARIES / name)
    preload = {"LD_PRELOAD": f"{SYSTEM_LIBRARIES / name} {LIBRARY}"}
    result = shim(steps("alloc 9M fill fork check"), env=preload, **ALL_SPILLS)
    assert result.stdout.split() == ["heap", "forked"]
    assert "can't see or spill this program's allocations" in result.stderr


def loader(linked=False):
    """Only its own run path, which starts from $ORIGIN, leads to the plugin."""
    plugin = program("guest/plugin.c", "-shared", "-fPIC", name="libplugin.so")
    run_path = f"-Wl,--enable-new-dtags,-rpath,$ORIGIN/../{plugin.parent.name}"
    libraries = ["-Wl,--no-as-needed", f"-L{plugin.parent}", "-lplugin"] if linked else []
    return program("guest/loader.c", run_path, *libraries)


@pytest.mark.parametrize("linked", [True, False], ids=["linked", "opened"])
def test_early_allocations_and_the_callers_run_path(spilling, linked):
    assert spilling([loader(linked)]).stderr == ""


def test_a_constructor_may_wait_for_a_thread_that_allocates(spilling):
    assert spilling([loader()], env={"BUILD_ON_A_THREAD": 1}, timeout=60).stderr == ""


def test_deep_binding_draws_no_warning(shim, spilling):
    assert shim([loader(), "deep"]).stderr == ""
    assert spilling([loader(), "deep"]).stderr == ""


def test_static_arrays_past_the_most_stay_in_memory(spilling, tmp_path):
    library = program("guest/static_area.c", "-shared", "-fPIC")
    copies = [shutil.copy(library, tmp_path / f"area{i}.so") for i in range(18)]
    preload = {"LD_PRELOAD": " ".join(map(str, [LIBRARY, *copies]))}
    sites = spilling(["true"], env=preload).stats["sites"]
    assert [site["peak_spilled_bytes"] > 0 for site in sites] == [True] * 16


def test_spawning_needs_no_copy(spilling):
    stats = spilling([guest("forks.c"), "without_a_copy"], spill_limit="14M").stats
    assert stats["counters"]["fork_copied_bytes"] == 0
    assert stats["exit_status"] == 0 and stats["peak_spilled_bytes"] > 0


@pytest.mark.parametrize("scenario", scenarios("state.c", "ends_"))
def test_the_programs_state_is_its_own(spilling, tmp_path, scenario):
    command = [guest("state.c"), scenario]
    assert spilling(command, record=tmp_path / "{pid}").stdout == run(command).stdout


@pytest.mark.parametrize("ending", [n for n in scenarios("state.c") if "ends_" in n] + ["stop"])
def test_every_ending_keeps_its_status_and_its_record(spilling, tmp_path, ending):
    command = [guest("stop.f90")] if ending == "stop" else [guest("state.c"), ending]
    status = -signal.SIGABRT if ending == "ends_by_abort" else 42
    result = spilling(command, record=tmp_path / "record", stats="auto", check=False)
    assert result.returncode == status == run(command, check=False).returncode
    report = run([COMMAND, "report", "--json", tmp_path / "record"])
    (process,) = json.loads(report.stdout)["processes"]
    assert process["routines"]["dgemm"]["blocked_calls"] == 1
    assert process["exit_status"] == (status if status > 0 else None)


def test_our_advice_wins_on_spilled_memory(spill_dir):
    def flags_of_spilled_ranges(script):
        variables = shim_variables(**ALL_SPILLS, dirs=spill_dir)
        with started(steps(script), env=variables) as process:
            assert read_until_waiting(process) == ["disk"]
            with open(f"/proc/{process.pid}/smaps") as maps:
                return re.findall(rf"{spill_dir}/.*?VmFlags: (.*?)\n", maps.read(), re.S)

    assert flags_of_spilled_ranges("alloc 64M hugepage wait") == flags_of_spilled_ranges(
        "alloc 64M wait"
    )


def test_the_library_exports_only_what_it_replaces():
    expected = set(
        """malloc free calloc realloc reallocarray malloc_usable_size memalign aligned_alloc
        dlmopen __gmon_start__ __asan_default_options
        posix_memalign valloc pvalloc madvise fork daemon forkpty __register_atfork _exit _Exit
        mremap mprotect syscall prctl pthread_getattr_np unshare setns read pread pread64 fread
        fread_unlocked
        dlopen dlclose dlsym mmap mmap64 munmap wait waitpid wait3 wait4
        _Fork clone shmat pkey_mprotect pthread_create capset mlockall munlockall posix_spawn
        posix_spawnp""".split()
    )
    expected |= set(
        """ptrace waitid epoll_wait epoll_pwait epoll_pwait2 sigtimedwait semtimedop setsockopt
        accept accept4 connect readv recv recvfrom recvmsg recvmmsg write writev send sendto sendmsg
        sendmmsg""".split()
    )
    expected |= {"process_madvise", "process_vm_writev", "vmsplice", "ioctl"}
    expected |= {"pwrite", "pwrite64", "lseek", "lseek64", "fseek", "fseeko", "fseeko64"}
    expected |= {"pwritev", "pwritev64", "pwritev2", "pwritev64v2"}
    expected |= {name + size for name in ("open", "openat", "creat", "fopen", "freopen") for size in ("", "64")}
    expected |= {"pthread_kill", "pthread_sigqueue", "tgkill", "setcontext"}
    expected |= {"__open_2", "__open64_2", "__openat_2", "__openat64_2"}
    expected |= {f"_gfortran_matmul_{kind}" for kind in ("r4", "r8", "c4", "c8")}
    expected |= {f"{name}_" for name in LINPACK}
    names = [f"{name}_" for name in sum(FAMILIES.values(), LEVEL_3 + LAPACK)]
    names += [f"{p}copy_" for p in "sdcz"]
    names += [f"{name}_" for name in COUNTED["BLAS"] + COUNTED["LAPACK"]]
    names += [f"cblas_{name}" for name in LEVEL_2 + LEVEL_3 + MORE_LEVEL_3 + COUNTED["BLAS"]]
    expected |= {p + name + s for name in names for p in ("", "scipy_") for s in ("", "64_")}
    expected |= {f"p{p}{name}_" for p in "sdcz" for name in ("getrf", "gesv", "potrf")}
    mpi = "Init Init_thread Comm_spawn Comm_spawn_multiple Comm_connect Comm_accept Comm_join"
    expected |= {prefix + name for prefix in ("MPI_", "PMPI_") for name in mpi.split()}
    assert set(run(["nm", "-D", "--defined-only", "-j", LIBRARY]).stdout.split()) == expected


def test_the_library_needs_libc_alone():
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", run(["readelf", "-d", LIBRARY]).stdout)
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]


@pytest.mark.parametrize("words", [[], ["fork"]], ids=["free", "fork"])
def test_a_collector_can_stop_a_thread_that_waits_for_the_heap(shim, words):
    assert shim([guest("collector.c"), *words], limit="1G", timeout=40).stdout == "collected\n"
