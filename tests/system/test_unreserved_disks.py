"""A filesystem that can't reserve space, where a write to a pool on a full disk is a SIGBUS."""

import pytest
from guests import after_spillway, steps
from harness import COMMAND, MIB, program, run

SCRIPT = "alloc 100M fill check"


def on_zfs(shim, script, env, **options):
    return shim(steps(script), env={**after_spillway("zfs.c"), **env}, limit="48M", **options)


@pytest.mark.parametrize(
    "env", [{}, {"ZFS_IS_HIDDEN": 1}, {"ZFS_IS_BTRFS": 1}], ids=["plain", "under an overlay", "btrfs"]
)
def test_a_default_folder_takes_only_swapped_memory(shim, spill_dir, env):
    result = on_zfs(shim, SCRIPT, {"TMPDIR": spill_dir, **env}, dirs=None, when_full="fail")
    assert result.stdout.split() == ["heap"]
    assert result.stats["swap"]["peak_swapped_bytes"] > 50 * MIB
    assert "so only swapped memory goes there" in result.stderr
    assert "fits nowhere" not in result.stderr


def test_static_arrays_are_swapped_there_too(shim, spill_dir):
    env = {**after_spillway("zfs.c"), "TMPDIR": spill_dir}
    result = shim([program("record/statics.f")], env=env, limit="48M", dirs=None)
    assert float(result.stdout) == 3000**2 and "fits nowhere" not in result.stderr
    assert result.stats["swap"]["peak_swapped_bytes"] > 20 * MIB


def test_what_could_not_be_swapped_there_fits_nowhere(shim, spill_dir):
    script, env = "alloc 100M alloc 100M alloc 100M", {"TMPDIR": spill_dir, "ZFS_FREE_MIB": 256}
    result = on_zfs(shim, script, env, dirs=None, when_full="fail")
    assert result.stdout.split() == ["heap", "heap", "refused"]
    assert result.stderr.count("fits nowhere") == 1


def test_with_no_pause_the_memory_stays_on_the_heap(shim, spill_dir):
    result = on_zfs(shim, SCRIPT, {"TMPDIR": spill_dir}, dirs=None, pause="off")
    assert result.stdout.split() == ["heap"] and "can't reserve space" in result.stderr


def test_a_named_folder_is_used_but_never_promised_twice(shim):
    script = "alloc 100M alloc 100M alloc 100M"
    result = on_zfs(shim, script, {"ZFS_FREE_MIB": 256}, when_full="fail")
    assert result.stdout.split() == ["disk", "disk", "refused"]
    assert "so the job fails if the disk fills" in result.stderr


def test_temporary_records_keep_off_it(spill_dir):
    """A job writes its record through a mapping, and would die of SIGBUS if the disk filled."""
    env = {"LD_PRELOAD": program("guest/zfs.c", "-shared", "-fPIC"), "TMPDIR": spill_dir}
    script = 'stat --file-system --format=%T "$SPILLWAY_RUN_FOLDER"'
    assert run([COMMAND, "run", "sh", "-c", script], env=env).stdout == "tmpfs\n"
