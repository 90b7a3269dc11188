"""The benchmarks' instruments give known figures for known programs."""

import json
import os
from dataclasses import replace

import pytest

from harness import LIBRARY, MIB, PYTHON, ROOT, program, run
from tools.bench import measures, runner
from tools.bench.cases import jobs
from tools.bench.model import SPILLWAY, BenchError, Case, Disk, Figure, Scale, Trial, Variant

MONITOR_SOURCES = sorted((ROOT / "tools/bench/monitor").glob("*.c"))

# Caches 96 MiB of a sparse, unlinked file that is open twice, and maps 32 MiB of that.
HOLDER = """
import mmap, os, sys, tempfile, time
file = tempfile.TemporaryFile(dir=sys.argv[1], buffering=0)
os.dup2(file.fileno(), 800)
file.truncate(1 << 36)
def write_mib(count):
    for _ in range(count):
        file.write(bytes(1 << 20))
def say(text):
    time.sleep(0.5)
    print(text, flush=True)
    time.sleep(0.5)
write_mib(32)
say("begin")
file.seek(1 << 35)
write_mib(64)
say("end")
view = mmap.mmap(800, 32 << 20)
view.find(b"x")
time.sleep(1)
"""


# A child like spillway-pause: its first thread exits, and its second writes 64 MiB and keeps it open.
WITH_HELPER = """
import ctypes, os, sys, tempfile, threading, time
libc = ctypes.CDLL(None)
(start, starter), (done, finisher) = os.pipe(), os.pipe()
def work():
    os.read(start, 1)
    file = tempfile.TemporaryFile(dir=sys.argv[1], buffering=0)
    for _ in range(64):
        file.write(bytes(1 << 20))
    os.write(finisher, b".")
    os.read(start, 1)
    os._exit(0)
if os.fork() == 0:
    os.close(starter)
    open("/proc/self/comm", "w").write("spillway-pause")
    threading.Thread(target=work).start()
    libc.pthread_exit(None)
print("begin", flush=True)
time.sleep(0.5)
os.write(starter, b".")
os.read(done, 1)
print("end", flush=True)
time.sleep(1.5)
if sys.argv[2] == "reaped":
    os.close(starter)
    os.wait()
"""

# Three processes share 100 MiB.
SHARERS = """
import os, time
block = b"x" * (100 << 20)
if os.fork():
    os.fork()
time.sleep(2)
"""
WHOLE_JOB = [PYTHON, ROOT / "tools/bench/programs/whole_job.py"]


def monitored(tmp_path, spill_dir, command, *flags, timeout=60):
    report = tmp_path / "report.json"
    run([program(MONITOR_SOURCES, LIBRARY.with_name("libcore.a"), *flags), report, spill_dir, timeout, *command])
    return json.loads(report.read_text())


@pytest.mark.parametrize("flags", [[], ["-DSYS_cachestat=-1"]], ids=["cachestat", "mincore"])
def test_monitor_counts_each_cached_page_once(tmp_path, spill_dir, flags):
    report = monitored(tmp_path, spill_dir, [PYTHON, "-c", HOLDER, spill_dir], *flags)
    cached_only_mib = (report["peak_footprint_bytes"] - report["peak_rss_bytes"]) / MIB
    assert cached_only_mib == pytest.approx(64, abs=6)
    assert report["call_written_bytes"] / MIB == pytest.approx(64, abs=2)
    assert report["written_bytes"] / MIB == pytest.approx(96, abs=2)


@pytest.mark.parametrize("ending", ["reaped", "orphaned"])
def test_monitor_counts_the_helpers_cache_and_writes_once(tmp_path, spill_dir, ending):
    report = monitored(tmp_path, spill_dir, [PYTHON, "-c", WITH_HELPER, spill_dir, ending])
    cached_only_mib = (report["peak_footprint_bytes"] - report["peak_rss_bytes"]) / MIB
    assert cached_only_mib == pytest.approx(64, abs=6)
    # The kernel also charges the filesystem's own blocks to the writer, 2 MiB at a time.
    assert 64 <= report["call_written_bytes"] / MIB < 72
    assert 64 <= report["written_bytes"] / MIB < 72


def job_peak_mib(*command, **how):
    return [int(word) / MIB for word in run([*WHOLE_JOB, *command], **how).stdout.split()[-2:]]


def test_a_whole_job_counts_shared_pages_once_if_asked():
    assert 300 < job_peak_mib(PYTHON, "-c", SHARERS)[0] < 350
    assert 100 < job_peak_mib("--shared-once", PYTHON, "-c", SHARERS)[0] < 130


@pytest.mark.skipif(
    [int(part) for part in os.uname().release.split(".")[:2]] < [6, 5], reason="it needs cachestat"
)
def test_a_whole_job_counts_the_helpers_cache(spill_dir):
    command = [PYTHON, "-c", WITH_HELPER, spill_dir, "reaped"]
    rss, footprint = job_peak_mib(*command, env={"SPILLWAY_DIRS": spill_dir})
    assert footprint - rss == pytest.approx(64, abs=15)


def test_a_job_that_spills_misses_the_target_of_no_disk(tmp_path):
    (case,) = [case for case in jobs.cases(Scale(0.5)) if case.name == "job-fits-eigh"]
    sample = replace(trial(tmp_path, "1").runs[SPILLWAY][0], limit_bytes=100 * MIB)

    def missed(spilled_bytes, pauses):
        stats = {"peak_spilled_bytes": spilled_bytes, "swap": {"pauses": pauses}}
        runs = {"plain": [sample], SPILLWAY: [replace(sample, processes=[stats])]}
        figures = case.measures[0](Trial(runs, Disk(1e9, 1e9)))
        return [figure.name for figure in figures if figure.met is False]

    assert (missed(0, 0), missed(MIB, 0), missed(0, 1)) == ([], ["spilled"], ["pauses"])


def test_monitor_stops_a_slow_program(tmp_path, spill_dir):
    report = monitored(tmp_path, spill_dir, ["sleep", "100"], timeout=0.1)
    assert (report["timed_out"], report["status"]) == (True, -9)


def trial(folder, answer):
    variant = Variant(preload=False, variables={"ANSWER": answer})
    case = Case("echo", "", ["sh", "-c", "echo answer ${ANSWER-1}"], {SPILLWAY: variant}, ())
    return Trial(runner.run_case(case, runner.Settings(folder, 2, True, False, {})), Disk(1e9, 1e9))


@pytest.mark.parametrize("answer", ["1.001", "nan", ""])
def test_a_wrong_answer_fails_the_case(tmp_path, answer):
    with pytest.raises(BenchError, match="WRONG ANSWER|0 numbers"):
        trial(tmp_path, answer)


def test_bound_is_the_larger_of_compute_and_traffic(tmp_path):
    sample = trial(tmp_path, "1").runs[SPILLWAY][0]
    plain = replace(sample, call_seconds=10)
    # With 10^6 words, a 10000^3 product reads 2*10^9 words and writes 10^8: 16.8 GB in all.
    limited = replace(sample, limit_bytes=8 * 10**6)
    work = measures.product_work(10000, 10000, 10000)
    assert work.bound_seconds(limited, plain, measures.SLOW_DISK) == pytest.approx(84)
    assert work.bound_seconds(limited, plain, Disk(4e9, 4e9)) == 10


def test_time_is_judged_by_its_median_and_memory_by_its_worst():
    assert Figure("time", "×", [1.0, 1.1, 3.0], at_most=1.5).met
    assert not Figure("memory", "×", [0.9, 0.9, 1.1], at_most=1, worst=True).met
