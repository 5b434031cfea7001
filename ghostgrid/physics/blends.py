"""A magnitude between two bands: the weighted sum of two correlated residuals."""

import dataclasses
import functools

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ndtr, ndtri

from ghostgrid.physics.distributions import Array, Distribution, standard_normal_pdf


@dataclasses.dataclass(frozen=True)
class Blend(Distribution):
    """`mean` + (1 - `weight`) `first` + `weight` `second`, whose deviates have this `correlation`.

    Only `mean` may be an array.
    """

    mean: Array
    first: Distribution
    second: Distribution
    weight: float
    correlation: float

    @property
    def _splines(self) -> tuple[CubicSpline, CubicSpline]:
        return _tabulate(self.first, self.second, self.weight, self.correlation)

    def _deviate(self, x: Array, derivative: int = 0) -> Array:
        spline = self._splines[0]
        return spline(np.clip(x - self.mean, spline.x[0], spline.x[-1]), derivative)

    def pdf(self, x: Array) -> Array:
        return standard_normal_pdf(self._deviate(x)) * self._deviate(x, 1)

    def cdf(self, x: Array) -> Array:
        return ndtr(self._deviate(x))

    def sf(self, x: Array) -> Array:
        return ndtr(-self._deviate(x))

    def from_normal(self, u: Array) -> Array:
        return self.mean + self._splines[1](u)


def deviate_of(distribution: Distribution, x: Array) -> Array:
    """The inverse of `from_normal`, held within 30 deviates."""
    return _from_tails(distribution.cdf(x), distribution.sf(x))


def _from_tails(below: Array, above: Array) -> Array:
    return np.clip(np.where(below < 0.5, ndtri(below), -ndtri(above)), -30.0, 30.0)


@functools.lru_cache(maxsize=2048)
def _tabulate(
    first: Distribution, second: Distribution, weight: float, correlation: float
) -> tuple[CubicSpline, CubicSpline]:
    """The blend's deviate against its value, and the inverse.

    The two deviates are a common one plus and minus an independent one, t. At each t the blend rises
    with the common deviate, which gives its cdf there.
    """
    common, apart = np.sqrt((1 + correlation) / 2), np.sqrt((1 - correlation) / 2)

    def value(c: Array, t: Array) -> Array:
        return (1 - weight) * first.from_normal(common * c + apart * t) + weight * second.from_normal(
            common * c - apart * t
        )

    t = np.linspace(-9.0, 9.0, 37)[:, None]
    x = value(np.linspace(-9.0, 9.0, 109) * np.hypot(1, apart / common * (1 - 2 * weight)), 0.0)
    c, step = np.zeros((len(t), len(x))), 12.0
    for _ in range(32):
        c += np.where(value(c, t) < x, step, -step)
        step /= 2
    shares = standard_normal_pdf(t[:, 0]) / standard_normal_pdf(t[:, 0]).sum()
    u = _from_tails(shares @ ndtr(c), shares @ ndtr(-c))
    return CubicSpline(x, u), CubicSpline(u, x)
