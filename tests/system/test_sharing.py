"""Processes that draw on one limit: a job_limit, a cgroup, or the host."""

import contextlib
import json
import os
import select
import statistics
import time

import pytest

from harness import COMMAND, MIB, PYTHON, ROOT, SYSTEM_LIBRARIES
from harness import program, read_stats, require, run, shim_variables, started
from live import rss_mib
from peaks import assert_within


class Tenant:
    def __init__(self, process, stats):
        self.process, self.stats = process, stats
        self.do("start")

    def do(self, *lines):
        """Gives the process's RSS in MiB afterwards."""
        for line in lines:
            print(line, file=self.process.stdin, flush=True)
            rss = int(self.process.stdout.readline())
        return rss

    def spilled_mib(self):
        """Ends the process."""
        self.process.communicate(timeout=60)
        assert self.process.returncode == 0
        return read_stats(self.stats)[0]["peak_spilled_bytes"] // MIB


@pytest.fixture
def host(tmp_path):
    """A fake /proc tree, which also keeps other tests' processes out of sight."""
    (tmp_path / "host/proc/self").mkdir(parents=True)
    (tmp_path / "host/proc/meminfo").write_text("MemAvailable: 16777216 kB\n")
    (tmp_path / "host/proc/self/cgroup").write_text("")
    return tmp_path / "host"


@pytest.fixture
def tenant(host, spill_dir, tmp_path_factory):
    with contextlib.ExitStack() as stack:

        def start(env=None, **options):
            stats = tmp_path_factory.mktemp("tenant") / "stats.json"
            variables = shim_variables(dirs=spill_dir, stats=stats, proc_root=host, **options)
            process = started([program("tenant.c")], env={**variables, **(env or {})})
            return Tenant(stack.enter_context(process), stats)

        yield start


def limit_cgroup(host, mib):
    (host / "proc/self/cgroup").write_text("0::/job/task\n")
    (host / "proc/self/mountinfo").write_text("9 1 0:9 / /cg rw - cgroup2 cgroup2 rw\n")
    (host / "cg/job/task").mkdir(parents=True)
    (host / "cg/job/memory.max").write_text(f"{mib * MIB}\n")
    (host / "cg/job/memory.current").write_text("0\n")


def rank(number):
    return {"OMPI_COMM_WORLD_LOCAL_SIZE": 2, "OMPI_COMM_WORLD_LOCAL_RANK": number}


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("limit", ["host", "cgroup", "job_limit"])
def test_an_untouched_promise_counts_for_the_neighbour(tenant, host, limit):
    options = {"job": "one", "job_limit": "400M"} if limit == "job_limit" else {}
    if limit == "host":
        (host / "proc/meminfo").write_text(f"MemAvailable: {400 * 1024} kB\n")
    if limit == "cgroup":
        limit_cgroup(host, 400)
    first, second = tenant(**options), tenant(**options)
    first.do("take 200")
    second.do("take 200")
    assert (first.spilled_mib(), second.spilled_mib()) == (0, 200)


def test_many_small_promises_count_too(tenant, host):
    limit_cgroup(host, 400)
    first, second = tenant(), tenant()
    first.do(*["take 5"] * 40)
    second.do("take 200")
    assert (first.spilled_mib(), second.spilled_mib()) == (0, 200)


@pytest.mark.parametrize("ending", ["free", "kill"])
def test_a_promise_comes_back(tenant, host, ending):
    limit_cgroup(host, 400)
    first, second = tenant(), tenant()
    first.do("take 200")
    if ending == "free":
        first.do("free")
    else:
        first.process.kill()
        first.process.wait()
    second.do("take 200")
    assert second.spilled_mib() == 0


def test_another_job_has_its_own_limit(tenant):
    first, second = (tenant(job=name, job_limit="400M") for name in "ab")
    first.do("take 200")
    second.do("take 200")
    assert (first.spilled_mib(), second.spilled_mib()) == (0, 0)


def test_the_first_rank_leaves_the_second_its_heap(tenant, host):
    limit_cgroup(host, 400)
    first = tenant(rank(0))
    first.do("take 100", "take 100")
    second = tenant(rank(1))
    second.do("take 100")
    assert (first.spilled_mib(), second.spilled_mib()) == (100, 0)


def test_spillers_split_the_job_limit_until_one_is_killed(tenant):
    first, second = (tenant(job="one", job_limit="256M", page_cache="drop") for _ in "ab")
    first.do("take 170")
    wait_until(lambda: first.do("fill") >= 170)
    second.do("take 170")
    wait_until(lambda: first.do("ask") <= 128)
    wait_until(lambda: 32 < second.do("fill") <= 128)
    first.process.kill()
    wait_until(lambda: second.do("fill") >= 170)


