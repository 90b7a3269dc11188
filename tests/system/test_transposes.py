"""numpy and scipy transpose arrays for LAPACK in a few passes, however many rows those have."""

import pickle

import numpy
import pytest

from harness import MIB, PROGRAMS, PYTHON, run
from test_dense import OPENBLAS

# The array takes 92 MiB, and every page holds a part of every column.
PRELUDE = """
import numpy, scipy.linalg
a = numpy.random.default_rng(1).standard_normal((150000, 80)); b = a[:, 0] + a[:, 9] ** 2
"""
READ = '; print([line for line in open("/proc/self/io") if "read_bytes" in line][0].split()[1])'
CALLS = {
    "numpy lstsq": "numpy.linalg.lstsq(a, b, -1)[0]",
    "numpy qr": "numpy.linalg.qr(a)[0][-1]",
    "numpy svd": "abs(numpy.linalg.svd(a, 0)[0][-1])",
    "scipy lstsq": "scipy.linalg.lstsq(a, b, lapack_driver='gelsy')[0]",
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.alone
def test_a_tall_array_is_not_read_once_for_each_column(shim, name):
    command = [PYTHON, "-c", PRELUDE + f"print(*{CALLS[name]})" + READ]
    result = shim(command, limit="96M", page_cache="drop", timeout=120)
    *numbers, read_bytes = map(float, result.stdout.split())
    plain = [float(word) for word in run(command).stdout.split()[:-1]]
    assert numbers == pytest.approx(plain, abs=1e-10) and len(numbers) == 80
    assert read_bytes < 20 * 92 * MIB


def test_arrays_of_every_layout_give_the_plain_results(shim, tmp_path):
    command, env = [PYTHON, PROGRAMS / "blas/transposes.py"], {"OPENBLAS_NUM_THREADS": 1}
    run([*command, tmp_path / "plain"], env=env)
    result = shim([*command, tmp_path / "blocked"], env=env, block_columns=7, verbose=1)
    assert [p for p in "sdcz" if f"{p}copy: tiles of" not in result.stderr] == []
    plain, blocked = (pickle.loads((tmp_path / name).read_bytes()) for name in ("plain", "blocked"))
    wrong = [
        (case, index)
        for case in plain
        for index, (wanted, found) in enumerate(zip(plain[case], blocked[case]))
        if not numpy.allclose(found, wanted, rtol=0, atol=1e-10)
    ]
    assert wrong == [] and len(plain) == 30


OWN_COPY = """
import ctypes, numpy
library, number = ctypes.CDLL(None), lambda value: ctypes.byref(ctypes.c_int(value))
at = lambda array: ctypes.c_void_p(array.ctypes.data)
a, b, pivots = numpy.eye(300), numpy.full((300, 300), 7.0), numpy.zeros(300, "i")
library.dgetrf_(number(300), number(300), at(a), number(300), at(pivots), number(0))
library.dcopy_(number(300), at(a), number(1), at(b), number(300))
print(b.sum())
"""


def test_another_caller_may_stop_after_one_column(shim):
    result = shim([PYTHON, "-c", OWN_COPY], env=OPENBLAS, block_columns=7)
    assert float(result.stdout) == 1 + 7 * 300 * 299


# With so long an interval, Python never takes its lock from a thread.
BESIDE_A_THREAD = """
import sys, threading, numpy
from scipy.linalg import lapack
a, go, ran = numpy.ones((2000, 2000)), threading.Event(), []
sys.setswitchinterval(1000)
threading.Thread(target=lambda: ran.append(go.wait())).start()
go.set()
for _ in range(10):
    lapack.dlaswp(a, [0])
print(ran)
"""


def test_pythons_other_threads_run_during_a_transposition(shim):
    result = shim([PYTHON, "-c", BESIDE_A_THREAD], block_columns=64, verbose=1)
    assert "dcopy: tiles of" in result.stderr and result.stdout == "[True]\n"
