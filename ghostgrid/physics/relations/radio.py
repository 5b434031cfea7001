"""Luminosity at 1.4 GHz, in log W/Hz. Only star-forming galaxies emit it."""

import dataclasses
import math

from ghostgrid.physics.distributions import Array, Delta, Normal
from ghostgrid.physics.parameters import parameter
from ghostgrid.physics.relations.base import Relation

SPECTRAL_INDEX = -0.7  # also of a relation that has no such field


@dataclasses.dataclass(frozen=True)
class Bell03Radio(Relation):
    """Bell (2003), as in Bull (2017, Eq. 12): L = 1.812e21 W/Hz for each Msun/yr, with no scatter."""

    populations = ("star_forming",)

    offset: float = parameter(0.0, (-2, 2), "shift of the luminosity", "dex")
    spectral_index: float = parameter(SPECTRAL_INDEX, (-2, 1), "power of frequency, for observed fluxes")

    def distribution(self, log_sfr: Array) -> Delta:
        return Delta(log_sfr + (math.log10(1.812e21) + self.offset))


@dataclasses.dataclass(frozen=True)
class Delvecchio21Radio(Relation):
    """The infrared-radio correlation of Delvecchio et al. (2021).

    log L = log SFR + 23.84 - q + offset, with q = 2.646 (1 + z)^evolution - mass_slope (log M* - 10).
    """

    populations = ("star_forming",)

    offset: float = parameter(0.0, (-2, 2), "shift of the luminosity", "dex")
    spectral_index: float = parameter(SPECTRAL_INDEX, (-2, 1), "power of frequency, for observed fluxes")
    mass_slope: float = parameter(0.148, (-1, 1), "rise of L / SFR with log stellar mass")
    evolution: float = parameter(-0.023, (-1, 1), "power of 1 + z in q")
    sigma: float = parameter(0.2, (0.005, 1), "scatter", "dex")

    def distribution(self, log_mstar: Array, log_sfr: Array, z: Array) -> Normal:
        q = 2.646 * (1 + z) ** self.evolution - self.mass_slope * (log_mstar - 10)
        return Normal(log_sfr + (23.84 + self.offset - q), self.sigma)
