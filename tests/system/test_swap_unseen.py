"""Swapped memory stays right when it is changed or used in ways that pass by the usual wrappers."""

import mmap
import os
import re
import resource
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import LIBRARY, MIB, PROGRAMS, SYSTEM_LIBRARIES, cached, conda, program, require, run
from swapping import LACKS_FEATURE, unknown_device, was_swapped


def play(shim, scenario, variant="none", **options):
    command = [program("swap/unseen.c", "-rdynamic"), scenario, variant]
    result = shim(command, **{"limit": "32M", "timeout": 60, "check": False, **options})
    if result.returncode == LACKS_FEATURE:
        pytest.skip(f"this machine or user can't run {scenario} {variant}")
    return result


def passes(shim, scenario, variant="none", **options):
    result = play(shim, scenario, variant, **options)
    assert result.returncode == 0, result.stderr
    return result


def own_calls(*flags):
    return program("swap/own_calls.c", "-shared", "-fPIC", *flags, name="libown.so")


def is_left_alone(result):
    swap = result.stats["swap"]
    return swap["obstacle"] == "raw_runtime" and swap["evicted_bytes"] == 0


@pytest.mark.parametrize("flags", ["-O2", "-O0", "-Oz", "-DLOOP", "-DWRAPPER"])
def test_code_that_discards_with_its_own_instruction_is_not_swapped(shim, flags):
    assert is_left_alone(passes(shim, "loads_first", own_calls(flags)))


def test_code_is_read_although_its_file_is_gone(shim, tmp_path):
    assert is_left_alone(passes(shim, "loads_deleted", shutil.copy(own_calls(), tmp_path)))


def test_swapped_memory_comes_back_before_such_a_library_runs(shim):
    swap = passes(shim, "loads_late", own_calls()).stats["swap"]
    assert swap["obstacle"] == "raw_runtime" and swap["evicted_bytes"] > 0


@pytest.mark.parametrize("obstacle, forks", [("device", None), ("device", 1), ("ring", None)])
def test_it_comes_back_although_another_obstacle_came_first(shim, obstacle, forks):
    cause = unknown_device() if obstacle == "device" else obstacle
    passes(shim, "loads_after_obstacle", own_calls(), env={"OBSTACLE": cause, "FORKS": forks})


@pytest.mark.parametrize("scenario", ["goes_round_late", "goes_round_with_aligned_block"])
@pytest.mark.parametrize("obstacle", ["namespace", "past_wrappers", "deep_binding"])
def test_discards_that_go_round_our_wrappers_meet_only_anonymous_memory(shim, scenario, obstacle):
    """A wrapper that comes after ours keeps libc's madvise from being redirected."""
    plugin = program("binding/plugin.c", "-shared", "-fPIC", name="plugin.so")
    way = {"namespace": "namespace", "past_wrappers": "handle", "deep_binding": plugin}[obstacle]
    env = {"LD_PRELOAD": f"{LIBRARY} {program('binding/wrapper.c', '-shared', '-fPIC')}"}
    assert passes(shim, scenario, way, env=env).stats["swap"]["obstacle"] == obstacle


def test_or_at_dlsym_if_the_library_has_no_init(shim):
    passes(shim, "loads_late_in_child", own_calls("-nostartfiles"))


def test_it_comes_back_in_a_forked_child_and_only_there(shim):
    assert passes(shim, "loads_late_in_child", own_calls()).stats["swap"]["obstacle"] is None


def test_harmless_calls_of_its_own_do_not_count(shim):
    assert was_swapped(passes(shim, "loads_late", own_calls("-DHARMLESS")))


@pytest.mark.parametrize("name", ["libgomp.so.1", "liburing.so.2"])
def test_real_libraries_with_other_calls_of_their_own_do_not_count(shim, name):
    require(SYSTEM_LIBRARIES / name)
    assert was_swapped(passes(shim, "is_swapped_with_library", name))


def test_no_code_is_read_in_a_job_that_fits(shim, tmp_path):
    assert passes(shim, "fits", shutil.copy(own_calls(), tmp_path), stats="off").stderr == ""


