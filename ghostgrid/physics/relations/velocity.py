"""A halo's peak circular velocity, in log km/s."""

import dataclasses

import numpy as np

from ghostgrid.physics.distributions import Array, Delta
from ghostgrid.physics.parameters import parameter
from ghostgrid.physics.relations.base import Relation


@dataclasses.dataclass(frozen=True)
class Klypin11Velocity(Relation):
    """Klypin et al. (2011), at z = 0: Vmax = 0.028 (h Mh / Msun)^0.316 km/s, with Mh as the virial mass."""

    max_redshift = 0.0

    norm: float = parameter(0.028, (0.01, 0.1), "Vmax at 1 Msun/h", "km / s")
    slope: float = parameter(0.316, (0.29, 0.4), "power of halo mass")

    def distribution(self, log_mhalo: Array, h: Array) -> Delta:
        return Delta(np.log10(self.norm) + self.slope * (log_mhalo + np.log10(h)))
