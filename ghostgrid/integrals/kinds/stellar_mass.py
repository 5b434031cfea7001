"""Functions of stellar mass, which need only the sum over halos."""

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.errors import GhostgridError
from ghostgrid.integrals.adaptive.intervals import at_targets
from ghostgrid.integrals.kinds.axes import targets_of
from ghostgrid.integrals.nodes.cases import Cases
from ghostgrid.integrals.nodes.galaxies import population_shares
from ghostgrid.integrals.nodes.halo_sum import HaloSum
from ghostgrid.observables import ConditionalMassFunction, DensityFunction
from ghostgrid.physics.census import EVERY_HALO, Weighting
from ghostgrid.physics.chain import Chain
from ghostgrid.physics.domain import LOG_MSTAR_RANGE
from ghostgrid.quadrature.lattice import LEVELS, effort

_BLOCK = 128
_WIDEST_PANEL = 0.5  # dex


class StellarMassFunction:
    """On the axis of `function`, summed over one or more `weightings` of the halos."""

    def __init__(
        self,
        function: DensityFunction,
        tolerance: float,
        floor: float,
        weightings: tuple[Weighting, ...] = (EVERY_HALO,),
        population: str | None = None,
    ) -> None:
        self._targets, self._scale = targets_of(function)
        self._population = population or function.population
        self._floor = floor
        self._tolerance = tolerance
        self._weightings = weightings

    def __call__(self, cases: Cases) -> Floats:
        return self.apart(cases).sum(axis=-1)

    def apart(self, cases: Cases) -> Floats:
        """(cases, bins, weightings), all on the same nodes in stellar mass."""
        return np.concatenate([self._block(block) for block in cases.blocks(_BLOCK)]) * self._scale[:, None]

    def _block(self, cases: Cases) -> Floats:
        def density(owner: Ints, log_mstar: Floats) -> Floats:
            number = np.array(
                [self._all_galaxies(cases, owner, log_mstar, each) for each in self._weightings]
            )
            if self._population != "all":
                number *= population_shares(cases, owner, log_mstar)[self._population]
            return np.where(number >= 0, number, np.nan).T

        top, floor = LOG_MSTAR_RANGE[1], np.array([self._floor])
        return at_targets(density, cases.count, self._targets, top, _WIDEST_PANEL, self._tolerance, floor)

    def _all_galaxies(
        self, cases: Cases, owner: Ints, log_mstar: Floats, weighting: Weighting, retries: int = 0
    ) -> Floats:
        halos = HaloSum(
            cases, effort(self._tolerance, 0), np.full(cases.count, retries), weighting, self._floor
        )
        number = halos.density(log_mstar, np.searchsorted(owner, np.arange(cases.count + 1)))
        coarse = halos.error > self._tolerance
        if coarse.any():
            again = coarse[owner]
            number[again] = np.nan
            if retries < LEVELS:
                renumbered = (np.cumsum(coarse) - 1)[owner[again]]
                some = cases.select(np.flatnonzero(coarse))
                number[again] = self._all_galaxies(some, renumbered, log_mstar[again], weighting, retries + 1)
        return number


def conditional_mass_function(
    chain: Chain, function: ConditionalMassFunction, tolerance: float
) -> StellarMassFunction:
    low, high = chain.halos.log_mhalo_range
    if function.log_mhalo[0] < low or function.log_mhalo[1] > high:
        raise GhostgridError(
            f"log_mhalo = {function.log_mhalo} reaches beyond the model's halos, {low:g} to {high:g}."
        )
    weightings = []
    if function.members != "satellite":
        weightings.append(Weighting(satellites=False, hosts=function.log_mhalo))
    if function.members == "satellite" or (function.members == "all" and chain.subhalos is not None):
        chain.require("subhalos", "satellites")
        weightings.append(Weighting(centrals=False, hosts=function.log_mhalo))
    return StellarMassFunction(function, tolerance, function.floor, tuple(weightings))
