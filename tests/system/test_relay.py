"""However a signal is sent to `spillway run`, the program has it once."""

import contextlib
import os
import resource
import signal
import time
from pathlib import Path

import pytest

from harness import COMMAND, program, run, started

# Signals of this kind queue, so a second one can't hide by merging with the first.
COUNTED = signal.SIGRTMIN + 1


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def to_command(pid, number):
    os.kill(pid, number)


def to_group(pid, number):
    os.killpg(pid, number)


def parents_first(pid, number):
    for process in [pid, *children_of(pid)]:
        os.kill(process, number)
        time.sleep(0.002)


def children_first(pid, number):
    for process in [*children_of(pid), pid]:
        os.kill(process, number)


def by_name(pid, number):
    """As `pkill -f spillway` would choose among the job's processes."""
    for process in [*children_of(pid), pid]:
        names = [Path(f"/proc/{process}/{name}").read_text() for name in ("comm", "cmdline")]
        if any("spillway" in name.split("\0")[0].split("/")[-1] for name in names):
            os.kill(process, number)


@contextlib.contextmanager
def echoing(*launcher, **how):
    with started([COMMAND, "run", "--", *launcher, program("signal_echo.c")], **how) as process:
        assert process.stdout.readline().startswith("pid")
        yield process


def rest_of(process):
    process.send_signal(signal.SIGRTMAX)
    return [int(line.split()[1]) for line in process.stdout][:-1]


@pytest.mark.parametrize("launcher", [[], ["setsid"]], ids=["in our group", "in its own"])
@pytest.mark.parametrize("send", [to_command, to_group, parents_first, children_first, by_name])
def test_a_signal_arrives_once(send, launcher):
    with echoing(*launcher) as process:
        for number in (signal.SIGTERM, COUNTED):
            send(process.pid, number)
            assert process.stdout.readline() == f"signal {number:d}\n"
        assert rest_of(process) == []


def test_the_witnesses_have_their_own_name_before_the_program_starts():
    """Else `pkill spillway` would reach one, and the signal would count as delivered."""
    script = "for pid in $(cat /proc/$PPID/task/$PPID/children); do cat /proc/$pid/comm; done"
    slow = {"LD_PRELOAD": program("slow_fork.c", "-shared", "-fPIC")}
    names = run([COMMAND, "run", "--", "sh", "-c", script], env=slow).stdout.split()
    assert names == ["sh", "signal-witness", "signal-witness"]


def test_signals_to_the_group_hide_none_to_the_command():
    with echoing() as process:
        for send in (to_group, to_command, to_group, to_command, to_command):
            send(process.pid, COUNTED)
        assert rest_of(process) == [COUNTED] * 5


def test_with_few_processes_allowed_none_is_spent_on_witnesses():
    with echoing(rlimits={resource.RLIMIT_NPROC: 200}) as process:
        assert len(children_of(process.pid)) == 1
        to_command(process.pid, COUNTED)
        assert rest_of(process) == [COUNTED]


def test_the_witnesses_end_with_the_run():
    script = "cat /proc/$PPID/task/$PPID/children"
    pids = run([COMMAND, "run", "--", "sh", "-c", script]).stdout.split()
    assert len(pids) == 3 and not any(Path(f"/proc/{pid}").exists() for pid in pids)
