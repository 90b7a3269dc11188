"""expm.py STATES: the transition matrix of a Markov chain, from its dense matrix of rates."""

import sys

import numpy
import scipy.linalg

states = int(sys.argv[1])
rates = numpy.random.default_rng(1).uniform(0, 8 / states, (states, states))
numpy.fill_diagonal(rates, rates.diagonal() - rates.sum(axis=1))
print("answer", scipy.linalg.expm(rates).trace())
