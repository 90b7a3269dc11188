"""The symmetric and Hermitian eigensolvers, judged by their eigenvalues, residuals and orthogonality."""

import json
import re
import resource

import pytest

from blas_libraries import EIGEN, LIBRARIES, blocked_calls, never_blocked
from harness import COMMAND, LIBRARY, MIB, PYTHON, program, require, run
from peaks import assert_within
from test_blas_property import agrees, libraries_for

# The matrix takes 20 MiB, and so do its eigenvectors. It prints the two errors, in units of n*eps.
SCIPY = """
import numpy, scipy.linalg
n = 1600
a = numpy.random.default_rng(1).standard_normal((n, n)).T
x = numpy.random.default_rng(2).standard_normal(n) / n**0.5
ax = scipy.linalg.blas.dsymv
w, z = scipy.linalg.eigh(a, check_finite=False)
residual = ax(1, a, z @ x, lower=1) - z @ (w * x)
unit = n * numpy.finfo(float).eps
print(numpy.linalg.norm(residual) / abs(w).max() / unit, numpy.linalg.norm(z @ x @ z - x) / unit)
"""
R = """
set.seed(1); n <- 1600
a <- 1 / (1 + abs(outer(1:n, 1:n, "-"))); x <- rnorm(n) / sqrt(n)
e <- eigen(a, symmetric = TRUE); zx <- e$vectors %*% x
residual <- a %*% zx - e$vectors %*% (e$values * x)
unit <- n * .Machine$double.eps
cat(sqrt(sum(residual^2)) / max(e$values) / unit, sqrt(sum((crossprod(e$vectors, zx) - x)^2)) / unit)
"""
# LAPACK's own tests allow this many units.
THRESHOLD = 50
FIX = r"dsytrf needs .* runs whole(?s:.*)Fix: raise (?:the )?%s to (\d+)\.0 MiB\."


def eigenvalues(order, rows):
    """Of the leading part of a square matrix that has `rows`."""
    binary = program("blas/any_call.c", *LIBRARIES["openblas"].link_flags())
    sizes = f"A={rows}x{rows} :N :A :L {order} A {rows}"
    rest = f"0 0 0 0 *0 0 VALUES NULL 1 IPIV WORK {26 * order} IWORK {10 * order} INFO"
    return [binary, "dsyevr_", "d", 0, *sizes.split(), *rest.split()]


def outcomes(result, routine="dsyevr"):
    return result.stats["routines"][routine]["outcomes"]


@pytest.mark.parametrize("name", libraries_for("eigen"))
def test_narrow_blocks_on_every_library(shim, name):
    library, seed = LIBRARIES[name], list(LIBRARIES).index(name)
    stats = agrees(shim, library, seed, "eigen", rounds=14).stats
    assert never_blocked(stats, EIGEN) == []
    assert stats["peak_spilled_bytes"] > 0


@pytest.mark.parametrize(
    "name, columns, only", [("openblas", 4, ""), ("openblas64", 1, "zheevr"), ("blis", 3, "ssygv")]
)
def test_two_stages_by_way_of_a_band(shim, name, columns, only):
    result = agrees(shim, LIBRARIES[name], columns, "eigen", only, rounds=6, block_columns=columns)
    assert never_blocked(result.stats, [routine for routine in EIGEN if only in routine]) == []


@pytest.mark.parametrize("manner", ["fails", "multiplies"])
def test_the_tridiagonal_solver_is_a_sub_driver(shim, manner):
    """Bisection takes over if it fails, and its own products are planned."""
    wrapper = program("blas/stemr_wrapper.c", "-shared", "-fPIC", name="libstemr.so")
    env = {"STEMR": manner, "PLAIN_PRELOAD": wrapper}
    result = agrees(shim, LIBRARIES["reference"], 1, "eigen", "dsyevr", wrapper, env, verbose=1)
    assert blocked_calls(result.stats, "dsyevr") > 0
    assert ("dgemm: tiles of" in result.stderr) == (manner == "multiplies")


def test_bisection_takes_over_if_divide_and_conquer_fails_in_syevx(shim):
    wrapper = program("blas/failing_solvers.c", "-shared", "-fPIC", name="libfailing.so")
    result = agrees(shim, LIBRARIES["reference"], 1, "eigen", "dsyevx", wrapper)
    assert blocked_calls(result.stats, "dsyevx") > 0 and "dstedc_ fails" in result.stderr


NUMPY = SCIPY.replace("scipy.linalg.eigh(a, check_finite=False)", 'numpy.linalg.eigh(a, "L")')
APPLICATIONS = {
    "scipy": ([PYTHON, "-c", SCIPY], "dsyevr"),
    "numpy": ([PYTHON, "-c", NUMPY], "dsyevd"),
    "R": (["Rscript", "-e", R.replace("\n", ";")[1:]], "dsyevr"),
}


@pytest.mark.parametrize(
    "name, limit, pause",
    [
        ("scipy", "96M", "off"),
        ("R", "104M", "off"),
        ("numpy", "96M", "off"),
        ("numpy", "72M", None),  # its operands take 59 MiB, and may fit whole in 80
    ],
)
def test_applications(shim, name, limit, pause):
    command, routine = APPLICATIONS[name]
    require(command[0])
    result = shim(command, limit=limit, workspace_cap="30M", pause=pause)
    assert [float(error) < THRESHOLD for error in result.stdout.split()] == [True, True]
    assert blocked_calls(result.stats, routine) == 1


