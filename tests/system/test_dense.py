"""QR, least squares, the SVD and the routines around them, in blocks."""

import json

import pytest

from blas_libraries import FAMILIES, LIBRARIES, LINPACK, R_LIBRARY, blocked_calls, never_blocked
from harness import COMMAND, LIBRARY, MIB, PYTHON, program, require, run
from test_blas_property import agrees, libraries_for

DENSE = ["orthogonal", "companions", "indefinite"]


@pytest.mark.parametrize("name, family", [(name, x) for x in DENSE for name in libraries_for(x)])
def test_narrow_blocks_on_every_library(shim, name, family):
    seed = list(LIBRARIES).index(name)
    stats = agrees(shim, LIBRARIES[name], seed, family, rounds=10).stats
    assert never_blocked(stats, FAMILIES[family]) == []
    assert stats["peak_spilled_bytes"] > 0


@pytest.mark.parametrize("columns", [1, 7, 40])
def test_negligible_columns_move_as_they_do_in_r(shim, columns):
    require(R_LIBRARY)
    result = agrees(shim, LIBRARIES["openblas"], columns, "linpack", block_columns=columns)
    assert never_blocked(result.stats, LINPACK) == []


def test_the_qr_iteration_takes_over_if_divide_and_conquer_fails(shim):
    wrapper = program("blas/failing_solvers.c", "-shared", "-fPIC", name="libfailing.so")
    result = agrees(shim, LIBRARIES["reference"], 1, "orthogonal", "dgesvd", wrapper)
    assert blocked_calls(result.stats, "dgesvd") > 0 and "dbdsdc_ fails" in result.stderr


PRELUDE = """
import numpy, scipy.linalg, zlib
from scipy.linalg import lapack
a = numpy.random.default_rng(1).standard_normal((%d, %d)); b = a[:, 0] + 1
"""
WHOLE_CASES = {
    "svd of a NaN": ("dgesdd", "a[7, 3] = numpy.nan; print(lapack.dgesdd(a)[-1])"),
    "a zero matrix": ("dgels", "print(lapack.dgels(0 * a, b)[1:])"),
    "an infinite side": ("dgels", "b[3] = numpy.inf; print(lapack.dgels(a, b)[1:])"),
    "pivots of a NaN": ("dgeqp3", "a[7, 3] = numpy.nan; print(lapack.dgeqp3(a, 9999)[:2])"),
    "a tiny matrix": ("dgelsy", "print(lapack.dgelsy(a * 1e-300, b, [0] * 40, 1e-9, 9999)[:2])"),
    "a short WORK": ("dgesvd", "print(lapack.dgesvd(a[:40], lwork=150)[-1])"),
    "a singular factor": ("dgecon", "a[5, 5] = 0; print(lapack.dgecon(a[:40], 1.0))"),
    "an inverse that overflows": ("dgecon", "a[5, 5] = 1e-305; print(lapack.dgecon(a[:40], 1.0))"),
}


@pytest.mark.parametrize("case", WHOLE_CASES)
def test_what_is_left_to_the_library(shim, case):
    routine, line = WHOLE_CASES[case]
    command = [PYTHON, "-c", PRELUDE % (60, 40) + line]
    result, plain = shim(command, block_columns=7, check=False), run(command, check=False)
    assert result.stats["routines"][routine]["outcomes"] == {"no_workspace": 1}
    assert (result.stdout, result.stderr) == (plain.stdout, plain.stderr) != ("", "")


def test_a_wide_matrix_is_pivoted_by_the_library(shim):
    command = [PYTHON, "-c", PRELUDE % (40, 60) + "print(lapack.dgeqp3(a, 9999)[:2])"]
    result = shim(command, block_columns=7)
    assert result.stats["routines"]["dgeqp3"]["outcomes"] == {"unsupported_layout": 1}
    assert result.stdout == run(command).stdout


def test_gelss_leaves_the_singular_vectors_of_a_wide_matrix(shim):
    line = "v, _, s, *_ = lapack.dgelss(a, a[0]); print(abs(v @ a.T @ a @ v.T - numpy.diag(s * s)).max())"
    result = shim([PYTHON, "-c", PRELUDE % (20, 90) + line], block_columns=7)
    assert float(result.stdout) < 1e-11 and blocked_calls(result.stats, "dgelss") == 1


def test_calls_that_fit_have_the_same_bits(shim):
    results = "*numpy.linalg.svd(a, 0), *numpy.linalg.qr(a), numpy.linalg.lstsq(a, b, -1)[0], b @ a"
    script = PRELUDE % (900, 300) + f"print([zlib.crc32(x.tobytes()) for x in ({results})])"
    result = shim([PYTHON, "-c", script], limit="1G")
    for routine in ("dgesdd", "dgeqrf", "dorgqr", "dgelsd", "dgemv"):
        assert result.stats["routines"][routine]["outcomes"]["fits"] == 1
    assert result.stdout == run([PYTHON, "-c", script]).stdout


