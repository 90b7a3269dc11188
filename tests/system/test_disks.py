"""Spill folders and their files: full disks, filesystems that lack things, and what is left."""

import os
import re
import resource
import signal
import stat
import tempfile

import pytest

from guests import ALL_SPILLS, EXPECT_SPILL, calls_seen, guest, read_until_waiting, refusing
from guests import resume, said, spill_files, steps, wait_until
from harness import MIB, read_stats, require, run, shim_variables, started

SIZE = r"([\d.]+) ([KMG]iB|B|bytes)"
UNITS = {"B": 1, "bytes": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}


def sizes_in(template, text):
    """The sizes, in MiB, that stand where the template has a #."""
    found = re.search(re.escape(template).replace(r"\#", SIZE), text)
    assert found, f"{template!r} is not in:\n{text}"
    return [float(n) * UNITS[u] / MIB for n, u in zip(found.groups()[::2], found.groups()[1::2])]


def spilling_to(folder, command):
    return started(command, env=shim_variables(**ALL_SPILLS, dirs=folder))


def reserved_mib(process, folder):
    return sum(file.stat().st_blocks for file in spill_files(process.pid, folder)) * 512 // MIB


@pytest.mark.parametrize("when_full, outcome", [("fail", "refused"), ("try", "heap")])
def test_what_fits_nowhere_is_explained_term_by_term(shim, spill_dir, when_full, outcome):
    script = "alloc 20M alloc 60M fill alloc 90M"
    options = {"limit": "64M", "spill_limit": "100M", "when_full": when_full}
    result = shim(steps(script), **options)
    assert result.stdout.split() == ["heap", "disk", outcome]
    assert re.search(r"90.0 MiB for steps\S*.* fits nowhere", result.stderr)
    assert ("at the job's risk" in result.stderr) == (when_full == "try")
    usable, limit, used, reserve, promised, leased = sizes_in(
        "# usable = # limit - # in use - # reserve - # promised - # leased", result.stderr
    )
    assert (limit, round(promised), leased) == (64, 20, 0)
    assert usable == pytest.approx(limit - used - reserve - promised, abs=0.25)
    disk = f"{spill_dir} # free, of which we may take # (# spill_limit - # spilled)"
    assert sizes_in(disk, result.stderr)[1:] == [40, 100, 60]
    counter = "full_tried" if when_full == "try" else "full_refused"
    assert result.stats["counters"][counter] == 1

    advice = "SPILL_LIMIT to over #, or raise the limit to #"
    more_disk, more_memory = sizes_in(advice, result.stderr)
    for fix in ({"spill_limit": f"{more_disk + 1}M"}, {"limit": f"{more_memory + 1}M"}):
        assert shim(steps(script), **{**options, **fix}).stderr == ""


def test_a_refused_realloc_keeps_the_data(shim):
    script = "alloc 12M fill grow 80M check free alloc 512 fill grow 80M check"
    result = shim(steps(script), **ALL_SPILLS, spill_limit="20M", when_full="fail")
    assert result.stdout.split() == ["disk", "refused", "heap", "refused"]


def test_the_window_is_waived_before_anything_is_refused(shim):
    result = shim(steps("alloc 46M fill check"), limit="64M", spill_limit="1M", when_full="fail")
    assert (result.stdout, result.stderr) == ("heap\n", "")


def test_a_program_that_retries_does_not_flood_its_log(shim):
    result = shim(steps("alloc 90M " * 20), **ALL_SPILLS, spill_limit="1M", when_full="fail")
    assert result.stderr.count("fits nowhere") == 3
    assert result.stats["counters"]["full_refused"] == 20


@pytest.mark.parametrize(
    "rules, reason",
    [
        (["fallocate+2"], "No space left on device"),
        (["no-fallocate", "no-quota+7"], "Disk quota exceeded"),
        (["no-fallocate", "fdatasync+2"], "No space left on device"),
    ],
    ids=["local", "quota", "reported-late"],
)
def test_a_disk_that_fills_is_an_error_at_allocation(shim, spill_dir, rules, reason):
    command = refusing(rules, steps("alloc 12M fill alloc 12M alloc 2M grow 40M check"))
    result = shim(command, **ALL_SPILLS, when_full="fail")
    assert said(result) == ["disk", "refused", "refused", "refused"]
    assert f"{spill_dir} can't be used: {reason}" in result.stderr


def test_a_file_size_limit_raises_no_signal(shim):
    script = "alloc 10M fill alloc 10M fill fork alloc 40M check"
    limits = {resource.RLIMIT_FSIZE: 16 * MIB}
    result = shim(steps(script), **ALL_SPILLS, when_full="fail", rlimits=limits)
    assert result.stdout.split() == ["disk", "disk", "forked", "refused"]
    assert "File too large" in result.stderr


