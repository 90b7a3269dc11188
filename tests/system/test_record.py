"""The record and the stats, as the shim writes them."""

import json
import os
import resource
import shutil
import signal
import stat
from pathlib import Path

import pytest

from guests import ALL_SPILLS
from harness import COMMAND, LIBRARY, MIB, PYTHON, ROOT, program, read_stats, run, shim_variables, started
from records import act, actor, eventually, go_on, line_of, paused, processes, report, spillway


@pytest.fixture
def record(tmp_path):
    return tmp_path / "job.rec"


@pytest.fixture(params=["record", "stats"])
def outcome(request, tmp_path):
    """Runs the actor and gives its process, from the record file or from the JSON stats."""

    def from_record(script):
        act(script, record=tmp_path / "job.rec")
        return report(tmp_path / "job.rec")

    def from_stats(script):
        act(script, stats=tmp_path / "stats.json")
        return read_stats(tmp_path / "stats.json")[0]

    return from_record if request.param == "record" else from_stats


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_short_lived_threads_and_their_destructors_all_appear(outcome):
    process = outcome("threads 200")
    assert len({thread["tid"] for thread in process["threads"]}) == 200
    for thread in process["threads"]:
        assert [call["m"] for call in thread["dispatches"]] == [2, 3]
    assert process["routines"]["dgemm"]["calls"] == 400


def test_a_ring_keeps_its_newest_entries_and_totals_stay_exact(outcome):
    process = outcome("calls 5000")
    depths = [1 + i % 60 for i in range(5000)]
    assert [call["k"] for call in process["threads"][0]["dispatches"]] == depths[-1024:]
    dgemm = process["routines"]["dgemm"]
    assert (dgemm["calls"], dgemm["flops"]) == (5000, sum(2 * 4 * 4 * k for k in depths))
    assert dgemm["seconds"] > 0 and dgemm["seconds_estimated"]
    timed = [call for call in process["threads"][0]["dispatches"] if call["seconds"] is not None]
    assert len(timed) < 1024 / 8


def test_past_the_last_ring_the_oldest_dead_thread_gives_way(outcome):
    process = outcome("calls 1 threads 1100")
    assert len(process["threads"]) == 1024
    assert process["threads"][0]["tid"] == process["pid"], "a live thread keeps its ring"
    assert process["retired_threads"] == 77
    assert process["routines"]["dgemm"]["calls"] == 2201
    assert all(len(thread["dispatches"]) == 2 for thread in process["threads"][1:])


def test_a_fallback_has_its_reason(outcome):
    assert outcome("bad 0 calls 2")["routines"]["dgemm"]["outcomes"] == {
        "bad_argument": 1,
        "small": 2,
    }
    assert "1 dgemm call went whole: a bad argument" in act("bad 0").stderr


@pytest.mark.parametrize(
    "script, files, used_mib, gap_mib",
    [
        ("untouched 100", 1, 100, 0),
        ("untouched 100 free", 1, 0, 0),
        ("untouched 100 grow 160", 1, 160, 0),
        ("gap 100", 1, 100, 100),
        ("untouched 100 untouched 2", 2, 102, 0),
    ],
)
def test_the_free_space_of_spill_files(shim, record, script, files, used_mib, gap_mib):
    """Small and large allocations have a file each. The reserve makes all of them spill."""
    file_mib = 4096
    stats = shim([actor(), *script.split()], limit="32M", guard="32M", record=record).stats
    emptiest_file_mib = file_mib - (used_mib if files == 1 else 2)
    assert stats["spill_files"] == {
        "count": files,
        "free_bytes": (files * file_mib - used_mib) * MIB,
        "largest_span_bytes": (emptiest_file_mib - gap_mib) * MIB,
    }
    assert report(record)["spill_files"] == stats["spill_files"]


def test_a_process_that_never_spills_has_no_spill_files_or_misses(outcome):
    process = outcome("hold 3 product 400")
    assert (process["spill_files"], process["last_cache_miss"]) == (None, None)


