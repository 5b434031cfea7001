"""Total SFR or stellar mass per volume."""

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.integrals.galaxies import Galaxies
from ghostgrid.integrals.methods.base import Method
from ghostgrid.physics.distributions import standard_normal_pdf
from ghostgrid.physics.relations.base import LN10, exp10
from ghostgrid.quadrature.demand import Demand
from ghostgrid.quadrature.lattice import lattice_sums

_DEVIATES = np.linspace(-8.0, 8.0, 161)


class Total(Method):
    def survey(self, pilot: Galaxies, demand: Demand) -> None:
        components = pilot.components(self.request.populations)
        weight = demand.weight[components]
        terms = self._terms(pilot).reshape(weight.shape)
        share = terms / (terms.sum(axis=(0, 2))[:, None] + 1e-300)
        demand.add(components.start, share, np.zeros_like(share[..., 1:]))

    def sums(self, galaxies: Galaxies, starts: Ints) -> tuple[Floats, Floats]:
        return lattice_sums(self._terms(galaxies).sum(axis=0)[None], starts)

    def _terms(self, galaxies: Galaxies) -> Floats:
        components = galaxies.components(self.request.populations)
        weight = np.where(galaxies.weight >= 0, galaxies.weight, np.nan)[components]
        if not self.request.tracers:
            return weight * exp10(galaxies.log_mstar)
        if galaxies.mean is not None and galaxies.sigma is not None:
            return weight * exp10(galaxies.mean + 0.5 * LN10 * galaxies.sigma**2)[components]
        sfr = exp10(galaxies.points(components, _DEVIATES[:, None, None]).log_sfr)
        return weight * np.tensordot(standard_normal_pdf(_DEVIATES) * (_DEVIATES[1] - _DEVIATES[0]), sfr, 1)
