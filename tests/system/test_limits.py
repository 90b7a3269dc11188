"""The limits that a job really has, and what happens when they change under it."""

import ctypes
import resource
import select
from pathlib import Path

import pytest

from guests import OPENBLAS, FakeHost, guest, read_until_waiting, resume, steps, wait_until
from harness import LIBRARY, MIB, read_stats, run, shim_variables, started

IN_CLOSE_NOWRITE = 0x10


def test_with_no_options_the_jobs_own_limit_is_used(shim, spill_dir, tmp_path):
    command = steps("alloc 30M fill alloc 100M fill gemm 3600 3600 2 check")
    host = FakeHost(tmp_path, limit_mib=96)
    variables = {**host.variables, "TMPDIR": spill_dir}
    result = shim(command, env=variables, dirs=None)
    assert result.stdout.split() == ["heap", "disk"]
    assert (result.stats["limit_source"], result.stats["limit_bytes"]) == ("cgroup", 96 * MIB)
    assert result.stats["routines"]["dgemm"]["blocked_calls"] == 1
    host.set_limit(1024)
    assert shim(command, env=variables, dirs=None).stats["peak_spilled_bytes"] == 0


def test_promised_bytes_count_once_and_come_back(shim):
    def places(script):
        return shim(steps(script), limit="128M", pause="off").stdout.split()

    assert places("alloc 50M alloc 50M") == ["heap", "disk"]
    assert places("alloc 50M free alloc 50M") == ["heap", "heap"]
    assert places("alloc 50M fill alloc 20M") == ["heap", "heap"]
    assert places("alloc 50M grow 70M alloc 20M") == ["heap", "heap", "disk"]


def test_what_could_be_resident_stays_on_the_heap_and_takes_no_disk_untouched(shim):
    result = shim(steps("alloc 50M alloc 50M alloc 90M alloc 120M"), limit="128M")
    assert result.stdout.split() == ["heap", "heap", "heap", "disk"]
    assert result.stats["peak_spilled_bytes"] == 120 * MIB


@pytest.mark.parametrize("limit_mib, threads", [(200, 1), (320, 1), (330, 2), (420, 2)])
def test_ulimit_d_leaves_openblas_its_buffers(shim, limit_mib, threads):
    """OpenBLAS retries for ever if it can't map them. The blocks would fill what it needs."""
    script = "alloc 40M " * 10 + "gemm 1500 1500 300"
    limits = {resource.RLIMIT_DATA: limit_mib * MIB}
    variables = {"OPENBLAS_NUM_THREADS": threads}
    result = shim(steps(script, OPENBLAS), rlimits=limits, env=variables, timeout=60)
    assert "disk" in result.stdout and "refused" not in result.stdout
    spilled = [site["module"] for site in result.stats["sites"] if site["peak_spilled_bytes"]]
    assert not [module for module in spilled if "openblas" in module]


def test_ulimit_d_too_small_for_the_buffer_spills_it(shim):
    limits = {resource.RLIMIT_DATA: 64 * MIB}
    command = steps("gemm 600 600 300", OPENBLAS)
    result = shim(command, rlimits=limits, env={"OPENBLAS_NUM_THREADS": 1}, timeout=60)
    largest = result.stats["sites"][0]
    assert "openblas" in largest["module"] and largest["peak_spilled_bytes"] >= 128 * MIB


def test_ulimit_v_is_named_as_what_spilling_cannot_lift(shim):
    command = steps("alloc 60M fill alloc 400M check")
    limits = {resource.RLIMIT_AS: 256 * MIB}
    result = shim(command, rlimits=limits, limit="32M")
    assert run(command, rlimits=limits).stdout.split() == ["heap", "refused"]
    assert result.stdout.split() == ["disk", "refused"]
    assert "raise `ulimit -v` from 256.0 MiB" in result.stderr
    assert "spilling can't help" in result.stderr


def resident_mib(process, field="VmRSS"):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


def test_a_transposing_copy_does_not_thrash(shim):
    """With read-around left on, each of its 3,500 columns would bring in the whole source."""
    script = "alloc 96M hugepage fill alloc 96M hugepage transpose"
    stats = shim(steps(script), limit="96M", page_cache="drop", timeout=240).stats
    assert stats["peak_spilled_bytes"] == 192 * MIB
    assert stats["disk_read_bytes"] + stats["disk_written_bytes"] < 20 * 192 * MIB