NUMPY = [PYTHON, "-c"]
R = ["Rscript", "-e"]
R_PRELUDE = (
    "set.seed(1); x <- matrix(runif(30000 * 200), 30000); x[, 90] <- x[, 3]; y <- rnorm(30000);"
)
# Each matrix takes 46 MiB.
APPLICATIONS = {
    "numpy lstsq": (
        NUMPY,
        PRELUDE % (30000, 200) + "print(*numpy.linalg.lstsq(a, b, -1)[0])",
        "dgelsd",
    ),
    "numpy svd": (
        NUMPY,
        PRELUDE % (200, 30000)
        + "u, s, v = numpy.linalg.svd(a, 0); print(*s, *abs(u[0]), *abs(v[:, 0]))",
        "dgesdd",
    ),
    "numpy qr": (
        NUMPY,
        PRELUDE % (4000, 1500) + "q, r = numpy.linalg.qr(a); print(*r[0], *q[-1])",
        "dorgqr",
    ),
    "R lm": (
        R,
        R_PRELUDE + "f <- lm.fit(x, y); cat(f$rank, f$qr$pivot, na.omit(coef(f)), resid(f)[1:9])",
        "dqrls",
    ),
    "R qr": (R, R_PRELUDE + "f <- qr(x); cat(f$rank, f$pivot, na.omit(qr.coef(f, y)))", "dqrdc2"),
    "R pivoted qr": (
        R,
        R_PRELUDE + "f <- qr(x[, -90], LAPACK = TRUE); cat(f$pivot, qr.coef(f, y))",
        "dgeqp3",
    ),
    "Octave": (
        ["octave-cli", "--norc", "--no-history", "--eval"],
        'rand("seed", 1); printf("%.12g ", rand(30000, 200) \\ rand(30000, 1))',
        "dgelsd",
    ),
}


@pytest.mark.parametrize("name", APPLICATIONS)
def test_applications(shim, name):
    interpreter, script, routine = APPLICATIONS[name]
    require(interpreter[0])
    result = shim([*interpreter, script], limit="96M", workspace_cap="24M", pause="off")
    numbers = [
        [float(word) for word in each.stdout.split()]
        for each in (result, run([*interpreter, script]))
    ]
    assert numbers[0] == pytest.approx(numbers[1], rel=1e-6, abs=1e-9) and len(numbers[0]) >= 200
    assert blocked_calls(result.stats, routine) == 1


@pytest.mark.alone
def test_repeated_products_with_a_vector_read_only_what_does_not_fit(shim):
    """The matrix takes 275 MiB."""
    script = """
import numpy
read = lambda: int([line for line in open("/proc/self/io") if "read_bytes" in line][0].split()[1])
a, x = numpy.ones((6000, 6000)), numpy.ones(6000)
sums = [((a @ x)[9], read()) for _ in range(16)]
print(sums[-1][0], (sums[-1][1] - sums[5][1]) // 10)"""
    result = shim([PYTHON, "-c", script], limit="240M", page_cache="drop")
    total, read_bytes = map(float, result.stdout.split())
    assert total == 6000 and blocked_calls(result.stats, "dgemv") == 16
    assert read_bytes < 200 * MIB


def test_a_product_with_very_long_columns(shim):
    script = "import numpy; a = (numpy.arange(3600000.0) % 7).reshape(3, -1)"
    command = [PYTHON, "-c", script + "; print(a @ a[1], (a[:, 9] @ a)[::99999])"]
    result = shim(command, block_columns=2)
    assert result.stdout == run(command).stdout and blocked_calls(result.stats, "dgemv") == 2


TRANSPOSING = """
import ctypes, numpy
blas, rows, columns = ctypes.CDLL(None), %d, %d
a, b = numpy.arange(1.0 * rows * columns).reshape(rows, columns), numpy.empty((columns, rows))
number = lambda value: ctypes.byref(ctypes.c_int(value))
at = lambda array, entry: ctypes.c_void_p(array.ctypes.data + 8 * entry)
for j in range(%d):
    blas.dcopy_(number(rows), at(a, j), number(columns), at(b, j * rows), number(1))
    assert b[j, -1] == (rows - 1) * columns + j
print([line for line in open("/proc/self/io") if "read_bytes" in line][0].split()[1])
"""
OPENBLAS = {"LD_PRELOAD": f"{LIBRARY}:{LIBRARIES['openblas'].paths()[0]}"}


@pytest.mark.alone
def test_a_copy_by_columns_reads_each_page_once_if_a_page_of_each_row_fits(shim):
    """The matrix takes 122 MiB, and a page of each row takes 62."""
    command = [PYTHON, "-c", TRANSPOSING % (16000, 1000, 1000)]
    result = shim(command, env=OPENBLAS, limit="140M", page_cache="drop", pause="off", timeout=60)
    assert int(result.stdout) < 2.5 * 122 * MIB and result.stderr == ""


@pytest.mark.parametrize(
    "first, count", [("j", "rows - j"), ("0", "rows")], ids=["a triangle", "one column again"]
)
def test_copies_that_are_no_walk_leave_the_pager_alone(shim, first, count):
    script = (TRANSPOSING % (1000, 16000, 200)).replace("    assert", "    #")
    script = script.replace("number(rows), at(a, j)", f"number({count}), at(a, {first})")
    options = {"limit": "140M", "page_cache": "drop", "pause": "off", "timeout": 60}
    assert int(shim([PYTHON, "-c", script], env=OPENBLAS, **options).stdout) < 3 * 122 * MIB


def test_a_copy_by_columns_warns_if_it_does_not(shim):
    command = [PYTHON, "-c", TRANSPOSING % (16000, 1000, 3)]
    result = shim(command, env=OPENBLAS, limit="100M", pause="off")
    assert "no room for a page of each row" in result.stderr


@pytest.mark.parametrize("call", ["dgesdd 9000 6000", "dgelsd 9000 6000", "dgeqrf 9000000 9"])
def test_plan_says_when_too_little_fits_for_blocks(call):
    answer = run([COMMAND, "plan", "--json", "--limit=200M", *call.split()])
    assert json.loads(answer.stdout)["whole"] and "Fix: raise the limit to" in answer.stderr