def test_a_full_disk_under_the_record_costs_only_the_record(shim, tmp_path):
    command = refusing(["fallocate=1"], steps("alloc 12M fill check"))
    result = shim(command, **ALL_SPILLS, record=tmp_path / "record")
    assert said(result) == ["disk"] and not list(tmp_path.iterdir())
    assert result.stderr.count("spillway:") == 1 and "No space left on device" in result.stderr


def test_space_is_reserved_before_use_and_again_before_reuse(spill_dir):
    script = "alloc 24M wait fill free wait alloc 24M wait grow 40M wait"
    with spilling_to(spill_dir, steps(script)) as process:
        for expected_mib in (24, 0, 24, 40):
            read_until_waiting(process)
            assert reserved_mib(process, spill_dir) == expected_mib
            resume(process)


def test_space_comes_back_after_the_program_closed_our_files(spill_dir):
    with spilling_to(spill_dir, steps("alloc 24M fill wait closeall free wait")) as process:
        read_until_waiting(process)
        (path,) = spill_files(process.pid, spill_dir)
        with open(path, "rb") as file:
            resume(process)
            read_until_waiting(process)
            assert os.fstat(file.fileno()).st_blocks * 512 < MIB


LACKS = {
    "tmpfile": ["no-tmpfile"],
    "fallocate": ["no-fallocate"],
    "punching": ["no-punch"],
    "direct": ["no-direct"],
    "asynchronous-io": ["io_setup"],
    "threads": ["clone3"],
    "proc": ["no-proc"],
    "everything": ["no-tmpfile", "no-fallocate", "no-direct", "ioctl", "no-sync-range"],
}


@pytest.mark.parametrize("lack", LACKS)
def test_a_host_that_lacks_something_still_spills(shim, lack):
    reuse = [guest("allocator.c"), "calloc_clears_reused_memory"]
    shim(refusing(LACKS[lack], reuse), **ALL_SPILLS, env=EXPECT_SPILL)
    result = shim(refusing(LACKS[lack], [guest("job.c")]), **ALL_SPILLS, when_full="fail")
    assert said(result) == ["right"]
    assert all(calls_seen(result)[rule][1] > 0 for rule in LACKS[lack])


def test_space_that_cannot_be_given_back_is_counted_and_used_again(shim):
    script = "alloc 24M fill free alloc 24M fill alloc 24M free calloc 12M calloc 12M fill fork"
    command = refusing(["no-punch", "fallocate+2"], steps(script))
    result = shim(command, **ALL_SPILLS, when_full="fail", pause="off")  # so that fork copies
    assert said(result) == ["disk", "disk", "refused", "disk", "disk", "refused"]


def test_folders_are_tried_in_order_with_the_reason(shim, spill_dir, tmp_path):
    (tmp_path / "file").touch()
    dirs = f"{tmp_path}/missing:{tmp_path}/file:{spill_dir}"
    result = shim(steps("alloc 9M fill check"), **ALL_SPILLS, dirs=dirs)
    assert result.stats["spill_folders"] == [str(spill_dir)]
    assert f"not spilling to {tmp_path}/missing: No such file or directory" in result.stderr
    assert f"not spilling to {tmp_path}/file: Not a directory" in result.stderr


def test_a_folder_that_refuses_passes_the_turn(shim, spill_dir):
    with tempfile.TemporaryDirectory(dir=spill_dir) as second:
        command = refusing(["fallocate=1"], steps("alloc 9M fill check"))
        result = shim(command, **ALL_SPILLS, dirs=f"{spill_dir}:{second}")
        assert said(result) == ["disk"] and result.processes[0]["spill_folders"] == [second]


@pytest.mark.parametrize("named_by", ["TMPDIR", "SPILLWAY_DIRS"])
def test_a_folder_that_is_removed_mid_run_is_replaced(spill_dir, tmp_path, named_by):
    first = spill_dir / "first"
    first.mkdir()
    variables = {**shim_variables(limit="32M", stats=tmp_path / "stats.json"), named_by: first}
    with started(steps("alloc 40M fill wait alloc 60M fill check free check"), env=variables) as job:
        assert read_until_waiting(job) == ["disk"]
        first.rmdir()
        stdout, stderr = job.communicate("\n", timeout=60)
    assert (job.returncode, stdout) == (0, "disk\n")
    lost, replacement = read_stats(tmp_path / "stats.json")[0]["spill_folders"]
    assert lost == str(first) and "0 B free" not in stderr
    assert f"can no longer spill to {first}: No such file or directory" in stderr
    assert f"spilling to {replacement} instead" in stderr


