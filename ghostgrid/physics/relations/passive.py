"""The chance that a galaxy is passive, given its stellar mass."""

import dataclasses

import numpy as np
from scipy.special import erfc

from ghostgrid.physics.distributions import Array, Bernoulli
from ghostgrid.physics.parameters import parameter
from ghostgrid.physics.relations.base import Relation, exp10


@dataclasses.dataclass(frozen=True)
class Bull17Passive(Relation):
    """Bull (2017, Eq. 8): f = c + (1 - c) / [1 + (M*/M_f)^beta], with c = (1 + tanh zeta) / 2."""

    max_redshift = 0.0

    log_mass: float = parameter(10.8043692782, (8, 13), "stellar mass of the transition", "dex(solMass)")
    beta: float = parameter(-2.4362458372, (-10, 0), "steepness of the transition")
    zeta: float = parameter(-1.62086498436, (-10, 5), "sets the passive share of dwarfs")

    def distribution(self, log_mstar: Array) -> Bernoulli:
        floor = 0.5 + 0.5 * np.tanh(self.zeta)
        return Bernoulli(floor + (1 - floor) / (1 + exp10(self.beta * (log_mstar - self.log_mass))))


@dataclasses.dataclass(frozen=True)
class Bethermin17Passive(Relation):
    """Bethermin et al. (2017): the star-forming share is (1 - f0) erfc[(log M* - log Mt) / width] / 2.

    f0 is a power of 1 + z; log Mt and the width are quadratic in z.
    """

    max_redshift = 6.0

    floor: float = parameter(0.1017, (0, 1), "passive share of dwarfs at z = 0")
    floor_z: float = parameter(-1.039, (-6, 0), "power of 1 + z in that share")
    log_mass: float = parameter(10.53, (8, 13), "stellar mass of the transition at z = 0", "dex(solMass)")
    log_mass_z: float = parameter(0.2232, (-1, 2), "its term in z", "dex")
    log_mass_z2: float = parameter(0.0913, (-0.5, 0.5), "its term in z^2", "dex")
    width: float = parameter(0.8488, (0.35, 3), "width of the transition at z = 0", "dex")
    width_z: float = parameter(0.0418, (0, 1), "its term in z", "dex")
    width_z2: float = parameter(-0.0159, (-0.016, 0.1), "its term in z^2", "dex")

    def distribution(self, log_mstar: Array, z: Array) -> Bernoulli:
        floor = self.floor * np.exp(self.floor_z * np.log1p(z))
        transition = self.log_mass + z * (self.log_mass_z + z * self.log_mass_z2)
        width = self.width + z * (self.width_z + z * self.width_z2)
        return Bernoulli(1 - 0.5 * (1 - floor) * erfc((log_mstar - transition) / width))
