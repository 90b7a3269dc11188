"""geev.py ORDER: finds all eigenpairs of a matrix that is not symmetric, by dgeev."""

import sys

import numpy

order = int(sys.argv[1])
values, vectors = numpy.linalg.eig(numpy.random.default_rng(1).normal(size=(order, order)))
print("answer", numpy.abs(values).sum())