class Neighbourhood:
    """A job in a cgroup whose allowance the test changes, while the job waits."""

    def __init__(self, tmp_path, spill_dir):
        self.host = FakeHost(tmp_path / "host", limit_mib=128)
        self.stats = tmp_path / "stats.json"
        self.variables = {
            **shim_variables(dirs=spill_dir, stats=self.stats, page_cache="drop"),
            **self.host.variables,
        }

    def change_limit(self, limit_mib):
        """Returns once the job has read it twice, and so has finished the first reading."""
        self.host.set_limit(limit_mib)
        path = self.host.root / "sys/fs/cgroup/job/memory.max"
        libc = ctypes.CDLL(None)
        with open(libc.inotify_init(), "rb", buffering=0) as events:
            assert libc.inotify_add_watch(events.fileno(), bytes(path), IN_CLOSE_NOWRITE) >= 0
            for _ in range(2):
                assert select.select([events], [], [], 60)[0], "the job does not read its limit"
                events.read(4096)


def test_blocks_narrow_mid_call_and_the_next_call_widens(tmp_path, spill_dir):
    job = Neighbourhood(tmp_path, spill_dir)
    pausing = guest("pausing_blas.c", "-shared", "-fPIC", "-Wl,--no-as-needed")
    variables = {**job.variables, "LD_PRELOAD": f"{LIBRARY} {pausing}"}
    script = "alloc 200M gemm 4000 6000 2 wait gemm 4000 6000 2 wait"

    def rest_of_call():
        elements = []
        while resume(process) or (lines := read_until_waiting(process)):
            elements.append(int(lines[0]))
        return elements

    with started(steps(script), env=variables) as process:
        first = int(read_until_waiting(process)[-1])
        job.change_limit(32)
        squeezed = rest_of_call()
        job.change_limit(128)
        recovered = rest_of_call()
        resume(process)
        assert process.wait() == 0
    assert first + sum(squeezed) == sum(recovered) == 4000 * 6000
    # The block after the first may be on its way in already.
    assert max(squeezed[1:]) < first * 0.9
    assert max(recovered) >= first * 0.9


@pytest.mark.parametrize("pause, place", [("auto", "heap"), ("off", "disk")])
def test_the_cache_shrinks_and_grows_with_the_allowance(tmp_path, spill_dir, pause, place):
    job = Neighbourhood(tmp_path, spill_dir)
    job.variables["SPILLWAY_PAUSE"] = pause
    job.host.set_limit(160)
    with started(steps("alloc 120M fill wait check check wait"), env=job.variables) as process:
        assert read_until_waiting(process) == [place]
        assert resident_mib(process) > 80
        job.change_limit(48)
        wait_until(lambda: resident_mib(process) < 48)
        job.change_limit(400)
        resume(process)
        read_until_waiting(process)
        assert resident_mib(process) > 120


@pytest.mark.parametrize("shape", ["4000 4000 64", "20000 1200 64"])
def test_the_measured_peak_stays_under_the_plans_estimate(spill_dir, tmp_path, shape):
    """The peak is counted from the first block on: before it, the program fills its matrices."""
    pausing = guest("pausing_blas.c", "-shared", "-fPIC", "-Wl,--no-as-needed", blas=OPENBLAS)
    options = {"limit": "96M", "page_cache": "drop", "stats": tmp_path / "stats.json"}
    variables = {**shim_variables(**options, dirs=spill_dir), "LD_PRELOAD": f"{LIBRARY} {pausing}"}
    peaks = []
    with started(steps(f"gemm {shape} wait", OPENBLAS), env=variables) as process:
        while read_until_waiting(process):
            if not peaks:
                Path(f"/proc/{process.pid}/clear_refs").write_text("5")
            peaks.append((resident_mib(process, "VmHWM"), resident_mib(process, "RssAnon")))
            resume(process)
        resume(process)
        assert process.wait() == 0
    (stats,) = read_stats(tmp_path / "stats.json")
    plan = stats["threads"][0]["dispatches"][0]["plan"]
    assert len(peaks) > 2 and plan["policy_shortfall_bytes"] == 0
    assert max(anonymous for _, anonymous in peaks) * MIB <= plan["process_peak_bytes"] <= 96 * MIB
    assert peaks[-1][0] <= 96
