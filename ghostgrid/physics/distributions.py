"""The distributions that relations return. Their fields are numbers or arrays that broadcast."""

import dataclasses
import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.special import ndtr

from ghostgrid.errors import GhostgridError

Array = Any  # a float, or an array of floats

_ROOT_TWO_PI = math.sqrt(2 * math.pi)
_TINY = 1e-300


def standard_normal_pdf(u: Array) -> Array:
    return np.exp(-0.5 * u * u) / _ROOT_TWO_PI


class Distribution(ABC):
    """A distribution of one real number. Subclass it for a shape that is not built in."""

    @abstractmethod
    def pdf(self, x: Array) -> Array:
        """The probability density at `x`."""

    @abstractmethod
    def cdf(self, x: Array) -> Array:
        """The probability of `x` or less."""

    @abstractmethod
    def from_normal(self, u: Array) -> Array:
        """The quantile that `u` is of a standard normal. This draws samples and places nodes."""

    def sf(self, x: Array) -> Array:
        """1 - cdf. Override it to keep precision in the upper tail."""
        return 1 - self.cdf(x)

    def between(self, low: Array, high: Array) -> Array:
        """The probability of `low` < x <= `high`, precise in either tail."""
        below = self.cdf(low)
        return np.where(below < 0.5, self.cdf(high) - below, self.sf(low) - self.sf(high))


class Residual(Distribution):
    """A normal deviate, bent into a fixed shape around a `mean`."""

    mean: Array

    @abstractmethod
    def deviate(self, x: Array) -> Array:
        """The inverse of `from_normal`."""

    @abstractmethod
    def cdf_integral(self, x: Array) -> Array:
        """The integral of the cdf from minus infinity to `x`."""

    def cdf(self, x: Array) -> Array:
        return ndtr(self.deviate(x))

    def sf(self, x: Array) -> Array:
        return ndtr(-self.deviate(x))

    def between(self, low: Array, high: Array) -> Array:
        first, last = self.deviate(low), self.deviate(high)
        side = np.copysign(1.0, -first)
        return side * (ndtr(side * last) - ndtr(side * first))


@dataclasses.dataclass(frozen=True)
class Normal(Residual):
    """A Gaussian of this `mean` and standard deviation, `sigma`."""

    mean: Array
    sigma: Array

    def deviate(self, x: Array) -> Array:
        return (x - self.mean) / self.sigma

    def pdf(self, x: Array) -> Array:
        return standard_normal_pdf(self.deviate(x)) / self.sigma

    def from_normal(self, u: Array) -> Array:
        return self.mean + self.sigma * u

    def cdf_integral(self, x: Array) -> Array:
        return (x - self.mean) * self.cdf(x) + self.sigma**2 * self.pdf(x)


@dataclasses.dataclass(frozen=True)
class ShiftedLogNormal(Residual):
    """`mean` + E[y] - y, where ln y is normal with `mu` and `sigma`: the long tail is on the low side."""

    mean: Array
    mu: Array
    sigma: Array

    @property
    def _offset(self) -> Array:
        return np.exp(self.mu + 0.5 * self.sigma**2)

    def _y(self, x: Array) -> Array:
        return np.maximum(self.mean + self._offset - x, _TINY)

    def deviate(self, x: Array) -> Array:
        return (self.mu - np.log(self._y(x))) / self.sigma

    def pdf(self, x: Array) -> Array:
        return standard_normal_pdf(self.deviate(x)) / (self.sigma * self._y(x))

    def from_normal(self, u: Array) -> Array:
        return self.mean + self._offset - np.exp(self.mu - self.sigma * u)

    def cdf_integral(self, x: Array) -> Array:
        u = self.deviate(x)
        return self._offset * ndtr(u + self.sigma) - (self.mean + self._offset - x) * ndtr(u)


@dataclasses.dataclass(frozen=True)
class Delta(Distribution):
    """No scatter: always `value`."""

    value: Array

    def pdf(self, x: Array) -> Array:
        return np.where(x == self.value, np.inf, 0.0)

    def cdf(self, x: Array) -> Array:
        return np.greater_equal(x, self.value).astype(float)

    def from_normal(self, u: Array) -> Array:
        return self.value + 0.0 * u


@dataclasses.dataclass(frozen=True)
class Uniform(Distribution):
    """Equally likely anywhere from `low` to `high`."""

    low: Array
    high: Array

    def pdf(self, x: Array) -> Array:
        return ((x >= self.low) & (x <= self.high)) / np.maximum(self.high - self.low, _TINY)

    def cdf(self, x: Array) -> Array:
        return (np.clip(x, self.low, self.high) - self.low) / np.maximum(self.high - self.low, _TINY)

    def from_normal(self, u: Array) -> Array:
        return self.low + (self.high - self.low) * ndtr(u)


@dataclasses.dataclass(frozen=True)
class Mixture(Distribution):
    """Each of `components` with its share of `weights`, which add up to one."""

    weights: tuple[Array, ...]
    components: tuple[Distribution, ...]

    def __post_init__(self) -> None:
        if any(isinstance(weight, Distribution) for weight in self.weights):
            raise GhostgridError("A Mixture takes its weights first, and then its distributions.")
        if len(self.weights) != len(self.components) or np.any(abs(sum(self.weights) - 1) > 1e-6):
            raise GhostgridError("A Mixture needs one weight for each component, and they must add up to 1.")

    def _average(self, method: str, x: Array) -> Array:
        return sum(
            w * getattr(part, method)(x) for w, part in zip(self.weights, self.components, strict=True)
        )

    def pdf(self, x: Array) -> Array:
        return self._average("pdf", x)

    def cdf(self, x: Array) -> Array:
        return self._average("cdf", x)

    def sf(self, x: Array) -> Array:
        return self._average("sf", x)

    def from_normal(self, u: Array) -> Array:
        # The mixture's quantile lies between those of its components.
        quantiles = np.broadcast_arrays(*(part.from_normal(u) for part in self.components))
        low, high, tail = np.min(quantiles, axis=0), np.max(quantiles, axis=0), ndtr(-np.abs(u))
        for _ in range(45):
            middle = 0.5 * (low + high)
            short = np.where(u < 0, self.cdf(middle) < tail, self.sf(middle) > tail)
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return 0.5 * (low + high)


@dataclasses.dataclass(frozen=True)
class Bernoulli:
    """True with this `probability`. The `passive` slot returns it."""

    probability: Array


@dataclasses.dataclass(frozen=True)
class ByPopulation:
    """One distribution for each type of galaxy. The `sfr` slot returns it."""

    star_forming: Distribution
    passive: Distribution
