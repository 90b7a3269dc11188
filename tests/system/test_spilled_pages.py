"""Spilled pages can be mapped over, unmapped, moved and advised as those of the heap can."""

import pytest

from guests import ALL_SPILLS, EXPECT_SPILL, guest, scenarios
from harness import run
from swapping import LACKS_FEATURE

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
