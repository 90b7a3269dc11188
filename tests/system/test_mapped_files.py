"""Mapped files give up their pages near the limit. Shared memory can't, and counts once."""

import contextlib
import tempfile

import pytest

from guests import FakeHost
from harness import MIB, PYTHON, program, shim_variables, started
from peaks import assert_within
from swapping import play

pytestmark = pytest.mark.alone


@pytest.mark.parametrize(
    "scenario", ["reads_a_shared_mapping", "reads_a_private_mapping", "writes_a_shared_mapping"]
)
def test_a_mapped_file_keeps_to_the_limit_with_no_swap_file(shim, spill_dir, scenario):
    stats = play(shim, "mapped.c", scenario, limit="96M", cwd=spill_dir).stats
    assert_within(stats["peak_rss_bytes"], 96 * MIB)
    assert stats["swap"]["evicted_bytes"] >= 64 * MIB > 16 * stats["swap"]["written_bytes"]


def test_changes_to_a_private_mapping_stay(shim, spill_dir):
    stats = play(shim, "mapped.c", "changes_a_private_mapping", limit="64M", cwd=spill_dir).stats
    assert stats["swap"]["evicted_bytes"] >= 64 * MIB


def test_under_a_cgroup_mapped_files_are_left_to_the_kernel(shim, spill_dir, tmp_path):
    options = {"limit": None, "cwd": spill_dir, "env": FakeHost(tmp_path, limit_mib=96).variables}
    stats = play(shim, "mapped.c", "reads_a_shared_mapping", **options).stats
    assert stats["swap"]["evicted_bytes"] < 8 * MIB


def test_a_file_in_memory_is_not_hidden_from_the_limit(shim):
    stats = play(shim, "mapped.c", "reads_a_shared_mapping", limit="96M", cwd="/dev/shm").stats
    assert stats["peak_rss_bytes"] >= 160 * MIB


@pytest.mark.parametrize("size", ["small", "large"])
def test_private_data_is_not_thrashed_to_make_up_for_shared_memory(shim, size):
    stats = play(shim, "mapped.c", f"has_{size}_blocks_beside_shared_memory", limit="96M").stats
    assert stats["counters"]["evicted_bytes"] + stats["swap"]["evicted_bytes"] <= 3 * 24 * MIB


MAPPER = """
import mmap, sys
with open(sys.argv[1], "r+b") as file:
    table = mmap.mmap(file.fileno(), 0)
table[::4096]
block = bytearray(int(sys.argv[2]) << 20)
print(flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("block_mib, fits", [(60, True), (250, False)])
def test_shared_memory_counts_once_toward_a_job_limit(shim, tmp_path, block_mib, fits):
    options = {"job": tmp_path, "job_limit": "400M", "pause": "off"}
    with contextlib.ExitStack() as stack:
        table = stack.enter_context(tempfile.NamedTemporaryFile(dir="/dev/shm"))
        table.truncate(150 * MIB)
        for _ in range(2):
            command = [PYTHON, "-S", "-c", MAPPER, table.name, 20]
            variables = shim_variables(stats="off", dirs=tmp_path, **options)
            stack.enter_context(started(command, env=variables)).stdout.readline()
        result = shim([PYTHON, "-S", "-c", MAPPER, table.name, block_mib], **options)
    assert (result.stats["peak_spilled_bytes"] == 0) == fits


HAS_HELPER = """
import glob, mmap, os, tempfile
def stat(path):
    try:
        return open(path).read().split()
    except OSError:
        return [""] * 4
file = tempfile.TemporaryFile(dir="."); file.truncate(%d << 20)
mapping = mmap.mmap(file.fileno(), 0)
print(any(s[1:4:2] == ["(spillway-pause)", str(os.getpid())] for s in map(stat, glob.glob("/proc/[0-9]*/stat"))))
"""


@pytest.mark.parametrize("mib, is_ready", [(150, True), (50, False)])
def test_the_helper_is_ready_before_a_large_file_is_touched(shim, spill_dir, mib, is_ready):
    result = shim([PYTHON, "-c", HAS_HELPER % mib], limit="200M", cwd=spill_dir)
    assert result.stdout == f"{is_ready}\n"


def test_a_handler_may_jump_out_of_the_mmap_that_starts_the_helper(shim):
    stats = shim([program("swap/jumps_from_mmap.c")], limit="64M").stats
    assert stats["peak_spilled_bytes"] >= 256 * MIB