def test_reading_a_librarys_code_does_not_make_it_take_more_memory(shim, spill_dir):
    """That depends on how the kernel has cached it. The spill folder is on a real disk."""
    source = SYSTEM_LIBRARIES / "openblas-pthread/libopenblas.so.0"
    require(source)
    with tempfile.NamedTemporaryFile(dir=spill_dir) as copy:
        copy.write(source.read_bytes())
        copy.flush()
        os.fsync(copy.fileno())
        os.posix_fadvise(copy.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        assert was_swapped(passes(shim, "is_swapped_with_library", copy.name))
        with mmap.mmap(copy.fileno(), 0, prot=mmap.PROT_READ) as code:
            before = resident_file_bytes()
            touched = [code[at] for at in range(8 * MIB, 24 * MIB, 2 * MIB)]
            assert resident_file_bytes() - before < len(touched) * MIB / 4


def resident_file_bytes():
    return 1024 * int(re.search(r"RssFile:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def built(name, source, command, env=None):
    path = PROGRAMS / "swap" / source
    return cached(
        name, command, [path], lambda output: run([*command, "-o", output, path], env=env, timeout=600)
    )


GO_VARIABLES = {"CGO_ENABLED": 1, "CC": "gcc", "GOTOOLCHAIN": "local", "GOPROXY": "off"}


def go_build():
    return [conda("go") / "bin/go", "build", "-ldflags=-s -w -buildid="]


def test_go_is_recognised_without_symbols_or_a_build_id(shim):
    binary = built("zeroes", "zeroes.go", go_build(), GO_VARIABLES)
    result = shim([binary], limit="32M", stats="auto", verbose=1)
    assert result.stdout == "zeroes\n" and "past libc" in result.stderr


GO_DISCARDS = {
    "function": "return syscall.Madvise(b, syscall.MADV_DONTNEED) == nil",
    "number": "r, _, _ := syscall.Syscall(28, uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)), 4)\n"
    "return r == 0",
    "none": "clear(b); return syscall.Getpid() > 0",
}


@pytest.mark.parametrize("way", GO_DISCARDS)
def test_blocks_from_c_spill_unless_gos_own_code_discards(shim, tmp_path, way):
    shutil.copy(PROGRAMS / "swap/c_block.go", tmp_path)
    head = 'package main\nimport ("syscall"; "unsafe")\nvar _ unsafe.Pointer\n'
    (tmp_path / "discard.go").write_text(head + f"func discard(b []byte) bool {{ {GO_DISCARDS[way]} }}")
    run([*go_build(), "-o", "job", "c_block.go", "discard.go"], env=GO_VARIABLES, cwd=tmp_path, timeout=600)
    result = shim([tmp_path / "job"], limit="32M", stats="auto", verbose=1)
    assert result.stdout == "true\n" and ("stay on the heap" in result.stderr) == (way != "none")


@pytest.mark.parametrize("way", ["libc", "raw"])
def test_rust_is_swapped_unless_it_makes_its_own_calls(shim, way):
    require("/usr/bin/rustc")
    command = ["/usr/bin/rustc", "-O", "--crate-name=zeroes", f"--cfg={way}"]
    result = shim([built("zeroes", "zeroes.rs", command)], limit="32M")
    assert result.stdout == "zeroes\n"
    assert is_left_alone(result) if way == "raw" else was_swapped(result)


@pytest.mark.parametrize("way", ["libc", "syscall"])
@pytest.mark.parametrize(
    "scenario", ["advises_own_process", "registers_for_faults", "splices_into_pipe"]
)
def test_calls_that_name_swapped_memory_in_a_structure(shim, scenario, way):
    assert was_swapped(passes(shim, scenario, way))


def test_memory_that_is_read_only_can_be_spliced(shim):
    assert was_swapped(passes(shim, "splices_into_pipe", "read_only"))


@pytest.mark.parametrize("loss", ["descriptors", "chroot", "descriptors_child", "chroot_child"])
def test_mremap_and_madvise_work_without_proc(shim, loss, tmp_path):
    """The program itself checks that its memory is swapped. It can't leave stats."""
    assert play(shim, "works_without_proc", loss, cwd=tmp_path, stats="off").returncode == 0


@pytest.mark.parametrize("flag", ["dc", "dd", "mg", "ex"])
def test_memory_keeps_an_attribute_when_it_is_swapped(shim, flag):
    assert was_swapped(passes(shim, "carries_attribute", f" {flag}"))


def test_executable_memory_stays_if_the_spill_folder_is_noexec(shim):
    assert was_swapped(passes(shim, "leaves_code_on_noexec"))


@pytest.mark.parametrize("memory", ["swapped", "spilled", "frozen"])
def test_a_core_dump_has_what_is_on_disk(shim, memory, tmp_path):
    require("gdb")
    if Path("/proc/sys/kernel/core_pattern").read_text() != "core\n":
        pytest.skip("core dumps do not go to a file named core")
    rlimits = {resource.RLIMIT_CORE: 512 * MIB}
    result = play(shim, "dumps_core", memory, cwd=tmp_path, rlimits=rlimits)
    assert result.stdout, result.stderr
    places, words = zip(*map(str.split, result.stdout.splitlines()))
    (core,) = tmp_path.glob("core*")
    shown = run(["gdb", "-batch", "-c", core, *(f"-ex=x/gu {place}" for place in places)]).stdout
    is_whole = core.stat().st_size < 512 * MIB
    core.unlink()
    assert is_whole and shown.split()[-2 * len(words) + 1 :: 2] == list(words)
