"""A magnitude between two bands: the weighted sum of two correlated residuals."""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ndtr, ndtri

from ghostgrid.physics.distributions import Array, Distribution, standard_normal_pdf


@dataclasses.dataclass(frozen=True)
class Blend(Distribution):
    """`mean` + (1 - `weight`) `first` + `weight` `second`, whose deviates have this `correlation`.

    To be evaluated, it can have an array only as its `mean`.
    """

    mean: Array
    first: Distribution
    second: Distribution
    weight: Array
    correlation: Array

    @property
    def _splines(self) -> tuple[CubicSpline, CubicSpline]:
        return _tabulate(self.first, self.second, self.weight, self.correlation)

    def _of_deviate(self, x: Array, function: Callable[..., Array], below: float, above: float) -> Array:
        """A function of the deviate and its slope. Most of a wide grid is `below` or `above` the spline."""
        spline, offset = self._splines[0], np.asarray(x - self.mean)
        values = np.where(offset < 0, below, above)
        inside = ~((offset < spline.x[0]) | (offset > spline.x[-1]))
        values[inside] = function(spline(offset[inside]), spline(offset[inside], 1))
        return values

    def pdf(self, x: Array) -> Array:
        return self._of_deviate(x, lambda u, slope: standard_normal_pdf(u) * slope, 0.0, 0.0)

    def cdf(self, x: Array) -> Array:
        return self._of_deviate(x, lambda u, _: ndtr(u), 0.0, 1.0)

    def sf(self, x: Array) -> Array:
        return self._of_deviate(x, lambda u, _: ndtr(-u), 1.0, 0.0)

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
    for _ in range(14):
        c += np.where(value(c, t) < x, step, -step)
        step /= 2
    below, above = value(c - 2 * step, t), value(c + 2 * step, t)
    c += step * (4 * np.clip((x - below) / np.maximum(above - below, 1e-300), 0.0, 1.0) - 2)
    shares = standard_normal_pdf(t[:, 0]) / standard_normal_pdf(t[:, 0]).sum()
    u = _from_tails(shares @ ndtr(c), shares @ ndtr(-c))
    return CubicSpline(x, u), CubicSpline(u, x)
