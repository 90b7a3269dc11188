"""superlu.py EDGE: factors a convection-diffusion operator on a square, and takes ten steps."""

import sys

import numpy
import scipy.sparse
import scipy.sparse.linalg

edge = int(sys.argv[1])
points = edge * edge
random = numpy.random.default_rng(1)
line = scipy.sparse.diags([-1.2, 2.0, -0.8], offsets=[-1, 0, 1], shape=(edge, edge))
factors = scipy.sparse.linalg.splu(
    (scipy.sparse.kronsum(line, line) + scipy.sparse.diags(random.random(points) / 100)).tocsc()
)
state = random.random(points)
for step in range(10):
    state = factors.solve(state)
    state /= numpy.linalg.norm(state)
print("answer", state.sum())
