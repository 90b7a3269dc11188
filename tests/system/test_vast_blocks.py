"""A block that is many times the limit takes disk only for what is touched, until it is an array."""

import subprocess

import pytest

from guests import FakeHost
from harness import MIB, PYTHON, require
from peaks import assert_within
from swapping import play

pytestmark = pytest.mark.alone


def test_a_buffer_that_is_hardly_touched_takes_little_disk(shim):
    stats = play(shim, "vast.c", "touches_both_ends", limit="64M").stats
    assert 0 < stats["peak_spilled_bytes"] <= 100 * MIB
    assert_within(stats["peak_rss_bytes"], 64 * MIB)


def test_a_block_that_is_filled_moves_to_a_pool_and_loses_no_write(shim):
    assert_within(play(shim, "vast.c", "fills_it", limit="64M").stats["peak_rss_bytes"], 64 * MIB)


@pytest.mark.parametrize("scenario", ["reads_into_it", "reads_a_stream_into_it", "discards_part_of_it"])
def test_a_block_on_trial_stays_within_the_limit(shim, scenario):
    """These fill 200 MiB at full speed, so one run in twenty is a few MiB over: see limits.md."""
    peaks = [play(shim, "vast.c", scenario, limit="64M").stats["peak_rss_bytes"] for _ in range(3)]
    assert min(peaks) <= 64 * MIB and max(peaks) < 100 * MIB


def test_a_block_that_is_too_thinly_touched_to_be_swapped_moves_to_a_pool(shim):
    assert play(shim, "vast.c", "touches_it_thinly").stats["peak_spilled_bytes"] > 2048 * MIB


def test_under_an_address_limit_a_vast_block_is_spilled_at_once(shim):
    command = ["sh", "-c", 'ulimit -v 99000000 && exec "$0" -c "bytes(1100 << 20)"', PYTHON]
    assert shim(command, limit="64M").stats["peak_spilled_bytes"] >= 1100 * MIB


def test_under_a_cgroup_a_vast_block_is_spilled_at_once(shim, tmp_path):
    script = "import time; held = b'x' * (40 << 20); time.sleep(0.3); bytes(3000 << 20)"
    result = shim([PYTHON, "-c", script], env=FakeHost(tmp_path, limit_mib=64).variables)
    assert result.stats["peak_spilled_bytes"] >= 3000 * MIB


def test_a_calls_operand_moves_to_a_pool_at_once(shim):
    require("/usr/lib/python3/dist-packages/numpy")
    script = """if True:
        import numpy
        product, column = numpy.empty((17000, 12000)), numpy.arange(17000.0)[:, None] + [0, 0]
        product[-1, -1] = -1
        numpy.matmul(column, numpy.ones((2, 12000)), out=product)
        print(*product[::4000, 7], product[-1, -1])"""
    result = shim([PYTHON, "-c", script], env={"OPENBLAS_NUM_THREADS": 1}, limit="96M")
    assert result.stdout.split() == [str(2.0 * row) for row in (*range(0, 17000, 4000), 16999)]
    assert result.stats["swap"]["written_bytes"] < 64 * MIB


def test_sort_stays_within_the_limit_and_takes_disk_for_its_input(shim, tmp_path):
    lines = tmp_path / "lines"
    lines.write_text("".join(f"{number * 48271 % 2147483647:048}\n" for number in range(10**6)))
    command = ["sort", "--parallel=1", "--buffer-size=3G", lines]
    env = {"LC_ALL": "C"}
    result = shim(command, env=env, limit="64M")
    assert result.stdout == subprocess.check_output(command, env=env, text=True)
    assert 0 < result.stats["peak_spilled_bytes"] <= 3 * lines.stat().st_size
    assert_within(result.stats["peak_rss_bytes"], 64 * MIB)
