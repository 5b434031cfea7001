"""Components beside the chain's relations: subhalos, halo bias, correlated bands and strong lensing.

Each is a frozen dataclass of parameters with the one method that its slot calls.
"""

import dataclasses
from typing import ClassVar

import numpy as np

from ghostgrid.physics.cosmology import Cosmology
from ghostgrid.physics.distributions import Array
from ghostgrid.physics.parameters import parameter

COLLAPSE_THRESHOLD = 1.68647


@dataclasses.dataclass(frozen=True)
class TinkerWetzel10Subhalos:
    """Tinker & Wetzel (2010): dN/dln x = norm x^-slope exp(-9.9 x^2.5), for x = subhalo / host mass <= 1."""

    norm: float = parameter(0.30, (0, 3), "amplitude")
    slope: float = parameter(0.7, (0.3, 1.1), "power of the mass ratio")

    def abundance(self, ratio: Array) -> Array:
        """Subhalos per host and unit of ln `ratio`, their mass over the host's."""
        return self.norm * ratio**-self.slope * np.exp(-9.9 * ratio**2.5)


@dataclasses.dataclass(frozen=True)
class Tinker10Bias:
    """Tinker et al. (2010, Eq. 6), for 200 times the mean density."""

    def bias(self, peak_height: Array) -> Array:
        y = np.log10(200.0)
        damping = np.exp(-((4 / y) ** 4))
        a = 0.44 * y - 0.88
        low = (1 + 0.24 * y * damping) * peak_height**a / (peak_height**a + COLLAPSE_THRESHOLD**a)
        return 1 - low + 0.183 * peak_height**1.5 + (0.019 + 0.107 * y + 0.19 * damping) * peak_height**2.4


@dataclasses.dataclass(frozen=True)
class ShethTormen99Bias:
    """Sheth & Tormen (1999), as in Bull (2017, Eq. 4)."""

    def bias(self, peak_height: Array) -> Array:
        x = 0.707 * peak_height**2
        return 1 + (x - 1 + 0.6 / (1 + x**0.3)) / COLLAPSE_THRESHOLD


@dataclasses.dataclass(frozen=True)
class CorrelatedBands:
    """A galaxy's residuals in two bands correlate as exp(-|ln(wavelength ratio)| / length).

    The correlation is that of the residuals' normal deviates, so each band keeps its own distribution.
    """

    length: float = parameter(5.0, (0.01, 12), "range of ln wavelength over which residuals stay alike")

    def correlation(self, first: float, second: float) -> Array:
        """Between two wavelengths."""
        return np.exp(-abs(np.log(first / second)) / self.length)


@dataclasses.dataclass(frozen=True)
class StrongLensing:
    """Isothermal lenses: p(mu) = 8 tau / mu^3 for 2 <= mu <= 30, with tau = (comoving distance / distance)^3.

    It magnifies sub-mm fluxes in counts and surveys.
    """

    magnifications: ClassVar[tuple[float, float]] = (2.0, 30.0)

    distance: float = parameter(43.5, (15, 200), "comoving distance at which tau would be 1, in Gpc/h")

    def optical_depth(self, z: Array, cosmology: Cosmology) -> Array:
        """tau, for sources at these redshifts."""
        return (cosmology.comoving_distance(z) * cosmology.h / (1000 * self.distance)) ** 3
