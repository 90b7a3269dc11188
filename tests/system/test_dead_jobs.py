"""A job that has died: the verdict after a group's signal, `report --last`, and the warning."""

import os
import re
import signal
import stat

import pytest

from harness import COMMAND, MIB, PYTHON
from live import fake_cgroup, pid_named, pids_named, user  # noqa: F401
from records import actor, eventually, go_on, held_by, in_one_line

WARNING = "may soon be killed for memory"


def kill_together(job):
    os.killpg(job.pid, signal.SIGKILL)
    job.wait(60)
    eventually(lambda: not pids_named(job, "actor") and not pids_named(job, "signal-witness"))


def last_arguments(user):
    return [" ".join(process["arguments"]) for process in user.processes("--last")]


@pytest.mark.parametrize("inside", [False, True])
def test_timeout_ends_a_scripts_whole_group_and_there_is_a_verdict(user, inside):
    """SIGALRM is how `timeout` learns that the time is up."""
    ours, timeout = [COMMAND, "run"], ["timeout", 600]
    script = f"{actor()} hold 300 pause | cat; echo not reached"
    job = user.start(*(ours + timeout if inside else timeout + ours), "bash", "-c", script)
    pid = pid_named(job)
    os.kill(pid_named(job, "timeout"), signal.SIGALRM)
    assert job.wait(60) == 124
    verdict = job.stderr.read()
    assert f"(pid {pid}) was killed by SIGTERM" in verdict
    assert held_by(verdict, "actor.c") == 300 * MIB


def test_a_process_that_goes_on_gets_no_verdict_and_does_not_hold_the_run(user):
    job = user.start(COMMAND, "run", "sh", "-c", f"{actor()} hold 80 pause; true")
    job.terminate()
    assert job.wait(60) == -signal.SIGTERM and pids_named(job, "actor")
    assert not user.kept.exists()


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("runs_between", [0, 1])
def test_last_works_after_the_job_and_the_run_were_killed_together(user, named, runs_between):
    job = user.act("hold 80 pause", *[f"--record={user.home}/job.rec"] * named)
    pid = pid_named(job)
    kill_together(job)
    for _ in range(runs_between):
        user.ask("run", *[f"--record={user.home}/job.rec"] * named, "true")
    for _ in range(2):
        text = user.ask("report", "--last").stdout
        assert f"(pid {pid}) was killed" in text and held_by(text, "actor.c") == 80 * MIB
        assert "PARTIAL" not in text
    assert not list(user.temporary.iterdir())


def test_last_is_the_latest_that_ended_badly(user):
    kill_together(user.act("hold 70 pause"))
    killed = user.ask("run", actor(), "hold", 71, "signal", 9, check=False)
    assert "more      spillway report --last" in killed.stderr
    user.ask("run", actor(), "hold", 72)
    user.ask("run", actor(), "hold", 73, "signal", signal.SIGINT.value, check=False)
    user.act("hold 74 pause")
    assert last_arguments(user) == ["hold 71 signal 9"]


def test_last_is_about_the_process_that_failed(user):
    script = f"{actor()} hold 120; {actor()} hold 70 _exit"
    user.ask("run", "sh", "-c", script, check=False)
    assert re.match(r".*hold 70 _exit .* exited with status 10", user.ask("report", "--last").stdout)


def test_last_has_all_the_ranks_that_had_runs_of_their_own(user):
    for job, rank in [("earlier", 2), ("this", 0), ("this", 1)]:
        env = {"SPILLWAY_JOB": f"{job}-{os.getpid()}", "OMPI_COMM_WORLD_RANK": rank}
        user.ask("run", actor(), "hold", 2, "signal", 9, env=env, check=False)
    assert [process["rank"] for process in user.processes("--last")] == [0, 1]


def test_a_job_that_outlives_its_killed_run_is_not_dead_yet(user):
    job = user.start(COMMAND, "run", "sh", "-c", f"{actor()} hold 80 pause signal 9; true")
    pid = pid_named(job)
    job.kill()
    job.wait(60)
    assert user.ask("report", "--last", check=False).returncode == 1
    assert "is still running" in user.ask("report", pid).stdout
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not pids_named(job, "actor"))
    assert last_arguments(user) == ["hold 80 pause signal 9"]


