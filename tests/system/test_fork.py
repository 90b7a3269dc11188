"""fork: each side has its own memory, and what they share is neither copied nor counted twice."""

import errno
import os
import resource
import signal

import pytest

from guests import ALL_SPILLS, EXPECT_SPILL, after_spillway, guest, scenarios, steps
from harness import MIB, program, run

# With no pause, a copy that other threads keep disturbing gives way to a freeze.
SHARED_INSTEAD = "spilled memory is now mapped privately"
DATA_LIMIT = {resource.RLIMIT_DATA: 1024 * MIB}

either_way = pytest.mark.parametrize("pause", ["auto", "off"], ids=["frozen", "copied"])


@pytest.fixture
def forking(shim):
    """Runs a command, or a scenario of forks.c, with every large allocation in a pool."""

    def run_forking(command, pause="auto", env=None, **options):
        command = [guest("forks.c"), command] if isinstance(command, str) else command
        variables = {**EXPECT_SPILL, "EXPECT_COPY": 1 if pause == "off" else None, **(env or {})}
        return shim(command, env=variables, **{**ALL_SPILLS, "pause": pause, **options})

    return run_forking


def copied_bytes(result):
    return result.stats["counters"]["fork_copied_bytes"]


@either_way
@pytest.mark.parametrize(
    "scenario",
    [
        "children_have_their_own_copy",
        "parent_moves_on",
        "handlers_allocate_and_write",
        "while_a_locked_stream_allocates",
        "while_a_thread_waits_on_a_futex",
        "arrays_still_act_as_heap",
        "through_forkpty",
    ],
)
def test_each_side_has_its_own_memory(forking, scenario, pause):
    run([guest("forks.c"), scenario])
    assert (copied_bytes(forking(scenario, pause, timeout=60)) > 0) == (pause == "off")


@either_way
@pytest.mark.parametrize("scenario", ["while_threads_allocate", "while_threads_write_and_discard"])
def test_other_threads_lose_nothing(forking, scenario, pause):
    result = forking(scenario, pause)
    assert (copied_bytes(result) > 0 or SHARED_INSTEAD in result.stderr) == (pause == "off")


def test_calls_and_realloc_in_other_threads_lose_nothing(forking):
    assert forking("while_threads_multiply_and_resize").stats["swap"]["pauses"] > 0


@either_way
@pytest.mark.parametrize("flags", [["-pie", "-fPIE"], ["-no-pie"]], ids=["pie", "fixed"])
def test_static_arrays_keep_early_writes(forking, flags, pause):
    result = forking([guest("statics.c", *flags)], pause)
    site = result.stats["sites"][0]
    assert site["kind"] == "static" and site["peak_spilled_bytes"] >= 40 * MIB
    assert (copied_bytes(result) > 0) == (pause == "off")


def test_static_arrays_that_fit_stay_in_memory(shim):
    assert shim([guest("statics.c")]).stats["peak_spilled_bytes"] == 0


def test_a_pool_with_a_locked_page_is_copied(forking):
    assert copied_bytes(forking("with_a_locked_page")) == 10 * MIB


def test_pools_are_copied_when_new_mappings_are_locked(forking):
    if os.getuid() != 0:
        pytest.skip("only root may lock this much")
    assert copied_bytes(forking("with_future_pages_locked")) > 0


def test_pools_are_copied_when_a_debugger_has_just_attached(forking):
    assert copied_bytes(forking("while_a_traced_thread_waits_on_a_futex", timeout=20)) > 0


def test_pools_are_copied_under_a_data_limit(forking):
    limits = {resource.RLIMIT_DATA: 1024 * MIB}
    assert copied_bytes(forking("parent_moves_on", env={"EXPECT_COPY": 1}, rlimits=limits)) > 0


def test_frozen_files_go_once_their_arrays_are_freed(forking):
    assert copied_bytes(forking("for_ever_and_free", threshold="4K", spill_limit="16M")) == 0


def test_pools_are_copied_once_there_are_too_many_frozen_files(forking):
    assert copied_bytes(forking("for_ever_and_keep", threshold="4K")) > 0


def test_a_frozen_array_is_rewritten_in_place_once_the_child_has_gone(forking):
    stats = forking("then_rewrite", guard=None, limit="40M", spill_limit="110M").stats
    assert stats["swap"]["written_bytes"] > 48 * MIB and not stats["swap"]["obstacle"]
    assert 96 * MIB <= stats["peak_spilled_bytes"] <= 110 * MIB


def test_eviction_takes_no_descriptor_after_a_freeze(forking):
    assert forking("then_count_on_descriptors").stats["counters"]["evicted_bytes"] > 0


