"""Stellar mass given halo mass."""

import dataclasses
import math

import numpy as np

from ghostgrid.physics.distributions import Array, Normal
from ghostgrid.physics.parameters import parameter
from ghostgrid.physics.relations.base import LN10, Relation


def _double_power_law(log_mhalo: Array, norm: Array, log_m1: Array, beta: Array, gamma: Array) -> Array:
    x = LN10 * (log_mhalo - log_m1)
    return log_mhalo + np.log(2 * norm / (np.exp(-beta * x) + np.exp(gamma * x))) / LN10


@dataclasses.dataclass(frozen=True)
class Moster10(Relation):
    """Moster et al. (2010), with the values of Bull (2017, Eqs. 5-7).

    M* = 2 A Mh / [(Mh/M1)^-beta + (Mh/M1)^gamma]

    sigma = sigma_inf + sigma_1 [1 - (2/pi) arctan(xi log(Mh/M2))]
    """

    max_redshift = 0.0

    norm: float = parameter(0.0177391154933, (1e-4, 0.5), "stellar over halo mass at M1")
    log_m1: float = parameter(12.498161809, (10, 14), "halo mass of the break", "dex(solMass)")
    beta: float = parameter(1.32116232931, (0, 4), "low-mass slope of M*/Mh")
    gamma: float = parameter(0.5955940409, (0, 1.5), "minus the high-mass slope of M*/Mh")
    sigma_inf: float = parameter(0.0308735909745, (0.005, 1), "scatter in massive halos", "dex")
    sigma_1: float = parameter(0.556973627865, (0, 1), "extra scatter at M2", "dex")
    xi: float = parameter(4.25, (0, 20), "sharpness of the change in scatter")
    log_m2: float = parameter(11.8, (9, 15), "halo mass at which the scatter changes", "dex(solMass)")

    def distribution(self, log_mhalo: Array) -> Normal:
        extra = 1 - 2 / math.pi * np.arctan(self.xi * (log_mhalo - self.log_m2))
        mean = _double_power_law(log_mhalo, self.norm, self.log_m1, self.beta, self.gamma)
        return Normal(mean, self.sigma_inf + self.sigma_1 * extra)


@dataclasses.dataclass(frozen=True)
class Moster13(Relation):
    """Moster et al. (2013): the same double power law, with each term linear in z / (1 + z)."""

    max_redshift = 6.0

    norm: float = parameter(0.0351, (1e-4, 0.5), "stellar over halo mass at M1, at z = 0")
    log_m1: float = parameter(11.590, (10, 14), "halo mass of the break at z = 0", "dex(solMass)")
    beta: float = parameter(1.376, (0, 4), "low-mass slope of M*/Mh at z = 0")
    gamma: float = parameter(0.608, (0, 1.5), "minus the high-mass slope of M*/Mh at z = 0")
    sigma: float = parameter(0.15, (0.005, 1), "scatter", "dex")
    norm_z: float = parameter(-0.0247, (-0.2, 0.2), "evolution of norm")
    log_m1_z: float = parameter(1.195, (-3, 3), "evolution of log_m1", "dex")
    beta_z: float = parameter(-0.826, (-3, 3), "evolution of beta")
    gamma_z: float = parameter(0.329, (-2, 2), "evolution of gamma")

    def distribution(self, log_mhalo: Array, z: Array) -> Normal:
        a = z / (1 + z)
        mean = _double_power_law(
            log_mhalo,
            self.norm + self.norm_z * a,
            self.log_m1 + self.log_m1_z * a,
            self.beta + self.beta_z * a,
            self.gamma + self.gamma_z * a,
        )
        return Normal(mean, self.sigma)
