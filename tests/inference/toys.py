"""Sources whose posteriors are known in closed form."""

import functools

import numpy as np

import ghostgrid as gg
from ghostgrid.physics.parameters import Parameter

X = np.linspace(-1, 1, 12)
CURVE = gg.Output("curve", at={"x": X})


class Toy(gg.Source):
    """`function` maps (n, d) values of `names` and the points x to (n, bins)."""

    def __init__(self, function, names):
        self.function, self.names = function, tuple(names)

    @property
    def parameters(self):
        return {name: Parameter(0.0, -50, 50) for name in self.names}

    def _compile(self, observables, vary, fixed):
        return functools.partial(
            self._values, np.concatenate([o.axes[0].values for o in observables]), vary, fixed
        )

    def _values(self, x, vary, fixed, theta):
        columns = [
            theta[:, vary.index(n)] if n in vary else np.full(len(theta), fixed[n]) for n in self.names
        ]
        return self.function(np.column_stack(columns), x)


def _polynomial(theta, x):
    return 100 + theta @ np.vander(x, theta.shape[1], increasing=True).T


def polynomial(terms):
    return Toy(_polynomial, "abcdef"[:terms])


def measured(values, error=1.0, observable=CURVE, name="toy", **extra):
    errors = np.broadcast_to(error, np.shape(values))
    return gg.Measurement(name, observable, values, errors, errors, **extra)


def linear_problem(terms=3, seed=0):
    """A posterior, and its exact mean and covariance."""
    design = np.vander(X, terms, increasing=True)
    offsets = design @ np.arange(1.0, terms + 1) + np.random.default_rng(seed).normal(size=len(X))
    covariance = np.linalg.inv(design.T @ design)
    source = polynomial(terms)
    posterior = gg.Posterior(source, measured(100 + offsets), dict.fromkeys(source.names, (-20, 20)))
    return posterior, covariance @ design.T @ offsets, covariance


def _folded(theta, x):
    # Both signs of a fit equally well, but the negative mode is a third as wide.
    folded = np.column_stack([np.where(theta[:, 0] > 0, 1, -3) * theta[:, 0], theta[:, 1:]])
    return _polynomial(folded, x)


def two_modes():
    """A posterior with a quarter of its weight at a = -3, and the rest at a = 9, some 20 sigma away."""
    return gg.Posterior(Toy(_folded, "abc"), measured(109 + X), dict.fromkeys("abc", (-15, 15)))
