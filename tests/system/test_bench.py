"""The benchmarks' instruments give known figures for known programs."""

import json
import os
import signal
import struct
from dataclasses import replace

import pytest

from harness import LIBRARY, MIB, PYTHON, ROOT, program, run
from tools.bench import floors, measures, runner
from tools.bench.cases import jobs, untuned
from tools.bench.model import BINARIES, SPILLWAY, BenchError, Case, Disk, Figure, Scale, Trial, Variant
from tools.bench.report import Outcome, markdown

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


def test_monitor_tells_the_helpers_processor_time_from_the_programs(tmp_path, spill_dir):
    burn = "def burn(seconds):\n    while time.process_time() < seconds: pass\n"
    script = WITH_HELPER.replace("def work():\n", burn + "def work():\n    burn(0.5)\n")
    script = script.replace("range(64)", "range(0)") + "burn(1)\n"
    report = monitored(tmp_path, spill_dir, [PYTHON, "-c", script, spill_dir, "reaped"])
    assert report["helper_seconds"] == pytest.approx(0.5, abs=0.2)
    assert report["processor_seconds"] == pytest.approx(1.5, abs=0.3)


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


def test_a_stopped_run_is_reported_and_meets_no_target(tmp_path):
    # The patience is on top of ten seconds, so this one takes most of them back.
    slow = replace(untuned.THIRD, preload=False, variables={"NAP": "100"}, patience=-9.5)
    case = untuned.case("nap", "", ["sh", "-c", "sleep ${NAP-0}; echo answer 1"], 0)
    plain = replace(trial(tmp_path, "1").runs[SPILLWAY][0], wall_seconds=1)
    stopped = runner.run_once(case, slow, plain, runner.Settings(tmp_path, 1, True, False, {}))
    assert runner.fault(case, slow, stopped, plain) is None
    assert "stopped" in runner.fault(case, replace(slow, may_be_stopped=False), stopped, plain)

    outcome = Trial({"plain": [plain], SPILLWAY: [stopped]}, Disk(1e9, 1e9))
    figures = [*case.measures[0](outcome), *measures.wall_ratio(1000)(outcome)]
    table = markdown([Outcome(case, figures=figures)], "")
    assert "STOPPED" in table
    assert "0 targets met, 1 missed; 0 cases failed." in table


UNIT = 64 << 10
READ, WRITE, FREE = range(3)


def traced(tmp_path, way, check=True, **variables):
    runner.build([floors.TRACER, floors.REPLAY])
    env = {
        "LD_PRELOAD": floors.TRACER,
        "TRACER_FILE": tmp_path / "trace",
        "TRACER_UNIT_BYTES": UNIT,
        "TRACER_OPEN_UNITS": 4,
    }
    binary = program("traced.c", "-pthread", "-fno-builtin")
    return run([binary, way], env=env | variables, check=check)


def events(tmp_path):
    words = [word for (word,) in struct.iter_unpack("I", (tmp_path / "trace").read_bytes()[8:])]
    return [(word & 3, word >> 2) for word in words]


def over(action, units):
    return [(action, unit) for unit in units]


def test_the_floor_of_three_sweeps_is_as_worked_out(tmp_path):
    traced(tmp_path, "sweeps")
    units = range(64)
    assert events(tmp_path) == over(WRITE, units) + 3 * over(READ, units) + over(FREE, units)
    # In a room of 16, Belady's rule misses the other 48 in each sweep. It writes 48 while the block
    # is filled, and one more in each sweep. LRU misses everything.
    found = {name: size // UNIT for name, size in floors.replay(tmp_path / "trace", MIB).items()}
    assert found == {
        "unit": 1,
        "peak": 64,
        "belady_read": 3 * 48,
        "belady_written": 48 + 3,
        "lru_read": 3 * 64,
        "lru_written": 64,
    }


def test_tracer_logs_a_write_to_an_open_unit_and_only_the_units_used(tmp_path):
    traced(tmp_path, "update")
    assert events(tmp_path) == [(READ, 5), (WRITE, 5), (FREE, 5)]


@pytest.mark.parametrize("way, peak_units", [("grow", 32), ("input", 32), ("threads", 64)])
def test_a_traced_program_keeps_its_data(tmp_path, way, peak_units):
    traced(tmp_path, way)
    assert floors.replay(tmp_path / "trace")["peak"] == peak_units * UNIT


def test_small_blocks_are_traced_only_if_asked(tmp_path):
    traced(tmp_path, "small")
    assert not (tmp_path / "trace").exists()
    traced(tmp_path, "small", TRACER_SMALLEST_BYTES=0)
    assert floors.replay(tmp_path / "trace")["peak"] / UNIT == pytest.approx(16, abs=1)


def test_a_traced_program_still_dies_of_its_own_fault(tmp_path):
    assert traced(tmp_path, "stale", check=False).returncode == -signal.SIGSEGV


@pytest.mark.parametrize(
    "wrong",
    [{"TRACER_UNIT_BYTES": 1000}, {"TRACER_OPEN_UNITS": "4k"}, {"TRACER_FILE": "/dev/null"}],
    ids=["unit", "number", "file"],
)
def test_tracer_refuses_bad_settings(tmp_path, wrong):
    result = traced(tmp_path, "sweeps", check=False, **wrong)
    assert (result.returncode, result.stderr[:8]) == (125, "tracer: ")


def test_a_jobs_floor_is_traced_once_in_the_room_that_its_code_leaves(tmp_path, monkeypatch):
    monkeypatch.setattr(floors, "TRACES", tmp_path / "traces")
    settings = runner.Settings(tmp_path, 1, True, False, {})
    case = replace(untuned.habit("objects", 48, untuned.THIRD), variants={})
    (plain,) = runner.run_case(case, settings)["plain"]
    floor = floors.find_floor(case, settings, plain, 32 * MIB)
    assert 26 * MIB < floor.room_bytes < 30 * MIB
    # Belady's rule misses what does not fit in each of two walks, but for the open half of the room
    # that the first begins with, which the trace does not show. LRU misses all of the second walk.
    excess = 48 * MIB - floor.room_bytes
    assert floor.read_bytes == pytest.approx(2 * excess - floor.room_bytes / 2, rel=0.02)
    assert floor.lru_read_bytes == pytest.approx(excess + 48 * MIB, rel=0.02)

    monkeypatch.setattr(floors, "take_trace", lambda *_: None)
    assert floors.find_floor(case, settings, plain, 32 * MIB) == floor
    other = replace(case, command=[BINARIES / "habits", "objects", 49])
    assert floors.find_floor(other, settings, plain, 32 * MIB) is None


def test_the_mean_ratio_to_the_floor_needs_all_six_jobs():
    ratios = {"untuned-mumps3d": 64, "untuned-axes": 1000}
    outcomes = [
        Outcome(case, figures=[Figure(floors.RATIO, "×", [ratios.get(case.name, 1)])])
        for case in untuned.cases(Scale(1))
    ]
    ((mean,),) = [outcome.figures for outcome in untuned.overall(outcomes)]
    assert (mean.value, mean.met) == (pytest.approx(2), False)
    assert untuned.overall(outcomes[1:]) == []
