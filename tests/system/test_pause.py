"""A program notices nothing of a pause, and where one is refused or unsafe, the pools take over."""

import pytest

from swapping import device_library, play, was_swapped

WAITS = ["epoll_wait", "epoll_pwait", "poll", "recv", "sigtimedwait", "semtimedop"]
TWO_RANKS = {
    "OMPI_COMM_WORLD_LOCAL_SIZE": 2,
    "OMPI_COMM_WORLD_LOCAL_RANK": 0,
    "OMPI_COMM_WORLD_SIZE": 2,
    "OMPI_COMM_WORLD_RANK": 0,
}


def goes_unnoticed(shim, scenario, variant="none", **options):
    result = play(shim, "paused.c", scenario, variant, **options)
    assert was_swapped(result)
    return result


def obstacle_of(result):
    assert result.stats["peak_spilled_bytes"] > 0
    return result.stats["swap"]["obstacle"]


@pytest.mark.parametrize("call", WAITS)
def test_a_wait_does_not_fail_with_eintr(shim, call):
    goes_unnoticed(shim, "waits", call)


@pytest.mark.parametrize("call", WAITS)
def test_pauses_do_not_put_off_a_timeout_for_ever(shim, call):
    goes_unnoticed(shim, "times_out", call)


@pytest.mark.parametrize("call", ["epoll_wait", "recv", "sigtimedwait"])
def test_a_signal_still_ends_a_wait(shim, call):
    goes_unnoticed(shim, "wait_is_interrupted", call)


@pytest.mark.parametrize("call", ["write", "writev", "send", "sendmsg", "sendfile"])
def test_output_is_neither_cut_nor_repeated(shim, call):
    goes_unnoticed(shim, "sends_everything", call)


@pytest.mark.parametrize("call", ["recv", "recvmsg"])
def test_msg_waitall_waits_for_all_even_as_its_buffer_is_swapped(shim, call):
    goes_unnoticed(shim, "receives_everything", call)


@pytest.mark.parametrize("call", ["write", "sendmsg"])
def test_a_signal_still_ends_a_transfer_with_its_count(shim, call):
    goes_unnoticed(shim, "transfer_is_interrupted", call)


@pytest.mark.parametrize("call", ["write", "epoll_wait"])
def test_a_thread_can_be_cancelled_in_a_restarted_call(shim, call):
    goes_unnoticed(shim, "is_cancelled", call)


@pytest.mark.parametrize(
    "scenario",
    [
        "fills_buffers",
        "sees_no_child",
        "takes_every_signal",
        "stops_and_continues",
        "helper_shows_no_memory",
        "vforks",
        "threads_come_and_go",
        "threads_hold_locks",
    ],
)
def test_a_pause_goes_unnoticed(shim, scenario):
    goes_unnoticed(shim, scenario)


def test_any_thread_can_exec_among_pauses(shim):
    goes_unnoticed(shim, "execs", 6)


@pytest.mark.parametrize("when", ["early", "late"])
def test_the_main_thread_may_leave_first(shim, when):
    assert goes_unnoticed(shim, "main_thread_leaves", when).stdout == "done\n"


@pytest.mark.parametrize("when", ["early", "late"])
def test_our_threads_do_not_prevent_unshare(shim, when):
    goes_unnoticed(shim, "unshares", when)


@pytest.mark.parametrize("swaps_first", [None, 1], ids=["early", "late"])
@pytest.mark.parametrize(
    ("cause", "obstacle"),
    [
        ("tracer", "ptrace"),
        ("aio", "async_io"),
        ("io_uring", "async_io"),
        ("device", "device"),
    ],
)
def test_the_pools_take_over_at_an_obstacle(shim, cause, obstacle, swaps_first):
    variant = device_library() if cause == "device" else cause
    result = play(shim, "paused.c", "meets_obstacle", variant, env={"SWAPS_FIRST": swaps_first})
    assert obstacle_of(result) == obstacle
    assert (result.stats["swap"]["evicted_bytes"] > 0) == bool(swaps_first)


@pytest.mark.parametrize("swaps_first", [None, 1], ids=["early", "late"])
def test_the_pools_take_over_after_setuid(shim, swaps_first):
    """The new user can reach no folder of the test's, so the summary stands in for the stats."""
    options = {"env": {"SWAPS_FIRST": swaps_first}, "dirs": "/var/tmp", "stats": "auto"}
    result = play(shim, "paused.c", "meets_obstacle", "setuid", **options)
    assert "a change of user forbids ptrace" in " ".join(result.stderr.split())


@pytest.mark.parametrize(
    ("sandbox", "obstacle"),
    [("refused", "ptrace"), ("killed", "ptrace"), ("no_processes", "no_helper")],
)
def test_the_pools_take_over_in_a_sandbox(shim, sandbox, obstacle):
    assert obstacle_of(play(shim, "paused.c", "is_sandboxed", sandbox)) == obstacle


def test_a_rank_that_never_starts_mpi_is_swapped_only_with_pause_on(shim):
    assert obstacle_of(play(shim, "paused.c", "meets_obstacle", env=TWO_RANKS)) == "mpi_init"
    goes_unnoticed(shim, "be_paused", env=TWO_RANKS, pause="on")


def test_a_lone_rank_is_swapped(shim):
    alone = {**TWO_RANKS, "OMPI_COMM_WORLD_LOCAL_SIZE": 1, "OMPI_COMM_WORLD_SIZE": 1}
    goes_unnoticed(shim, "be_paused", env=alone)


def test_pause_off_never_pauses(shim):
    result = play(shim, "paused.c", "meets_obstacle", pause="off")
    assert obstacle_of(result) == "option" and result.stats["swap"]["pauses"] == 0


def test_guard_off_never_pauses(shim):
    stats = play(shim, "paused.c", "press", guard="off").stats
    assert stats["swap"]["pauses"] == 0 and stats["peak_spilled_bytes"] == 0


def test_permission_to_trace_is_not_given_where_none_is_needed(shim):
    goes_unnoticed(shim, "watches_leave", "not_needed")


def test_permission_to_trace_is_given_when_attaching_fails(shim):
    play(shim, "paused.c", "watches_leave", "needed")


def test_the_programs_own_permission_to_trace_is_not_narrowed(shim):
    assert obstacle_of(play(shim, "paused.c", "watches_leave", "own")) == "ptrace"


def test_the_brake_holds_a_writer_that_outruns_the_disk(shim):
    result = play(shim, "paused.c", "outruns_the_disk", page_cache="drop")
    assert result.stats["swap"]["braked_seconds"] > 0


def test_a_job_that_fits_is_never_paused(shim):
    stats = play(shim, "paused.c", "fits", limit="64M").stats
    assert stats["swap"]["pauses"] == 0 and stats["peak_spilled_bytes"] == 0
