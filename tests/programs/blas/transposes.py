"""Calls numpy and scipy on arrays in many layouts, and saves the results and the arrays.

usage: transposes.py FILE
"""

import pickle
import sys

import numpy
from numpy import linalg
from scipy.linalg import lapack

LAYOUTS = {
    "plain": lambda whole, m, n: whole[:m, :n].copy(),
    "corner": lambda whole, m, n: whole[1 : m + 1, 2 : n + 2],
    "every other column": lambda whole, m, n: whole[:m, : 2 * n : 2],
    "columns backward": lambda whole, m, n: whole[-m:, : -n - 1 : -1],
    "rows backward": lambda whole, m, n: whole[m:0:-1, :n],
    "Fortran": lambda whole, m, n: numpy.asfortranarray(whole[:m, :n]),
    "other byte order": lambda whole, m, n: whole[:m, :n].astype(whole.dtype.newbyteorder()),
}


def results_of(a, sides):
    m, n = a.shape
    yield linalg.lstsq(a, sides[:m, :3], rcond=None)[0]
    yield linalg.lstsq(a, a[:, 1], rcond=None)[0]
    for mode in ("reduced", "complete"):
        yield numpy.matmul(*linalg.qr(a, mode))
    for full in (False, True):
        u, s, vt = linalg.svd(a, full)
        yield u[:, : len(s)] * s @ vt[: len(s)]
    yield linalg.pinv(numpy.stack([a, 2 * a]))
    square = a[: min(m, n), : min(m, n)]
    values, vectors = linalg.eigh(square)
    yield vectors * values @ vectors.conj().T
    yield linalg.solve(square + 30 * numpy.eye(len(square)), sides[: len(square)])
    yield numpy.sort(abs(linalg.eigvals(square)))
    for dtype in (a.dtype, a.dtype.char.lower().replace("d", "f"), "F"):
        given = a.real.astype(dtype, copy=False) if dtype == "f" else a.astype(dtype, copy=False)
        yield lapack.get_lapack_funcs("laswp", [given])(given, [1, 0])
    yield lapack.zlaswp(a, [2, 1])


results = {}
parts = numpy.random.default_rng(1).standard_normal((2, 50, 90))
for whole in (parts[0], parts[0] + 1j * parts[1]):
    for name, layout in LAYOUTS.items():
        for shape in ((40, 13), (13, 40)):
            a = layout(whole, *shape)
            found = [*results_of(a, whole), a.copy(), whole.copy()]
            results[whole.dtype.char, name, shape] = found
stack = numpy.random.default_rng(2).random((10, 30, 10)).T  # its rows are as far apart as in C's order
results["Fortran's stack"] = [numpy.matmul(*linalg.qr(stack))]
inverse = numpy.zeros((21, 20))
linalg._umath_linalg.inv(parts[0, :20, :20], out=inverse[:20, ::-1])
results["a result that runs backward"] = [inverse]
with open(sys.argv[1], "wb") as file:
    pickle.dump(results, file)
