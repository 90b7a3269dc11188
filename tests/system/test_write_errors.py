"""A write to a spill file that fails is never silent. The kernel reports it once, to any caller."""

import errno
import signal

import pytest

from guests import ALL_SPILLS, after_spillway, read_until_waiting, refusing, said, steps
from harness import shim_variables, started

LOST = "a write to the spill file failed"
CACHED = {**ALL_SPILLS, "page_cache": "auto"}


def failing(file, error):
    return {**after_spillway("filesystem.c"), "FAILED_WRITE": f"{file},{error}"}


@pytest.mark.parametrize(
    "script, options",
    [
        ("alloc 100M fill check", ALL_SPILLS),
        ("gemm 2500 2500 2", {**ALL_SPILLS, "guard": None}),
        ("alloc 9M", CACHED),
        ("alloc 9M fill fork", CACHED),
    ],
    ids=["evicted", "in-a-call", "at-exit", "before-a-fork"],
)
@pytest.mark.parametrize("error, fix", [(errno.EIO, "check the disk"), (errno.ENOSPC, "free some")])
def test_lost_data_is_explained_and_ends_the_job(shim, script, options, error, fix):
    result = shim(steps(script), env=failing(1, error), **options, check=False)
    assert result.returncode == -signal.SIGABRT
    assert LOST in result.stderr and f"Fix: {fix}" in result.stderr
    assert not {"dropped", "forked"} & set(result.stdout.split())


@pytest.mark.parametrize("script", ["alloc 9M", "gemm 2500 2500 2"])
def test_on_an_overlay_too(shim, script):
    variables = {**failing(1, errno.EIO), "FILESYSTEM": 0x794C7630}
    result = shim(steps(script), env=variables, **ALL_SPILLS, check=False)
    assert result.returncode == -signal.SIGABRT and LOST in result.stderr


def test_a_write_that_the_kernel_began_by_itself_is_noticed_too(spill_dir, tmp_path):
    variables = {**shim_variables(**CACHED, dirs=spill_dir), **failing(1, errno.EIO)}
    trigger = tmp_path / "now"
    command = steps("alloc 9M fill wait")
    with started(command, env={**variables, "FAILS_ONCE_THERE_IS": trigger}) as job:
        read_until_waiting(job)
        trigger.touch()
        assert job.wait(timeout=60) == -signal.SIGABRT
        assert LOST in job.stderr.read()


@pytest.mark.parametrize("error", [errno.EIO, errno.EDQUOT])
def test_a_reservation_by_writing_fails(shim, error):
    command = refusing(["no-fallocate"], steps("alloc 12M alloc 12M fill check"))
    result = shim(command, env=failing(1, error), **ALL_SPILLS, when_full="fail")
    assert said(result) == ["refused", "disk"]
    assert "fits nowhere" in result.stderr and LOST not in result.stderr


def test_a_reservation_does_not_swallow_the_error_of_live_data(spill_dir, tmp_path):
    variables = {**shim_variables(**CACHED, dirs=spill_dir), **failing(1, errno.EIO)}
    trigger = tmp_path / "now"
    # With no threads of ours, the reservation is the first to ask.
    command = refusing(["no-fallocate", "clone3"], steps("alloc 9M fill wait alloc 9M"))
    with started(command, env={**variables, "FAILS_ONCE_THERE_IS": trigger}) as job:
        read_until_waiting(job)
        trigger.touch()
        stdout, stderr = job.communicate("\n", timeout=60)
    assert job.returncode == 128 + signal.SIGABRT and LOST in stderr
    assert not {"disk", "refused", "heap"} & set(stdout.split())


def test_a_fork_whose_copy_is_not_written_fails(shim):
    options = {**ALL_SPILLS, "pause": "off"}
    result = shim(steps("alloc 12M fill fork check"), env=failing(2, errno.EIO), **options)
    assert result.stdout.split() == ["disk", "refused"]
    assert "fork can't copy the memory" in result.stderr and "Input/output error" in result.stderr


def test_a_write_that_was_only_put_off_loses_nothing(shim):
    result = shim(steps("alloc 100M fill check"), env=failing(1, errno.ENOMEM), **ALL_SPILLS)
    assert result.stdout.startswith("disk\n") and result.stderr.count("spillway:") == 0
