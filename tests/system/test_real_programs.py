"""The benchmarks' programs at small sizes: the plain answer, within the limit, by blocked calls."""

from dataclasses import replace

import pytest

from blas_libraries import never_blocked
from harness import COMMAND, MIB, ROOT, require, run
from peaks import assert_within
from tools.bench import applications, jobs, runner
from tools.bench.model import BINARIES, SPILLWAY, Variant, words_after

ORDER = 2300  # 40 MiB a matrix
COMMON = jobs.Job("", [BINARIES / f"common-{ORDER}"], 3 * ORDER**2)
# The job, its limit in MiB, and the routines that it must see blocked.
JOBS = {
    "fortran-dgemm": (jobs.product(ORDER, ORDER, ORDER, "TN"), 48, ["dgemm"]),
    "fortran-dgesv": (jobs.solve("dgesv", 3600, 10), 48, ["dgesv"]),
    "fortran-dposv": (jobs.solve("dposv", 3600, 10), 48, ["dposv"]),
    "fortran-dgetrs": (jobs.solve("dgetrs", 600, 20000), 48, ["dgetrs"]),
    "fortran-zgemm": (jobs.Job("", [BINARIES / "complex_product", 1500], 0), 48, ["zgemm"]),
    "fortran-matmul": (jobs.product(ORDER, ORDER, ORDER, by="matmul"), 48, ["matmul"]),
    "fortran-common": (COMMON, 48, ["dgemm", "dgetrf", "dgetrs"]),
    "numpy-product": (jobs.script("numpy", "product", ORDER, 3), 80, ["dgemm"]),
    "numpy-gram": (jobs.script("numpy", "gram", ORDER, 3), 80, ["dsyrk"]),
    "numpy-solve": (jobs.script("numpy", "solve", 2800, 2), 80, ["dgesv"]),
    "numpy-inv": (jobs.script("numpy", "inv", ORDER, 4), 80, ["dgesv"]),
    "scipy-cho_solve": (jobs.script("numpy", "cho_solve", 3000, 2), 96, ["dpotrf", "dpotrs"]),
    "r-product": (jobs.script("r", "product", ORDER, 3), 112, ["dgemm"]),
    "r-crossprod": (jobs.script("r", "crossprod", ORDER, 3), 112, ["dsyrk"]),
    "r-solve": (jobs.script("r", "solve", 2800, 2), 112, ["dgesv"]),
    "r-chol": (jobs.script("r", "chol", 2800, 2), 112, ["dpotrf"]),
    "octave-product": (jobs.script("octave", "product", ORDER, 3), 104, ["dgemm"]),
    "octave-solve": (jobs.script("octave", "solve", 2800, 2), 104, ["dgetrf", "dgetrs"]),
    "octave-inv": (jobs.script("octave", "inv", 2800, 2), 104, ["dgetrf", "dgetri"]),
}
# The matrix that these factor fits once the rest is swapped, so the call may run whole.
FIT_BY_SWAPPING = ("scipy-cho_solve", "r-solve", "r-chol", "octave-solve", "octave-inv")
NO_PAUSE = {"SPILLWAY_PAUSE": "off"}


def compare(spill_dir, case, **variant):
    """The benchmarks' own runner fails on a wrong answer. Gives the plain run and the other."""
    if isinstance(case.command[0], str):
        require(case.command[0])
    case = replace(case, variants={SPILLWAY: Variant(**variant, patience=200)}, data_bytes=0)
    runs = runner.run_case(case, runner.Settings(spill_dir, 1, False, False, {}))
    return [each[0] for each in runs.values()]


def compare_job(spill_dir, job, limit_mib=None, variables=None):
    limit_bytes = limit_mib and limit_mib * MIB
    return compare(spill_dir, job.case("test", {}), limit_bytes=limit_bytes, variables=variables or {})


