"""`spillway limit`. How soon a job obeys is a matter for the benchmarks."""

import os
import re
import shutil
import subprocess
import tempfile
import time

import pytest

from harness import COMMAND, MIB, PYTHON, require, run
from live import fake_cgroup, pid_named, pids_named, rss_mib, user  # noqa: F401
from records import actor, eventually, go_on, in_one_line, uses

SUMS = """import sys, zlib
piece = int(sys.argv[1])
held = [i.to_bytes(4, 'little') * (piece // 4) for i in range((160 << 20) // piece)]
print('ready', flush=True); input()
total = 0
for data in held: total = zlib.crc32(data, total)
print(total)"""


def limit_of(user, job):
    largest = max(user.processes(job.pid), key=lambda process: process["peak_rss_bytes"])
    return largest["limit_source"], largest["limit_bytes"] // MIB


@pytest.mark.parametrize(
    "flags, piece", [([], 4096), ([], 32 * MIB), (["--limit=1G"], 4096), (["--job-limit=1G"], MIB)]
)
def test_an_idle_job_comes_within_a_lower_limit_and_gives_the_plain_answer(user, flags, piece):
    command = [PYTHON, "-c", SUMS, piece]
    job = user.start(COMMAND, "run", *flags, *command)
    pid = pid_named(job, "python3")
    assert rss_mib(pid) > 160
    assert "is now 64.0 MiB" in user.ask("limit", job.pid, "64M").stdout
    eventually(lambda: rss_mib(pid) <= 64)
    answer, summary = job.communicate("\n", timeout=120)
    assert "ready\n" + answer == run(command, input="\n").stdout
    before = "1.0 GiB" if flags else r"[\d.]+ \w+"
    assert re.search(f"limit {before} until .* in, then 64.0 MiB", summary)


def test_a_limit_that_keeps_changing_during_blas_calls_changes_no_answer(user):
    require("/usr/lib/python3/dist-packages/numpy")
    script = """import numpy, select
a = (numpy.arange(1700 * 1700) % 7).reshape(1700, 1700).astype(float)
want = a @ (a @ numpy.ones(1700))
print('ready', flush=True)
while not select.select([0], [], [], 0)[0]:
    print(numpy.array_equal((a @ a.copy()).sum(axis=1), want), flush=True)"""
    job = user.start(COMMAND, "run", PYTHON, "-c", script)
    for size in ["64M", "1G", "80M", "none", "64M"]:
        user.ask("limit", job.pid, size)
        assert [job.stdout.readline() for _ in range(2)] == ["True\n"] * 2
    eventually(lambda: user.processes(job.pid)[0]["peak_spilled_bytes"] > 0)
    assert set(job.communicate("\n", timeout=120)[0].split()) <= {"True"} and job.returncode == 0


def test_a_peak_under_the_earlier_limit_is_not_over_the_new_one(user):
    job = user.act("hold 200 free hold 100 pause", "--limit=1G")
    user.ask("limit", job.pid, "48M")
    eventually(lambda: limit_of(user, job) == ("limit", 48) and rss_mib(pid_named(job)) <= 48)
    (process,) = user.processes(job.pid)
    assert process["peak_rss_bytes"] > 200 * MIB and process["limit_changed_at_seconds"] > 0
    assert process["overshoot_bytes"] < 100 * MIB


def test_a_higher_limit_is_used(user):
    job = user.act("hold 8 pause small 100 hold 60 pause", "--limit=48M")
    user.ask("limit", pid_named(job), "1G")
    eventually(lambda: user.processes(job.pid)[0]["timeline"][-1]["allowed_bytes"] > 512 * MIB)
    assert limit_of(user, job) == ("limit", 1024)
    assert go_on(job) == "ready\n"
    assert rss_mib(pid_named(job)) > 160


def test_a_higher_limit_ends_the_thrashing_that_ps_shows(user):
    def state():
        return re.search(rf"(?m)^ *{job.pid} .*\b(thrashing|spilling|over|fits) ", user.ask("ps").stdout)[1]

    script = 'echo ready; exec "$@"'
    flags = ["--limit=64M", "--page-cache=drop"]
    job = user.start(COMMAND, "run", *flags, "sh", "-c", script, "-", *uses("sweep"))
    eventually(lambda: time.sleep(0.5) or state() == "thrashing", 100)
    user.ask("limit", job.pid, "512M")
    eventually(lambda: rss_mib(pid_named(job, "memory_uses")) > 200 and state() == "spilling")
    job.stdin.close()
    assert job.wait(60) == 0


@pytest.mark.parametrize("later", ["{actor}", "{actor} fork", "{spillway} run {actor}"])
def test_processes_that_start_later_get_the_limit(user, later):
    later = later.format(actor=actor(), spillway=COMMAND)
    job = user.start(COMMAND, "run", "sh", "-c", f"echo ready; read x; {later} small 120 pause")
    user.ask("limit", job.pid, "64M")
    assert go_on(job) == "ready\n"
    eventually(lambda: max(map(rss_mib, pids_named(job, "actor"))) <= 64)


