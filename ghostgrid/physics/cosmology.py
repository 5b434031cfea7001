"""Flat Lambda-CDM without radiation, in closed forms that broadcast over parameters and redshift."""

import dataclasses
import math

import numpy as np
from scipy.special import hyp2f1

from ghostgrid.arguments import as_floats, check_range
from ghostgrid.physics.distributions import Array
from ghostgrid.physics.parameters import checked_values, parameter

HUBBLE_DISTANCE = 2997.92458  # Mpc / h
HUBBLE_TIME = 9.777922217  # Gyr / h
CRITICAL_DENSITY = 2.77536627e11  # h^2 Msun / Mpc^3

_HIGHEST_REDSHIFT = 1100.0
_STERADIANS_PER_SQUARE_DEGREE = math.radians(1) ** 2


@dataclasses.dataclass(frozen=True)
class Cosmology:
    """Flat Lambda-CDM without radiation, and the shape and amplitude of its linear power spectrum.

    >>> model.replace(cosmology=Cosmology(h=0.7, omega_m=0.3))
    """

    h: float = parameter(0.67, (0.4, 1.0), "Hubble constant over 100 km/s/Mpc")
    omega_m: float = parameter(0.32, (0.1, 0.7), "matter density today")
    omega_b: float = parameter(0.049, (0.01, 0.09), "baryon density today")
    n_s: float = parameter(0.962, (0.7, 1.3), "primordial spectral index")
    sigma8: float = parameter(0.834, (0.4, 1.4), "linear rms fluctuation in spheres of 8 Mpc/h")

    def __post_init__(self) -> None:
        self.__dict__.update(checked_values(self, "cosmology"))

    @property
    def matter_density(self) -> Array:
        """Comoving, in Msun / Mpc^3."""
        return CRITICAL_DENSITY * self.omega_m * self.h**2

    def _lambda_over_matter(self, z: Array) -> Array:
        return (1 - self.omega_m) / (self.omega_m * (1 + z) ** 3)

    def age(self, z: Array) -> Array:
        """Of the universe at these redshifts, in Gyr."""
        z = _redshifts(z)
        scale = 2 * HUBBLE_TIME / (3 * self.h * np.sqrt(1 - self.omega_m))
        return scale * np.arcsinh(np.sqrt(self._lambda_over_matter(z)))

    def growth(self, z: Array) -> Array:
        """The linear growth factor, 1 today."""
        z = _redshifts(z)
        then, now = (hyp2f1(1 / 3, 1, 11 / 6, -self._lambda_over_matter(at)) for at in (z, 0.0))
        return then / (now * (1 + z))

    def comoving_distance(self, z: Array) -> Array:
        """To these redshifts, in Mpc."""
        z = _redshifts(z)
        then, now = (hyp2f1(1 / 6, 1 / 2, 7 / 6, -self._lambda_over_matter(at)) for at in (z, 0.0))
        return 2 * HUBBLE_DISTANCE / (self.h * np.sqrt(self.omega_m)) * (now - then / np.sqrt(1 + z))

    def volume(self, z: Array) -> Array:
        """Comoving Mpc^3 per deg^2, out to this redshift."""
        return _STERADIANS_PER_SQUARE_DEGREE * self.comoving_distance(z) ** 3 / 3

    def volume_element(self, z: Array) -> Array:
        """Comoving Mpc^3 per deg^2 and unit of redshift."""
        z = _redshifts(z)
        expansion = self.h * np.sqrt(self.omega_m * (1 + z) ** 3 + 1 - self.omega_m)
        return _STERADIANS_PER_SQUARE_DEGREE * self.comoving_distance(z) ** 2 * HUBBLE_DISTANCE / expansion


def _redshifts(z: Array) -> Array:
    if type(z) is not float or not 0 <= z <= _HIGHEST_REDSHIFT:
        z = as_floats("z", z)
        check_range("z", z, 0, _HIGHEST_REDSHIFT)
    return z
