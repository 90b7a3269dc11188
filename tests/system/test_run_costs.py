"""What `spillway run` does not do, since it would cost a job time."""

import re

import pytest

from harness import COMMAND, MIB, program, require, run, shim_variables
from records import actor, report


def files_opened(tmp_path, *command, env=None):
    require("strace")
    run(["strace", "-f", "-e", "trace=openat", "-o", tmp_path / "log", *command], env=env)
    return re.findall(r'openat\(\w+, "([^"]*)"', (tmp_path / "log").read_text())


def test_the_cgroups_limit_is_found_once_for_a_run(tmp_path):
    script = "/bin/true; /bin/true; /bin/true"
    opened = files_opened(tmp_path, COMMAND, "run", "--", "sh", "-c", script)
    assert opened.count("/proc/self/mountinfo") == 1


def test_a_process_in_another_cgroup_finds_its_own_limit(tmp_path):
    variables = [f"{name}={value}" for name, value in shim_variables().items()]
    command = ["env", *variables, "SPILLWAY_CGROUP_LIMIT=0 /elsewhere", "/bin/true"]
    assert "/proc/self/mountinfo" in files_opened(tmp_path, *command)


def page_faults_of_each(shell, *prefix):
    """For one more /bin/true in a loop, with those of the shell itself."""

    def in_all(count):
        loop = f"for i in $(seq {count}); do /bin/true; done"
        return int(run(["/usr/bin/time", "-f", "%R", *prefix, shell, "-c", loop]).stderr)

    return (in_all(220) - in_all(20)) / 200


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_small_process_takes_few_more_page_faults(shell):
    """Without shim/entry/start.ld there are some twenty more. bash forks, and sh uses vfork."""
    added = page_faults_of_each(shell, COMMAND, "run", "--") - page_faults_of_each(shell)
    assert added < {"sh": 42, "bash": 70}[shell], "`make start-layout` may mend it"


def test_a_small_process_maps_no_record(tmp_path):
    require("strace")
    script = "/bin/true; (:); /bin/true"
    run(["strace", "-f", "-e", "trace=mmap", "-o", tmp_path / "log", COMMAND, "run", "bash", "-c", script])
    log = (tmp_path / "log").read_text()
    assert "MAP_PRIVATE" in log and "MAP_SHARED|MAP_ANONYMOUS" not in log


def test_the_summary_opens_no_library_that_it_does_not_show(tmp_path):
    plugin = program("record/plugin.c", "-shared", "-fPIC", "-DALLOCATE=allocate1")
    (tmp_path / "plugin1.so").write_bytes(plugin.read_bytes())
    script = f"cd {tmp_path}; exec {actor()} hold 100 free plugin 1"
    opened = files_opened(tmp_path, COMMAND, "run", "--", "sh", "-c", script)
    assert len([path for path in opened if path.endswith("plugin1.so")]) == 1, "by the loader"


def test_brief_mappings_are_sampled_rarely_and_lasting_ones_still_count(tmp_path):
    run([program("record/brief_mappings.c")], env=shim_variables(record=tmp_path / "job.rec"))
    sites = {site["function"]: site for site in report(tmp_path / "job.rec")["sampled_sites"]}
    assert sites["brief"]["allocations"] < 5000
    assert sites["lasting"]["live_bytes"] == pytest.approx(200 * MIB, rel=0.1)