def peak_mib_of_filling_together(tenant, job):
    pair = [tenant(job=job, job_limit="96M") for _ in "ab"]
    for each in pair:
        each.do("take 60")
    time.sleep(0.2)  # each now counts on a neighbour that is small and idle
    for each in pair:
        print("fill", file=each.process.stdin, flush=True)
    outputs, peak_mib = [each.process.stdout for each in pair], 0
    while len(select.select(outputs, [], [], 0)[0]) < 2:
        peak_mib = max(peak_mib, sum(rss_mib(each.process.pid) for each in pair))
        time.sleep(0.002)
    return peak_mib


@pytest.mark.alone
def test_processes_that_start_to_grow_together_keep_their_limit(tenant):
    peaks = [peak_mib_of_filling_together(tenant, f"pair{number}") for number in range(7)]
    assert statistics.median(peaks) <= 96


def solve_under_mpirun(ranks, order, matrix, *options):
    """Gives the peak of the ranks' total RSS. The program checks its own answer."""
    require("mpirun", SYSTEM_LIBRARIES / "libscalapack-openmpi.so")
    solver = program("pdgesv.f90", "-lscalapack-openmpi")
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    mpirun = ["mpirun", *as_root, "--oversubscribe", "--bind-to", "none", "-np", ranks]
    job = [COMMAND, "run", *options, "--", *mpirun, "--mca", "btl", "self,vader"]
    job += ["--mca", "mpi_yield_when_idle", 1]
    sampler = [PYTHON, ROOT / "tools/bench/programs/whole_job.py"]
    result = run([*sampler, *job, solver, order, matrix], env={"OPENBLAS_NUM_THREADS": 1})
    words = result.stdout.split()
    assert words[:3] == ["answer", f"{order}.0000", "job_peak"]
    return int(words[3])


def spilled_by_rank(folder):
    report = json.loads(run([COMMAND, "report", "--json", *folder.glob("*.record")]).stdout)
    solvers = [process for process in report["processes"] if "pdgesv" in process["routines"]]
    return {process["rank"]: process["peak_spilled_bytes"] for process in solvers}


@pytest.mark.parametrize("ranks, pause", [(2, "auto"), (4, "auto"), (2, "off"), (4, "off")])
def test_scalapack_under_one_job_limit(ranks, pause, spill_dir, tmp_path):
    """Without the pause a rank's matrix spills whole, and with it only as much as must."""
    order, limit = 4000, (96 + 24 * ranks) * MIB
    options = ["--job-limit", limit, "--dirs", spill_dir, "--record", tmp_path / "{rank}.record"]
    peak = solve_under_mpirun(ranks, order, "dominant", *options, "--pause", pause)
    assert_within(peak, 1.15 * limit)  # on a busy machine, a governor may fall behind
    spilled = spilled_by_rank(tmp_path)
    assert sorted(spilled) == list(range(ranks))
    assert min(spilled.values()) >= (0.8 * 8 * order * order / ranks if pause == "off" else MIB)


def test_scalapack_swaps_rows_between_spilled_ranks(spill_dir, tmp_path):
    options = ["--dirs", spill_dir, "--record", tmp_path / "{rank}.record", "--pause", "off"]
    solve_under_mpirun(4, 1200, "random", *options, "--job-limit", "1G", "--guard", "240M")
    assert min(spilled_by_rank(tmp_path).values()) > 0


GROWER = """
import mmap, os, sys, time
kept = None
if sys.argv[1] == "mapping":
    kept = mmap.mmap(-1, 32 << 20, mmap.MAP_PRIVATE)
for _ in range(40 if sys.argv[1] == "objects" else 0):
    for _ in range(4000):
        kept = (kept, bytes(200))
    time.sleep(0.01)
print(any(int(fd) > 100 for fd in os.listdir("/proc/self/fd")), flush=True)
os._exit(0)
"""


@pytest.mark.parametrize(
    "growth, allocator",
    [("none", "pymalloc"), ("mapping", "pymalloc"), ("objects", "pymalloc"), ("objects", "malloc")],
)
def test_only_a_process_that_grows_opens_the_file_for_its_claim(shim, growth, allocator):
    command = [PYTHON, "-S", "-c", GROWER, growth]
    result = shim(command, env={"PYTHONMALLOC": allocator}, limit="1G", stats="off")
    assert result.stdout == f"{growth != 'none'}\n"
