"""`spillway ps`, and `report` and `watch` by process id."""

import json
import os
import re
import shutil
import signal

import pytest

from harness import COMMAND, MIB, PYTHON, started
from live import pid_named, user  # noqa: F401
from records import actor, eventually, go_on, held_by, size_in


def row_of(user, job):
    """Other tests' jobs are listed too."""
    size = r"[\d.]+ \w*B"
    fields = (
        rf"(?m)^ *{job.pid} +(?P<processes>\d+) +(?P<memory>{size}) +(?P<limit>none|-|{size}( each)?)"
        rf" +(?P<disk>-|{size}) +(?P<growth>-|[+-]{size}/s) .*?  (?P<state>[a-z]+) +(?P<command>.*)$"
    )
    return re.search(fields, user.ask("ps").stdout)


def test_ps_shows_memory_against_the_limit_growth_and_state(user):
    fits = user.act("hold 80 pause", "--limit=512M")
    spills = user.act("hold 80 pause", "--job-limit=48M")
    row = eventually(lambda: (row := row_of(user, fits))["growth"] != "+0 B/s" and row)
    assert size_in(row["memory"]) == pytest.approx(85 * MIB, abs=10 * MIB)
    assert (row["limit"], row["disk"], row["state"]) == ("512.0 MiB", "0 B", "fits")
    assert (row["processes"], row["command"]) == ("1", "actor hold 80 pause")
    assert row["growth"].startswith("+")
    row = eventually(lambda: (row := row_of(user, spills))["state"] == "spilling" and row)
    assert (row["processes"], row["limit"]) == ("1", "48.0 MiB"), "the helper is not counted"
    assert size_in(row["disk"]) >= 40 * MIB
    os.kill(pid_named(fits), signal.SIGSTOP)
    eventually(lambda: row_of(user, fits)["state"] == "stopped")
    fits.kill()
    eventually(lambda: not row_of(user, fits))


def test_ps_adds_up_a_job_and_says_when_it_is_over(user):
    script = f"{actor()} small 40 pause <&3 & {actor()} small 40 pause"
    job = user.start(COMMAND, "run", "--limit=32M", "--pause=off", "sh", "-c", f"exec 3<&0; {script}")
    assert job.stdout.readline() == "ready\n"
    row = row_of(user, job)
    assert int(row["processes"]) >= 2 and size_in(row["memory"]) > 80 * MIB
    assert (row["limit"], row["state"]) == ("32.0 MiB each", "over")


def test_ps_lists_a_job_with_no_records_but_no_other_process(user):
    job = user.act("hold 20 pause", "--stats=off")
    row = row_of(user, job)
    assert (row["limit"], row["disk"], row["growth"], row["state"]) == ("-", "-", "-", "unknown")
    assert not row_of(user, user.start(actor(), "pause"))


def test_a_command_line_cannot_steer_the_terminal(user):
    job = user.act("\x1b]0;title\x07 \x9b2J pause")
    for words in (["ps"], ["report", job.pid], ["watch", "--once", job.pid]):
        shown = user.ask(*words).stdout
        assert "?]0;title?" in shown and not re.search("[\x1b\x07\x9b]", shown)


@pytest.mark.parametrize("named", [False, True])
def test_any_process_of_a_job_leads_to_its_report(user, tmp_path, named):
    flags = [f"--record={tmp_path}/job.rec"] * named
    script = f"{actor()} map 200; {actor()} hold 80 pause; true"
    job = user.start(COMMAND, "run", *flags, "sh", "-c", script)
    for pid in (job.pid, pid_named(job)):
        text = user.ask("report", pid).stdout
        assert f"(pid {pid_named(job)}) is still running" in text.splitlines()[0]
        assert held_by(text, "actor.c") == 80 * MIB
    assert "80.0 MiB  actor.c:" in user.ask("report", pid_named(job, "sh")).stdout
    assert "80.0 MiB  actor.c:" in user.ask("watch", "--once", job.pid).stdout


