"""Cold gas, in log Msun."""

import dataclasses

import numpy as np

from ghostgrid.physics.distributions import Array, Delta, Normal
from ghostgrid.physics.parameters import parameter
from ghostgrid.physics.relations.base import LN10, Relation, exp10
from ghostgrid.physics.relations.dustmass import log_molecular_gas


@dataclasses.dataclass(frozen=True)
class Catinella18HI(Relation):
    """Our own form for the mean HI fractions of Catinella et al. (2018) and Calette et al. (2021), at z = 0.

    log(M_HI / M*) = log_fraction - log[1 + (M* / M_bend)^slope] + ssfr_slope (log SFR / M* + 10)
    """

    max_redshift = 0.0

    log_fraction: float = parameter(0.55, (-2, 2), "log M_HI/M* of dwarfs with SFR/M* = 0.1 / Gyr", "dex")
    log_mass: float = parameter(8.2, (5, 12), "stellar mass at which the fraction turns down", "dex(solMass)")
    slope: float = parameter(0.55, (0, 2), "how fast it then falls")
    ssfr_slope: float = parameter(0.4, (0, 1.5), "its rise with log SFR/M*")
    sigma: float = parameter(0.35, (0.005, 1), "scatter at fixed stellar mass and SFR", "dex")

    def distribution(self, log_mstar: Array, log_sfr: Array) -> Normal:
        fraction = self.log_fraction - np.log1p(exp10(self.slope * (log_mstar - self.log_mass))) / LN10
        return Normal(
            self.ssfr_slope * log_sfr + (log_mstar + fraction + self.ssfr_slope * (10 - log_mstar)),
            self.sigma,
        )


@dataclasses.dataclass(frozen=True)
class Tacconi18Gas(Relation):
    """The molecular gas, with helium, from which the dust mass follows. Passive galaxies have none."""

    populations = ("star_forming",)

    def distribution(self, log_mstar: Array, log_sfr: Array, z: Array, age: Array) -> Delta:
        return Delta(log_molecular_gas(log_mstar, log_sfr, z, age))
