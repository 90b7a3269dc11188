"""whole_job.py COMMAND...: runs a command, and samples the memory of all its processes together.

Prints "job_peak RSS_BYTES FOOTPRINT_BYTES". The footprint also counts the page cache of the files
under $SPILLWAY_DIRS, on kernels that have cachestat (6.5 and later).
"""

import contextlib
import ctypes
import os
import subprocess
import sys
import time
from pathlib import Path

SYS_CACHESTAT = 451
GAP_SECONDS = 0.02
PAGE_BYTES = os.sysconf("SC_PAGESIZE")
LIBC = ctypes.CDLL(None)


def family(pid: int) -> list[int]:
    members = [pid]
    with contextlib.suppress(OSError):
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            members += family(int(child))
    return members


def spill_cache_bytes(pid: int, folder: str) -> int:
    pages_by_inode = {}
    for link in os.scandir(f"/proc/{pid}/fd"):
        if os.readlink(link).startswith(folder):
            with open(link, "rb", buffering=0) as file:
                whole, counts = (ctypes.c_uint64 * 2)(), (ctypes.c_uint64 * 5)()
                LIBC.syscall(SYS_CACHESTAT, file.fileno(), whole, counts, 0)
                pages_by_inode[link.stat().st_ino] = counts[0]
    return PAGE_BYTES * sum(pages_by_inode.values())


def sample(pid: int, library_bytes: dict[int, int]) -> tuple[int, int]:
    """A process's RSS and footprint. The files it had mapped before it spilled are its libraries."""
    folder = os.environ.get("SPILLWAY_DIRS")
    cached = spill_cache_bytes(pid, folder) if folder else 0
    _, rss, files = (PAGE_BYTES * int(n) for n in Path(f"/proc/{pid}/statm").read_text().split()[:3])
    if cached == 0:
        library_bytes[pid] = files
    return rss, max(rss, rss - files + library_bytes.get(pid, 0) + cached)


def main() -> int:
    peak_rss = peak_footprint = 0
    library_bytes: dict[int, int] = {}
    with subprocess.Popen(sys.argv[1:]) as job:
        while job.poll() is None:
            samples = []
            for pid in family(job.pid):
                with contextlib.suppress(OSError):
                    samples.append(sample(pid, library_bytes))
            peak_rss = max(peak_rss, sum(rss for rss, _ in samples))
            peak_footprint = max(peak_footprint, sum(footprint for _, footprint in samples))
            time.sleep(GAP_SECONDS)
    print("job_peak", peak_rss, peak_footprint)
    return job.returncode


if __name__ == "__main__":
    sys.exit(main())
