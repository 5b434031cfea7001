"""The distribution of one quantity plus another, such as a magnitude plus its attenuation."""

import dataclasses

import numpy as np

from ghostgrid.physics.distributions import (
    Array,
    Delta,
    Distribution,
    Normal,
    Residual,
    ShiftedLogNormal,
    Uniform,
)

_NARROW = 2e-4  # below this width a difference of cdfs is mostly round-off


@dataclasses.dataclass(frozen=True)
class Shifted(Distribution):
    """`base` plus a known `shift`."""

    base: Distribution
    shift: Array

    def pdf(self, x: Array) -> Array:
        return self.base.pdf(x - self.shift)

    def cdf(self, x: Array) -> Array:
        return self.base.cdf(x - self.shift)

    def sf(self, x: Array) -> Array:
        return self.base.sf(x - self.shift)

    def from_normal(self, u: Array) -> Array:
        return self.base.from_normal(u) + self.shift


@dataclasses.dataclass(frozen=True)
class Smeared(Distribution):
    """`base` plus an independent uniform `spread` (Bull 2017, Eq. 19)."""

    base: Residual
    spread: Uniform

    def _limits(self) -> tuple[Array, Array]:
        width = self.spread.high - self.spread.low
        padding = 0.5 * np.maximum(_NARROW - width, 0.0)
        low = self.spread.low - padding
        return low, np.maximum(width, _NARROW)

    def pdf(self, x: Array) -> Array:
        low, width = self._limits()
        return self.base.between(x - low - width, x - low) / width

    def cdf(self, x: Array) -> Array:
        low, width = self._limits()
        finite = np.clip(x, -1e3, 1e3) - low
        inside = (self.base.cdf_integral(finite) - self.base.cdf_integral(finite - width)) / width
        return np.where(np.isposinf(x), 1.0, np.clip(inside, 0.0, 1.0))

    def from_normal(self, u: Array) -> Array:
        raise NotImplementedError("Draw the base and the spread separately, and add them.")


def shifted(distribution: Distribution, shift: Array) -> Distribution:
    """Moved by `shift`, and still of its own type if that is built in."""
    if type(distribution) is Delta:
        return Delta(distribution.value + shift)
    if type(distribution) is Normal or type(distribution) is ShiftedLogNormal:
        return dataclasses.replace(distribution, mean=distribution.mean + shift)
    return Shifted(distribution, shift)


def add(base: Distribution, other: Distribution) -> Distribution | None:
    """The distribution of the sum, where it has a closed form."""
    if isinstance(other, Delta):
        return shifted(base, other.value)
    if isinstance(base, Delta):
        return Shifted(other, base.value)
    if isinstance(base, Residual) and isinstance(other, Uniform):
        return Smeared(base, other)
    return None
