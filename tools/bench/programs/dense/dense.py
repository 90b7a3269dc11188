"""dense.py WORK ROWS COLUMNS: one decomposition of a random matrix, by numpy or scipy."""

import sys

import numpy
import scipy.linalg

work, rows, columns = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
generator = numpy.random.default_rng(1)
matrix = generator.normal(size=(rows, columns))
if work == "eigh":
    values, vectors = numpy.linalg.eigh(matrix)
elif work == "scipy-eigh":
    values, vectors = scipy.linalg.eigh(matrix)
elif work == "scipy-eigh-b":
    metric = generator.normal(size=(rows, rows))
    metric[numpy.diag_indices(rows)] += 4 * rows**0.5
    values, vectors = scipy.linalg.eigh(matrix, metric)
elif work == "qr":
    vectors, triangle = numpy.linalg.qr(matrix)
    values = triangle.diagonal()
elif work == "lstsq":
    solution, _, _, values = numpy.linalg.lstsq(matrix, generator.normal(size=rows), rcond=None)
    vectors = solution[:, None]
elif work == "svd":
    vectors, values, _ = numpy.linalg.svd(matrix, full_matrices=False)
elif work == "pinv":
    vectors = numpy.linalg.pinv(matrix)
    values = vectors[0]
elif work == "scipy-sym":
    values = scipy.linalg.solve(matrix, generator.normal(size=rows), assume_a="sym")
    vectors = values[:, None]
elif work == "scipy-pivoted":
    _, vectors, _ = scipy.linalg.qr(matrix, mode="raw", pivoting=True)
    values = vectors.diagonal()
elif work == "scipy-gelsy":
    values = scipy.linalg.lstsq(matrix, generator.normal(size=rows), lapack_driver="gelsy")[0]
    vectors = values[:, None]
else:
    sys.exit(f"there is no work called {work}")
print("answer", numpy.abs(values).mean(), numpy.abs(vectors[:, 0]).sum())
