"""Blocked calls on graded matrices, and on extreme entries, against the library's own answers."""

import pickle
import re
import sys

import numpy
import pytest
from blas_libraries import LIBRARIES, in_each_precision, never_blocked
from harness import PROGRAMS, run


def both_results(shim, tmp_path, family, library, routines, columns=7):
    """Each case's name, its precision's epsilon, and its arrays alone and in blocks."""
    command = [sys.executable, PROGRAMS / "blas/awkward.py", family]
    folders = LIBRARIES[library].search_path()
    env = {"LD_LIBRARY_PATH": folders, "OPENBLAS_NUM_THREADS": 1}
    run([*command, tmp_path / "plain"], env=env)
    result = shim([*command, tmp_path / "blocked"], env=env, limit="512M", block_columns=columns)
    assert never_blocked(result.stats, in_each_precision(routines)) == []
    plain, blocked = (pickle.loads((tmp_path / name).read_bytes()) for name in ("plain", "blocked"))
    for name in plain:
        yield name, numpy.finfo("f" if name[0] in "sc" else "d").eps, plain[name], blocked[name]


def keeps_small_values(epsilon, plain, blocked):
    """Every value agrees to most of its own digits, and every vector up to its sign."""
    tolerance = epsilon**0.5
    if not (abs(blocked[0] - plain[0]) <= tolerance * abs(plain[0])).all():
        return False
    for expected, found in zip(plain[1:], blocked[1:]):
        cosines = abs((expected.conj() * found).sum(0)) / (abs(expected) ** 2).sum(0)
        if not (abs(cosines - 1) < tolerance).all():
            return False
    return True


@pytest.mark.parametrize("library", ["openblas", "reference"])
@pytest.mark.parametrize(
    "family, routines",
    [
        ("singular", "gesvd gesdd"),
        ("eigen", "syev/heev syevx/heevx sygv/hegv sygvx/hegvx"),
        ("fitting", "gels gelsd gelsy gelss geqp3"),
    ],
)
def test_small_values_of_graded_matrices_are_kept(shim, tmp_path, family, routines, library):
    cases = both_results(shim, tmp_path, family, library, routines)
    assert [name for name, *results in cases if not keeps_small_values(*results)] == []


@pytest.mark.parametrize("columns", [2, 4])
def test_small_eigenvalues_are_kept_by_way_of_a_band(shim, tmp_path, columns):
    cases = both_results(shim, tmp_path, "eigen", "openblas", "syev/heev syevd/heevd", columns)
    assert [name for name, *results in cases if not keeps_small_values(*results)] == []


def loses_nothing(epsilon, plain, blocked):
    """What the library gives as a finite number comes out the same in blocks."""
    for expected, found in zip(map(numpy.atleast_1d, plain), map(numpy.atleast_1d, blocked)):
        finite = numpy.isfinite(expected)
        bound = 1000 * epsilon * abs(expected[finite]).max(initial=0)
        if not (abs(found[finite] - expected[finite]) <= bound).all():
            return False
        if numpy.isfinite(found).all() != finite.all():
            return False
    return True


# Here a library drops NaNs that the arithmetic calls for, and that the other library keeps.
DROPS_NANS = {
    "openblas": r"s (potrf|potri|getri|trtri) (inf|nan) ",
    "reference": r". syrk (inf|nan) .* triangle",
}


@pytest.mark.parametrize("library", DROPS_NANS)
def test_extreme_entries_spoil_no_more_than_in_the_library(shim, tmp_path, library):
    routines = "geqrf ormqr/unmqr orgqr/ungqr gemm trsm getrf getri potrf gels gesvd syev/heev sysv"
    cases = both_results(shim, tmp_path, "extreme", library, routines)
    spoilt = [name for name, *results in cases if not loses_nothing(*results)]
    assert [name for name in spoilt if not re.match(DROPS_NANS[library], name)] == []
