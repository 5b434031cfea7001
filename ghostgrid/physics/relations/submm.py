"""Observed sub-mm flux density, in log mJy."""

import dataclasses
import functools

import numpy as np

from ghostgrid.physics.distributions import Array, Normal
from ghostgrid.physics.parameters import parameter
from ghostgrid.physics.relations.base import Relation

# Cochrane et al. (2023), Table 2 and section 4.
_WAVELENGTHS = (345.0, 462.0, 652.0, 870.0)
_COEFFICIENTS = (
    (0.86, 0.31, -0.29, -0.77),  # log alpha
    (0.49, 0.43, 0.36, 0.32),  # beta: SFR
    (0.19, 0.18, 0.15, 0.13),  # gamma: stellar mass
    (0.46, 0.53, 0.60, 0.65),  # delta: dust mass
    (-0.86, -0.18, 0.36, 0.65),  # eta: 1 + z
    (0.11, 0.087, 0.071, 0.061),  # scatter, dex
)


@functools.lru_cache(maxsize=64)
def _coefficients(wavelength: float) -> tuple[float, ...]:
    return tuple(float(np.interp(np.log(wavelength), np.log(_WAVELENGTHS), row)) for row in _COEFFICIENTS)


@dataclasses.dataclass(frozen=True)
class Cochrane23Flux(Relation):
    """Cochrane et al. (2023, Eq. 2), calibrated on 1 < z < 4 and up to about 3 mJy.

    S = alpha (SFR / 100)^beta (M* / 1e10)^gamma (Mdust / 1e8)^delta (1 + z)^eta

    The coefficients are interpolated in log wavelength between 345, 462, 652 and 870 um.
    """

    offset: float = parameter(0.0, (-2, 2), "shift of the flux at every wavelength", "dex")

    def distribution(
        self, wavelength: float, log_mstar: Array, log_sfr: Array, log_mdust: Array, z: Array
    ) -> Normal:
        log_alpha, beta, gamma, delta, eta, sigma = _coefficients(wavelength)
        constant = self.offset + (log_alpha - 2 * beta - 10 * gamma - 8 * delta) + eta * np.log10(1 + z)
        return Normal(beta * log_sfr + delta * log_mdust + (gamma * log_mstar + constant), sigma)
