"""Fitting a Gaussian process's length scales by maximum marginal likelihood.

scikit-learn's own gradient of the likelihood builds an (n, n, hyperparameters) array, which is
250 MB a step for 512 points in 17 dimensions. The one here needs only (n, n).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Kernel

from ghostgrid.arguments import Floats
from ghostgrid.emulation.regressors.process import covariance, smooth_kernel

MAX_DIRECTIONS = 6
_POINTS_PER_HYPERPARAMETER = 3
_DIRECTION_PRIOR = 10.0  # the precision of a normal prior on each of their elements
_EVALUATIONS = 100
_LOG_INVERSE_LENGTH = (-7.0, 3.0)
_LOG_NOISE = (-18.0, 2.0)  # the lower limit keeps the covariance safely positive definite


class MetricKernel(Kernel):
    """`values` holds the log of the noise, d log inverse lengths, and a (d, directions) matrix."""

    def __init__(self, values: Floats, dimensions: int) -> None:
        self.values = values
        self.dimensions = dimensions

    @property
    def theta(self) -> Floats:
        return self.values

    @theta.setter
    def theta(self, values: Floats) -> None:
        self.values = values

    @property
    def bounds(self) -> Floats:
        free = [(-np.inf, np.inf)] * self.directions.size
        return np.array([_LOG_NOISE, *[_LOG_INVERSE_LENGTH] * self.dimensions, *free])

    @property
    def noise(self) -> float:
        return float(np.exp(self.values[0]))

    @property
    def inverse_squares(self) -> Floats:
        return np.exp(2 * self.values[1 : 1 + self.dimensions])

    @property
    def directions(self) -> Floats:
        return self.values[1 + self.dimensions :].reshape(self.dimensions, -1)

    @property
    def metric(self) -> Floats:
        return np.diag(self.inverse_squares) + self.directions @ self.directions.T

    def __call__(self, X: Floats, Y: Floats | None = None, eval_gradient: bool = False) -> Floats:
        if Y is None:
            return covariance(X, X, self.metric) + self.noise * np.eye(len(X))
        return covariance(X, Y, self.metric)

    def diag(self, X: Floats) -> Floats:
        return 2 + (X**2).sum(axis=1) + self.noise

    def is_stationary(self) -> bool:
        return False


class _Learner(GaussianProcessRegressor):
    def log_marginal_likelihood(
        self, theta: Any = None, eval_gradient: bool = False, clone_kernel: bool = True
    ) -> Any:
        value, gradient = log_posterior(
            MetricKernel(theta, self.n_features_in_), self.X_train_, self.y_train_
        )
        return (value, gradient) if eval_gradient else value


def fit_kernel(inputs: Floats, targets: Floats, seed: int) -> MetricKernel:
    """The kernel shared by `targets`, which are centred and complete."""
    points, dimensions = inputs.shape
    directions = min(MAX_DIRECTIONS, dimensions - 1, points // (_POINTS_PER_HYPERPARAMETER * dimensions))
    scatter = np.random.default_rng(seed).normal(0, 0.03, dimensions * directions)
    start = MetricKernel(np.concatenate([[-10.0], np.full(dimensions, -2.0), scatter]), dimensions)
    return _Learner(start, optimizer=_descend).fit(inputs, targets).kernel_


def _descend(objective: Callable[..., Any], start: Floats, bounds: Floats) -> tuple[Floats, float]:
    limits = {"maxfun": _EVALUATIONS, "ftol": 1e-6}
    best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=limits)
    return best.x, best.fun


def inverse(matrix: Floats) -> tuple[Floats, float]:
    """The inverse of a positive-definite matrix, which is overwritten, and its log determinant."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The covariance is not positive definite.")
    log_determinant = 2 * np.log(factor.diagonal()).sum()
    half = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    whole = half + half.T
    np.fill_diagonal(whole, half.diagonal())
    return whole, log_determinant


def log_posterior(kernel: MetricKernel, inputs: Floats, targets: Floats) -> tuple[float, Floats]:
    """For one point and target, with each target's amplitude at its best value; and the gradient."""
    points, count = targets.shape
    smooth = smooth_kernel(inputs, inputs, kernel.metric)
    matrix = inputs @ inputs.T + 1
    matrix += smooth
    matrix.flat[:: points + 1] += kernel.noise
    precision, log_determinant = inverse(matrix)
    weights = precision @ targets
    variances = (weights * targets).mean(axis=0) + 1e-200  # a constant target has none
    prior = _DIRECTION_PRIOR * kernel.directions
    twice_loss = points * np.log(variances).mean() + log_determinant + (prior * kernel.directions).sum()

    # Twice the loss changes by the sum of `pull` times the change in the covariance.
    pull = precision
    pull -= (weights / (count * variances)) @ weights.T
    by_noise = pull.trace() * kernel.noise
    for _ in range(3):
        pull *= smooth
    by_metric = inputs.T @ (pull @ inputs - pull.sum(axis=1)[:, None] * inputs)
    by_lengths = 2 * by_metric.diagonal() * kernel.inverse_squares
    by_directions = 2 * (by_metric @ kernel.directions + prior)
    gradient = np.concatenate([[by_noise], by_lengths, by_directions.ravel()])
    return -twice_loss / (2 * points), -gradient / (2 * points)
