"""Absolute AB magnitude in K, as observed."""

import dataclasses

from ghostgrid.physics.distributions import Array, Normal
from ghostgrid.physics.parameters import parameter
from ghostgrid.physics.relations.base import Relation

_SUN = 5.08  # AB


@dataclasses.dataclass(frozen=True)
class MassToLightK(Relation):
    """log(M* / L_K) = log_ratio + slope (log M* - 10), plus passive_offset for passive galaxies."""

    log_ratio: float = parameter(-0.2, (-1.5, 1), "log M*/L_K of star-forming galaxies at 1e10 Msun", "dex")
    passive_offset: float = parameter(0.0, (-1, 1), "how much higher it is for passive galaxies", "dex")
    slope: float = parameter(0.0, (-0.5, 0.5), "its rise with log stellar mass")
    sigma: float = parameter(0.12, (0.02, 0.6), "scatter", "dex")

    def distribution(self, log_mstar: Array, passive: Array) -> Normal:
        log_ratio = self.log_ratio + self.slope * (log_mstar - 10) + self.passive_offset * passive
        return Normal(_SUN - 2.5 * (log_mstar - log_ratio), 2.5 * self.sigma)