@pytest.mark.parametrize("entry", ["nan", "inf"])
def test_a_matrix_that_is_not_finite_is_left_to_the_library(shim, entry):
    script = f"""
import numpy, scipy.linalg
a = numpy.random.default_rng(1).random((60, 60)); a[7, 40] = numpy.{entry}
print(scipy.linalg.lapack.dsyev(a)[::2])"""
    result = shim([PYTHON, "-c", script], block_columns=7)
    assert result.stats["routines"]["dsyev"]["outcomes"] == {"no_workspace": 1}
    assert result.stdout == run([PYTHON, "-c", script]).stdout


def test_a_call_that_fits_has_the_same_bits(shim):
    script = SCIPY.replace("1600", "500") + "import zlib; print(zlib.crc32(z.T), zlib.crc32(w))"
    result = shim([PYTHON, "-c", script], limit="1G")
    assert outcomes(result)["fits"] == 1
    assert result.stdout == run([PYTHON, "-c", script]).stdout


@pytest.mark.parametrize("rlimits", [None, {resource.RLIMIT_DATA: 1024 * MIB}], ids=["", "data"])
@pytest.mark.alone
def test_only_the_triangle_takes_memory(shim, rlimits):
    """The matrix alone takes 69 MiB."""
    result = shim(eigenvalues(3000, 3000), limit="68M", guard="2M", rlimits=rlimits)
    assert outcomes(result) == {"blocked": 1}
    assert_within(result.stats["peak_rss_bytes"], 68 * MIB)
    assert result.stderr == ""


@pytest.mark.alone
def test_a_triangle_that_does_not_fit_goes_by_way_of_a_band(shim):
    """The triangle alone takes 34 MiB."""
    result = shim(eigenvalues(3000, 3000), limit="36M")
    assert outcomes(result) == {"blocked": 1}
    assert_within(result.stats["peak_rss_bytes"], 36 * MIB)
    assert "runs whole" not in result.stderr


@pytest.mark.parametrize("name", ["scipy", "numpy"])
def test_applications_whose_triangle_does_not_fit(shim, name):
    """The triangle takes 13 MiB with its pages."""
    command, routine = APPLICATIONS[name]
    result = shim(command, limit="96M", workspace_cap="20M", pause="off")
    assert [float(error) < THRESHOLD for error in result.stdout.split()] == [True, True]
    assert blocked_calls(result.stats, routine) == 1


def factors(order, rows):
    binary = program("blas/any_call.c", *LIBRARIES["openblas"].link_flags())
    words = f"A={rows}x{rows} :U {order} A {rows} IPIV WORK 65536 INFO"
    return [binary, "dsytrf_", "d", 0, *words.split()]


@pytest.mark.alone
def test_the_triangle_of_an_indefinite_system_may_take_the_reserve(shim):
    """It takes 104 MiB with its pages."""
    result = shim(factors(5000, 5000), limit="128M")
    assert outcomes(result, "dsytrf") == {"blocked": 1} and "used anyway" in result.stderr
    assert_within(result.stats["peak_rss_bytes"], 128 * MIB)


@pytest.mark.parametrize(
    "option, low, rest",
    [("limit", "16M", {"guard": "1M"}), ("workspace_cap", "1M", {"limit": "32M"})],
)
def test_factors_that_do_not_fit_run_whole_and_say_what_would_do(shim, option, low, rest):
    result = shim(factors(900, 2200), **{option: low}, **rest)
    assert outcomes(result, "dsytrf") == {"no_workspace": 1}
    (mib,) = re.findall(FIX % option, result.stderr)
    result = shim(factors(900, 2200), **{option: f"{mib}M"}, **rest)
    assert "no_workspace" not in outcomes(result, "dsytrf") and result.stderr == ""


def plan_of(routine, mib):
    answer = run([COMMAND, "plan", "--json", "--gflops=1", f"--limit={mib}M", routine, 9000])
    return json.loads(answer.stdout), answer.stderr


def test_plan_says_which_limit_would_do():
    whole, warning = plan_of("dsytrf", 100)
    assert whole["whole"] and whole["predicted_seconds"] is None
    assert 0.5 < whole["unmet_bytes"] / (8 * 9000**2) < 0.6
    mib = int(*re.findall(FIX % "limit", warning))
    assert not plan_of("dsytrf", mib)[0]["whole"]
    assert plan_of("dsytrf", mib * 3 // 4)[0]["whole"]


def test_plan_counts_the_passes_to_a_band():
    (band, _), (triangle, _) = plan_of("dsyevr", 100), plan_of("dsyevr", 500)
    assert not band["whole"] and band["paged_bytes"] == triangle["paged_bytes"] == 8 * 9000**2
    assert band["written_bytes"] > 4 * triangle["written_bytes"]


@pytest.mark.parametrize("uplo", "UL")
@pytest.mark.parametrize(
    "routine, words",
    [
        ("zheev", ":N :{} 400 A 8000 VALUES ZEROES 99999 ZEROES INFO"),
        ("zsytrf", ":{} 400 A 8000 IPIV ZEROES 99999 INFO"),
    ],
    ids=["zheev", "zsytrf"],
)
def test_the_library_may_read_past_a_row_of_a_resident_triangle(shim, routine, words, uplo):
    binary = program("blas/any_call.c", *LIBRARIES["reference"].link_flags())
    reader = program("blas/reads_past_rows.c", "-shared", "-fPIC", name="libreads.so")
    command = [binary, f"{routine}_", "z", 0, "A=8000x400", *words.format(uplo).split()]
    env = {"LD_PRELOAD": f"{LIBRARY}:{reader}"}
    result = shim(command, env=env, limit="48M", block_columns=32)
    assert blocked_calls(result.stats, routine) == 1