def test_a_lost_write_stops_the_job_before_the_child_is_born(forking):
    variables = {**after_spillway("filesystem.c"), "FAILED_WRITE": f"1,{errno.EIO}"}
    result = forking(steps("alloc 2M fill fork"), env=variables, page_cache="auto", check=False)
    assert result.returncode == -signal.SIGABRT and "forked" not in result.stdout
    assert "a write to the spill file failed" in result.stderr


def test_fork_while_threads_ask_the_loader(shim):
    """Under `ulimit -d`, each large allocation looks for OpenBLAS among the loaded objects."""
    limits = {resource.RLIMIT_DATA: 1024 * MIB}
    command = [guest("forks.c"), "while_threads_allocate"]
    for stats in ("off", "auto"):
        shim(command, rlimits=limits, stats=stats, timeout=60)


@either_way
def test_a_daemon_keeps_its_memory_and_its_limit(forking, pause):
    result = forking("as_a_daemon", pause)
    assert result.stdout == "the daemon is done\n"
    (daemon,) = [process for process in result.processes if process["pid"] != result.pid]
    assert (daemon["counters"] if pause == "off" else daemon["swap"])["evicted_bytes"] > 0


def test_a_fork_with_no_room_for_its_copy_is_refused(forking):
    stderr = forking("refused", "off", spill_limit="22M").stderr
    assert "fork needs a copy of the 12.0 MiB that is spilled, and it fits nowhere" in stderr
    assert "Fix: allow 24.0 MiB of disk" in stderr


def test_daemon_and_forkpty_are_refused_too(forking):
    result = forking([guest("clones.c"), "daemon_and_forkpty_are_refused"], "off", spill_limit="16M")
    assert result.stderr.count("it fits nowhere") == 3


def test_a_fork_is_refused_if_a_data_limit_keeps_its_stack_spilled(forking):
    result = forking("from_a_spilled_stack", rlimits={resource.RLIMIT_DATA: 48 * MIB})
    assert result.stderr.count("because a stack lies in it") == 3


@either_way
@pytest.mark.parametrize("scenario", scenarios("clones.c", but="daemon"))
def test_unusual_forks_give_each_side_its_own_memory(forking, scenario, pause):
    run([guest("clones.c"), scenario])
    assert forking([guest("clones.c"), scenario], pause, timeout=60).stats["peak_spilled_bytes"] > 0


@pytest.mark.parametrize("suffix", ["", "_of_a_thread_that_allocates"])
def test_other_threads_are_stopped_for_a_copy_under_a_data_limit(forking, suffix):
    result = forking([guest("clones.c"), f"child_sees_one_moment{suffix}"], rlimits=DATA_LIMIT)
    assert copied_bytes(result) > 0 and result.stats["swap"]["pauses"] > 0


def test_other_threads_are_stopped_for_a_copy_in_a_rank(forking):
    variables = {"OMPI_COMM_WORLD_RANK": 1}
    result = forking([guest("clones.c"), "child_sees_one_moment"], env=variables)
    assert copied_bytes(result) > 0 and SHARED_INSTEAD not in result.stderr
    assert result.stats["swap"]["obstacle"] == "mpi_init"


def test_a_fork_is_refused_if_no_copy_can_be_right(forking):
    command = [guest("clones.c"), "child_sees_one_moment"]
    limits = {resource.RLIMIT_DATA: 16 * MIB}
    result = forking(command, "off", rlimits=limits, check=False)
    assert "other threads keep using it, and can't be stopped" in result.stderr


@pytest.mark.parametrize(
    "c11, pause, place", [(None, "off", "disk"), (1, "auto", "disk"), (1, "off", "memory")]
)
def test_static_arrays_keep_what_an_early_thread_writes(forking, c11, pause, place):
    variables = {**after_spillway("early_thread.c"), "C11_THREAD": c11}
    assert forking(steps(""), pause, env=variables).stdout == f"{place}\n"


def workers(mib, access):
    return [program("guest/workers.c"), mib, access]


@pytest.mark.parametrize("mib", [50, 96])
def test_an_array_that_forked_workers_only_read_counts_once(shim, mib):
    processes = shim(workers(mib, "read"), job_limit="128M").processes
    assert len(processes) == 5
    for process in processes:
        assert process["peak_spilled_bytes"] == 0 and process["swap"]["pauses"] == 0


def test_what_forked_workers_write_counts_for_each(shim):
    processes = shim(workers(50, "write"), job_limit="128M").processes
    assert any(process["swap"]["written_bytes"] > 0 for process in processes)
