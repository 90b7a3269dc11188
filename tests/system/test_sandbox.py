"""Programs that install a seccomp filter: none is killed for a system call of Spillway's."""

import json
import re

import pytest

from guests import SYSTEM_LIBRARIES, REFERENCE_BLAS
from harness import COMMAND, PYTHON, ROOT, program, require, run
from swapping import LACKS_FEATURE, was_swapped

STATUS = 7
OWN_CALLS = ROOT / "shim/os/sandbox/own_calls.h"


def sandboxed(scenario, how="tsync"):
    blas = SYSTEM_LIBRARIES / REFERENCE_BLAS
    require(blas)
    # Naming the list here has the program built again when the list changes.
    flags = ["-include", OWN_CALLS, blas, f"-Wl,-rpath,{blas.parent}"]
    return [program("confined/sandboxed.c", *flags), scenario, how]


def succeeded(result):
    if result.returncode == LACKS_FEATURE:
        pytest.skip("strict mode can't be entered under the filter that binds these tests")
    assert (result.returncode, result.stdout) == (STATUS, "ok\n"), result.stderr
    return result


@pytest.fixture
def play(shim, tmp_path):
    def play_recorded(scenario, how="tsync", **options):
        options = {"limit": "32M", "record": tmp_path / "job.rec", **options}
        return succeeded(shim(sandboxed(scenario, how), check=False, timeout=60, **options))

    return play_recorded


@pytest.mark.parametrize(
    ("scenario", "how", "pause"),
    [
        ("exits", "prctl", "auto"),
        ("exits_at_once", "tsync", "auto"),
        ("is_strict", "prctl", "auto"),
        ("allocates", "prctl", "auto"),
        ("allocates", "tsync", "auto"),
        ("allocates", "tsync", "off"),
        ("discards_and_remaps", "tsync", "auto"),
        ("multiplies_first_inside", "prctl", "auto"),
        ("multiplies_again", "tsync", "auto"),
        ("binds_a_busy_thread", "tsync", "auto"),
        ("loads_libraries", "tsync", "auto"),
        ("forks", "prctl", "auto"),
        ("forks", "tsync", "off"),
        ("execs", "prctl", "auto"),
    ],
)
def test_spillway_withdraws_before_an_allow_list(play, scenario, how, pause):
    assert play(scenario, how, pause=pause).stats["swap"]["obstacle"] == "sandbox"


@pytest.mark.parametrize("scenario", ["allows_what_is_needed", "only_refuses", "probes"])
def test_a_harmless_filter_costs_nothing(play, scenario):
    result = play(scenario)
    assert was_swapped(result) and result.stats["routines"]["dgemm"]["blocked_calls"] == 1


@pytest.mark.parametrize("scenario", ["punishes_tracing", "punishes_restarts"])
def test_a_filter_against_the_pause_costs_only_the_pause(play, scenario):
    stats = play(scenario).stats
    assert stats["swap"]["obstacle"] == "ptrace"
    assert stats["routines"]["dgemm"]["blocked_calls"] == 1


def test_the_summary_says_what_was_given_up(spill_dir):
    command = [COMMAND, "run", "--dirs", spill_dir, "--", *sandboxed("exits")]
    said = " ".join(succeeded(run(command, check=False)).stderr.split())
    assert "seccomp filter" in said and "no limit was kept" in said and "--limit" not in said


def test_a_small_sandboxed_tool_prints_no_summary(shim):
    assert succeeded(shim(sandboxed("exits"), stats=None, check=False)).stderr == ""


def test_the_record_has_the_exit_status(play, tmp_path):
    play("exits")
    report = json.loads(run([COMMAND, "report", "--json", tmp_path / "job.rec"]).stdout)
    assert report["processes"][0]["exit_status"] == STATUS


LIBSECCOMP = """
import ctypes, os
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
before = bytearray(b"x") * (64 << 20)
rules = ctypes.c_void_p(seccomp.seccomp_init(0x80000000))
for name in b"write brk mmap munmap mremap rt_sigaction exit_group".split():
    assert seccomp.seccomp_rule_add(rules, 0x7FFF0000, seccomp.seccomp_syscall_resolve_name(name), 0) == 0
assert seccomp.seccomp_load(rules) == 0
before += b"y" * (16 << 20)
print(before.count(b"x") >> 20, sum(map(len, [str(i) for i in range(300000)])))
"""


def test_python_under_libseccomp(shim):
    require(SYSTEM_LIBRARIES / "libseccomp.so.2")
    command = [PYTHON, "-c", LIBSECCOMP]
    result = shim(command, limit="48M")
    assert result.stdout == run(command).stdout and result.stats["peak_spilled_bytes"] > 0


def test_every_call_in_the_sources_is_tried_on_filters():
    def calls_in(*paths):
        text = "".join(path.read_text() for path in paths)
        return set(re.findall(r"(?:RAW|syscall)\(\s*(SYS(?:CALL)?_\w+)", text))

    listed = set(re.findall(r"SYS\w+", OWN_CALLS.read_text()))
    listed.add("SYS_process_vm_readv")  # made only where there is no filter at all
    # The exported functions also pass on calls that the program has asked for.
    sources = [path for path in ROOT.glob("shim/**/*.[ch]") if path.parent.name != "entry"]
    assert calls_in(*sources) - listed == set()
