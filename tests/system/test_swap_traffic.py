"""What the swap costs in resident memory and in reads, mostly under a limit of 64 MiB."""

import pytest

from guests import calls_seen, refusing
from harness import MIB, PYTHON, require
from peaks import assert_below, assert_within
from swapping import device_library, play, was_swapped

pytestmark = pytest.mark.alone


def costs(shim, scenario):
    """The bytes read and the waits for the disk, for each part that the scenario measures."""
    result = play(shim, "access.c", scenario, limit="64M")
    assert was_swapped(result)
    return result, [tuple(map(int, line.split())) for line in result.stdout.splitlines()]


def test_a_sweep_stays_within_the_limit(shim):
    result, _ = costs(shim, "sweeps")
    assert_within(result.stats["peak_rss_bytes"], 64 * MIB)


def sweep_despite(shim, *rules):
    def refused(command, **options):
        return shim(refusing(rules, command), **options)

    return play(refused, "access.c", "sweeps", limit="64M")


def test_the_limit_holds_while_a_drop_of_page_cache_waits(shim):
    result = sweep_despite(shim, "slow-drop")
    assert calls_seen(result)["slow-drop"][1] > 0 and was_swapped(result)
    assert_within(result.processes[0]["peak_rss_bytes"], 64 * MIB)


def test_a_helper_that_can_add_no_thread_drops_the_page_cache_itself(shim):
    """The first two calls make the helper."""
    usual, alone = sweep_despite(shim), sweep_despite(shim, "clone+3")
    assert calls_seen(usual)["clone"] == (3, 0) and calls_seen(alone)["clone"][1] > 0
    assert_within(int(alone.stdout.split()[0]), 1.15 * 64 * MIB)


def test_guard_pages_keep_only_their_own_units_in_memory(shim):
    result, _ = costs(shim, "has_guard_pages")
    assert_within(result.stats["peak_rss_bytes"], 64 * MIB)


def test_scattered_touches_read_single_pages_until_a_sweep_comes(shim):
    _, [(scattered_bytes, waits), (_, sweep_waits)] = costs(shim, "scatters_and_then_sweeps")
    assert scattered_bytes < waits * 32 * 1024
    assert sweep_waits < 192 * MIB / 4096 / 4


def test_a_walk_across_planes_is_read_ahead(shim):
    result, [(_, waits)] = costs(shim, "walks_planes")
    assert waits < 160 * MIB / 4096 / 3
    # The walk and the check after it each go over the data once, and the walk has to be noticed.
    assert result.stats["disk_read_bytes"] < 3 * 160 * MIB
    assert_within(result.stats["peak_rss_bytes"], 64 * MIB)


def test_a_hot_table_beside_a_fill_is_read_only_once(shim):
    runs = [costs(shim, "reads_a_table_beside_a_fill")[1] for _ in range(2)]
    assert min(read_bytes for [(read_bytes, _)] in runs) < 3 * 3 * MIB


def test_nothing_reads_single_pages_once_the_swap_has_ended(shim):
    env = {"DEVICE_LIBRARY": device_library()}
    result = play(shim, "access.c", "scatters_until_the_swap_ends", limit="64M", env=env)
    assert result.stats["swap"]["obstacle"] == "device"


# The second fits only once its libraries have given up the pages that they no longer use.
@pytest.mark.parametrize("scenario", ["settles", "settles_tightly"])
def test_a_job_that_has_stopped_growing_may_keep_nearly_all_of_its_limit(shim, scenario):
    result, [(read_bytes, _)] = costs(shim, scenario)
    assert read_bytes < 32 * MIB
    assert_within(result.stats["peak_rss_bytes"], 64 * MIB)


def test_a_job_that_frees_and_refills_keeps_its_margin(shim):
    result, _ = costs(shim, "refills")
    assert_below(result.stats["peak_rss_bytes"], 64 * MIB * 31 / 32)


def test_a_strided_copy_does_not_fill_a_new_array_at_one_stroke(shim):
    require("/usr/lib/python3/dist-packages/scipy")
    script = """if True:
        import numpy, time
        from scipy.linalg.blas import dcopy
        held, fresh = numpy.ones(8 << 20), numpy.empty(2800 * 2800)
        time.sleep(0.5)
        dcopy(numpy.ones(2800), fresh, incy=2800)
        middle = fresh.ctypes.data + fresh.nbytes // 2
        for line in open("/proc/self/smaps"):
            name, *rest = line.split()
            if not name.endswith(":"):
                start, end = (int(each, 16) for each in name.split("-"))
            elif name == "VmFlags:" and start <= middle < end:
                print(*rest)"""
    result = shim([PYTHON, "-c", script], env={"OPENBLAS_NUM_THREADS": 1}, limit="160M")
    assert result.stdout and "hg" not in result.stdout.split()