def test_stats_and_report_share_one_shape(record, tmp_path):
    act("hold 3 product 400", record=record, stats=tmp_path / "stats.json", block_columns=100)
    (stats,), reported = read_stats(tmp_path / "stats.json"), report(record)
    for key in stats.keys() - {"sites", "sampled_sites"}:
        assert stats[key] == reported[key], key
    for key in ("sites", "sampled_sites"):  # only the report has their names
        shapes = [[(s.keys(), s["peak_bytes"]) for s in one[key]] for one in (stats, reported)]
        assert shapes[0] == shapes[1], key
    for ours, theirs in zip(stats["sampled_sites"], reported["sampled_sites"]):
        assert all(theirs[key] == value for key, value in ours.items() if key.endswith("_bytes"))
    assert [site["peak_bytes"] for site in stats["sites"]] == [3 * MIB, 1280000, 1280000]
    (call,) = stats["threads"][0]["dispatches"]
    assert (call["blocks"], call["plan"]["limited_by"]) == (4, "block_columns")
    assert reported["sites"][0]["line"] == line_of("actor.c", "site: hold")


def test_the_summary_fits_one_screen_and_says_what_happened(spill_dir):
    solver = program("record/solver.f90", "-lblas")
    lines = run([solver, 2500, "finish"], env=shim_variables(limit="48M", dirs=spill_dir)).stderr
    assert len(lines.splitlines()) <= 24
    for words in ("of 48.0 MiB (SPILLWAY_LIMIT)", "47.7 MiB  solver+0x", f"to {spill_dir}"):
        assert words in lines
    for words in ("dgemm     1 call", "GFLOP/s; 1 blocked", "columns, set by", "calls read"):
        assert words in lines


def test_the_summary_gives_overshoot_and_shortfall(spill_dir):
    assert "over by" in act("small 70", limit="32M", pause="off").stderr
    cramped = act("small 40 product 900", limit="16M", dirs=spill_dir)
    assert "shortfall the smallest block of dgemm" in cramped.stderr


def test_the_summary_says_why_a_profile_was_not_used(tmp_path):
    sample = next((ROOT / "tests" / "samples").glob("profile*.json"))
    profile = json.loads(sample.read_text())
    profile["blas"]["implementation"] = "another"
    (tmp_path / "profile.json").write_text(json.dumps(profile))
    lines = act("product 600", profile=tmp_path / "profile.json").stderr.splitlines()
    assert any(line.startswith("  profile ") and "another" in line for line in lines)


def test_static_arrays_are_named_as_such(record, spill_dir):
    old = program("record/statics.f")
    result = run([old], env=shim_variables(limit="48M", dirs=spill_dir, record=record))
    assert "68.7 MiB  static arrays of statics" in result.stderr
    assert report(record)["sites"][0]["function"] == "static arrays: work"


@pytest.mark.parametrize(
    "script, has_summary", [("hold 2", False), ("calls 1", True), ("small 70", True)]
)
def test_only_a_notable_process_gets_a_summary(script, has_summary):
    assert ("spillway:" in act(script).stderr) == has_summary
    assert act(script, stats="off").stderr == ""


def forking(work):
    """Two children inherit 100 MiB, and each does this work."""
    script = f"""import mmap, os
data = bytearray(b"x") * (100 << 20)
for _ in range(2):
    if os.fork() == 0:
        {work}
        os._exit(0)
    os.wait()"""
    return [PYTHON, "-c", script]


