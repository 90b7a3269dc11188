"""numpy's and scipy's own tests of linear algebra give their plain results, swapped or blocked."""

import re
from pathlib import Path

import pytest

from blas_libraries import never_blocked
from harness import MIB, PYTHON, require, run

PACKAGES = Path("/usr/lib/python3/dist-packages")
# The files, and a limit at which the interpreter's own objects are swapped as well.
SUITES = {
    "numpy": (["test_linalg.py", "test_regression.py"], "56M"),
    "scipy": (["test_basic.py", "test_decomp_cholesky.py", "test_blas.py"], "48M"),
}
# Their conftest.py needs packages that these files do not.
PYTEST = "-B -m pytest -v --noconftest -p no:cacheprovider -p no:xdist -c /dev/null".split()


def outcomes(result):
    return re.findall(r"(?m)^(\S*::.*?) (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)", result.stdout)


@pytest.mark.parametrize("package", SUITES)
def test_a_librarys_own_tests_while_swapped(shim, tmp_path, package):
    names, limit = SUITES[package]
    files = [PACKAGES / package / "linalg/tests" / name for name in names]
    require(*files)
    command = [PYTHON, *PYTEST, "-m", "not slow", *files]
    plain = run(command, cwd=tmp_path, check=False, timeout=300)
    swapped = shim(command, cwd=tmp_path, check=False, timeout=600, limit=limit)
    assert [outcome for _, outcome in outcomes(plain)].count("PASSED") > 100, plain.stdout
    assert (swapped.returncode, outcomes(swapped)) == (plain.returncode, outcomes(plain))
    swap = swapped.stats["swap"]
    assert swap["peak_swapped_bytes"] > 8 * MIB and swap["obstacle"] is None


# The files, and the routines that they must see blocked.
BLOCKED_SUITES = {
    "numpy": (["test_linalg.py"], "syevd geqrf orgqr gelsd gesdd gesv potrf"),
    "scipy": (
        ["test_basic.py", "test_decomp.py", "test_lapack.py", "test_blas.py"],
        """syev syevd syevr syevx sygv sygvd sygvx geqrf orgqr ormqr gels gelsd gesdd gesvd gemv
        symm trmm syr2k trtri potri gecon pocon sytrf sysv sycon geqp3 gelsy gelss""",
    ),
}


@pytest.mark.parametrize("package", BLOCKED_SUITES)
def test_a_librarys_own_tests_in_blocks(shim, tmp_path, package):
    names, routines = BLOCKED_SUITES[package]
    files = [PACKAGES / package / "linalg/tests" / name for name in names]
    require(*files)
    command = [PYTHON, *PYTEST, "-m", "not slow", *files]
    options = {"cwd": tmp_path, "check": False, "env": {"OPENBLAS_NUM_THREADS": 1}, "timeout": 600}
    plain, blocked = run(command, **options), shim(command, block_columns=2, **options)
    assert [outcome for _, outcome in outcomes(plain)].count("PASSED") > 100, plain.stdout
    assert (blocked.returncode, outcomes(blocked)) == (plain.returncode, outcomes(plain))
    assert never_blocked(blocked.stats, ["d" + name for name in routines.split()]) == []
