"""The machine under the benchmarks: its description, its disk's speed, and warming its memory."""

import mmap
import os
import platform
import re
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from .model import MIB, BenchError, Disk

DISK_BLOCK_BYTES = 16 * MIB


def memory_bytes(key: str) -> int:
    return 1024 * int(re.findall(rf"{key}:\s+(\d+)", Path("/proc/meminfo").read_text())[0])


def stolen_seconds() -> float:
    """The processor time that a hypervisor has withheld since boot."""
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def describe() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{os.cpu_count()} cores of {models[0] if models else platform.machine()}, "
        f"{memory_bytes('MemTotal') / 2**30:.0f} GiB, Linux {platform.release()}"
    )


def check_room(folder: Path, data_bytes: int) -> None:
    """The plain run needs the data in memory, and the others need it on disk."""
    for kind, free, needed in (
        (f"disk in {folder}", shutil.disk_usage(folder).free, 1.5 * data_bytes),
        ("memory", memory_bytes("MemAvailable"), 1.2 * data_bytes),
    ):
        if free < needed:
            raise BenchError(
                f"it needs {needed / 2**30:.1f} GiB of {kind}, and {free / 2**30:.1f} GiB is free. "
                "Fix: free some, or use --dir or --scale."
            )


def warm_memory(data_bytes: int) -> None:
    """A virtual machine is slow to touch a page for the first time. Pay that before the clock."""
    size = min(data_bytes * 5 // 4 + 64 * MIB, memory_bytes("MemAvailable") * 3 // 4)
    mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE | mmap.MAP_POPULATE).close()


def measure_disk(folder: Path, total_bytes: int) -> Disk:
    """Sequential direct I/O to reserved space; the median of three passes each way."""
    offsets = range(0, total_bytes, DISK_BLOCK_BYTES)
    block = mmap.mmap(-1, DISK_BLOCK_BYTES, flags=mmap.MAP_PRIVATE)
    block.madvise(mmap.MADV_HUGEPAGE)
    block.write(os.urandom(DISK_BLOCK_BYTES))

    def bandwidth(fd: int, transfer: Callable[[int, list[mmap.mmap], int], int]) -> float:
        start = time.perf_counter()
        moved_bytes = sum(transfer(fd, [block], offset) for offset in offsets)
        os.fdatasync(fd)
        return moved_bytes / (time.perf_counter() - start)

    with tempfile.NamedTemporaryFile(dir=folder) as file:
        try:
            fd = os.open(file.name, os.O_RDWR | os.O_DIRECT)
        except OSError as error:
            raise BenchError(f"no direct I/O in {folder}: {error}. Fix: use --dir.") from error
        os.posix_fallocate(fd, 0, total_bytes)
        writes = [bandwidth(fd, os.pwritev) for _ in range(3)]
        reads = [bandwidth(fd, os.preadv) for _ in range(3)]
        os.close(fd)
    return Disk(statistics.median(reads), statistics.median(writes))
