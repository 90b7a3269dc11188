"""A routine or a kernel that needs more argument words than are forwarded does not compile."""

import pytest

from harness import ROOT, run

TOO_MANY = "has more than MOST_WORDS words"


def compile_with(tmp_path, source, changed, old, new):
    """Compiles `source` in a tree whose file `changed` has `new` in front of `old`."""
    copy = tmp_path / changed
    copy.parent.mkdir(parents=True)
    text = (ROOT / changed).read_text()
    assert old in text
    copy.write_text(text.replace(old, new + old, 1))
    flags = ["-std=c11", "-D_GNU_SOURCE", "-fsyntax-only", f"-I{tmp_path}", f"-I{ROOT}"]
    return run(["gcc", *flags, copy if source == changed else ROOT / source], check=False)


@pytest.mark.parametrize(
    "row, fits",
    [
        ("other, REAL_PRECISIONS, LAPACK_NAMES, 29, 4", True),
        ("other, REAL_PRECISIONS, LAPACK_NAMES, 30, 4", False),
        ("other, REAL_PRECISIONS, BLAS_NAMES, 32, 1", True),
    ],
)
def test_a_row(tmp_path, row, fits):
    table = "shim/blas/abi/routines.h"
    result = compile_with(tmp_path, "shim/entry/blas.c", table, "ROW(gemm,", f"ROW({row}) ")
    assert (result.returncode == 0, TOO_MANY in result.stderr) == (fits, not fits)


@pytest.mark.parametrize("extra, fits", [(18, True), (19, False)])
def test_a_kernel(tmp_path, extra, fits):
    kernels = "shim/blas/kernels/kernels.c"
    result = compile_with(tmp_path, kernels, kernels, "&a.flag, &b.flag", extra * "NULL, ")
    assert (result.returncode == 0, "is negative" in result.stderr) == (fits, not fits)