def test_the_report_is_about_the_process_that_was_named(user):
    script = f"exec 3<&0; {actor()} hold 80 pause <&3 & {actor()} hold 8 pause; true"
    job = user.start(COMMAND, "run", "sh", "-c", script)
    assert job.stdout.readline() == "ready\n"
    pids = [process["pid"] for process in user.processes(job.pid)]
    assert len(pids) == 2
    for pid in pids:
        assert f"(pid {pid})" in user.ask("report", pid).stdout.splitlines()[0]
        assert f"(pid {pid})" in user.ask("watch", "--once", pid).stdout.splitlines()[0]


def test_a_program_that_wrote_over_its_environment_is_found(user):
    script = """import ctypes
held = b'x' * (80 << 20)
start, end = map(int, open('/proc/self/stat').read().split()[49:51])
ctypes.memset(start, 0, end - start)
print('ready', flush=True); input()"""
    job = user.start(COMMAND, "run", PYTHON, "-c", script)
    pid = pid_named(job, "python3")
    assert [process["pid"] for process in user.processes(pid)] == [pid]


@pytest.mark.parametrize(
    "prefix, advice",
    [
        ([], "start it with: spillway run"),
        ([COMMAND, "run", "--stats=off"], "without --stats off"),
        ([COMMAND, "run"], "no record yet"),
    ],
)
def test_without_a_record_it_gives_what_proc_knows_and_how_to_get_more(user, prefix, advice):
    script = "x = [b'x' * n for n in [4096] * 3000]; print('ready', flush=True); input()"
    job = user.start(*prefix, PYTHON, "-Sc", script)
    for words in (["report"], ["watch", "--once"]):
        text = " ".join(user.ask(*words, job.pid).stdout.split())
        assert f"input() (pid {pid_named(job, 'python3')})" in text and advice in text
        assert 11 * MIB <= size_in(re.search(r"held ([\d.]+ MiB) private", text)[1]) < 32 * MIB
    known = json.loads(user.ask("report", "--json", job.pid).stdout)
    assert known["processes"] == [] and known["unrecorded"]["rss_bytes"] > 11 * MIB
    page = user.ask("report", "--html", user.home / "page", job.pid, check=False)
    assert page.returncode == 1 and "has no record" in page.stderr


@pytest.mark.parametrize("by_run", [False, True])
def test_watch_ends_with_the_report_though_the_records_are_gone(user, by_run):
    job = user.act("hold 80 pause signal 9")
    command = [COMMAND, "watch", "--interval", 0.05, job.pid if by_run else pid_named(job)]
    with started(command, env=user.env) as watcher:
        assert "has run for" in watcher.stdout.readline()
        go_on(job)
        rest = watcher.stdout.read()
        assert watcher.wait(60) == 0
    assert "was killed by SIGKILL" in rest or "was killed for memory" in rest
    job.wait(60)
    assert not list(user.temporary.iterdir())


def test_watch_says_when_another_process_has_ended(user):
    process = user.start(actor(), "pause")
    with started([COMMAND, "watch", "--interval", 0.05, process.pid]) as watcher:
        assert "is still running" in watcher.stdout.readline()
        go_on(process)
        assert watcher.stdout.read().endswith(f"Process {process.pid} has ended.\n")


def test_a_file_whose_name_is_a_number_comes_first(user):
    user.ask("run", f"--record={user.home}/job.rec", actor(), "hold", 70)
    other = user.start(actor(), "pause")
    shutil.move(user.home / "job.rec", user.home / str(other.pid))
    for command in ("report", "watch"):
        assert "exited with status 0" in user.ask(command, other.pid, cwd=user.home).stdout


@pytest.mark.parametrize("command", ["report", "watch"])
def test_a_process_that_is_not_there_gets_a_clear_error(user, command):
    result = user.ask(command, 2**31 - 1, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "no process 2147483647" in result.stderr and "spillway ps" in result.stderr
