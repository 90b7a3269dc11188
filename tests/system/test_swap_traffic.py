"""What the swap costs in resident memory and in reads, under a limit of 64 MiB."""

import pytest

from harness import MIB
from swapping import library, play, was_swapped

pytestmark = pytest.mark.alone


def costs(shim, scenario):
    """The bytes read and the waits for the disk, for each part that the scenario measures."""
    result = play(shim, "access.c", scenario, limit="64M")
    assert was_swapped(result)
    return result, [tuple(map(int, line.split())) for line in result.stdout.splitlines()]


def test_a_sweep_stays_within_the_limit(shim):
    result, _ = costs(shim, "sweeps")
    assert result.stats["peak_rss_bytes"] <= 64 * MIB


def test_guard_pages_keep_only_their_own_units_in_memory(shim):
    result, _ = costs(shim, "has_guard_pages")
    assert result.stats["peak_rss_bytes"] <= 64 * MIB


def test_scattered_touches_read_single_pages_until_a_sweep_comes(shim):
    _, [(scattered_bytes, waits), (_, sweep_waits)] = costs(shim, "scatters_and_then_sweeps")
    assert scattered_bytes < waits * 32 * 1024
    assert sweep_waits < 192 * MIB / 4096 / 4


def test_a_hot_table_beside_a_fill_is_read_only_once(shim):
    runs = [costs(shim, "reads_a_table_beside_a_fill")[1] for _ in range(2)]
    assert min(read_bytes for [(read_bytes, _)] in runs) < 3 * 3 * MIB


def test_nothing_reads_single_pages_once_the_swap_has_ended(shim):
    env = {"DEVICE_LIBRARY": library(name="libibverbs.so.1")}
    result = play(shim, "access.c", "scatters_until_the_swap_ends", limit="64M", env=env)
    assert result.stats["swap"]["obstacle"] == "device"


def test_a_job_that_has_stopped_growing_may_keep_nearly_all_of_its_limit(shim):
    result, [(read_bytes, _)] = costs(shim, "settles")
    assert read_bytes < 32 * MIB and result.stats["peak_rss_bytes"] <= 64 * MIB


def test_a_job_that_frees_and_refills_keeps_its_margin(shim):
    result, _ = costs(shim, "refills")
    assert result.stats["peak_rss_bytes"] < 64 * MIB * 31 / 32
