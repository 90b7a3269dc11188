"""What the program's own loops over spilled memory cost, in bytes, faults and resident memory."""

import ctypes
import mmap
import re
import statistics
from pathlib import Path
from typing import NamedTuple

import pytest

from guests import (
    FakeHost,
    after_spillway,
    read_until_waiting,
    spill_files,
    steps,
    wait_until,
)
from harness import MIB, PYTHON, program, require, shim_variables, started
from peaks import assert_within

pytestmark = pytest.mark.alone

OVERLAY = 0x794C7630


class Cost(NamedTuple):
    read_bytes: int
    major_faults: int
    peak_rss_bytes: int


def pages(mib):
    return mib * MIB // mmap.PAGESIZE


@pytest.fixture
def walks(shim):
    """Runs walks.c, and gives the cost of each walk after the fill."""

    def run_walks(mib, script, **options):
        result = shim([program("guest/walks.c"), mib, *script.split()], **options)
        return [Cost(*map(int, line.split()[1:])) for line in result.stdout.splitlines()[1:]]

    return run_walks


@pytest.mark.parametrize("walk", ["up", "down", "halves"])
def test_a_repeated_sweep_reads_only_what_does_not_fit(walks, walk):
    """The pager keeps less for a while after it has had to wait for a processor."""
    cheapest = min(walks(256, f"{walk} " * 20, limit="192M"))
    assert (256 - 192) * MIB < cheapest.read_bytes < (256 - 192 // 2) * MIB
    assert cheapest.major_faults < pages(256) / 20


def test_hot_chunks_beside_a_fill_are_read_only_once(walks):
    runs = [walks(800, "hot 8", limit="128M")[-1] for _ in range(2)]
    assert min(cost.read_bytes for cost in runs) < 3 * 8 * MIB


def test_filling_a_spilled_array_takes_no_room_from_a_hot_heap(walks):
    (cost,) = walks(400, "hot-heap 64", limit="128M")
    assert cost.read_bytes < 16 * MIB


def test_dgemv_reads_by_chunks_and_not_by_pages(shim):
    require("/usr/lib/python3/dist-packages/numpy")
    script = """if True:
        import numpy, resource
        matrix, vector = numpy.ones((6000, 6000)), numpy.ones(6000)
        for _ in range(4):
            before = resource.getrusage(resource.RUSAGE_SELF).ru_majflt
            assert (matrix @ vector == 6000).all()
            print(resource.getrusage(resource.RUSAGE_SELF).ru_majflt - before)"""
    result = shim([PYTHON, "-c", script], limit="160M", page_cache="drop")
    assert statistics.median(map(int, result.stdout.split())) < pages(275) / 20


def test_one_strided_read_does_not_map_the_whole_array(walks):
    assert_within(walks(400, "leap leap", limit="128M")[-1].peak_rss_bytes, 128 * MIB)


def test_evicted_pages_stay_cached_where_the_limit_holds_them_all(walks):
    (cost,) = walks(64, "up", limit="512M", guard="512M")
    assert cost.read_bytes < 8 * MIB


@pytest.mark.parametrize("walk", ["rows", "rows-back"])
def test_a_walk_along_rows_is_read_ahead(walks, walk):
    (cost,) = walks(128, f"{walk} 256", limit="96M")
    assert cost.major_faults < pages(128) / 4 and cost.read_bytes < 2.5 * 128 * MIB


def test_a_walk_in_little_room_gives_up_finished_pages_before_those_read_ahead(walks):
    """The first walk also pays for the read-around that the fill left on."""
    _, *costs = walks(200, "rows 300 " * 4, limit="48M")
    assert min(cost.read_bytes for cost in costs) < 1.1 * 200 * MIB


def test_scattered_reads_use_the_whole_window_and_load_single_pages(walks):
    *_, cost = walks(160, "scatter 160 20000 scatter 160 40000", limit="128M")
    assert cost.read_bytes < 1.25 * cost.major_faults * mmap.PAGESIZE
    # The governor aims 32 MiB below the limit.
    assert 0.9 * 96 * MIB < cost.peak_rss_bytes
    assert_within(cost.peak_rss_bytes, 128 * MIB)


def cached_bytes(path):
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        flags = ctypes.create_string_buffer(len(mapping) // mmap.PAGESIZE)
        start = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(mapping)))
        assert ctypes.CDLL(None).mincore(start, ctypes.c_size_t(len(mapping)), flags) == 0
        return sum(flag & 1 for flag in flags.raw) * mmap.PAGESIZE


def test_on_an_overlay_evicted_chunks_are_written_and_leave_the_page_cache(spill_dir, tmp_path):
    variables = {
        **shim_variables(limit="64M", page_cache="drop", dirs=spill_dir),
        **after_spillway("filesystem.c"),
        "FILESYSTEM": OVERLAY,
        "SHOWS_MSYNC": 1,
    }
    log = tmp_path / "stderr"

    def waited_bytes():
        return sum(map(int, re.findall(r"^msync (\d+)$", log.read_text(), re.M)))

    command = steps("alloc 200M fill wait")
    with log.open("w") as stderr, started(command, env=variables, stderr=stderr) as job:
        read_until_waiting(job)
        (file,) = spill_files(job.pid, spill_dir)
        # Only msync() waits for a write there.
        wait_until(lambda: waited_bytes() >= (200 - 64) * MIB and cached_bytes(file) <= 64 * MIB)


def test_evicted_pages_leave_the_cache_where_only_the_heap_keeps_them_from_fitting(spill_dir):
    variables = shim_variables(limit="256M", dirs=spill_dir)
    with started(steps("alloc 150M fill alloc 232M fill wait"), env=variables) as job:
        assert read_until_waiting(job) == ["heap", "disk"]
        (file,) = spill_files(job.pid, spill_dir)
        status = Path(f"/proc/{job.pid}/status")

        def anonymous_bytes():
            return int(re.search(r"RssAnon:\s*(\d+)", status.read_text())[1]) * 1024

        wait_until(lambda: anonymous_bytes() + cached_bytes(file) <= 1.15 * 256 * MIB)


def test_the_limit_holds_where_rss_is_only_a_total(walks, tmp_path):
    host = FakeHost(tmp_path, 4096)
    host.write("proc/self/status", "VmSize: 8000 kB\nVmRSS: 4000 kB\nVmData: 2000 kB\n")
    variables = {**after_spillway("sandbox.c"), **host.variables}
    assert_within(walks(200, "rewrite", env=variables, limit="96M")[-1].peak_rss_bytes, 96 * MIB)
