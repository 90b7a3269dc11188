"""arrays.py WORK N: one operation of numpy or scipy on matrices of order N."""

import sys
from collections.abc import Callable
from typing import Any

import numpy

Work = Callable[[], Any]
random = numpy.random.default_rng(1).random


def product(n: int) -> Work:
    a, b = random((n, n)), random((n, n))
    return lambda: a @ b


def gram(n: int) -> Work:
    a = random((2 * n, n))
    return lambda: a.T @ a


def cho_solve(n: int) -> Work:
    from scipy import linalg

    a, b = random((n, n)).T, random((100, n)).T
    numpy.fill_diagonal(a, n)
    return lambda: linalg.cho_solve(linalg.cho_factor(a), b)


def solve(n: int) -> Work:
    a, b = random((n, n)), random((n, 100))
    return lambda: numpy.linalg.solve(a, b)


def inv(n: int) -> Work:
    a = random((n, n))
    return lambda: numpy.linalg.inv(a)


def eigh(n: int) -> Work:
    a = random((n, n))
    return lambda: numpy.linalg.eigh(a)[0][:, None]


def svd(n: int) -> Work:
    a = random((n, n))
    return lambda: numpy.linalg.svd(a)[1][:, None]


def sparse(n: int) -> Work:
    """Poisson's equation on an N by N grid, by SuperLU."""
    from scipy.sparse import diags, kronsum
    from scipy.sparse.linalg import splu

    line = diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(n, n))
    a, b = kronsum(line, line, format="csc"), random((n * n, 1))
    return lambda: splu(a).solve(b)


def main(name: str, n: int) -> None:
    works = (product, gram, cho_solve, solve, inv, eigh, svd, sparse)
    work = {each.__name__: each for each in works}[name](n)
    print("begin", flush=True)
    result = work()
    print("end", flush=True)
    weighted_rows = result @ random(result.shape[1])
    print("answer", numpy.abs(weighted_rows) @ random(result.shape[0]))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
