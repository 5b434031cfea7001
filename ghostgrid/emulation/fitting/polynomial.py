"""Least-squares polynomials."""

import math
from itertools import combinations_with_replacement

import numpy as np
from sklearn.linear_model import ridge_regression

from ghostgrid.arguments import Floats, Ints
from ghostgrid.emulation.fitting.components import SAMPLE_ROWS, principal_components
from ghostgrid.emulation.fitting.missing import patterns
from ghostgrid.emulation.regressors.polynomial import Monomials, Polynomial

MAX_DEGREE = 12
MAX_TERMS = 1400  # beyond this a network is both faster and more accurate
_ROWS = 16_384  # more points than this no longer improve so few terms
_TERMS_PER_POINT = 0.7
_RIDGE = 1e-12  # for each point: only keeps the equations solvable


def highest_degree(points: int, dimensions: int) -> int:
    """The highest degree that so many points can support."""
    allowed = min(MAX_TERMS, _TERMS_PER_POINT * points)
    degrees = range(2, MAX_DEGREE + 1)
    return max((degree for degree in degrees if math.comb(dimensions + degree, degree) <= allowed), default=1)


def fit_polynomial(inputs: Floats, targets: Floats, degree: int) -> Polynomial:
    """A target with missing values gets a lower degree if it has too few points for this one."""
    powers = _powers(inputs, degree)
    monomials = Monomials(powers)
    weights = np.zeros((len(powers), targets.shape[1]))
    for present, columns in patterns(targets):
        rows = np.flatnonzero(present)[:_ROWS]
        used = np.count_nonzero(powers.sum(axis=1) <= highest_degree(len(rows), inputs.shape[1]))
        terms, known = monomials(inputs[rows])[:, :used], targets[np.ix_(rows, columns)]
        level = known.mean(axis=0)
        fitted = ridge_regression(terms, known - level, _RIDGE * len(rows), solver="cholesky")
        weights[:used, columns] = fitted.reshape(len(columns), used).T
        weights[0, columns] += level
    basis, mean = principal_components(monomials(inputs[:SAMPLE_ROWS]) @ weights)
    weights[0] -= mean
    return Polynomial(weights @ basis.T, basis, mean, powers)


def _powers(inputs: Floats, degree: int) -> Ints:
    dimensions = inputs.shape[1]
    powers = np.array(
        [
            np.bincount(np.array(factors, dtype=int), minlength=dimensions)
            for level in range(degree + 1)
            for factors in combinations_with_replacement(range(dimensions), level)
        ]
    )
    # On a grid, k nodes of an axis fix only its first k powers.
    nodes = [len(np.unique(column)) for column in inputs.T]
    return powers[(powers < nodes).all(axis=1)]