def test_the_processes_of_a_job_share_it_across_their_runs(user):
    mark = {"SPILLWAY_JOB": f"test-{os.getpid()}"}
    jobs = [user.act("small 80 pause", env=mark) for _ in range(2)]
    apart = user.act("small 80 pause")
    user.ask("limit", jobs[0].pid, "96M")
    eventually(lambda: sum(rss_mib(pid_named(job)) for job in jobs) <= 96)
    eventually(lambda: [p["limit_bytes"] for p in user.processes(jobs[0].pid)] == [96 * MIB] * 2)
    assert rss_mib(pid_named(apart)) > 80


def test_with_both_limits_it_changes_the_jobs_unless_told_otherwise(user):
    job = user.act("hold 8 pause", "--limit=1G", "--job-limit=2G")
    said = in_one_line(user.ask("limit", job.pid, "512M").stdout)
    assert "(job_limit) is now 512.0 MiB. It was 2.0 GiB" in said and "add --each" in said
    eventually(lambda: limit_of(user, job) == ("job_limit", 512))
    assert "stays at 512.0 MiB" in user.ask("limit", "--each", job.pid, "256M").stdout
    eventually(lambda: limit_of(user, job) == ("limit", 256))
    user.ask("limit", "--each", job.pid, "none")
    eventually(lambda: limit_of(user, job) == ("job_limit", 512))


def test_it_says_what_stands_in_the_way(user, tmp_path):
    def note(job, size):
        return in_one_line(user.ask("limit", job.pid, size).stdout)

    job = user.act("hold 8 pause", env=fake_cgroup(tmp_path / "host", 512))
    assert "more than 512.0 MiB, which is the cgroup's limit" in note(job, "1G")
    assert "note" not in note(job, "256M")
    assert "keeps it to no limit" in note(user.act("hold 8 pause", "--guard=off"), "32M")
    job = user.act("hold 60 pause", "--pause=off")
    eventually(lambda: "will stay over that" in note(job, "32M"))
    eventually(lambda: user.processes(job.pid)[0]["overshoot_bytes"] > 28 * MIB)


def test_it_does_not_raise_a_limit_that_slurm_enforces(user, tmp_path):
    env = {"SLURM_JOB_ID": os.getpid(), "SLURM_MEM_PER_NODE": 256}
    job = user.act("hold 8 pause", env={**env, **fake_cgroup(tmp_path / "host", 4096)})
    result = user.ask("limit", job.pid, "1G", check=False)
    assert result.returncode == 1 and "Slurm allows this job 256.0 MiB" in result.stderr
    assert "It was 256.0 MiB" in user.ask("limit", job.pid, "128M").stdout


def test_a_bad_request_gets_a_clear_error_and_changes_nothing(user):
    job = user.act("hold 8 pause", "--limit=1G")
    plain, silent = user.start(actor(), "pause"), user.act("pause", "--stats=off")
    for words, status, cause in [
        ([job.pid], 2, "needs a process and a size"),
        ([job.pid, "lots"], 2, '"lots"'),
        ([job.pid, "512"], 2, "at least 16 MiB"),
        ([job.pid, ""], 2, 'the size ""'),
        (["--", job.pid, "-1G"], 2, "negative"),
        (["--each", "--job", job.pid, "2G"], 2, "one at a time"),
        (["2G", job.pid], 2, "not a process id"),
        ([0, "2G"], 2, "not a process id"),
        ([job.pid + 2**32, "2G"], 2, "not a process id"),
        ([2**31 - 1, "2G"], 1, "no process"),
        ([plain.pid, "2G"], 1, "not under spillway run"),
        ([silent.pid, "2G"], 1, "stats=off"),
    ]:
        result = user.ask("limit", *words, check=False)
        assert (result.returncode, result.stdout) == (status, ""), words
        assert cause in result.stderr and "Fix:" in result.stderr
    assert "It was 1.0 GiB" in user.ask("limit", job.pid, "2G").stdout


def test_a_folder_that_cannot_be_written_gets_a_clear_error(user):
    job = user.act("hold 8 pause")
    (folder,) = user.temporary.iterdir()
    (folder / ".limits").mkdir()
    result = user.ask("limit", job.pid, "1G", check=False)
    assert result.returncode == 1 and "can't write to" in result.stderr
    assert [path.name for path in folder.glob(".limits*")] == [".limits"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as a second user")
def test_only_the_owner_can(user):
    job = user.act("hold 8 pause", "--limit=1G")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        command = shutil.copy(COMMAND, folder)

        def as_nobody(*words):
            words = [command, *map(str, words)]
            return subprocess.run(words, user=65534, capture_output=True, text=True, timeout=60)

        for result in (as_nobody("limit", job.pid, "64M"), as_nobody("report", job.pid)):
            assert result.returncode == 1 and "belongs to another user" in result.stderr
        assert f" {job.pid} " not in as_nobody("ps").stdout
    assert "It was 1.0 GiB" in user.ask("limit", job.pid, "2G").stdout
