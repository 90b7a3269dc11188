"""Routines that are counted and timed under the name that the program called, and never blocked."""

import json
import re

import pytest

from harness import PYTHON, ROOT, require, run, shim_variables
from records import spillway

ROWS = re.findall(
    r"ROW\((\w+), (\w+)_PRECISIONS, (\w+)_NAMES, (\d+), (\d+), \"([.\w]+)\"",
    (ROOT / "shim/blas/counted.h").read_text(),
)
LETTERS = {"ALL": "sdcz", "REAL": "sd", "COMPLEX": "cz"}
COUNTED = {
    kind: [p + row[0] for row in ROWS if row[2] == kind for p in LETTERS[row[1]]]
    for kind in ("BLAS", "LAPACK")
}


@pytest.fixture(autouse=True)
def scipy():
    require("/usr/lib/python3/dist-packages/scipy")


def test_each_row_passes_on_all_of_its_routines_arguments():
    """scipy's Cython interface has every routine's prototype."""
    script = """from scipy.linalg import cython_blas, cython_lapack
for module in (cython_blas, cython_lapack):
    for name, capsule in module.__pyx_capi__.items():
        print(name, repr(capsule).count(",") + 1, repr(capsule).count("char *"))"""
    lines = map(str.split, run([PYTHON, "-c", script]).stdout.splitlines())
    known = {name: (int(words), int(strings)) for name, words, strings in lines}
    assert len(ROWS) > 30
    for name, precisions, _, words, strings, _ in ROWS:
        assert max(known[p + name] for p in LETTERS[precisions]) == (int(words), int(strings)), name


def test_drivers_are_recorded_by_name_and_shape_with_their_plain_results(shim):
    script = """import numpy, scipy.linalg as la
a = numpy.random.default_rng(1).random((300, 300)); x = a[0].copy()
print(abs(numpy.linalg.eigvals(a)).sum())
print(la.solve_banded((2, 1), a[:4], x).sum(), la.lapack.dgesvx(a, a[:, :5])[7].sum())
print(la.blas.dger(2, x, x[:20]).sum(), la.blas.ztrsv(a + 99, x).sum(), la.schur(a[:50, :50])[0].sum())"""
    result = shim([PYTHON, "-c", script])
    assert result.stdout == run([PYTHON, "-c", script]).stdout
    routines = result.stats["routines"]
    shapes = {
        name: [(s["m"], s["n"], s["k"]) for s in all["shapes"]] for name, all in routines.items()
    }
    assert shapes == {
        "dgeev": [(300, 300, 0)],
        "dgbsv": [(300, 1, 3)],
        "dgesvx": [(300, 5, 0)],
        "dger": [(300, 20, 0)],
        "ztrsv": [(300, 300, 0)],
        "dgees": [(50, 50, 0)],
    }
    assert routines["dgeev"]["seconds"] > 0.001 and routines["dger"]["flops"] == 2 * 300 * 20
    assert routines["dger"]["outcomes"] == {"counted": 1}


@pytest.mark.parametrize(
    "call, routine",
    [("a @ a[0]", "dgemv"), ("la.eigh(a, driver='ev')", "dsyev"), ("la.eig(a)", "dgeev")],
)
def test_diff_gives_the_routine_that_the_program_called(tmp_path, call, routine):
    script = f"import numpy, scipy.linalg as la; a = numpy.random.rand(300, 300); {call}"
    for side in "ab":
        run([PYTHON, "-c", script], env=shim_variables(record=tmp_path / side))
    diff = json.loads(spillway("diff", "--json", tmp_path / "a", tmp_path / "b").stdout)
    (row,) = diff["routines"]
    assert row["routine"] == routine
    assert row["a"]["seconds"] == pytest.approx(diff["a"]["blas_seconds"], abs=1e-6) != 0


@pytest.mark.parametrize(
    "script, words",
    [
        ("echo one; echo 2", "The output was the same in every run."),
        ("echo one; echo $X", "The output differed, first on line 2:\n  A: \n  B: 1\n"),
        ("[ $X ] || echo one", "  A: one\n  B: (no more output)\n"),
        ("echo $$", "also varies between runs of one side"),
    ],
)
def test_compare_says_whether_the_output_differed(script, words):
    command = ["compare", "--runs", 2, "--b", "X=1", "sh", "-c", script]
    assert words in spillway(*command).stdout
    output = json.loads(spillway(command[0], "--json", *command[1:]).stdout)["output"]
    assert (output["differs"], output["varies_in_a"]) == ("same" not in words, "varies" in words)
