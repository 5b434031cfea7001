"""Dust mass given stellar mass and SFR. Passive galaxies have none."""

import dataclasses

import numpy as np

from ghostgrid.physics.distributions import Array, Normal
from ghostgrid.physics.parameters import parameter
from ghostgrid.physics.relations.base import LN10, Relation, exp10


def log_molecular_gas(log_mstar: Array, log_sfr: Array, z: Array, age: Array) -> Array:
    """Tacconi et al. (2018), in log Msun; `age` is that of the universe in Gyr."""
    main_sequence = (0.84 - 0.026 * age) * log_mstar - (6.51 - 0.11 * age)
    on_sequence = 0.65 * log_mstar + (0.12 + 0.35 * 10.7 - 3.62 * (np.log10(1 + z) - 0.66) ** 2)
    return 0.53 * log_sfr + (on_sequence - 0.53 * main_sequence)


def oxygen_abundance(log_mstar: Array, z: Array) -> Array:
    """12 + log(O/H), from Genzel et al. (2015)."""
    r = np.log10(1 + z)
    return 8.74 - 0.087 * (log_mstar - (10.4 + r * (4.46 - 1.78 * r))) ** 2


@dataclasses.dataclass(frozen=True)
class GasAndMetalsDustMass(Relation):
    """Molecular gas times the dust-to-gas ratio of Leroy et al. (2011).

    log Mdust = log Mgas - 2 + 0.85 (12 + log(O/H) - 8.67) + offset - bend log(1 + M* / 1e11 Msun)

    The bend is our own, and is zero in `literature`.
    """

    populations = ("star_forming",)

    offset: float = parameter(0.0, (-2, 2), "shift of the dust mass", "dex")
    sigma: float = parameter(0.2, (0.005, 1), "scatter", "dex")
    bend: float = parameter(0.0, (0, 2), "loss of slope against stellar mass above 1e11 Msun")

    def distribution(self, log_mstar: Array, log_sfr: Array, z: Array, age: Array) -> Normal:
        log_dust_to_gas = 0.85 * (oxygen_abundance(log_mstar, z) - 8.67) + (self.offset - 2)
        log_dust_to_gas = log_dust_to_gas - self.bend / LN10 * np.log1p(exp10(log_mstar - 11))
        return Normal(log_molecular_gas(log_mstar, log_sfr, z, age) + log_dust_to_gas, self.sigma)
