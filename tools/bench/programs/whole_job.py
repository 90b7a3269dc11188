"""whole_job.py [--shared-once] COMMAND...: runs a command, and samples all its processes together.

Prints "job_peak RSS_BYTES FOOTPRINT_BYTES". The footprint also counts the page cache of the files
under $SPILLWAY_DIRS, on kernels that have cachestat (6.5 and later). With --shared-once, a page that
several processes map is divided among them (Pss).
"""

import contextlib
import ctypes
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

SYS_CACHESTAT = 451
GAP_SECONDS = 0.02
SAMPLING_SHARE = 20  # Pss walks page tables, and may take one part in this many of a core
PAGE_BYTES = os.sysconf("SC_PAGESIZE")
LIBC = ctypes.CDLL(None)


def family(pid: int) -> dict[int, int]:
    """Each process, with its last thread. Spillway's helper has its descriptors only there."""
    members = {}
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            members[pid] = int(thread)
            for child in Path(f"/proc/{pid}/task/{thread}/children").read_text().split():
                members |= family(int(child))
    return members


def cached_bytes_by_inode(thread: int, folder: str) -> dict[int, int]:
    found = {}
    with contextlib.suppress(OSError):
        for name in os.listdir(f"/proc/{thread}/fd"):
            link = f"/proc/{thread}/fd/{name}"
            with contextlib.suppress(OSError):
                if os.readlink(link).startswith(folder):
                    with open(link, "rb", buffering=0) as file:
                        whole, counts = (ctypes.c_uint64 * 2)(), (ctypes.c_uint64 * 5)()
                        LIBC.syscall(SYS_CACHESTAT, file.fileno(), whole, counts, 0)
                        found[os.fstat(file.fileno()).st_ino] = PAGE_BYTES * counts[0]
    return found


def resident(pid: int) -> tuple[int, int]:
    """All of it, and the part in files. The helper's first thread has exited, so it gives 0."""
    words = Path(f"/proc/{pid}/statm").read_text().split()
    return PAGE_BYTES * int(words[1]), PAGE_BYTES * int(words[2])


def proportional(pid: int) -> tuple[int, int]:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()[1:]
    sizes = {words[0]: 1024 * int(words[1]) for words in map(str.split, lines)}
    return sizes.get("Pss:", 0), sizes.get("Pss:", 0) - sizes.get("Pss_Anon:", 0)


class Sampler:
    def __init__(self, pid: int, memory_of: Callable[[int], tuple[int, int]]) -> None:
        self.pid, self.memory_of = pid, memory_of
        self.library_bytes: dict[int, int] = {}
        self.spillers: set[int] = set()

    def has_spilled(self, pid: int, folder: str | None) -> bool:
        if folder and pid not in self.spillers:
            if os.fsencode(folder) in Path(f"/proc/{pid}/maps").read_bytes():
                self.spillers.add(pid)
        return pid in self.spillers

    def sample(self) -> tuple[int, int]:
        """RSS and footprint. The files that a process mapped before it spilled are libraries."""
        folder = os.environ.get("SPILLWAY_DIRS")
        cached: dict[int, int] = {}
        rss_bytes = other_bytes = 0
        members = family(self.pid)
        for pid, last_thread in members.items():
            if folder:
                cached |= cached_bytes_by_inode(last_thread if is_helper(pid) else pid, folder)
        cached_bytes = sum(cached.values())
        for pid in members:
            with contextlib.suppress(OSError):
                whole, in_files = self.memory_of(pid)
                if cached_bytes == 0 or not self.has_spilled(pid, folder):
                    self.library_bytes[pid] = in_files
                rss_bytes += whole
                other_bytes += whole - in_files + min(in_files, self.library_bytes.get(pid, 0))
        return rss_bytes, max(rss_bytes, other_bytes + cached_bytes)


def is_helper(pid: int) -> bool:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text() == "spillway-pause\n"
    return False


def main() -> int:
    shared_once = sys.argv[1] == "--shared-once"
    peak_rss = peak_footprint = last_rss = last_footprint = 0
    with subprocess.Popen(sys.argv[1 + shared_once :]) as job:
        sampler = Sampler(job.pid, proportional if shared_once else resident)
        while job.poll() is None:
            start = time.process_time()
            rss, footprint = sampler.sample()
            # A process that exits in mid-sample hands its share to others, and it counts twice.
            peak_rss = max(peak_rss, min(rss, last_rss) if shared_once else rss)
            peak_footprint = max(
                peak_footprint, min(footprint, last_footprint) if shared_once else footprint
            )
            last_rss, last_footprint = rss, footprint
            with contextlib.suppress(subprocess.TimeoutExpired):
                job.wait(max(GAP_SECONDS, SAMPLING_SHARE * (time.process_time() - start)))
    print("job_peak", peak_rss, peak_footprint)
    return job.returncode


if __name__ == "__main__":
    sys.exit(main())
