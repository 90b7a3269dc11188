"""fft3d.py PLANES ROWS COLUMNS: smooths a field in Fourier space and saturates it, three times."""

import sys

import numpy
import scipy.fft

shape = planes, rows, columns = tuple(int(word) for word in sys.argv[1:4])
field = numpy.random.default_rng(1).normal(size=shape)
kz, ky, kx = numpy.ix_(
    scipy.fft.fftfreq(planes), scipy.fft.fftfreq(rows), scipy.fft.rfftfreq(columns)
)
gaussian = numpy.exp(-(kz**2 + ky**2 + kx**2))
for step in range(3):
    spectrum = scipy.fft.rfftn(field)
    spectrum *= gaussian
    field = scipy.fft.irfftn(spectrum, shape)
    del spectrum
    numpy.tanh(field, out=field)
print("answer", numpy.linalg.norm(field))
