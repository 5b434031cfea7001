"""Stellar mass functions, which need only the sum over halos."""

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.integrals.axes import targets_of
from ghostgrid.integrals.cases import Cases
from ghostgrid.integrals.galaxies import population_shares
from ghostgrid.integrals.halo_sum import HaloSum
from ghostgrid.integrals.intervals import at_targets
from ghostgrid.observables import MassFunction
from ghostgrid.physics.domain import LOG_MSTAR_RANGE
from ghostgrid.quadrature.lattice import LEVELS, effort

_BLOCK = 128
_WIDEST_PANEL = 0.5  # dex


class StellarMassFunction:
    def __init__(self, observable: MassFunction, tolerance: float):
        self._targets, self._scale = targets_of(observable)
        self._population = observable.population
        self._floor = np.array([observable.floor])
        self._tolerance = tolerance

    def __call__(self, cases: Cases) -> Floats:
        return np.concatenate([self._block(block) for block in cases.blocks(_BLOCK)]) * self._scale

    def _block(self, cases: Cases) -> Floats:
        def density(owner: Ints, log_mstar: Floats) -> Floats:
            number = self._all_galaxies(cases, owner, log_mstar)
            if self._population != "all":
                number *= population_shares(cases, owner, log_mstar)[self._population]
            return np.where(number >= 0, number, np.nan)[:, None]

        top = LOG_MSTAR_RANGE[1]
        return at_targets(
            density, len(cases), self._targets, top, _WIDEST_PANEL, self._tolerance, self._floor
        )[..., 0]

    def _all_galaxies(self, cases: Cases, owner: Ints, log_mstar: Floats, retries: int = 0) -> Floats:
        halos = HaloSum(cases, effort(self._tolerance, 0), np.full(len(cases), retries))
        number = halos.density(log_mstar, np.searchsorted(owner, np.arange(len(cases) + 1)))
        coarse = halos.error > self._tolerance
        if coarse.any():
            again = coarse[owner]
            number[again] = np.nan
            if retries < LEVELS:
                renumbered = (np.cumsum(coarse) - 1)[owner[again]]
                some = cases.select(np.flatnonzero(coarse))
                number[again] = self._all_galaxies(some, renumbered, log_mstar[again], retries + 1)
        return number
