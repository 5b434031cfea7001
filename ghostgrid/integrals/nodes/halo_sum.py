"""The stellar mass function: the sum over halos that every other integral starts from."""

import functools
import itertools
import math
from typing import Any

import numpy as np

from ghostgrid.arguments import Floats, Ints
from ghostgrid.errors import GhostgridError
from ghostgrid.integrals.nodes.cases import Cases
from ghostgrid.physics.census import Census, Weighting
from ghostgrid.physics.distributions import Delta, Normal
from ghostgrid.physics.domain import LOG_MSTAR_RANGE
from ghostgrid.quadrature.arrays import filled
from ghostgrid.quadrature.gaussians import largest_jumps, mixture_density
from ghostgrid.quadrature.lattice import COS, FREQUENCY, SIN, Effort, lattice_sums
from ghostgrid.quadrature.nodes import place_nodes, smoothing_filters

_PILOT = 19
_SHARPNESS = 5.0  # per dex, of the halo mass function and of changes in the scatter
_GRADES_PER_DOUBLING = 3  # node counts come in grades, so that their halo densities can be kept
_FINEST_GRADE = 37
_NO_HALOS = 1e-25  # per Mpc^3 and dex


class HaloSum:
    """Galaxies per Mpc^3 and dex of stellar mass, for each of the `cases`.

    `retries` says how often each case's nodes have proved too few. After `density`, `error` holds
    each case's worst relative error where the density is above `floor`.
    """

    def __init__(
        self, cases: Cases, effort: Effort, retries: Ints, weighting: Weighting, floor: float
    ) -> None:
        self._cases, self._floor = cases, 0.1 * floor
        tables = self._tables(effort, retries, weighting)
        counts = [table.shape[1] for table in tables]
        nodes = tables[0] if len(tables) == 1 else np.concatenate(tables, axis=1)
        self._log_mhalo, self._weight = nodes[0], nodes[1]
        self._starts = np.array([0, *itertools.accumulate(counts)])
        owner = np.arange(cases.count).repeat(counts)
        self._distribution = cases.distribution("smhm", owner, {"log_mhalo": self._log_mhalo})
        self.error = np.zeros(len(cases))

    def density(self, log_mstar: Floats, starts: Ints) -> Floats:
        """At each case's own masses, which begin at `starts`."""
        if type(self._distribution) is not Normal:
            return self._any_density(log_mstar, starts)
        mean, sigma = (
            filled(field, self._weight.shape) for field in (self._distribution.mean, self._distribution.sigma)
        )
        density, self.error = mixture_density(
            log_mstar, starts, mean, sigma, self._weight, self._starts, self._floor, COS, SIN
        )
        return density

    def _any_density(self, log_mstar: Floats, starts: Ints) -> Floats:
        density = np.empty_like(log_mstar)
        self.error = np.zeros(len(self._cases))
        for case in range(len(self._cases)):
            halos = slice(*self._starts[case : case + 2])
            log_mhalo, weight = self._log_mhalo[halos], self._weight[halos]
            pdf = self._cases.distribution("smhm", np.full(len(weight), case), {"log_mhalo": log_mhalo}).pdf
            block = max(1, 2**16 // len(weight))
            for start in range(starts[case], starts[case + 1], block):
                points = slice(start, min(start + block, starts[case + 1]))
                total, alias = lattice_sums(weight * pdf(log_mstar[points, None]), np.array([0, len(weight)]))
                density[points] = total[0]
                self.error[case] = max(self.error[case], (alias / (total + self._floor)).max())
        return density

    def _tables(self, effort: Effort, retries: Ints, weighting: Weighting) -> list[Floats]:
        """Enough nodes that the median stellar mass moves less than its scatter from one to the next."""
        cases = self._cases
        owner, log_mhalo = _pilot(cases.count, *weighting.log_mhalo_range(cases.chain.halos))
        distribution = cases.distribution("smhm", owner, {"log_mhalo": log_mhalo})
        if type(distribution) is Delta:
            raise GhostgridError(
                "The smhm relation must have scatter: return a Normal with sigma of 0.005 or more."
            )
        if type(distribution) is Normal:
            median, sigma = distribution.mean, distribution.sigma
        else:
            median = distribution.from_normal(np.float64(0))
            sigma = 0.5 * (distribution.from_normal(np.float64(1)) - distribution.from_normal(np.float64(-1)))
        median, sigma = (filled(moment, owner.shape).reshape(-1, _PILOT) for moment in (median, sigma))
        lowest = LOG_MSTAR_RANGE[0] if type(distribution) is Normal else -np.inf
        jumps, skipped = largest_jumps(median, sigma, lowest)
        per_dex = (_PILOT - 1) / (log_mhalo[_PILOT - 1] - log_mhalo[0])
        density = np.hypot(jumps * per_dex, _SHARPNESS) * (math.sqrt(2 * effort.depth) / FREQUENCY)
        grades = np.fmin(np.ceil(_GRADES_PER_DOUBLING * (np.log2(density) + retries)), _FINEST_GRADE)
        z = cases.settings["z"]
        keys = list(
            zip(
                [z] * cases.count if type(z) is float else z.tolist(),
                grades.tolist(),
                skipped.tolist(),
                strict=True,
            )
        )
        slots = weighting.slots
        if any(map(cases.varies, slots)):
            censuses = [
                Census(weighting, **{slot: cases.component(slot, i) for slot in slots})
                for i in range(cases.count)
            ]
            return [
                _kept_nodes(census, *key, effort.smoothing)
                for census, key in zip(censuses, keys, strict=True)
            ]
        census = Census(weighting, **{slot: getattr(cases.chain, slot) for slot in slots})
        tables = {key: _kept_nodes(census, *key, effort.smoothing) for key in set(keys)}
        return [tables[key] for key in keys]


@functools.lru_cache(maxsize=64)
def _pilot(count: int, low: float, high: float) -> tuple[Ints, Floats]:
    return np.arange(count).repeat(_PILOT), np.tile(np.linspace(low, high, _PILOT), count)


def _kept_nodes(census: Census, *key: Any) -> Floats:
    try:
        return _halo_nodes(census, *key)
    except TypeError:  # a user's halos with an array among their fields cannot be a key
        return _halo_nodes.__wrapped__(census, *key)


@functools.lru_cache(maxsize=2048)
def _halo_nodes(census: Census, z: float, grade: float, skipped: int, smoothing: float) -> Floats:
    """Rows of log halo mass, and of the halos per Mpc^3 that each node stands for."""
    log_mhalo, width = _grid(census.weighting.log_mhalo_range(census.halos), grade, skipped, smoothing)
    density = census.density(log_mhalo, z)
    if not np.isfinite(density).all():
        raise GhostgridError(
            f"The halo mass function, {type(census.halos).__name__}, is not finite at z = {z:g}."
        )
    count = max(np.flatnonzero(density > _NO_HALOS).max(initial=0) + 1, 16)
    return np.array([log_mhalo[:count], (width * density)[:count]])


@functools.lru_cache(maxsize=512)
def _grid(span: tuple[float, float], grade: float, skipped: int, smoothing: float) -> tuple[Floats, Floats]:
    density = np.full((1, _PILOT - 1), 2.0 ** (grade / _GRADES_PER_DOUBLING))
    density[0, :skipped] = 0.0
    log_mhalo, width, _, _ = place_nodes(density, *span, smoothing_filters(smoothing), 1.0)
    return log_mhalo, width
