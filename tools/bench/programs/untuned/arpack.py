"""arpack.py EDGE: the six highest levels of a disordered cubic lattice with six impurities."""

import sys

import numpy
import scipy.sparse
import scipy.sparse.linalg

LEVELS = 6

edge = int(sys.argv[1])
sites = edge**3
random = numpy.random.default_rng(1)
energies = random.random(sites)
energies[random.integers(sites, size=LEVELS)] = range(9, 9 + LEVELS)
hops = [sign * edge**axis for axis in range(3) for sign in (1, -1)]
hamiltonian = scipy.sparse.diags(
    [energies, *(-1.0 for hop in hops)], offsets=[0, *hops], shape=(sites, sites), format="csr"
)
levels = scipy.sparse.linalg.eigsh(
    hamiltonian, k=LEVELS, which="LA", v0=numpy.ones(sites), tol=1e-8, return_eigenvectors=False
)
print("answer", levels.sum())
