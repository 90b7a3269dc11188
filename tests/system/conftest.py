"""Fixtures for the end-to-end tests. The functions that need no fixture are in harness.py."""

import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, LIBRARY, ROOT, read_stats, run, shim_variables

RUN_ARGUMENTS = ("input", "cwd", "rlimits", "timeout", "check")


@pytest.fixture
def spill_dir():
    """An empty folder on a real disk, which /tmp may not be. It must be empty afterwards too."""
    with tempfile.TemporaryDirectory(dir=BUILD, prefix="spill-") as folder:
        yield Path(folder)
        assert not list(Path(folder).iterdir()), "files were left in the spill folder"


@pytest.fixture
def shim(tmp_path_factory, spill_dir):
    """Like harness.run(), with the shim preloaded; other keywords are Spillway's options.

    It spills to `spill_dir` and collects JSON stats, unless `dirs` or `stats` say otherwise.
    An option of None is left unset.
    """
    assert LIBRARY.exists(), f"{LIBRARY} is missing; run make"

    def run_under_shim(command, *, env=None, **options):
        arguments = {name: options.pop(name) for name in RUN_ARGUMENTS if name in options}
        stats = tmp_path_factory.mktemp("stats")
        defaults = {"dirs": spill_dir, "stats": stats / "{pid}.json"}
        variables = {**shim_variables(**{**defaults, **options}), **(env or {})}
        result = run(command, env=variables, **arguments)
        result.processes = read_stats(
            *sorted(stats.glob("*.json"), key=lambda p: p.stat().st_mtime)
        )
        return result

    return run_under_shim


def pytest_runtest_setup(item):
    subprocess.run([ROOT / "tests/log_start.sh", BUILD, item.nodeid], check=True)


def pytest_terminal_summary(terminalreporter):
    skipped = len(terminalreporter.stats.get("skipped", []))
    if skipped:
        terminalreporter.write_sep("!", f"{skipped} tests were SKIPPED", red=True, bold=True)
