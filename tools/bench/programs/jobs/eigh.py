"""eigh.py ORDER: finds all eigenpairs of a symmetric matrix, by dsyevd."""

import sys

import numpy

order = int(sys.argv[1])
matrix = numpy.random.default_rng(1).normal(size=(order, order))
matrix += matrix.T
values, vectors = numpy.linalg.eigh(matrix)
print("answer", numpy.abs(values).mean(), numpy.abs(vectors[:, -1]).sum())