@pytest.mark.parametrize(
    "work, options, summaries",
    [
        ("pass", {}, 1),
        ("data[::4096] = bytes(25600)", {}, 3),
        ("more = bytes(40 << 20)", {}, 3),
        ("more = mmap.mmap(-1, 40 << 20, mmap.MAP_PRIVATE); more.madvise(14); more[::4096] = bytes(10240)", {}, 3),
        ("pass", ALL_SPILLS, 1),
        ("more = bytes(8 << 20)", ALL_SPILLS, 3),
    ],
    ids=["idle", "changes", "allocates", "maps_huge_pages", "inherits_spill", "spills"],
)
def test_a_child_gets_no_summary_for_what_it_inherited(shim, work, options, summaries):
    stderr = shim(forking(work), stats="auto", **options).stderr
    assert stderr.count(") ran for ") == summaries, stderr


def test_a_child_gets_one_if_its_parent_was_too_small_for_one():
    assert act("hold 50 fork hold 20").stderr.count(") ran for ") == 1


def test_idle_children_add_nothing_to_a_runs_summary_or_its_stats(tmp_path):
    assert spillway("run", "--", *forking("pass")).stderr.count("spillway:") == 1
    spillway("run", "--stats", tmp_path / "job.json", "--", *forking("pass"))
    assert len(list(tmp_path.glob("job.json*"))) == 2, "the first child found the name free"


def test_verbose_gives_a_line_for_each_dispatch():
    lines = act("calls 70", verbose=2, stats="off").stderr.splitlines()
    assert len([line for line in lines if line.startswith("spillway: dgemm 4x4x")]) == 70


def test_exit_from_a_signal_handler_keeps_its_status_and_the_stats(record):
    result = act("calls 3 _exit", record=record, check=False)
    assert result.returncode == report(record)["exit_status"] == signal.SIGUSR1
    assert "3 calls" in result.stderr


def test_the_summary_outlives_stderr_and_stays_out_of_the_programs_file(tmp_path):
    result = act("calls 1 shut 2 open", cwd=tmp_path)
    assert result.stdout == "2\n" and "1 call" in result.stderr
    assert act("calls 1 close 2 open", cwd=tmp_path).stdout == "2\n"
    assert (tmp_path / "data").read_bytes() == b""


def test_a_summary_into_a_broken_pipe_leaves_the_exit_status():
    reader, writer = os.pipe()
    os.close(reader)
    with started([actor(), "calls", 1], env=shim_variables(), stderr=writer) as process:
        assert process.wait(60) == 0
    os.close(writer)


def test_the_programs_descriptors_are_its_own(record, tmp_path):
    script = "hold 2 open close 3 open open untouched 2 threads 2"
    assert act(script, cwd=tmp_path, record=record).stdout.split() == ["3", "3", "4"]
    assert (tmp_path / "data").read_bytes() == b""
    process = report(record)
    assert [site["function"] for site in process["sites"]] == ["hold", "untouched"]
    assert len(process["threads"]) == 2, "the file grows after its descriptor was closed"


def test_unwinding_loads_no_library():
    def libraries(stats):
        with paused("hold 2 pause", stats=stats) as process:
            with open(f"/proc/{process.pid}/maps") as maps:
                return {line.split()[-1] for line in maps if ".so" in line}

    assert libraries("auto") == libraries("off")


