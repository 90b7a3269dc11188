"""Builds and runs the programs in tests/programs/pause/. pauser.h says where their pauses come from."""

import pytest

from harness import BUILD, program
from swapping import LACKS_FEATURE

UNDER_LIBRARY = {"env": {"PAUSES": "library"}, "limit": "32M"}
CONSTANTLY = {"env": {"PAUSES": "constant"}}


def pause_program(source):
    flags = [BUILD / "libcore.a", "-Wl,--gc-sections,--wrap=kernel_folder_numbers", "-lutil", "-lrt"]
    return program([f"pause/{source}", "pause/pauser.c"], *flags)


def swappable_program(source):
    """For UNDER_LIBRARY."""
    return program([f"pause/{source}", "pause/no_pauser.c"], "-lutil", "-lrt")


def passes(runner, command, **options):
    """`runner` is harness.run or the fixture `shim`."""
    result = runner(command, check=False, timeout=40, **options)
    if result.returncode == LACKS_FEATURE:
        pytest.skip(f"this machine or user can't run {command}")
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr
    return result
