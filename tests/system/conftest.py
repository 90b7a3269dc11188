"""Fixtures for the end-to-end tests. The functions that need no fixture are in harness.py."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, LIBRARY, MIB, ROOT, SYSTEM_LIBRARIES, read_stats, run, shim_variables

pytest_plugins = ["peaks"]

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


def cache_in_small_pieces(path):
    with open(path, "rb", buffering=0) as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_RANDOM)
        while file.read(MIB):
            pass


def pytest_sessionstart(session):
    """A file that was read in one go is cached in pieces of 2 MiB, and a fault maps a whole piece.

    A BLAS would then add 3 MiB or more to a small program, depending on what ran before the tests.
    """
    if not hasattr(session.config, "workerinput"):
        for pattern in ("openblas-*/*.so*", "blas/*.so*", "lapack/*.so*", "libgfortran.so*"):
            for path in {path.resolve() for path in SYSTEM_LIBRARIES.glob(pattern)}:
                cache_in_small_pieces(path)


def pytest_runtest_setup(item):
    subprocess.run([ROOT / "tests/log_start.sh", BUILD, item.nodeid], check=True)


def pytest_terminal_summary(terminalreporter):
    skipped = len(terminalreporter.stats.get("skipped", []))
    if skipped:
        terminalreporter.write_sep("!", f"{skipped} tests were SKIPPED", red=True, bold=True)
