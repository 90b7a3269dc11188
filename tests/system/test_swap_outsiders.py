"""No write is lost that comes from a process or a device which the pause does not stop."""

import os

import pytest

from harness import LIBRARY, program, require, run
from swapping import library, play, was_swapped

BATCH_SCRIPT = {"SLURM_JOB_ID": 1, "SLURM_PROCID": 0, "SLURM_NTASKS": 4}
STEP = {**BATCH_SCRIPT, "SLURM_STEP_ID": 0}


def obstacle_in(shim, scenario, variant="none", **options):
    return play(shim, "outsiders.c", scenario, variant, **options).stats["swap"]["obstacle"]


def is_swapped_in(shim, scenario, variant="none", **options):
    return was_swapped(play(shim, "outsiders.c", scenario, variant, **options))


@pytest.mark.parametrize("way", ["libc", "syscall", "thread", "pwrite", "pwritev", "lseek", "fseek"])
def test_no_write_of_another_process_is_lost(shim, way):
    assert is_swapped_in(shim, "is_written_by_child", way)


def test_nor_once_the_first_thread_has_left(shim):
    assert is_swapped_in(shim, "is_written_after_first_thread")


FILES = ["pid", "task", "tid", "ended_task", "ended_tid", "alias"]
OPENINGS = ["openat", "creat", "fortified", "fopen", "freopen", "syscall", "unseen"]


@pytest.mark.parametrize("way", FILES + OPENINGS)
def test_swapping_waits_for_a_writer_to_a_threads_file_or_to_low_addresses(shim, way):
    assert is_swapped_in(shim, "is_open_to_child", way)


def test_the_lowest_addresses_are_swapped_too(shim):
    assert is_swapped_in(shim, "has_lowest_addresses")


def test_an_ordinary_file_is_asked_about_only_when_it_is_opened_to_write(shim, tmp_path):
    require("strace")
    command = [program("swap/outsiders.c", "-fexceptions"), "uses_ordinary_files", "none"]
    run(["strace", "-o", "calls", "-E", f"LD_PRELOAD={LIBRARY}", *command], cwd=tmp_path)
    assert (tmp_path / "calls").read_text().count("/proc/thread-self/fd/") == 1


@pytest.mark.parametrize("end", ["reaped", "zombie", "exec"])
def test_swapping_waits_until_no_process_shares_our_memory(shim, end):
    assert is_swapped_in(shim, "shares_memory", end)


def test_pages_that_another_process_can_write_to_stay_in_place_and_can_be_discarded(shim):
    assert obstacle_in(shim, "cannot_restore_beside_sharer") == "namespace"


def test_the_summary_names_a_process_that_shares_our_memory(shim):
    assert obstacle_in(shim, "shares_memory", "stays") == "sharer"


@pytest.mark.parametrize(
    "scenario",
    ["lends_memory", "opens_harmless_devices", "reads_past_the_cache", "writes_to_own_file"],
)
def test_what_cannot_write_during_a_pause_is_no_obstacle(shim, scenario):
    assert is_swapped_in(shim, scenario)


def test_an_unknown_device_is_an_obstacle_unless_pause_is_on(shim):
    """These are merely opened, which does nothing."""
    devices = ["/dev/loop-control", "/dev/userfaultfd", "/dev/vga_arbiter", "/dev/autofs"]
    device = next((path for path in devices if os.access(path, os.R_OK)), "missing")
    assert obstacle_in(shim, "opens_device", device) == "device"
    assert is_swapped_in(shim, "opens_device", device, pause="on")


@pytest.mark.parametrize("name", ["libibverbs.so.1", "libuct.so.0", "libcuda.so.1"])
def test_a_library_that_is_merely_loaded_is_no_obstacle(shim, name):
    assert is_swapped_in(shim, "be_paused", env={"LD_PRELOAD": f"{LIBRARY} {library(name=name)}"})


def test_a_ring_is_found_although_it_is_not_mapped(shim):
    assert obstacle_in(shim, "sets_up_ring_unseen") == "async_io"


@pytest.mark.parametrize(
    "launch",
    [
        {"PMIX_RANK": 0},
        {"FLUX_TASK_RANK": 0, "FLUX_JOB_SIZE": 2},
        {**STEP, "SLURM_STEP_NUM_TASKS": 1, "PMI_RANK": 0, "PMI_SIZE": 2},
        {**STEP, "SLURM_STEP_NUM_TASKS": 2},
    ],
    ids=["no_size", "flux", "mpiexec_in_a_step", "srun"],
)
def test_rank_zero_has_peers(shim, launch):
    assert obstacle_in(shim, "press_in_vain", env=launch) == "mpi_init"


@pytest.mark.parametrize(
    "launch",
    [BATCH_SCRIPT, {**STEP, "PMIX_RANK": 0, "SLURM_STEP_NUM_TASKS": 1}],
    ids=["batch_script", "one_task"],
)
def test_rank_zero_may_be_alone(shim, launch):
    assert is_swapped_in(shim, "be_paused", env=launch)
