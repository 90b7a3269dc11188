"""Each ending has its own diagnosis, and a job that follows the advice succeeds."""

import json
import re
import resource
import signal

import pytest

from harness import COMMAND, MIB, PYTHON, program, require, run, shim_variables, started
from peaks import assert_below
from records import (
    act,
    actor,
    eventually,
    held_by,
    in_one_line,
    line_of,
    processes,
    report,
    spillway,
    uses,
)

USUAL_STACK = {resource.RLIMIT_STACK: 8 * MIB}
NO_STACK_LIMIT = {resource.RLIMIT_STACK: resource.RLIM_INFINITY}


@pytest.fixture
def record(tmp_path):
    return tmp_path / "job.rec"


def under_run(*words, **how):
    result = spillway("run", *words, check=False, **how)
    return result.returncode, in_one_line(result.stderr)


def advised(flag, words):
    return re.search(rf"{flag} (\d+[MG])", words)[1]


def objects():
    return [program("record/small_objects.cpp"), 100 * MIB // 64, "finish"]


@pytest.mark.parametrize("which, flag", [(resource.RLIMIT_DATA, "-d"), (resource.RLIMIT_AS, "-v")])
def test_bad_alloc_names_the_allocation_and_the_limit(record, shim, which, flag):
    status, words = under_run("--record", record, "--", *objects(), rlimits={which: 200 * MIB})
    assert status != 0 and "holds" not in words
    assert re.search(
        rf"at small_objects.cpp:\d+ in main was refused by ulimit {flag}, which is 200", words
    )
    assert f"ulimit {flag} unlimited" in words and report(record)["diagnosis"]["kind"] == "refused"
    assert shim(objects(), limit=advised("--limit", words)).stats["peak_rss_bytes"] < 230 * MIB


@pytest.mark.parametrize("line", ["x = [str(i) for i in range(10**7)]", "x = b'x' * (300 << 20)"])
def test_a_memory_error_is_explained_at_exit_with_no_record(tmp_path, line):
    (tmp_path / "job.py").write_text(f"\n{line}")
    command, limits = [PYTHON, tmp_path / "job.py"], {resource.RLIMIT_DATA: 128 * MIB}
    result = run(command, env=shim_variables(guard="off"), rlimits=limits, check=False)
    words = in_one_line(result.stderr)
    assert "MemoryError" in words and re.search(
        r"at job.py:2 in \S+ was refused by ulimit -d", words
    )
    assert "without guard=off" in words


def test_an_allocation_with_no_disk_says_how_much_disk(spill_dir):
    command = ["--limit", "64M", "--dirs", spill_dir, "--", *uses("huge_allocation", 800)]
    status, words = under_run("--spill-limit", "100M", "--when-full", "fail", *command)
    line = line_of("memory_uses.c", "site: huge")
    assert (
        status == 1
        and f"800.0 MiB at memory_uses.c:{line} in huge_allocation fitted neither" in words
    )
    assert "with over 900.0 MiB free" in words
    assert under_run("--spill-limit", "900M", "--when-full", "fail", *command)[0] == 0


def test_a_refusal_that_the_program_survives_is_no_diagnosis(record):
    run(uses("probe_and_carry_on"), env=shim_variables(record=record))
    process = report(record)
    assert process["refusal"]["bytes"] == 1 << 50 and process["diagnosis"]["kind"] == "fine"


@pytest.mark.parametrize(
    "wrapper", [[], ["sh", "-c", '"$@"; exit 0', "-"]], ids=["", "in a script"]
)
def test_an_automatic_array_is_blamed_on_the_stack(wrapper):
    command = [program("record/automatic.f90", "-fstack-arrays"), 3000]
    _, words = under_run("--", *wrapper, *command, rlimits=USUAL_STACK)
    assert (
        "killed by SIGSEGV" in words
        and "overflowed the stack, which ulimit -s keeps to 8.0" in words
    )
    assert "ulimit -s unlimited" in words and "--limit" not in words
    assert under_run("--", *command, rlimits=NO_STACK_LIMIT)[0] == 0


def test_a_stack_that_was_seen_to_fill_needs_no_signal(record):
    result = run(
        uses("deep_recursion"), env=shim_variables(record=record), rlimits=USUAL_STACK, check=False
    )
    diagnosis = report(record)["diagnosis"]
    assert result.returncode == -signal.SIGSEGV and diagnosis["kind"] == "stack_overflow"
    assert "Its stack had grown to" in diagnosis["words"][0]
    assert under_run("--", *uses("deep_recursion"), rlimits=NO_STACK_LIMIT)[0] == 0


@pytest.mark.parametrize("script", ["hold 80 signal 11", "signal 11"])
def test_any_other_crash_gets_no_advice_on_limits(script):
    _, words = under_run("--", actor(), *script.split(), rlimits=USUAL_STACK)
    assert "ulimit -s unlimited" in words and "--limit" not in words and "likely" not in words


@pytest.mark.parametrize("end", ["kill", "finish"])
def test_a_leak_names_the_caller_that_grows(shim, end):
    leak = [program("record/leak.c"), 100, end]
    text = spillway("run", "--", *leak, check=False).stderr
    helper = f"leak.c:{line_of('leak.c', 'site: helper')} in new_buffer, from leak.c:"
    history, table = (f"{helper}{line_of('leak.c', 'call: ' + x)}" for x in ("history", "table"))
    assert held_by(text, history) == pytest.approx(100 * MIB, rel=0.05)
    assert held_by(text, table) == 60 * MIB
    assert re.search(rf"still rising, by .* a minute, most of all at {history} ", in_one_line(text))
    assert_below(shim([leak[0], 100, "finish"], limit="96M").stats["peak_rss_bytes"], 110 * MIB)


def test_a_job_that_has_levelled_off_is_fine_and_fits_its_advised_limit(record, shim):
    summary = in_one_line(act("hold 300 small 100 sleep 900", record=record).stderr)
    assert report(record)["diagnosis"] == {"kind": "fine", "words": []}
    limit = advised("--limit", summary)
    assert int(limit[:-1]) <= 1.25 * 410
    stats = shim([actor(), "hold", 300, "small", 100], limit=limit).stats
    assert stats["peak_spilled_bytes"] == 0


def test_the_advised_limit_holds_without_a_pause_too(shim):
    summary = in_one_line(act("hold 300", pause="off").stderr)
    stats = shim([actor(), "hold", 300], limit=advised("--limit", summary), pause="off").stats
    assert stats["peak_spilled_bytes"] == 0


@pytest.mark.parametrize("has_record", [True, False])
def test_a_thrashing_job_says_so_once_into_its_log(record, tmp_path, spill_dir, shim, has_record):
    log = tmp_path / "job.log"
    options = {"limit": "64M", "dirs": spill_dir, "page_cache": "drop"}
    options.update({"record": record} if has_record else {"pause": "off"})
    with (
        open(log, "w") as file,
        started(uses("sweep"), env=shim_variables(**options), stderr=file) as job,
    ):
        eventually(lambda: "thrashing" in log.read_text(), 100)
        if has_record:
            first = report(record)["thrashing"]["end_seconds"]
            eventually(lambda: report(record)["thrashing"]["end_seconds"] > first)
            job.kill()
        job.stdin.close()
        job.wait()
    (warning,) = [line for line in log.read_text().splitlines() if "disk's speed" in line]
    assert re.search(r"its data, in memory_uses\+0x.* access is a sweep", warning)
    ending = in_one_line(spillway("report", record).stdout if has_record else log.read_text())
    assert re.search("least --limit|least that runs well", ending) and "Under 64" not in ending
    if has_record:
        assert f"in memory_uses.c:{line_of('memory_uses.c', 'code: sweep')} in sweep" in ending
    for limit in {re.findall(r"--limit (\d+[MG])", words)[-1] for words in (warning, ending)}:
        assert (
            shim(uses("sweep", 50), **{**options, "limit": limit}).stats["peak_spilled_bytes"] == 0
        )


def test_no_time_is_estimated_for_a_loop_of_products_with_a_vector(record):
    require("/usr/lib/python3/dist-packages/numpy")
    script = "import numpy; a = numpy.ones((4000, 4000))\nfor _ in range(20): a @ a[0]"
    run([PYTHON, "-c", script], env=shim_variables(record=record))
    text = spillway("report", "--json", "--limit", "100M", record).stdout
    advice = json.loads(text)["processes"][0]["advice"]
    assert advice["estimated_seconds"] is None and "can't be estimated" in advice["words"][-1]


def job_of(record):
    return json.loads(spillway("report", "--json", record).stdout)["job"]


@pytest.mark.parametrize("at_once, mib", [(3, 100 + 3 * 60), (1, 100 + 60)])
def test_the_jobs_peak_is_at_one_moment_and_counts_shared_pages_once(record, at_once, mib):
    run(uses("workers", at_once), env=shim_variables(record=record))
    job = job_of(record)
    assert job["processes"] == 4 and job["peak_rss_bytes"] == pytest.approx(mib * MIB, rel=0.1)
    assert "4 processes peaked together at" in spillway("report", record).stdout


@pytest.mark.parametrize("limit", ["1G", "200M"], ids=["in memory", "while swapped"])
def test_a_child_that_is_killed_gets_a_verdict_though_the_script_succeeds(record, limit):
    script = f"{actor()} hold 80 small 300 signal 9; true"
    status, words = under_run("--limit", limit, "--record", record, "--", "sh", "-c", script)
    assert status == 0 and "was killed by SIGKILL" in words and "80.0 MiB actor.c:" in words
    assert words.endswith(f"spillway report {record}")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_worker_gets_a_verdict_unless_it_was_asked_to_end(number):
    status, words = under_run("--", *uses("lose_worker", int(number)))
    assert status == 0 and ("memory_uses.c:" in words) == (number == signal.SIGKILL)


@pytest.mark.parametrize("named", [True, False])
def test_a_program_that_becomes_another_was_not_killed(record, named):
    script = f"{actor()} hold 80 exec; true"
    status, words = under_run(*["--record", record] * named, "--", "sh", "-c", script)
    assert (status, words) == (0, "")


def test_five_processes_get_one_summary_which_mentions_the_job_limit(record):
    script = f"for i in 1 2 3 4 5; do {actor()} hold 70 calls 1 sleep 1500 & done; wait"
    status, words = under_run("--limit", "200M", "--", "sh", "-c", script)
    assert status == 0 and words.count("spillway:") == 1 and "dgemm 5 calls" in words
    assert "5 processes peaked together at 3" in words
    flags = ["--job-limit", advised("--job-limit", words), "--record", record]
    status, words = under_run(*flags, "--", "sh", "-c", script)
    assert status == 0 and "over --limit" not in words
    assert sum(process["peak_spilled_bytes"] for process in processes(record)) > 100 * MIB


def test_a_process_that_outlives_the_run_prints_its_own_summary():
    script = f"exec 3<&0; {actor()} hold 70 pause <&3 &"
    with started([COMMAND, "run", "--", "sh", "-c", script]) as job:
        assert job.stdout.readline() == "ready\n" and job.wait() == 0
        job.stdin.close()
        assert "70.0 MiB" in job.stderr.read()


def test_plan_warns_when_no_disk_has_room_for_it(spill_dir):
    words = ["plan", "--limit", "1G", "--dirs", spill_dir, "dgemm", 20000, 20000, 20000]
    assert "no one folder has room" in spillway(*words, "--spill-limit", "2G").stderr
    assert spillway(*words[:-3], 9000, 9000, 9000).stderr == ""


def test_a_librarys_own_wait_is_left_to_it(shim):
    library = program("record/own_wait.c", "-DLIBRARY", "-shared", "-fPIC", name="libwait.so")
    assert shim([program("record/own_wait.c", library)], check=False).returncode == 42