@pytest.mark.parametrize("name", JOBS)
@pytest.mark.alone
def test_job_finishes_within_its_limit(spill_dir, name):
    job, limit_mib, routines = JOBS[name]
    plain, spilled = compare_job(spill_dir, job, limit_mib)
    assert plain.peak_rss_bytes > 1.5 * limit_mib * MIB
    assert_within(spilled.peak_rss_bytes, limit_mib * MIB)
    if name in FIT_BY_SWAPPING:
        _, spilled = compare_job(spill_dir, job, limit_mib, NO_PAUSE)
        assert_within(spilled.peak_rss_bytes, limit_mib * MIB)
    assert never_blocked(spilled.stats, routines) == []


@pytest.mark.parametrize(
    "job, limit_mib",
    [
        (jobs.script("numpy", "eigh", 1400, 5), 96),
        (jobs.script("numpy", "svd", 1000, 9), 88),
        (jobs.script("numpy", "sparse", 300, 250), 128),
        (jobs.loops("stencil", 3000, 2), 64),
        (jobs.loops("transpose", 2500, 1), 80),
    ],
    ids=["eigensolver", "svd", "sparse", "stencil", "transpose"],
)
def test_code_that_is_not_intercepted_gives_its_plain_answer(spill_dir, job, limit_mib):
    _, spilled = compare_job(spill_dir, job, limit_mib)
    assert spilled.peak_spilled_bytes > 0


@pytest.mark.parametrize(
    "case", [applications.calculix("hueeber4"), applications.espresso(2)], ids=lambda c: c.name
)
def test_application_gives_its_plain_result_with_the_default_threshold(spill_dir, case):
    _, spilled = compare(spill_dir, case, limit_share=0.7)
    assert spilled.peak_spilled_bytes > 0
    assert_within(spilled.peak_rss_bytes, spilled.limit_bytes)


@pytest.mark.parametrize(
    "case, threshold",
    [(applications.calculix("hueeber4"), "4K"), (applications.espresso(2), "64K")],
    ids=["calculix", "espresso"],
)
def test_application_gives_its_plain_result_below_its_plain_peak(spill_dir, case, threshold):
    """Both keep their data in small blocks. With no pause they need docs/recipes.md's thresholds."""
    variables = {**NO_PAUSE, "SPILLWAY_THRESHOLD": threshold}
    plain, spilled = compare(spill_dir, case, limit_share=0.9, variables=variables)
    assert spilled.peak_spilled_bytes > 0
    assert spilled.peak_rss_bytes < 0.95 * plain.peak_rss_bytes


def test_static_arrays_are_named_in_the_stats(spill_dir):
    _, spilled = compare_job(spill_dir, COMMON, 48)
    largest = spilled.stats["sites"][0]
    assert "static arrays" in largest["function"]
    assert largest["peak_bytes"] == pytest.approx(8 * COMMON.words, rel=0.01)


@pytest.mark.parametrize("limit_mib", [None, 256])
@pytest.mark.parametrize(
    "job", [jobs.product(1500, 1400, 1300), jobs.solve("dgesv", 2000, 500)], ids=["dgemm", "dgesv"]
)
def test_a_job_that_fits_is_bit_identical_and_touches_no_disk(spill_dir, job, limit_mib):
    plain, shimmed = compare_job(spill_dir, job, limit_mib)
    assert words_after("bits", shimmed.output) == words_after("bits", plain.output) != []
    assert shimmed.peak_spilled_bytes == 0
    assert shimmed.written_bytes < MIB  # the stats
    assert [row["blocked_calls"] for row in shimmed.stats["routines"].values()] == [0]


@pytest.mark.parametrize("trans", ["NN", "TT"])
def test_dgemm_writes_its_result_once(spill_dir, trans):
    n, k = 3000, 1000
    _, spilled = compare_job(spill_dir, jobs.product(n, n, k, trans), 48, NO_PAUSE)
    assert 0.9 <= spilled.call_written_bytes / (8 * n * n) <= 1.2
    _, swapped = compare_job(spill_dir, jobs.product(n, n, k, trans), 48)
    assert swapped.written_bytes / (8 * n * (n + 2 * k)) <= 1.2  # A and B may go out once too


def test_demo():
    require("gfortran", "/usr/bin/time")
    result = run([ROOT / "tools/demo/demo.sh", COMMAND], timeout=600)
    assert "Error allocating" in result.stderr
    assert result.stdout.count("The answer is right") == 2
