"""Spilled pages can be mapped over, unmapped, moved and advised as those of the heap can."""

import pytest

from guests import ALL_SPILLS, EXPECT_SPILL, guest, scenarios
from harness import program, require, run
from swapping import LACKS_FEATURE
from test_direct_io import WARNING

ONLY_SPILLED = ("hole_stays_its_new_owners", "mapping_beside_a_block_is_never_handed_out")


@pytest.mark.parametrize("pause", ["auto", "off"])
@pytest.mark.parametrize("scenario", scenarios("pages.c"))
def test_spilled_pages_act_as_the_heaps_do(shim, scenario, pause):
    command = [guest("pages.c"), scenario]
    if scenario not in ONLY_SPILLED:
        alone = run(command, check=False)
        if alone.returncode == LACKS_FEATURE:
            pytest.skip(f"this machine or user can't run {scenario}")
        assert alone.returncode == 0, alone.stderr
    result = shim(command, env=EXPECT_SPILL, pause=pause, **ALL_SPILLS)
    assert result.stats["peak_spilled_bytes"] > 0
    assert WARNING not in result.stderr


@pytest.mark.parametrize(
    "kind, places",
    [
        ("RAW_DISCARD", "heap heap"),
        ("RAW_MAP", "heap heap"),
        ("RAW_FORK", "heap heap"),
        ("RAW_REGISTER", "heap heap"),
    ],
)
def test_blocks_that_raw_calls_could_harm_stay_out_of_pools(shim, kind, places):
    require("/usr/include/liburing.h")
    result = shim([program("guest/raw_calls.c", f"-D{kind}")], **ALL_SPILLS)
    assert result.stdout == f"{places}\n" and "stay on the heap" in result.stderr


@pytest.mark.parametrize("binding", ["now", "lazy"])
def test_liburing_registers_spilled_buffers(shim, binding):
    require("/usr/include/liburing.h")
    command = [program("guest/raw_calls.c", "-DLIBURING", "-luring", f"-Wl,-z,{binding}")]
    result = shim(command, **ALL_SPILLS)
    assert result.stdout == "disk disk\n" and WARNING not in result.stderr