def test_code_that_replaces_an_unloaded_library_is_named_for_itself(record, tmp_path):
    for number, words in ((1, 3), (2, 900)):
        flags = ["-shared", "-fPIC", f"-DALLOCATE=allocate{number}", f"-DFRAME_WORDS={words}"]
        shutil.copy(program("record/plugin.c", *flags), tmp_path / f"plugin{number}.so")
    act("plugin 1 plugin 2", cwd=tmp_path, record=record)
    stacks = [
        (site["function"], site["callers"][0]["function"], site["peak_bytes"] // MIB)
        for site in report(record)["sites"]
    ]
    assert stacks == [("allocate2", "plugin", 4), ("allocate1", "plugin", 2)]


def test_the_sampler_does_not_keep_a_finished_program_alive(record):
    one_thread = {"OPENBLAS_NUM_THREADS": 1}  # the library's own threads would never end
    assert act("leave", record=record, env=one_thread).stdout == "buffered\n"
    assert report(record)["exit_status"] == 0


def test_the_file_is_private_reserved_and_bounded(record, tmp_path):
    act("calls 10", record=record)
    act("calls 300000 sleep 300", record=tmp_path / "long.rec")
    status = record.stat()
    assert stat.S_IMODE(status.st_mode) == 0o600
    assert status.st_blocks * 512 >= status.st_size == (tmp_path / "long.rec").stat().st_size


@pytest.mark.parametrize("name, most_bytes", [("missing/job.rec", None), ("job.rec", MIB)])
def test_a_record_that_cannot_be_written_costs_one_warning(tmp_path, name, most_bytes):
    rlimits = {resource.RLIMIT_FSIZE: most_bytes} if most_bytes else None
    result = act("calls 5 fork calls 7", record=tmp_path / name, rlimits=rlimits)
    assert result.stderr.count("can't write the record") == 1
    assert "5 calls" in result.stderr and "7 calls" in result.stderr
    assert names(tmp_path) == []


def test_a_record_that_cannot_grow_still_counts_every_call(record):
    result = act("calls 5 threads 9", record=record, rlimits={resource.RLIMIT_FSIZE: 2800000})
    assert result.stderr.count("can't grow") == 1
    process = report(record)
    assert process["partial"] and process["routines"]["dgemm"]["calls"] == 23


def test_stats_that_cannot_be_written_leave_the_exit_status(tmp_path):
    result = act("calls 2000", stats=tmp_path / "s.json", rlimits={resource.RLIMIT_FSIZE: 999})
    assert "can't write the stats" in result.stderr


def test_names_expand(tmp_path):
    env = {"OMPI_COMM_WORLD_RANK": 3, "SLURM_JOB_ID": 77}
    pattern = tmp_path / "{job}-{rank}-{pid}-{host}"
    pid = act("calls 1", env=env, record=f"{pattern}.rec", stats=f"{pattern}.txt").pid
    stem = f"77-3-{pid}-{os.uname().nodename}"
    assert names(tmp_path) == [f"{stem}.rec", f"{stem}.txt"]
    assert "rank 3" in (tmp_path / f"{stem}.txt").read_text()


def test_a_new_run_takes_the_name_and_the_old_files_are_kept(record, tmp_path):
    options = {"record": record, "stats": tmp_path / "s.json"}
    first, second = act("calls 1", **options), act("calls 2", **options)
    assert report(record)["pid"] == read_stats(tmp_path / "s.json")[0]["pid"] == second.pid
    assert report(f"{record}.{first.pid}")["pid"] == first.pid
    assert read_stats(tmp_path / "s.json.1")[0]["pid"] == first.pid


def test_stats_go_into_a_pipe_or_an_empty_file_that_is_there(tmp_path):
    assert "3 calls" in act("calls 3", stats="/dev/stdout").stdout
    with open(tmp_path / "s.txt", "w+") as ready:
        act("calls 3", stats=ready.name)
        assert "3 calls" in ready.read() and names(tmp_path) == ["s.txt"]


def test_a_file_that_is_no_record_is_left_alone(record):
    record.write_text("results")
    result = act("calls 1", record=record)
    assert record.read_text() == "results" and f"{record}.{result.pid}" in result.stderr


def test_processes_that_share_a_name_all_keep_their_records(record, tmp_path):
    act("calls 99", record=record)
    script = "".join(f"{actor()} calls {n} & " for n in range(1, 7)) + "wait; /bin/true; true"
    run(["sh", "-c", script], env=shim_variables(record=record, stats=tmp_path / "s.json"))
    for found in (processes(record), read_stats(*tmp_path.glob("s.json*"))):
        calls = [p["routines"]["dgemm"]["calls"] for p in found if p["routines"]]
        assert sorted(calls) == [1, 2, 3, 4, 5, 6]
    assert len(processes(record)) == 7, "the shell, but none of its idle children"


def test_a_forked_child_has_its_own_record_and_inherits_live_sites(record):
    act("hold 4 calls 3 fork free calls 5", record=record)
    parent, child = processes(record)
    assert child["parent_pid"] == parent["pid"]
    assert [p["routines"]["dgemm"]["calls"] for p in (parent, child)] == [3, 5]
    sizes = [(p["sites"][0]["peak_bytes"], p["sites"][0]["live_bytes"]) for p in (parent, child)]
    assert sizes == [(4 * MIB, 4 * MIB), (4 * MIB, 0)]


def test_exec_replaces_an_idle_record_and_keeps_a_busy_one(record, tmp_path):
    act("exec calls 2 exec calls 3", record=record)
    before, after = processes(record)
    assert [p["ending"]["kind"] for p in (before, after)] == ["replaced", "exited"]
    assert len(names(tmp_path)) == 2 and after["main"]


def test_a_run_gives_no_thread_to_a_process_with_nothing_to_record():
    for script, has_sampler in (("pause", False), ("hold 2 pause", True)):
        command = [COMMAND, "run", "--", actor(), *script.split()]
        with started(command, env={"OPENBLAS_NUM_THREADS": 1}) as process:
            assert process.stdout.readline() == "ready\n"
            with open(f"/proc/{process.pid}/task/{process.pid}/children") as children:
                tasks = Path(f"/proc/{children.read().split()[0]}/task")
            if has_sampler:
                eventually(lambda: "spillway-record\n" in map(Path.read_text, tasks.glob("*/comm")))
            else:
                assert len(names(tasks)) == 1
            go_on(process)
            assert process.wait(60) == 0


def test_a_running_job_is_read_and_cleared_without_stopping(record):
    with paused("calls 30 threads 3 pause calls 7 pause", record=record) as process:
        running = report(record)
        assert running["ending"]["kind"] == "running"
        assert running["routines"]["dgemm"]["calls"] == 36
        spillway("clear", record)
        assert report(record)["routines"] == {}
        go_on(process)
        phase = report(record)
        assert phase["routines"]["dgemm"]["calls"] == 7
        assert [len(thread["dispatches"]) for thread in phase["threads"]] == [7, 0, 0, 0]
        go_on(process)
        assert "7 calls" in process.stderr.read()
    ended = spillway("clear", record, check=False)
    assert ended.returncode == 1 and report(record)["routines"]["dgemm"]["calls"] == 7


def test_a_ring_that_is_read_in_full_flow_has_no_torn_entry(record):
    with paused("calls 1 pause calls 2000000000", record=record) as process:
        process.stdin.close()
        for _ in range(10):
            live = report(record)
            depths = [call["k"] for call in live["threads"][0]["dispatches"]]
            assert all(b == a % 60 + 1 for a, b in zip(depths, depths[1:]))
            assert not live["partial"]


@pytest.mark.parametrize("readings", ["quick", "slow"])
def test_untracked_memory_is_told_apart_and_all_adds_up_to_rss(record, readings):
    slowing = program("record/slow_mincore.c", "-shared", "-fPIC")
    env = {"LD_PRELOAD": f"{LIBRARY} {slowing}"} if readings == "slow" else None

    def settled():
        peak = report(record)["at_peak"]
        return 50 * MIB <= peak["untracked_bytes"] < 60 * MIB and peak["rss_bytes"] > 90 * MIB and peak

    with paused("untouched 100 hold 40 small 20 map 30 pause", env=env, record=record):
        peak = eventually(settled)
        eventually(lambda: "untouched 100.0 MiB more" in spillway("report", record).stdout)
        held = report(record)["held"]
    parts = ("heap_resident", "spill_resident", "workspace", "untracked", "mapped")
    assert sum(peak[f"{part}_bytes"] for part in parts) == peak["rss_bytes"]
    assert peak["heap_bytes"] == 140 * MIB
    assert 50 * MIB <= held["estimated_bytes"] + held["other_bytes"] < 60 * MIB
