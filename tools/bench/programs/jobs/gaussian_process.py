"""gaussian_process.py POINTS QUERIES: a regression that transposes, and calls dpotrf and dtrtrs."""

import sys

import numpy
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

FEATURES = 8

generator = numpy.random.default_rng(1)
points = generator.normal(size=(int(sys.argv[1]), FEATURES))
model = GaussianProcessRegressor(kernels.RBF(2.0), alpha=1e-2, optimizer=None)
model.fit(points, numpy.sin(points).sum(axis=1))
queries = generator.normal(size=(int(sys.argv[2]), FEATURES))
means, deviations = model.predict(queries, return_std=True)
print("answer", means.sum(), deviations.sum())
