"""A system call gives the same result, whether or not a pause has cut it."""

import pytest

from harness import run
from pausing import CONSTANTLY, UNDER_LIBRARY, passes, pause_program, swappable_program
from swapping import was_swapped


def test_every_blocking_call_is_finished_while_the_program_is_swapped(shim, tmp_path):
    command = [swappable_program("blocking.c")]
    paused = passes(shim, command, cwd=tmp_path, **UNDER_LIBRARY)
    assert was_swapped(paused)
    assert paused.stdout == passes(run, command, cwd=tmp_path).stdout


def test_every_blocking_call_is_finished_and_times_out_under_constant_pauses(tmp_path):
    command = [pause_program("blocking.c")]
    plain = passes(run, command, cwd=tmp_path, env={"WITH_ASYNC_IO": 1})
    paused = passes(run, command, cwd=tmp_path, env={"WITH_ASYNC_IO": 1, "PAUSES": "constant"})
    assert paused.stdout == plain.stdout
    # Every call has really blocked, unless its timeout was meant to pass.
    assert all(("by itself" in line) == ("timeout 200:" in line) for line in plain.stdout.splitlines())


@pytest.mark.parametrize(
    "call", ["open", "stat", "mkdir", "fsync", "close", "pread", "preadv", "pwrite", "pwritev"]
)
def test_a_call_that_a_file_server_cuts_is_finished_unless_it_is_close(call, tmp_path):
    passes(run, [pause_program("restarts.c"), "is_served_by_another", call], cwd=tmp_path, **CONSTANTLY)


@pytest.mark.parametrize("call", ["sendfile", "copy_file_range"])
def test_a_copy_between_files_is_whole(call):
    passes(run, [pause_program("restarts.c"), "copies_files", call], **CONSTANTLY)


def test_a_timeout_counts_from_the_start_of_its_own_call(shim):
    result = passes(shim, [swappable_program("restarts.c"), "keeps_timeouts", "none"], **UNDER_LIBRARY)
    assert was_swapped(result) and result.stdout == ""
