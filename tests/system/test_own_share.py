"""Spillway's threads, mappings and descriptors take nothing that the program could have had."""

import resource

import pytest

from guests import on_old_kernel
from harness import MIB, conda, program, run
from swapping import LACKS_FEATURE, was_swapped


def crowded(scenario, *flags):
    return [program("confined/crowded.c", *flags), scenario]


@pytest.fixture
def play(shim, tmp_path):
    def play_recorded(command, **options):
        options = {"limit": "32M", "record": tmp_path / "job.rec", "timeout": 30, **options}
        result = shim(command, check=False, **options)
        if result.returncode == LACKS_FEATURE:
            pytest.skip(f"this machine or user can't run {command[-1]}")
        assert result.returncode == 0, result.stderr
        return result

    return play_recorded


def test_all_threads_step_aside_and_come_back(play):
    assert was_swapped(play(crowded("unshares")))


@pytest.mark.parametrize(
    "scenario",
    [
        "enters_namespaces",
        "unshares_descriptors",
        "keeps_capabilities",
        "leaves_in_a_chroot",
        "forks_in_the_last_place",
        "starts_a_thread_in_the_last_place",
        "spawns_in_the_last_place",
        "fills_every_place_with_children",
        "closes_everything",
    ],
)
def test_our_threads_go_unnoticed(play, scenario):
    """A new user can reach no folder of the test's."""
    assert play(crowded(scenario), dirs="/var/tmp", stats="off").stdout == ""


def test_files_are_opened_in_a_private_table_on_an_old_kernel(play):
    assert was_swapped(play(on_old_kernel(crowded("shares_no_table"))))


def test_mlockall_locks_only_the_programs_memory(play):
    command = crowded("locks_everything")
    alone_kib = int(run(command).stdout)
    assert alone_kib <= int(play(command, stats="off").stdout) < alone_kib + 1024


@pytest.mark.parametrize("scenario", ["locks_too_much", "locks_spilled_memory"])
def test_mlockall_acts_as_it_would_alone(play, scenario):
    assert play(crowded(scenario), stats="off").stdout == ""


@pytest.mark.parametrize("pause", ["auto", "off"])
def test_a_job_fits_ulimit_v_with_little_to_spare(play, pause):
    command = crowded("uses_addresses")
    limits = {resource.RLIMIT_AS: int(run(command).stdout) * 1024 + 16 * MIB}
    assert play(command, rlimits=limits, pause=pause).stats["peak_spilled_bytes"] > 0


def test_threads_start_beside_large_thread_local_arrays(play):
    assert was_swapped(play(crowded("unshares", "-DTHREAD_LOCAL_BYTES=(250 * KIB)")))


FORKS = """
import os, sys, threading, warnings
large = bytearray(b"x") * (60 << 20)
for has_thread in (False, True):
    if has_thread:
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        os.waitpid(os.fork() or os._exit(0), 0)
    print(len(seen))
"""


def test_python_warns_at_a_fork_only_of_its_own_threads(play):
    command = [conda("python=3.12") / "bin/python", "-c", FORKS]
    assert play(command).stdout.split() == ["0", "1"]
