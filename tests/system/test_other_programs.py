"""Programs that we did not write give the same output and status under Spillway as alone.

tools/bench/others.py lists them. `make test-programs` runs them all, and `make test` a sample.
"""

import os
import re
import shutil

import pytest

import records
from guests import ALL_SPILLS
from harness import COMMAND, MIB, conda, read_stats, run
from peaks import assert_within
from tools.bench.others import EVERYDAY, PROGRAMS

EVERY_PROGRAM = bool(os.environ.get("EVERY_PROGRAM"))
SAMPLE = {"luajit", "julia", "php", "jemalloc", "tcmalloc", "node-heap", "fio-fixedbufs"}
CHOSEN = [each for each in PROGRAMS if EVERY_PROGRAM or each in EVERYDAY or each.name in SAMPLE]
# Whether `spillway run` says this depends on how busy the machine is.
THRASHING = "running at the disk's speed"


def as_parameter(program):
    return pytest.param(program, id=program.name, marks=[pytest.mark.alone] * program.keeps_limit)


@pytest.fixture
def job_of(tmp_path):
    """Gives a function that runs a program, each time in a fresh copy of its folder."""
    inputs, work = tmp_path / "inputs", tmp_path / "work"

    def prepare(program, **sizes):
        if missing := program.missing():
            pytest.skip(f"{', '.join(missing)} is missing; `tools/setup.sh others` installs it")
        if program.conda:
            conda(program.conda)
        program.prepare(inputs, **sizes)

        def job(*prefix, runner=run, **options):
            shutil.rmtree(work, ignore_errors=True)
            shutil.copytree(inputs, work)
            command = [*prefix, "sh", "-c", program.command]
            variables = {**program.variables, **sizes}
            return runner(command, cwd=work, env=variables, check=False, timeout=180, **options)

        return job

    yield prepare
    shutil.rmtree(tmp_path)


def outcome(result, allowed=()):
    """What a user sees, less our messages that have some allowed words in their first line."""
    stderr = result.stderr
    for words in allowed:
        stderr = re.sub(rf"(?m)^spillway: .*{words}.*\n(  .*\n)*", "", stderr)
    return result.stdout, stderr, result.returncode


def processes_of(program, processes):
    name = program.process or os.path.basename(program.first_word)
    found = [process for process in processes if name in process["command"]]
    assert found, f"{name} left no stats"
    return found


@pytest.mark.parametrize("program", map(as_parameter, CHOSEN))
def test_it_runs_as_it_does_alone(job_of, tmp_path, spill_dir, program):
    job = job_of(program)
    plain = job()
    assert plain.returncode == program.status and plain.stdout, plain.stdout + plain.stderr

    watched = job(COMMAND, "run", "--")
    assert outcome(watched, allowed=[" ran for "]) == outcome(plain), "with no option"

    places = [f"--dirs={spill_dir}", f"--stats={tmp_path}/{{pid}}.json"]
    limited = job(COMMAND, "run", f"--limit={program.limit_mib}M", *places, *program.flags, "--")
    assert outcome(limited, [THRASHING, *program.warnings]) == outcome(plain), "under a limit"

    recorded = [records.report(path) for path in tmp_path.glob("work/*.record")]
    processes = processes_of(program, read_stats(*tmp_path.glob("*.json")) + recorded)
    swaps = [process["swap"] for process in processes]
    if program.obstacles:
        assert any(swap["obstacle"] in program.obstacles for swap in swaps), swaps
    else:
        assert any(swap["pauses"] > 0 and swap["peak_swapped_bytes"] > 0 for swap in swaps), swaps
    if program.keeps_limit:
        assert_within(max(each["peak_rss_bytes"] for each in processes), program.limit_mib * MIB)


@pytest.mark.parametrize("program", map(as_parameter, EVERYDAY))
def test_preloading_changes_nothing(job_of, shim, program):
    """A module file preloads us into all that a user runs, without `spillway run`."""
    job = job_of(program, LINES="100000", ELEMENTS="30000", LEVEL="0")
    plain = job()
    assert plain.returncode == program.status and plain.stdout, plain.stderr
    tight = {**ALL_SPILLS, "threshold": "128K", "page_cache": "auto"}
    counted = job(runner=shim, **tight)
    for result in (job(runner=shim, stats="off"), job(runner=shim, stats="off", **tight), counted):
        assert outcome(result) == outcome(plain)
    assert any(each["peak_spilled_bytes"] > 0 for each in processes_of(program, counted.processes))
