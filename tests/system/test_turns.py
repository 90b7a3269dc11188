"""Processes that thrash together under one limit take turns, unless they need each other."""

import contextlib
import os
import shutil
import signal
import tempfile
import time
from pathlib import Path

import pytest

from harness import LIBRARY, MIB, program, read_stats, shim_variables, started

pytestmark = pytest.mark.alone

HEAP_MIB = 64
# One heap fits, and two don't.
JOB_LIMIT = "110M"
NOBODY = 65534


def crowd():
    return program("swap/crowd.c")


@pytest.fixture
def worker(spill_dir, tmp_path):
    """Starts a process of the job, and gives it with a function that ends it and reads its stats."""
    with contextlib.ExitStack() as stack:

        def start(laps=0, env=None, job_limit=JOB_LIMIT):
            stats = tmp_path / "{pid}.json"
            options = shim_variables(dirs=spill_dir, stats=stats, job=tmp_path, job_limit=job_limit)
            command = [crowd(), HEAP_MIB, laps]
            process = stack.enter_context(started(command, env={**options, **(env or {})}))

            def finish():
                errors = process.communicate(timeout=120)[1]
                assert process.returncode == 0, errors
                return read_stats(tmp_path / f"{process.pid}.json")[0]

            process.finish = finish
            return process

        yield start


def computed_ticks(process):
    words = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return int(words[11])


def resident_mib(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 / MIB


def read_mib(process):
    return int(Path(f"/proc/{process.pid}/io").read_text().split()[9]) / MIB


def await_condition(find, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def await_turns(pair):
    """Gives the one that has all of its heap resident, and the one that has given its up."""

    def in_order():
        waiter, runner = sorted(pair, key=resident_mib)
        is_so = resident_mib(runner) >= HEAP_MIB * 0.97 and resident_mib(waiter) < HEAP_MIB / 4
        return is_so and computed_ticks(runner) > 20 and (runner, waiter)

    return await_condition(in_order)


def end_all(processes):
    for process in processes:
        process.terminate()
    return [process.finish() for process in processes]


def test_three_that_each_fit_alone_read_their_heaps_only_a_few_times(worker):
    laps = 200
    finished = [process.finish() for process in [worker(laps) for _ in range(3)]]
    assert sum(stats["swap"]["waited_seconds"] > 0 for stats in finished) >= 2
    assert sum(stats["swap"]["evicted_bytes"] for stats in finished) < laps / 4 * HEAP_MIB * MIB


def test_those_that_fit_together_never_wait(worker):
    finished = [process.finish() for process in [worker(50, job_limit="240M") for _ in range(2)]]
    assert [stats["swap"]["waited_seconds"] for stats in finished] == [0, 0]


def test_a_turn_ends_after_a_while(worker):
    runner, waiter = await_turns(pair := [worker(), worker()])
    await_condition(lambda: resident_mib(waiter) > HEAP_MIB * 0.97 > 4 * resident_mib(runner))
    assert all(stats["swap"]["waited_seconds"] > 0 for stats in end_all(pair))


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGSTOP])
def test_nobody_waits_for_one_that_is_killed_or_stopped(worker, signal_number):
    runner, waiter = await_turns([worker(), worker()])
    runner.send_signal(signal_number)
    ticks = computed_ticks(waiter)
    await_condition(lambda: computed_ticks(waiter) > ticks + 2)
    runner.kill()
    assert 0 < end_all([waiter])[0]["swap"]["waited_seconds"] < 8  # a turn is 10 s


def test_a_signal_ends_the_wait(worker):
    runner, waiter = await_turns([worker(), worker()])
    assert 0 < end_all([waiter])[0]["swap"]["waited_seconds"] < 5
    assert end_all([runner])[0]["swap"]["waited_seconds"] < 5


@pytest.mark.parametrize("meeting", ["pipe", "spin"])
def test_two_that_wait_for_each_other_hardly_wait_for_turns(shim, meeting):
    result = shim([crowd(), HEAP_MIB, 10, meeting], job_limit="96M")
    assert len(result.processes) == 2
    assert all(stats["swap"]["evicted_bytes"] > HEAP_MIB * MIB for stats in result.processes)
    assert sum(stats["swap"]["waited_seconds"] for stats in result.processes) < 4


def test_ranks_take_no_turns(worker):
    launch = {"SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 2, "SPILLWAY_PAUSE": "on"}
    ranks = [worker(env=launch) for _ in range(2)]
    await_condition(lambda: min(map(read_mib, ranks)) > 8 * HEAP_MIB)
    finished = end_all(ranks)
    assert [stats["swap"]["waited_seconds"] for stats in finished] == [0, 0]


def test_another_user_cannot_hold_a_job(worker, tmp_path):
    """Both name the same job, and the stranger has been thrashing for longer."""
    if os.geteuid() != 0:
        pytest.skip("only root can run a process as another user")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chmod(folder, 0o777)
        options = shim_variables(dirs=folder, stats="off", job=tmp_path, job_limit="40M")
        options["LD_PRELOAD"] = shutil.copy(LIBRARY, folder)
        command = [shutil.copy(crowd(), folder), HEAP_MIB, 0]
        with contextlib.ExitStack() as stack:
            strangers = [
                stack.enter_context(started(command, env=options, user=NOBODY)) for _ in range(2)
            ]
            await_condition(lambda: min(map(computed_ticks, strangers)) > 10)
            stats = worker(5, job_limit="48M").finish()
            for stranger in strangers:
                stranger.kill()
    assert stats["swap"]["evicted_bytes"] > HEAP_MIB * MIB
    assert stats["swap"]["waited_seconds"] == 0
