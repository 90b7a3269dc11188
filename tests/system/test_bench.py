"""The benchmarks' instruments give known figures for known programs."""

import json
from dataclasses import replace

import pytest

from harness import MIB, PYTHON, ROOT, program, run
from tools.bench import measures, runner
from tools.bench.model import SPILLWAY, BenchError, Case, Disk, Figure, Trial, Variant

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


def monitored(tmp_path, spill_dir, command, *flags, timeout=60):
    report = tmp_path / "report.json"
    run([program(MONITOR_SOURCES, *flags), report, spill_dir, timeout, *command])
    return json.loads(report.read_text())


@pytest.mark.parametrize("flags", [[], ["-DSYS_cachestat=-1"]], ids=["cachestat", "mincore"])
def test_monitor_counts_each_cached_page_once(tmp_path, spill_dir, flags):
    report = monitored(tmp_path, spill_dir, [PYTHON, "-c", HOLDER, spill_dir], *flags)
    cached_only_mib = (report["peak_footprint_bytes"] - report["peak_rss_bytes"]) / MIB
    assert cached_only_mib == pytest.approx(64, abs=6)
    assert report["call_written_bytes"] / MIB == pytest.approx(64, abs=2)
    assert report["written_bytes"] / MIB == pytest.approx(96, abs=2)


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
