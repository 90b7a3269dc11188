"""shared_table.py ROWS FOLDER: joblib hands a table to two workers through a file in FOLDER."""

import sys

import joblib
import numpy
from numpy.typing import NDArray

COLUMNS = 100
BATCH_ROWS = 5000


def activation(table: NDArray[numpy.float64], gain: float) -> float:
    starts = range(0, len(table), BATCH_ROWS)
    return sum(float(numpy.tanh(gain * table[row : row + BATCH_ROWS]).sum()) for row in starts)


if __name__ == "__main__":
    samples = numpy.random.default_rng(1).random((int(sys.argv[1]), COLUMNS))
    workers = joblib.Parallel(n_jobs=2, temp_folder=sys.argv[2])
    print("answer", *workers(joblib.delayed(activation)(samples, 2.0**k) for k in range(-1, 3)))
