"""Blocks that were admitted because they could be swapped move to a pool once they can't."""

import os
import tempfile
from pathlib import Path

import pytest

from guests import REFERENCE_BLAS, refusing
from harness import MIB, SYSTEM_LIBRARIES, program, read_stats
from peaks import assert_within
from swapping import LACKS_FEATURE, device_library


def late_obstacle(scenario):
    blas = SYSTEM_LIBRARIES / REFERENCE_BLAS
    return [program("swap/late_obstacle.c", blas, f"-Wl,-rpath,{blas.parent}"), scenario]


@pytest.mark.alone
@pytest.mark.parametrize(
    "scenario, obstacle",
    [
        ("device_before_any_use", "device"),
        ("device_after_swapping", "device"),
        ("device_with_many_blocks", "device"),
        ("blocks_still_act_as_heap", "device"),
        ("ring", "async_io"),
        ("other_user", "ptrace"),
        ("no_tracers", "ptrace"),
        ("raw_code_after_swapping", "raw_runtime"),
    ],
)
def test_job_keeps_to_its_limit_and_says_why_it_was_not_swapped(shim, scenario, obstacle):
    command = late_obstacle(scenario)
    variables = {
        "DEVICE_LIBRARY": device_library(),
        "RAW_LIBRARY": program("guest/raw_calls.c", "-shared", "-fPIC", "-DRAW_GO_DISCARD"),
    }
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        os.chmod(folder, 0o777)
        options = {"limit": "96M", "dirs": folder, "stats": f"{folder}/stats.json"}
        result = shim(command, env=variables, page_cache="drop", check=False, **options)
        result.processes = read_stats(*Path(folder).glob("stats.json"))
    if result.returncode == LACKS_FEATURE:
        pytest.skip(f"this machine or user can't run {scenario}")
    assert result.returncode == 0, result.stderr
    assert result.stats["swap"]["obstacle"] == obstacle
    # An open device may have pinned what was resident by then, so that stays.
    pinned_bytes = 96 * MIB if scenario == "device_after_swapping" else 0
    assert_within(result.stats["peak_rss_bytes"] - pinned_bytes, 96 * MIB)
    assert result.stats["peak_spilled_bytes"] > 96 * MIB


def test_buffers_do_not_move_while_io_uring_registers_them(shim):
    """The ring ends the swap, and the call is held up so that the blocks move meanwhile."""
    command = refusing(["slow-register"], late_obstacle("fixed_buffers"))
    result = shim(command, limit="96M", check=False)
    if result.returncode == LACKS_FEATURE:
        pytest.skip("this machine or user has no io_uring")
    assert result.returncode == 0, result.stderr
    assert result.processes[0]["peak_spilled_bytes"] > 96 * MIB
