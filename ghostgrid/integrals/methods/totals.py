"""Totals per volume: of stellar mass, or of a tracer such as the SFR."""

import contextlib

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.integrals.methods.base import Method, Unsuitable
from ghostgrid.integrals.methods.folded import fold
from ghostgrid.integrals.nodes.galaxies import Galaxies
from ghostgrid.physics.distributions import Array, standard_normal_pdf
from ghostgrid.physics.relations.base import LN10, exp10
from ghostgrid.quadrature.demand import Demand
from ghostgrid.quadrature.lattice import lattice_sums

_DEVIATES = np.linspace(-8.0, 8.0, 161)
_SHARES = standard_normal_pdf(_DEVIATES) / standard_normal_pdf(_DEVIATES).sum()


class Total(Method):
    def survey(self, pilot: Galaxies, demand: Demand) -> None:
        components = pilot.components(self.request.populations)
        terms = self._terms(pilot).reshape(demand.weight[components].shape)
        share = terms / (terms.sum(axis=(0, 2))[:, None] + 1e-300)
        demand.add(components, share, np.zeros_like(share[..., 1:]))

    def sums(self, galaxies: Galaxies, starts: Ints) -> tuple[Floats, Floats]:
        return lattice_sums(self._terms(galaxies).sum(axis=0)[None], starts)

    def _terms(self, galaxies: Galaxies) -> Floats:
        components = galaxies.components(self.request.populations)
        weight = galaxies.weight[components]
        if not self.request.tracers:
            return weight * exp10(galaxies.log_mstar)
        (tracer,) = self.request.tracers
        with contextlib.suppress(Unsuitable):
            mean, _, sigma = fold(tracer, galaxies, components, test=True)
            return weight * exp10(mean + 0.5 * LN10 * sigma**2)
        distribution = tracer.base(galaxies.points(components, _DEVIATES[:, None, None]))
        shares = _SHARES[::4] / _SHARES[::4].sum()
        average: Array = sum(
            share * exp10(distribution.from_normal(u))
            for u, share in zip(_DEVIATES[::4], shares, strict=True)
        )
        return weight * np.tensordot(_SHARES, np.broadcast_to(average, (len(_SHARES), *weight.shape)), 1)