def test_a_lost_folder_gives_way_to_the_next_that_was_named(spill_dir, tmp_path):
    first = spill_dir / "first"
    first.mkdir()
    options = {**ALL_SPILLS, "dirs": f"{first}:{spill_dir}", "stats": tmp_path / "stats.json"}
    with started(steps("alloc 9M wait alloc 9M fill check"), env=shim_variables(**options)) as job:
        read_until_waiting(job)
        first.rmdir()
        assert "instead" not in job.communicate("\n", timeout=60)[1]
    assert read_stats(tmp_path / "stats.json")[0]["spill_folders"] == [str(first), str(spill_dir)]


def test_no_default_folder_is_tried_while_a_named_one_is_left(spill_dir):
    require("/dev/shm")
    first = spill_dir / "first"
    first.mkdir()
    options = {**ALL_SPILLS, "dirs": f"{first}:/dev/shm", "when_full": "fail"}
    command = refusing(["fallocate=2"], steps("alloc 9M wait alloc 9M"))
    with started(command, env=shim_variables(**options)) as job:
        read_until_waiting(job)
        first.rmdir()
        assert job.communicate("\n", timeout=60)[0].startswith("refused")


def test_a_memory_backed_folder_is_used_only_if_named(shim, spill_dir):
    require("/dev/shm")
    command = steps("alloc 9M fill check")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        result = shim(command, **ALL_SPILLS, dirs=None, env={"TMPDIR": memory}, cwd=spill_dir)
        (chosen,) = result.stats["spill_folders"]
        assert run(["stat", "-f", "-c", "%T", chosen]).stdout != "tmpfs\n"
        assert "it is memory, not a disk" in shim(command, **ALL_SPILLS, dirs=memory).stderr


@pytest.mark.parametrize("rules", [[], ["no-tmpfile"]], ids=["tmpfile", "unlinked"])
def test_files_are_private_and_gone_after_a_kill(spill_dir, rules):
    script = steps("alloc 2M fill alloc 12M fill wait")
    command = refusing(rules, ["/bin/sh", "-c", 'umask 0; echo $$; exec "$@"', "sh", *script])
    with spilling_to(spill_dir, command) as process:
        pid = int(read_until_waiting(process)[0])
        files = [file.stat() for file in spill_files(pid, spill_dir)]
        assert [(stat.S_IMODE(file.st_mode), file.st_nlink) for file in files] == [(0o600, 0)] * 2
        os.kill(pid, signal.SIGKILL)
        assert process.wait() == 128 + signal.SIGKILL
        assert not list(spill_dir.iterdir())


@pytest.mark.parametrize("pause", ["auto", "off"])
def test_what_fits_touches_no_disk(shim, pause):
    """With no swap to watch the limit for, it starts no thread either."""
    script = "gemm 900 900 2 alloc 20M fill grow 37M check fork"
    result = shim(refusing([], steps(script)), limit="80M", stats="off", pause=pause)
    assert said(result) == ["heap", "heap", "forked"]
    assert not {"no-tmpfile", "fallocate", "pwrite64"} & set(calls_seen(result))
    assert pause == "auto" or "clone3" not in calls_seen(result)


def test_a_writer_is_followed_to_the_disk(spill_dir):
    """Dirty pages leave the page cache with no pressure from the kernel."""
    require("fincore")
    with spilling_to(spill_dir, steps("alloc 160M fill wait")) as process:
        read_until_waiting(process)
        (path,) = spill_files(process.pid, spill_dir)
        cached = ["fincore", "--bytes", "--noheadings", "--output", "RES", path]
        wait_until(lambda: int(run(cached).stdout) <= 32 * MIB)


def test_more_small_allocations_than_one_file_holds(shim):
    result = shim(steps("many 17000 4"), **ALL_SPILLS, threshold="4K", when_full="fail")
    assert result.stdout == "17000\n" and result.stats["peak_spilled_bytes"] >= 17000 * 4096


def test_past_the_most_files_allocations_are_refused_clearly(shim):
    limits = {resource.RLIMIT_FSIZE: 2 * MIB}
    result = shim(steps("many 70 2M"), **ALL_SPILLS, when_full="fail", rlimits=limits)
    assert result.stdout == "64\n"
    assert "this process has 64 spill files, which is the most" in result.stderr


def test_past_the_most_folders_the_rest_are_named_as_unused(shim, spill_dir):
    dirs = ":".join([str(spill_dir)] * 16 + ["/seventeenth"])
    result = shim(steps("alloc 9M"), **ALL_SPILLS, dirs=dirs)
    assert result.stdout == "disk\n"
    assert "only the first 16 spill folders are used, and not /seventeenth" in result.stderr
