"""Runs the scenarios in tests/programs/swap/, under the limit that they are written for."""

from pathlib import Path

import pytest

from harness import program

LACKS_FEATURE = 77


def library(*flags, name):
    return program("swap/library.c", "-shared", "-fPIC", *flags, name=name)


def unknown_device():
    """A device that Spillway does not know. A descriptor of its path is enough, and does nothing."""
    names = ["loop-control", "userfaultfd", "vga_arbiter", "autofs", "kvm", "vsock"]
    found = [path for name in names if (path := Path("/dev", name)).is_char_device()]
    if not found:
        pytest.skip("this machine has only harmless devices")
    return found[0]


def device_library():
    """It opens a device as it is loaded."""
    flags = ["-shared", "-fPIC", f'-DDEVICE="{unknown_device()}"']
    return program("swap/device_library.c", *flags, name="libdriver.so")


def play(shim, source, scenario, variant="none", **options):
    command = [program(f"swap/{source}", "-fexceptions"), scenario, variant]
    result = shim(command, **{"limit": "32M", "timeout": 90, "check": False, **options})
    if result.returncode == LACKS_FEATURE:
        pytest.skip(f"this machine or user can't run {scenario} {variant}")
    assert result.returncode == 0, result.stderr
    return result


def was_swapped(result):
    """Whether one of the processes was paused and swapped, with nothing in the way."""
    return any(
        swap["pauses"] > 0 and swap["evicted_bytes"] > 0 and swap["obstacle"] is None
        for swap in (process["swap"] for process in result.processes)
    )
