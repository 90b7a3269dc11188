"""cold_first.py ORDER: loads data and leaves it alone, then runs a power iteration on a matrix."""

import sys

import numpy

order = int(sys.argv[1])
archive = [numpy.full(order * order // 10, float(number)) for number in range(30)]
matrix = numpy.random.default_rng(1).random((order, order))
vector = numpy.ones(order)
for _ in range(150):
    vector = matrix @ vector
    vector /= vector.max()
print("answer", vector.sum(), sum(part[::512].sum() for part in archive))
