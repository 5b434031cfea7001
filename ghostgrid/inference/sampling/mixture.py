"""A mixture of Student's t distributions that outlines a posterior, for proposals."""

import dataclasses
import warnings
from functools import cached_property
from typing import Self

import numpy as np

from ghostgrid.arguments import Floats, Ints

_DEGREES = 16.0  # tails heavier than the posterior's keep chains from sticking in them
_MOST_COMPONENTS = 32
_POINTS_PER_NUMBER = 3  # in a component's mean and covariance


@dataclasses.dataclass(frozen=True, eq=False)
class Mixture:
    weights: Floats  # (k,)
    means: Floats  # (k, d)
    factors: Floats  # (k, d, d): each times its transpose is a covariance

    @classmethod
    def fit(cls, points: Floats, seed: int) -> Self:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.mixture import GaussianMixture

        (count, d), centre, spread = points.shape, points.mean(axis=0), points.std(axis=0) + 1e-12
        k = int(np.clip(count // (_POINTS_PER_NUMBER * d * (d + 3) // 2), 1, min(_MOST_COMPONENTS, 2 * d)))
        model = GaussianMixture(k, reg_covar=1e-9, max_iter=12, tol=0.01, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a rough outline will do
            model.fit((points - centre) / spread)
        # A component with few points borrows from the others, so that it cannot collapse.
        members = (model.weights_ * count)[:, None, None]
        pooled = np.tensordot(model.weights_, model.covariances_, 1)
        covariances = (members * model.covariances_ + d * pooled) / (members + d)
        # Every component keeps some weight, so that chains go on visiting a minor mode.
        weights = 0.9 * model.weights_ + 0.1 / k
        return cls(weights, centre + spread * model.means_, spread[:, None] * np.linalg.cholesky(covariances))

    def locate(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        """The log-density but for a constant, and by component the cumulative share and squared distance."""
        k, d = self.means.shape
        matrix, offset, log_heights = self._whitening
        whitened = (points @ matrix - offset).reshape(len(points), k, d)
        distances = np.einsum("nkd,nkd->nk", whitened, whitened)
        logs = log_heights - (_DEGREES + d) / 2 * np.log(_DEGREES + distances)
        highest = logs.max(axis=1, keepdims=True)
        shares = np.exp(logs - highest).cumsum(axis=1)
        return highest[:, 0] + np.log(shares[:, -1]), shares / shares[:, -1:], distances

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        chosen = np.searchsorted(self.weights.cumsum()[:-1], random.random(count))
        return self.means[chosen] + self._noise(chosen, _DEGREES / random.chisquare(_DEGREES, count), random)

    def nudge(
        self, points: Floats, shares: Floats, distances: Floats, size: Floats, random: np.random.Generator
    ) -> Floats:
        """A Crank-Nicolson step within each point's component, which is reversible under the mixture."""
        count, d = points.shape
        chosen = (shares < random.random((count, 1))).sum(axis=1)
        variance = (_DEGREES + distances[np.arange(count), chosen]) / random.chisquare(_DEGREES + d, count)
        means = self.means[chosen]
        kept = np.sqrt(1 - size**2)[:, None] * (points - means)
        return means + kept + self._noise(chosen, variance * size**2, random)

    def _noise(self, chosen: Ints, variance: Floats, random: np.random.Generator) -> Floats:
        normal = random.standard_normal((len(chosen), self.means.shape[1])) * np.sqrt(variance)[:, None]
        return np.einsum("nij,nj->ni", self.factors[chosen], normal)

    @cached_property
    def _whitening(self) -> tuple[Floats, Floats, Floats]:
        inverses = np.linalg.inv(self.factors)
        offset = np.einsum("kij,kj->ki", inverses, self.means).ravel()
        log_heights = np.log(self.weights) - np.linalg.slogdet(self.factors)[1]
        return np.vstack(list(inverses)).T.copy(), offset, log_heights
