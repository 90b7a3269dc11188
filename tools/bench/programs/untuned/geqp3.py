"""geqp3.py ROWS COLUMNS: ranks the columns of a tall matrix by a QR with pivoting."""

import sys

import numpy
import scipy.linalg

rows, columns = map(int, sys.argv[1:])
features = numpy.random.default_rng(1).standard_normal((columns, rows)).T
_, triangle, order = scipy.linalg.qr(features, mode="raw", pivoting=True)
print("answer", numpy.abs(triangle.diagonal()).sum(), order[0])
