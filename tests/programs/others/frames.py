"""Columns of strings and numbers, grouped by pandas."""

import numpy
import pandas

numbers = numpy.arange(600_000)
frame = pandas.DataFrame({"key": numbers % 101, "name": [f"row {i} " * 8 for i in range(600_000)]})
frame["length"] = frame["name"].str.len()
print(frame.groupby("key")["length"].sum().tolist())
