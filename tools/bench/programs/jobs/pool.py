"""pool.py ROWS COLUMNS: fills an array, which four forked workers then only read."""

import multiprocessing
import sys

import numpy

rows, columns = int(sys.argv[1]), int(sys.argv[2])
table = numpy.random.default_rng(1).normal(size=(rows, columns))


def ninth_decile(row: int) -> float:
    return float(numpy.sort(table[row])[columns * 9 // 10])


with multiprocessing.get_context("fork").Pool(4) as workers:
    print("answer", sum(workers.map(ninth_decile, range(rows), chunksize=20)))