def test_few_are_kept_and_only_their_owner_can_read_them(user):
    for number in range(18):
        user.ask("run", actor(), "hold", 2, "sleep", number, "signal", 9, check=False)
    user.ask("run", "sh", "-c", f"{actor()} hold 2 signal 9; " * 10 + "false", check=False)
    folders = sorted(user.kept.iterdir())
    assert len(folders) == 16 and len(list(folders[-1].iterdir())) == 8
    assert user.processes(folders[0])[0]["arguments"][3] == "3"
    assert {stat.S_IMODE(path.stat().st_mode) for path in [user.kept, *folders]} == {0o700}
    for path in user.kept.glob("*/*"):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600 and path.stat().st_blocks * 512 < MIB


def test_another_hosts_job_is_not_the_last_here(user):
    state = {"XDG_STATE_HOME": user.home / "state"}
    user.ask("run", actor(), "hold", 2, "signal", 9, env=state, check=False)
    (folder,) = (user.home / "state/spillway").iterdir()
    assert "was killed" in user.ask("report", "--last", env=state).stdout
    folder.rename(f"{folder}-other")
    result = user.ask("report", "--last", env=state, check=False)
    assert result.returncode == 1 and "no job of yours" in result.stderr and "Fix:" in result.stderr
    assert user.ask("report", "--last", "job.rec", check=False).returncode == 2


@pytest.mark.parametrize("home", [None, "/dev/null"])
def test_with_no_home_it_says_where_the_records_are(user, home):
    env = {"HOME": home}
    killed = user.ask("run", actor(), "hold", 2, "signal", 9, env=env, check=False)
    assert "run it with --record FILE" in killed.stderr
    kill_together(user.act("hold 80 pause", env=env))
    result = user.ask("report", "--last", env=env, check=False)
    (folder,) = user.temporary.iterdir()
    assert result.returncode == 1 and "can't be kept" in result.stderr
    assert "was killed" in user.ask("report", folder).stdout
    user.ask("run", "true", env=env)
    assert not list(user.temporary.iterdir())


GROWS = """import mmap, sys, time
held = []
def grow(mib):
    for _ in range(mib // 2):
        if sys.argv[1] == 'shared':
            held.append(mmap.mmap(-1, 2 << 20)); held[-1].write(b'x' * (2 << 20))
        else:
            held.extend(b'x' * (4096 + i % 2) for i in range(512))
        time.sleep(0.01)
grow(80)
while print('ready', flush=True) or input(): grow(4)"""


def near_a_kill(user, tmp_path, kind, *flags):
    """Starts a job with room to spare, and then takes the room away."""
    env = fake_cgroup(tmp_path / "host", 256)
    errors = tmp_path / "errors"
    command = [COMMAND, "run", *flags, PYTHON, "-c", GROWS, kind]
    job = user.start("sh", "-c", f'exec "$@" 2>{errors}', "-", *command, env=env)
    assert errors.read_text() == ""
    (tmp_path / "current").write_text(f"{252 * MIB}\n")
    (tmp_path / "current").rename(tmp_path / "host/cg/job/memory.current")

    def grow():
        job.stdin.write("more")
        assert go_on(job) == "ready\n"
        return errors.read_text()

    return grow


@pytest.mark.parametrize(
    "kind, flags, fix",
    [("small", ["--pause=off"], "Fix: remove that option"), ("shared", [], "is shared memory")],
)
def test_it_warns_once_before_memory_that_cannot_leave_gets_it_killed(
    user, tmp_path, kind, flags, fix
):
    grow = near_a_kill(user, tmp_path, kind, *flags)
    said = in_one_line(eventually(grow, seconds=20))
    assert WARNING in said and "its cgroup's limit leaves it only" in said and fix in said
    assert [grow() for _ in range(8)][-1].count(WARNING) == 1


def test_memory_that_can_be_swapped_gets_no_warning(user, tmp_path):
    grow = near_a_kill(user, tmp_path, "small")
    assert WARNING not in [grow() for _ in range(12)][-1]
