"""Netlib's own suites, from Debian's packages, fail nowhere under the shim that they pass alone."""

import functools
import re
import tempfile
from pathlib import Path

import pytest

from blas_libraries import AFTER_FACTORS, EIGEN, LAPACK, LEVEL_2, LEVEL_3, MORE_LEVEL_3, QR, SVD
from blas_libraries import INDEFINITE, LIBRARIES, never_blocked
from harness import EVERY_FAULT, SYSTEM_LIBRARIES, require, run

# The program, its input, and the routines that it must see blocked.
SUITES = {
    "blas2": ("blas/xblat2{}", "blas/{}blat2.in", LEVEL_2),
    "cblas2": ("blas/x{}cblat2", "blas/{}in2", LEVEL_2),
    "blas": ("blas/xblat3{}", "blas/{}blat3.in", LEVEL_3 + MORE_LEVEL_3),
    "cblas": ("blas/x{}cblat3", "blas/{}in3", LEVEL_3 + MORE_LEVEL_3),
    "lapack": ("lapack/xlintst{}", "lapack/{}test.in", LAPACK + QR + AFTER_FACTORS + INDEFINITE),
    "eigen": ("lapack/xeigtst{}", "lapack/sep.in", [name for name in EIGEN if "ev" in name]),
    "generalised": ("lapack/xeigtst{}", "lapack/{}sg.in", [name for name in EIGEN if "gv" in name]),
    "svd": ("lapack/xeigtst{}", "lapack/svd.in", SVD),
}


def input_of(deck):
    """The SVD's suite repeats for five tunings of the library, which blocked calls hardly use."""
    text = deck.read_text()
    if deck.name != "svd.in" or EVERY_FAULT:
        return text
    text, changes = re.subn(r"(?m)^5( +Number of parameter values)", r"1\1", text)
    assert changes == 1
    return text


def verdicts(runner, suite, precision, **options):
    """The lines that say what passed and what did not, and the run's result."""
    binary, deck = (SYSTEM_LIBRARIES / name.format(precision) for name in SUITES[suite][:2])
    require(binary, deck)
    # CBLAS's suite reads variables that only the reference library has. Threads only slow these down.
    library = LIBRARIES["reference" if suite.startswith("cblas") else "openblas"]
    env = {"LD_LIBRARY_PATH": library.search_path(), "OPENBLAS_NUM_THREADS": 1}
    with tempfile.TemporaryDirectory() as folder:
        result = runner([binary], input=input_of(deck), cwd=folder, env=env, timeout=900, **options)
        text = result.stdout + "".join(path.read_text() for path in Path(folder).glob("*.out"))
    lines = [" ".join(line.split()) for line in text.splitlines()]
    passed = {line for line in lines if re.search(r"(?i)passed", line)}
    failed = {line for line in lines if re.search(r"(?i)fail|\*\*\*|suspect", line)}
    return passed, failed, result


@functools.cache
def plain_verdicts(suite, precision):
    return verdicts(run, suite, precision)


@pytest.mark.parametrize("block_columns", [None, 2])
@pytest.mark.parametrize("precision", "sdcz")
@pytest.mark.parametrize("suite", SUITES)
def test_suite(shim, suite, precision, block_columns):
    plain_passed, plain_failed, _ = plain_verdicts(suite, precision)
    assert len(plain_passed) >= {"eigen": 3, "generalised": 1, "svd": 2}.get(suite, 12)
    passed, failed, result = verdicts(shim, suite, precision, block_columns=block_columns)
    assert failed - plain_failed == set()
    assert plain_passed - passed == set()
    routines = [name for name in SUITES[suite][2] if name[0] == precision]
    assert all(result.stats["routines"][name]["calls"] > 0 for name in routines)
    assert never_blocked(result.stats, routines) == ([] if block_columns else routines)
